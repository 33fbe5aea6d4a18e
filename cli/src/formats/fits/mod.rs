//! FITS: images, and tables as records, with the values that astropy gives.
//!
//! fitskit reads the cards and decompresses tiles. Other data is big-endian and in C order, so it is
//! used where it lies unless it must be scaled.

mod ascii_table;
mod binary_table;
mod header;
mod image;
mod numbers;
mod tiles;

use anyhow::{Context, anyhow, bail};

use super::foreign::{Contents, Foreign};
use super::scientific::UniqueNames;
use crate::Result;
use crate::error::is_system_error;
use crate::formats::foreign::has_bytes;
use crate::options::OpenOptions;
use header::{BLOCK_LEN, Header};
use ndnpy::Window;

pub fn read(file: &Window, options: &OpenOptions) -> Result<Contents> {
    if !has_bytes(file, 0, b"SIMPLE")? {
        bail!("it has the name of a FITS file, but does not start as one");
    }
    let (mut contents, mut names) = (Contents::default(), UniqueNames::default());
    let mut start = 0;
    for number in 0.. {
        let unnamed = if number == 0 { "PRIMARY".to_owned() } else { format!("HDU{number}") };
        let read = Header::read(file, start).and_then(|header| Ok((header.data_len()?, header)));
        let (len, header) = match read {
            Ok(found) => found,
            Err(error) if number == 0 || is_system_error(&error) => {
                return Err(error.context("the FITS header cannot be read"));
            }
            Err(error) => {
                let why =
                    error.context("this FITS header, and all that follows it, cannot be read");
                contents.arrays.push((names.add(unnamed), Err(why)));
                break;
            }
        };
        let has_array = header.count("NAXIS")? != 0;
        // A first header without data speaks of the whole file.
        let name = if number == 0 && !has_array {
            String::new()
        } else {
            names.add(header.text("EXTNAME").map_or(unnamed, str::to_owned))
        };
        contents.describe(&name, header.attributes());
        if has_array {
            let mut notes = Vec::new();
            let data = file.part(header.end, len).map_err(Into::into);
            let array = data.and_then(|data| array(&header, data, options, &mut notes));
            notes.into_iter().for_each(|text| contents.note(&name, text));
            contents.arrays.push((name, array));
        }
        start = header.end.saturating_add(len.div_ceil(BLOCK_LEN).saturating_mul(BLOCK_LEN));
        if start >= file.len() {
            break;
        }
        // The standard lets other records follow the last extension.
        if !has_bytes(file, start, b"X")? {
            let rest = file.read_range(start, (file.len() - start).min(BLOCK_LEN))?;
            if rest.iter().any(|byte| !matches!(byte, 0 | b' ')) {
                let len = file.len() - start;
                contents.note(
                    "",
                    format!("the last {len} bytes are no FITS extension, and are left out"),
                );
            }
            break;
        }
    }
    Ok(contents)
}

fn array(
    header: &Header,
    data: Window,
    options: &OpenOptions,
    notes: &mut Vec<String>,
) -> Result<Foreign> {
    match header.text("XTENSION") {
        _ if header.has_groups() => bail!("FITS random groups cannot be read"),
        None | Some("IMAGE" | "IUEIMAGE") => {
            let (scalar, shape) = (header.scalar("BITPIX")?, header.shape("NAXIS")?);
            image::array(header, scalar, &shape, options, move || Ok(data.clone()))
        }
        Some("TABLE") => ascii_table::array(header, data, options, notes),
        Some("BINTABLE") if header.is_set("ZIMAGE") => tiles::array(header, data, options),
        Some("BINTABLE") if header.is_set("ZTABLE") => {
            bail!("a compressed FITS table cannot be read; `funpack` unpacks it")
        }
        Some("BINTABLE" | "A3DTABLE") => binary_table::array(header, data, options, notes),
        Some(other) => Err(anyhow!("a FITS extension of the kind {other:?} cannot be read")),
    }
}

/// The name of each column of a table, and what `parse` makes of its number.
fn columns<T>(
    header: &Header,
    mut parse: impl FnMut(usize) -> Result<T>,
) -> Result<Vec<(String, T)>> {
    let mut names = UniqueNames::default();
    let column = |number: usize| {
        let own = header.text(&format!("TTYPE{number}"));
        let name = names.add(own.map_or(format!("col{number}"), Into::into));
        let column = parse(number).with_context(|| format!("FITS column {name:?}"))?;
        Ok((name, column))
    };
    (1..=header.count("TFIELDS")?).map(column).collect()
}
