//! The sections of a GRIB1 message, which holds one field.

use anyhow::{Context, bail, ensure};

use super::Field;
use super::grid::{self, Grid, describe_direction};
use super::octets::{Octets, set};
use super::packing::{Method, Packed};
use super::product::{Level, Product, Step, Unit, look_up};
use crate::Result;
use crate::formats::scientific::Attributes;
use ndnpy::Window;

const ECMWF: u8 = 98;

struct Sections {
    product: Octets,
    grid: Option<Window>,
    bitmap: Option<Window>,
    data_start: u64,
}

fn len_at(message: &Window, offset: u64) -> Result<u64> {
    Ok(Octets(message.read_range(offset, 3)?).unsigned(1, 3))
}

fn sections(message: &Window) -> Result<Sections> {
    let mut offset = 8;
    let mut next = |least: u64| -> Result<Window> {
        let section = message.part(offset, len_at(message, offset)?)?;
        ensure!(section.len() >= least, "one of its sections is too short");
        offset += section.len();
        Ok(section)
    };
    let product = Octets::read(&next(28)?)?;
    let grid = (product.octet(8) & 0x80 != 0).then(|| next(10)).transpose()?;
    let bitmap = (product.octet(8) & 0x40 != 0).then(|| next(6)).transpose()?;
    Ok(Sections { product, grid, bitmap, data_start: offset })
}

/// The length of the message at the start of `rest`.
pub fn len(rest: &Window) -> Result<u64> {
    const LARGE: u64 = 1 << 23;
    let len = len_at(rest, 4)?;
    if len < LARGE {
        return Ok(len);
    }
    // ECMWF counts a large message in blocks of 120 bytes, and puts the excess in the data's length.
    Ok(match len_at(rest, sections(rest)?.data_start)? {
        excess @ ..120 => ((len - LARGE) * 120 + 4).saturating_sub(excess),
        _ => len,
    })
}

pub fn field(message: &Window) -> Result<Field> {
    let sections = sections(message)?;
    let room = (message.len() - 4).saturating_sub(sections.data_start);
    let own_len = len_at(message, sections.data_start)?;
    let data_len = if own_len < 120 && message.len() >= 1 << 23 { room } else { own_len };
    ensure!((11..=room).contains(&data_len), "its data has the wrong length");
    let data = message.part(sections.data_start, data_len)?;
    let grid = sections.grid.as_ref().map(Octets::read).transpose()?;
    let (product, mut attributes) = (product(&sections.product), Attributes::new());
    product.describe(&mut attributes);
    describe_origin(&sections.product, &mut attributes);
    if let Some(grid) = &grid {
        describe_grid(grid, &mut attributes);
    }
    let values = values(&sections, &grid.unwrap_or_default(), data);
    Ok(Field { name: product.name(), attributes, values })
}

fn values(sections: &Sections, grid: &Octets, data: Window) -> Result<(Grid, Packed)> {
    let start = Octets::read(&data)?;
    match start.octet(4) {
        0x80.. => bail!("GRIB spherical harmonics cannot be read"),
        0x40.. => bail!("GRIB second-order packing cannot be read"),
        flags if flags & 0x10 != 0 => {
            bail!("GRIB1 IEEE floats and matrices of values cannot be read")
        }
        _ => {}
    }
    let (mut bitmap, mut bitmap_points) = (None, None);
    if let Some(section) = &sections.bitmap {
        let head = Octets::read(section)?;
        ensure!(head.unsigned(5, 2) == 0, "its GRIB bitmap is one that only its centre knows");
        bitmap = Some(section.part(6, section.len() - 6)?);
        bitmap_points = (8 * (section.len() - 6)).checked_sub(head.unsigned(4, 1));
    }
    let (columns, rows) = (grid.present(7, 2), grid.present(9, 2));
    let data_bits = (8 * (data.len() - 11)).saturating_sub(start.unsigned(4, 1) & 0xf);
    // The rows of a reduced grid may be cut to an area, so the data knows best how many points it has.
    let points =
        match (columns.zip(rows), bitmap_points, data_bits.checked_div(start.unsigned(11, 1))) {
            (Some((columns, rows)), ..) if grid_type(grid).is_some() => columns * rows,
            (_, Some(points), _) | (_, None, Some(points)) => points,
            _ => reduced_points(sections.grid.as_ref(), grid)?,
        };
    let decimal_scale = sections.product.signed(27, 2).unwrap_or(0) as i16;
    let packed = Packed { method: Method::FirstEdition { decimal_scale }, bitmap, data };
    let scanning = grid.octet(28) & 0xe0;
    Ok((Grid::new(points as usize, rows, columns, scanning), packed))
}

