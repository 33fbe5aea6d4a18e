//! A file on a server, for readers that ask for a few bytes at a time.

use std::collections::VecDeque;
use std::io;
use std::sync::{Mutex, PoisonError};

use ndnpy::ReadAt;
use ndnpy::remote::RemoteFile;

const MIN_BLOCK: usize = 64 << 10;
const MAX_BLOCK: usize = 16 << 20;
const KEPT_BLOCKS: usize = 4;

/// A small read fetches a block, and each block that follows another is four times as large.
pub struct ReadAhead {
    file: RemoteFile,
    /// Each with its offset, the newest first.
    blocks: Mutex<VecDeque<(u64, Vec<u8>)>>,
}

impl ReadAhead {
    pub fn open(url: &str) -> io::Result<Self> {
        Ok(Self { file: ndnpy::remote::open(url)?, blocks: Mutex::default() })
    }
}

impl ReadAt for ReadAhead {
    fn size(&self) -> io::Result<u64> {
        self.file.size()
    }

    fn fill_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        let mut blocks = self.blocks.lock().unwrap_or_else(PoisonError::into_inner);
        let (end, mut len) = (offset + buffer.len() as u64, MIN_BLOCK);
        for (start, block) in blocks.iter().filter(|(start, _)| *start <= offset) {
            match start + block.len() as u64 {
                block_end if block_end >= end => return block.fill_at(buffer, offset - start),
                block_end if block_end >= offset => len = len.max(4 * block.len()).min(MAX_BLOCK),
                _ => {}
            }
        }
        if buffer.len() > MAX_BLOCK {
            return self.file.fill_at(buffer, offset);
        }
        let len = self.size()?.saturating_sub(offset).min(len as u64) as usize;
        let mut block = vec![0; len.max(buffer.len())];
        self.file.fill_at(&mut block, offset)?;
        block.fill_at(buffer, 0)?;
        blocks.push_front((offset, block));
        blocks.truncate(KEPT_BLOCKS);
        Ok(())
    }

    fn fill_ranges(&self, ranges: &mut [(u64, &mut [u8])]) -> io::Result<()> {
        self.file.fill_ranges(ranges)
    }

    fn request_cost(&self) -> usize {
        self.file.request_cost()
    }
}
