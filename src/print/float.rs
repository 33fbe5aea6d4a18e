//! Floats with the fewest digits that identify them, alone or aligned in a column.

use super::long_double;
use crate::engine::plan::{FloatType, LongDouble, bf16_from_f32, f16_from_f32};

/// The most digits after the point in a column, by default.
const PRECISION: usize = 8;
/// NumPy uses an exponent for values below this.
const SMALL: f64 = 1e-4;

/// A float of any stored type.
#[derive(Clone, Copy)]
pub(super) struct Float {
    /// The value itself, except for a long double. That has the nearest `f64` here which is neither
    /// zero nor infinite, unless the value is.
    value: f64,
    stored_as: FloatType,
    long: Option<LongDouble>,
}

impl Float {
    pub fn new(value: f64, stored_as: FloatType) -> Self {
        Self { value, stored_as, long: None }
    }

    pub fn long(long: LongDouble) -> Self {
        let (mut value, is_exact) = long.to_f64();
        if !is_exact {
            value = value.abs().clamp(f64::MIN_POSITIVE, f64::MAX).copysign(value);
        }
        Self { value, stored_as: FloatType::Long, long: Some(long) }
    }

    /// A finite value as `{:e}` or `{}` writes it, with `precision` digits after the point or else
    /// as few as identify it.
    fn format(self, scientific: bool, precision: Option<usize>) -> String {
        let long = self.long.and_then(|long| long_double::format(long, scientific, precision));
        long.unwrap_or_else(|| match (scientific, precision) {
            (true, Some(precision)) => format!("{:.precision$e}", self.value),
            (true, None) => format!("{:e}", self.shortest()),
            (false, Some(precision)) => format!("{:.precision$}", self.value),
            (false, None) => format!("{}", self.shortest()),
        })
    }

    /// The `f64` with the fewest digits that is still this value in its stored type.
    fn shortest(self) -> f64 {
        let stored_bits: fn(f32) -> u32 = match self.stored_as {
            FloatType::F16 => |single| f16_from_f32(single).into(),
            FloatType::BF16 => |single| bf16_from_f32(single).into(),
            FloatType::F32 => f32::to_bits,
            FloatType::F64 | FloatType::Long => return self.value,
        };
        let is_same = |text: &f64| stored_bits(*text as f32) == stored_bits(self.value as f32);
        let with_digits = |precision: usize| {
            let nearest = format!("{:.precision$e}", self.value.abs());
            let (digits, exponent) = nearest.split_once('e')?;
            let digits: u64 = digits.replace('.', "").parse().ok()?;
            let exponent = exponent.parse::<i32>().ok()? - precision as i32;
            // Floats lie twice as far apart above a power of two as below it. So the next decimal up
            // may identify one where the nearest does not.
            [digits, digits + 1]
                .into_iter()
                .filter_map(|digits| format!("{digits}e{exponent}").parse::<f64>().ok())
                .map(|magnitude| magnitude.copysign(self.value))
                .find(is_same)
        };
        // Nine digits identify any `f32`.
        (0..9).find_map(with_digits).unwrap_or(self.value)
    }

    /// A number as it is in this float's type, in which NumPy compares and divides.
    fn rounded(self, number: f64) -> f64 {
        let bits = match self.stored_as {
            FloatType::F16 => 11,
            FloatType::BF16 => 8,
            FloatType::F32 => 24,
            FloatType::F64 | FloatType::Long => return number,
        };
        let last_place = 2f64.powf(number.log2().floor() + 1.0 - f64::from(bits));
        if number.is_normal() {
            (number / last_place).round_ties_even() * last_place
        } else {
            number
        }
    }

    /// NumPy uses an exponent for values from this one up.
    fn large(self, alone: bool) -> f64 {
        match self.stored_as {
            FloatType::F16 | FloatType::BF16 => 1e3,
            FloatType::F32 => 1e6,
            FloatType::F64 | FloatType::Long if alone => 1e16,
            FloatType::F64 | FloatType::Long => 1e8,
        }
    }
}

/// The pieces of a finite number's text.
struct Digits {
    /// With the sign.
    whole: String,
    /// Without zeros at the end.
    fraction: String,
    exponent: i32,
}

