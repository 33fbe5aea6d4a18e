//! GRIB2: each message as an array of Nj by Ni, with NaN where a point is missing.

use std::io::BufReader;
use std::sync::Arc;

use anyhow::{anyhow, bail};
use grib::codetables::{CodeTable4_2, CodeTable4_5, Lookup};
use grib::{FixedSurface, Grib2SubmessageDecoder, SubMessage};
use ndnpy::DType;

use super::foreign::{Foreign, Listed};
use super::has_bytes;
use super::slabs::Slabs;
use super::window::Window;
use crate::Result;
use crate::error::catch_panic;

pub fn read(file: &Window) -> Result<Vec<Listed>> {
    check_sections(file)?;
    let messages = grib::from_reader(BufReader::new(file.clone()))?;
    let list = |(_, message)| (name(&message), catch_panic(|| array(file, &message)));
    Ok(messages.iter().map(list).collect())
}

/// The big-endian number of four bytes at `offset`, or zero beyond the end.
fn number_at(bytes: &[u8], offset: usize) -> u64 {
    let number = bytes.get(offset..).and_then(<[u8]>::first_chunk);
    number.map_or(0, |&number| u32::from_be_bytes(number).into())
}

/// The crate allocates what a section claims before reading it, and a failure there would abort.
fn check_sections(file: &Window) -> Result<()> {
    let mut offset = 0;
    while has_bytes(file, offset, b"GRIB")? && has_bytes(file, offset + 7, &[2])? {
        offset += 16;
        while !has_bytes(file, offset, b"7777")? {
            let len = number_at(&file.read_range(offset, 4)?, 0);
            if len < 5 {
                bail!("the section at byte {offset} is damaged");
            }
            offset += file.part(offset, len)?.len();
        }
        offset += 4;
    }
    Ok(())
}

/// The decoders do the same with the counts of values in sections 5 and 7.
fn check_counts(packing: &[u8], data: &[u8], points: u64) -> Result<()> {
    let most = match packing.get(10) {
        // The groups, their least and last lengths, and what an unusually wide length can be.
        Some(2 | 3) => {
            let bits = packing.get(46).filter(|&&bits| bits > 16);
            let longest = bits.map_or(0, |bits| 1 << (bits - 1).min(32));
            [31, 37, 42].map(|at| number_at(packing, at)).into_iter().fold(longest, u64::max)
        }
        // The width and the height at the start of a JPEG 2000 stream.
        Some(40) if number_at(data, 5) == 0xff4f_ff51 => number_at(data, 13) * number_at(data, 17),
        _ => 0,
    };
    match most.max(number_at(packing, 5)) {
        count if count > points => {
            Err(anyhow!("the message is damaged: it claims {count} values for {points} points"))
        }
        _ => Ok(()),
    }
}

/// The parameter, the level and any forecast time, such as `Temperature_Isobaric_surface_85000_6h`.
fn name<R>(message: &SubMessage<'_, R>) -> String {
    let (discipline, product) = (message.indicator().discipline, message.prod_def());
    let mut parts = vec![match product.parameter_category().zip(product.parameter_number()) {
        Some((category, number)) => {
            let known = CodeTable4_2::new(discipline, category).lookup(number.into()).to_string();
            or_number(known, format!("parameter {discipline}.{category}.{number}"))
        }
        None => format!("product {}", product.prod_tmpl_num()),
    }];
    if let Some((first, second)) = product.fixed_surfaces() {
        let kind = CodeTable4_5.lookup(first.surface_type.into()).to_string();
        parts.push(or_number(kind, format!("level {}", first.surface_type)));
        parts.extend(height(&first));
        parts.extend(height(&second).map(|height| format!("to {height}")));
    }
    if let Some(time) = product.forecast_time().filter(|time| time.value != 0) {
        parts.push(time.to_string().replace(" [", ""));
    }
    let text = parts.join(" ");
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '.' | '-'));
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_")
}

/// Centres have parameters and levels of their own, for which the WMO's tables have no name.
fn or_number(name: String, number: String) -> String {
    let is_unknown = name.is_empty() || name.starts_with("Reserved") || name.starts_with("code '");
    if is_unknown { number } else { name }
}

fn height(surface: &FixedSurface) -> Option<String> {
    const NO_SURFACE: u8 = 255;
    // As an `f32`, a scaled value such as 3 times 0.1 has no stray digits.
    let value = surface.value() as f32;
    (surface.surface_type != NO_SURFACE && !value.is_nan()).then(|| value.to_string())
}

fn array<R>(file: &Window, message: &SubMessage<'_, R>) -> Result<Foreign> {
    // Simple, complex with and without differences, JPEG 2000, PNG, CCSDS and run lengths.
    const PACKINGS: [u16; 7] = [0, 2, 3, 40, 41, 42, 200];
    let packing = message.repr_def().repr_tmpl_num();
    if !PACKINGS.contains(&packing) {
        bail!("the packing of template 5.{packing} cannot be read");
    }
    let (columns, rows) = message.grid_shape()?;
    let points = message.grid_def().num_points() as usize;
    if columns.checked_mul(rows) != Some(points) {
        bail!("its points do not make a rectangle, as on a reduced grid");
    }
    let indices = message.ij()?;
    let [packing, bitmap, data] = [&message.5, &message.6, &message.7]
        .map(|section| file.part(section.body.offset as u64, section.body.size as u64));
    let sections = Arc::new([packing?, bitmap?, data?]);
    Foreign::new(&DType::of::<f32>(), &[rows, columns], move || {
        let (sections, indices) = (sections.clone(), indices.clone());
        // A message can only be decoded from its start, so each slab should be all of it.
        Ok(Slabs::new(&[points], &[points], size_of::<f32>(), move |ranges, out| {
            let [packing, bitmap, data] =
                sections.each_ref().map(|part| part.read_range(0, part.len()));
            let (packing, data) = (packing?, data?);
            check_counts(&packing, &data, points as u64)?;
            let decoder = Grib2SubmessageDecoder::new(points, packing, bitmap?, data)?;
            let (items, mut count) = (out.as_chunks_mut().0, 0);
            for ((column, row), value) in indices.clone().zip(decoder.dispatch()?) {
                let position = row * columns + column;
                if ranges[0].contains(&position) {
                    items[position - ranges[0].start] = value.to_ne_bytes();
                }
                count += 1;
            }
            if count != points {
                bail!("the message is damaged: it has {count} of {points} points");
            }
            Ok(())
        }))
    })
}
