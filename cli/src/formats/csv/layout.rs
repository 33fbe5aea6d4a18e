//! Finding the table in a text: where it starts, and what its columns are called.

use anyhow::bail;
use encoding_rs::UTF_8;

use super::CsvOptions;
use super::cell::{self, Cell};
use super::first_row::{self, FirstRow};
use super::rows::{self, Dialect, Field};
use super::sample::{Row, Sample};
use super::text::{self, Position, Problem, Text};
use crate::Result;
use crate::formats::foreign::UniqueNames;

const SAMPLE_LEN: usize = 256 << 10;
/// A record has no more fields. A matrix may be wider.
pub const MAX_NAMES: usize = 1 << 20;

pub struct Layout {
    pub dialect: Dialect,
    /// Where the data starts.
    pub start: Position,
    pub header: Header,
}

pub enum Header {
    None,
    /// `[0]`, `[1]` and so on, as they are written above a plain array of text.
    Indices,
    Names {
        names: Vec<String>,
        /// For each column, whether the file gives it its name.
        is_named: Vec<bool>,
        has_bare_name: bool,
    },
}

impl Layout {
    pub fn find(
        text: &Text,
        is_tsv: bool,
        options: &CsvOptions,
        notes: &mut Vec<String>,
    ) -> Result<Self> {
        let mut start = text.after_lines(options.skip_rows.unwrap_or(0) as u64)?;
        let (mut delimiter, mut bytes, mut len) = (options.delimiter, Vec::new(), SAMPLE_LEN);
        text.read_lines(start, len, &mut bytes)?;
        match &bytes[..text::line_end(&bytes, 0)] {
            // Excel's way to name the delimiter.
            &[b's', b'e', b'p', b'=', named] if named.is_ascii() && named != b'"' => {
                delimiter = delimiter.or(Some(named));
                start.offset += text::next_line(&bytes, 0) as u64;
                start.line += 1;
            }
            // Binary data and UTF-16 can pass for UTF-8.
            line if line.contains(&0) => return Err(Problem::not_text(0, UTF_8).after(start)),
            _ => {}
        }
        loop {
            let is_last = text.read_lines(start, len, &mut bytes)?;
            let lines = text::as_utf8(&bytes).map_err(|problem| problem.after(start))?;
            let sample = Sample::find(lines, start, delimiter, is_tsv, options);
            match text::longer(len) {
                Ok(longer) if !is_last && sample.rows.len() < 2 => len = longer,
                _ => return Self::of_sample(sample, start, options, notes),
            }
        }
    }

    fn of_sample(
        mut sample: Sample<'_>,
        start: Position,
        options: &CsvOptions,
        notes: &mut Vec<String>,
    ) -> Result<Self> {
        let stated = match (options.header || options.skip_units, options.no_header) {
            (true, _) => Some(FirstRow::Names),
            (_, true) => Some(FirstRow::Data),
            _ => None,
        };
        let width = sample.usual_width();
        let mut starts_with_hash = false;
        if options.skip_rows.is_some() {
            let is_first = |comment: &Row<'_>| width == 0 || comment.fields.len() == width;
            if let Some(comment) = sample.first_comment.take().filter(is_first) {
                sample.rows.insert(0, comment);
                starts_with_hash = true;
            }
        } else if !options.header && !options.no_header {
            skip_titles(&mut sample, options, notes)?;
        }
        let Sample { mut dialect, rows, is_cut, .. } = sample;
        let Some((first, mut below)) = rows.split_first() else {
            // After a cut, the scan finds the fault and names it.
            if !is_cut {
                notes.push("the file has no rows, only comments or nothing".into());
            }
            return Ok(Self { dialect, start, header: Header::None });
        };
        (dialect.width, dialect.min_width) = (first.fields.len(), first.used());
        let is_padding = |field: &Field<'_>| !field.is_quoted() && field.raw.starts_with(' ');
        dialect.is_padded = first.fields.iter().any(is_padding);

        let judged = first_row::judge(first, below);
        let verdict = stated.unwrap_or(judged);
        let comment = first.comment.as_deref().filter(|_| options.skip_rows.is_none());
        let names_in_comment = comment.filter(|comment| {
            let is_open = stated.is_none() && verdict != FirstRow::Names && first.has_word();
            is_open && comment.fields.len() == width && width > 1 && comment.has_word()
        });
        let line = first.start.line;
        let names = match (names_in_comment, verdict) {
            (Some(comment), _) => {
                notes.push(format!(
                    "line {} was taken for the names, although it starts with #; `--header` or \
                     `--no-header` leaves it out",
                    comment.start.line
                ));
                starts_with_hash = true;
                Some(comment)
            }
            (None, FirstRow::Names) => Some(first),
            (None, FirstRow::ProbablyNames) => {
                notes.push(format!(
                    "line {line} was taken for the names, but could be data; say which with \
                     `--header` or `--no-header`"
                ));
                Some(first)
            }
            (None, FirstRow::Unknown) => bail!(
                "line {line}: this row may be names or data; say which with `--header` or \
                 `--no-header`"
            ),
            (None, FirstRow::ProbablyData) => {
                notes.push(format!(
                    "line {line} was taken for data, but could be names; say which with \
                     `--header` or `--no-header`"
                ));
                None
            }
            (None, FirstRow::Data) => None,
        };
        let mut start = first.start;
        if names.is_some() && names_in_comment.is_none() {
            start = first.end;
            if options.skip_units {
                start = first.next_end.unwrap_or(start);
                below = &below[below.partition_point(|row| row.start.offset < start.offset)..];
            }
        } else {
            below = &rows[usize::from(starts_with_hash && names.is_none())..];
        }
        let starts_with_text = |row: &Row<'_>| row.fields[0].cell == Cell::Text;
        dialect.has_hash_rows = below.is_empty() || below.iter().any(starts_with_text);
        // `--header` may have been meant for the line that `np.savetxt` writes, such as `# x,y`.
        let has_doubtful_names = stated == Some(FirstRow::Names) && judged != FirstRow::Names;
        if let Some(comment) = comment.filter(|_| names_in_comment.is_none())
            && (rows::is_like_a_row(&comment.fields, &dialect)
                || (has_doubtful_names && comment.fields.len() == width))
        {
            let line = comment.start.line;
            let advice = format!("`--skip-rows {}` starts the table there", line - 1);
            notes.push(format!("line {line} was left out as a comment; {advice}"));
        }
        let header = match names {
            Some(row) => header(row, starts_with_hash, notes)?,
            None => Header::None,
        };
        Ok(Self { dialect, start, header })
    }

