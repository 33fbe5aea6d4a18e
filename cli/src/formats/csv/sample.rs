//! The first rows of a text, and the delimiter that suits them.

use std::collections::HashMap;

use super::CsvOptions;
use super::cell::{self, Cell, Spelling};
use super::rows::{Dialect, Field, Line, Rows, used};
use super::text::Position;

const SAMPLE_ROWS: usize = 100;
/// Beyond this many cells, two rows are enough.
const SAMPLE_CELLS: usize = 1 << 18;

pub struct Row<'a> {
    pub fields: Vec<Field<'a>>,
    pub start: Position,
    pub end: Position,
    /// The end of the next line that is not blank, whatever it holds.
    pub next_end: Option<Position>,
    /// The comment nearest above, if no row is nearer.
    pub comment: Option<Box<Row<'a>>>,
}

impl Row<'_> {
    pub fn used(&self) -> usize {
        used(&self.fields)
    }

    pub fn has_word(&self) -> bool {
        self.fields.iter().any(Field::is_word)
    }

    pub fn has_number(&self) -> bool {
        self.fields.iter().any(|field| field.cell.is_number())
    }

    pub fn has_text(&self) -> bool {
        self.fields.iter().any(|field| field.cell == Cell::Text)
    }

    /// Whether this is `[0]`, `[1]` and so on, as written above a plain array of text.
    pub fn has_only_indices(&self) -> bool {
        let mut fields = self.fields.iter().enumerate();
        fields.all(|(column, field)| !field.is_quoted() && field.raw == cell::index_name(column))
    }

    /// A quote inside a cell is a sign that the row was split at the wrong character.
    fn has_stray_quote(&self) -> bool {
        self.fields.iter().any(|field| !field.is_quoted() && field.raw.contains('"'))
    }
}

pub struct Sample<'a> {
    pub dialect: Dialect,
    pub rows: Vec<Row<'a>>,
    /// The first line, if it starts with `#`.
    pub first_comment: Option<Row<'a>>,
    /// Whether a fault or an open quote came before the first row.
    pub is_cut: bool,
}

impl<'a> Sample<'a> {
    /// A fault only ends the sample, since it may be that of a wrong delimiter.
    pub fn new(text: &'a str, start: Position, dialect: Dialect) -> Self {
        let (mut reader, mut fields) = (Rows::new(text, &dialect), Vec::new());
        let (mut rows, mut comment, mut first_comment) = (Vec::<Row<'a>>::new(), None, None);
        let position = |reader: &Rows<'_, '_>| Position {
            offset: start.offset + reader.at as u64,
            line: start.line + reader.line,
        };
        let mut cells = 0;
        while rows.len() < if cells < SAMPLE_CELLS { SAMPLE_ROWS } else { 2 } {
            let start = position(&reader);
            let Ok(Some(line)) = reader.read(&mut fields) else { break };
            let end = position(&reader);
            cells += fields.len();
            if !matches!(line, Line::Blank) {
                for row in [rows.last_mut(), first_comment.as_mut()].into_iter().flatten() {
                    row.next_end.get_or_insert(end);
                }
            }
            // In `# x y`, the mark is not a cell.
            if matches!(line, Line::Comment)
                && dialect.delimiter == b' '
                && fields.first().is_some_and(|first| first.raw == "#")
            {
                fields.remove(0);
            }
            let row = |comment| Row { fields: fields.clone(), start, end, next_end: None, comment };
            match line {
                Line::Row => rows.push(row(comment.take())),
                Line::Comment if fields.is_empty() => {}
                Line::Comment => {
                    if rows.is_empty() && first_comment.is_none() {
                        first_comment = Some(row(None));
                    }
                    comment = Some(Box::new(row(None)));
                }
                Line::Blank | Line::EmptyCells => {}
            }
        }
        let is_cut = rows.is_empty() && reader.at < text.len();
        Self { dialect, rows, first_comment, is_cut }
    }

    /// Splits at the stated delimiter, or else at the one that gives the most rows one width.
    pub fn find(
        text: &'a str,
        start: Position,
        stated: Option<u8>,
        is_tsv: bool,
        options: &CsvOptions,
    ) -> Self {
        let spelling = Spelling::new(options);
        let best = |has_end_comments| {
            let split = |delimiter| {
                let dialect = Dialect::new(delimiter, spelling.clone());
                Self::new(text, start, Dialect { has_end_comments, ..dialect })
            };
            split(stated.unwrap_or_else(|| find_delimiter(split, is_tsv, options)))
        };
        // Elsewhere than among numbers, `#` may be part of the text.
        if !options.header && !options.skip_units && options.text_columns.is_empty() {
            let sample = best(true);
            if !sample.rows.iter().any(Row::has_text) {
                return sample;
            }
        }
        best(false)
    }

    /// The number of cells that most rows have.
    pub fn usual_width(&self) -> usize {
        let mut counts: HashMap<usize, usize> = HashMap::new();
        self.rows.iter().for_each(|row| *counts.entry(row.fields.len()).or_default() += 1);
        counts.into_iter().max_by_key(|&(width, count)| (count, width)).unwrap_or_default().0
    }

    /// How well the delimiter suits the rows, from 0 to 1.
    fn score(&self) -> f64 {
        let width = self.usual_width();
        let Some(last) = self.rows.last().filter(|_| width > 1) else { return 0.0 };
        let fitting = self.rows.iter().filter(|row| row.fields.len() == width);
        // Spaces also stand between the words of one cell, so they need more evidence.
        if self.dialect.delimiter == b' ' && last.has_text() {
            let is_regular = fitting.clone().count() == self.rows.len();
            if !is_regular || !last.has_number() {
                return 0.0;
            }
        }
        let points: f64 = fitting.map(|row| if row.has_stray_quote() { 0.5 } else { 1.0 }).sum();
        points / self.rows.len() as f64
    }
}

fn find_delimiter<'a>(split: impl Fn(u8) -> Sample<'a>, is_tsv: bool, options: &CsvOptions) -> u8 {
    let by_tabs = split(b'\t');
    // A flag can make one number of `1,000` or `1 000`.
    let is_one_number = |row: &Row<'_>| row.fields.len() == 1 && !row.has_text();
    let below_first = &by_tabs.rows[usize::from(by_tabs.rows.len() > 1)..];
    let is_plain = by_tabs.dialect.spelling.is_plain();
    if !is_plain && !below_first.is_empty() && below_first.iter().all(is_one_number) {
        return b'\t';
    }
    let has_quotes = by_tabs.rows.iter().any(Row::has_stray_quote);
    let allows_comma = !options.decimal_comma || has_quotes;
    let mut best = (by_tabs.score(), b'\t');
    drop(by_tabs);
    // A comma wins no tie with those before it, because it is often part of a number or a sentence.
    for delimiter in *b";|, " {
        if best.0 < 1.0 && (delimiter != b',' || allows_comma) {
            let score = split(delimiter).score();
            if score > best.0 {
                best = (score, delimiter);
            }
        }
    }
    if best.0 == 0.0 && !is_tsv && allows_comma { b',' } else { best.1 }
}
