//! Stored integers and floats whose type is known only at run time.

use ndnpy::{DType, ReadAt};
use serde_json::Value;

use crate::{Result, json};

#[derive(Clone, Copy, PartialEq)]
pub enum Class {
    Signed,
    Unsigned,
    Float,
}

/// An integer of 1, 2, 4 or 8 bytes, or a float of 2, 4 or 8.
#[derive(Clone, Copy, PartialEq)]
pub struct Scalar {
    pub class: Class,
    pub size: usize,
    pub is_big_endian: bool,
}

/// The exact value of a [`Scalar`]. Only values of one variant compare by size.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Number {
    Integer(i128),
    Float(f64),
}

impl Scalar {
    pub const fn big_endian(class: Class, size: usize) -> Self {
        Self { class, size, is_big_endian: true }
    }

    pub const fn native(class: Class, size: usize) -> Self {
        Self { class, size, is_big_endian: cfg!(target_endian = "big") }
    }

    pub fn dtype(self) -> Result<DType> {
        let letter = match self.class {
            Class::Signed => 'i',
            Class::Unsigned => 'u',
            Class::Float => 'f',
        };
        Ok(format!("{}{letter}{}", self.order(), self.size).parse()?)
    }

    /// The dtype of a complex number that has two of these.
    pub fn complex_dtype(self) -> Result<DType> {
        Ok(format!("{}c{}", self.order(), 2 * self.size).parse()?)
    }

    fn order(self) -> char {
        if self.is_big_endian { '>' } else { '<' }
    }

    pub fn is_single(self) -> bool {
        self.class == Class::Float && self.size == 4
    }

    /// The bits of an item, in the low end.
    #[inline]
    pub fn bits(self, item: &[u8]) -> u64 {
        let little_endian = match *item {
            [a] => a.into(),
            [a, b] => u16::from_le_bytes([a, b]).into(),
            [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
            _ => item.first_chunk().map_or(0, |&bytes| u64::from_le_bytes(bytes)),
        };
        if self.is_big_endian {
            little_endian.swap_bytes() >> (64 - 8 * self.size)
        } else {
            little_endian
        }
    }

    /// Stores the low end of `bits`.
    pub fn write_bits(self, bits: u64, item: &mut [u8]) {
        item.copy_from_slice(&bits.to_le_bytes()[..self.size]);
        if self.is_big_endian {
            item.reverse();
        }
    }

    #[inline]
    pub fn read(self, item: &[u8]) -> Number {
        let (bits, unused) = (self.bits(item), 64 - 8 * self.size);
        match (self.class, self.size) {
            (Class::Signed, _) => Number::Integer(((bits << unused) as i64 >> unused).into()),
            (Class::Unsigned, _) => Number::Integer(bits.into()),
            (Class::Float, 2) => Number::Float(half::f16::from_bits(bits as u16).into()),
            (Class::Float, 4) => Number::Float(f32::from_bits(bits as u32).into()),
            (Class::Float, _) => Number::Float(f64::from_bits(bits)),
        }
    }

    /// The bytes of a number that this type holds.
    pub fn encode(self, number: Number) -> Vec<u8> {
        let bits = match (number, self.size) {
            (Number::Integer(value), _) => value as u64,
            (Number::Float(value), 2) => half::f16::from_f64(value).to_bits().into(),
            (Number::Float(value), 4) => (value as f32).to_bits().into(),
            (Number::Float(value), _) => value.to_bits(),
        };
        let mut item = vec![0; self.size];
        self.write_bits(bits, &mut item);
        item
    }

    pub fn read_all(self, items: &[u8]) -> impl Iterator<Item = Number> {
        items.chunks_exact(self.size).map(move |item| self.read(item))
    }

    /// Whether any number in a source passes a test. The source is read a part at a time.
    pub fn any(self, source: &impl ReadAt, test: impl Fn(Number) -> bool) -> Result<bool> {
        const PART_LEN: u64 = 1 << 20;
        let (len, mut part) = (source.size()?, Vec::new());
        for start in (0..len).step_by(PART_LEN as usize) {
            part.resize(PART_LEN.min(len - start) as usize, 0);
            source.fill_at(&mut part, start)?;
            if self.read_all(&part).any(&test) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// A number as this type has it, or `None` if the type does not hold it exactly.
    pub fn convert(self, number: Number) -> Option<Number> {
        if self.class == Class::Float {
            let value = number.to_exact_f64()?;
            let fits = self.size == 8 || value.is_nan() || f64::from(value as f32) == value;
            return fits.then_some(Number::Float(value));
        }
        let value = match number {
            Number::Integer(value) => value,
            Number::Float(value) if value.fract() == 0.0 => value as i128,
            Number::Float(_) => return None,
        };
        let count = 1i128 << (8 * self.size);
        let least = if self.class == Class::Signed { -count / 2 } else { 0 };
        (least..least + count).contains(&value).then_some(Number::Integer(value))
    }

    pub fn to_json(self, item: &[u8]) -> Value {
        match self.read(item) {
            // The shortest digits of a single, so that 0.1 does not become 0.10000000149011612.
            Number::Float(value) if self.is_single() => {
                Number::Float((value as f32).to_string().parse().unwrap_or(value)).to_json()
            }
            number => number.to_json(),
        }
    }
}

impl Number {
    #[inline]
    pub fn to_f64(self) -> f64 {
        match self {
            // A processor converts 64 bits in one step, and 128 only by a call.
            Self::Integer(value) => i64::try_from(value).map_or(value as u64 as f64, |v| v as f64),
            Self::Float(value) => value,
        }
    }

    /// `None` for an integer that would be rounded.
    #[inline]
    pub fn to_exact_f64(self) -> Option<f64> {
        match self {
            Self::Integer(value) if value.unsigned_abs() > 1 << 53 => {
                Some(value as f64).filter(|&float| float as i128 == value)
            }
            _ => Some(self.to_f64()),
        }
    }

    pub fn to_json(self) -> Value {
        match self {
            Self::Integer(value) => i64::try_from(value).map_or((value as u64).into(), Value::from),
            Self::Float(value) => json::float(value),
        }
    }
}

/// Fills `out` with `f4` or `f8` in the machine's byte order.
pub fn write_floats(values: impl Iterator<Item = f64>, is_single: bool, out: &mut [u8]) {
    if is_single {
        values.zip(out.as_chunks_mut().0).for_each(|(v, item)| *item = (v as f32).to_ne_bytes());
    } else {
        values.zip(out.as_chunks_mut().0).for_each(|(value, item)| *item = value.to_ne_bytes());
    }
}

pub fn float_dtype(is_single: bool) -> DType {
    if is_single { DType::of::<f32>() } else { DType::of::<f64>() }
}

/// Why integers with missing values are refused where floats would round them.
pub const NO_ROOM_FOR_NAN: &str =
    "it has missing values, and integers that no float holds; `--raw` gives them as stored";
