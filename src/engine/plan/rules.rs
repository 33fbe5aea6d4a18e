//! What the caller allows a conversion to do, and says about ambiguous bytes.

use std::borrow::Cow;

use crate::format::{DType, Kind};

/// How far values may be converted from one dtype to another: NumPy's `astype(casting=...)`.
///
/// Each level allows all that those before it do. Byte order is always converted, and text is
/// never cut. Time values never overflow silently, not even under [`Cast::Lossy`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Cast {
    /// No conversion: `casting="equiv"`.
    #[default]
    Exact,
    /// To a type that holds every value of the other, such as `f16` to `f32` or `i32` to `f64`.
    /// Stricter than `casting="safe"`, which lets `i64` become `f64`.
    Lossless,
    /// To any type, if each value stays the same: `casting="same_value"`. The error names the first
    /// that does not.
    Checked,
    /// To any type, as Rust's `as` does: integers wrap, floats round, and floats saturate as
    /// integers. Complex numbers lose their imaginary part, and all but zero is `true`.
    Lossy,
}

/// What a dtype means, where the header cannot say. See [`NpyReader::assume`](crate::NpyReader::assume).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Assume {
    /// `V2` is the `bfloat16` of ml_dtypes, JAX and TensorFlow.
    BFloat16,
    /// `f12` and `f16` are x87 long doubles, as NumPy writes them on x86. On x86, this is the default.
    X87,
    /// `f16` is IEEE binary128, as NumPy writes long doubles on 64-bit Arm Linux.
    Binary128,
}

/// The settings that decide which conversions a plan may make.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rules {
    pub cast: Cast,
    pub writing: bool,
    pub bfloat16: bool,
    pub long_double: Option<Assume>,
}

impl Default for Rules {
    fn default() -> Self {
        let long_double =
            cfg!(any(target_arch = "x86", target_arch = "x86_64")).then_some(Assume::X87);
        Self { cast: Cast::Exact, writing: false, bfloat16: false, long_double }
    }
}

impl Rules {
    pub fn assume(&mut self, assume: Assume) {
        match assume {
            Assume::BFloat16 => self.bfloat16 = true,
            Assume::X87 | Assume::Binary128 => self.long_double = Some(assume),
        }
    }

    /// The dtype as the caller means it, which is `bfloat16` for `V2` if they have said so.
    pub fn interpret<'a>(&self, dtype: &'a DType) -> Cow<'a, DType> {
        dtype.as_bfloat16().filter(|_| self.bfloat16).map_or(Cow::Borrowed(dtype), Cow::Owned)
    }
}

/// A field whose `dtype` attribute says how it is stored, so that converting it needs no cast.
#[derive(Clone, Debug)]
pub(crate) struct Stated {
    pub field: Vec<&'static str>,
    pub dtype: DType,
}

impl Stated {
    pub(super) fn covers(&self, field: &[&str], stored: &DType) -> bool {
        let same_kind = self.dtype.kind() == stored.kind() || self.dtype.kind() == Kind::BFloat16;
        self.field == field && same_kind && self.dtype.item_size() == stored.item_size()
    }
}
