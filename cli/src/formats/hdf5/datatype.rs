//! HDF5's description of an item, and the dtype that h5py gives for it.
//!
//! The crate's own `Datatype` leaves out where the bits of a number lie, so 12 bits of 16 or a
//! `bfloat16` would pass for an ordinary number.

use anyhow::{Context, bail, ensure};
use hdf5_reader::io::Cursor;
use ndnpy::{DType, Kind};

use crate::Result;
use crate::formats::dtypes;
use crate::formats::scalar::{Class, Scalar};

const MAX_DEPTH: usize = 32;

pub enum Datatype {
    Number(Scalar),
    /// An integer that has only `count` bits of its bytes, after the lowest `offset`.
    Bits {
        scalar: Scalar,
        offset: u32,
        count: u32,
    },
    /// The upper half of an `f4`, whose bits are stored as this integer.
    BrainFloat(Scalar),
    Bool,
    /// Each part is such a float.
    Complex(Scalar),
    Text {
        size: usize,
        padding: Padding,
    },
    /// Bytes, and a tag that may say what they are.
    Opaque {
        size: usize,
        tag: String,
    },
    Record {
        size: usize,
        fields: Vec<Field>,
    },
    Array {
        shape: Vec<usize>,
        item: Box<Datatype>,
        size: usize,
    },
    /// A reference to a string in a heap.
    HeapText {
        size: usize,
    },
    /// A reference to any number of items in a heap.
    Sequence {
        size: usize,
        item: Box<Datatype>,
    },
    /// The address of an object.
    Reference {
        size: usize,
    },
    Unreadable {
        size: usize,
        what: &'static str,
    },
}

#[derive(Clone, Copy)]
pub enum Padding {
    /// Anything may follow the first zero.
    Terminated,
    Zeros,
    Spaces,
}

pub struct Field {
    pub name: String,
    pub offset: usize,
    pub datatype: Datatype,
}

impl Field {
    pub fn range(&self) -> std::ops::Range<usize> {
        self.offset..self.offset + self.datatype.size()
    }
}

impl Datatype {
    pub fn parse(message: &[u8]) -> Result<Self> {
        parse(&mut Cursor::new(message), 0).context("its HDF5 type is damaged")
    }

    /// The bytes of an item, which are at least one.
    pub fn size(&self) -> usize {
        match *self {
            Self::Number(scalar) | Self::Bits { scalar, .. } | Self::BrainFloat(scalar) => {
                scalar.size
            }
            Self::Bool => 1,
            Self::Complex(part) => 2 * part.size,
            Self::Text { size, .. }
            | Self::Opaque { size, .. }
            | Self::Record { size, .. }
            | Self::Array { size, .. }
            | Self::HeapText { size }
            | Self::Sequence { size, .. }
            | Self::Reference { size }
            | Self::Unreadable { size, .. } => size,
        }
    }

    /// The dtype of a type that does not [widen](Self::widens).
    pub fn dtype(&self) -> Result<DType> {
        let what = match self {
            Self::Number(scalar) | Self::Bits { scalar, .. } => return scalar.dtype(),
            Self::Bool => return Ok(DType::of::<bool>()),
            Self::Complex(part) => return part.complex_dtype(),
            Self::Text { size, .. } => return Ok(format!("S{size}").parse()?),
            Self::Opaque { size, tag } => return opaque_dtype(*size, tag),
            Self::Record { size, fields } => return record_dtype(*size, fields),
            Self::Array { shape, item, .. } => return dtypes::subarray(&item.dtype()?, shape),
            Self::BrainFloat(_) | Self::HeapText { .. } | Self::Reference { .. } => {
                "items that are wider than they are stored"
            }
            Self::Sequence { .. } => "items of variable length",
            Self::Unreadable { what, .. } => what,
        };
        bail!("HDF5 {what} cannot be read")
    }

