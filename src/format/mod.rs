//! What the bytes of an NPY file mean. No I/O, and no ndarray.

mod descr;
mod dtype;
mod field;
mod header;
pub(crate) mod literal;
mod narrow;
pub(crate) mod opcode;
pub(crate) mod signature;
pub(crate) mod time_text;
mod time_unit;
mod type_string;

pub use dtype::{ByteOrder, DType, Kind};
pub use field::Field;
#[cfg(feature = "pickle")]
pub(crate) use field::Title;
pub use header::Header;
pub(crate) use header::{MAGIC, Preamble, check_shape, index_at};
pub(crate) use narrow::Narrow;
pub use time_unit::{BaseUnit, TimeUnit};
pub(crate) use time_unit::{NAT, days_from_months, months_from_days};

/// The longest header, in bytes. Real ones reach 100 KB.
const MAX_HEADER_BYTES: usize = 8 << 20;
/// NumPy's own limit on axes.
pub(crate) const MAX_AXES: usize = 64;
/// How deep records and subarrays may nest. NumPy loads 99 levels of records.
pub(crate) const MAX_DEPTH: usize = 100;
/// The most fields in a dtype, at all levels together.
const MAX_FIELDS: usize = 1 << 20;
/// The most values that take no bytes. The file's length limits all other values, but not these.
const MAX_EMPTY_VALUES: u64 = 1 << 24;
