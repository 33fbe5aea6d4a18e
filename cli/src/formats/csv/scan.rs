//! The one pass over a whole table, which checks its rows and finds what its columns hold.
//!
//! Threads take pieces that end at line breaks. A break may lie inside quotes, which only the piece
//! before it can tell. The pieces after such a break are then read again, from the start of its row.

use std::io::Write;

use tempfile::SpooledTempFile;

use super::column::{Column, Trait};
use super::layout::{Layout, MAX_NAMES};
use super::rows::{self, Dialect, Line, Rows};
use super::text::{self, Position, Problem, Text};
use super::threads;
use crate::Result;

const PIECE_LEN: usize = 256 << 10;
/// With several pieces for each thread, few threads wait for the last.
const PIECES_PER_THREAD: usize = 4;
/// More parsed numbers than this go to a temporary file.
const MAX_NUMBERS_LEN: usize = 16 << 20;

pub struct Scan {
    pub rows: usize,
    /// The last also stands for any columns beyond [`MAX_NAMES`].
    pub columns: Vec<Column>,
    pub pieces: Vec<Piece>,
    /// Every cell as an `f64`, if that loses nothing. It saves parsing a table of numbers twice.
    pub numbers: Option<SpooledTempFile>,
    /// The fewest cells that a row has, and its line.
    pub shortest: Option<(usize, u64)>,
    pub left_out: LeftOut,
}

/// A run of whole rows.
pub struct Piece {
    pub offset: u64,
    pub len: usize,
    pub first_row: usize,
    pub rows: usize,
}

/// Some lines of one kind.
#[derive(Clone, Copy, Default)]
struct Lines {
    count: u64,
    first: u64,
}

impl Lines {
    fn add(&mut self, line: u64) {
        self.append(Self { count: 1, first: line }, 0);
    }

    fn append(&mut self, later: Self, first_line: u64) {
        if self.count == 0 {
            self.first = first_line + later.first;
        }
        self.count += later.count;
    }

    fn note(self, what: &str) -> Option<String> {
        match self.count {
            0 => None,
            1 => Some(format!("line {} was left out: {what}", self.first)),
            count => {
                Some(format!("line {} and {} more were left out: {what}", self.first, count - 1))
            }
        }
    }
}

/// The lines that are not rows, but might have been meant as rows.
#[derive(Default)]
pub struct LeftOut {
    /// Blank lines that a row follows.
    gaps: Lines,
    /// Those that none follows so far.
    last_blanks: Lines,
    empty_rows: Lines,
    comments: Lines,
}

impl LeftOut {
    pub fn notes(&self, width: usize) -> impl Iterator<Item = String> {
        // Only with one column does a row of missing values look like a blank line.
        let gaps = if width == 1 { self.gaps } else { Lines::default() };
        let notes = [
            gaps.note("an empty line is not a row; write NA for a missing value"),
            self.empty_rows.note("a row needs something in a cell; write NA for a missing value"),
            self.comments.note("# starts a comment; put a cell in quotes to keep it"),
        ];
        notes.into_iter().flatten()
    }

    fn end_gap(&mut self) {
        self.gaps.append(std::mem::take(&mut self.last_blanks), 0);
    }
}

/// What one piece holds. Its lines count from 0.
struct Found {
    /// The bytes and the breaks up to the end, or up to a row that the piece does not hold whole.
    len: usize,
    lines: u64,
    rows: usize,
    columns: Vec<Column>,
    numbers: Vec<f64>,
    shortest: Option<(usize, u64)>,
    left_out: LeftOut,
}

pub fn wrong_width(width: usize, cells: usize) -> String {
    let advice = "see `--delimiter` and `--skip-rows`";
    format!("the table has {width} columns, but this row {cells}; {advice}")
}

pub fn scan(text: &Text, layout: &Layout) -> Result<Scan> {
    let dialect = &layout.dialect;
    let mut scan = Scan {
        rows: 0,
        columns: vec![Column::default(); dialect.width.min(MAX_NAMES)],
        pieces: Vec::new(),
        numbers: Some(SpooledTempFile::new(MAX_NUMBERS_LEN)),
        shortest: None,
        left_out: LeftOut::default(),
    };
    let most_pieces = PIECES_PER_THREAD * threads::count();
    let (mut position, mut bytes) = (layout.start, Vec::new());
    let (mut piece_len, mut count) = (PIECE_LEN, most_pieces);
    while position.offset < text.len() {
        let is_last = text.read_lines(position, count * piece_len, &mut bytes)?;
        let pieces = if count == 1 { vec![&bytes[..]] } else { split(&bytes, piece_len) };
        let (start, keeps_numbers) = (position.offset, scan.numbers.is_some());
        let results =
            threads::map(pieces, |piece| (piece.len(), read(piece, dialect, keeps_numbers)));
        let mut whole_pieces = 0;
        for (len, found) in results {
            let found = found.map_err(|problem| problem.after(position))?;
            let is_whole = found.len == len;
            position = scan.append(found, position);
            if !is_whole {
                break;
            }
            whole_pieces += 1;
        }
        if position.offset != start {
            // Where breaks in quotes are common, reading far ahead would be wasted.
            (piece_len, count) = (PIECE_LEN, most_pieces.min(2 * whole_pieces + 1));
        } else if is_last && count == 1 {
            return Err(Problem { line: 0, what: "a quote is never closed".into() }.after(position));
        } else {
            piece_len = text::longer(piece_len).map_err(|problem| problem.after(position))?;
            count = 1;
        }
    }
    Ok(scan)
}