    /// Whether this type, or one inside it, passes a test.
    fn any(&self, test: fn(&Self) -> bool) -> bool {
        match self {
            Self::Record { fields, .. } => fields.iter().any(|field| field.datatype.any(test)),
            Self::Array { item, .. } => item.any(test),
            _ => test(self),
        }
    }

    pub fn has_texts(&self) -> bool {
        self.any(|part| matches!(part, Self::HeapText { .. } | Self::Reference { .. }))
    }

    /// Whether an item takes more room in an array than in the file.
    pub fn widens(&self) -> bool {
        self.has_texts() || self.any(|part| matches!(part, Self::BrainFloat(_)))
    }

    /// Whether [`Self::normalize`] has nothing to do.
    pub fn is_plain(&self) -> bool {
        use Padding::{Spaces, Terminated};
        !self.any(|part| {
            matches!(part, Self::Bits { .. } | Self::Text { padding: Terminated | Spaces, .. })
        })
    }

    /// Clears the bits and the characters that are no part of a value.
    pub fn normalize(&self, items: &mut [u8]) {
        if self.is_plain() {
            return;
        }
        for bytes in items.chunks_exact_mut(self.size()) {
            match *self {
                Self::Bits { scalar, offset, count } => {
                    let high = scalar.bits(bytes) << (64 - offset - count);
                    let bits = match scalar.class {
                        Class::Signed => (high as i64 >> (64 - count)) as u64,
                        _ => high >> (64 - count),
                    };
                    scalar.write_bits(bits, bytes);
                }
                Self::Text { padding: Padding::Spaces, .. } => {
                    let spaces = bytes.iter_mut().rev().take_while(|byte| **byte == b' ');
                    spaces.for_each(|byte| *byte = 0);
                }
                Self::Text { .. } => {
                    let len = until_nul(bytes).len();
                    bytes[len..].fill(0);
                }
                Self::Record { ref fields, .. } => {
                    fields.iter().for_each(|one| one.datatype.normalize(&mut bytes[one.range()]));
                }
                Self::Array { ref item, .. } => item.normalize(bytes),
                _ => {}
            }
        }
    }
}

pub fn until_nul(text: &[u8]) -> &[u8] {
    text.split(|&byte| byte == 0).next().unwrap_or_default()
}

/// h5py stores NumPy's dates and durations with their dtype in the tag.
fn opaque_dtype(size: usize, tag: &str) -> Result<DType> {
    match tag.strip_prefix("NUMPY:").and_then(|text| text.parse::<DType>().ok()) {
        Some(time)
            if size == 8 && matches!(time.kind(), Kind::DateTime(_) | Kind::TimeDelta(_)) =>
        {
            Ok(time)
        }
        _ => Ok(format!("V{size}").parse()?),
    }
}

fn record_dtype(size: usize, fields: &[Field]) -> Result<DType> {
    let padding = |from: usize, to: usize| -> Result<Option<(&str, DType)>> {
        let len = to.checked_sub(from).context("the fields of its HDF5 type overlap")?;
        Ok(if len == 0 { None } else { Some(("", format!("V{len}").parse()?)) })
    };
    let (mut parts, mut end) = (Vec::new(), 0);
    for field in fields {
        parts.extend(padding(end, field.offset)?);
        let dtype = field.datatype.dtype().with_context(|| format!("field {:?}", field.name))?;
        parts.push((&field.name, dtype));
        end = field.range().end;
    }
    parts.extend(padding(end, size)?);
    dtypes::record(parts.iter().map(|(name, dtype)| (*name, dtype)))
}

/// What every type starts with.
#[derive(Clone, Copy)]
struct Head {
    version: u8,
    flags: u32,
    size: usize,
    depth: usize,
}

