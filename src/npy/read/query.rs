//! A dataset's header, selection and settings: all of it but its input.

use std::borrow::Cow;
use std::io::ErrorKind;

use ndarray::SliceInfoElem;

use crate::engine::plan::{Assume, Cast};
use crate::engine::{ReadSettings, Selection, check_data_len};
use crate::error::{Error, Place, Result};
use crate::format::{Header, index_at};
use crate::geometry::{Grid, Region};
use crate::source::Source;

#[derive(Clone)]
pub(crate) struct Query {
    pub header: Header,
    pub data_offset: u64,
    pub settings: ReadSettings,
    pub place: Place,
    /// The order asked for.
    pub fortran: Option<bool>,
    /// The fields and slices asked for, to apply again to the next array in the file.
    steps: Vec<Step>,
    /// Builder methods cannot fail, so a wrong field or slice waits here for the read.
    selection: Result<Selection, Error>,
    /// The header of the last selection that was valid, unless that is the whole array as it is.
    selected: Option<Header>,
    /// Whether a slice has left items out.
    pub has_gaps: bool,
    /// Whether the file is what `pickle.dump` writes, so that the header is only made up.
    pub is_bare_pickle: bool,
    /// Whether a temporary copy that one read has made is kept for the next. A program may have
    /// thousands of shards open, so they keep none.
    pub keeps_copy: bool,
    /// For shards of several dtypes, the cast that joined them, and the error for a read that allows less.
    pub awaits_cast: Option<(Cast, Error)>,
}

#[derive(Clone)]
enum Step {
    Field(String),
    Slice(Vec<SliceInfoElem>),
}

