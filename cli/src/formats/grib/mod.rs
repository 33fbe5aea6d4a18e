//! GRIB, editions 1 and 2: each field as an array of `f8`, with the values that ecCodes gives and
//! NaN where a point is missing. The attributes have the names of ecCodes' keys.

mod edition1;
mod edition2;
mod grid;
mod octets;
mod packing;
mod product;

use anyhow::{anyhow, bail, ensure};
use ndnpy::DType;

use super::foreign::{Contents, Foreign};
use super::scientific::Attributes;
use super::scientific::UniqueNames;
use crate::Result;
use crate::error::{catch_panic, is_system_error};
use grid::Grid;
use ndnpy::Window;
use packing::Packed;

/// A constant field takes no room however large it is, so the size of a file is no bound.
const MAX_POINTS: usize = 1 << 30;
/// The bytes of `GRIB`, of three more, and of the edition.
const SIGNATURE_LEN: usize = 8;

struct Field {
    name: String,
    attributes: Attributes,
    values: Result<(Grid, Packed)>,
}

pub fn find_signature(bytes: &[u8]) -> Option<usize> {
    bytes
        .windows(SIGNATURE_LEN)
        .position(|bytes| matches!(bytes, [b'G', b'R', b'I', b'B', .., 1 | 2]))
}

pub fn read(file: &Window) -> Result<Contents> {
    let (mut contents, mut names) = (Contents::default(), UniqueNames::default());
    let (mut offset, mut number) = (0, 0);
    while let Some(start) = next_message(file, offset)? {
        number += 1;
        let rest = file.part(start, file.len() - start)?;
        let is_first_edition = rest.read_range(7, 1)? == [1];
        let len = if is_first_edition { edition1::len(&rest) } else { edition2::len(&rest) };
        // If the length is wrong, the next message may start anywhere.
        offset = start + SIGNATURE_LEN as u64;
        let fields = len.and_then(|len| {
            let message = rest.part(0, len)?;
            ensure!(len >= 20 && message.read_range(len - 4, 4)? == b"7777", "its end is missing");
            offset = start + len;
            if is_first_edition {
                Ok(vec![edition1::field(&message)?])
            } else {
                edition2::fields(&message)
            }
        });
        match fields {
            Err(error) if is_system_error(&error) => return Err(error),
            Err(error) => {
                let why = error.context(format!("the GRIB message at byte {start} is damaged"));
                contents.arrays.push((names.add(format!("message_{number}")), Err(why)));
            }
            Ok(fields) => {
                for Field { name, attributes, values } in fields {
                    let name = names.add(name);
                    contents.describe(&name, attributes);
                    contents
                        .arrays
                        .push((name, values.and_then(|(grid, packed)| array(grid, packed))));
                }
            }
        }
    }
    if number == 0 {
        bail!("it has the name of a GRIB file, but holds no GRIB message");
    }
    Ok(contents)
}

/// Messages may have padding or the header of a bulletin between them.
fn next_message(file: &Window, mut offset: u64) -> Result<Option<u64>> {
    let mut len = 256;
    while offset + SIGNATURE_LEN as u64 <= file.len() {
        let bytes = file.read_range(offset, len.min(file.len() - offset))?;
        if let Some(found) = find_signature(&bytes) {
            return Ok(Some(offset + found as u64));
        }
        offset += (bytes.len() - (SIGNATURE_LEN - 1)) as u64;
        len = (2 * len).min(1 << 20);
    }
    Ok(None)
}

fn array(grid: Grid, packed: Packed) -> Result<Foreign> {
    ensure!(grid.points <= MAX_POINTS, "a GRIB field of {} points is too large", grid.points);
    packed.check_fits(grid.points)?;
    // A message can only be decoded from its start, so all of it is decoded at once.
    Foreign::new(&DType::of::<f64>(), &grid.shape(), move || {
        let values = catch_panic(|| packed.decode(grid.points))?;
        let mut bytes: Vec<[u8; 8]> = Vec::new();
        bytes
            .try_reserve_exact(grid.points)
            .map_err(|_| anyhow!("there is too little memory for {} points", grid.points))?;
        bytes.extend(grid.scan_order().map(|index| values[index].to_ne_bytes()));
        Ok(bytes.into_flattened())
    })
}