fn parse(cursor: &mut Cursor<'_>, depth: usize) -> Result<Datatype> {
    ensure!(depth < MAX_DEPTH, "it is nested too deeply");
    let (first, size) = (cursor.read_u32_le()?, cursor.read_u32_le()? as usize);
    let (class, flags) = (first & 0xf, first >> 8);
    let head = Head { version: first as u8 >> 4, flags, size, depth };
    let datatype = match class {
        0 => integer(cursor, head, if flags & 8 == 0 { Class::Unsigned } else { Class::Signed })?,
        1 => float(cursor, head)?,
        2 => {
            cursor.skip(2)?;
            Datatype::Unreadable { size, what: "times" }
        }
        3 => {
            let paddings = [Padding::Terminated, Padding::Zeros, Padding::Spaces];
            let padding = paddings.get(flags as usize & 0xf).context("its padding is unknown")?;
            Datatype::Text { size, padding: *padding }
        }
        4 => integer(cursor, head, Class::Unsigned)?,
        5 => {
            let tag = until_nul(cursor.read_bytes(flags as usize & 0xff)?);
            Datatype::Opaque { size, tag: String::from_utf8_lossy(tag).into_owned() }
        }
        6 => record(cursor, head)?,
        7 if flags & 0xf == 0 => Datatype::Reference { size },
        7 => Datatype::Unreadable { size, what: "references to regions or to other files" },
        8 => enumeration(cursor, head)?,
        9 => match parse(cursor, depth + 1)? {
            _ if flags & 0xf == 1 => Datatype::HeapText { size },
            item => Datatype::Sequence { size, item: Box::new(item) },
        },
        10 => {
            let (rank, is_old) = (usize::from(cursor.read_u8()?), head.version < 3);
            cursor.skip(if is_old { 3 } else { 0 })?;
            let shape = lengths(cursor, rank)?;
            cursor.skip(if is_old { 4 * rank } else { 0 })?;
            array(shape, parse(cursor, depth + 1)?)?
        }
        11 => match parse(cursor, depth + 1)? {
            // The parts are of one type, and are not polar.
            Datatype::Number(part) if flags == 1 && is_complex_part(part) => {
                Datatype::Complex(part)
            }
            _ => Datatype::Unreadable { size, what: "complex numbers of this kind" },
        },
        _ => bail!("its class {class} is unknown"),
    };
    ensure!(size != 0 && datatype.size() == size, "its size is wrong");
    Ok(datatype)
}

fn is_complex_part(part: Scalar) -> bool {
    part.class == Class::Float && part.size >= 4
}

fn integer(cursor: &mut Cursor<'_>, head: Head, class: Class) -> Result<Datatype> {
    let Head { size, flags, .. } = head;
    let (offset, count) = (u32::from(cursor.read_u16_le()?), u32::from(cursor.read_u16_le()?));
    if !matches!(size, 1 | 2 | 4 | 8) {
        return Ok(Datatype::Unreadable { size, what: "integers of a size that NumPy lacks" });
    }
    ensure!(count > 0 && offset + count <= 8 * size as u32, "its bits lie outside its bytes");
    let scalar = Scalar { class, size, is_big_endian: flags & 1 != 0 };
    let is_whole = count == 8 * size as u32;
    Ok(if is_whole { Datatype::Number(scalar) } else { Datatype::Bits { scalar, offset, count } })
}

