//! The sink for one member: it packs and checksums the bytes on their way into the container.

use super::compression::Packing;
use super::container::{Container, check_bypass};
#[cfg(feature = "compressed_npz")]
use super::deflate::Deflater;
use super::join_crcs;
use super::ledger::Destination;
use crate::engine::threads::{Threads, join};
use crate::engine::{BLOCK, Sink};
use crate::error::Result;
use crate::sys;

pub(super) struct MemberSink<'a, 'to> {
    pub container: &'a mut Container,
    pub to: &'a mut Destination<'to>,
    #[cfg(feature = "compressed_npz")]
    pub deflater: &'a mut Deflater,
    pub name: &'a str,
    pub packing: Packing,
    pub threads: Threads,
    pub len: u64,
    pub crc: u32,
}

impl MemberSink<'_, '_> {
    pub fn start(&mut self, len: Option<u64>) -> Result<()> {
        check_bypass(self.packing)?;
        let offset = self.container.start(self.name, self.packing, len)?;
        match self.packing {
            Packing::Stored => {
                if let (Some(file), Some(len)) = (self.to.file, len) {
                    sys::file::preallocate(file, offset, len);
                }
            }
            #[cfg(feature = "compressed_npz")]
            Packing::Deflated(level) => self.deflater.start(level, self.threads),
        }
        Ok(())
    }

    pub fn commit(self) -> Result<()> {
        let crc = match self.packing {
            Packing::Stored => self.crc,
            #[cfg(feature = "compressed_npz")]
            Packing::Deflated(_) => {
                self.deflater.finish(&mut |packed| self.container.put(packed, self.to))?
            }
        };
        self.container.commit(self.len, crc)
    }

    fn store(&mut self, bytes: &[u8]) -> Result<()> {
        if self.threads.for_work(bytes.len() as u64, 4 * BLOCK) > 1 {
            let (crc, outcome) =
                join(|| crc32fast::hash(bytes), || self.container.put(bytes, self.to));
            self.crc = join_crcs(self.crc, crc, bytes.len() as u64);
            return outcome;
        }
        // Each block is written while the checksum has it in the cache.
        let mut hasher = crc32fast::Hasher::new_with_initial(self.crc);
        for block in bytes.chunks(2 * BLOCK) {
            hasher.update(block);
            self.container.put(block, self.to)?;
        }
        self.crc = hasher.finalize();
        Ok(())
    }
}

impl Sink for MemberSink<'_, '_> {
    fn reserve(&mut self, len: u64) -> Result<()> {
        self.start(Some(len))
    }

    fn put(&mut self, bytes: &[u8]) -> Result<()> {
        self.len += bytes.len() as u64;
        match self.packing {
            Packing::Stored => self.store(bytes),
            #[cfg(feature = "compressed_npz")]
            Packing::Deflated(_) => {
                self.deflater.put(bytes, &mut |packed| self.container.put(packed, self.to))
            }
        }
    }
}