impl Digits {
    fn new(float: Float, scientific: bool, precision: Option<usize>) -> Self {
        let text = float.format(scientific, precision);
        let (mantissa, exponent) = text.split_once('e').unwrap_or((&text, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        Self {
            whole: whole.to_owned(),
            fraction: fraction.trim_end_matches('0').to_owned(),
            exponent: exponent.parse().unwrap_or(0),
        }
    }

    /// As few digits as identify the value, or `most` after the point if that is fewer.
    fn fewest(float: Float, scientific: bool, most: Option<usize>) -> Self {
        match Self::new(float, scientific, None) {
            digits if most.is_none_or(|most| digits.fraction.len() <= most) => digits,
            _ => Self::new(float, scientific, most),
        }
    }

    /// How many digits the exponent takes. Python writes at least two.
    fn exponent_width(&self) -> usize {
        self.exponent.unsigned_abs().to_string().len().max(2)
    }

    fn exponent_text(&self, width: usize) -> String {
        let width_with_sign = width + 1;
        format!("e{:+0width_with_sign$}", self.exponent)
    }
}

/// A float on its own, as Python shows it: `1.0`, `1e-05`, `nan`.
pub(super) fn alone(float: Float, precision: Option<usize>) -> String {
    if !float.value.is_finite() {
        return float.value.to_string().to_lowercase();
    }
    let scientific = float.value != 0.0 && !(SMALL..float.large(true)).contains(&float.value.abs());
    let digits = Digits::fewest(float, scientific, precision);
    let Digits { whole, fraction, .. } = &digits;
    if !scientific {
        return format!("{whole}.{fraction:0<1}");
    }
    let point = if fraction.is_empty() { "" } else { "." };
    format!("{whole}{point}{fraction}{}", digits.exponent_text(digits.exponent_width()))
}

/// A complex number on its own, as Python shows it: `(1-2.5j)`, `3j`.
pub(super) fn complex_alone(real: Float, imaginary: Float, precision: Option<usize>) -> String {
    let text = |part| alone(part, precision).trim_end_matches(".0").to_owned();
    let (real, imaginary) = (text(real), text(imaginary));
    if real == "0" {
        return format!("{imaginary}j");
    }
    let plus = if imaginary.starts_with('-') { "" } else { "+" };
    format!("({real}{plus}{imaginary}j)")
}

#[cfg(feature = "pickle")]
pub(crate) fn python_float(value: f64) -> String {
    alone(Float::new(value, FloatType::F64), None)
}

#[cfg(feature = "pickle")]
pub(crate) fn python_complex(real: f64, imaginary: f64) -> String {
    complex_alone(Float::new(real, FloatType::F64), Float::new(imaginary, FloatType::F64), None)
}

/// NumPy gives all the values an exponent if any is large or small, or if they differ widely.
fn needs_exponents(floats: &[Float]) -> bool {
    let (mut least, mut most) = (f64::INFINITY, 0.0f64);
    for float in floats.iter().filter(|float| float.value.is_finite() && float.value != 0.0) {
        least = least.min(float.value.abs());
        most = most.max(float.value.abs());
    }
    floats.first().is_some_and(|any| {
        most >= any.large(false) || least < any.rounded(SMALL) || any.rounded(most / least) > 1e3
    })
}

/// Floats of one type, aligned on the point. With `signed`, each has a `+` or a `-`.
pub(super) fn column(floats: &[Float], signed: bool, precision: Option<usize>) -> Vec<String> {
    let scientific = needs_exponents(floats);
    let plus = |float: Float| {
        if signed && (float.value.is_sign_positive() || float.value.is_nan()) { "+" } else { "" }
    };
    let with_sign = |float, mut digits: Digits| {
        digits.whole.insert_str(0, plus(float));
        digits
    };
    let most = precision.or(Some(PRECISION));
    let fewest_digits = |float| with_sign(float, Digits::fewest(float, scientific, most));

    let (mut before, mut after, mut exponent_width) = (0, 0, 0);
    for &float in floats.iter().filter(|float| float.value.is_finite()) {
        let digits = fewest_digits(float);
        before = before.max(digits.whole.len());
        after = after.max(digits.fraction.len());
        exponent_width = exponent_width.max(digits.exponent_width());
    }

    let cells = floats.iter().map(|&float| {
        if !float.value.is_finite() {
            format!("{}{}", plus(float), alone(float, None))
        } else if scientific {
            // The fewest digits need not be the nearest, as for 2^-6 in half precision.
            let fewest = Some(Digits::new(float, scientific, None));
            let digits = fewest.filter(|digits| digits.fraction.len() == after);
            let digits = digits.unwrap_or_else(|| Digits::new(float, scientific, Some(after)));
            let digits = with_sign(float, digits);
            let exponent = digits.exponent_text(exponent_width);
            format!("{:>before$}.{:0<after$}{exponent}", digits.whole, digits.fraction)
        } else {
            let digits = fewest_digits(float);
            format!("{:>before$}.{:<after$}", digits.whole, digits.fraction)
        }
    });
    align_right(cells.collect())
}

pub(super) fn align_right(cells: Vec<String>) -> Vec<String> {
    let width = cells.iter().map(String::len).max().unwrap_or(0);
    cells.iter().map(|cell| format!("{cell:>width$}")).collect()
}
