//! Stored items as values in a few wide types, for code that handles every dtype: printing, and
//! conversion to Python objects.

use std::borrow::Cow;

use super::{Cast, LongDouble, Plan, Rules, text};
use crate::error::Result;
use crate::format::{ByteOrder, DType, Kind, TimeUnit};
use crate::sys::Buffer;

/// Stored items of one dtype that follow each other.
pub(crate) struct Column<'a> {
    pub dtype: &'a DType,
    pub bytes: Cow<'a, [u8]>,
    /// The number of items. The bytes do not tell it if an item has none.
    pub len: usize,
}

/// What the items of a [`Column`] are. Each buffer has native byte order.
pub(crate) enum Decoded {
    /// Each item is true unless it is zero.
    Bool,
    /// Holds `i64`.
    Int(Buffer),
    /// Holds `u64`.
    UInt(Buffer),
    Float(Floats),
    /// Each item takes two floats: the real part and the imaginary part.
    Complex(Floats),
    /// Each item is bytes that are padded with zeros.
    Bytes,
    /// Each item is bytes without any meaning.
    Opaque,
    /// Holds the items with their padding. See [`Column::code_points`].
    Text(Buffer),
    /// Holds ticks as `i64`.
    DateTime(Buffer, TimeUnit),
    /// Holds ticks as `i64`.
    TimeDelta(Buffer, TimeUnit),
    /// See [`Column::fields`].
    Record,
    /// Each item is itself an array.
    Subarray,
}

pub(crate) struct Floats {
    /// Holds the nearest `f64` to each value, which is the value itself except for a long double.
    pub nearest: Buffer,
    pub stored_as: FloatType,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum FloatType {
    F16,
    BF16,
    F32,
    F64,
    /// See [`Column::long_doubles`].
    Long,
}

impl<'a> Column<'a> {
    pub fn new(dtype: &'a DType, bytes: impl Into<Cow<'a, [u8]>>, len: usize) -> Self {
        Self { dtype, bytes: bytes.into(), len }
    }

    pub fn item(&self, number: usize) -> &[u8] {
        let size = self.dtype.item_size();
        &self.bytes[number * size..][..size]
    }

    /// A column for each field of a record.
    pub fn fields(&self) -> impl Iterator<Item = Column<'a>> {
        self.dtype.fields().iter().map(|field| {
            let within = field.offset()..field.offset() + field.dtype().item_size();
            let bytes = (0..self.len).flat_map(|number| &self.item(number)[within.clone()]);
            Column::new(field.dtype(), bytes.copied().collect::<Vec<u8>>(), self.len)
        })
    }

    /// Fails for long doubles whose format is not known, or does not match their bytes.
    pub fn decode(&self, rules: &Rules) -> Result<Decoded> {
        let rules = &Rules { cast: Cast::Lossy, ..*rules };
        let dtype = &*rules.interpret(self.dtype);
        let convert = |to: DType| Plan::new(dtype, &to, rules, &[])?.convert(&self.bytes, self.len);
        let integers = |kind| convert(DType::native(kind, 8));
        let floats = |kind, parts: usize| -> Result<Floats> {
            let stored_as = match dtype.item_size() / parts {
                2 if dtype.kind() == Kind::BFloat16 => FloatType::BF16,
                2 => FloatType::F16,
                1 | 4 => FloatType::F32,
                8 => FloatType::F64,
                _ => FloatType::Long,
            };
            Ok(Floats { nearest: convert(DType::native(kind, 8 * parts))?, stored_as })
        };
        Ok(match dtype.kind() {
            Kind::Bool => Decoded::Bool,
            Kind::Int => Decoded::Int(integers(Kind::Int)?),
            Kind::UInt => Decoded::UInt(integers(Kind::UInt)?),
            Kind::Float | Kind::BFloat16 => Decoded::Float(floats(Kind::Float, 1)?),
            Kind::Complex => Decoded::Complex(floats(Kind::Complex, 2)?),
            Kind::Bytes => Decoded::Bytes,
            Kind::Void | Kind::Object => Decoded::Opaque,
            Kind::Text => Decoded::Text(convert(dtype.with_byte_order(ByteOrder::NATIVE))?),
            Kind::DateTime(unit) => Decoded::DateTime(integers(Kind::Int)?, unit),
            Kind::TimeDelta(unit) => Decoded::TimeDelta(integers(Kind::Int)?, unit),
            Kind::Record => Decoded::Record,
            Kind::Subarray => Decoded::Subarray,
        })
    }

    /// One item from the buffer of [`Decoded::Text`], without its padding.
    pub fn code_points<'t>(&self, decoded: &'t Buffer, number: usize) -> &'t [u32] {
        let width = self.dtype.item_size() / 4;
        text::trim_padding(&decoded.values()[number * width..][..width])
    }

    /// The exact value of each part of one item, where [`decode`](Self::decode) has found
    /// [`FloatType::Long`].
    pub fn long_doubles(&self, number: usize, rules: &Rules) -> impl Iterator<Item = LongDouble> {
        let parts = if self.dtype.kind() == Kind::Complex { 2 } else { 1 };
        let part_size = self.dtype.item_size() / parts;
        let decode = LongDouble::decoder(part_size, rules.long_double);
        self.item(number).chunks_exact(part_size).filter_map(move |part| {
            let mut bytes = [0; 16];
            let bytes = &mut bytes[..part_size];
            bytes.copy_from_slice(part);
            if self.dtype.byte_order() == Some(ByteOrder::Big) {
                bytes.reverse();
            }
            decode?(bytes)
        })
    }
}
