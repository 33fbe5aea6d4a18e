//! Cutting text into rows and cells.
//!
//! The csv crate does not tell which cells had quotes, which the rules depend on. It also has no runs
//! of spaces as a delimiter, and would look at each digit once before a number is parsed.

use std::borrow::Cow;

use super::cell::{self, Cell, Spelling};
use super::text::{Problem, count_breaks, line_end, next_line};

/// The cells of a row are held together, so this bounds the memory.
const MAX_CELLS: usize = 1 << 22;

/// How the rows of a table are written.
#[derive(Clone)]
pub struct Dialect {
    /// A space stands for any run of spaces and tabs.
    pub delimiter: u8,
    pub spelling: Spelling,
    /// Whether spaces around a cell only pad it.
    pub is_padded: bool,
    /// Whether `#` after a number starts a comment.
    pub has_end_comments: bool,
    /// Whether a line that starts with `#` is a row if it fits.
    pub has_hash_rows: bool,
    /// The cells of the first row.
    pub width: usize,
    /// The same, without empty ones at the end.
    pub min_width: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Quotes {
    None,
    Around,
    /// Around, and doubled inside.
    Doubled,
}

#[derive(Clone, Copy)]
pub struct Field<'a> {
    /// As in the file, but without the quotes around it.
    pub raw: &'a str,
    pub quotes: Quotes,
    pub cell: Cell,
}

pub enum Line {
    Row,
    Blank,
    /// Delimiters, with nothing between them.
    EmptyCells,
    Comment,
}

impl<'a> Field<'a> {
    pub fn is_quoted(&self) -> bool {
        self.quotes != Quotes::None
    }

    /// A pair of quotes counts as something.
    pub fn is_empty(&self) -> bool {
        self.cell == Cell::Missing && !self.is_quoted() && self.raw.trim().is_empty()
    }

    /// Whether there is something, and no quotes around it.
    pub fn is_bare(&self) -> bool {
        !self.is_quoted() && !self.is_empty()
    }

    /// Whether this is text with a letter in it, as a name has and a date or `?` has not.
    pub fn is_word(&self) -> bool {
        self.cell == Cell::Text && cell::has_letter(self.raw)
    }

    pub fn text(&self) -> Cow<'a, str> {
        // In `'-1'`, the apostrophes are a pair. Such text is written in quotes, to tell it apart.
        let is_pair = !self.is_quoted() && self.raw.ends_with('\'');
        let text = if is_pair { self.raw } else { cell::without_apostrophe(self.raw) };
        if self.quotes == Quotes::Doubled { text.replace("\"\"", "\"").into() } else { text.into() }
    }
}

/// The number of cells up to the last that has anything in it.
pub fn used(row: &[Field<'_>]) -> usize {
    row.iter().rposition(|field| !field.is_empty()).map_or(0, |last| last + 1)
}

/// Whether a comment could also be a row, as `#ff0000,red` could and `# a, b` could not.
pub fn is_like_a_row(comment: &[Field<'_>], dialect: &Dialect) -> bool {
    let is_sentence = |first: &Field<'_>| {
        let rest = first.raw.trim_start().trim_start_matches('#');
        rest.starts_with(' ')
            || (rest.is_empty() && (dialect.delimiter == b' ' || comment.len() == 1))
    };
    dialect.fits(comment) && !comment.first().is_none_or(is_sentence)
}

impl Dialect {
    /// All that is known before the first row is.
    pub fn new(delimiter: u8, spelling: Spelling) -> Self {
        Self {
            delimiter,
            spelling,
            is_padded: false,
            has_end_comments: false,
            has_hash_rows: false,
            width: 0,
            min_width: 0,
        }
    }

    /// Spreadsheets end each row with empty cells where a column was once in use.
    pub fn fits(&self, row: &[Field<'_>]) -> bool {
        row.len() == self.width || (row.len() >= self.min_width && used(row) <= self.width)
    }

    /// The value of a cell in a column of text.
    pub fn text<'a>(&self, field: &Field<'a>) -> Cow<'a, str> {
        let is_marker = field.cell == Cell::Missing && self.spelling.is_marker(field.raw);
        if is_marker { "".into() } else { field.text() }
    }
}

pub struct Rows<'a, 'd> {
    text: &'a str,
    dialect: &'d Dialect,
    /// For each byte, whether it ends a cell that has no quotes.
    ends_cell: [bool; 256],
    has_quick_numbers: bool,
    /// Where the next line starts.
    pub at: usize,
    /// The breaks before that.
    pub line: u64,
}

impl<'a, 'd> Rows<'a, 'd> {
    pub fn new(text: &'a str, dialect: &'d Dialect) -> Self {
        let mut ends_cell = [false; 256];
        let tab = if dialect.delimiter == b' ' { b'\t' } else { dialect.delimiter };
        for byte in [dialect.delimiter, tab, b'\r', b'\n'] {
            ends_cell[usize::from(byte)] = true;
        }
        let has_quick_numbers = dialect.spelling.is_plain()
            && !dialect.spelling.has_markers()
            && !b"0123456789+-.eE".contains(&dialect.delimiter);
        Self { text, dialect, ends_cell, has_quick_numbers, at: 0, line: 0 }
    }

