//! The header of an NPY file.

use std::borrow::Cow;

use byteorder::{ByteOrder, LittleEndian};

use super::descr::{self, Descr};
use super::literal::{self, Literal, Tuple};
use super::{DType, MAX_AXES, MAX_EMPTY_VALUES, MAX_HEADER_BYTES, signature, type_string};
use crate::error::{Result, error, shorten};

pub(crate) const MAGIC: &[u8; 6] = b"\x93NUMPY";
const ALIGNMENT: usize = 64;
/// NumPy leaves room for this many digits on the axis along which a file can grow.
const GROWTH_DIGITS: usize = 21;

/// The dtype, shape and order of an array: what `np.lib.format.read_array_header_1_0` returns.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Header {
    dtype: DType,
    shape: Vec<usize>,
    fortran: bool,
}

/// The bytes before the header's text.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Preamble {
    major: u8,
}

impl Preamble {
    /// Enough to tell the version.
    pub const MIN_LEN: usize = 10;

    /// Checks the start of the input, which may be shorter than [`Self::MIN_LEN`].
    pub fn check_magic(start: &[u8]) -> Result<()> {
        match start {
            [] => Err(error!(EndOfStream, "no array: the input is empty or at its end")),
            _ if start.iter().zip(MAGIC).all(|(found, wanted)| found == wanted) => Ok(()),
            _ => Err(signature::describe(start).unwrap_or_else(|| signature::unknown(start))),
        }
    }

    /// `start` must have at least [`Self::MIN_LEN`] bytes.
    pub fn parse(start: &[u8]) -> Result<Self> {
        Self::check_magic(start)?;
        match (start[6], start[7]) {
            (major @ 1..=3, 0) => Ok(Self { major }),
            (major, minor) => {
                Err(error!(Header, "format version {major}.{minor} is none of 1.0, 2.0 and 3.0"))
            }
        }
    }

    /// Where the text starts.
    pub fn text_offset(self) -> usize {
        if self.major == 1 { 10 } else { 12 }
    }

    /// The length of the text, from all the bytes before it.
    pub fn text_len(self, preamble: &[u8]) -> Result<usize> {
        let field = &preamble[8..self.text_offset()];
        match LittleEndian::read_uint(field, field.len()) {
            len if len <= MAX_HEADER_BYTES as u64 => Ok(len as usize),
            len => Err(error!(
                Limit,
                "a header of {len} bytes is over the limit of {MAX_HEADER_BYTES}"
            )),
        }
    }

    fn decode(self, text: &[u8]) -> Result<Cow<'_, str>> {
        if self.major == 3 || text.is_ascii() {
            let text = str::from_utf8(text).map_err(|e| error!(Header, "the header has {e}"))?;
            return Ok(text.into());
        }
        Ok(text.iter().map(|&latin1| char::from(latin1)).collect())
    }

    /// Frames `text` so that the data starts at `data_offset`, if it fits.
    fn frame(self, text: &[u8], data_offset: usize) -> Option<Vec<u8>> {
        let padded = data_offset.checked_sub(self.text_offset()).filter(|&len| len > text.len())?;
        let limit = if self.major == 1 { u16::MAX.into() } else { MAX_HEADER_BYTES };
        (padded <= limit).then(|| {
            let mut bytes = vec![b' '; data_offset];
            let (preamble, rest) = bytes.split_at_mut(self.text_offset());
            preamble[..6].copy_from_slice(MAGIC);
            preamble[6..8].copy_from_slice(&[self.major, 0]);
            LittleEndian::write_uint(&mut preamble[8..], padded as u64, self.text_offset() - 8);
            rest[..text.len()].copy_from_slice(text);
            rest[padded - 1] = b'\n';
            bytes
        })
    }
}

