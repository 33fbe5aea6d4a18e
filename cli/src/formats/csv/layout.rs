//! Finding the table in a text: its delimiter, where it starts, and whether it has a header.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, anyhow};
use csv::StringRecord;

use super::cell::{self, Cell};
use super::{CsvOptions, line_at};
use crate::Result;

/// How many rows are looked at.
const SAMPLE_ROWS: usize = 100;

pub struct Layout {
    pub delimiter: u8,
    /// Where the first row of data starts in the text.
    pub start: usize,
    /// `f0`, `f1` and so on where there is no header.
    pub names: Vec<String>,
    /// Whether every cell must be a number.
    pub is_matrix: bool,
    /// Whether the header has spaces around its names, which then mean nothing in text either.
    pub is_padded: bool,
}

/// The rows of a text that are not blank.
pub struct Rows<'a> {
    reader: csv::Reader<&'a [u8]>,
    text: &'a str,
    start: usize,
    delimiter: u8,
}

impl<'a> Rows<'a> {
    pub fn new(text: &'a str, start: usize, delimiter: u8) -> Self {
        let mut builder = csv::ReaderBuilder::new();
        builder.has_headers(false).flexible(true).delimiter(delimiter);
        Self { reader: builder.from_reader(&text.as_bytes()[start..]), text, start, delimiter }
    }

    /// Where the next row starts in the text.
    pub fn offset(&self) -> usize {
        self.start + self.reader.position().byte() as usize
    }

    /// Returns where the row starts in the text, or `None` at the end.
    pub fn read(&mut self, row: &mut StringRecord) -> Result<Option<usize>> {
        loop {
            let offset = self.offset();
            if !self.reader.read_record(row)? {
                return Ok(None);
            }
            if self.delimiter == b' ' {
                *row = row.iter().filter(|cell| !cell.is_empty()).collect();
            }
            // In a table of one column, a pair of quotes tells an empty cell from a blank line.
            let is_quoted = || self.text[offset..self.offset()].contains('"');
            if !row.as_slice().trim_start().is_empty() || (row.len() == 1 && is_quoted()) {
                return Ok(Some(offset));
            }
        }
    }
}

/// The number of cells up to the last that has anything in it.
fn used(cells: &StringRecord) -> usize {
    cells.len() - cells.iter().rev().take_while(|cell| cell.trim().is_empty()).count()
}

struct Row {
    cells: StringRecord,
    start: usize,
    end: usize,
}

impl Row {
    fn used(&self) -> usize {
        used(&self.cells)
    }

    fn has(&self, options: &CsvOptions, is_wanted: impl Fn(Cell) -> bool) -> bool {
        self.cells.iter().any(|text| is_wanted(Cell::parse(text, options)))
    }

    fn has_words(&self, options: &CsvOptions) -> bool {
        let is_word =
            |text| Cell::parse(text, options) == Cell::Text && !cell::is_formatted_number(text);
        self.cells.iter().any(is_word)
    }

    fn is_comment(&self) -> bool {
        cell::is_comment(&self.cells[0])
    }

    fn is_header(&self, options: &CsvOptions) -> bool {
        self.has_words(options) && !self.has(options, Cell::is_number)
    }
}

fn sample(text: &str, start: usize, delimiter: u8) -> Result<Vec<Row>> {
    let (mut reader, mut rows, mut cells) =
        (Rows::new(text, start, delimiter), Vec::new(), StringRecord::new());
    while let Some(start) = reader.read(&mut cells)?.filter(|_| rows.len() < SAMPLE_ROWS) {
        rows.push(Row { cells: cells.clone(), start, end: reader.offset() });
    }
    Ok(rows)
}

/// The number of cells that most rows have, and how many have it.
fn usual_width(rows: &[Row]) -> (usize, usize) {
    let mut counts: HashMap<usize, usize> = HashMap::new();
    rows.iter().for_each(|row| *counts.entry(row.cells.len()).or_default() += 1);
    counts.into_iter().max_by_key(|&(width, count)| (count, width)).unwrap_or_default()
}

/// Passes over the lines above the table. Also returns the delimiter, if Excel's `sep=` names it.
fn skip_lines(text: &str, options: &CsvOptions) -> (usize, Option<u8>) {
    let (mut rest, mut delimiter) = (text, None);
    for number in 0.. {
        let (line, after) = rest.split_at(rest.find(['\r', '\n']).unwrap_or(rest.len()));
        let is_skipped = match (options.skip_rows, line.as_bytes()) {
            (Some(count), _) => number < count,
            (None, &[b's', b'e', b'p', b'=', named]) => delimiter.replace(named).is_none(),
            (None, _) => line.trim().is_empty() || cell::is_comment(line),
        };
        if rest.is_empty() || !is_skipped {
            break;
        }
        rest = after.strip_prefix("\r\n").or(after.get(1..)).unwrap_or_default();
    }
    (text.len() - rest.len(), delimiter)
}

