//! A FITS table of text in fixed columns, as records.

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, anyhow, bail, ensure};
use ndnpy::DType;

use super::binary_table::encode_text;
use super::header::Header;
use super::numbers::{Scaling, any_row, decoded, rows};
use crate::Result;
use crate::formats::dtypes;
use crate::formats::foreign::Foreign;
use crate::formats::scalar::{Class, Number, Scalar};
use crate::options::OpenOptions;
use ndnpy::Window;

struct Column {
    /// Its characters in a row.
    place: Range<usize>,
    /// `None` for text.
    scalar: Option<Scalar>,
    has_integers: bool,
    /// Whether its format has digits after a decimal point.
    has_decimals: bool,
    scaling: Scaling,
    null: String,
}

impl Column {
    /// `None` for a cell that is blank or holds the column's TNULL.
    fn cell<'a>(&self, row: &'a [u8]) -> Option<&'a [u8]> {
        let cell = row[self.place.clone()].trim_ascii();
        (!cell.is_empty() && cell != self.null.as_bytes()).then_some(cell)
    }

    fn dtype(&self) -> Result<DType> {
        self.scalar.map_or_else(|| Ok(format!("<U{}", self.place.len()).parse()?), Scalar::dtype)
    }

    fn decode(&self, row: &[u8], out: &mut [u8]) -> Result<()> {
        let Some(scalar) = self.scalar else {
            encode_text(&row[self.place.clone()], out);
            return Ok(());
        };
        let Some(cell) = self.cell(row) else {
            scalar.write_bits(f64::NAN.to_bits(), out);
            return Ok(());
        };
        let text = String::from_utf8_lossy(cell);
        let number = if self.has_integers {
            text.parse::<i64>().ok().map(|value| Number::Integer(value.into()))
        } else {
            text.replace(['D', 'd'], "e").parse().ok().map(Number::Float)
        };
        let number = number.with_context(|| format!("{text:?} is not a number of its format"))?;
        let bits = match number {
            Number::Integer(value) if scalar.class == Class::Signed => value as u64,
            _ if self.scaling != Scaling::NONE => self.scaling.apply(number.to_f64()).to_bits(),
            _ => number
                .to_exact_f64()
                .ok_or_else(|| anyhow!("it has missing values, and no float holds {text}"))?
                .to_bits(),
        };
        scalar.write_bits(bits, out);
        Ok(())
    }
}

pub fn array(
    header: &Header,
    data: Window,
    options: &OpenOptions,
    notes: &mut Vec<String>,
) -> Result<Foreign> {
    let (data, count, row_len) = rows(header, &data)?;
    let mut columns =
        super::columns(header, |number| column(header, number, row_len, options.raw))?;
    let mut lacks_point = vec![false; columns.len()];
    any_row(&data, row_len, |row| {
        for ((_, column), lacks_point) in columns.iter_mut().zip(&mut lacks_point) {
            match column.cell(row) {
                // Integers have no NaN, so they stay integers only if none is missing.
                None if column.has_integers => column.scalar = Some(DOUBLE),
                Some(cell) if column.has_decimals && !cell.contains(&b'.') => {
                    *lacks_point |= cell.iter().any(|digit| matches!(digit, b'1'..=b'9'));
                }
                _ => {}
            }
        }
        false
    })?;
    for ((name, _), _) in columns.iter().zip(lacks_point).filter(|&(_, lacks_point)| lacks_point) {
        let text = "has numbers without the decimal point that its format implies";
        notes.push(format!("column {name:?} {text}; as in astropy, none is put in"));
    }
    let dtypes = columns.iter().map(|(_, column)| column.dtype()).collect::<Result<Vec<_>>>()?;
    let dtype = dtypes::record(columns.iter().map(|(name, _)| &**name).zip(&dtypes))?;
    let size = dtype.item_size();
    let decode = Arc::new(move |stored: &[u8], out: &mut [u8]| {
        for (row, mut record) in stored.chunks_exact(row_len).zip(out.chunks_exact_mut(size)) {
            for ((name, column), dtype) in columns.iter().zip(&dtypes) {
                let (field, rest) = record.split_at_mut(dtype.item_size());
                column.decode(row, field).with_context(|| format!("FITS column {name:?}"))?;
                record = rest;
            }
        }
        Ok(())
    });
    Foreign::new(&dtype, &[count], move || {
        Ok(decoded(data.clone(), count, [row_len, size], decode.clone()))
    })
}

const DOUBLE: Scalar = Scalar::native(Class::Float, 8);

fn column(header: &Header, number: usize, row_len: usize, raw: bool) -> Result<Column> {
    // A format such as `F8.3` is a type, a width, and the digits after the point.
    let format = header.text(&format!("TFORM{number}")).context("it has no format")?.trim_start();
    let unknown = || format!("its format {format:?} is unknown");
    let (letter, sizes) = format.split_at_checked(1).with_context(unknown)?;
    let (width, decimals) = sizes.split_once('.').unwrap_or((sizes, "0"));
    let width: usize = width.parse().ok().filter(|&width| width != 0).with_context(unknown)?;
    let start = header.count(&format!("TBCOL{number}"))?.wrapping_sub(1);
    ensure!(start.saturating_add(width) <= row_len, "it lies outside its row");
    let scaling = Scaling::of_column(header, number, raw)?;
    let scalar = match letter {
        "A" => None,
        // These are the widths whose every number the smaller types hold.
        "I" if scaling == Scaling::NONE => {
            let size = match width {
                ..=4 => 2,
                5..=9 => 4,
                _ => 8,
            };
            Some(Scalar::native(Class::Signed, size))
        }
        "I" | "F" | "E" | "D" => Some(DOUBLE),
        _ => bail!(unknown()),
    };
    let key = format!("TNULL{number}");
    let null = header.text(&key).map(|text| text.trim().to_owned());
    Ok(Column {
        place: start..start + width,
        scalar,
        has_integers: letter == "I",
        has_decimals: matches!(letter, "F" | "E" | "D") && decimals != "0",
        scaling,
        null: null.or(header.integer(&key).map(|null| null.to_string())).unwrap_or_default(),
    })
}
