//! What a reader knows and has been told, apart from its input. None of this is generic.

use std::fmt;

use ndarray::SliceInfoElem;

use crate::engine::select::Selection;
use crate::engine::{Budget, Need, Part, ReadSettings, Source, check_data_len, read_header, spool};
use crate::error::{Cause, ErrorDetail, Place, Result, error};
use crate::format::{Header, index_at};
use crate::geometry::{Grid, Region};

pub(crate) type Consume<'a> = &'a mut dyn FnMut(&mut Part<'_>) -> Result<()>;

pub(crate) struct Query {
    pub header: Header,
    pub data_offset: u64,
    pub settings: ReadSettings,
    pub place: Place,
    /// The order asked for.
    pub fortran: Option<bool>,
    /// Builder methods cannot fail, so a wrong field or slice waits here for the read.
    selection: Result<Selection>,
    /// Whether a slice has left items out.
    has_gaps: bool,
    /// A copy that stands in for the input, once a read has needed one.
    spool: Option<Box<dyn Source + Send + Sync>>,
}

/// Which of the selection one read takes.
#[derive(Clone, Copy)]
pub(crate) enum Wanted<'a> {
    All,
    /// Any few items of it.
    Glimpse,
    Slice(&'a [SliceInfoElem]),
    Rows(&'a [usize]),
    /// One of the reads between [`Query::begin_series`] and [`Query::end_series`], in this order.
    Region(&'a Region, bool),
}

impl Query {
    pub fn new(source: &mut dyn Source, place: Place, settings: ReadSettings) -> Result<Self> {
        let (header, data_offset) =
            read_header(source, &settings.budget).map_err(|error| error.at(&place))?;
        Ok(Self::of(header, data_offset, place, settings))
    }

    pub fn of(header: Header, data_offset: u64, place: Place, settings: ReadSettings) -> Self {
        let selection = Ok(Selection::whole(&header, data_offset));
        Self {
            header,
            data_offset,
            settings,
            place,
            fortran: None,
            selection,
            has_gaps: false,
            spool: None,
        }
    }

    pub fn selection(&self) -> Result<&Selection> {
        self.selection.as_ref().map_err(|error| error.repeat().at(&self.place))
    }

    pub fn select_field(&mut self, name: &str) {
        if let Ok(selection) = &self.selection {
            self.selection = selection.field(name);
            self.apply_assumptions();
        }
    }

    /// So that an `AnyArray` or a `LazyArray` made from the selection knows them too.
    pub fn apply_assumptions(&mut self) {
        if let Ok(Selection { dtype, .. }) = &mut self.selection
            && let Some(bfloat16) = dtype.as_bfloat16().filter(|_| self.settings.rules.bfloat16)
        {
            *dtype = bfloat16;
        }
    }

    pub fn select_slice(&mut self, slice: &[SliceInfoElem]) {
        if let Ok(selection) = &self.selection {
            let count = selection.layout.count();
            self.selection = selection.slice(slice);
            self.has_gaps |= self.selection.as_ref().is_ok_and(|part| part.layout.count() < count);
        }
    }

    #[cfg(feature = "pickle")]
    pub fn is_all_selected(&self) -> Result<bool> {
        let (selection, all) =
            (self.selection()?, Selection::whole(&self.header, self.data_offset));
        Ok(selection.dtype == all.dtype && selection.layout == all.layout)
    }

    pub fn result_is_fortran(&self) -> bool {
        self.fortran.unwrap_or(self.header.fortran_order())
    }

    pub fn selected_header(&self) -> Result<Header> {
        let selection = self.selection()?;
        Header::new(selection.dtype.clone(), selection.layout.shape(), self.result_is_fortran())
    }

    pub fn data_end(&self) -> u64 {
        self.data_offset + self.header.data_len()
    }

    /// Hands `consume` the part that is wanted, and sees to all that comes before and after.
    pub fn read(
        &mut self,
        input: &mut dyn Source,
        wanted: Wanted<'_>,
        consume: Consume<'_>,
    ) -> Result<()> {
        match self.attempt(input, wanted, consume, false) {
            Err(error) if *error.cause() != Cause::Limit && input.retreat() => {
                self.attempt(input, wanted, consume, true)
            }
            outcome => outcome,
        }
        .map_err(|error| self.explain(error))
    }

    fn attempt(
        &mut self,
        input: &mut dyn Source,
        wanted: Wanted<'_>,
        consume: Consume<'_>,
        is_retry: bool,
    ) -> Result<()> {
        let (mut narrowed, mut rows, mut fortran) = (None, None, self.result_is_fortran());
        match wanted {
            Wanted::All | Wanted::Glimpse => {}
            Wanted::Slice(slice) => narrowed = Some(self.selection()?.slice(slice)?),
            Wanted::Region(region, order) => {
                (narrowed, fortran) = (Some(self.selection()?.narrow(region)), order)
            }
            Wanted::Rows(indices) => {
                let len = self.selection()?.row_count()?;
                if let Some(index) = indices.iter().find(|&&index| index >= len) {
                    return Err(error!(
                        Slice,
                        "row {index} is out of range for axis 0, of length {len}"
                    ));
                }
                if !self.selection()?.rows_follow_each_other() {
                    self.allow_any_order(input)?;
                }
                rows = Some(indices);
            }
        }
        let data_end = self.data_end();
        let selection = match &narrowed {
            Some(narrowed) => narrowed,
            None => self.selection.as_ref().map_err(ErrorDetail::repeat)?,
        };
        let whole = match wanted {
            Wanted::All => !self.has_gaps,
            Wanted::Slice(_) => {
                !self.has_gaps && selection.layout.count() == self.selection()?.layout.count()
            }
            // Checking so little takes no time that anyone would notice.
            Wanted::Glimpse => data_end <= 4 << 20,
            Wanted::Rows(_) | Wanted::Region(..) => false,
        };
        let source = self.spool.as_deref_mut().map_or(input, |spool| spool);
        if whole {
            source.start_checksum();
        }
        consume(&mut Part {
            source,
            selection,
            rows,
            fortran,
            whole,
            is_retry,
            data_end,
            settings: &self.settings,
        })?;
        match wanted {
            Wanted::Region(..) => Ok(()),
            _ => finish(source, data_end, whole, &self.settings.budget),
        }
    }

    /// Starts a series of reads that together cover the selection. `rises` says whether each lies
    /// after the one before.
    pub fn begin_series(&mut self, input: &mut dyn Source, rises: bool) -> Result<()> {
        if !self.has_gaps {
            input.start_checksum();
        }
        if rises {
            Ok(())
        } else {
            self.allow_any_order(input).map_err(|error| self.explain(error))
        }
    }

    pub fn end_series(&mut self, input: &mut dyn Source) -> Result<()> {
        if self.spool.is_some() {
            return Ok(());
        }
        finish(input, self.data_end(), !self.has_gaps, &self.settings.budget)
            .map_err(|error| self.explain(error))
    }

    /// Blocks of the selection that follow each other in the order given, and whether they rise.
    pub fn blocks(&self, most_items: usize, fortran: bool) -> Result<(Grid, bool)> {
        let layout = self.selection()?.layout.clone().in_order(fortran);
        Ok((Grid::slabs(layout.shape(), most_items), layout.is_ascending()))
    }

    fn allow_any_order(&mut self, input: &mut dyn Source) -> Result<()> {
        if input.is_random() || self.spool.is_some() {
            return Ok(());
        }
        crate::engine::plan::Plan::refuse_objects(self.header.dtype())?;
        let (end, budget) = (self.data_end(), &self.settings.budget);
        input.admit(Need { end, threaded: false, budget }, self.header.data_len())?;
        let copy = spool(input, self.data_offset..end)?;
        finish(input, end, true, budget)?;
        self.spool = Some(copy);
        Ok(())
    }

    /// Adds what only the header can tell: the size expected, or a value's index.
    pub fn explain(&self, error: ErrorDetail) -> ErrorDetail {
        let header = &self.header;
        let too_short =
            error.input_len().and_then(|len| check_data_len(header, self.data_offset, len).err());
        let error = too_short.unwrap_or(error).locate(|offset| {
            let position =
                offset.saturating_sub(self.data_offset) / header.dtype().item_size().max(1) as u64;
            index_at(position, header.shape(), header.fortran_order())
        });
        error.at(&self.place)
    }
}

fn finish(source: &mut dyn Source, data_end: u64, whole: bool, budget: &Budget) -> Result<()> {
    source.leave_at(data_end)?;
    if whole { source.verify(budget) } else { Ok(()) }
}

impl fmt::Debug for Query {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = f.debug_struct("NpyReader");
        out.field("header", &self.header).field("place", &self.place).finish_non_exhaustive()
    }
}