/// The sum of the lengths of the rows, which follow the vertical coordinates.
fn reduced_points(section: Option<&Window>, grid: &Octets) -> Result<u64> {
    let list = section.zip(grid.present(9, 2)).filter(|_| !matches!(grid.octet(5), 0 | 255));
    let (section, rows) = list.context("a constant GRIB field on an unknown grid has no size")?;
    let lens = section.read_range(grid.unsigned(5, 1) - 1 + 4 * grid.unsigned(4, 1), 2 * rows)?;
    Ok(lens.as_chunks().0.iter().map(|&len| u64::from(u16::from_be_bytes(len))).sum())
}

fn product(section: &Octets) -> Product {
    let (table, number) = (section.octet(4), section.octet(9));
    let meaning = match table {
        ..128 => look_up(&format!("wmo.{number}")),
        _ if is_from_ecmwf(section) => look_up(&format!("ecmwf.{table}.{number}")),
        _ => None,
    };
    let parameter = meaning.ok_or_else(|| format!("{table}.{number}"));
    Product { parameter, level: Some(level(section)), step: step(section) }
}

fn is_from_ecmwf(section: &Octets) -> bool {
    section.octet(5) == ECMWF || section.octet(26) == ECMWF
}

/// In the terms and the units of GRIB2, so that both editions name a level alike.
fn level(section: &Octets) -> Level {
    enum Values {
        None,
        /// Each has the power of ten that gives the unit of GRIB2.
        One(i8),
        Layer(i8),
    }
    let code = section.octet(10);
    let (surface, values) = match code {
        1..=9 => (Some(code), Values::None),
        100 => (Some(100), Values::One(2)),
        101 => (Some(100), Values::Layer(3)),
        102 => (Some(101), Values::None),
        103 => (Some(102), Values::One(0)),
        104 => (Some(102), Values::Layer(2)),
        105 => (Some(103), Values::One(0)),
        106 => (Some(103), Values::Layer(2)),
        107 => (Some(104), Values::One(-4)),
        108 => (Some(104), Values::Layer(-2)),
        109 => (Some(105), Values::One(0)),
        110 => (Some(105), Values::Layer(0)),
        111 => (Some(106), Values::One(-2)),
        112 => (Some(106), Values::Layer(-2)),
        113 => (Some(107), Values::One(0)),
        115 => (Some(108), Values::One(2)),
        116 => (Some(108), Values::Layer(2)),
        117 => (Some(109), Values::One(-9)),
        160 => (Some(160), Values::One(0)),
        _ => (None, Values::One(0)),
    };
    let value =
        |first, len, power| format!("{}e{power}", section.unsigned(first, len)).parse().ok();
    let (first, second) = match values {
        Values::None => (None, None),
        Values::One(power) => (value(11, 2, power), None),
        Values::Layer(power) => (value(11, 1, power), value(12, 1, power)),
    };
    let surface = surface.and_then(|surface| look_up(&format!("level.{surface}"))).ok_or(code);
    Level { surface, first, second }
}

