//! Handing the packed values of a GRIB field to the crate that decodes their kind.

use std::io::Cursor;

use anyhow::{Context, anyhow, bail, ensure};
use grib_reader::DataRepresentation;
use grib_reader::data::decode_field;
use grib_reader::grib1::{BinaryDataSection, decode_simple_field};
use rust_aec::{AecFlags, AecParams};

use super::octets::Octets;
use crate::Result;
use ndnpy::Window;

const DAMAGED: &str = "its packed GRIB values are damaged";
/// The markers SIZ and COD of JPEG 2000.
const IMAGE_SIZE: u8 = 0x51;
const CODING_STYLE: u8 = 0x52;

pub struct Packed {
    pub method: Method,
    /// A bit for each point, which is set if it has a value.
    pub bitmap: Option<Window>,
    /// The whole section.
    pub data: Window,
}

pub enum Method {
    FirstEdition { decimal_scale: i16 },
    SecondEdition { template: Template, section: Octets },
}

#[derive(Clone, Copy)]
pub enum Template {
    /// ecCodes takes the reference value for all points, and leaves out the decimal scale.
    Constant,
    /// Simple or complex packing, IEEE floats or run lengths.
    Plain,
    Jpeg2000,
    Png,
    Ccsds,
}

impl Method {
    /// From section 5 of GRIB2.
    pub fn of_section(section: &Window) -> Result<Self> {
        let mut section = Octets(section.read_range(0, section.len().min(1 << 18))?);
        let (number, bits) = (section.unsigned(10, 2), section.octet(20));
        let least = if matches!(number, 2 | 3) {
            47
        } else if matches!(number, 4 | 200) {
            12
        } else {
            20
        };
        let template = match number {
            50 | 51 | 53 | 50000 => bail!("GRIB spherical harmonics cannot be read"),
            50001 | 50002 => bail!("GRIB second-order packing cannot be read"),
            _ if section.0.len() < least => bail!(DAMAGED),
            0 | 40..=42 | 40000 | 40010 if bits == 0 => Template::Constant,
            2 | 3 if section.unsigned(32, 4) == 0 => Template::Constant,
            2 | 3 => {
                // As in ecCodes, the lengths of the groups are read whichever way they were chosen.
                section.0[21] = 1;
                Template::Plain
            }
            0 | 4 | 200 => Template::Plain,
            40 | 40000 => Template::Jpeg2000,
            41 | 40010 => Template::Png,
            42 => Template::Ccsds,
            _ => bail!("the GRIB packing of template 5.{number} cannot be read"),
        };
        Ok(Self::SecondEdition { template, section })
    }
}

impl Packed {
    /// Compares the counts before any memory is taken for them.
    pub fn check_fits(&self, points: usize) -> Result<()> {
        let points = points as u64;
        if let Some(bitmap) = &self.bitmap {
            ensure!(8 * bitmap.len() >= points, "its GRIB bitmap is too short for {points} points");
        } else if let Method::SecondEdition { section, .. } = &self.method {
            let count = section.unsigned(6, 4);
            ensure!(count == points, "its GRIB message claims {count} values for {points} points");
        }
        Ok(())
    }

    /// A value for each point, in the order of the message.
    pub fn decode(&self, points: usize) -> Result<Vec<f64>> {
        let data = self.data.read_range(0, self.data.len())?;
        let Some(bitmap) = &self.bitmap else { return self.unpack(&data, points) };
        let bitmap = bitmap.read_range(0, points.div_ceil(8) as u64)?;
        let has_value = |point: &usize| bitmap[point / 8] << (point % 8) >= 0x80;
        let values = self.unpack(&data, (0..points).filter(has_value).count())?;
        let mut all = filled(points, f64::NAN)?;
        (0..points).filter(has_value).zip(values).for_each(|(point, value)| all[point] = value);
        Ok(all)
    }

    fn unpack(&self, data: &[u8], count: usize) -> Result<Vec<f64>> {
        let (template, section) = match self.method {
            _ if count == 0 => return Ok(Vec::new()),
            Method::SecondEdition { template, ref section } => (template, section),
            Method::FirstEdition { decimal_scale } => {
                let (head, packing) =
                    BinaryDataSection::parse(data, decimal_scale, count).context(DAMAGED)?;
                if head.bits_per_value == 0 {
                    return filled(count, head.reference_value.into());
                }
                return decode_simple_field(&data[11..], &packing, None, count).context(DAMAGED);
            }
        };
        let claimed = section.unsigned(6, 4);
        ensure!(
            claimed == count as u64,
            "its GRIB message claims {claimed} values for {count} points"
        );
        let reference = f64::from(f32::from_bits(section.unsigned(12, 4) as u32));
        let mut values = match template {
            Template::Constant => return filled(count, reference),
            Template::Plain => {
                let packing = DataRepresentation::parse(&section.0).context(DAMAGED)?;
                return decode_field(data, &packing, None, count).context(DAMAGED);
            }
            Template::Jpeg2000 => jpeg2000(&data[5..], count)?,
            Template::Png => png(&data[5..], count)?,
            Template::Ccsds => ccsds(&data[5..], count, section)?,
        };
        ensure!(values.len() == count, DAMAGED);
        let power = |first| section.signed(first, 2).map(|power| power as i32).context(DAMAGED);
        let (binary, decimal) = (2f64.powi(power(16)?), 10f64.powi(-power(18)?));
        values.iter_mut().for_each(|value| *value = (*value * binary + reference) * decimal);
        Ok(values)
    }
}

