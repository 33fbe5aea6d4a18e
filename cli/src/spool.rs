//! Temporary copies, which can be read in any order and many times.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use anyhow::Result;
use ndnpy::{Dataset, ReadAt, Window};

use crate::blocks::{block_items, blocks, order_of};

/// All copies share one file, so there may be more of them than the limit on open files. It is deleted
/// with the last.
static FILE: Mutex<Weak<File>> = Mutex::new(Weak::new());

/// Keeps what `fill` writes.
pub fn keep(fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<Window> {
    let mut shared = FILE.lock().unwrap_or_else(PoisonError::into_inner);
    let file = shared.upgrade().map_or_else(|| tempfile::tempfile().map(Arc::new), Ok)?;
    *shared = Arc::downgrade(&file);
    let start = file.size()?;
    fill(&mut Appender(&file))?;
    let whole = Window::new(file)?;
    Ok(whole.part(start, whole.len() - start)?)
}

pub fn copy_stream(mut stream: impl Read) -> Result<Window> {
    keep(
        |out| Ok(io::copy(&mut io::BufReader::with_capacity(1 << 20, &mut stream), out).map(drop)?),
    )
}

pub fn copy_array(array: &Dataset) -> Result<Dataset> {
    let header = array.selected_header()?;
    let data = keep(|out| {
        let mut blocks = blocks(array, order_of(&header), block_items(&header), true)?;
        blocks.try_for_each(|block| Ok(out.write_all(block?.as_bytes())?))
    })?;
    Ok(Dataset::from_raw(header, data)?)
}

/// Writes at the end of a file. On Windows, reading another copy in it moves its position.
struct Appender<'a>(&'a File);

impl Write for Appender<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.seek(SeekFrom::End(0))?;
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
