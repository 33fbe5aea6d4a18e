//! What a scale, an offset and a blank make of the stored numbers of an image or a column.

use std::sync::Arc;

use ndnpy::DType;

use super::header::Header;
use crate::Result;
use crate::formats::scalar::{Class, Number, Scalar, float_dtype, write_floats};
use crate::formats::slabs::Slabs;
use ndnpy::Window;

#[derive(Clone, Copy, PartialEq)]
pub struct Scaling {
    pub scale: f64,
    pub zero: f64,
}

impl Scaling {
    pub const NONE: Self = Self { scale: 1.0, zero: 0.0 };

    pub fn under(header: &Header, scale: &str, zero: &str) -> Result<Self> {
        let (scale, zero) = (header.number(scale)?, header.number(zero)?);
        Ok(Self { scale: scale.unwrap_or(1.0), zero: zero.unwrap_or(0.0) })
    }

    pub fn of_column(header: &Header, number: usize, raw: bool) -> Result<Self> {
        if raw {
            return Ok(Self::NONE);
        }
        Self::under(header, &format!("TSCAL{number}"), &format!("TZERO{number}"))
    }

    pub fn apply(self, stored: f64) -> f64 {
        stored * self.scale + self.zero
    }

    /// The same as `apply`, but exact for an integer that is only moved by another.
    fn apply_exactly(self, stored: Number) -> f64 {
        match stored {
            Number::Integer(value) if self.scale == 1.0 && self.zero.abs() == 2f64.powi(63) => {
                (value + self.zero as i128) as f64
            }
            _ => self.apply(stored.to_f64()),
        }
    }
}

#[derive(Clone, Copy)]
pub enum Decoding {
    Unchanged(Scalar),
    /// Adding half the range to integers flips their highest bit, which gives this type.
    FlipSign(Scalar),
    Floats {
        from: Scalar,
        scaling: Scaling,
        blank: Option<Number>,
        is_single: bool,
    },
}

impl Decoding {
    /// For numbers of which none is blank.
    pub fn new(from: Scalar, scaling: Scaling, is_single: bool) -> Self {
        let half_range = 2f64.powi(8 * from.size as i32 - 1);
        let is_shift_by = |zero| scaling == Scaling { scale: 1.0, zero };
        match from.class {
            _ if scaling == Scaling::NONE => Self::Unchanged(from),
            Class::Signed if is_shift_by(half_range) => {
                Self::FlipSign(Scalar { class: Class::Unsigned, ..from })
            }
            Class::Unsigned if is_shift_by(-half_range) => {
                Self::FlipSign(Scalar { class: Class::Signed, ..from })
            }
            _ => Self::Floats { from, scaling, blank: None, is_single },
        }
    }

    pub fn dtype(self) -> Result<DType> {
        match self {
            Self::Unchanged(scalar) | Self::FlipSign(scalar) => scalar.dtype(),
            Self::Floats { is_single, .. } => Ok(float_dtype(is_single)),
        }
    }

    pub fn apply(self, stored: &[u8], out: &mut [u8]) {
        match self {
            Self::Unchanged(_) => out.copy_from_slice(stored),
            Self::FlipSign(scalar) => {
                out.copy_from_slice(stored);
                out.iter_mut().step_by(scalar.size).for_each(|highest| *highest ^= 0x80);
            }
            Self::Floats { from, scaling, blank, is_single } => {
                let values = from.read_all(stored).map(|value| match value {
                    _ if Some(value) == blank => f64::NAN,
                    // astropy rounds each step.
                    _ if is_single => f64::from(
                        value.to_f64() as f32 * scaling.scale as f32 + scaling.zero as f32,
                    ),
                    _ => scaling.apply_exactly(value),
                });
                write_floats(values, is_single, out);
            }
        }
    }
}

/// A source of `len` items of `size` bytes, each made from `stored_size` bytes of `data`.
pub fn decoded(
    data: Window,
    len: usize,
    [stored_size, size]: [usize; 2],
    decode: Arc<impl Fn(&[u8], &mut [u8]) -> Result<()> + Send + Sync + 'static>,
) -> Slabs {
    Slabs::flat(len, size, move |items, out| {
        let [start, len] = [items.start, items.len()].map(|n| n as u64 * stored_size as u64);
        decode(&data.read_range(start, len)?, out)
    })
}

/// Whether any row of a table passes a test.
pub fn any_row(data: &Window, row_len: usize, mut test: impl FnMut(&[u8]) -> bool) -> Result<bool> {
    let step = (1usize << 20).next_multiple_of(row_len.max(1));
    for start in (0..data.len()).step_by(step) {
        let rows = data.read_range(start, (step as u64).min(data.len() - start))?;
        if rows.chunks_exact(row_len).any(&mut test) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The rows of a table, without the heap that may follow them, their number, and the bytes of one.
pub fn rows(header: &Header, data: &Window) -> Result<(Window, usize, usize)> {
    let (count, row_len) = (header.count("NAXIS2")?, header.count("NAXIS1")?);
    Ok((data.part(0, (count as u64).saturating_mul(row_len as u64))?, count, row_len))
}
