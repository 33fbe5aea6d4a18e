//! Just enough arithmetic on large integers to find their decimal digits.

use std::fmt;

const GROUP: u64 = 1_000_000_000;

/// An unsigned integer of any size, in groups of nine digits with the lowest first.
#[derive(Default)]
pub(crate) struct BigDecimal(Vec<u32>);

impl BigDecimal {
    pub fn from_be_bytes(bytes: impl IntoIterator<Item = u8>) -> Self {
        let mut number = Self::default();
        for byte in bytes {
            number.multiply_add(256, byte.into());
        }
        number
    }

    pub fn multiply_add(&mut self, factor: u32, addend: u32) {
        let mut carry = u64::from(addend);
        for group in &mut self.0 {
            let sum = u64::from(*group) * u64::from(factor) + carry;
            *group = (sum % GROUP) as u32;
            carry = sum / GROUP;
        }
        while carry != 0 {
            self.0.push((carry % GROUP) as u32);
            carry /= GROUP;
        }
    }

    pub fn multiply_by_power(&mut self, base: u32, mut exponent: u32) {
        while exponent != 0 {
            let step = exponent.min(u32::MAX.ilog(base));
            self.multiply_add(base.pow(step), 0);
            exponent -= step;
        }
    }
}

impl fmt::Display for BigDecimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut groups = self.0.iter().rev();
        write!(f, "{}", groups.next().unwrap_or(&0))?;
        groups.try_for_each(|group| write!(f, "{group:09}"))
    }
}
