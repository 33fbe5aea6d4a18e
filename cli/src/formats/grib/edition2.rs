//! The sections of a GRIB2 message, which holds one field or more.

use anyhow::{Context, anyhow, bail, ensure};

use super::Field;
use super::grid::{self, Grid, describe_direction};
use super::octets::{Octets, set};
use super::packing::{Method, Packed};
use super::product::{Level, Product, Step, Unit, look_up};
use crate::Result;
use crate::formats::scientific::Attributes;
use ndnpy::Window;

/// The length of the message at the start of `rest`.
pub fn len(rest: &Window) -> Result<u64> {
    Ok(Octets(rest.read_range(8, 8)?).unsigned(1, 8))
}

/// A later field repeats only the sections in which it differs.
#[derive(Default)]
struct Sections {
    discipline: u8,
    origin: Option<Octets>,
    grid: Option<Octets>,
    product: Option<Octets>,
    packing: Option<Window>,
    bitmap_indicator: Option<u8>,
    /// The latest that the message has spelled out.
    bitmap: Option<Window>,
}

pub fn fields(message: &Window) -> Result<Vec<Field>> {
    let mut sections = Sections { discipline: message.read_range(6, 1)?[0], ..Sections::default() };
    let (mut fields, mut offset, end) = (Vec::new(), 16, message.len() - 4);
    while offset < end {
        let head = Octets(message.read_range(offset, 5)?);
        let len = head.unsigned(1, 4);
        ensure!((5..=end - offset).contains(&len), "one of its sections has the wrong length");
        let section = message.part(offset, len)?;
        match head.octet(5) {
            1 => sections.origin = Some(Octets::read(&section)?),
            2 => {}
            3 => sections.grid = Some(Octets::read(&section)?),
            4 => sections.product = Some(Octets::read(&section)?),
            5 => sections.packing = Some(section),
            6 => {
                let indicator = section.read_range(5, 1)?[0];
                if indicator == 0 {
                    sections.bitmap = Some(section.part(6, len - 6)?);
                }
                sections.bitmap_indicator = Some(indicator);
            }
            7 => fields.push(sections.field(section).context("one of its sections is missing")?),
            number => bail!("it has a section {number}"),
        }
        offset += len;
    }
    ensure!(!fields.is_empty(), "it has no data");
    Ok(fields)
}

impl Sections {
    fn field(&mut self, data: Window) -> Option<Field> {
        let (origin, grid) = (self.origin.as_ref()?, self.grid.as_ref()?);
        let (section, packing) = (self.product.take()?, self.packing.take()?);
        let template = ProductTemplate::of(section.unsigned(8, 2));
        let (product, mut attributes) =
            (template.product(self.discipline, &section), Attributes::new());
        product.describe(&mut attributes);
        describe_origin(origin, &mut attributes);
        set(&mut attributes, "discipline", self.discipline);
        template.describe(&section, &mut attributes);
        let grid = read_grid(grid, &mut attributes);
        let bitmap = match (self.bitmap_indicator.take()?, &self.bitmap) {
            (255, _) => Ok(None),
            (0 | 254, Some(bitmap)) => Ok(Some(bitmap.clone())),
            (254, None) => Err(anyhow!("its GRIB message lacks the earlier bitmap that it uses")),
            _ => Err(anyhow!("its GRIB bitmap is one that only its centre knows")),
        };
        let values = Method::of_section(&packing)
            .and_then(|method| Ok((grid, Packed { method, bitmap: bitmap?, data })));
        Some(Field { name: product.name(), attributes, values })
    }
}

fn describe_origin(section: &Octets, attributes: &mut Attributes) {
    set(attributes, "edition", 2);
    set(attributes, "centre", section.unsigned(6, 2));
    set(attributes, "dataDate", date(section, 13));
    set(attributes, "dataTime", time(section, 13));
}

/// The date in a moment that starts at this octet, such as 20240131.
fn date(section: &Octets, first: usize) -> u64 {
    10_000 * section.unsigned(first, 2)
        + 100 * section.unsigned(first + 2, 1)
        + section.unsigned(first + 3, 1)
}

