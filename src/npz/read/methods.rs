//! Members packed with bzip2, LZMA or Zstandard, as sources of their unpacked bytes.
//!
//! The zip crate lends its decoders only for as long as it reads the archive itself, so the crates
//! that it would call are called here.

use std::io::{self, BufRead, BufReader, Read};
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex};

use bzip2::bufread::BzDecoder;
use lzma_rust2::LzmaReader;
use ruzstd::decoding::errors::FrameDecoderError;
use ruzstd::decoding::{BlockDecodingStrategy, DEFAULT_MAX_WINDOW_SIZE, FrameDecoder};

use crate::budget::Budget;
use crate::error::{Error, error};
use crate::npz::records::{BZIP2, Entry, LZMA};
use crate::source::{Access, BLOCK, ReadAt, Source, SourceReader, Window, past_the_end};
use crate::sys::check_headroom;
use crate::threads::lock;

/// The first bytes, which are kept because a checksum comes back for them.
const HEAD: usize = 4 << 10;

/// A read before the last one starts again from the first byte.
pub(super) struct Unpacked<S> {
    packed: Arc<Window<S>>,
    method: u16,
    len: u64,
    charged: AtomicU64,
    /// Zstandard unpacks a whole window ahead of what is read, which no read is charged for.
    max_window: u64,
    run: Mutex<Option<Run<S>>>,
}

struct Run<S> {
    decoder: Decoder<S>,
    position: u64,
    head: Vec<u8>,
}

type Packed<S> = BufReader<PackedBytes<S>>;

enum Decoder<S> {
    Bzip2(BzDecoder<Packed<S>>),
    Lzma(Box<LzmaReader<Packed<S>>>),
    Zstandard(Box<FrameDecoder>, Packed<S>),
}

/// Marks the errors of the archive's source, so that they are not taken for damage.
struct PackedBytes<S>(SourceReader<Arc<Window<S>>>);

impl<S: ReadAt> Read for PackedBytes<S> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|error| Error::from(error).into_io())
    }
}

impl<S: ReadAt> Unpacked<S> {
    pub fn new(packed: Window<S>, entry: &Entry<'_>) -> Self {
        Self {
            packed: Arc::new(packed),
            method: entry.method,
            len: entry.len,
            charged: AtomicU64::new(0),
            max_window: DEFAULT_MAX_WINDOW_SIZE,
            run: Mutex::default(),
        }
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn limit_window(&mut self, budget: &Budget) {
        // Zstandard's specification asks every decoder to allow this much.
        const USUAL_WINDOW: u64 = 8 << 20;
        self.max_window = budget.left().clamp(USUAL_WINDOW, DEFAULT_MAX_WINDOW_SIZE);
    }

    pub fn source(&self) -> Source<'_> {
        let (len, compressed_len) = (self.len, self.packed.len());
        Source::new(self, Access::Compressed { len, compressed_len, charged: &self.charged })
    }

    fn start(&self) -> io::Result<Run<S>> {
        let bytes = PackedBytes(SourceReader::new(self.packed.clone()));
        let mut packed =
            BufReader::with_capacity(self.packed.len().clamp(1, BLOCK as u64) as usize, bytes);
        let decoder = match self.method {
            BZIP2 => Decoder::Bzip2(BzDecoder::new(packed)),
            LZMA => {
                // A version, the length of the properties, and the properties: APPNOTE.TXT, 5.8.8.
                let mut header = [0; 9];
                packed.read_exact(&mut header)?;
                let [_, _, 5, 0, properties, dictionary @ ..] = header else {
                    return Err(io::Error::other("its LZMA header is malformed"));
                };
                let dictionary = u32::from_le_bytes(dictionary);
                let reader =
                    LzmaReader::new_with_props(packed, self.len, properties, dictionary, None);
                Decoder::Lzma(Box::new(reader?))
            }
            _ => {
                // The decoder aborts if it cannot get the memory for its window.
                let window = self.max_window.min(self.len) as usize;
                check_headroom(2 * window, window).map_err(Error::into_io)?;
                let mut frames = Box::new(FrameDecoder::new());
                frames.set_max_window_size(self.max_window);
                Decoder::Zstandard(frames, packed)
            }
        };
        Ok(Run { decoder, position: 0, head: Vec::new() })
    }

    fn read(&self, mut buffer: &mut [u8], mut offset: u64) -> io::Result<()> {
        let mut slot = lock(&self.run);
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
            run.fill(&mut skipped)?;
        }
        run.fill(buffer)?;
        *slot = Some(run);
        Ok(())
    }
}

impl<S: ReadAt> Run<S> {
    fn fill(&mut self, out: &mut [u8]) -> io::Result<()> {
        match &mut self.decoder {
            Decoder::Bzip2(decoder) => decoder.read_exact(out)?,
            Decoder::Lzma(decoder) => decoder.read_exact(out)?,
            Decoder::Zstandard(frames, packed) => fill_from_frames(frames, packed, out)?,
        }
        self.position += out.len() as u64;
        self.head.extend(out.iter().take(HEAD - self.head.len()));
        Ok(())
    }
}

/// Zstandard data is a series of frames, some of which may hold no data.
fn fill_from_frames(
    frames: &mut FrameDecoder,
    packed: &mut dyn BufRead,
    mut out: &mut [u8],
) -> io::Result<()> {
    use ruzstd::decoding::errors::ReadFrameHeaderError::SkipFrame;
    while !out.is_empty() {
        if frames.can_collect() != 0 {
            let len = frames.read(out)?;
            out = &mut out[len..];
        } else if !frames.is_finished() {
            let block = BlockDecodingStrategy::UptoBlocks(1);
            frames.decode_blocks(&mut *packed, block).map_err(io::Error::other)?;
        } else if packed.fill_buf()?.is_empty() {
            return Err(io::ErrorKind::UnexpectedEof.into());
        } else {
            match frames.reset(&mut *packed) {
                Err(FrameDecoderError::ReadFrameHeaderError(SkipFrame { length, .. })) => {
                    io::copy(&mut Read::take(&mut *packed, length.into()), &mut io::sink())?;
                }
                Err(FrameDecoderError::WindowSizeTooBig { requested, max }) => {
                    return Err(error!(
                        Limit,
                        "the member needs a Zstandard window of {requested} bytes; the limit is \
                         {max}, which a `max_bytes` below 128 MiB lowers"
                    )
                    .into_io());
                }
                outcome => outcome.map_err(io::Error::other)?,
            }
        }
    }
    Ok(())
}

impl<S: ReadAt> ReadAt for Unpacked<S> {
    fn size(&self) -> io::Result<u64> {
        Ok(self.len)
    }

    fn fill_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        if offset.saturating_add(buffer.len() as u64) > self.len {
            return Err(past_the_end(offset, buffer.len()));
        }
        self.read(buffer, offset).map_err(|error| {
            if Error::within(&error).is_some() {
                return error;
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
