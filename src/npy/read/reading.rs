//! A query on a source: all that comes before and after the engine's part in a read. That is the
//! checksum, the temporary copy that some orders need, and leaving a stream at the end of the array.

use super::query::{Query, Wanted};
use crate::engine::{Part, Selection};
use crate::error::{Result, error};
use crate::geometry::Region;
#[cfg(feature = "npz")]
use crate::source::Checksum;
use crate::source::{ReadAt, Source, spool};

/// Makes the result of a read from its part.
pub(crate) type Consume<'a> = &'a mut dyn FnMut(&mut Part<'_>) -> Result<()>;

/// Runs a read and returns the value that `make` built in it. The value is passed around the read,
/// so that the read is not generic over its type and is compiled once.
pub(crate) fn keep_result<T>(
    mut make: impl FnMut(&mut Part<'_>) -> Result<T>,
    read: impl FnOnce(Consume<'_>) -> Result<()>,
) -> Result<T> {
    let mut result = None;
    read(&mut |part| make(part).map(|made| result = Some(made)))?;
    Ok(result.expect("a read that succeeds has made its result"))
}

/// What a reader learns from one read for the next. Offsets say which array of the file it is about.
#[derive(Default)]
pub(crate) struct ReadState {
    /// A copy of the data that starts at this offset, which stands in for the input.
    spool: Option<(u64, Box<dyn ReadAt + Send + Sync>)>,
    /// Where a pickle starts and ends, once it has been read through.
    pub pickle: Option<(u64, u64)>,
    /// The data offset of the array whose read found the CRC right. The CRC covers the whole file,
    /// so its other arrays need not check it again.
    #[cfg(feature = "npz")]
    verified_by: Option<u64>,
    /// Whether there will be no next read, so that a temporary copy of the data would be wasted.
    is_for_one_read: bool,
}

impl ReadState {
    /// For a source that can go back, however slowly.
    pub fn for_one_read() -> Self {
        Self { is_for_one_read: true, ..Self::default() }
    }
}

/// One pass over an array, in one read or many. If it covers the array, it ends by checking the CRC.
#[derive(Default)]
pub(crate) struct Pass {
    #[cfg(feature = "npz")]
    checksum: Option<Checksum>,
}

pub(crate) struct Reading<'a> {
    pub query: &'a Query,
    pub source: Source<'a>,
    pub state: &'a mut ReadState,
}

impl Reading<'_> {
    /// Hands `consume` the part that is wanted.
    pub fn read(&mut self, wanted: Wanted<'_>, consume: Consume<'_>) -> Result<()> {
        self.try_read(wanted, consume).map_err(|error| self.query.explain(&self.source, error))
    }

    fn try_read(&mut self, wanted: Wanted<'_>, consume: Consume<'_>) -> Result<()> {
        // A preview checks the CRC of a member up to this size, which takes no noticeable time.
        const CHECKED_IN_PREVIEW: u64 = 4 << 20;
        let query = self.query;
        let (mut selection, mut rows) = (query.selection()?, None);
        let sliced;
        let covers_array = match wanted {
            Wanted::All => !query.has_gaps,
            Wanted::Preview => query.data_end() <= CHECKED_IN_PREVIEW,
            Wanted::Slice(slice) => {
                sliced = selection.slice(slice)?;
                let before = std::mem::replace(&mut selection, &sliced);
                !query.has_gaps && sliced.count() == before.count()
            }
            Wanted::Rows(indices) => {
                check_rows(indices, selection.row_count()?)?;
                if !selection.rows_follow_each_other() {
                    self.allow_any_order()?;
                }
                rows = Some(indices);
                false
            }
        };
        let pass = self.begin(covers_array);
        self.read_part(&pass, selection, rows, query.result_is_fortran(), consume)?;
        self.end(&pass, query.data_end())
    }

    /// Starts a series of reads that together cover the selection. `is_ascending` says whether each
    /// lies after the one before.
    pub fn begin_series(&mut self, is_ascending: bool) -> Result<Pass> {
        if !is_ascending {
            self.allow_any_order().map_err(|error| self.query.explain(&self.source, error))?;
        }
        Ok(self.begin(!self.query.has_gaps))
    }

    /// One read of a series: a region of the selection, in C or Fortran order.
    pub fn read_region(
        &mut self,
        pass: &Pass,
        region: &Region,
        fortran: bool,
        consume: Consume<'_>,
    ) -> Result<()> {
        let selection = self.query.selection()?.narrow(region);
        self.read_part(pass, &selection, None, fortran, consume)
            .map_err(|error| self.query.explain(&self.source, error))
    }

    pub fn end_series(&mut self, pass: &Pass) -> Result<()> {
        let ended = self.end(pass, self.query.data_end());
        ended.map_err(|error| self.query.explain(&self.source, error))
    }

    fn read_part(
        &self,
        pass: &Pass,
        selection: &Selection,
        rows: Option<&[usize]>,
        fortran: bool,
        consume: Consume<'_>,
    ) -> Result<()> {
        let query = self.query;
        self.with_layers(pass, &mut |source| {
            let mut part = Part::new(source, selection, query.data_end(), &query.settings)?;
            (part.rows, part.fortran) = (rows, fortran);
            consume(&mut part)?;
            source.check_unchanged(|| part.stored_len())
        })
    }

    #[cfg_attr(not(feature = "npz"), expect(unused_variables))]
    pub fn begin(&self, covers_array: bool) -> Pass {
        #[cfg(feature = "npz")]
        if covers_array
            // Bytes after the array are in no read, so only the whole CRC covers them.
            && !(self.source.checks_reads && self.source.len() == Some(self.query.data_end()))
            && self.spool().is_none()
            && self.state.verified_by.is_none_or(|offset| offset == self.query.data_offset)
        {
            let threads = self.query.settings.threads;
            return Pass {
                checksum: self.source.crc.map(|crc| Checksum::new(crc, &self.source, threads)),
            };
        }
        Pass::default()
    }

    /// Calls `work` with the source as this pass should read it.
    #[cfg_attr(not(feature = "npz"), expect(unused_variables))]
    pub fn with_layers(
        &self,
        pass: &Pass,
        work: &mut dyn FnMut(Source<'_>) -> Result<()>,
    ) -> Result<()> {
        if let Some(copy) = self.spool() {
            return work(Source::random(copy, self.query.data_end()));
        }
        #[cfg(feature = "npz")]
        if let Some(checksum) = &pass.checksum {
            return work(Source { bytes: &checksum.layer(self.source.bytes), ..self.source });
        }
        work(self.source)
    }

    /// Ends a pass over an array whose data ends at `data_end`.
    #[cfg_attr(not(feature = "npz"), expect(unused_variables))]
    pub fn end(&mut self, pass: &Pass, data_end: u64) -> Result<()> {
        self.source.skip_to(data_end)?;
        #[cfg(feature = "npz")]
        if let Some(checksum) = &pass.checksum {
            checksum.verify(&self.source, &self.query.settings.budget)?;
            self.state.verified_by = Some(self.query.data_offset);
        }
        Ok(())
    }

    fn spool(&self) -> Option<&dyn ReadAt> {
        let (data_offset, copy) = self.state.spool.as_ref()?;
        (*data_offset == self.query.data_offset).then_some(&**copy)
    }

    /// Copies the data out of a source that should only be read forwards.
    fn allow_any_order(&mut self) -> Result<()> {
        if self.source.is_random() || self.spool().is_some() || self.state.is_for_one_read {
            return Ok(());
        }
        let query = self.query;
        query.selection()?.layout()?;
        let data = query.data_offset..query.data_end();
        self.source.charge(&query.settings.budget, data.end, query.header.data_len())?;
        let (pass, mut copy) = (self.begin(true), None);
        self.with_layers(&pass, &mut |source| {
            copy = Some((data.start, spool(source.bytes, data.clone())?));
            Ok(())
        })?;
        self.end(&pass, data.end)?;
        self.state.spool = copy;
        Ok(())
    }
}

fn check_rows(indices: &[usize], len: usize) -> Result<()> {
    match indices.iter().find(|&&index| index >= len) {
        Some(index) => {
            Err(error!(Slice, "row {index} is out of range for axis 0, of length {len}"))
        }
        None => Ok(()),
    }
}