    pub fn name(&self, column: usize) -> String {
        match &self.header {
            Header::Names { names, .. } => names[column].clone(),
            Header::None | Header::Indices => format!("f{column}"),
        }
    }

    pub fn is_named(&self, column: usize) -> bool {
        match &self.header {
            Header::Names { is_named, .. } => is_named[column],
            Header::Indices => true,
            Header::None => false,
        }
    }
}

/// Takes the titles from the start of the sample, and says so.
fn skip_titles(
    sample: &mut Sample<'_>,
    options: &CsvOptions,
    notes: &mut Vec<String>,
) -> Result<()> {
    let (rows, width) = (&sample.rows, sample.usual_width());
    let full = rows.iter().map(Row::used).filter(|&used| used <= width).max().unwrap_or(0);
    let is_sure_header = |index: usize| {
        rows.get(index)
            .is_some_and(|row| first_row::judge(row, &rows[index + 1..]) == FirstRow::Names)
    };
    // A line of several cells can be told from a header only if a fuller header follows it.
    let mut count = rows.iter().take_while(|row| row.used() != full && row.has_text()).count();
    if !is_sure_header(count) {
        count = rows[..count].iter().take_while(|row| row.used() == 1).count();
        // `alice,` above `bob,3` is a row with a missing number.
        let is_mixed = |row: &Row<'_>| row.has_word() && row.has_number();
        if rows.get(count).is_none_or(is_mixed) {
            count = rows[..count].iter().take_while(|row| row.fields.len() < width).count();
        }
    }
    let (Some(last), Some(next)) = (rows[..count].last(), rows.get(count)) else { return Ok(()) };
    let is_two_integers = |row: &Row<'_>| {
        row.fields.len() <= 2
            && row.fields.iter().all(|field| matches!(field.cell, Cell::Integer(_)))
    };
    if options.delimiter.is_none()
        && sample.dialect.delimiter == b','
        && last.fields.len() == 1
        && rows[count..].iter().all(is_two_integers)
    {
        let advice = "use `--decimal-comma` or `--delimiter ,`";
        bail!("line {}: this may be one column or two; {advice}", next.start.line);
    }
    let what = match (rows[0].start.line, last.end.line - 1) {
        (first, last) if first == last => format!("line {first} was"),
        (first, last) => format!("lines {first} to {last} were"),
    };
    notes.push(format!("{what} left out as a title; `--skip-rows` says where the table starts"));
    sample.rows.drain(..count);
    Ok(())
}

fn header(row: &Row<'_>, starts_with_hash: bool, notes: &mut Vec<String>) -> Result<Header> {
    if row.has_only_indices() {
        return Ok(Header::Indices);
    }
    if row.fields.len() > MAX_NAMES {
        bail!("line {}: there are more than {MAX_NAMES} names", row.start.line);
    }
    let (mut unique, mut renamed) = (UniqueNames::default(), None);
    let (mut names, mut is_named) = (Vec::new(), Vec::new());
    for (column, field) in row.fields.iter().enumerate() {
        let text = field.text();
        let mut name = if field.is_quoted() { &text } else { text.trim() };
        if column == 0 && starts_with_hash && name != "#" {
            name = name.trim_start_matches(['#', ' ']);
        }
        let wanted = if name.is_empty() { format!("f{column}") } else { name.to_owned() };
        let given = unique.add(wanted.clone());
        if given != wanted {
            renamed.get_or_insert((cell::shown(&wanted), cell::shown(&given)));
        }
        names.push(given);
        is_named.push(!name.is_empty());
    }
    if let Some((wanted, given)) = renamed {
        notes
            .push(format!("names that come again get a number, so the second {wanted} is {given}"));
    }
    Ok(Header::Names { names, is_named, has_bare_name: row.fields.iter().any(Field::is_bare) })
}
