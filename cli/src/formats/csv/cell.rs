//! What the text of one cell means.

use super::CsvOptions;

/// What spreadsheets, R and databases write for a missing number.
const MISSING: [&str; 7] = ["", "na", "n/a", "#n/a", "<na>", "null", "none"];
/// A spreadsheet runs a cell that starts with one of these as a formula.
const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];

#[derive(Clone, Copy, PartialEq)]
pub enum Cell {
    Missing,
    Integer(i64),
    Float(f64),
    Text,
}

impl Cell {
    pub fn parse(text: &str, options: &CsvOptions) -> Self {
        if !options.decimal_comma
            && options.thousands.is_none()
            && let Some(number) = Self::plain_number(text)
        {
            return number;
        }
        let text = text.trim();
        if MISSING.iter().any(|missing| text.eq_ignore_ascii_case(missing)) {
            return Self::Missing;
        }
        // Text is common, and is told from a number without making a copy of it.
        if text.starts_with(char::is_alphabetic) {
            return Self::plain_number(text).unwrap_or(Self::Text);
        }
        let plain = text.chars().filter(|&c| Some(c) != options.thousands).map(|c| match c {
            // The point becomes a comma, which no number has.
            '.' if options.decimal_comma => ',',
            ',' if options.decimal_comma => '.',
            '\u{2212}' => '-',
            c => c,
        });
        Self::plain_number(&plain.collect::<String>()).unwrap_or(Self::Text)
    }

    fn plain_number(text: &str) -> Option<Self> {
        match text.parse() {
            // Only a float keeps the sign of zero.
            Ok(0) if text.starts_with('-') => Some(Self::Float(-0.0)),
            Ok(integer) => Some(Self::Integer(integer)),
            Err(_) => fast_float2::parse(text).ok().map(Self::Float),
        }
    }

    pub fn is_number(self) -> bool {
        matches!(self, Self::Integer(_) | Self::Float(_))
    }
}

/// A missing number is NaN, and text is `None`.
pub fn parse_float(text: &str, options: &CsvOptions) -> Option<f64> {
    if !options.decimal_comma
        && options.thousands.is_none()
        && let Ok(value) = fast_float2::parse(text)
    {
        return Some(value);
    }
    match Cell::parse(text, options) {
        Cell::Missing => Some(f64::NAN),
        Cell::Integer(value) => Some(value as f64),
        Cell::Float(value) => Some(value),
        Cell::Text => None,
    }
}

pub fn is_integer(text: &str) -> bool {
    let digits = text.trim().trim_start_matches(['+', '-']);
    !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether text such as `1,5`, `1 000`, `$3` or `12%` is a number that was formatted for people.
pub fn is_formatted_number(text: &str) -> bool {
    let is_mark = |c: char| ",'’%$€£¥ \u{a0}\u{202f}".contains(c);
    let is_digit = |c: char| c.is_ascii_digit();
    let digits = text.trim().trim_start_matches(['+', '-', '\u{2212}']);
    digits.chars().all(|c| is_digit(c) || c == '.' || is_mark(c))
        && digits.contains(is_digit)
        && digits.contains(is_mark)
}

/// A spreadsheet's errors, such as `#N/A` and `#DIV/0!`, start as comments do but are data.
pub fn is_comment(text: &str) -> bool {
    const ERRORS: [&str; 8] =
        ["N/A", "DIV/0!", "VALUE!", "REF!", "NAME?", "NUM!", "NULL!", "SPILL!"];
    let rest = text.trim_start().strip_prefix('#');
    rest.is_some_and(|rest| !ERRORS.iter().any(|error| rest.starts_with(error)))
}

pub fn parse_bool(text: &str) -> Option<bool> {
    let is = |word: &str| text.trim().eq_ignore_ascii_case(word);
    (is("true") || is("false")).then(|| is("true"))
}

/// Whether the text is written after an apostrophe, which keeps a spreadsheet from running it. Text
/// that already looks so gets another, so that reading can always take one away.
pub fn needs_apostrophe(text: &str) -> bool {
    text.trim_start_matches(['\'', ' ']).starts_with(FORMULA_STARTS)
}

pub fn without_apostrophe(text: &str) -> &str {
    text.strip_prefix('\'').filter(|rest| needs_apostrophe(rest)).unwrap_or(text)
}