impl Header {
    /// The type of the items.
    pub fn dtype(&self) -> &DType {
        &self.dtype
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// Whether the first axis varies fastest in the data. As in NumPy, this is false wherever the
    /// two orders are the same.
    pub fn fortran_order(&self) -> bool {
        self.fortran
    }

    /// The number of items: NumPy's `size`.
    pub fn item_count(&self) -> usize {
        self.shape.iter().product()
    }

    /// Whether there are no items.
    pub fn is_empty(&self) -> bool {
        self.shape.contains(&0)
    }

    /// The bytes that the items take: NumPy's `nbytes`.
    pub fn data_len(&self) -> u64 {
        self.item_count() as u64 * self.dtype.item_size() as u64
    }

    /// The version of the format that it is written in: 1, or 2 if it is long, or 3 if the name of a
    /// field goes beyond Latin-1.
    pub fn format_version(&self) -> u8 {
        // One that is too long for any version is too long for the first.
        self.encode().map_or(2, |bytes| bytes[MAGIC.len()])
    }

    /// How many values take no bytes.
    pub(crate) fn empty_values(&self) -> u64 {
        self.dtype.empty_values().saturating_mul(self.item_count() as u64)
    }

    /// The one place that checks whether an array can exist. As in NumPy, the axes of a subarray
    /// dtype join the shape.
    #[inline]
    pub(crate) fn checked(mut dtype: DType, mut shape: Vec<usize>, fortran: bool) -> Result<Self> {
        if dtype.subarray().is_some() {
            let (item, axes) = dtype.base();
            shape.extend(axes);
            dtype = item.clone();
        }
        check_shape(&shape, dtype.item_size())?;
        let has_order = !shape.contains(&0) && shape.iter().filter(|&&len| len > 1).count() > 1;
        let header = Self { dtype, shape, fortran: fortran && has_order };
        let empty_values = header.empty_values();
        if empty_values > MAX_EMPTY_VALUES + header.data_len() {
            return Err(error!(
                Limit,
                "{empty_values} values of zero width are over the limit of {MAX_EMPTY_VALUES}"
            ));
        }
        Ok(header)
    }

    /// A bound on the memory that parsing `text` takes. Each comma or bracket can start a value,
    /// which becomes a literal and then perhaps a field, in vectors that grow by doubling.
    pub(crate) fn memory_to_parse(text: &[u8]) -> usize {
        const PER_VALUE: usize = 256;
        let values = text.iter().filter(|byte| b",([{".contains(byte)).count();
        values.saturating_mul(PER_VALUE).saturating_add(4 * text.len())
    }

    #[inline]
    pub(crate) fn parse(preamble: Preamble, text: &[u8]) -> Result<Self> {
        let Some(header) = Self::parse_usual(text) else { return Self::parse_any(preamble, text) };
        debug_assert_eq!(Self::parse_any(preamble, text).ok().as_ref(), Some(&header));
        Ok(header)
    }

    /// Parses a valid header without fields that is spelled as `np.save` spells it, and no other.
    /// For a small array, the whole grammar would take half the time of the read.
    fn parse_usual(text: &[u8]) -> Option<Self> {
        let rest = text.strip_prefix(b"{'descr': '")?;
        let (descr, rest) = rest.split_at(rest.iter().position(|&byte| byte == b'\'')?);
        let (fortran, mut rest) = match rest.strip_prefix(b"', 'fortran_order': False, 'shape': (")
        {
            Some(rest) => (false, rest),
            None => (true, rest.strip_prefix(b"', 'fortran_order': True, 'shape': (")?),
        };
        let mut shape = Vec::with_capacity(4);
        while let [b'1'..=b'9', ..] = rest {
            let mut len = 0usize;
            while let [digit @ b'0'..=b'9', after @ ..] = rest {
                (len, rest) = (len.checked_mul(10)?.checked_add((digit - b'0').into())?, after);
            }
            shape.push(len);
            rest = match rest {
                [b',', b' ', after @ ..] | [b',', after @ ..] => after,
                [b')', ..] if shape.len() > 1 => rest,
                _ => return None,
            };
        }
        let padding = rest.strip_prefix(b"), }")?.strip_suffix(b"\n")?;
        // Without an early exit, the loop becomes vector code.
        if !padding.iter().fold(true, |blank, &byte| blank & (byte == b' ')) {
            return None;
        }
        let descr = str::from_utf8(descr).ok().filter(|descr| descr.is_ascii())?;
        Self::checked(type_string::scalar(descr)?, shape, fortran).ok()
    }

    fn parse_any(preamble: Preamble, text: &[u8]) -> Result<Self> {
        let text = preamble.decode(text)?;
        let (mut dtype, mut fortran, mut shape) = (None, None, None);
        literal::parse_entries(&text, |key, value| {
            match &key {
                Literal::Str(name) if name == "descr" => dtype = Some(value),
                Literal::Str(name) if name == "fortran_order" => fortran = Some(value),
                Literal::Str(name) if name == "shape" => shape = Some(value),
                _ => return Err(error!(Header, "the header has the unknown key {}", shorten(key))),
            }
            Ok(())
        })?;
        let wrong = |key: &str, found: Option<Literal<'_>>, wanted: &str| match found {
            Some(found) => {
                error!(Header, "'{key}' in the header is {}, not {wanted}", shorten(found))
            }
            None => error!(Header, "the header has no '{key}'"),
        };
        let Some(Literal::Bool(fortran)) = fortran else {
            return Err(wrong("fortran_order", fortran, "True or False"));
        };
        let Some(Literal::Tuple(shape)) = shape else {
            return Err(wrong("shape", shape, "a tuple"));
        };
        let dtype = descr::parse(&dtype.ok_or_else(|| wrong("descr", None, ""))?)?;
        if fortran && dtype.subarray().is_some() {
            return Err(error!(Header, "an array of subarrays cannot be in Fortran order"));
        }
        Self::checked(dtype, descr::axes(&shape)?, fortran)
    }

