//! A deflate stream as a source of its inflated bytes.

use std::io;
use std::sync::Mutex;

use zlib_rs::{Inflate, InflateFlush};

use crate::error::{ErrorDetail, Result, error};
use crate::source::{BLOCK, ReadAt, past_the_end};
use crate::threads::{Threads, lock};

/// The first bytes, which are kept because a checksum comes back for them.
const HEAD: usize = 4 << 10;

pub(crate) struct Inflated<S> {
    compressed: S,
    compressed_len: u64,
    len: u64,
    run: Mutex<Option<Run>>,
}

struct Run {
    state: Inflate,
    input: Vec<u8>,
    used: usize,
    head: Vec<u8>,
}

impl<S: ReadAt> Inflated<S> {
    pub fn new(compressed: S, compressed_len: u64, len: u64) -> Self {
        Self { compressed, compressed_len, len, run: Mutex::default() }
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn set_threads(&self, _threads: Threads) {}

    fn read(&self, mut buffer: &mut [u8], mut offset: u64) -> Result<()> {
        let mut slot = lock(&self.run);
        if let Some(head) = slot.as_ref().and_then(|run| run.head.get(offset as usize..)) {
            let front;
            (front, buffer) = buffer.split_at_mut(head.len().min(buffer.len()));
            front.copy_from_slice(&head[..front.len()]);
            offset += front.len() as u64;
        }
        if buffer.is_empty() {
            return Ok(());
        }
        let fresh =
            || Run { state: Inflate::new(false, 15), input: Vec::new(), used: 0, head: Vec::new() };
        let mut run =
            slot.take().filter(|run| run.state.total_out() <= offset).unwrap_or_else(fresh);
        let mut skipped = Vec::new();
        while run.state.total_out() < offset {
            skipped.resize((offset - run.state.total_out()).min(BLOCK as u64) as usize, 0);
            self.inflate(&mut run, &mut skipped)?;
        }
        self.inflate(&mut run, buffer)?;
        *slot = Some(run);
        Ok(())
    }

    fn inflate(&self, run: &mut Run, out: &mut [u8]) -> Result<()> {
        let start = run.state.total_out();
        let mut done = 0;
        while done < out.len() {
            let taken = run.state.total_in();
            if run.used == run.input.len() {
                let wanted = (8 * run.input.len()).clamp(2 << 10, BLOCK / 2);
                run.input.resize((self.compressed_len - taken).min(wanted as u64) as usize, 0);
                self.compressed.fill_at(&mut run.input, taken)?;
                run.used = 0;
            }
            let status = run.state.decompress(
                &run.input[run.used..],
                &mut out[done..],
                InflateFlush::NoFlush,
            );
            status.map_err(|error| {
                error!(
                    Archive,
                    "the member is damaged: {}",
                    run.state.error_message().unwrap_or(error.as_str())
                )
            })?;
            let found = run.state.total_out();
            if run.state.total_in() == taken && found == start + done as u64 {
                return Err(error!(
                    Archive,
                    "the member is damaged: it inflates to {found} bytes, not {}", self.len
                ));
            }
            run.used += (run.state.total_in() - taken) as usize;
            done = (found - start) as usize;
        }
        run.head.extend(out.iter().take(HEAD - run.head.len()));
        Ok(())
    }
}

impl<S: ReadAt> ReadAt for Inflated<S> {
    fn size(&self) -> io::Result<u64> {
        Ok(self.len)
    }

    fn fill_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        if offset.saturating_add(buffer.len() as u64) > self.len {
            return Err(past_the_end(offset, buffer.len()));
        }
        self.read(buffer, offset).map_err(ErrorDetail::through_io)
    }

    fn request_cost(&self) -> usize {
        BLOCK
    }
}
