//! A binary FITS table, as records.

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use ndnpy::DType;

use super::header::Header;
use super::numbers::{Decoding, Scaling, any_row, decoded, rows};
use crate::Result;
use crate::formats::dtypes;
use crate::formats::foreign::Foreign;
use crate::formats::scalar::{Class, Number, Scalar};
use crate::options::OpenOptions;
use ndnpy::Window;

#[derive(Clone, Copy)]
enum Cell {
    Numbers(Decoding),
    Logical,
    Bits,
    Text { width: usize },
}

impl Cell {
    fn decode(self, stored: &[u8], out: &mut [u8]) {
        match self {
            Self::Numbers(decoding) => decoding.apply(stored, out),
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
                    encode_text(text, item);
                }
            }
        }
    }
}

/// FITS ends a text at its first zero, and pads it with spaces.
pub fn encode_text(text: &[u8], item: &mut [u8]) {
    let text = text.split(|&byte| byte == 0).next().unwrap_or_default();
    dtypes::encode_text(text.trim_ascii_end().iter().map(|&byte| byte.into()), item);
}

struct Column {
    /// Its bytes in a row.
    place: Range<usize>,
    /// How many of those hold values, which is all unless its shape leaves some over.
    used: usize,
    cell: Cell,
    dtype: DType,
    /// The stored integer that stands for a missing value.
    null: Option<(Scalar, i64)>,
}

impl Column {
    fn stored<'a>(&self, row: &'a [u8]) -> &'a [u8] {
        &row[self.place.start..][..self.used]
    }

    fn has_missing(&self, row: &[u8]) -> bool {
        match (self.cell, self.null) {
            (Cell::Logical, _) => self.stored(row).contains(&0),
            (_, Some((scalar, null))) => {
                scalar.read_all(self.stored(row)).any(|value| value == Number::Integer(null.into()))
            }
            _ => false,
        }
    }

    /// How a missing value looks in the array.
    fn missing_text(&self) -> String {
        let (Cell::Numbers(decoding), Some((scalar, null))) = (self.cell, self.null) else {
            return "False".into();
        };
        let stored = scalar.encode(Number::Integer(null.into()));
        let shown = match decoding {
            Decoding::Unchanged(shown) | Decoding::FlipSign(shown) => shown,
            Decoding::Floats { .. } => Scalar::native(Class::Float, 8),
        };
        let mut item = vec![0; shown.size];
        decoding.apply(&stored, &mut item);
        format!("{} (TNULL)", shown.to_json(&item))
    }
}

pub fn array(
    header: &Header,
    data: Window,
    options: &OpenOptions,
    notes: &mut Vec<String>,
) -> Result<Foreign> {
    let (data, count, row_len) = rows(header, &data)?;
    let mut end = 0;
    let columns = super::columns(header, |number| {
        let column = column(header, number, end, options.raw)?;
        end = column.place.end;
        Ok(column)
    })?;
    ensure!(end == row_len, "the columns of the FITS table do not add up to the length of a row");
    let dtype = dtypes::record(columns.iter().map(|(name, column)| (&**name, &column.dtype)))?;
    note_missing(&columns, &data, row_len, notes)?;
    let size = dtype.item_size();
    let decode = Arc::new(move |stored: &[u8], out: &mut [u8]| {
        for (row, mut record) in stored.chunks_exact(row_len).zip(out.chunks_exact_mut(size)) {
            for (_, column) in &columns {
                let (field, rest) = record.split_at_mut(column.dtype.item_size());
                column.cell.decode(column.stored(row), field);
                record = rest;
            }
        }
        Ok(())
    });
    Foreign::new(&dtype, &[count], move || {
        Ok(decoded(data.clone(), count, [row_len, size], decode.clone()))
    })
}

/// A larger table is not searched for missing values, so that listing it stays quick.
const MAX_SEARCHED_LEN: u64 = 64 << 20;

