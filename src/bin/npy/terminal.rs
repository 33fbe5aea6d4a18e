//! What goes to a person: messages, tables and progress.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::LazyLock;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::Status;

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

/// An error with its causes. Where the library's advice names a method, this names the flag.
pub fn message(error: &dyn std::error::Error) -> String {
    let flags = [
        (".cast(Cast::Lossless)", "--cast lossless"),
        (".cast(Cast::Checked)", "--cast checked"),
        (".cast(Cast::Lossy)", "--cast lossy"),
        (".assume(Assume::BFloat16)", "--bfloat16"),
        (".assume(Assume::Float8E4M3Fn)", "--assume float8_e4m3fn"),
        (".assume(Assume::Binary128)", "--assume binary128"),
        (
            "`assume` `Assume::X87` or `Assume::Binary128`",
            "say `--assume x87` or `--assume binary128`",
        ),
        ("`read_objects` gives any value", "`npy show` prints any value"),
        ("`read_ragged` reads arrays of any length", "name one item as a member, such as 0"),
        ("read it as `String` or `ByteString`, or ", ""),
        ("read them as `String`, or ", ""),
        ("`max_bytes`", "`--max-bytes`"),
        ("open a `File` and write into that", "give `-` as OUT and redirect that"),
        ("; `read_compressed_bytes` gives its bytes as they are", ""),
    ];
    let text = format!("{error:#}");
    flags.iter().fold(escape(text), |text, (call, flag)| text.replace(call, flag))
}

pub fn report(error: &dyn std::error::Error) -> Status {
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
