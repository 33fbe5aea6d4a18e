//! Unpacks Zstandard, for which the zip crate would need a C compiler.

use std::io::{self, BufRead, BufReader, Read};

use ruzstd::decoding::errors::{FrameDecoderError, ReadFrameHeaderError};
use ruzstd::decoding::{BlockDecodingStrategy, DEFAULT_MAX_WINDOW_SIZE, FrameDecoder};

use crate::budget::Budget;
use crate::error::{Hint, Result, error};
use crate::source::BLOCK;
use crate::sys::check_headroom;

/// Zstandard data is a series of frames, some of which may hold no data.
pub(super) struct Frames<R> {
    decoder: FrameDecoder,
    packed: BufReader<R>,
}

impl<R: Read> Frames<R> {
    /// The decoder unpacks a whole window ahead of what is read, so `budget` limits the window.
    pub fn new(packed: R, unpacked_len: u64, budget: &Budget) -> Result<Self> {
        // The specification asks every decoder to allow this much.
        const USUAL_WINDOW: u64 = 8 << 20;
        let max_window = budget.left().clamp(USUAL_WINDOW, DEFAULT_MAX_WINDOW_SIZE);
        // The decoder aborts if it cannot get the memory for its window.
        let window = max_window.min(unpacked_len) as usize;
        check_headroom(2 * window, window)?;
        let mut decoder = FrameDecoder::new();
        decoder.set_max_window_size(max_window);
        Ok(Self { decoder, packed: BufReader::with_capacity(BLOCK / 4, packed) })
    }

    fn start_frame(&mut self) -> io::Result<()> {
        use FrameDecoderError::{ReadFrameHeaderError as Header, WindowSizeTooBig};
        match self.decoder.reset(&mut self.packed) {
            Err(Header(ReadFrameHeaderError::SkipFrame { length, .. })) => {
                io::copy(&mut self.packed.by_ref().take(length.into()), &mut io::sink()).map(drop)
            }
            Err(WindowSizeTooBig { requested, max }) => {
                let hint = (requested <= DEFAULT_MAX_WINDOW_SIZE).then_some(Hint::MaxBytes);
                let error = error!(
                    Limit,
                    "the member needs a Zstandard window of {requested} bytes; the limit is {max}"
                );
                Err(error.with_hint(hint).into_io())
            }
            outcome => outcome.map_err(io::Error::other),
        }
    }
}

impl<R: Read> Read for Frames<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while self.decoder.can_collect() == 0 {
            if !self.decoder.is_finished() {
                let block = BlockDecodingStrategy::UptoBlocks(1);
                self.decoder.decode_blocks(&mut self.packed, block).map_err(io::Error::other)?;
            } else if self.packed.fill_buf()?.is_empty() {
                return Ok(0);
            } else {
                self.start_frame()?;
            }
        }
        self.decoder.read(out)
    }
}
