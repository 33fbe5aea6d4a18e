//! Reading the rows of a table into columns, and giving each column a type.

use std::ops::Range;

use anyhow::anyhow;
use csv::StringRecord;
use ndnpy::DType;

use super::cell::{self, Cell};
use super::layout::{Layout, Rows};
use super::texts::Texts;
use super::{CsvOptions, line_at};
use crate::{Result, dtypes};

/// An `f64` holds every integer up to this.
pub const MAX_EXACT: u64 = 1 << 53;

pub enum Column {
    Integers(Vec<i64>),
    Floats(Vec<f64>),
    Unsigned(Vec<u64>),
    Bools(Vec<bool>),
    Text(Texts),
}

impl Column {
    pub fn len(&self) -> usize {
        match self {
            Self::Integers(values) => values.len(),
            Self::Floats(values) => values.len(),
            Self::Unsigned(values) => values.len(),
            Self::Bools(values) => values.len(),
            Self::Text(texts) => texts.len(),
        }
    }

    pub fn dtype(&self) -> Result<DType> {
        Ok(match self {
            Self::Integers(_) => DType::of::<i64>(),
            Self::Floats(_) => DType::of::<f64>(),
            Self::Unsigned(_) => DType::of::<u64>(),
            Self::Bools(_) => DType::of::<bool>(),
            Self::Text(texts) => {
                let width = texts.iter().map(|text| text.chars().count()).max();
                format!("<U{}", width.unwrap_or(0).max(1)).parse()?
            }
        })
    }

    /// Writes the values of these rows into zeroed items of the column's dtype.
    pub fn encode<'a>(&self, rows: Range<usize>, items: impl Iterator<Item = &'a mut [u8]>) {
        for (row, item) in rows.zip(items) {
            match self {
                Self::Integers(values) => item.copy_from_slice(&values[row].to_ne_bytes()),
                Self::Floats(values) => item.copy_from_slice(&values[row].to_ne_bytes()),
                Self::Unsigned(values) => item.copy_from_slice(&values[row].to_ne_bytes()),
                Self::Bools(values) => item[0] = values[row].into(),
                Self::Text(texts) => dtypes::encode_text(texts.get(row).chars(), item),
            }
        }
    }

    fn make_floats(&mut self) {
        if let Self::Integers(values) = self {
            *self = Self::Floats(
                std::mem::take(values).into_iter().map(|value| value as f64).collect(),
            );
        }
    }

    /// Returns false if the cell is text, but the column has numbers.
    fn push(&mut self, text: &str, layout: &Layout, options: &CsvOptions) -> bool {
        match self {
            Self::Text(texts) => {
                let text = if layout.is_padded { text.trim() } else { text };
                texts.push(cell::without_apostrophe(text));
            }
            Self::Floats(values) => values.push(match cell::parse_float(text, options) {
                Some(value) => value,
                None => return false,
            }),
            Self::Integers(values) => match Cell::parse(text, options) {
                Cell::Integer(value) => values.push(value),
                Cell::Text => return false,
                Cell::Float(_) | Cell::Missing => {
                    self.make_floats();
                    return self.push(text, layout, options);
                }
            },
            Self::Unsigned(_) | Self::Bools(_) => return false,
        }
        true
    }
}

/// The columns of a matrix are floats, as from `np.loadtxt`, unless that would round integers.
pub fn make_alike(columns: &mut [Column]) {
    let is_large = |column: &Column| matches!(column, Column::Integers(values) if values.iter().any(|value| value.unsigned_abs() > MAX_EXACT));
    let are_integers = columns.iter().all(|column| matches!(column, Column::Integers(_)));
    if !(are_integers && columns.iter().any(is_large)) {
        columns.iter_mut().for_each(Column::make_floats);
    }
}

struct Reader<'a> {
    text: &'a str,
    layout: &'a Layout,
    options: &'a CsvOptions,
}

pub fn read(text: &str, layout: &Layout, options: &CsvOptions) -> Result<Vec<Column>> {
    let reader = Reader { text, layout, options };
    let is_stated_text = |name| options.text_columns.contains(name);
    let mut is_text: Vec<bool> = layout.names.iter().map(is_stated_text).collect();
    let mut columns = reader.read_columns(&mut is_text)?;
    // Integers such as IDs are read again, as text, if floats may have rounded them.
    let is_large = |value: &f64| (MAX_EXACT as f64..1e40).contains(&value.abs());
    let is_rounded =
        |column: &Column| matches!(column, Column::Floats(values) if values.iter().any(is_large));
    let mut is_incomplete = false;
    for (column, is_text) in columns.iter().zip(&mut is_text) {
        *is_text |= !layout.is_matrix && is_rounded(column);
        is_incomplete |= *is_text && !matches!(column, Column::Text(_));
    }
    if is_incomplete {
        columns = reader.read_columns(&mut is_text)?;
    }
    for (column, name) in columns.iter_mut().zip(&layout.names) {
        if let Column::Text(texts) = column
            && !is_stated_text(name)
            && let Some(typed) = reader.retype(texts, name)?
        {
            *column = typed;
        }
    }
    Ok(columns)
}

