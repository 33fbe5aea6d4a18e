//! Reading a deflated member, straight into the caller's memory.

use std::ops::Range;
use std::sync::Arc;

use zlib_rs::{Inflate, InflateFlush, Status};

use super::backing::ReadAt;
use super::chunks::{CHUNK, Chunks, EMPTY_FINAL_BLOCK};
use super::directory::Extent;
use super::join_crcs;
use crate::engine::{BLOCK, Budget, Need};
use crate::error::{Result, error};

#[derive(Default)]
pub(super) struct Inflater {
    /// `None` before the first read, and after an error.
    run: Option<Run>,
    /// While this is set, each chunk is a run of its own.
    chunks: Option<Arc<Chunks>>,
    chunks_failed: bool,
    /// How much of the member has been charged to the budget.
    paid: u64,
}

/// Inflating from a place where nothing earlier is needed: the member's start, or a chunk's.
struct Run {
    state: Inflate,
    hasher: crc32fast::Hasher,
    /// What is left to do, as offsets in the member and in its packed bytes.
    output: Range<u64>,
    unfetched: Range<u64>,
    input: Vec<u8>,
    input_used: usize,
}

impl Inflater {
    pub fn prepare(
        &mut self,
        archive: &dyn ReadAt,
        extent: &Extent,
        need: Need<'_>,
    ) -> Result<u64> {
        let charged = self.pay_until(need.end.min(extent.len), need.budget)?;
        if need.threaded && !self.chunks_failed && archive.shared().is_some() {
            self.chunks = Chunks::find(archive, extent)?.map(Arc::new);
            self.run.take_if(|_| self.chunks.is_some());
        }
        Ok(charged)
    }

    fn pay_until(&mut self, end: u64, budget: &Budget) -> Result<u64> {
        let due = end.saturating_sub(self.paid);
        budget.spend(due)?;
        self.paid += due;
        Ok(due)
    }

    pub fn fork(&self) -> Option<Self> {
        Some(Self { chunks: Some(self.chunks.clone()?), ..Self::default() })
    }

    pub fn retreat(&mut self) -> bool {
        let used_chunks = self.chunks.take().is_some();
        if used_chunks {
            (self.run, self.chunks_failed) = (None, true);
        }
        used_chunks
    }

    /// Going back means starting again.
    pub fn read_at(
        &mut self,
        archive: &dyn ReadAt,
        extent: &Extent,
        mut offset: u64,
        mut buf: &mut [u8],
    ) -> Result<()> {
        while !buf.is_empty() {
            let mut run = self.run_to(archive, extent, offset)?;
            let front;
            (front, buf) =
                buf.split_at_mut((run.output.end - offset).min(buf.len() as u64) as usize);
            run.fill(archive, extent, front)?;
            offset += front.len() as u64;
            if let Some(chunks) = self.chunks.as_ref().filter(|_| run.output.is_empty()) {
                if offset < extent.len {
                    run.check_seam(archive, extent)?;
                }
                chunks.crcs[((offset - 1) / CHUNK as u64) as usize]
                    .get_or_init(|| run.hasher.clone().finalize());
            }
            self.run = Some(run);
        }
        Ok(())
    }

    /// Takes out a run that stands at `offset`.
    fn run_to(&mut self, archive: &dyn ReadAt, extent: &Extent, offset: u64) -> Result<Run> {
        let goes_on = |run: &Run| {
            run.output.contains(&offset) || (offset == extent.len && run.output.end == offset)
        };
        let mut run = self.run.take().filter(goes_on).unwrap_or_else(|| match &self.chunks {
            None => Run::new(0..extent.len, 0..extent.packed_len),
            Some(chunks) => {
                let number = (offset / CHUNK as u64) as usize;
                let start = number as u64 * CHUNK as u64;
                let packed = chunks.bounds[number]..chunks.bounds[number + 1];
                Run::new(start..extent.len.min(start + CHUNK as u64), packed)
            }
        });
        let mut skipped = Vec::new();
        while run.output.start < offset {
            skipped.resize((offset - run.output.start).min(BLOCK as u64) as usize, 0);
            run.fill(archive, extent, &mut skipped)?;
        }
        Ok(run)
    }