    /// The dict as bytes, and the versions that can hold them.
    fn text(&self) -> (Vec<u8>, &'static [u8]) {
        let text = format!(
            "{{'descr': {}, 'fortran_order': {}, 'shape': {}, }}",
            Descr(&self.dtype),
            Literal::Bool(self.fortran),
            Tuple(&self.shape),
        );
        match text.chars().map(u8::try_from).collect() {
            Ok(latin1) => (latin1, &[1, 2]),
            Err(_) => (text.into_bytes(), &[3]),
        }
    }

    /// All that `np.save` writes before the data.
    pub(crate) fn encode(&self) -> Result<Vec<u8>> {
        let (text, versions) = self.text();
        let growing = if self.fortran { self.shape.last() } else { self.shape.first() };
        let spare = growing.map_or(0, |len| GROWTH_DIGITS - len.to_string().len());
        let framed = versions.iter().find_map(|&major| {
            let preamble = Preamble { major };
            let unpadded = preamble.text_offset() + text.len() + spare + 1;
            // NumPy pads by 1 to 64 bytes, never by none.
            preamble.frame(&text, (unpadded + 1).next_multiple_of(ALIGNMENT))
        });
        framed.ok_or_else(|| {
            error!(Limit, "the header is over the limit of {MAX_HEADER_BYTES} bytes")
        })
    }

    /// The header for a file whose data already starts at `data_offset`, if it fits.
    pub(crate) fn encode_within(&self, data_offset: usize) -> Option<Vec<u8>> {
        let (text, versions) = self.text();
        versions.iter().find_map(|&major| Preamble { major }.frame(&text, data_offset))
    }
}

/// Both NumPy and ndarray bound the product of the axes that are not zero.
pub(crate) fn check_shape(shape: &[usize], item_size: usize) -> Result<()> {
    if shape.len() > MAX_AXES {
        return Err(error!(Limit, "{} axes are over NumPy's limit of {MAX_AXES}", shape.len()));
    }
    let count = shape.iter().try_fold(1isize, |n, &len| n.checked_mul(len.max(1).try_into().ok()?));
    match count.and_then(|count| (count as i64).checked_mul(item_size as i64)) {
        Some(_) => Ok(()),
        None => Err(error!(
            Header,
            "the shape {} overflows with items of {item_size} bytes",
            Tuple(shape)
        )),
    }
}

/// The index of the item that comes at `position` in C or Fortran order.
pub(crate) fn index_at(mut position: u64, shape: &[usize], fortran: bool) -> Vec<usize> {
    let mut index = shape.to_vec();
    let place = |len: &mut usize| {
        let len_before = (*len).max(1) as u64;
        *len = (position % len_before) as usize;
        position /= len_before;
    };
    if fortran {
        index.iter_mut().for_each(place);
    } else {
        index.iter_mut().rev().for_each(place);
    }
    index
}
