//! The ZIP container around members that we pack and checksum ourselves.
//!
//! The zip crate has no call for that. So each member is started as usual, its bytes are written
//! underneath zip's encoder, and its length and CRC are then stated. [`check_bypass`] makes sure
//! that this works with whatever version of zip is in the build.

use std::io::{self, Cursor, Read, Seek, Write};
use std::sync::OnceLock;

use zip::write::{SimpleFileOptions, StreamWriter};
use zip::{CompressionMethod, System, ZipArchive, ZipWriter};

use super::compression::Packing;
use super::ledger::{Destination, Ledger};
use super::zip_error;
use crate::engine::BLOCK;
use crate::error::{Result, error};

pub(super) struct Container {
    zip: Zip,
    ledger: Ledger,
    /// The member that is being written.
    open: Option<String>,
}

enum Zip {
    /// Sizes and CRCs go back into each member's header.
    Seeking(Box<ZipWriter<Ledger>>),
    /// They follow each member, as when NumPy writes to a pipe.
    Streaming(Box<ZipWriter<StreamWriter<Ledger>>>),
}

macro_rules! with_zip {
    ($either:expr, $zip:ident => $work:expr) => {
        match $either {
            Zip::Seeking($zip) => $work,
            Zip::Streaming($zip) => $work,
        }
    };
}

#[allow(unsafe_code)]
fn write_underneath<W: Write + Seek>(zip: &mut ZipWriter<W>, bytes: &[u8]) -> io::Result<()> {
    // SAFETY: no memory is at stake, only a valid archive, which `check_bypass` has seen come out.
    unsafe { zip.get_mut() }.ok_or(io::ErrorKind::BrokenPipe)?.write_all(bytes)
}

#[allow(unsafe_code)]
fn state_contents<W: Write + Seek>(zip: &mut ZipWriter<W>, len: u64, crc: u32) -> Result<()> {
    // SAFETY: as above.
    unsafe { zip.set_file_metadata(len, crc) }.map_err(zip_error)
}

impl Container {
    /// With `seeking`, every destination must have a file.
    pub fn new(seeking: bool) -> Self {
        let ledger = Ledger::default();
        let zip = match seeking {
            true => Zip::Seeking(Box::new(ZipWriter::new(ledger.clone()))),
            false => Zip::Streaming(Box::new(ZipWriter::new_stream(ledger.clone()))),
        };
        Self { zip, ledger, open: None }
    }

    /// Starts a member of `len` bytes before packing, and returns the offset of its data.
    pub fn start(&mut self, name: &str, packing: Packing, len: Option<u64>) -> Result<u64> {
        // `DEFAULT` has a fixed date, so that the same arrays give the same bytes.
        let options = SimpleFileOptions::DEFAULT.system(System::Unix);
        let (options, most_packed) = match packing {
            Packing::Stored => {
                (options.compression_method(CompressionMethod::Stored).with_alignment(64), len)
            }
            #[cfg(feature = "compressed_npz")]
            Packing::Deflated(_) => (
                options.compression_method(CompressionMethod::Deflated),
                len.map(|len| len + len / 4),
            ),
        };
        let options = options.large_file(most_packed.is_none_or(|len| len >= u32::MAX.into()));
        with_zip!(&mut self.zip, zip => zip.start_file(name, options)).map_err(zip_error)?;
        self.open = Some(name.to_owned());
        Ok(self.ledger.entries().end())
    }

    /// Adds packed bytes to the member. A deflate stream must lack its final block, which zip's
    /// idle encoder adds.
    pub fn put(&mut self, bytes: &[u8], to: &mut Destination<'_>) -> Result<()> {
        let is_small = bytes.len() <= BLOCK / 4;
        if !is_small || self.ledger.entries().pending.len() > BLOCK {
            self.ledger.entries().drain(to)?;
        }
        let (done, outcome) = if is_small { (bytes.len(), Ok(())) } else { to.write(bytes) };
        self.ledger.entries().only_counting = !is_small;
        let counted = with_zip!(&mut self.zip, zip => write_underneath(zip, &bytes[..done]));
        self.ledger.entries().only_counting = false;
        Ok(outcome.and(counted)?)
    }

    pub fn commit(&mut self, len: u64, crc: u32) -> Result<()> {
        with_zip!(&mut self.zip, zip => state_contents(zip, len, crc))?;
        self.open = None;
        Ok(())
    }

    /// Takes back the member that was started and not committed, if there is one.
    pub fn abandon(&mut self, to: &mut Destination<'_>) -> Result<()> {
        let Some(name) = self.open.take() else { return Ok(()) };
        match (&mut self.zip, to.file) {
            (Zip::Seeking(zip), Some(file)) => {
                zip.abort_file().map_err(zip_error)?;
                Ok(self.ledger.entries().cut(file)?)
            }
            // The bytes are out. Leave them off the directory, and give them a CRC that no empty
            // member has, for readers that go by the members' own headers.
            (either, _) => with_zip!(either, zip => {
                state_contents(zip, 0, u32::MAX)?;
                zip.hide_file(&name).map_err(zip_error)
            }),
        }
    }

    pub fn finish(mut self, to: &mut Destination<'_>) -> Result<()> {
        self.abandon(to)?;
        with_zip!(self.zip, zip => zip.finish().map(drop)).map_err(zip_error)?;
        self.ledger.entries().drain(to)?;
        Ok(to.writer.flush()?)
    }
}

/// Writes a tiny archive of each kind and reads it with the zip crate alone, once in a process.
pub(super) fn check_bypass(packing: Packing) -> Result<()> {
    static WORKS: [OnceLock<bool>; 2] = [OnceLock::new(), OnceLock::new()];
    let works =
        || [true, false].into_iter().all(|seeking| round_trip(packing, seeking) == Some(true));
    match WORKS[usize::from(packing != Packing::Stored)].get_or_init(works) {
        true => Ok(()),
        false => Err(error!(
            Archive,
            "this version of the zip crate would write a broken archive; use zip 9.10"
        )),
    }
}

fn round_trip(packing: Packing, seeking: bool) -> Option<bool> {
    // As deflate: one stored block of one byte, and the final block that zip should add.
    let (packed, ending): (&[u8], &[u8]) = match packing == Packing::Stored {
        true => (b"x", b""),
        false => (b"\x00\x01\x00\xfe\xffx", b"\x03\x00"),
    };
    let mut bytes = Vec::new();
    let mut to = Destination { writer: &mut bytes, file: None };
    let mut container = Container::new(seeking);
    container.start("x", packing, Some(1)).ok()?;
    container.put(packed, &mut to).ok()?;
    container.commit(1, crc32fast::hash(b"x")).ok()?;
    container.finish(&mut to).ok()?;

    let mut archive = ZipArchive::new(Cursor::new(bytes)).ok()?;
    let mut member = archive.by_index_raw(0).ok()?;
    let mut found = Vec::new();
    member.read_to_end(&mut found).ok()?;
    Some(
        found == [packed, ending].concat()
            && member.size() == 1
            && member.crc32() == crc32fast::hash(b"x"),
    )
}
