//! The numbers in a section of a GRIB message.

use serde_json::Value;

use crate::Result;
use crate::formats::scientific::Attributes;
use ndnpy::Window;

/// The start of a section. As in the WMO's manual, its first octet has the number 1.
#[derive(Default)]
pub struct Octets(pub Vec<u8>);

impl Octets {
    pub fn read(section: &Window) -> Result<Self> {
        // Only lists, such as that of the lengths of rows, go further.
        Ok(Self(section.read_range(0, section.len().min(128))?))
    }

    /// Octets beyond the end count as zero.
    pub fn unsigned(&self, first: usize, len: usize) -> u64 {
        let octet = |number: usize| u64::from(self.0.get(number - 1).copied().unwrap_or(0));
        (first..first + len).fold(0, |value, number| value << 8 | octet(number))
    }

    pub fn octet(&self, number: usize) -> u8 {
        self.unsigned(number, 1) as u8
    }

    /// `None` if it is beyond the end or has all bits set, which means that it is missing.
    pub fn present(&self, first: usize, len: usize) -> Option<u64> {
        let is_there = first + len - 1 <= self.0.len();
        Some(self.unsigned(first, len))
            .filter(|value| is_there && value.count_ones() < 8 * len as u32)
    }

    /// GRIB stores a sign and a magnitude.
    pub fn signed(&self, first: usize, len: usize) -> Option<i64> {
        let (value, sign) = (self.present(first, len)? as i64, 1 << (8 * len - 1));
        Some(if value & sign == 0 { value } else { sign - value })
    }

    /// A power of ten in one octet, and then the four octets that it divides.
    pub fn scaled(&self, first: usize) -> Option<f64> {
        let (power, value) = (self.signed(first, 1).unwrap_or(0), self.signed(first + 1, 4)?);
        format!("{value}e{}", -power).parse().ok()
    }
}

/// Adds an attribute, unless its value is missing.
pub fn set(attributes: &mut Attributes, key: &str, value: impl Into<Value>) {
    let value = value.into();
    if !value.is_null() {
        attributes.insert(key.to_owned(), value);
    }
}
