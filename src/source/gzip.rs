//! A file that is packed with gzip, as a stream of its unpacked bytes.

use std::io::{self, BufRead, BufReader, Read};

use zlib_rs::{Inflate, InflateFlush, Status};

use super::stream::Sequence;
use super::{ReadAt, Window};
use crate::error::{Error, error};

pub(crate) fn is_gzip(file: &dyn ReadAt) -> bool {
    let mut start = [0; 3];
    file.fill_at(&mut start, 0).is_ok() && start == *b"\x1f\x8b\x08"
}

/// A gzip file is a series of members. The decoder checks the CRC and length at the end of each.
pub(crate) struct Gunzip<S> {
    packed: BufReader<Window<S>>,
    packed_size: u64,
    /// `None` between members.
    member: Option<Box<Inflate>>,
    has_reached_end: bool,
}

impl<S: ReadAt> Gunzip<S> {
    pub fn new(file: S, packed_size: u64) -> Self {
        let packed = BufReader::with_capacity(64 << 10, Window::over(file, 0, packed_size));
        Self { packed, packed_size, member: None, has_reached_end: false }
    }
}

fn damaged(why: &str) -> io::Error {
    Error::into_io(error!(Archive, "the gzip file is damaged: {why}"))
}

impl<S: ReadAt> Read for Gunzip<S> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        // zlib takes 16 more than the bits of the window to mean a gzip header.
        const GZIP: u8 = 16 + 15;
        while !out.is_empty() {
            let input = self.packed.fill_buf()?;
            let member = match (&mut self.member, input) {
                (Some(member), _) => member,
                (None, []) => {
                    self.has_reached_end = true;
                    break;
                }
                // Tapes and some tools pad the file with zeros.
                (None, [0, ..]) => {
                    self.packed.consume(1);
                    continue;
                }
                (none, _) => none.insert(Box::new(Inflate::new(true, GZIP))),
            };
            let (read_before, written_before) = (member.total_in(), member.total_out());
            let status = member.decompress(input, out, InflateFlush::NoFlush);
            let status = status
                .map_err(|error| damaged(member.error_message().unwrap_or(error.as_str())))?;
            let (read, written) =
                (member.total_in() - read_before, member.total_out() - written_before);
            self.packed.consume(read as usize);
            if status == Status::StreamEnd {
                self.member = None;
            } else if read + written == 0 {
                return Err(error!(Truncated, "the gzip file is cut short").into_io());
            }
            if written != 0 {
                return Ok(written as usize);
            }
        }
        Ok(0)
    }
}

impl<S: ReadAt> Sequence for Gunzip<S> {
    fn restart(&mut self) -> bool {
        self.member = None;
        io::Seek::rewind(&mut self.packed).is_ok()
    }

    fn awaits_check(&self) -> bool {
        !self.has_reached_end
    }

    fn version(&self) -> Option<String> {
        self.packed.get_ref().version()
    }

    fn packed_size(&self) -> Option<u64> {
        Some(self.packed_size)
    }
}
