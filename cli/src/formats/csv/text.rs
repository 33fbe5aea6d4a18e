//! A file as UTF-8, read a run of whole lines at a time.

use std::fs::File;
use std::io::{self, Write};
use std::sync::Arc;

use anyhow::anyhow;
use encoding_rs::{DecoderResult, Encoding, UTF_8};
use ndnpy::ReadAt;

use crate::Result;
use ndnpy::Window;

/// A row is held whole, so this bounds the memory.
pub const MAX_ROW_LEN: usize = 64 << 20;
const BLOCK_LEN: usize = 256 << 10;

pub struct Text {
    source: Arc<dyn ReadAt + Send + Sync>,
    len: u64,
    /// After any byte order mark.
    start: u64,
}

/// The start of a line.
#[derive(Clone, Copy)]
pub struct Position {
    pub offset: u64,
    /// The first is 1.
    pub line: u64,
}

/// What is wrong in a piece of text. Its own first line is 0, since those before may be uncounted.
pub struct Problem {
    pub line: u64,
    pub what: String,
}

impl Problem {
    pub fn after(self, start: Position) -> crate::Failure {
        anyhow!("line {}: {}", start.line + self.line, self.what)
    }

    pub fn too_long() -> Self {
        let most = MAX_ROW_LEN >> 20;
        let what = format!("the row is longer than {most} MiB, or a quote is never closed");
        Self { line: 0, what }
    }

    pub fn not_text(line: u64, encoding: &'static Encoding) -> Self {
        let advice = "if it is a table, name its encoding, as in `--encoding windows-1252`";
        Self { line, what: format!("this is not {} text; {advice}", encoding.name()) }
    }
}

impl Text {
    /// Text in another encoding is copied to a temporary file, where each line has an offset.
    pub fn open(file: &Window, stated: Option<&'static Encoding>) -> Result<Self> {
        let len = file.size()?;
        let mut first = vec![0; len.min(3) as usize];
        file.fill_at(&mut first, 0)?;
        let (encoding, start) = Encoding::for_bom(&first).unwrap_or((stated.unwrap_or(UTF_8), 0));
        let text = Self { source: Arc::new(file.clone()), len, start: start as u64 };
        if encoding == UTF_8 { Ok(text) } else { text.decoded(encoding) }
    }

    fn decoded(&self, encoding: &'static Encoding) -> Result<Self> {
        let mut decoder = encoding.new_decoder_without_bom_handling();
        let (mut copy, mut offset): (File, _) = (tempfile::tempfile()?, self.start);
        let (mut block, mut decoded) = (Vec::new(), vec![0; BLOCK_LEN]);
        let (mut line, mut ends_in_return) = (0, false);
        loop {
            let is_last = self.read(offset, BLOCK_LEN, &mut block)?;
            let (result, read, written) =
                decoder.decode_to_utf8_without_replacement(&block, &mut decoded, is_last);
            let decoded = &decoded[..written];
            copy.write_all(decoded)?;
            offset += read as u64;
            line += count_breaks(decoded) - u64::from(ends_in_return && decoded.starts_with(b"\n"));
            ends_in_return = decoded.ends_with(b"\r");
            match result {
                DecoderResult::Malformed(..) => {
                    return Err(Problem::not_text(line, encoding).after(self.start()));
                }
                DecoderResult::InputEmpty if is_last => break,
                DecoderResult::InputEmpty | DecoderResult::OutputFull => {}
            }
        }
        Ok(Self { len: copy.metadata()?.len(), source: Arc::new(copy), start: 0 })
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn start(&self) -> Position {
        Position { offset: self.start, line: 1 }
    }

    /// Reads up to `len` bytes, and returns whether they are the last.
    pub fn read(&self, offset: u64, len: usize, bytes: &mut Vec<u8>) -> io::Result<bool> {
        let left = self.len - offset;
        let len = left.min(len as u64) as usize;
        bytes.try_reserve_exact(len.saturating_sub(bytes.len()))?;
        bytes.resize(len, 0);
        self.source.fill_at(bytes, offset)?;
        Ok(len as u64 == left)
    }

    /// Reads about `len` bytes of whole lines, and at least one. Returns whether they are the last.
    pub fn read_lines(&self, start: Position, mut len: usize, bytes: &mut Vec<u8>) -> Result<bool> {
        while !self.read(start.offset, len, bytes)? {
            // A carriage return at the very end may be the first half of a break.
            let whole = bytes.strip_suffix(b"\r").unwrap_or(bytes);
            if let Some(last) = whole.iter().rposition(|byte| b"\r\n".contains(byte)) {
                bytes.truncate(last + 1);
                return Ok(false);
            }
            len = longer(len).map_err(|problem| problem.after(start))?;
        }
        Ok(true)
    }

    /// Where the text goes on after its first `count` lines, which may hold any bytes.
    pub fn after_lines(&self, count: u64) -> Result<Position> {
        let (mut position, mut bytes) = (self.start(), Vec::new());
        while position.line <= count && position.offset < self.len {
            self.read_lines(position, BLOCK_LEN, &mut bytes)?;
            let mut at = 0;
            while position.line <= count && at < bytes.len() {
                at = next_line(&bytes, at);
                position.line += 1;
            }
            position.offset += at as u64;
        }
        Ok(position)
    }
}

/// How much to read next, when `len` bytes did not hold a whole row.
pub fn longer(len: usize) -> Result<usize, Problem> {
    if len < MAX_ROW_LEN { Ok(MAX_ROW_LEN.min(2 * len)) } else { Err(Problem::too_long()) }
}

pub fn as_utf8(bytes: &[u8]) -> Result<&str, Problem> {
    str::from_utf8(bytes)
        .map_err(|error| Problem::not_text(count_breaks(&bytes[..error.valid_up_to()]), UTF_8))
}

/// Where the line that holds `at` ends, before its break.
pub fn line_end(bytes: &[u8], at: usize) -> usize {
    let len = bytes[at..].iter().position(|byte| b"\r\n".contains(byte));
    len.map_or(bytes.len(), |len| at + len)
}

/// Where the line after the one that holds `at` starts.
pub fn next_line(bytes: &[u8], at: usize) -> usize {
    let end = line_end(bytes, at);
    bytes.len().min(end + if bytes[end..].starts_with(b"\r\n") { 2 } else { 1 })
}

/// A break is LF, CR or CRLF.
pub fn count_breaks(bytes: &[u8]) -> u64 {
    let ends_line = |&at: &usize| {
        bytes[at] == b'\n' || (bytes[at] == b'\r' && bytes.get(at + 1) != Some(&b'\n'))
    };
    (0..bytes.len()).filter(ends_line).count() as u64
}
