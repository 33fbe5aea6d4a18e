//! What the text of one cell means.

use super::CsvOptions;

/// A spreadsheet runs a cell that starts with one of these as a formula.
const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];
/// An `f64` holds every integer of this many digits.
const EXACT_DIGITS: usize = 15;

#[derive(Clone, Copy, PartialEq)]
pub enum Cell {
    Missing,
    Integer(i64),
    /// An integer that only a `u64` holds.
    Unsigned(u64),
    /// An integer of more than 64 bits, and whether the float equals it.
    Huge(f64, bool),
    Float(f64),
    Bool(bool),
    Text,
}

impl Cell {
    pub fn is_number(self) -> bool {
        !matches!(self, Self::Missing | Self::Bool(_) | Self::Text)
    }

    /// A missing number is NaN.
    pub fn to_float(self) -> Option<f64> {
        match self {
            Self::Float(value) | Self::Huge(value, _) => Some(value),
            Self::Integer(value) => Some(value as f64),
            Self::Unsigned(value) => Some(value as f64),
            Self::Missing => Some(f64::NAN),
            Self::Bool(_) | Self::Text => None,
        }
    }

    /// Whether this is an integer that no float equals.
    pub fn would_round(self) -> bool {
        let is_too_long = |size: u64| size >> size.trailing_zeros().min(63) >= 1 << 53;
        match self {
            Self::Integer(value) => is_too_long(value.unsigned_abs()),
            Self::Unsigned(value) => is_too_long(value),
            Self::Huge(_, is_exact) => !is_exact,
            _ => false,
        }
    }
}

/// How a table spells its numbers and its missing values.
#[derive(Clone, Default)]
pub struct Spelling {
    decimal_comma: bool,
    thousands: Option<char>,
    /// Each of `--na` with its value, so that -999 also stands for -999.0.
    markers: Vec<(String, Cell)>,
}

impl Spelling {
    pub fn new(options: &CsvOptions) -> Self {
        let (decimal_comma, thousands) = (options.decimal_comma, options.thousands);
        let unmarked = Self { decimal_comma, thousands, markers: Vec::new() };
        let marker = |text: &String| (text.trim().to_owned(), unmarked.parse(text));
        Self { markers: options.na.iter().map(marker).collect(), ..unmarked }
    }

    /// Whether numbers are spelled as programs spell them.
    pub fn is_plain(&self) -> bool {
        !self.decimal_comma && self.thousands.is_none()
    }

    pub fn has_markers(&self) -> bool {
        !self.markers.is_empty()
    }

    pub fn is_marker(&self, text: &str) -> bool {
        self.markers.iter().any(|(marker, _)| marker == text.trim())
    }

    pub fn parse(&self, text: &str) -> Cell {
        let text = text.trim();
        let cell = match text {
            // Letter case counts, since `Na` is sodium and `Nan` a name.
            "" | "NA" | "na" | "N/A" | "n/a" | "#N/A" | "#NA" | "<NA>" => Cell::Missing,
            "NULL" | "null" | "None" | "none" => Cell::Missing,
            "nan" | "NaN" | "NAN" | "-nan" | "-NaN" | "+nan" => Cell::Missing,
            "true" | "True" | "TRUE" => Cell::Bool(true),
            "false" | "False" | "FALSE" => Cell::Bool(false),
            _ if text.starts_with(|c: char| c.is_ascii_alphabetic() && c != 'i' && c != 'I') => {
                Cell::Text
            }
            _ => self.number(text).unwrap_or(Cell::Text),
        };
        let is_marked = |(marker, value): &(String, Cell)| {
            let is_exact = |cell: Cell| cell.is_number() && !cell.would_round();
            marker == text
                || (is_exact(*value) && is_exact(cell) && value.to_float() == cell.to_float())
        };
        if self.markers.iter().any(is_marked) { Cell::Missing } else { cell }
    }

    fn number(&self, text: &str) -> Option<Cell> {
        if let Some(rest) = text.strip_prefix('\u{2212}') {
            return self.number(&format!("-{rest}"));
        }
        if self.is_plain() {
            return plain_number(text);
        }
        let point = if self.decimal_comma { ',' } else { '.' };
        let (whole, fraction) = text.split_at(text.find(point).unwrap_or(text.len()));
        let mut plain = match self.thousands {
            Some(mark) => without_thousands(whole, mark)?,
            None => whole.to_owned(),
        };
        if plain.contains('.') {
            return None;
        }
        if let Some(digits) = fraction.strip_prefix(point) {
            plain.push('.');
            plain.push_str(digits);
        }
        plain_number(&plain)
    }
}

/// `None` unless the groups have three digits, or two before the last as in India. So a date such
/// as 01.02.2024 is no number.
fn without_thousands(text: &str, mark: char) -> Option<String> {
    let Some((rest, last)) = text.rsplit_once(mark) else { return Some(text.to_owned()) };
    let mut groups = rest.split(mark);
    let is_valid = groups.next()?.ends_with(|c: char| c.is_ascii_digit())
        && groups.all(|group| matches!(group.len(), 2 | 3))
        && last.len() == 3;
    is_valid.then(|| text.replace(mark, ""))
}

