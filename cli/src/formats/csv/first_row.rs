//! Whether the first row of a table has names or data.

use super::cell::{self, Cell};
use super::rows::Field;
use super::sample::Row;

#[derive(Clone, Copy, PartialEq)]
pub enum FirstRow {
    Names,
    ProbablyNames,
    Unknown,
    ProbablyData,
    Data,
}

pub fn judge(first: &Row<'_>, below: &[Row<'_>]) -> FirstRow {
    if first.has_only_indices() {
        return FirstRow::Names;
    }
    let fields = &first.fields[..first.used()];
    let column = |index: usize| below.iter().filter_map(move |row| row.fields.get(index));
    // Quotes make a name of anything, in a table that does not put them everywhere. A number
    // with a comma in it has them for another reason.
    let has_comma = |field: &Field<'_>| field.cell.is_number() && field.raw.contains(',');
    let is_quoted = fields.iter().all(|field| field.is_quoted() && !has_comma(field))
        && below.iter().any(|row| row.fields.iter().any(Field::is_bare));
    let is_name = |field: &Field<'_>| field.is_word() || (is_quoted && !field.raw.is_empty());
    let names = || fields.iter().enumerate().filter(|(_, field)| is_name(field));
    if names().next().is_none() {
        return judge_numbers(fields, below);
    }
    let is_above_values = names().any(|(index, _)| {
        let words = column(index).filter(|field| field.is_word()).count();
        2 * words < column(index).filter(|field| !field.is_empty()).count()
    });
    let is_value = |field: &Field<'_>| !matches!(field.cell, Cell::Text | Cell::Missing);
    let has_values = !is_quoted && fields.iter().any(is_value);
    // Names may be years or indices, but seldom have a fraction or come again in their column.
    let is_like_data = || {
        fields.iter().any(|field| matches!(field.cell, Cell::Float(_) | Cell::Bool(_)))
            || names().any(|(index, name)| column(index).any(|field| field.raw == name.raw))
    };
    match (has_values, is_above_values) {
        (false, true) if first.has_word() => FirstRow::Names,
        (false, _) | (true, true) => FirstRow::ProbablyNames,
        (true, false) if is_like_data() => FirstRow::ProbablyData,
        (true, false) => FirstRow::Unknown,
    }
}

/// For a row without words.
fn judge_numbers(fields: &[Field<'_>], below: &[Row<'_>]) -> FirstRow {
    // pandas numbers the columns of a table that has no names, after a blank for its index.
    let is_numbered = |fields: &[Field<'_>]| {
        fields.len() > 1
            && fields.iter().zip(0..).all(|(field, at)| field.cell == Cell::Integer(at))
    };
    let Some(second) = below.first() else { return FirstRow::Data };
    if fields.split_first().is_some_and(|(index, rest)| index.is_empty() && is_numbered(rest)) {
        return FirstRow::Unknown;
    }
    let integer = |field: &Field<'_>| match field.cell {
        Cell::Integer(value) => Some(value),
        _ => None,
    };
    let is_rising = fields.iter().all(|field| integer(field).is_some())
        && fields.is_sorted_by(|left, right| integer(left) < integer(right));
    let is_above_fractions =
        second.fields.iter().take(fields.len()).all(|field| matches!(field.cell, Cell::Float(_)));
    // A name such as `NA` reads as a missing value.
    let is_marker = |field: &Field<'_>| {
        field.cell == Cell::Missing
            && cell::has_letter(field.raw)
            && !field.raw.trim().eq_ignore_ascii_case("nan")
    };
    if is_numbered(fields) || (is_rising && is_above_fractions) || fields.iter().all(is_marker) {
        FirstRow::ProbablyData
    } else {
        FirstRow::Data
    }
}