fn float(cursor: &mut Cursor<'_>, Head { size, flags, .. }: Head) -> Result<Datatype> {
    // The offset and the count of all bits, the place and the size of the exponent and of the
    // mantissa, and the exponent's bias.
    let layout = cursor.read_bytes(12)?;
    let usual: [u8; 12] = match size {
        2 => [0, 0, 16, 0, 10, 5, 0, 10, 15, 0, 0, 0],
        4 => [0, 0, 32, 0, 23, 8, 0, 23, 127, 0, 0, 0],
        8 => [0, 0, 64, 0, 52, 11, 0, 52, 255, 3, 0, 0],
        _ => {
            return Ok(Datatype::Unreadable {
                size,
                what: "floats of a size other than 2, 4 or 8",
            });
        }
    };
    // The sign is the highest bit, the mantissa's first bit is implied, and the order is not VAX's.
    let usual_flags = (8 * size as u32 - 1) << 8 | 0x20;
    let (has_usual_flags, is_big_endian) = (flags & 0xff70 == usual_flags, flags & 1 != 0);
    Ok(if has_usual_flags && layout == usual {
        Datatype::Number(Scalar { class: Class::Float, size, is_big_endian })
    } else if has_usual_flags && size == 2 && layout == [0, 0, 16, 0, 7, 8, 0, 7, 127, 0, 0, 0] {
        Datatype::BrainFloat(Scalar { class: Class::Unsigned, size, is_big_endian })
    } else {
        Datatype::Unreadable { size, what: "floats with an unusual layout of bits" }
    })
}

fn lengths(cursor: &mut Cursor<'_>, count: usize) -> Result<Vec<usize>> {
    (0..count).map(|_| Ok(cursor.read_u32_le()? as usize)).collect()
}

fn array(shape: Vec<usize>, item: Datatype) -> Result<Datatype> {
    let size = shape.iter().try_fold(item.size(), |size, &len| size.checked_mul(len));
    let size = size.filter(|&size| size != 0).context("its shape is wrong")?;
    Ok(Datatype::Array { shape, item: Box::new(item), size })
}

fn name(cursor: &mut Cursor<'_>, head: Head) -> Result<String> {
    let text = until_nul(cursor.slice_from(cursor.position())?);
    cursor.skip((text.len() + 1).next_multiple_of(if head.version < 3 { 8 } else { 1 }))?;
    Ok(String::from_utf8_lossy(text).into_owned())
}

fn enumeration(cursor: &mut Cursor<'_>, head: Head) -> Result<Datatype> {
    let base = parse(cursor, head.depth + 1)?;
    let names = (0..head.flags & 0xffff).map(|_| name(cursor, head)).collect::<Result<Vec<_>>>()?;
    let values = cursor.read_bytes(names.len().saturating_mul(base.size()))?;
    // This is how h5py stores a bool.
    Ok(if names == ["FALSE", "TRUE"] && values == [0, 1] { Datatype::Bool } else { base })
}

fn record(cursor: &mut Cursor<'_>, head: Head) -> Result<Datatype> {
    let Head { version, size, .. } = head;
    let offset_len = if version < 3 { 4 } else { size.max(1).ilog2() as usize / 8 + 1 };
    let mut fields = Vec::new();
    for _ in 0..head.flags & 0xffff {
        let name = name(cursor, head)?;
        let offset = cursor.read_bytes(offset_len)?.iter().rev();
        let offset = offset.fold(0, |offset, &byte| offset << 8 | usize::from(byte));
        // In the first version a field could be an array without being of that type.
        let mut shape = Vec::new();
        if version == 1 {
            let rank = cursor.read_bytes(12)?[0];
            shape = lengths(cursor, 4)?;
            shape.truncate(rank.into());
        }
        let item = parse(cursor, head.depth + 1)?;
        let datatype = if shape.is_empty() { item } else { array(shape, item)? };
        ensure!(offset.saturating_add(datatype.size()) <= size, "a field lies outside its record");
        fields.push(Field { name, offset, datatype });
    }
    // This is how h5py stores a complex number.
    if let [real, imaginary] = &fields[..]
        && let (&Datatype::Number(part), &Datatype::Number(other)) =
            (&real.datatype, &imaginary.datatype)
        && (part == other && is_complex_part(part) && size == 2 * part.size)
        && (&*real.name, real.offset, &*imaginary.name, imaginary.offset)
            == ("r", 0, "i", part.size)
    {
        return Ok(Datatype::Complex(part));
    }
    fields.sort_by_key(|field| field.offset);
    Ok(Datatype::Record { size, fields })
}
