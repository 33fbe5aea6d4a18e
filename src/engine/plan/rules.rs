//! The settings that decide which conversions a plan may make.

use std::borrow::Cow;
use std::str::FromStr;

use crate::cast::{Assume, Cast, NAMES};
use crate::error::{Error, error, shorten};
use crate::format::{DType, Kind, Narrow};

/// Parses a type's name in ml_dtypes, or `x87` or `binary128`.
///
/// ```
/// assert_eq!("float8_e4m3fn".parse::<ndnpy::Assume>()?, ndnpy::Assume::Float8E4M3Fn);
/// # Ok::<(), ndnpy::Error>(())
/// ```
impl FromStr for Assume {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let found = NAMES.iter().find(|(_, name)| *name == text);
        found.map(|&(assume, _)| assume).ok_or_else(|| {
            let names = NAMES.map(|(_, name)| name).join(", ");
            error!(DType, "{:?} is none of {names}", shorten(text))
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Rules {
    pub cast: Cast,
    pub writing: bool,
    pub bfloat16: bool,
    /// What `V1` stands for.
    pub narrow: Option<&'static Narrow>,
    pub long_double: Option<Assume>,
}

impl Default for Rules {
    fn default() -> Self {
        let long_double =
            cfg!(any(target_arch = "x86", target_arch = "x86_64")).then_some(Assume::X87);
        Self { cast: Cast::Exact, writing: false, bfloat16: false, narrow: None, long_double }
    }
}

impl Rules {
    pub fn assume(&mut self, assume: Assume) {
        match assume {
            Assume::BFloat16 => self.bfloat16 = true,
            Assume::X87 | Assume::Binary128 => self.long_double = Some(assume),
            _ => self.narrow = Narrow::named(assume.name()),
        }
    }

    /// The dtype as the caller means it, which is a number for `V1` and `V2` if they have said so.
    pub fn interpret<'a>(&self, dtype: &'a DType) -> Cow<'a, DType> {
        let assumed = match (dtype.kind(), dtype.item_size()) {
            (Kind::Void, 1) => self.narrow.map(DType::of_narrow),
            _ => dtype.as_bfloat16().filter(|_| self.bfloat16),
        };
        assumed.map_or(Cow::Borrowed(dtype), Cow::Owned)
    }
}

/// What an element type says about one of its fields. Either a `dtype` attribute tells how it is stored,
/// so that converting it needs no cast, or it is [optional](Self::optional).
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
