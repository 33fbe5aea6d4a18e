//! Conversions between dtypes: decided once, then run over blocks of bytes.

mod column;
mod float;
mod long_double;
mod missing;
mod number;
mod objects;
mod promote;
mod record;
mod rules;
mod scalar;
pub(crate) mod text;
pub(crate) mod time;

pub(crate) use column::{Column, Decoded, FloatType, Floats};
pub(crate) use float::{bf16_from_f32, f16_from_f32};
pub(crate) use long_double::LongDouble;
pub(crate) use objects::Cells;
pub(crate) use rules::{Rules, Stated};

use std::sync::Arc;

pub(crate) use crate::cast::{Assume, Cast};
use crate::error::{Error, Hint, Result, error, shorten};
use crate::format::{DType, Kind};
use crate::sys::{Buffer, simd};

/// A value that cannot be converted.
#[derive(Debug)]
pub struct CastFailure {
    /// The index of the value among the items that were being converted.
    pub(crate) item: usize,
    pub(crate) error: Error,
}

impl CastFailure {
    /// The error, with the position in the file that `position` gives for the item's index.
    pub(crate) fn at(self, position: impl FnOnce(usize) -> u64) -> Error {
        self.error.at_position(position(self.item))
    }
}

impl From<Error> for CastFailure {
    fn from(error: Error) -> Self {
        Self { item: 0, error }
    }
}

/// Converts a number of items. On a failure, those before it are converted.
type Kernel = Box<dyn Fn(&[u8], &mut [u8], usize) -> Result<(), CastFailure> + Send + Sync>;

/// A series of steps from items of one dtype to items of another. With no steps, it is the identity.
pub(crate) struct Plan {
    input_size: usize,
    /// Each step, with the size of the items that it makes.
    steps: Vec<(Kernel, usize)>,
}

/// What planning needs besides two dtypes: the rules, and which field they belong to.
#[derive(Clone, Copy)]
struct Context<'a> {
    rules: &'a Rules,
    stated: &'a [Stated],
    cells: Option<&'a Arc<dyn Cells>>,
    field: Option<&'a FieldPath<'a>>,
}

/// The names that lead to a nested field. It is a linked list, so that many fields under one long
/// name do not each copy that name.
struct FieldPath<'a> {
    name: &'a str,
    outer: Option<&'a FieldPath<'a>>,
}

impl Context<'_> {
    fn names(&self) -> Vec<&str> {
        let inner_first = std::iter::successors(self.field, |field| field.outer);
        let mut names: Vec<&str> = inner_first.map(|field| field.name).collect();
        names.reverse();
        names
    }

    /// The error that says that `from` cannot become `to`, and why, if there is more to say.
    fn mismatch(&self, from: &DType, to: &DType, why: &str) -> Error {
        let field = field_prefix(&self.names());
        let to = to.ml_dtypes_name().map_or_else(|| shorten(to), str::to_owned);
        let from = from.narrow().map_or_else(|| shorten(from), |narrow| narrow.name.to_owned());
        let separator = if why.is_empty() { "" } else { "; " };
        error!(DType, "{field}found dtype {from}, wanted {to}{separator}{why}")
    }

    /// The cast to use between two types that need at least `needed`.
    fn cast(&self, from: &DType, to: &DType, needed: Cast) -> Result<Cast> {
        let (asked, writing) = (self.rules.cast, self.rules.writing);
        if needed == Cast::Exact {
            return Ok(asked);
        }
        let stored = if writing { to } else { from };
        let is_stated = self.stated.iter().any(|stated| stated.covers(&self.names(), stored));
        // Whoever states how a field is stored expects the conversion, and floats to round.
        let cast = if is_stated { asked.max(Cast::Round) } else { asked };
        if cast >= needed {
            return Ok(cast);
        }
        // Few floats survive a narrowing unchanged, so `Checked` would only fail later.
        let advised =
            if needed == Cast::Checked && narrows(from, to) { Cast::Round } else { needed };
        Err(self.mismatch(from, to, "").with_hint(Hint::Cast(advised)))
    }
}

/// Whether floats become floats that may be too narrow for them.
fn narrows(from: &DType, to: &DType) -> bool {
    match (from.kind(), to.kind()) {
        (Kind::Complex, Kind::Float) => from.item_size() > 2 * to.item_size(),
        (Kind::Float | Kind::BFloat16 | Kind::Complex, to) => {
            matches!(to, Kind::Float | Kind::BFloat16 | Kind::Complex)
        }
        _ => false,
    }
}

/// The start of a message about a field, if there is one.
pub(crate) fn field_prefix(names: &[&str]) -> String {
    names.iter().map(|name| format!("field {:?}: ", shorten(name))).collect()
}

/// The hint for types that no cast connects.
pub(crate) fn no_cast_hint(stored: &DType) -> Hint {
    match stored.kind() {
        Kind::Record => Hint::Field,
        Kind::Object => Hint::ReadObjects,
        Kind::Text => Hint::Call("read text as `String`"),
        Kind::Bytes | Kind::Void => Hint::Call("read bytes as `ByteString`"),
        Kind::DateTime(_) => Hint::Call("read it as `DateTime64`"),
        Kind::TimeDelta(_) => Hint::Call("read it as `TimeDelta64`"),
        _ => Hint::Call("`AnyArray` holds any dtype"),
    }
}

impl Plan {
    #[inline]
    pub fn new(from: &DType, to: &DType, rules: &Rules, stated: &[Stated]) -> Result<Self> {
        Self::refuse_objects(from)?;
        if to.has_objects() {
            return Err(error!(DType, "no array converts to objects, which are pickles")
                .with_hint(Hint::Call("write an `Object` (feature `pickle`)")));
        }
        Self::at(from, to, Context { rules, stated, cells: None, field: None })
    }