    /// Reads the next line's cells into `row`. It is `None` at the end, and at a row with a quote that
    /// this text does not close.
    pub fn read(&mut self, row: &mut Vec<Field<'a>>) -> Result<Option<Line>, Problem> {
        if self.at == self.text.len() {
            return Ok(None);
        }
        let start = self.after_spaces(self.at);
        if self.text.as_bytes().get(start) == Some(&b'#') && self.is_comment(start, row) {
            (self.at, self.line) = (next_line(self.text.as_bytes(), start), self.line + 1);
            return Ok(Some(Line::Comment));
        }
        Ok(self.split(row)?.then(|| match row.len() {
            _ if !row.iter().all(Field::is_empty) => Line::Row,
            0 | 1 => Line::Blank,
            _ => Line::EmptyCells,
        }))
    }

    /// Splits the line alone, so that a quote in a comment cannot take in the rows below.
    #[cold]
    fn is_comment(&self, start: usize, row: &mut Vec<Field<'a>>) -> bool {
        let line = &self.text[start..line_end(self.text.as_bytes(), start)];
        if !cell::starts_comment(line) {
            return false;
        }
        match Rows::new(line, self.dialect).split(row) {
            Ok(true) if row.first().is_some_and(|first| first.cell == Cell::Missing) => false,
            Ok(true) => !(self.dialect.has_hash_rows && self.dialect.fits(row)),
            Ok(false) | Err(_) => {
                row.clear();
                !self.dialect.has_hash_rows || line.starts_with("# ")
            }
        }
    }

    /// Returns false, and does not move, if a quote is not closed.
    fn split(&mut self, row: &mut Vec<Field<'a>>) -> Result<bool, Problem> {
        let (bytes, dialect) = (self.text.as_bytes(), self.dialect);
        let is_spaced = dialect.delimiter == b' ';
        let (mut at, mut breaks) = (self.at, 1);
        row.clear();
        loop {
            if is_spaced || dialect.is_padded {
                at = self.after_spaces(at);
                if is_spaced && matches!(bytes.get(at), None | Some(b'\r' | b'\n')) {
                    break;
                }
            }
            if row.len() == MAX_CELLS {
                let what = format!("the row has more than {MAX_CELLS} cells");
                return Err(Problem { line: self.line, what });
            }
            if self.has_quick_numbers
                && let Some((cell, len)) = cell::leading_number(&bytes[at..])
                && self.is_cell_end(at + len)
            {
                row.push(Field { raw: &self.text[at..at + len], quotes: Quotes::None, cell });
                at += len;
            } else {
                match self.push_cell(at, row, &mut breaks)? {
                    Some(end) => at = end,
                    None => return Ok(false),
                }
            }
            if matches!(bytes.get(at), None | Some(b'\r' | b'\n')) {
                break;
            }
            at += 1;
        }
        (self.at, self.line) = (next_line(bytes, at), self.line + breaks);
        Ok(true)
    }

    /// Adds any kind of cell, and returns where it ends, or `None` if its quote is not closed.
    fn push_cell(
        &self,
        start: usize,
        row: &mut Vec<Field<'a>>,
        breaks: &mut u64,
    ) -> Result<Option<usize>, Problem> {
        let (bytes, dialect) = (self.text.as_bytes(), self.dialect);
        let (first, mut end) = (self.after_spaces(start), start);
        if bytes.get(first) == Some(&b'"') {
            let Some((close, quotes, has_breaks)) = closing_quote(bytes, first) else {
                return Ok(None);
            };
            let raw = &self.text[first + 1..close];
            end =
                if self.is_cell_end(close + 1) { close + 1 } else { self.after_spaces(close + 1) };
            if self.is_cell_end(end) {
                *breaks += if has_breaks { count_breaks(raw.as_bytes()) } else { 0 };
                row.push(Field { raw, quotes, cell: dialect.spelling.parse(raw) });
                return Ok(Some(end));
            }
            // The quotes are part of the text, as in `"Big" Joe`. Across lines, they would join rows.
            if has_breaks {
                return Err(Problem { line: self.line, what: "a quote is never closed".into() });
            }
        }
        while !self.is_cell_end(end) {
            end += 1;
        }
        let mut raw = &self.text[start..end];
        if dialect.has_end_comments
            && let Some(hash) = raw.find('#')
            && cell::starts_comment(&raw[hash..])
            && let before = dialect.spelling.parse(&raw[..hash])
            && (before.is_number() || (hash == 0 && dialect.delimiter == b' ' && !row.is_empty()))
        {
            if hash != 0 {
                row.push(Field { raw: raw[..hash].trim(), quotes: Quotes::None, cell: before });
            }
            return Ok(Some(line_end(bytes, end)));
        }
        if dialect.is_padded {
            raw = raw.trim_ascii_end();
        }
        row.push(Field { raw, quotes: Quotes::None, cell: dialect.spelling.parse(raw) });
        Ok(Some(end))
    }

    fn is_cell_end(&self, at: usize) -> bool {
        self.text.as_bytes().get(at).is_none_or(|&byte| self.ends_cell[usize::from(byte)])
    }

    fn after_spaces(&self, mut at: usize) -> usize {
        while let Some(&byte) = self.text.as_bytes().get(at)
            && (byte == b' ' || (byte == b'\t' && self.dialect.delimiter != b'\t'))
        {
            at += 1;
        }
        at
    }
}

/// Where the quote at `open` is closed, and whether a line ends before that.
fn closing_quote(bytes: &[u8], open: usize) -> Option<(usize, Quotes, bool)> {
    let (mut at, mut quotes, mut has_breaks) = (open + 1, Quotes::Around, false);
    loop {
        match bytes.get(at)? {
            b'"' if bytes.get(at + 1) == Some(&b'"') => (at, quotes) = (at + 1, Quotes::Doubled),
            b'"' => return Some((at, quotes, has_breaks)),
            b'\r' | b'\n' => has_breaks = true,
            _ => {}
        }
        at += 1;
    }
}