/// The delimiter that gives the most rows one width.
fn find_delimiter(text: &str, start: usize, is_tsv: bool, options: &CsvOptions) -> Result<u8> {
    let mut best = (0, if is_tsv || options.decimal_comma { b'\t' } else { b',' });
    // A comma wins no tie, because it is often part of a number or of a sentence.
    for delimiter in *b"\t;|, " {
        if delimiter == b',' && options.decimal_comma {
            continue;
        }
        let rows = sample(text, start, delimiter)?;
        let (width, count) = usual_width(&rows);
        // `np.savetxt` puts spaces between numbers, but between words they are no delimiter.
        let is_numbers = |row: &Row| !row.has(options, |cell| cell == Cell::Text);
        let is_possible = delimiter != b' ' || rows.last().is_some_and(is_numbers);
        if width > 1 && count > best.0 && is_possible {
            best = (count, delimiter);
        }
    }
    Ok(best.1)
}

/// How many of the first rows are titles or comments.
fn count_titles(rows: &[Row], width: usize, options: &CsvOptions) -> usize {
    let full = rows.iter().map(Row::used).filter(|&used| used <= width).max().unwrap_or(0);
    let is_lone_title =
        |row: &Row| row.is_comment() || (full > 1 && row.used() == 1 && row.has_words(options));
    // A note of several cells can be told from a header only if a fuller header follows it.
    let is_note = |row: &Row| is_lone_title(row) || (row.used() != full && row.has_words(options));
    let notes = rows.iter().take_while(|row| is_note(row)).count();
    if rows.get(notes).is_some_and(|row| row.is_header(options)) {
        return notes;
    }
    rows.iter().take_while(|row| is_lone_title(row)).count().min(rows.len().saturating_sub(1))
}

impl Layout {
    pub fn find(text: &str, is_tsv: bool, options: &CsvOptions) -> Result<Self> {
        let (start, named) = skip_lines(text, options);
        let stated = options.delimiter.or(named.filter(u8::is_ascii));
        let delimiter = stated.map_or_else(|| find_delimiter(text, start, is_tsv, options), Ok)?;
        let mut rows = sample(text, start, delimiter)?;
        let width = usual_width(&rows).0;
        let titles =
            if options.skip_rows.is_some() { 0 } else { count_titles(&rows, width, options) };
        let last_title = rows.drain(..titles).next_back();
        let first = rows.first().context("the file has no rows")?;
        let problem = |what: &str| Err(anyhow!("line {}: {what}", line_at(text, first.start)));

        let has_header = options.header || (!options.no_header && first.is_header(options));
        let is_stated = options.header || options.no_header;
        // pandas numbers the columns of a table that has no names.
        let is_numbered = width > 2
            && first.cells[0].is_empty()
            && first.cells.iter().skip(1).zip(0..).all(|(cell, number)| cell.parse() == Ok(number));
        if !is_stated && !has_header && (first.has_words(options) || is_numbered) {
            return problem(
                "this row may be names or data; say which with `--header` or `--no-header`",
            );
        }
        let is_two_integers =
            |row: &Row| row.cells.len() <= 2 && row.cells.iter().all(cell::is_integer);
        if stated.is_none()
            && delimiter == b','
            && !has_header
            && rows.iter().all(is_two_integers)
            && last_title.is_some_and(|title| title.cells.len() == 1 && !title.is_comment())
        {
            return problem(
                "this may be one column or two; use `--decimal-comma` or `--delimiter ,`",
            );
        }

        // Spreadsheets end each row with empty cells where a column was once in use.
        let (mut width, mut cells) = (1, StringRecord::new());
        let mut all = Rows::new(text, first.start, delimiter);
        while width < first.cells.len() && all.read(&mut cells)?.is_some() {
            width = width.max(used(&cells)).min(first.cells.len());
        }
        let name = |(number, cell): (usize, &str)| match cell::without_apostrophe(cell.trim()) {
            name if has_header && !name.is_empty() => name.to_owned(),
            _ => format!("f{number}"),
        };
        let names: Vec<String> = first.cells.iter().take(width).enumerate().map(name).collect();
        let mut seen = HashSet::new();
        if let Some(name) = names.iter().find(|name| !seen.insert(*name)) {
            return problem(&format!("two columns have the name {name:?}"));
        }
        if let Some(name) = options.text_columns.iter().find(|name| !seen.contains(name)) {
            return problem(&format!("no column has the name {name:?}"));
        }
        Ok(Self {
            delimiter,
            start: if has_header { first.end } else { first.start },
            is_matrix: !has_header && !first.has_words(options) && options.text_columns.is_empty(),
            is_padded: has_header && first.cells.iter().skip(1).any(|cell| cell.starts_with(' ')),
            names,
        })
    }
}