impl Reader<'_> {
    /// Hands `visit` each row of data, and where it starts in the text.
    fn for_each_row(
        &self,
        mut visit: impl FnMut(&StringRecord, usize) -> Result<()>,
    ) -> Result<()> {
        let width = self.layout.names.len();
        let mut rows = Rows::new(self.text, self.layout.start, self.layout.delimiter);
        let mut row = StringRecord::new();
        while let Some(offset) = rows.read(&mut row)? {
            let fits = row.len() == width
                || (row.len() > width && row.iter().skip(width).all(|cell| cell.trim().is_empty()));
            if (self.layout.is_matrix || !fits) && cell::is_comment(&row[0]) {
                continue;
            }
            // A quote that is never closed takes in the rest of the file.
            if rows.offset() == self.text.len()
                && row.as_slice().contains(['\r', '\n'])
                && self.text[offset..].matches('"').count() % 2 == 1
            {
                return Err(self.problem(offset, "a quote is never closed".into()));
            }
            if !fits {
                let advice = "see `--delimiter` and `--skip-rows`";
                let what =
                    format!("the table has {width} columns, but this row {}; {advice}", row.len());
                return Err(self.problem(offset, what));
            }
            visit(&row, offset)?;
        }
        Ok(())
    }

    fn problem(&self, offset: usize, what: String) -> crate::Failure {
        anyhow!("line {}: {what}", line_at(self.text, offset))
    }

    fn no_number(&self, offset: usize, text: &str, name: &str) -> crate::Failure {
        let advice = match cell::is_formatted_number(text) && text.contains([',', '.', ' ', '\'']) {
            true => "see `--decimal-comma` and `--thousands`, or",
            false => "correct it, or",
        };
        let shown: String = text.chars().take(40).collect();
        let what =
            format!("{shown:?} in column {name:?} is no number; {advice} keep text with `--text`");
        self.problem(offset, what)
    }

    /// Marks each column in which it finds text. If that was not in the first row, the column is left
    /// incomplete.
    fn read_columns(&self, is_text: &mut [bool]) -> Result<Vec<Column>> {
        let empty = |&is_text: &bool| {
            if is_text { Column::Text(Texts::default()) } else { Column::Integers(Vec::new()) }
        };
        let mut columns: Vec<Column> = is_text.iter().map(empty).collect();
        let mut is_first = true;
        self.for_each_row(|row, offset| {
            for (number, (column, text)) in columns.iter_mut().zip(row).enumerate() {
                if column.push(text, self.layout, self.options) {
                    continue;
                }
                if self.layout.is_matrix {
                    return Err(self.no_number(offset, text, &self.layout.names[number]));
                }
                is_text[number] = true;
                if is_first {
                    *column = Column::Text(Texts::default());
                    column.push(text, self.layout, self.options);
                }
            }
            is_first = false;
            Ok(())
        })?;
        Ok(columns)
    }

    /// A better type for a column that was read as text. One that is mostly numbers is an error, so
    /// that a slip of the hand does not silently turn them all into text.
    fn retype(&self, texts: &Texts, name: &str) -> Result<Option<Column>> {
        if let Some(bools) = texts.iter().map(cell::parse_bool).collect() {
            return Ok(Some(Column::Bools(bools)));
        }
        if let Some(unsigned) = texts.iter().map(|text| text.trim().parse().ok()).collect() {
            return Ok(Some(Column::Unsigned(unsigned)));
        }
        let (mut numbers, mut words, mut first_text, mut has_fractions) = (0, 0, None, false);
        for (row, text) in texts.iter().enumerate() {
            match Cell::parse(text, self.options) {
                Cell::Missing => {}
                Cell::Text => {
                    first_text = first_text.or(Some(row));
                    if cell::is_formatted_number(text) { numbers += 1 } else { words += 1 }
                }
                _ => {
                    numbers += 1;
                    has_fractions |= !cell::is_integer(text);
                }
            }
            if 2 * words >= texts.len() {
                return Ok(None);
            }
        }
        let Some(wanted) = first_text else {
            let floats = texts.iter().filter_map(|text| cell::parse_float(text, self.options));
            return Ok(has_fractions.then(|| Column::Floats(floats.collect())));
        };
        let mut row = 0..;
        if numbers > words {
            self.for_each_row(|_, offset| match row.next() == Some(wanted) {
                true => Err(self.no_number(offset, texts.get(wanted), name)),
                false => Ok(()),
            })?;
        }
        Ok(None)
    }
}
