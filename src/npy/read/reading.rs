//! A query on a source: all that comes before and after the engine's part in a read. That is the
//! checksum, the temporary copy that some orders need, and leaving a stream at the end of the array.

use std::any::Any;
use std::sync::Arc;

use super::input::{Input, Visit};
use super::query::{Query, Wanted};
use crate::engine::{Part, ReadSettings, Selection, read_header};
use crate::error::{ErrorKind, Place, Result, error};
use crate::format::{DType, Header, Kind, signature};
use crate::geometry::Region;
#[cfg(feature = "npz")]
use crate::source::Checksum;
use crate::source::{Access, ReadAt, Source, spool};
use crate::sys::CacheLock;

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

/// Reads the header at the start of `input`.
#[inline]
pub(super) fn read_first_header(
    input: &dyn Input,
    place: Place,
    settings: ReadSettings,
    may_be_pickle: bool,
) -> Result<Query> {
    let found = Visit::run(input, settings.threads, |source, _| {
        read_header(&source, 0, &settings.budget).or_else(|error| {
            let may_be_pickle = may_be_pickle && error.kind() == ErrorKind::NotNpy;
            if may_be_pickle { bare_pickle_at(&source, 0, &place).ok_or(error) } else { Err(error) }
        })
    });
    let (header, data_offset) = found.map_err(|error| error.at(&place))?;
    let mut query = Query::new(header, data_offset, place, settings);
    query.is_bare_pickle = data_offset == 0;
    Ok(query)
}

/// As in NumPy, a bare pickle counts as a saved value. It gets the header of a 0-d object array.
pub(super) fn bare_pickle_at(
    source: &Source<'_>,
    start: u64,
    place: &Place,
) -> Option<(Header, u64)> {
    let mut front = [0; signature::PICKLE_LEN];
    let len =
        source.len().map_or(u64::MAX, |len| len.saturating_sub(start)).min(front.len() as u64);
    let front = &mut front[..len as usize];
    source.fill_at(front, start).ok()?;
    // A member that is no NPY file is another file, whatever it holds.
    if place.member.is_some() || !signature::is_pickle(front, place.path.as_deref()) {
        return None;
    }
    Some((Header::checked(DType::native(Kind::Object, 8), Vec::new(), false).ok()?, start))
}

