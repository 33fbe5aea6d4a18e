//! FITS: images, and binary tables as records, with the values that astropy gives.
//!
//! The crate reads the headers. The data is big-endian and in C order, so it is used where it lies
//! unless it must be scaled.

use std::io::BufReader;
use std::sync::Arc;

use anyhow::{Context, anyhow, bail};
use fitsrs::card::Value;
use fitsrs::hdu::header::ValueMap;
use fitsrs::{Fits, HDU};
use ndnpy::DType;

use super::foreign::{Foreign, Listed};
use super::slabs::Slabs;
use super::window::Window;
use crate::options::OpenOptions;
use crate::{Result, dtypes};

/// Each header starts at a multiple of this.
const BLOCK_LEN: u64 = 2880;

pub fn read(file: &Window, options: &OpenOptions) -> Result<Vec<Listed>> {
    let (mut listed, mut end) = (Vec::new(), 0);
    for (number, hdu) in Fits::from_reader(BufReader::new(file.clone())).enumerate() {
        let unnamed = if number == 0 { "PRIMARY".to_owned() } else { format!("HDU{number}") };
        let hdu = match hdu {
            Ok(hdu) => hdu,
            Err(error) if number == 0 => return Err(error.into()),
            Err(error) => {
                let why = format!("this header, and all that follows it, cannot be read: {error}");
                listed.push((unnamed, Err(anyhow!(why))));
                return Ok(listed);
            }
        };
        let header = Header(match &hdu {
            HDU::Primary(image) | HDU::XImage(image) => image.get_header(),
            HDU::XBinaryTable(table) => table.get_header(),
            HDU::XASCIITable(table) => table.get_header(),
        });
        if header.is_set("GROUPS") {
            bail!("FITS files with random groups cannot be read");
        }
        let data = file.part(hdu.get_data_unit_byte_offset(), hdu.get_data_unit_byte_size());
        let is_cut_short = data.is_err();
        end = hdu.get_data_unit_byte_offset().saturating_add(hdu.get_data_unit_byte_size());
        let array = match (&hdu, data) {
            (_, Err(error)) => Err(error.into()),
            (HDU::XASCIITable(_), _) => Err(anyhow!("ASCII tables cannot be read")),
            _ if header.is_set("ZIMAGE") || header.is_set("ZTABLE") => {
                Err(anyhow!("tile-compressed data cannot be read; `funpack` unpacks it"))
            }
            (HDU::XBinaryTable(_), Ok(data)) => table(header, data, options.raw),
            _ if header.number("NAXIS")? == Some(0.0) => continue,
            (_, Ok(data)) => image(header, data, options.raw),
        };
        listed.push((header.text("EXTNAME").map_or(unnamed, str::to_owned), array));
        if is_cut_short {
            return Ok(listed);
        }
    }
    // The crate takes a header that is cut short for the end of the file.
    if super::has_bytes(file, end.next_multiple_of(BLOCK_LEN), b"X")? {
        listed.push(("last HDU".into(), Err(anyhow!("the file is cut short in this header"))));
    } else if end == 0 {
        bail!("the file is cut short in its first header");
    }
    Ok(listed)
}

#[derive(Clone, Copy)]
struct Header<'a>(&'a ValueMap);

impl<'a> Header<'a> {
    fn is_set(self, key: &str) -> bool {
        matches!(self.0.get(key), Some(Value::Logical { value: true, .. }))
    }

    fn text(self, key: &str) -> Option<&'a str> {
        let Value::String { value, .. } = self.0.get(key)? else { return None };
        Some(value.trim_end()).filter(|text| !text.is_empty())
    }

    fn number(self, key: &str) -> Result<Option<f64>> {
        match self.0.get(key) {
            None | Some(Value::Undefined) => Ok(None),
            Some(&Value::Integer { value, .. }) => Ok(Some(value as f64)),
            Some(&Value::Float { value, .. }) => Ok(Some(value)),
            _ => Err(anyhow!("{key} is not a number")),
        }
    }

    fn count(self, key: &str) -> Result<usize> {
        self.0.get_parsed(key).map_err(|error| anyhow!("{key}: {error}"))
    }

    /// The scale and the offset under these keys.
    fn scaling(self, scale: &str, zero: &str) -> Result<(f64, f64)> {
        Ok((self.number(scale)?.unwrap_or(1.0), self.number(zero)?.unwrap_or(0.0)))
    }
}

/// How a number is stored: NumPy's letter for its kind, and its bytes.
#[derive(Clone, Copy)]
struct Stored {
    kind: char,
    size: usize,
}

impl Stored {
    fn dtype(self) -> Result<DType> {
        Ok(format!(">{}{}", self.kind, self.size).parse()?)
    }

