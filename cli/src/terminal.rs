//! What goes to a person: messages, tables and progress.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::LazyLock;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use ndnpy::Hint;

/// The exit status. If several things happen in one run, the highest status is returned.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Success = 0,
    Mismatch = 1,
    Error = 2,
}

/// Escapes the characters with which text from a file could control the terminal, or change the
/// direction of the text around it.
pub fn escape(text: impl Display) -> String {
    let mut escaped = String::new();
    for c in text.to_string().chars() {
        if is_unsafe(c) {
            escaped.extend(c.escape_default());
        } else {
            escaped.push(c);
        }
    }
    escaped
}

pub fn is_unsafe(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// An error with its causes, and the library's hint in the command's terms.
pub fn message(error: &anyhow::Error) -> String {
    let (mut parts, mut hint) = (Vec::new(), None);
    for cause in error.chain() {
        let Some(own) = ndnpy::Error::within(cause) else {
            parts.push(cause.to_string());
            continue;
        };
        // The command may have named the file already, for errors that would not.
        let path = own.path().map(|path| path.display().to_string());
        parts.extend(path.filter(|path| !parts.contains(path)));
        parts.extend(own.member().map(|name| format!("member {name:?}")));
        parts.push(own.message());
        hint = hint.or(own.hint().and_then(advice));
    }
    escape(parts.join(": ") + &hint.map(|hint| format!("; {hint}")).unwrap_or_default())
}

fn advice(hint: Hint) -> Option<String> {
    let words = match hint {
        Hint::Cast(cast) => return Some(format!("`--cast {cast:?}` allows that").to_lowercase()),
        Hint::Assume(assume) => return Some(format!("say so with `--assume {}`", assume.name())),
        Hint::MaxBytes => "if you trust the file, raise `--max-bytes`",
        Hint::Unpickle => "`npy convert --unpickle` makes plain arrays of them",
        Hint::ReadObjects => "`npy show` prints any value",
        Hint::ReadRagged => "name one item as a member, such as 0",
        Hint::Field => "choose one column with `--field`",
        Hint::Repair => "`npy repair` saves what can be saved",
        Hint::RawData => {
            "if it is raw data, from `tofile` or `np.memmap`, `npy repair` adds a header from \
             `--dtype` and `--shape`"
        }
        Hint::Csv => "if it is a table, `--csv` reads it",
        Hint::WriteInPlace => "to overwrite in place instead, give `-` as OUT and redirect that",
        _ => return None,
    };
    Some(words.to_owned())
}

pub fn report(error: &anyhow::Error) -> Status {
    // There is nowhere left to report a failure to write here.
    let _ = writeln!(io::stderr(), "npy: {}", message(error));
    Status::Error
}

pub fn warn(text: impl Display) {
    let _ = writeln!(io::stderr(), "npy: warning: {}", escape(text));
}

/// Aligns the columns, but lets a very long cell stick out.
pub fn write_table(out: &mut dyn Write, rows: &[Vec<String>]) -> io::Result<()> {
    const WIDEST: usize = 48;
    let width = |column: usize| {
        let widths = rows.iter().filter_map(|row| Some(row.get(column)?.chars().count()));
        widths.filter(|&width| width <= WIDEST).max().unwrap_or(0)
    };
    let widths: Vec<usize> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
    rows.iter().try_for_each(|row| {
        let cells: Vec<String> =
            row.iter().zip(&widths).map(|(cell, &width)| format!("{cell:width$}")).collect();
        writeln!(out, "{}", cells.join("  ").trim_end())
    })
}

/// A bar on stderr, if that is a terminal and the work is long. It vanishes when dropped.
pub fn progress(bytes: u64) -> ProgressBar {
    const LONG: u64 = 64 << 20;
    // Making a bar takes longer than copying a small member.
    static HIDDEN: LazyLock<ProgressBar> = LazyLock::new(ProgressBar::hidden);
    let template = "{wide_bar} {bytes}/{total_bytes} {eta}";
    match (bytes >= LONG).then(|| ProgressStyle::with_template(template)) {
        Some(Ok(style)) => {
            ProgressBar::new(bytes).with_style(style).with_finish(ProgressFinish::AndClear)
        }
        _ => HIDDEN.clone(),
    }
}

/// A shape as Python writes it.
pub fn tuple(shape: &[usize]) -> String {
    let lens: Vec<String> = shape.iter().map(usize::to_string).collect();
    format!("({}{})", lens.join(", "), if shape.len() == 1 { "," } else { "" })
}