fn time(section: &Octets, first: usize) -> u64 {
    100 * section.unsigned(first + 4, 1) + section.unsigned(first + 5, 1)
}

/// Where the parts of a product's template start, if it has them.
struct ProductTemplate {
    /// The unit of time, the forecast time, and the two surfaces.
    time_and_level: Option<usize>,
    member: Option<usize>,
    /// The end of the span of time, and how that was summed up.
    span: Option<usize>,
}

impl ProductTemplate {
    fn of(number: u64) -> Self {
        let (time_and_level, member, span) = match number {
            0 | 2..=7 | 15 | 51 => (18, None, None),
            1 | 60 => (18, Some(36), None),
            8 => (18, None, Some(35)),
            9 => (18, None, Some(48)),
            10 => (18, None, Some(36)),
            11 => (18, Some(36), Some(38)),
            12 => (18, None, Some(37)),
            61 => (18, Some(36), Some(45)),
            40 => (20, None, None),
            41 => (20, Some(38), None),
            42 => (20, None, Some(37)),
            43 => (20, Some(38), Some(40)),
            48 => (42, None, None),
            _ => return Self { time_and_level: None, member: None, span: None },
        };
        Self { time_and_level: Some(time_and_level), member, span }
    }

    fn product(&self, discipline: u8, section: &Octets) -> Product {
        let code = format!("{discipline}.{}.{}", section.octet(10), section.octet(11));
        let level = self.time_and_level.map(|start| {
            let value = |first| section.present(first, 1).and_then(|_| section.scaled(first + 1));
            let code = section.octet(start + 5);
            let surface = look_up(&format!("level.{code}")).ok_or(code);
            Level { surface, first: value(start + 5), second: value(start + 11) }
        });
        Product { parameter: look_up(&code).ok_or(code), level, step: self.step(section) }
    }

    fn step(&self, section: &Octets) -> Option<Step> {
        // A unit, and then a number of it.
        let duration = |first: usize| {
            let (factor, unit) = match section.octet(first) {
                13 => (1, Unit::Second),
                code => Unit::of_code(code)?,
            };
            Some((factor * section.signed(first + 1, 4)?, unit))
        };
        let (start, unit) = duration(self.time_and_level?)?;
        let Some(span) = self.span else {
            return Some(Step { start, end: Some(start), unit, kind: Some("instant") });
        };
        let kinds = ["avg", "accum", "max", "min", "diff", "rms", "sd"];
        let kind = kinds.get(usize::from(section.octet(span + 12))).copied();
        let (start, end, unit) = match duration(span + 14) {
            Some((len, own)) if own == unit || start == 0 => (start, Some(start + len), own),
            // The finer unit can tell both.
            Some((len, own)) => match (unit.seconds(), own.seconds()) {
                (Some(a), Some(b)) if a < b => (start, Some(start + len * (b / a)), unit),
                (Some(a), Some(b)) => (start * (a / b), Some(start * (a / b) + len), own),
                _ => (start, None, unit),
            },
            None => (start, None, unit),
        };
        Some(Step { start, end, unit, kind })
    }

    fn describe(&self, section: &Octets, attributes: &mut Attributes) {
        let number = section.unsigned(8, 2);
        set(attributes, "parameterCategory", section.octet(10));
        set(attributes, "parameterNumber", section.octet(11));
        set(attributes, "productDefinitionTemplateNumber", number);
        set(attributes, "perturbationNumber", self.member.map(|octet| section.octet(octet)));
        if let Some(span) = self.span {
            set(attributes, "validityDate", date(section, span));
            set(attributes, "validityTime", time(section, span));
        }
        match number {
            2..=4 | 12 => set(attributes, "derivedForecast", section.octet(35)),
            6 | 10 => set(attributes, "percentileValue", section.octet(35)),
            5 | 9 => {
                // The values are not the parameter's, but the chance that it lies within limits.
                set(attributes, "units", "%");
                set(attributes, "probabilityType", section.octet(37));
                set(attributes, "lowerLimit", section.scaled(38));
                set(attributes, "upperLimit", section.scaled(43));
            }
            40..=43 => set(attributes, "constituentType", section.unsigned(12, 2)),
            _ => {}
        }
    }
}