    /// The offset that stands for the integer type of the other signedness, and that type.
    fn other_signedness(self) -> Option<(f64, Self)> {
        let half_range = 2f64.powi(8 * self.size as i32 - 1);
        match self.kind {
            'i' => Some((half_range, Self { kind: 'u', ..self })),
            'u' => Some((-half_range, Self { kind: 'i', ..self })),
            _ => None,
        }
    }

    fn value(self, bytes: &[u8]) -> f64 {
        let bits = bytes.iter().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        let unused = 64 - 8 * self.size;
        match (self.kind, self.size) {
            ('f', 4) => f32::from_bits(bits as u32).into(),
            ('f', _) => f64::from_bits(bits),
            ('i', _) => ((bits << unused) as i64 >> unused) as f64,
            _ => bits as f64,
        }
    }
}

/// What becomes of the stored bytes of a pixel or of a table's cell.
#[derive(Clone, Copy)]
enum Decoding {
    Unchanged,
    /// Adding half the range to integers of this size flips their highest bit.
    FlipSign(usize),
    Scale {
        from: Stored,
        to_single: bool,
        scale: f64,
        zero: f64,
        blank: Option<f64>,
    },
    Logical,
    Bits,
    Text {
        width: usize,
    },
}

impl Decoding {
    /// Also returns the dtype of the result.
    fn of_numbers(
        from: Stored,
        (scale, zero): (f64, f64),
        blank: Option<f64>,
        to_single: bool,
    ) -> Result<(Self, DType)> {
        match from.other_signedness() {
            Some((offset, other)) if scale == 1.0 && zero == offset => {
                Ok((Self::FlipSign(from.size), other.dtype()?))
            }
            _ if scale == 1.0 && zero == 0.0 && blank.is_none() => {
                Ok((Self::Unchanged, from.dtype()?))
            }
            _ if from.kind == 'c' => Err(anyhow!("scaled complex numbers cannot be read")),
            _ => {
                let dtype = if to_single { DType::of::<f32>() } else { DType::of::<f64>() };
                Ok((Self::Scale { from, to_single, scale, zero, blank }, dtype))
            }
        }
    }

    fn apply(self, stored: &[u8], out: &mut [u8]) {
        match self {
            Self::Unchanged => out.copy_from_slice(stored),
            Self::FlipSign(size) => {
                out.copy_from_slice(stored);
                out.iter_mut().step_by(size).for_each(|highest| *highest ^= 0x80);
            }
            Self::Scale { from, to_single, scale, zero, blank } => {
                let values = stored.chunks_exact(from.size).map(|bytes| from.value(bytes));
                let values =
                    values.map(|value| if Some(value) == blank { f64::NAN } else { value });
                if to_single {
                    for (value, item) in values.zip(out.as_chunks_mut().0) {
                        *item = (value as f32 * scale as f32 + zero as f32).to_ne_bytes();
                    }
                } else {
                    for (value, item) in values.zip(out.as_chunks_mut().0) {
                        *item = (value * scale + zero).to_ne_bytes();
                    }
                }
            }
            Self::Logical => {
                out.iter_mut().zip(stored).for_each(|(item, &byte)| *item = (byte == b'T').into())
            }
            Self::Bits => {
                for (number, item) in out.iter_mut().enumerate() {
                    *item = stored[number / 8] >> (7 - number % 8) & 1;
                }
            }
            Self::Text { width } => {
                for (text, item) in stored.chunks_exact(width).zip(out.chunks_exact_mut(4 * width))
                {
                    let text = text.split(|&byte| byte == 0).next().unwrap_or_default();
                    dtypes::encode_text(
                        text.trim_ascii_end().iter().map(|&byte| byte.into()),
                        item,
                    );
                }
            }
        }
    }
}

fn image(header: Header<'_>, data: Window, raw: bool) -> Result<Foreign> {
    // FITS lists the fastest axis first.
    let axes = (1..=header.count("NAXIS")?).rev();
    let shape =
        axes.map(|axis| header.count(&format!("NAXIS{axis}"))).collect::<Result<Vec<_>>>()?;
    let bits: i8 = header.0.get_parsed("BITPIX")?;
    let kind = match bits {
        8 => 'u',
        ..0 => 'f',
        _ => 'i',
    };
    let from = Stored { kind, size: usize::from(bits.unsigned_abs() / 8) };
    let blank = header.number("BLANK")?.filter(|_| kind != 'f');
    let to_single = matches!(bits, 8 | 16 | -32);
    let (decoding, dtype) =
        Decoding::of_numbers(from, header.scaling("BSCALE", "BZERO")?, blank, to_single)?;
    if raw || matches!(decoding, Decoding::Unchanged) {
        return Foreign::new(&from.dtype()?, &shape, move || Ok(data.clone()));
    }
    decoded(data, from.size, &dtype, &shape, move |stored, out| decoding.apply(stored, out))
}