/// Reads a whole array without a dataset, whose allocations would count for a small one.
#[inline]
pub(crate) fn read_once<T>(
    input: &dyn Input,
    place: Place,
    settings: ReadSettings,
    make: impl FnMut(&mut Part<'_>) -> Result<T>,
) -> Result<T> {
    read_whole(input, &read_first_header(input, place, settings, false)?, make)
}

#[inline]
pub(super) fn read_whole<T>(
    input: &dyn Input,
    query: &Query,
    make: impl FnMut(&mut Part<'_>) -> Result<T>,
) -> Result<T> {
    Visit::run(input, query.settings.threads, |source, shards| {
        let reading = Reading { query, source, shards, state: &ReadState::default() };
        keep_result(make, |consume| reading.read(Wanted::All, consume))
    })
}

type Spool = Arc<dyn ReadAt + Send + Sync>;

/// What a dataset learns from one read for the next. Offsets say which array of the file it is about.
#[derive(Default)]
pub(crate) struct ReadState {
    /// A copy of the data that starts at this offset, which stands in for the input.
    spool: CacheLock<Option<(u64, Spool)>>,
    /// Where a pickle starts and ends, once it has been read through.
    pub pickle: CacheLock<Option<(u64, u64)>>,
    /// The data offset of the array whose read found the CRC right. The CRC covers the whole file,
    /// so its other arrays need not check it again.
    #[cfg(feature = "npz")]
    verified_by: std::sync::OnceLock<u64>,
}

/// One pass over an array, in one read or many. If it covers the array, it ends by checking the CRC.
#[derive(Default)]
pub(crate) struct Pass {
    covers_array: bool,
    spool: Option<Spool>,
    #[cfg(feature = "npz")]
    checksum: Option<Checksum>,
    /// For a join that is covered, a pass over each shard.
    shards: Vec<Pass>,
}

/// The parts of a join, each of which has a CRC of its own.
pub(crate) trait Shards: Any {
    /// Begins a pass that covers each shard.
    fn begin(&self) -> Vec<Pass>;

    /// Calls `work` with the joined bytes, as those passes should read them.
    fn with_layers(
        &self,
        passes: &[Pass],
        work: &mut dyn FnMut(&dyn ReadAt) -> Result<()>,
    ) -> Result<()>;

    fn end(&self, passes: &[Pass]) -> Result<()>;
}

pub(crate) struct Reading<'a> {
    pub query: &'a Query,
    pub source: Source<'a>,
    pub shards: Option<&'a dyn Shards>,
    pub state: &'a ReadState,
}

impl Reading<'_> {
    /// Hands `consume` the part that is wanted.
    pub fn read(&self, wanted: Wanted<'_>, consume: Consume<'_>) -> Result<()> {
        self.try_read(wanted, consume).map_err(|error| self.query.explain(&self.source, error))
    }

    fn try_read(&self, wanted: Wanted<'_>, consume: Consume<'_>) -> Result<()> {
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
                if !selection.rows_follow_each_other() && query.keeps_copy {
                    self.allow_any_order()?;
                }
                rows = Some(indices);
                false
            }
            Wanted::Windows { starts, width } => {
                let len = selection.row_count()?;
                check_windows(starts, width, len)?;
                let goes_back = !selection.rows_follow_each_other()
                    || (matches!(self.source.access, Access::Stream(_)) && overlap(starts, width));
                if goes_back && query.keeps_copy {
                    self.allow_any_order()?;
                }
                sliced = selection.windows(width);
                (selection, rows) = (&sliced, Some(starts));
                false
            }
        };
        let pass = self.begin(covers_array);
        self.read_part(&pass, selection, rows, query.result_is_fortran(), consume)?;
        self.end(&pass, query.data_end())
    }

    /// Starts a series of reads that together cover the selection. `is_ascending` says whether each
    /// lies after the one before.
    pub fn begin_series(&self, is_ascending: bool) -> Result<Pass> {
        let copy = if is_ascending { Ok(None) } else { self.allow_any_order() };
        Ok(match copy.map_err(|error| self.query.explain(&self.source, error))? {
            Some(copy) => Pass { spool: Some(copy), ..Pass::default() },
            None => self.begin(!self.query.has_gaps),
        })
    }

    /// Fails if the input is known to end before the array does.
    pub fn check_reaches_end(&self) -> Result<()> {
        let reached = self.source.check_reaches(self.query.data_end());
        reached.map_err(|error| self.query.explain(&self.source, error))
    }

    /// One read of a series: a region of the selection, in C or Fortran order.
    pub fn read_region(
        &self,
        pass: &Pass,
        region: &Region,
        fortran: bool,
        consume: Consume<'_>,
    ) -> Result<()> {
        let selection = self.query.selection()?.narrow(region);
        self.read_part(pass, &selection, None, fortran, consume)
            .map_err(|error| self.query.explain(&self.source, error))
    }

    pub fn end_series(&self, pass: &Pass) -> Result<()> {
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
        query.check_cast(query.settings.rules.cast)?;
        self.with_layers(pass, &mut |source| {
            let mut part = Part::new(source, selection, query.data_end(), &query.settings)?;
            (part.rows, part.fortran) = (rows, fortran);
            consume(&mut part)?;
            source.check_unchanged(|| part.stored_len())
        })
    }

    pub fn begin(&self, covers_array: bool) -> Pass {
        let spool = self.spool();
        if !covers_array || spool.is_some() {
            return Pass { spool, ..Pass::default() };
        }
        Pass {
            covers_array,
            spool,
            #[cfg(feature = "npz")]
            checksum: self.checksum(),
            shards: self.shards.map(Shards::begin).unwrap_or_default(),
        }
    }

    #[cfg(feature = "npz")]
    fn checksum(&self) -> Option<Checksum> {
        let (crc, query) = (self.source.crc?, self.query);
        // Bytes after the array are in no read, so only the whole CRC covers them.
        let is_checked_anyway =
            self.source.checks_reads && self.source.len() == Some(query.data_end());
        let is_verified = self.state.verified_by.get().is_some_and(|&by| by != query.data_offset);
        (!is_checked_anyway && !is_verified)
            .then(|| Checksum::new(crc, &self.source, query.settings.threads))
    }

    /// Calls `work` with the source as this pass should read it.
    pub fn with_layers(
        &self,
        pass: &Pass,
        work: &mut dyn FnMut(Source<'_>) -> Result<()>,
    ) -> Result<()> {
        if let Some(copy) = &pass.spool {
            return work(Source::random(copy, self.query.data_end()));
        }
        if let (Some(shards), true) = (self.shards, pass.covers_array) {
            return shards
                .with_layers(&pass.shards, &mut |bytes| work(Source { bytes, ..self.source }));
        }
        #[cfg(feature = "npz")]
        if let Some(checksum) = &pass.checksum {
            return work(Source { bytes: &checksum.layer(self.source.bytes), ..self.source });
        }
        work(self.source)
    }

    /// Ends a pass over an array whose data ends at `data_end`.
    pub fn end(&self, pass: &Pass, data_end: u64) -> Result<()> {
        self.source.skip_to(data_end)?;
        if !pass.covers_array {
            return Ok(());
        }
        self.source.check_rest()?;
        #[cfg(feature = "npz")]
        if let Some(checksum) = &pass.checksum {
            checksum.verify(&self.source, &self.query.settings.budget)?;
            self.state.verified_by.get_or_init(|| self.query.data_offset);
        }
        self.shards.map_or(Ok(()), |shards| shards.end(&pass.shards))
    }

    fn spool(&self) -> Option<Spool> {
        if self.source.is_random() {
            return None;
        }
        let (data_offset, copy) = self.state.spool.lock().clone()?;
        (data_offset == self.query.data_offset).then_some(copy)
    }

    /// Copies the data out of a source that should only be read forwards.
    fn allow_any_order(&self) -> Result<Option<Spool>> {
        let mut copy = self.spool();
        if self.source.is_random() || copy.is_some() {
            return Ok(copy);
        }
        let query = self.query;
        query.selection()?.layout()?;
        let data = query.data_offset..query.data_end();
        self.pass_over_data(&mut |bytes| {
            copy = Some(spool(bytes, data.clone())?.into());
            Ok(())
        })?;
        if query.keeps_copy {
            *self.state.spool.lock() = copy.clone().map(|copy| (data.start, copy));
        }
        Ok(copy)
    }

    /// Has `copy` read all the data, and checks the CRC.
    pub fn pass_over_data(&self, copy: &mut dyn FnMut(&dyn ReadAt) -> Result<()>) -> Result<()> {
        let query = self.query;
        self.source.charge(&query.settings.budget, query.data_end(), query.header.data_len())?;
        let pass = self.begin(true);
        self.with_layers(&pass, &mut |source| copy(source.bytes))?;
        self.end(&pass, query.data_end())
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

fn check_windows(starts: &[usize], width: usize, len: usize) -> Result<()> {
    let Some(last) = len.checked_sub(width) else {
        return Err(error!(Slice, "a window of {width} is longer than axis 0, of length {len}"));
    };
    match starts.iter().find(|&&start| start > last) {
        Some(start) => Err(error!(
            Slice,
            "the window of {width} at {start} is out of range for axis 0, of length {len}"
        )),
        None => Ok(()),
    }
}

fn overlap(starts: &[usize], width: usize) -> bool {
    let mut starts = starts.to_vec();
    starts.sort_unstable();
    starts.windows(2).any(|pair| pair[1] - pair[0] < width)
}
