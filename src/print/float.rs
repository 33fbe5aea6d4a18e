//! Floats with the fewest digits that identify them, alone or aligned in a column.

use crate::engine::plan::{bf16_from_f32, f16_from_f32};

/// The most digits after the point in a column.
const PRECISION: usize = 8;

/// The type that a value had before it was widened to `f64`.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Width {
    Half,
    Brain,
    Single,
    Double,
}

impl Width {
    /// The `f64` whose shortest digits are those of `value` in this type.
    fn shortest(self, value: f64) -> f64 {
        let same = |other: &f64| match self {
            Self::Half => f16_from_f32(*other as f32) == f16_from_f32(value as f32),
            Self::Brain => bf16_from_f32(*other as f32) == bf16_from_f32(value as f32),
            Self::Single => *other as f32 == value as f32,
            Self::Double => *other == value,
        };
        let digits = if self == Self::Double { 0..0 } else { 0..9 };
        digits
            .filter_map(|digits| format!("{value:.digits$e}").parse().ok())
            .find(same)
            .unwrap_or(value)
    }

    /// From here on, NumPy uses an exponent.
    fn large(self, alone: bool) -> f64 {
        match self {
            Self::Half | Self::Brain => 1e3,
            Self::Single => 1e6,
            Self::Double if alone => 1e16,
            Self::Double => 1e8,
        }
    }
}

fn exponent_suffix(exponent: &str, digits: usize) -> String {
    let (sign, magnitude) =
        exponent.strip_prefix('-').map_or(('+', exponent), |magnitude| ('-', magnitude));
    format!("e{sign}{magnitude:0>digits$}")
}

/// A float on its own, as Python shows it: `1.0`, `1e-05`, `nan`.
pub(super) fn alone(value: f64, width: Width) -> String {
    let shortest = width.shortest(value);
    if !value.is_finite() {
        return value.to_string().to_lowercase();
    }
    if value == 0.0 || (1e-4..width.large(true)).contains(&value.abs()) {
        return format!("{shortest}{}", if shortest.fract() == 0.0 { ".0" } else { "" });
    }
    let text = format!("{shortest:e}");
    let (mantissa, exponent) = text.split_once('e').unwrap_or_default();
    mantissa.to_owned() + &exponent_suffix(exponent, 2)
}

pub(super) fn complex_alone(real: f64, imaginary: f64, width: Width) -> String {
    let [re, im] =
        [real, imaginary].map(|part| alone(part, width).trim_end_matches(".0").to_owned());
    match re.as_str() {
        "0" => format!("{im}j"),
        _ => format!("({re}{}{im}j)", if im.starts_with('-') { "" } else { "+" }),
    }
}

#[cfg(feature = "pickle")]
pub(crate) fn python_float(value: f64) -> String {
    alone(value, Width::Double)
}

#[cfg(feature = "pickle")]
pub(crate) fn python_complex(real: f64, imaginary: f64) -> String {
    complex_alone(real, imaginary, Width::Double)
}

/// Floats of one width, aligned on the point. With `signed`, each has a `+` or a `-`.
pub(super) fn column(values: &[f64], width: Width, signed: bool) -> Vec<String> {
    let sizes = || {
        values.iter().filter(|value| value.is_finite() && **value != 0.0).map(|value| value.abs())
    };
    let (least, most) = (sizes().fold(f64::INFINITY, f64::min), sizes().fold(0.0, f64::max));
    let scientific = most >= width.large(false) || least < 1e-4 || most / least > 1e3;
    let sign =
        |value: f64| if signed && (value.is_sign_positive() || value.is_nan()) { "+" } else { "" };

    // The digits before the point, those after it, and the exponent.
    let split = |value: f64, digits: Option<usize>| {
        let text = match (scientific, digits) {
            (true, Some(digits)) => format!("{value:.digits$e}"),
            (true, None) => format!("{:e}", width.shortest(value)),
            (false, Some(digits)) => format!("{value:.digits$}"),
            (false, None) => format!("{}", width.shortest(value)),
        };
        let (mantissa, exponent) = text.split_once('e').unwrap_or((&text, ""));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        [
            sign(value).to_owned() + whole,
            fraction.trim_end_matches('0').to_owned(),
            exponent.to_owned(),
        ]
    };
    let fewest = |value| match split(value, None) {
        parts if parts[1].len() > PRECISION => split(value, Some(PRECISION)),
        parts => parts,
    };
    let finite: Vec<[String; 3]> =
        values.iter().filter(|value| value.is_finite()).map(|&value| fewest(value)).collect();
    let widest = |part: usize| {
        finite
            .iter()
            .map(|parts| parts[part].trim_start_matches(if part == 2 { "-" } else { "#" }).len())
            .max()
    };
    let [before, after, exponent_digits] = [0, 1, 2].map(|part| widest(part).unwrap_or(0));

    let cells = values.iter().map(|&value| {
        if !value.is_finite() {
            return sign(value).to_owned() + &alone(value, width);
        }
        let [whole, fraction, exponent] =
            if scientific { split(value, Some(after)) } else { fewest(value) };
        match scientific {
            true => format!(
                "{whole:>before$}.{fraction:0<after$}{}",
                exponent_suffix(&exponent, exponent_digits.max(2))
            ),
            false => format!("{whole:>before$}.{fraction:<after$}"),
        }
    });
    align_right(cells.collect())
}

pub(super) fn align_right(cells: Vec<String>) -> Vec<String> {
    let width = cells.iter().map(String::len).max().unwrap_or(0);
    cells.iter().map(|cell| format!("{cell:>width$}")).collect()
}