/// Cuts whole lines into runs of at least `len` bytes, and a last one.
fn split(mut bytes: &[u8], len: usize) -> Vec<&[u8]> {
    let mut pieces = Vec::new();
    while !bytes.is_empty() {
        let (piece, rest) = bytes.split_at(text::next_line(bytes, len.min(bytes.len())));
        pieces.push(piece);
        bytes = rest;
    }
    pieces
}

fn read(bytes: &[u8], dialect: &Dialect, mut keeps_numbers: bool) -> Result<Found, Problem> {
    let (mut reader, mut row) = (Rows::new(text::as_utf8(bytes)?, dialect), Vec::new());
    let mut columns: Vec<Column> = Vec::new();
    let (mut rows, mut numbers, mut shortest) = (0, Vec::new(), None);
    let mut left_out = LeftOut::default();
    loop {
        let line = reader.line;
        match reader.read(&mut row)? {
            None => break,
            Some(Line::Blank) => left_out.last_blanks.add(line),
            Some(Line::EmptyCells) => left_out.empty_rows.add(line),
            Some(Line::Comment) if rows::is_like_a_row(&row, dialect) => {
                left_out.comments.add(line)
            }
            Some(Line::Comment) => {}
            Some(Line::Row) if !dialect.fits(&row) => {
                return Err(Problem { line, what: wrong_width(dialect.width, row.len()) });
            }
            Some(Line::Row) => {
                rows += 1;
                if left_out.last_blanks.count != 0 {
                    left_out.end_gap();
                }
                if row.len() < shortest.map_or(dialect.width, |(cells, _)| cells) {
                    shortest = Some((row.len(), line));
                }
                row.truncate(dialect.width);
                if columns.len() < row.len() {
                    columns.resize(row.len().min(MAX_NAMES), Column::default());
                }
                for (column, field) in columns.iter_mut().zip(&row) {
                    column.add(field, line, dialect);
                }
                if let (Some(beyond), Some(last)) = (row.get(MAX_NAMES..), columns.last_mut()) {
                    beyond.iter().for_each(|field| last.add(field, line, dialect));
                }
                if keeps_numbers {
                    numbers.extend(row.iter().map(|field| field.cell.to_float().unwrap_or(0.0)));
                    keeps_numbers = rows > 1 || columns.iter().all(|column| column.others == 0);
                }
            }
        }
    }
    Ok(Found { len: reader.at, lines: reader.line, rows, columns, numbers, shortest, left_out })
}

impl Scan {
    /// Returns where the next piece starts.
    fn append(&mut self, found: Found, start: Position) -> Position {
        let Found { len, rows, left_out, .. } = found;
        let is_exact = |column: &Column| column.others == 0 && !column.has(Trait::Rounded);
        let has_all_numbers = found.shortest.is_none() && found.columns.iter().all(is_exact);
        // Without room for the numbers, the text is only parsed again.
        self.numbers.take_if(|file| {
            !has_all_numbers || file.write_all(bytemuck::cast_slice(&found.numbers)).is_err()
        });
        for (column, later) in self.columns.iter_mut().zip(found.columns) {
            column.append(later, start.line);
        }
        if let Some((cells, line)) = found.shortest
            && self.shortest.is_none_or(|(fewest, _)| cells < fewest)
        {
            self.shortest = Some((cells, start.line + line));
        }
        if rows != 0 {
            self.pieces.push(Piece { offset: start.offset, len, first_row: self.rows, rows });
            self.rows += rows;
            self.left_out.end_gap();
        }
        self.left_out.gaps.append(left_out.gaps, start.line);
        self.left_out.last_blanks.append(left_out.last_blanks, start.line);
        self.left_out.empty_rows.append(left_out.empty_rows, start.line);
        self.left_out.comments.append(left_out.comments, start.line);
        Position { offset: start.offset + len as u64, line: start.line + found.lines }
    }
}