/// Which part of the selection one read takes.
#[derive(Clone, Copy)]
pub(crate) enum Wanted<'a> {
    All,
    /// The few items that a preview shows.
    Preview,
    Slice(&'a [SliceInfoElem]),
    Rows(&'a [usize]),
    /// From each of `starts` on, `width` rows.
    Windows {
        starts: &'a [usize],
        width: usize,
    },
}

impl Query {
    #[inline]
    pub fn new(header: Header, data_offset: u64, place: Place, settings: ReadSettings) -> Self {
        let selection = Ok(Selection::whole(&header, data_offset));
        Self {
            header,
            data_offset,
            settings,
            place,
            fortran: None,
            steps: Vec::new(),
            selection,
            selected: None,
            has_gaps: false,
            is_bare_pickle: false,
            keeps_copy: true,
            awaits_cast: None,
        }
    }

    /// Applies the same fields, slices and settings to the next array in the file.
    pub fn move_to(&mut self, header: Header, data_offset: u64) {
        let whole = Selection::whole(&header, data_offset);
        self.selection = Ok(if self.settings.cells.is_some() { whole.unpickled() } else { whole });
        (self.header, self.data_offset, self.has_gaps) = (header, data_offset, false);
        self.apply_assumptions();
        std::mem::take(&mut self.steps).into_iter().for_each(|step| self.select(step));
    }

    pub fn select_field(&mut self, name: &str) {
        self.select(Step::Field(name.to_owned()));
    }

    pub fn select_slice(&mut self, slice: &[SliceInfoElem]) {
        self.select(Step::Slice(slice.to_vec()));
    }

    fn select(&mut self, step: Step) {
        if let Ok(before) = &self.selection {
            let after = match &step {
                Step::Field(name) => before.field(name),
                Step::Slice(slice) => before.slice(slice).inspect(|after| {
                    self.has_gaps |= after.count() < before.count();
                }),
            };
            self.selection = after;
            self.apply_assumptions();
        }
        self.steps.push(step);
    }

    pub fn assume(&mut self, assume: Assume) {
        self.settings.rules.assume(assume);
        self.apply_assumptions();
    }

    /// Changes the selected dtype, so that an `AnyArray` or a `LazyArray` made of it knows too.
    fn apply_assumptions(&mut self) {
        if let Ok(Selection { dtype, .. }) = &mut self.selection
            && let Cow::Owned(assumed) = self.settings.rules.interpret(dtype)
        {
            *dtype = assumed;
        }
        self.note_selected();
    }

    pub fn set_order(&mut self, fortran: bool) {
        self.fortran = Some(fortran);
        self.note_selected();
    }

    fn note_selected(&mut self) {
        if let Ok(selected) = self.selected_header() {
            self.selected = Some(selected);
        }
    }

    pub fn selected(&self) -> &Header {
        self.selected.as_ref().unwrap_or(&self.header)
    }

    pub fn selection(&self) -> Result<&Selection> {
        self.selection.as_ref().map_err(|error| error.clone().at(&self.place))
    }

    /// Fails if the array needs a cast beyond both its own and `allowed`.
    #[inline]
    pub fn check_cast(&self, allowed: Cast) -> Result<()> {
        match &self.awaits_cast {
            Some((needed, error)) if allowed.max(self.settings.rules.cast) < *needed => {
                Err(error.clone())
            }
            _ => Ok(()),
        }
    }

    pub fn is_all_selected(&self) -> Result<bool> {
        Ok(*self.selection()? == Selection::whole(&self.header, self.data_offset))
    }

    pub fn result_is_fortran(&self) -> bool {
        self.fortran.unwrap_or(self.header.fortran_order())
    }

    pub fn selected_header(&self) -> Result<Header> {
        let selection = self.selection()?;
        Header::checked(selection.dtype.clone(), selection.shape(), self.result_is_fortran())
    }

    pub fn is_pickled(&self) -> bool {
        self.header.dtype().has_objects() && self.settings.cells.is_none()
    }

    /// Where the data ends, unless it is a pickle.
    pub fn data_end(&self) -> u64 {
        self.data_offset + self.header.data_len()
    }

    /// Adds what only the header can tell: the size expected, or a value's index.
    pub fn explain(&self, source: &Source<'_>, error: Error) -> Error {
        let header = &self.header;
        let has_shrunk = error.io_error().is_some_and(|e| e.kind() == ErrorKind::UnexpectedEof);
        let input_len = if has_shrunk { source.bytes.size().ok() } else { error.input_len() };
        let too_short =
            input_len.and_then(|len| check_data_len(header, self.data_offset, len).err());
        let error = too_short.unwrap_or(error).locate(|offset| {
            let position =
                offset.saturating_sub(self.data_offset) / header.dtype().item_size().max(1) as u64;
            index_at(position, header.shape(), header.fortran_order())
        });
        error.at(&self.place)
    }
}

/// A selection cut into pieces, which are read one after the other.
pub(super) struct Pieces {
    grid: Grid,
    /// Whether the grid has the axes in reverse.
    is_reversed: bool,
    /// Whether each piece lies after the one before in the source.
    pub is_ascending: bool,
}

impl Pieces {
    /// `rows` rows of the first axis at a time.
    pub fn batches(selection: &Selection, rows: usize) -> Result<Self> {
        selection.row_count()?;
        let shape = selection.shape();
        let mut tile: Vec<usize> = shape.iter().map(|&len| len.max(1)).collect();
        tile[0] = rows;
        let (grid, is_ascending) = (Grid::new(shape, tile), selection.rows_follow_each_other());
        Ok(Self { grid, is_reversed: false, is_ascending })
    }

    /// At most `items` items at a time, in C or Fortran order.
    pub fn blocks(selection: &Selection, items: usize, fortran: bool) -> Self {
        let mut shape = selection.shape();
        if fortran {
            shape.reverse();
        }
        let is_ascending = selection.is_ascending(fortran);
        Self { grid: Grid::slabs(shape, items), is_reversed: fortran, is_ascending }
    }

    pub fn count(&self) -> usize {
        self.grid.count()
    }

    pub fn region(&self, number: usize) -> Region {
        let mut region = self.grid.region(number);
        if self.is_reversed {
            region.reverse();
        }
        region
    }
}