fn read_grid(section: &Octets, attributes: &mut Attributes) -> Grid {
    let (points, number) = (section.unsigned(7, 4) as usize, section.unsigned(13, 2));
    let (columns, rows) = (section.present(31, 4), section.present(35, 4));
    set(attributes, "gridDefinitionTemplateNumber", number);
    let corners = [
        (grid::FIRST_LATITUDE, 47),
        (grid::FIRST_LONGITUDE, 51),
        (grid::LAST_LATITUDE, 56),
        (grid::LAST_LONGITUDE, 60),
    ];
    let first = [(grid::FIRST_LATITUDE, 39), (grid::FIRST_LONGITUDE, 43)];
    let pole = [(grid::POLE_LATITUDE, 73), (grid::POLE_LONGITUDE, 77)];
    let mercator = [("LaDInDegrees", 48), (grid::LAST_LATITUDE, 52), (grid::LAST_LONGITUDE, 56)];
    let polar = [("LaDInDegrees", 48), ("orientationOfTheGridInDegrees", 52)];
    let cone = [
        ("LaDInDegrees", 48),
        ("LoVInDegrees", 52),
        ("Latin1InDegrees", 66),
        ("Latin2InDegrees", 70),
    ];
    let azimuthal = [("standardParallelInDegrees", 47), ("centralLongitudeInDegrees", 51)];
    // The name, the octet of the scanning mode, and the octet of each angle.
    let (name, scanning, angles): (_, _, &[&[(&str, usize)]]) = match number {
        0 if columns.is_none() => (Some("reduced_ll"), 72, &[&corners]),
        0 => (Some("regular_ll"), 72, &[&corners]),
        1 => (Some("rotated_ll"), 72, &[&corners, &pole]),
        40 if columns.is_none() => (Some("reduced_gg"), 72, &[&corners]),
        40 => (Some("regular_gg"), 72, &[&corners]),
        41 => (columns.map(|_| "rotated_gg"), 72, &[&corners, &pole]),
        2 | 3 | 42 | 43 | 204 | 32768 | 32769 => (None, 72, &[]),
        10 => (Some("mercator"), 60, &[&first, &mercator]),
        12 => (Some("transverse_mercator"), 60, &[]),
        20 => (Some("polar_stereographic"), 65, &[&first, &polar]),
        30 => (Some("lambert"), 65, &[&first, &cone]),
        31 => (Some("albers"), 65, &[&first, &cone]),
        33 => (Some("lambert_lam"), 65, &[&first, &cone]),
        90 => (Some("space_view"), 64, &[]),
        110 => (Some("equatorial_azimuthal_equidistant"), 57, &[]),
        140 => (Some("lambert_azimuthal_equal_area"), 64, &[&first, &azimuthal]),
        _ => return Grid::new(points, None, None, 0),
    };
    set(attributes, "gridType", name);
    describe_direction(attributes, section.octet(scanning));
    // A grid of latitudes and longitudes may count in another part of a degree than a millionth.
    let (basic, parts) = match (section.present(39, 4), section.present(43, 4)) {
        (Some(basic @ 1..), Some(parts @ 1..)) if scanning == 72 => (basic as f64, parts as f64),
        _ => (1.0, 1e6),
    };
    for &(key, octet) in angles.iter().copied().flatten() {
        set(attributes, key, section.signed(octet, 4).map(|angle| angle as f64 * basic / parts));
    }
    if matches!(number, 20 | 30 | 31 | 33 | 140) {
        set(attributes, "DxInMetres", section.present(56, 4).map(|len| len as f64 / 1e3));
        set(attributes, "DyInMetres", section.present(60, 4).map(|len| len as f64 / 1e3));
    }
    Grid::new(points, rows, columns, section.octet(scanning))
}