/// An array whose items take `stored_size` bytes each in `data`.
fn decoded(
    data: Window,
    stored_size: usize,
    dtype: &DType,
    shape: &[usize],
    decode: impl Fn(&[u8], &mut [u8]) + Send + Sync + 'static,
) -> Result<Foreign> {
    let (size, whole, decode) = (dtype.item_size(), shape.to_vec(), Arc::new(decode));
    Foreign::new(dtype, shape, move || {
        let (data, decode) = (data.clone(), decode.clone());
        Ok(Slabs::flat(whole.iter().product(), size, move |items, out| {
            let [start, len] =
                [items.start, items.len()].map(|count| count as u64 * stored_size as u64);
            decode(&data.read_range(start, len)?, out);
            Ok(())
        }))
    })
}

struct Column {
    name: String,
    stored_size: usize,
    decoding: Decoding,
    dtype: DType,
}

fn table(header: Header<'_>, data: Window, raw: bool) -> Result<Foreign> {
    let column = |number: usize| {
        let name =
            header.text(&format!("TTYPE{number}")).map_or(format!("col{number}"), Into::into);
        column(header, number, &name, raw).map_err(|error| anyhow!("column {name:?}: {error}"))
    };
    let columns = (1..=header.count("TFIELDS")?).map(column).collect::<Result<Vec<_>, _>>()?;
    let dtype = dtypes::record(columns.iter().map(|column| (&*column.name, &column.dtype)))?;
    let (stored_size, size) = (header.count("NAXIS1")?, dtype.item_size());
    if stored_size != columns.iter().map(|column| column.stored_size).sum::<usize>() {
        bail!("its columns do not add up to the length of a row");
    }
    decoded(data, stored_size, &dtype, &[header.count("NAXIS2")?], move |stored, out| {
        for (row, record) in stored.chunks_exact(stored_size).zip(out.chunks_exact_mut(size)) {
            let (mut from, mut to) = (0, 0);
            for Column { stored_size, decoding, dtype, .. } in &columns {
                let size = dtype.item_size();
                decoding.apply(&row[from..][..*stored_size], &mut record[to..][..size]);
                (from, to) = (from + stored_size, to + size);
            }
        }
    })
}

fn column(header: Header<'_>, number: usize, name: &str, raw: bool) -> Result<Column> {
    // A format such as `3E` is a count and a type.
    let format = header.text(&format!("TFORM{number}")).context("it has no format")?.trim_start();
    let letters = format.trim_start_matches(|c: char| c.is_ascii_digit());
    let count: usize = match &format[..format.len() - letters.len()] {
        "" => 1,
        digits => digits.parse::<u32>()? as usize,
    };
    let mut shape = match header.text(&format!("TDIM{number}")) {
        Some(lens) => {
            let lens = lens.trim().trim_matches(['(', ')']).rsplit(',');
            lens.map(|len| len.trim().parse()).collect::<Result<Vec<usize>, _>>()?
        }
        None if count == 1 && !letters.starts_with('X') => Vec::new(),
        None => vec![count],
    };
    if shape.iter().try_fold(1usize, |items, &len| items.checked_mul(len)) != Some(count) {
        bail!("its shape does not fit its format");
    }
    let numbers = |kind, size| -> Result<_> {
        let keys = (format!("TSCAL{number}"), format!("TZERO{number}"));
        let scaling = if raw { (1.0, 0.0) } else { header.scaling(&keys.0, &keys.1)? };
        Ok((count * size, Decoding::of_numbers(Stored { kind, size }, scaling, None, false)?))
    };
    let (stored_size, (decoding, item)) = match letters.chars().next() {
        Some('L') => (count, (Decoding::Logical, DType::of::<bool>())),
        Some('X') => (count.div_ceil(8), (Decoding::Bits, DType::of::<bool>())),
        Some('A') => {
            let width = shape.pop().unwrap_or(1);
            (count, (Decoding::Text { width: width.max(1) }, format!("<U{width}").parse()?))
        }
        Some('B') => numbers('u', 1)?,
        Some('I') => numbers('i', 2)?,
        Some('J') => numbers('i', 4)?,
        Some('K') => numbers('i', 8)?,
        Some('E') => numbers('f', 4)?,
        Some('D') => numbers('f', 8)?,
        Some('C') => numbers('c', 8)?,
        Some('M') => numbers('c', 16)?,
        Some('P' | 'Q') => return Err(anyhow!("arrays of variable length cannot be read")),
        _ => return Err(anyhow!("the format {format:?} is unknown")),
    };
    Ok(Column {
        name: name.to_owned(),
        stored_size,
        decoding,
        dtype: dtypes::subarray(&item, &shape)?,
    })
}
