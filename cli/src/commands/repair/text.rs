//! Undoing what happens to a file that is treated as text.

use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;

use tempfile::NamedTempFile;

use ndnpy::Window;

/// A change that can be undone.
#[derive(Clone, Copy)]
pub struct Change {
    /// Each byte was taken for a character of Latin-1, and saved as UTF-8.
    is_encoded: bool,
    /// A carriage return was put before each line feed.
    has_returns: bool,
}

pub const CHANGES: [Change; 3] = [
    Change { is_encoded: false, has_returns: true },
    Change { is_encoded: true, has_returns: false },
    Change { is_encoded: true, has_returns: true },
];

impl Change {
    pub fn name(self) -> &'static str {
        match (self.is_encoded, self.has_returns) {
            (true, true) => "the encoding of Latin-1 as UTF-8 and the line ends of text mode",
            (true, false) => "the encoding of Latin-1 as UTF-8",
            (false, _) => "the line ends of text mode",
        }
    }

    /// The file as it was before, or `None` if this change cannot have made it. The copy lies beside
    /// `output`, where there must be room for that much anyway.
    pub fn undo(self, file: &Window, output: &Path) -> io::Result<Option<NamedTempFile>> {
        // Most files fail within a few bytes, so a first pass without output costs little.
        if !self.decode(file, &mut io::sink())? {
            return Ok(None);
        }
        let folder =
            output.parent().filter(|folder| folder.is_dir() && !folder.starts_with("/dev"));
        let mut copy = NamedTempFile::new_in(folder.unwrap_or(Path::new(".")))?;
        Ok(self.decode(file, &mut copy)?.then_some(copy))
    }

    /// Returns whether every byte could be decoded, and any had to be.
    fn decode(self, file: &Window, out: &mut dyn Write) -> io::Result<bool> {
        let mut input = BufReader::with_capacity(1 << 20, file.clone());
        let (mut lead, mut block, mut written) = (None, Vec::new(), 0);
        // Whether the last byte of `block` is a carriage return that a line feed would remove.
        let mut is_after_return = false;
        loop {
            let bytes = input.fill_buf()?;
            if bytes.is_empty() {
                out.write_all(&block)?;
                return Ok(lead.is_none() && written + (block.len() as u64) < file.len());
            }
            for &byte in bytes {
                let byte = match (lead.take(), byte) {
                    _ if !self.is_encoded => byte,
                    (None, ..=0x7f) => byte,
                    (None, 0xc2 | 0xc3) => {
                        lead = Some(byte);
                        continue;
                    }
                    (Some(lead), 0x80..=0xbf) => lead << 6 | byte & 0x3f,
                    _ => return Ok(false),
                };
                if self.has_returns && byte == b'\n' {
                    if !is_after_return {
                        return Ok(false);
                    }
                    block.pop();
                }
                block.push(byte);
                is_after_return = byte == b'\r';
            }
            let len = bytes.len();
            input.consume(len);
            let settled = block.len() - usize::from(is_after_return);
            out.write_all(&block[..settled])?;
            block.drain(..settled);
            written += settled as u64;
        }
    }
}
