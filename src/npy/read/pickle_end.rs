//! Finding where a pickle ends, without building its values. Only the length of each opcode's
//! argument matters for that, so this needs no feature.

use crate::budget::Budget;
use crate::error::{Result, error};
use crate::format::opcode::*;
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

fn argument_of(opcode: u8) -> Option<Argument> {
    Some(match opcode {
        MARK | EMPTY_TUPLE | POP | POP_MARK | DUP | NONE | BINPERSID | REDUCE | EMPTY_LIST
        | APPEND | BUILD | DICT | APPENDS | LIST | OBJ | SETITEM | TUPLE | SETITEMS
        | EMPTY_DICT => Argument::Fixed(0),
        NEWOBJ | TUPLE1 | TUPLE2 | TUPLE3 | NEWTRUE | NEWFALSE | EMPTY_SET | ADDITEMS
        | FROZENSET | NEWOBJ_EX | STACK_GLOBAL | MEMOIZE | NEXT_BUFFER | READONLY_BUFFER => {
            Argument::Fixed(0)
        }
        BININT1 | BINGET | BINPUT | PROTO | EXT1 => Argument::Fixed(1),
        BININT2 | EXT2 => Argument::Fixed(2),
        BININT | LONG_BINGET | LONG_BINPUT | EXT4 => Argument::Fixed(4),
        BINFLOAT | FRAME => Argument::Fixed(8),
        SHORT_BINBYTES | SHORT_BINSTRING | LONG1 | SHORT_BINUNICODE => Argument::Counted(1),
        BINBYTES | BINSTRING | BINUNICODE | LONG4 => Argument::Counted(4),
        BINUNICODE8 | BINBYTES8 | BYTEARRAY8 => Argument::Counted(8),
        FLOAT | INT | LONG | PERSID | STRING | UNICODE | GET | PUT => Argument::Lines(1),
        GLOBAL | INST => Argument::Lines(2),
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
