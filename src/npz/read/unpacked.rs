//! A member that is neither stored nor deflated, as a source of its unpacked bytes. The zip crate
//! decodes it.

use std::io::{self, Read};
use std::sync::atomic::AtomicU64;

use zip::read::{ZipReadOptions, read_zipfile_from_stream_with_options};

use crate::budget::Budget;
use crate::error::{Error, error};
use crate::npz::records::Entry;
use crate::source::{Access, BLOCK, ReadAt, Source, Window, past_the_end};
use crate::sys::CacheLock;
use crate::sys::lent::{Lent, lend};

/// The first bytes, which are kept because a checksum comes back for them.
const HEAD: usize = 4 << 10;

/// A read before the last one starts again from the first byte.
pub(super) struct Unpacked<S> {
    packed: Window<S>,
    method: u16,
    len: u64,
    charged: AtomicU64,
    #[cfg_attr(not(feature = "npz-methods"), expect(dead_code))]
    budget: Budget,
    run: CacheLock<Option<Run>>,
}

/// One pass from the first byte.
struct Run {
    decoder: Box<dyn Read + Send>,
    input: Input,
    position: u64,
    head: Vec<u8>,
}

/// The packed bytes that have been fetched for a decoder, which asks for few at a time.
#[derive(Default)]
struct Input {
    block: io::Cursor<Vec<u8>>,
    fetched: u64,
}

struct Feed<'a> {
    input: &'a mut Input,
    packed: &'a dyn ReadAt,
}

impl Read for Feed<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Input { block, fetched } = self.input;
        if block.position() == block.get_ref().len() as u64 {
            let mut next = vec![0; (self.packed.size()? - *fetched).min(BLOCK as u64) as usize];
            // The source's errors are marked as ours, so that they are not taken for damage.
            self.packed
                .fill_at(&mut next, *fetched)
                .map_err(|error| io::Error::other(Error::from(error)))?;
            *fetched += next.len() as u64;
            *block = io::Cursor::new(next);
        }
        block.read(buffer)
    }
}

impl<S: ReadAt> Unpacked<S> {
    pub fn new(packed: Window<S>, entry: &Entry<'_>, budget: &Budget) -> Self {
        let (method, len, budget) = (entry.method, entry.len, budget.clone());
        Self { packed, method, len, charged: AtomicU64::new(0), budget, run: CacheLock::default() }
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn source(&self) -> Source<'_> {
        let (len, compressed_len) = (self.len, self.packed.len());
        Source::new(self, Access::Compressed { len, compressed_len, charged: &self.charged })
    }

    fn start(&self) -> io::Result<Run> {
        Ok(Run { decoder: self.decoder()?, input: Input::default(), position: 0, head: Vec::new() })
    }

    fn decoder(&self) -> io::Result<Box<dyn Read + Send>> {
        #[cfg(feature = "npz-methods")]
        if self.method == crate::npz::records::ZSTANDARD {
            return Ok(Box::new(super::zstandard::Frames::new(Lent, self.len, &self.budget)?));
        }
        // The member's own local header may be damaged, or lack the sizes, so zip gets a new one.
        let mut entry = Entry::new("member", self.method);
        (entry.len, entry.compressed_len) = (self.len, self.packed.len());
        let mut header = Vec::new();
        entry.encode_local_header(true, entry.local_header_len(true, 1), &mut header);
        // `Lent` takes no memory, so nothing leaks. The CRC is checked as for any other member.
        let (reader, options) =
            (Box::leak(Box::new(Lent)), ZipReadOptions::new().ignore_crc32(true));
        let file =
            lend(&mut &header[..], || read_zipfile_from_stream_with_options(reader, options))?;
        Ok(Box::new(file.ok_or(io::ErrorKind::InvalidData)?))
    }

    fn read(&self, mut buffer: &mut [u8], mut offset: u64) -> io::Result<()> {
        let mut slot = self.run.lock();
        if let Some(head) =
            slot.as_ref().and_then(|run| run.head.get(usize::try_from(offset).ok()?..))
        {
            let front;
            (front, buffer) = buffer.split_at_mut(head.len().min(buffer.len()));
            front.copy_from_slice(&head[..front.len()]);
            offset += front.len() as u64;
        }
        if buffer.is_empty() {
            return Ok(());
        }
        let mut run =
            slot.take().filter(|run| run.position <= offset).map_or_else(|| self.start(), Ok)?;
        let mut skipped = Vec::new();
        while run.position < offset {
            skipped.resize((offset - run.position).min(BLOCK as u64) as usize, 0);
            run.fill(&self.packed, &mut skipped)?;
        }
        run.fill(&self.packed, buffer)?;
        *slot = Some(run);
        Ok(())
    }
}

impl Run {
    fn fill(&mut self, packed: &dyn ReadAt, out: &mut [u8]) -> io::Result<()> {
        for block in out.chunks_mut(BLOCK) {
            crate::interrupt::check()?;
            lend(&mut Feed { input: &mut self.input, packed }, || self.decoder.read_exact(block))?;
        }
        self.position += out.len() as u64;
        self.head.extend(out.iter().take(HEAD - self.head.len()));
        Ok(())
    }
}

impl<S: ReadAt> ReadAt for Unpacked<S> {
    fn size(&self) -> io::Result<u64> {
        Ok(self.len)
    }

    fn version(&self) -> Option<String> {
        self.packed.version()
    }

    fn fill_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        if offset.saturating_add(buffer.len() as u64) > self.len {
            return Err(past_the_end(offset, buffer.len()));
        }
        self.read(buffer, offset).map_err(|error| {
            if let Some(ours) = Error::within(&error) {
                return ours.clone().into_io();
            }
            match error.kind() {
                io::ErrorKind::UnexpectedEof => {
                    error!(
                        Archive,
                        "the member is damaged: it unpacks to less than {} bytes", self.len
                    )
                }
                io::ErrorKind::OutOfMemory => error!(Memory, "cannot unpack the member: {error}"),
                _ => error!(Archive, "the member is damaged: {error}"),
            }
            .into_io()
        })
    }

    fn request_cost(&self) -> usize {
        BLOCK
    }
}