    pub fn verify(&mut self, archive: &dyn ReadAt, extent: &Extent, budget: &Budget) -> Result<()> {
        self.pay_until(extent.len, budget)?;
        let Some(chunks) = self.chunks.clone() else {
            let run = self.run_to(archive, extent, extent.len)?;
            return extent.check_crc(self.run.insert(run).hasher.clone().finalize());
        };
        let mut crc = 0;
        for (chunk_crc, start) in chunks.crcs.iter().zip((0..extent.len).step_by(CHUNK)) {
            let end = extent.len.min(start + CHUNK as u64);
            if chunk_crc.get().is_none() {
                self.read_at(archive, extent, end - 1, &mut [0])?;
            }
            crc = join_crcs(crc, chunk_crc.get().copied().unwrap_or(0), end - start);
        }
        extent.check_crc(crc)?;
        (self.chunks, self.run) = (None, None);
        Ok(())
    }
}

impl Run {
    fn new(output: Range<u64>, unfetched: Range<u64>) -> Self {
        let (state, hasher) = (Inflate::new(false, 15), crc32fast::Hasher::new());
        Self { state, hasher, output, unfetched, input: Vec::new(), input_used: 0 }
    }

    fn fill(&mut self, archive: &dyn ReadAt, extent: &Extent, buf: &mut [u8]) -> Result<()> {
        for block in buf.chunks_mut(BLOCK) {
            let mut done = 0;
            while done < block.len() {
                self.fetch(archive, extent)?;
                let (used, made, _) = self.step(&mut block[done..])?;
                if used == 0 && made == 0 {
                    let (expected, found) = (extent.len, self.output.start + done as u64);
                    return Err(error!(
                        Archive,
                        "the member is damaged: it inflates to {found} bytes, not {expected}"
                    ));
                }
                done += made;
            }
            self.hasher.update(block);
            self.output.start += block.len() as u64;
        }
        Ok(())
    }

    /// Reads grow from small, so that looking at a header stays cheap.
    fn fetch(&mut self, archive: &dyn ReadAt, extent: &Extent) -> Result<()> {
        if self.input_used == self.input.len() && !self.unfetched.is_empty() {
            let wanted = (8 * self.input.len()).clamp(2 << 10, BLOCK / 2);
            self.input
                .resize((self.unfetched.end - self.unfetched.start).min(wanted as u64) as usize, 0);
            extent.read_at(archive, self.unfetched.start, &mut self.input)?;
            self.unfetched.start += self.input.len() as u64;
            self.input_used = 0;
        }
        Ok(())
    }

    /// Returns the bytes used and made.
    fn step(&mut self, out: &mut [u8]) -> Result<(usize, usize, Status)> {
        let before = (self.state.total_in(), self.state.total_out());
        let status =
            self.state.decompress(&self.input[self.input_used..], out, InflateFlush::NoFlush);
        let status = status.map_err(|error| {
            let why = self.state.error_message().unwrap_or(error.as_str());
            error!(Archive, "the member is damaged: {why}")
        })?;
        let used = (self.state.total_in() - before.0) as usize;
        self.input_used += used;
        Ok((used, (self.state.total_out() - before.1) as usize, status))
    }

    /// The next chunk starts where it was thought to only if this one makes nothing more and stops
    /// between two blocks, so that a final block can follow.
    fn check_seam(&mut self, archive: &dyn ReadAt, extent: &Extent) -> Result<()> {
        loop {
            self.fetch(archive, extent)?;
            let at_end = self.input_used == self.input.len();
            if at_end {
                (self.input, self.input_used) = (EMPTY_FINAL_BLOCK.to_vec(), 0);
            }
            match self.step(&mut [0])? {
                (2, 0, Status::StreamEnd) if at_end => return Ok(()),
                (1.., 0, Status::Ok) if !at_end => {}
                _ => return Err(error!(Archive, "a chunk of the member does not end at its seam")),
            }
        }
    }
}