    /// As [`Self::new`], for items whose objects have been unpickled.
    pub fn with_cells(
        from: &DType,
        to: &DType,
        rules: &Rules,
        stated: &[Stated],
        cells: &Arc<dyn Cells>,
    ) -> Result<Self> {
        Self::at(from, to, Context { rules, stated, cells: Some(cells), field: None })
    }

    pub fn refuse_objects(stored: &DType) -> Result<()> {
        if !stored.has_objects() {
            return Ok(());
        }
        Err(error!(DType, "the dtype {} holds pickled Python objects", shorten(stored))
            .with_hint(Hint::Unpickle))
    }

    fn at(from: &DType, to: &DType, context: Context<'_>) -> Result<Self> {
        if from == to {
            return Ok(Self::identity(from.item_size()));
        }
        if let Some(plan) = missing::plan(from, to, context) {
            return plan;
        }
        let plan = match (from.kind(), to.kind()) {
            (Kind::Record, Kind::Record) => Some(record::fields(from, to, context)?),
            (Kind::Subarray, _) | (_, Kind::Subarray) => Some(record::subarray(from, to, context)?),
            (Kind::Object, _) if to.kind() != Kind::Record => {
                context.cells.map(|cells| objects::plan(cells, from, to, *context.rules))
            }
            (Kind::DateTime(_) | Kind::TimeDelta(_), _)
            | (_, Kind::DateTime(_) | Kind::TimeDelta(_)) => time::plan(from, to, context)?,
            _ => match text::plan(from, to) {
                None => number::plan(from, to, context)?,
                text => text,
            },
        };
        plan.ok_or_else(|| {
            let hint = (!context.rules.writing).then(|| no_cast_hint(from));
            context.mismatch(from, to, "no cast converts between them").with_hint(hint)
        })
    }

    pub fn identity(item_size: usize) -> Self {
        Self { input_size: item_size, steps: Vec::new() }
    }

    fn then(
        mut self,
        item_size: usize,
        kernel: impl Fn(&[u8], &mut [u8], usize) -> Result<(), CastFailure> + Send + Sync + 'static,
    ) -> Self {
        self.steps.push((Box::new(kernel), item_size));
        self
    }

    /// Reverses every `width` bytes, if `wanted`.
    fn then_swap(self, width: usize, wanted: bool) -> Self {
        let swap = match width {
            _ if !wanted => return self,
            2 => swap::<2>,
            4 => swap::<4>,
            8 => swap::<8>,
            12 => swap::<12>,
            16 => swap::<16>,
            _ => return self,
        };
        let item_size = self.output_size();
        self.then(item_size, move |input, output, _| {
            swap(input, output);
            Ok(())
        })
    }

    pub fn is_identity(&self) -> bool {
        self.steps.is_empty()
    }

    pub fn input_size(&self) -> usize {
        self.input_size
    }

    pub fn output_size(&self) -> usize {
        self.steps.last().map_or(self.input_size, |&(_, size)| size)
    }

    /// The larger of the input and output sizes. It is at least 1, so that callers can divide by it.
    pub fn widest_item(&self) -> usize {
        self.input_size.max(self.output_size()).max(1)
    }

    /// Converts `count` items, or reports the first that does not fit.
    pub fn run(&self, input: &[u8], output: &mut [u8], count: usize) -> Result<(), CastFailure> {
        match &self.steps[..] {
            [] => output.copy_from_slice(input),
            [(only, _)] => only(input, output, count)?,
            _ => self.run_in_strips(input, output, count)?,
        }
        Ok(())
    }

    /// Converts a few items into new memory.
    pub fn convert(&self, input: &[u8], count: usize) -> Result<Buffer> {
        let mut output = Buffer::zeroed(count, self.output_size())?;
        self.run(input, &mut output, count).map_err(|failure| failure.error)?;
        Ok(output)
    }

    /// Runs all the steps on a few items at a time, so that the items stay in the fastest cache.
    fn run_in_strips(
        &self,
        input: &[u8],
        output: &mut [u8],
        count: usize,
    ) -> Result<(), CastFailure> {
        const STRIP: usize = 8 << 10;
        let widest = self.steps.iter().map(|&(_, size)| size).fold(self.widest_item(), usize::max);
        let strip = (STRIP / widest).max(1);
        let (mut previous, mut next) = (Buffer::default(), Buffer::default());
        for start in (0..count).step_by(strip) {
            let mut len = strip.min(count - start);
            let (mut size_before, mut outcome) = (self.input_size, Ok(()));
            for (number, &(ref kernel, size)) in self.steps.iter().enumerate() {
                let from = if number == 0 { &input[start * size_before..] } else { &previous[..] };
                let to = match number == self.steps.len() - 1 {
                    true => &mut output[start * size..][..len * size],
                    false => next.reuse(len, size)?,
                };
                // The items before a failure go on, because a later step may fail on one of them,
                // and the first failure is the one to report.
                if let Err(failure) = kernel(&from[..len * size_before], to, len) {
                    len = failure.item;
                    outcome = Err(CastFailure { item: start + len, ..failure });
                }
                std::mem::swap(&mut previous, &mut next);
                size_before = size;
            }
            outcome?;
        }
        Ok(())
    }
}

fn swap<const N: usize>(input: &[u8], output: &mut [u8]) {
    simd::widest(
        #[inline(always)]
        || {
            for (from, to) in input.as_chunks::<N>().0.iter().zip(output.as_chunks_mut::<N>().0) {
                *to = std::array::from_fn(|byte| from[N - 1 - byte]);
            }
        },
    );
}
