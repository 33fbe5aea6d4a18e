//! Giving each column a type, and the table a dtype and a shape.

use anyhow::{anyhow, bail};
use ndnpy::DType;

use super::CsvOptions;
use super::cell;
use super::column::{Column, Trait};
use super::layout::{Header, Layout, MAX_NAMES};
use super::scan::{self, Scan};
use crate::Result;
use crate::formats::dtypes;

/// An array may be this many times as large as its text, or have [`ANY_GROWTH_LEN`] bytes.
const MAX_GROWTH: u64 = 100;
const ANY_GROWTH_LEN: u64 = 256 << 20;
const MAX_NOTES: usize = 10;

#[derive(Clone, Copy, PartialEq)]
pub enum Type {
    Integer,
    Unsigned,
    Float,
    Bool,
    /// Of this many characters.
    Text(usize),
}

impl Type {
    pub fn size(self) -> usize {
        match self {
            Self::Integer | Self::Unsigned | Self::Float => 8,
            Self::Bool => 1,
            Self::Text(len) => 4 * len,
        }
    }

    fn dtype(self) -> Result<DType> {
        Ok(match self {
            Self::Integer => DType::of::<i64>(),
            Self::Unsigned => DType::of::<u64>(),
            Self::Float => DType::of::<f64>(),
            Self::Bool => DType::of::<bool>(),
            Self::Text(len) => format!("<U{len}").parse()?,
        })
    }

    fn text(column: &Column) -> Self {
        Self::Text(column.longest.max(1))
    }

    /// The type that holds the column's numbers as integers, if there is one.
    fn integer(column: &Column) -> Option<Self> {
        let has_others = [Trait::Float, Trait::Missing, Trait::Huge].map(|other| column.has(other));
        match (column.has(Trait::Unsigned), column.has(Trait::Negative)) {
            _ if has_others.contains(&true) || column.numbers == 0 => None,
            (false, _) => Some(Self::Integer),
            (true, false) => Some(Self::Unsigned),
            (true, true) => None,
        }
    }
}

pub enum Types {
    Matrix { of: Type, width: usize },
    Records(Vec<Type>),
}

impl Types {
    pub fn choose(
        scan: &Scan,
        layout: &Layout,
        options: &CsvOptions,
        notes: &mut Vec<String>,
    ) -> Result<Self> {
        // Spreadsheets end each row with empty cells where a column was once in use.
        let mut columns = &scan.columns[..];
        while let [rest @ .., last] = columns
            && last.is_empty()
            && !layout.is_named(rest.len())
        {
            columns = rest;
        }
        let width = if columns.len() == MAX_NAMES { layout.dialect.width } else { columns.len() };
        if let Some((cells, line)) = scan.shortest.filter(|&(cells, _)| cells < width) {
            bail!("line {line}: {}", scan::wrong_width(width, cells));
        }
        for name in options.text_columns.iter().chain(&options.number_columns) {
            if !(0..columns.len()).any(|index| layout.name(index) == *name) {
                bail!("no column has the name {}", cell::shown(name));
            }
        }

        let mut all = Column::default();
        columns.iter().for_each(|column| all.append(column.clone(), 0));
        let is_plain = matches!(layout.header, Header::None);
        if matches!(layout.header, Header::Indices) && options.number_columns.is_empty() {
            return Ok(Self::Matrix { of: Type::text(&all), width });
        }
        if is_plain && all.others == 0 && options.text_columns.is_empty() {
            // Floats, as from `np.loadtxt`, unless that would round integers.
            let of = if all.has(Trait::Rounded) { Type::integer(&all) } else { Some(Type::Float) };
            if let Some(of) = of {
                return Ok(Self::Matrix { of, width: width.max(1) });
            }
        }
        if width > columns.len() {
            bail!("a table of more than {MAX_NAMES} columns must have numbers of one type");
        }

        let has_bare_name = matches!(layout.header, Header::Names { has_bare_name: true, .. });
        let mut chooser = Chooser {
            layout,
            options,
            quotes_mean_text: layout.dialect.spelling.is_plain()
                && (all.has_bare_cell() || has_bare_name),
            notes: Vec::new(),
        };
        let types = columns.iter().enumerate().map(|(index, column)| chooser.choose(index, column));
        let types = types.collect::<Result<Vec<Type>>>()?;
        let more = chooser.notes.len().saturating_sub(MAX_NOTES);
        notes.extend(chooser.notes.into_iter().take(MAX_NOTES));
        if more != 0 {
            notes.push(format!("{more} more columns were kept as text for such reasons"));
        }
        Ok(if is_plain && types.iter().all(|of| matches!(of, Type::Text(_))) {
            Self::Matrix { of: Type::text(&all), width }
        } else if types.is_empty() || (is_plain && types.iter().all(|&of| of == Type::Bool)) {
            Self::Matrix { of: Type::Bool, width: width.max(1) }
        } else {
            Self::Records(types)
        })
    }

    pub fn width(&self) -> usize {
        match self {
            Self::Matrix { width, .. } => *width,
            Self::Records(types) => types.len(),
        }
    }

