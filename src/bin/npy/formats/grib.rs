//! GRIB2: each message as an array of Nj by Ni, with NaN where a point is missing.

use std::io::BufReader;
use std::rc::Rc;

use grib::codetables::{CodeTable4_2, CodeTable4_5, Lookup};
use grib::{FixedSurface, Grib2SubmessageDecoder, SubMessage};
use ndnpy::DType;

use super::foreign::{Foreign, Listed};
use super::slabs::Slabs;
use super::window::Window;
use crate::Result;
use crate::error::catch_panic;

pub fn read(file: &Window) -> Result<Vec<Listed>> {
    let messages = grib::from_reader(BufReader::new(file.clone()))?;
    let list = |(_, message)| (name(&message), catch_panic(|| array(file, &message)));
    Ok(messages.iter().map(list).collect())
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
    let (columns, rows) = message.grid_shape()?;
    let points = message.grid_def().num_points() as usize;
    if columns.checked_mul(rows) != Some(points) {
        return Err("its points do not make a rectangle, as on a reduced grid".into());
    }
    let indices = message.ij()?;
    let [packing, bitmap, data] = [&message.5, &message.6, &message.7]
        .map(|section| file.part(section.body.offset as u64, section.body.size as u64));
    let sections = Rc::new([packing?, bitmap?, data?]);
    Foreign::new(&DType::of::<f32>(), &[rows, columns], move || {
        let (sections, indices) = (sections.clone(), indices.clone());
        // A message can only be decoded from its start, so each slab should be all of it.
        Ok(Slabs::new(&[points], &[points], size_of::<f32>(), move |ranges, out| {
            let [packing, bitmap, data] =
                sections.each_ref().map(|part| part.read_range(0, part.len()));
            let decoder = Grib2SubmessageDecoder::new(points, packing?, bitmap?, data?)?;
            let (items, mut count) = (out.as_chunks_mut().0, 0);
            for ((column, row), value) in indices.clone().zip(decoder.dispatch()?) {
                let position = row * columns + column;
                if ranges[0].contains(&position) {
                    items[position - ranges[0].start] = value.to_ne_bytes();
                }
                count += 1;
            }
            if count != points {
                return Err(
                    format!("the message is damaged: it has {count} of {points} points").into()
                );
            }
            Ok(())
        }))
    })
}
