//! Finding where a pickle ends, without building its values. Only the length of each opcode's
//! argument matters for that, so this needs no feature.

use crate::budget::Budget;
use crate::error::{Result, error};
use crate::source::Source;

/// What follows an opcode, by the table in Python's `pickletools`.
enum Argument {
    /// This many bytes.
    Fixed(u64),
    /// A count of this many bytes, and then as many bytes as it says.
    Counted(usize),
    /// This many lines of text.
    Lines(usize),
}

const STOP: u8 = b'.';

fn argument_of(opcode: u8) -> Option<Argument> {
    Some(match opcode {
        b'(' | b')' | b'0' | b'1' | b'2' | b'N' | b'Q' | b'R' | b']' | b'a' | b'b' | b'd'
        | b'e' | b'l' | b'o' | b's' | b't' | b'u' | b'}' => Argument::Fixed(0),
        0x81 | 0x85..=0x89 | 0x8f..=0x94 | 0x97 | 0x98 => Argument::Fixed(0),
        b'K' | b'h' | b'q' | 0x80 | 0x82 => Argument::Fixed(1),
        b'M' | 0x83 => Argument::Fixed(2),
        b'J' | b'j' | b'r' | 0x84 => Argument::Fixed(4),
        b'G' | 0x95 => Argument::Fixed(8),
        b'C' | b'U' | 0x8a | 0x8c => Argument::Counted(1),
        b'B' | b'T' | b'X' | 0x8b => Argument::Counted(4),
        0x8d | 0x8e | 0x96 => Argument::Counted(8),
        b'F' | b'I' | b'L' | b'P' | b'S' | b'V' | b'g' | b'p' => Argument::Lines(1),
        b'c' | b'i' => Argument::Lines(2),
        _ => return None,
    })
}

/// The offset just past the pickle that begins at `start`.
pub(super) fn find_pickle_end(source: &Source<'_>, start: u64, budget: &Budget) -> Result<u64> {
    let mut bytes =
        Bytes { source, budget, position: start, buffer: Vec::new(), buffer_start: start };
    bytes.skip_pickle().map_err(|error| match error.input_len() {
        Some(len) => error!(Truncated, "the pickle is cut short: the input ends after {len} bytes"),
        None => error,
    })
}

struct Bytes<'a> {
    source: &'a Source<'a>,
    budget: &'a Budget,
    position: u64,
    buffer: Vec<u8>,
    buffer_start: u64,
}

impl Bytes<'_> {
    fn skip_pickle(&mut self) -> Result<u64> {
        loop {
            let opcode = self.next()?;
            if opcode == STOP {
                return Ok(self.position);
            }
            let skipped = match argument_of(opcode) {
                Some(Argument::Fixed(len)) => len,
                Some(Argument::Counted(width)) => {
                    let mut count = [0; 8];
                    for byte in &mut count[..width] {
                        *byte = self.next()?;
                    }
                    u64::from_le_bytes(count)
                }
                Some(Argument::Lines(lines)) => {
                    for _ in 0..lines {
                        while self.next()? != b'\n' {}
                    }
                    0
                }
                None => {
                    let at = self.position;
                    return Err(error!(
                        Value,
                        "the pickle is malformed before byte {at}: {opcode:#04x} is no opcode"
                    ));
                }
            };
            self.position = self.position.saturating_add(skipped).min(i64::MAX as u64);
        }
    }

    fn next(&mut self) -> Result<u8> {
        const READ_AHEAD: u64 = 16 << 10;
        if self.position - self.buffer_start >= self.buffer.len() as u64 {
            // A stream must not be read past the end of the pickle.
            let left = self.source.len().map_or(0, |len| len.saturating_sub(self.position));
            let len = left.clamp(1, READ_AHEAD);
            self.source.skip_to(self.position)?;
            self.source.check_reaches(self.position + len)?;
            self.source.charge(self.budget, self.position + len, 0)?;
            self.buffer.resize(len as usize, 0);
            self.source.fill_at(&mut self.buffer, self.position)?;
            self.buffer_start = self.position;
        }
        self.position += 1;
        Ok(self.buffer[(self.position - 1 - self.buffer_start) as usize])
    }
}