fn filled<T: Clone>(len: usize, value: T) -> Result<Vec<T>> {
    let mut values = Vec::new();
    values
        .try_reserve_exact(len)
        .map_err(|_| anyhow!("there is too little memory to decode it"))?;
    values.resize(len, value);
    Ok(values)
}

fn check_pixels(width: u32, height: u32, count: usize) -> Result<()> {
    let pixels = u64::from(width) * u64::from(height);
    ensure!(pixels == count as u64, "its GRIB image claims {pixels} values for {count} points");
    Ok(())
}

fn jpeg2000(stream: &[u8], count: usize) -> Result<Vec<f64>> {
    check_jpeg2000_header(stream, count)?;
    let image = rust_j2k::decode(stream).map_err(|error| match error {
        rust_j2k::Error::Unsupported(_) => anyhow!("this kind of JPEG 2000 in GRIB cannot be read"),
        _ => anyhow!(DAMAGED),
    })?;
    let [gray] = &image.components[..] else { bail!(DAMAGED) };
    Ok(gray.samples.iter().map(|&sample| sample.into()).collect())
}

/// The crate tells nothing of an image before it has decoded all of it.
fn check_jpeg2000_header(stream: &[u8], count: usize) -> Result<()> {
    let mut rest = stream.strip_prefix(b"\xff\x4f").context(DAMAGED)?;
    // Each segment has a marker and a length. Those of the tiles follow the header.
    while let [0xff, marker @ ..0x90, high, low, ..] = *rest {
        let len = 2 + usize::from(u16::from_be_bytes([high, low]));
        let (segment, later) = rest.split_at_checked(len).context(DAMAGED)?;
        let segment = Octets(segment.to_vec());
        let side = |end, start| segment.unsigned(end, 4).saturating_sub(segment.unsigned(start, 4));
        match marker {
            IMAGE_SIZE => check_pixels(side(7, 15) as u32, side(11, 19) as u32, count)?,
            // Each decoder rounds the 9/7 wavelet in its own way.
            CODING_STYLE if segment.octet(14) == 0 => {
                bail!("GRIB values in the irreversible kind of JPEG 2000 cannot be read")
            }
            _ => {}
        }
        rest = later;
    }
    Ok(())
}

/// A value takes all the bits of a pixel, however few the message says that it needs.
fn png(stream: &[u8], count: usize) -> Result<Vec<f64>> {
    let limits = png::Limits { bytes: count.saturating_mul(16).saturating_add(1 << 20) };
    // The crate's own messages show its structs, so they are left out.
    let decoder = png::Decoder::new_with_limits(Cursor::new(stream), limits);
    let mut reader = decoder.read_info().ok().context(DAMAGED)?;
    let (width, height) = reader.info().size();
    check_pixels(width, height, count)?;
    let bits = reader.info().bits_per_pixel();
    let mut pixels = filled(reader.output_buffer_size().context(DAMAGED)?, 0)?;
    let row_len = reader.next_frame(&mut pixels).ok().context(DAMAGED)?.line_size;
    let value = |row: &[u8], column: usize| match bits {
        ..8 => f64::from(row[column * bits / 8] << (column * bits % 8) >> (8 - bits)),
        _ => big_endian(&row[column * bits / 8..][..bits / 8]),
    };
    let rows = pixels.chunks_exact(row_len);
    Ok(rows.flat_map(|row| (0..width as usize).map(move |column| value(row, column))).collect())
}

fn ccsds(stream: &[u8], count: usize, section: &Octets) -> Result<Vec<f64>> {
    let own = rust_aec::flags_from_grib2_ccsds_flags(section.octet(22));
    ensure!(!own.contains(AecFlags::DATA_SIGNED), "signed GRIB values in CCSDS cannot be read");
    // These two say only how decoded samples are laid out, so that is for the reader to choose.
    let flags = own | AecFlags::MSB | AecFlags::DATA_3BYTE;
    let (bits, interval) = (section.octet(20), section.unsigned(24, 2) as u32);
    let parameters = AecParams::new(bits, section.octet(23).into(), interval, flags);
    let size = usize::from(bits.div_ceil(8));
    let mut samples = filled(count.saturating_mul(size), 0)?;
    rust_aec::decode_into(stream, parameters, count, &mut samples).context(DAMAGED)?;
    Ok(samples.chunks_exact(size).map(big_endian).collect())
}

fn big_endian(bytes: &[u8]) -> f64 {
    bytes.iter().fold(0, |value, &byte| value << 8 | u64::from(byte)) as f64
}
