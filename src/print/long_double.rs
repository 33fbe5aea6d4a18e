//! The decimal digits of a long double, for which Rust has no formatter.

use std::cmp::Ordering;

use super::BigDecimal;
use crate::engine::plan::LongDouble;

/// Enough digits to identify any binary128 value, and few enough for a `u128`.
const MAX_DIGITS: usize = 38;

/// The value as `{:e}` or `{}` would write it. `precision` is the number of digits after the
/// point, and without it there are as few as identify the value. Zeros at the end are left out.
/// `None` for zero, infinity and NaN.
pub(super) fn format(
    value: LongDouble,
    scientific: bool,
    precision: Option<usize>,
) -> Option<String> {
    let expansion = Expansion::of(value)?;
    let (digits, len) = match precision {
        None => expansion.shortest(),
        Some(precision) => {
            let leading_zeros = expansion.value.bytes().take_while(|&digit| digit == b'0').count();
            let before_point =
                if scientific { leading_zeros as isize + 1 } else { expansion.before_point };
            let len = (before_point + precision as isize).clamp(1, MAX_DIGITS as isize) as usize;
            (round(&expansion.value, len), len)
        }
    };
    let digits = digits.to_string();
    let point = expansion.before_point - (len as isize - digits.len() as isize);
    let sign = if value.to_f64().0.is_sign_negative() { "-" } else { "" };
    let digits = digits.trim_end_matches('0');
    Some(if scientific {
        format!("{sign}{}e{}", with_point(digits, 1), point - 1)
    } else {
        format!("{sign}{}", with_point(digits, point))
    })
}

/// Puts a point after `point` digits, and adds zeros if that lies outside them.
fn with_point(digits: &str, point: isize) -> String {
    let distance = point.unsigned_abs();
    if point <= 0 {
        format!("0.{}{digits}", "0".repeat(distance))
    } else if distance >= digits.len() {
        format!("{digits:0<distance$}")
    } else {
        format!("{}.{}", &digits[..distance], &digits[distance..])
    }
}

/// All the digits of a value, and of the bounds of the numbers that round to it. The three have
/// one length, which is above [`MAX_DIGITS`].
struct Expansion {
    low: String,
    value: String,
    high: String,
    /// Where the point stands, counted from the first digit.
    before_point: isize,
    /// Ties round to even, so the bounds themselves belong to an even value.
    includes_bounds: bool,
}

impl Expansion {
    fn of(value: LongDouble) -> Option<Self> {
        let (integer, exponent) = value.to_integer_and_exponent()?;
        // In quarters of the last bit, the points halfway to the neighbours are integers too.
        let (quarters, exponent) = (4 * integer, exponent - 2);
        let below = if value.has_closer_lower_neighbour() { 1 } else { 2 };
        let digits = |quarters: u128| {
            let mut number = BigDecimal::from_be_bytes(quarters.to_be_bytes());
            // Dividing by two is multiplying by five and moving the point.
            number.multiply_by_power(if exponent < 0 { 5 } else { 2 }, exponent.unsigned_abs());
            number.to_string()
        };
        let high = digits(quarters + 2);
        let len = high.len();
        let align = |digits: String| format!("{digits:0>len$}{}", "0".repeat(MAX_DIGITS));
        Some(Self {
            low: align(digits(quarters - below)),
            value: align(digits(quarters)),
            high: align(high),
            before_point: len as isize + exponent.min(0) as isize,
            includes_bounds: integer % 2 == 0,
        })
    }

    /// The fewest leading digits that lie between the bounds once rounded, and how many they are.
    fn shortest(&self) -> (u128, usize) {
        for len in 1..MAX_DIGITS {
            let (low, low_is_exact) = truncate(&self.low, len);
            let (high, high_is_exact) = truncate(&self.high, len);
            let least = if low_is_exact && self.includes_bounds { low } else { low + 1 };
            let end = if high_is_exact && !self.includes_bounds { high } else { high + 1 };
            if least < end {
                return (round(&self.value, len).clamp(least, end - 1), len);
            }
        }
        (round(&self.value, MAX_DIGITS), MAX_DIGITS)
    }
}

/// The first `len` digits, and whether all the others are zeros.
fn truncate(digits: &str, len: usize) -> (u128, bool) {
    let (kept, rest) = digits.split_at(len);
    let kept = kept.bytes().fold(0, |number, digit| 10 * number + u128::from(digit - b'0'));
    (kept, rest.bytes().all(|digit| digit == b'0'))
}

/// The first `len` digits, rounded to nearest with ties to even.
fn round(digits: &str, len: usize) -> u128 {
    let (kept, _) = truncate(digits, len);
    match digits[len..].trim_end_matches('0').cmp("5") {
        Ordering::Less => kept,
        Ordering::Equal => kept + kept % 2,
        Ordering::Greater => kept + 1,
    }
}
