//! A file of any format that is packed with gzip, bzip2, xz or Zstandard.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use ndnpy::{ReadAt, Window};
use ruzstd::decoding::StreamingDecoder;
use ruzstd::decoding::errors::{FrameDecoderError, ReadFrameHeaderError};

use crate::error::catch_panic;
use crate::location::extension;
use crate::options::Limits;
use crate::spool;

#[derive(Clone, Copy, Debug)]
pub enum Packing {
    Gzip,
    Bzip2,
    Xz,
    Zstandard,
}

impl Packing {
    pub fn of(file: &Window) -> io::Result<Option<Self>> {
        Ok(match file.read_range(0, file.len().min(10))?[..] {
            [0x1f, 0x8b, 8, ..] => Some(Self::Gzip),
            // The first block's signature tells it from text.
            [b'B', b'Z', b'h', b'1'..=b'9', 0x31, 0x41, 0x59, 0x26, 0x53, 0x59] => {
                Some(Self::Bzip2)
            }
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some(Self::Xz),
            // `pzstd` begins with a frame that is to be skipped.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                Some(Self::Zstandard)
            }
            _ => None,
        })
    }

    /// Unpacks all of it to a temporary file, which also checks every checksum.
    pub fn unpack(self, file: &Window, limits: Limits) -> Result<Window> {
        let packed = BufReader::with_capacity(1 << 16, file.clone());
        let window = spool::keep(|out| {
            let out = &mut Limited { out, len: 0, limits };
            catch_panic(|| match self {
                Self::Gzip => copy_gzip(packed, out),
                Self::Bzip2 => copy(bzip2::bufread::MultiBzDecoder::new(packed), out),
                Self::Xz => copy(lzma_rust2::XzReader::new(packed, true), out),
                Self::Zstandard => copy_zstandard(packed, out),
            })
        });
        let window = window.with_context(|| format!("cannot unpack it as {}", self.name()))?;
        Ok(Window::new(Unpacked { window, packed_size: file.len() })?)
    }

    fn name(self) -> &'static str {
        match self {
            Self::Gzip => "gzip",
            Self::Bzip2 => "bzip2",
            Self::Xz => "xz",
            Self::Zstandard => "Zstandard",
        }
    }
}

/// The name that the file had before it was packed.
pub fn inner_name(path: &Path) -> PathBuf {
    match &*extension(path) {
        "gz" | "gzip" | "bz2" | "xz" | "zst" | "zstd" => path.with_extension(""),
        _ => path.to_owned(),
    }
}

/// A decoder's errors count as damage, whatever their kind, unless the system reported them.
fn copy(mut decoder: impl Read, out: &mut Limited<'_>) -> Result<()> {
    let mut block = vec![0; 1 << 18];
    loop {
        match decoder.read(&mut block) {
            Ok(0) => return Ok(()),
            Ok(len) => out.write(&block[..len])?,
            Err(error) if error.raw_os_error().is_some() => return Err(error.into()),
            Err(error) => return Err(anyhow::Error::msg(error.to_string())),
        }
    }
}

fn copy_gzip(mut packed: impl BufRead, out: &mut Limited<'_>) -> Result<()> {
    loop {
        match packed.fill_buf()? {
            [] => return Ok(()),
            // Tapes and some tools pad the file with zeros.
            [0, ..] => packed.consume(1),
            _ => copy(flate2::bufread::GzDecoder::new(&mut packed), out)?,
        }
    }
}

fn copy_zstandard(mut packed: impl BufRead, out: &mut Limited<'_>) -> Result<()> {
    while !packed.fill_buf()?.is_empty() {
        let mut frame = match StreamingDecoder::new(&mut packed) {
            Err(FrameDecoderError::ReadFrameHeaderError(ReadFrameHeaderError::SkipFrame {
                length,
                ..
            })) => {
                io::copy(&mut packed.by_ref().take(length.into()), &mut io::sink())?;
                continue;
            }
            frame => frame.map_err(|error| anyhow::Error::msg(error.to_string()))?,
        };
        copy(&mut frame, out)?;
        let stated = frame.decoder.get_checksum_from_data();
        anyhow::ensure!(
            stated.is_none() || stated == frame.decoder.get_calculated_checksum(),
            "its checksum is wrong"
        );
    }
    Ok(())
}

struct Limited<'a> {
    out: &'a mut dyn Write,
    len: u64,
    limits: Limits,
}

impl Limited<'_> {
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.len += bytes.len() as u64;
        self.limits.check(self.len)?;
        Ok(self.out.write_all(bytes)?)
    }
}

/// Tells the library the packed size, by which it limits a pickle.
struct Unpacked {
    window: Window,
    packed_size: u64,
}

impl ReadAt for Unpacked {
    fn size(&self) -> io::Result<u64> {
        self.window.size()
    }

    fn fill_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        self.window.fill_at(buffer, offset)
    }

    fn request_cost(&self) -> usize {
        self.window.request_cost()
    }

    fn packed_size(&self) -> Option<u64> {
        Some(self.packed_size)
    }

    fn for_threads(&self) -> Option<Box<dyn ReadAt + Sync + '_>> {
        self.window.for_threads()
    }
}