fn note_missing(
    columns: &[(String, Column)],
    data: &Window,
    row_len: usize,
    notes: &mut Vec<String>,
) -> Result<()> {
    let is_searched = data.len() <= MAX_SEARCHED_LEN;
    let may_have = |column: &Column| {
        column.null.is_some() || (is_searched && matches!(column.cell, Cell::Logical))
    };
    let mut suspects: Vec<_> =
        columns.iter().filter(|one| may_have(&one.1)).map(|one| (one, false)).collect();
    if is_searched && !suspects.is_empty() {
        any_row(data, row_len, |row| {
            suspects
                .iter_mut()
                .for_each(|((_, column), has)| *has = *has || column.has_missing(row));
            suspects.iter().all(|&(_, has)| has)
        })?;
        suspects.retain(|&(_, has)| has);
    }
    let verb = if is_searched { "has" } else { "may have" };
    notes.extend(suspects.iter().map(|((name, column), _)| {
        format!("column {name:?} {verb} missing values, which read as {}", column.missing_text())
    }));
    Ok(())
}

fn column(header: &Header, number: usize, start: usize, raw: bool) -> Result<Column> {
    // A format such as `3E` is a count and a type.
    let format = header.text(&format!("TFORM{number}")).context("it has no format")?.trim_start();
    let unknown = || format!("its format {format:?} is unknown");
    let letters = format.trim_start_matches(|c: char| c.is_ascii_digit());
    let count = match &format[..format.len() - letters.len()] {
        "" => 1,
        digits => digits.parse::<u32>().ok().with_context(unknown)? as usize,
    };
    let letter = letters.chars().next().with_context(unknown)?.to_ascii_uppercase();
    ensure!(!matches!(letter, 'P' | 'Q'), "arrays of variable length cannot be read");
    let plain = if count == 1 && letter != 'X' { Vec::new() } else { vec![count] };
    // As in astropy, a shape counts only if the cell has room for it.
    let (mut shape, items) = match header.text(&format!("TDIM{number}")).and_then(parse_shape) {
        Some((shape, items)) if items <= count => (shape, items),
        _ => (plain, count),
    };
    let scaling = Scaling::of_column(header, number, raw)?;
    let mut null = None;
    let mut numbers = |class, size| -> Result<_> {
        let scalar = Scalar::big_endian(class, size);
        let own = header.integer(&format!("TNULL{number}")).filter(|_| class != Class::Float);
        null = own.map(|own| (scalar, own));
        let decoding = Decoding::new(scalar, scaling, false);
        Ok((8 * size, Cell::Numbers(decoding), decoding.dtype()?))
    };
    let (bits, cell, item) = match letter {
        'L' => (8, Cell::Logical, DType::of::<bool>()),
        'X' => (1, Cell::Bits, DType::of::<bool>()),
        'A' => {
            let width = shape.pop().unwrap_or(1).max(1);
            (8, Cell::Text { width }, format!("<U{width}").parse()?)
        }
        'B' => numbers(Class::Unsigned, 1)?,
        'I' => numbers(Class::Signed, 2)?,
        'J' => numbers(Class::Signed, 4)?,
        'K' => numbers(Class::Signed, 8)?,
        'E' => numbers(Class::Float, 4)?,
        'D' => numbers(Class::Float, 8)?,
        'C' | 'M' => {
            ensure!(scaling == Scaling::NONE, "scaled complex numbers cannot be read");
            let part = Scalar::big_endian(Class::Float, if letter == 'C' { 4 } else { 8 });
            (16 * part.size, Cell::Numbers(Decoding::Unchanged(part)), part.complex_dtype()?)
        }
        _ => bail!(unknown()),
    };
    let len = count.checked_mul(bits).with_context(unknown)?.div_ceil(8);
    let (place, used) = (start..start.saturating_add(len), (items * bits).div_ceil(8));
    Ok(Column { place, used, cell, dtype: dtypes::subarray(&item, &shape)?, null })
}

/// A shape such as `(3,2)` in C order, and its number of items.
fn parse_shape(text: &str) -> Option<(Vec<usize>, usize)> {
    let lens = text.trim().trim_matches(['(', ')']).rsplit(',');
    let shape = lens.map(|len| len.trim().parse().ok()).collect::<Option<Vec<usize>>>()?;
    let items = shape.iter().try_fold(1usize, |items, &len| items.checked_mul(len))?;
    Some((shape, items))
}