    pub fn get(&self, column: usize) -> Type {
        match self {
            Self::Matrix { of, .. } => *of,
            Self::Records(types) => types[column],
        }
    }

    pub fn row_size(&self) -> usize {
        (0..self.width()).fold(0, |size, column| size.saturating_add(self.get(column).size()))
    }

    pub fn dtype_and_shape(&self, rows: usize, layout: &Layout) -> Result<(DType, Vec<usize>)> {
        Ok(match self {
            Self::Matrix { of, width: 1 } => (of.dtype()?, vec![rows]),
            Self::Matrix { of, width } => (of.dtype()?, vec![rows, *width]),
            Self::Records(types) => {
                let names: Vec<String> = (0..types.len()).map(|index| layout.name(index)).collect();
                let dtypes = types.iter().map(|of| of.dtype()).collect::<Result<Vec<DType>>>()?;
                (dtypes::record(names.iter().map(String::as_str).zip(&dtypes))?, vec![rows])
            }
        })
    }

    /// Every cell of text takes the room of the longest, so one long cell can fill a disk.
    pub fn check_growth(&self, scan: &Scan, layout: &Layout, text_len: u64) -> Result<()> {
        let len = (scan.rows as u64).saturating_mul(self.row_size() as u64);
        let texts = scan.columns.iter().take(self.width()).enumerate();
        let texts = texts.filter(|&(index, _)| matches!(self.get(index), Type::Text(_)));
        match texts.max_by_key(|(_, column)| column.longest) {
            Some((index, column))
                if len > ANY_GROWTH_LEN.max(text_len.saturating_mul(MAX_GROWTH)) =>
            {
                bail!(
                    "line {}: the cell in column {} has {} characters, and every row gets room for \
                     as many, which makes {len} bytes; shorten it, or allow that with `--max-bytes`",
                    column.longest_line,
                    cell::shown(&layout.name(index)),
                    column.longest,
                )
            }
            _ => Ok(()),
        }
    }
}

struct Chooser<'a> {
    layout: &'a Layout,
    options: &'a CsvOptions,
    /// They do in a table that does not put them around every cell.
    quotes_mean_text: bool,
    notes: Vec<String>,
}

impl Chooser<'_> {
    fn choose(&mut self, index: usize, column: &Column) -> Result<Type> {
        let name = self.layout.name(index);
        let is_quoted = self.quotes_mean_text
            && self.layout.is_named(index)
            && column.has(Trait::QuotedValue)
            && !column.has(Trait::BareValue);
        let is_stated_number = self.options.number_columns.contains(&name);
        if self.options.text_columns.contains(&name) {
            return Ok(Type::text(column));
        }
        let name = cell::shown(&name);
        if is_quoted && !is_stated_number && (column.others != 0 || column.numbers == 0) {
            return Ok(Type::text(column));
        }
        if let Some(other) = &column.first_other {
            return self.choose_with_text(column, &name, other, is_stated_number);
        }
        let reason = match Type::integer(column) {
            integer if is_stated_number => return Ok(integer.unwrap_or(Type::Float)),
            _ if column.has(Trait::LeadingZero) => "it has leading zeros",
            _ if is_quoted => "its numbers are in quotes",
            Some(integer) => return Ok(integer),
            None if column.has(Trait::Rounded) => "floats would round its integers",
            None => return Ok(Type::Float),
        };
        self.notes.push(format!(
            "column {name} was kept as text, since {reason}; choose with `--text` or `--number`"
        ));
        Ok(Type::text(column))
    }

    /// For a column in which `cell`, on `line`, is the first that is no number.
    fn choose_with_text(
        &mut self,
        column: &Column,
        name: &str,
        (line, cell): &(u64, String),
        is_stated_number: bool,
    ) -> Result<Type> {
        let is_formatted = !column.has(Trait::Unformatted) && !column.has(Trait::Bool);
        if column.numbers == 0 && !is_formatted && !is_stated_number {
            let is_bool = !column.has(Trait::Text) && !column.has(Trait::Missing);
            return Ok(if is_bool { Type::Bool } else { Type::text(column) });
        }
        let advice = match &self.layout.header {
            _ if is_formatted => "see `--decimal-comma` and `--thousands`",
            _ if *line != self.layout.start.line => "mark it as missing with `--na`",
            Header::None => {
                "mark it as missing with `--na`, take its row for names with `--header`"
            }
            _ => "mark it as missing with `--na`, leave its row out with `--skip-units`",
        };
        // A slip of the hand, or a mark such as `?` or `<0.01`, must not turn numbers into text.
        let is_meant_as_numbers = match column.numbers {
            0 => column.has(Trait::BareText),
            numbers => {
                numbers >= column.others || !(column.has(Trait::Word) || column.has(Trait::Bool))
            }
        };
        if is_stated_number || is_meant_as_numbers {
            return Err(anyhow!(
                "line {line}: {cell} in column {name} is no number; {advice}, or keep the column as \
                 text with `--text`"
            ));
        }
        self.notes.push(format!(
            "column {name} was kept as text, since {cell} on line {line} is no number; {advice}, or \
             confirm with `--text`"
        ));
        Ok(Type::text(column))
    }
}
