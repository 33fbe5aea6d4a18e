//! What a GRIB field shows, where and when: its name, and the attributes that say the same.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::octets::set;
use crate::formats::scientific::Attributes;

/// A name and its units.
pub type Meaning = (&'static str, &'static str);

/// `names.tsv` tells what its keys are.
pub fn look_up(key: &str) -> Option<Meaning> {
    static TABLE: LazyLock<HashMap<&str, Meaning>> = LazyLock::new(|| {
        let rows = include_str!("names.tsv").lines().filter_map(|line| {
            let (key, rest) = line.split_once('\t')?;
            Some((key, rest.split_once('\t').unwrap_or((rest, ""))))
        });
        rows.collect()
    });
    TABLE.get(key).copied()
}

pub struct Product {
    /// The code stands for a parameter that a centre has made up, for which there is no meaning.
    pub parameter: Result<Meaning, String>,
    pub level: Option<Level>,
    pub step: Option<Step>,
}

pub struct Level {
    pub surface: Result<Meaning, u8>,
    pub first: Option<f64>,
    /// The other side of a layer.
    pub second: Option<f64>,
}

/// The time after the date of the data that a field is for, or the span that it covers.
pub struct Step {
    pub start: i64,
    /// `None` if it cannot be told in the unit of the start.
    pub end: Option<i64>,
    pub unit: Unit,
    /// How the span was summed up, such as `accum`.
    pub kind: Option<&'static str>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
    Second,
    Minute,
    Hour,
    Day,
    Month,
    Year,
}

impl Unit {
    /// The unit that both editions mean by a code, and how many of it.
    pub fn of_code(code: u8) -> Option<(i64, Self)> {
        Some(match code {
            0 => (1, Self::Minute),
            1 => (1, Self::Hour),
            2 => (1, Self::Day),
            3 => (1, Self::Month),
            4 => (1, Self::Year),
            5 => (10, Self::Year),
            6 => (30, Self::Year),
            7 => (100, Self::Year),
            10 => (3, Self::Hour),
            11 => (6, Self::Hour),
            12 => (12, Self::Hour),
            _ => return None,
        })
    }

    pub fn seconds(self) -> Option<i64> {
        match self {
            Self::Second => Some(1),
            Self::Minute => Some(60),
            Self::Hour => Some(3600),
            Self::Day => Some(86_400),
            Self::Month | Self::Year => None,
        }
    }

    fn symbol(self) -> &'static str {
        match self {
            Self::Second => "s",
            Self::Minute => "m",
            Self::Hour => "h",
            Self::Day => "D",
            Self::Month => "M",
            Self::Year => "Y",
        }
    }
}

impl Product {
    /// Such as `Temperature_Isobaric_surface_85000_6h`.
    pub fn name(&self) -> String {
        let mut parts = vec![match &self.parameter {
            Ok((name, _)) => (*name).to_owned(),
            Err(code) => format!("parameter {code}"),
        }];
        if let Some(Level { surface, first, second }) = &self.level {
            parts
                .push(surface.map_or_else(|code| format!("level {code}"), |(name, _)| name.into()));
            parts.extend(first.map(|first| first.to_string()));
            parts.extend(second.map(|second| format!("to {second}")));
        }
        match self.step {
            Some(Step { start, end: Some(end), unit, .. }) if end != start => {
                parts.push(format!("{start}-{end}{}", unit.symbol()));
            }
            None | Some(Step { start: 0, .. }) => {}
            Some(Step { start, unit, .. }) => parts.push(format!("{start}{}", unit.symbol())),
        }
        let text = parts.join(" ");
        let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '.' | '-'));
        words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_")
    }

    pub fn describe(&self, attributes: &mut Attributes) {
        let known = |units: &'static str| Some(units).filter(|units| !units.is_empty());
        if let Ok((name, units)) = self.parameter {
            set(attributes, "name", name);
            set(attributes, "units", known(units));
        }
        if let Some(Level { surface, first, second }) = self.level {
            if let Ok((name, units)) = surface {
                set(attributes, "nameOfFirstFixedSurface", name);
                set(attributes, "unitsOfFirstFixedSurface", known(units));
            }
            set(attributes, "valueOfFirstFixedSurface", first);
            set(attributes, "valueOfSecondFixedSurface", second);
        }
        if let Some(Step { start, end, unit, kind }) = self.step {
            set(attributes, "startStep", start);
            set(attributes, "endStep", end);
            set(attributes, "stepUnits", unit.symbol());
            set(attributes, "stepType", kind);
        }
    }
}