fn plain_number(text: &str) -> Option<Cell> {
    let digits = text.strip_prefix(['+', '-']).unwrap_or(text);
    if !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return Some(match text.parse() {
            // Only a float keeps the sign of zero.
            Ok(0) if text.starts_with('-') => Cell::Float(-0.0),
            Ok(value) => Cell::Integer(value),
            Err(_) => match text.parse() {
                Ok(value) => Cell::Unsigned(value),
                Err(_) => {
                    let value: f64 = fast_float2::parse(text).ok()?;
                    let shown = format!("{:.0}", value.abs());
                    Cell::Huge(value, shown == digits.trim_start_matches('0'))
                }
            },
        });
    }
    let (value, len) = fast_float2::parse_partial(text).ok()?;
    if len == text.len() {
        return Some(Cell::Float(value));
    }
    // Fortran writes 1.5D+03. Without a point or a sign, as in 3D2, it is more likely a code.
    let (mantissa, exponent) = (&text[..len], text[len..].strip_prefix(['D', 'd'])?);
    if !mantissa.contains('.') && !exponent.starts_with(['+', '-']) {
        return None;
    }
    fast_float2::parse(format!("{mantissa}e{exponent}")).ok().map(Cell::Float)
}

/// The quick way for the usual numbers: the one that `bytes` start with, and its length. If that is
/// the whole cell, a plain [`Spelling`] gives the same.
#[inline(always)]
pub fn leading_number(bytes: &[u8]) -> Option<(Cell, usize)> {
    let sign = usize::from(bytes.first() == Some(&b'-'));
    let (mut len, mut size) = (sign, 0i64);
    while let Some(digit @ b'0'..=b'9') = bytes.get(len) {
        size = size.wrapping_mul(10).wrapping_add(i64::from(digit - b'0'));
        len += 1;
    }
    match bytes.get(len) {
        _ if len == sign => None,
        Some(b'.' | b'e' | b'E') => {
            let (value, float_len) = fast_float2::parse_partial(bytes).ok()?;
            (float_len > len).then_some((Cell::Float(value), float_len))
        }
        _ if len - sign > EXACT_DIGITS || (sign == 1 && size == 0) => None,
        _ => Some((Cell::Integer(if sign == 1 { -size } else { size }), len)),
    }
}

/// Whether a number starts as 007 does, which its value would not show.
#[inline]
pub fn has_leading_zero(text: &str) -> bool {
    let mut bytes = text.as_bytes();
    while let [b' ' | b'\t' | b'+' | b'-', rest @ ..] = bytes {
        bytes = rest;
    }
    matches!(bytes, [b'0', b'0'..=b'9', ..])
}

/// Whether `--decimal-comma` or `--thousands` would make a number of text such as `1,5` or `1 000`.
pub fn is_formatted_number(text: &str) -> bool {
    const MARKS: [char; 7] = [',', '.', ' ', '\'', '’', '\u{a0}', '\u{202f}'];
    let text = text.trim();
    let digits = text.strip_prefix(['+', '-', '\u{2212}']).unwrap_or(text);
    if !digits.starts_with(|c: char| c.is_ascii_digit()) || !digits.contains(MARKS) {
        return false;
    }
    let is_number = |decimal_comma, thousands| {
        Spelling { decimal_comma, thousands, markers: Vec::new() }.number(text).is_some()
    };
    let mark = digits.chars().find(|c| MARKS.contains(c));
    is_number(true, None) || is_number(false, mark) || is_number(true, mark)
}

pub fn has_letter(text: &str) -> bool {
    text.contains(char::is_alphabetic)
}

/// A spreadsheet's errors, such as `#N/A` and `#DIV/0!`, start as comments do but are data.
pub fn starts_comment(text: &str) -> bool {
    const ERRORS: [&str; 8] =
        ["N/A", "DIV/0!", "VALUE!", "REF!", "NAME?", "NUM!", "NULL!", "SPILL!"];
    text.strip_prefix('#').is_some_and(|rest| !ERRORS.iter().any(|error| rest.starts_with(error)))
}

/// Whether the text is written after an apostrophe, which keeps a spreadsheet from running it. Text
/// that already looks so gets another, so that reading can always take one away.
pub fn needs_apostrophe(text: &str) -> bool {
    text.trim_start_matches(['\'', ' ']).starts_with(FORMULA_STARTS)
}

pub fn without_apostrophe(text: &str) -> &str {
    text.strip_prefix('\'').filter(|rest| needs_apostrophe(rest)).unwrap_or(text)
}

/// What a column is called in the header of a plain array of text.
pub fn index_name(column: usize) -> String {
    format!("[{column}]")
}

/// The start of a cell or a name, in quotes, for a message.
pub fn shown(text: &str) -> String {
    const MAX_CHARS: usize = 40;
    match text.char_indices().nth(MAX_CHARS) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}