fn step(section: &Octets) -> Option<Step> {
    let (factor, unit) = match section.octet(18) {
        13 => (15, Unit::Minute),
        14 => (30, Unit::Minute),
        254 => (1, Unit::Second),
        code => Unit::of_code(code)?,
    };
    let time = |first, len| factor * section.unsigned(first, len) as i64;
    let (start, end, kind) = match section.octet(21) {
        0 | 1 => (time(19, 1), Some(time(19, 1)), Some("instant")),
        2 => (time(19, 1), Some(time(20, 1)), None),
        3 => (time(19, 1), Some(time(20, 1)), Some("avg")),
        4 => (time(19, 1), Some(time(20, 1)), Some("accum")),
        5 => (time(19, 1), Some(time(20, 1)), Some("diff")),
        10 => (time(19, 2), Some(time(19, 2)), Some("instant")),
        _ => (time(19, 1), None, None),
    };
    Some(Step { start, end, unit, kind })
}

fn describe_origin(section: &Octets, attributes: &mut Attributes) {
    let octet = |number| section.unsigned(number, 1);
    // A climatology has no year, and may have no day. It is then written as ecCodes writes it.
    let date = match (section.present(13, 1), section.present(15, 1)) {
        (None, None) => octet(14),
        (year, _) => {
            let year = year.map_or(0, |year| 100 * octet(25).saturating_sub(1) + year);
            10_000 * year + 100 * octet(14) + octet(15)
        }
    };
    set(attributes, "edition", 1);
    set(attributes, "centre", octet(5));
    set(attributes, "table2Version", octet(4));
    set(attributes, "indicatorOfParameter", octet(9));
    set(attributes, "timeRangeIndicator", octet(21));
    set(attributes, "dataDate", date);
    set(attributes, "dataTime", 100 * octet(16) + octet(17));
    // GRIB1 has no ensembles of its own, so a member's number is in the centre's part of the section.
    let member = match octet(41) {
        1 | 26 | 30 | 36 if is_from_ecmwf(section) => section.present(50, 1),
        15 | 16 if is_from_ecmwf(section) => section.present(50, 2),
        _ => None,
    };
    set(attributes, "perturbationNumber", member);
}

fn grid_type(grid: &Octets) -> Option<&'static str> {
    let is_reduced = grid.present(7, 2).is_none();
    Some(match (grid.present(6, 1)?, is_reduced) {
        (0, false) => "regular_ll",
        (0, true) => "reduced_ll",
        (1, _) => "mercator",
        (3, _) => "lambert",
        (4, false) => "regular_gg",
        (4, true) => "reduced_gg",
        (5, _) => "polar_stereographic",
        (8, _) => "albers",
        (10, _) => "rotated_ll",
        (14, false) => "rotated_gg",
        (90, _) => "space_view",
        _ => return None,
    })
}

fn describe_grid(grid: &Octets, attributes: &mut Attributes) {
    let Some(name) = grid_type(grid) else { return };
    set(attributes, "gridType", name);
    describe_direction(attributes, grid.octet(28));
    let first = [(grid::FIRST_LATITUDE, 11), (grid::FIRST_LONGITUDE, 14)];
    let last = [(grid::LAST_LATITUDE, 18), (grid::LAST_LONGITUDE, 21)];
    let angles: &[&[(&str, usize)]] = match grid.octet(6) {
        0 | 4 => &[&first, &last],
        1 => &[&first, &last, &[("LaDInDegrees", 24)]],
        10 | 14 => &[&first, &last, &[(grid::POLE_LATITUDE, 33), (grid::POLE_LONGITUDE, 36)]],
        3 | 8 => {
            &[&first, &[("LoVInDegrees", 18), ("Latin1InDegrees", 29), ("Latin2InDegrees", 32)]]
        }
        5 => &[&first, &[("orientationOfTheGridInDegrees", 18)]],
        _ => &[],
    };
    for &(key, octet) in angles.iter().copied().flatten() {
        set(attributes, key, grid.signed(octet, 3).map(|angle| angle as f64 / 1e3));
    }
    if matches!(grid.octet(6), 3 | 5 | 8) {
        set(attributes, "DxInMetres", grid.present(21, 3));
        set(attributes, "DyInMetres", grid.present(24, 3));
    }
}
