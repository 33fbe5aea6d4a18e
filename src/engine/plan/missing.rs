//! Plans for values that may be missing. In memory such a value has a flag in front of it. In a file it
//! is NaN, NaT, or an object that stands for nothing.

use super::{Cast, CastFailure, Context, Plan, Rules, Stated};
use crate::error::{Result, error, shorten};
use crate::format::{DType, Field, Kind};
use crate::sys::Buffer;

impl Stated {
    /// Says that a field has a flag in front of its `value`. The two make a record, which no attribute can state.
    pub fn optional(field: Vec<&'static str>, value: DType) -> Result<Self> {
        let flag = Field::new("is missing".to_owned(), DType::native(Kind::Bool, 1));
        let dtype = DType::packed_record(vec![flag, Field::new("value".to_owned(), value)])?;
        Ok(Self { field, dtype })
    }
}

/// `None` unless one side is a value with a flag.
pub(super) fn plan(from: &DType, to: &DType, context: Context<'_>) -> Option<Result<Plan>> {
    let flagged = if context.rules.writing { from } else { to };
    let [_, value] = flagged.fields() else { return None };
    let is_own = |stated: &Stated| stated.dtype == *flagged && stated.field == context.names();
    context.stated.iter().any(is_own).then(|| match context.rules.writing {
        true => drop_flags(value.dtype(), to, context),
        false => add_flags(from, value.dtype(), context),
    })
}

fn has_nan(dtype: &DType) -> bool {
    matches!(dtype.kind(), Kind::Float | Kind::BFloat16 | Kind::Complex)
}

fn lossy(from: &DType, to: &DType, context: Context<'_>) -> Result<Plan> {
    Plan::new(from, to, &Rules { cast: Cast::Lossy, ..*context.rules }, &[])
}

/// Tells for each of a number of items whether it is missing.
type Test = Box<dyn Fn(&[u8], usize) -> Result<Vec<bool>> + Send + Sync>;

fn test_for(from: &DType, value: &DType, context: Context<'_>) -> Result<Test> {
    let from = &*context.rules.interpret(from);
    Ok(if let Some(cells) = context.cells.filter(|_| from.kind() == Kind::Object).cloned() {
        // Among objects `None` is there to mark a gap, so a NaN stays itself where it can.
        let (size, keeps_nan) = (from.item_size(), has_nan(value));
        Box::new(move |items, _| {
            Ok(items.chunks(size).map(|cell| cells.is_missing(cell, keeps_nan)).collect())
        })
    } else if has_nan(from) {
        let widen = lossy(from, &DType::native(Kind::Float, 8), context)?;
        Box::new(move |items, count| {
            let floats = widen.convert(items, count)?;
            Ok(floats
                .as_chunks()
                .0
                .iter()
                .map(|&float| f64::from_ne_bytes(float).is_nan())
                .collect())
        })
    } else if from.is_time() {
        let nat = from.nat();
        Box::new(move |items, _| Ok(items.chunks(8).map(|item| item == nat).collect()))
    } else {
        Box::new(|_, count| Ok(vec![false; count]))
    })
}

fn add_flags(from: &DType, value: &DType, context: Context<'_>) -> Result<Plan> {
    // Integers with gaps are saved as floats, by pandas too.
    let are_integers = from.kind() == Kind::Float && matches!(value.kind(), Kind::Int | Kind::UInt);
    let least = if are_integers { Cast::Checked } else { Cast::Exact };
    let rules = Rules { cast: context.rules.cast.max(least), ..*context.rules };
    let inner = Plan::at(from, value, Context { rules: &rules, ..context })?;
    let test = test_for(from, value, context)?;
    let (from_size, size) = (from.item_size(), value.item_size());
    Ok(Plan::identity(from_size).then(1 + size, move |input, output, count| {
        let (mut values, mut start) = (Buffer::default(), 0);
        for run in test(input, count)?.chunk_by(bool::eq) {
            let places = output[start * (1 + size)..].chunks_mut(1 + size).take(run.len());
            if run[0] {
                places.for_each(|place| place[0] = 1);
            } else {
                let values = values.reuse(run.len(), size)?;
                let items = &input[start * from_size..][..run.len() * from_size];
                let outcome = inner.run(items, values, run.len());
                for (number, place) in places.enumerate() {
                    place[0] = 0;
                    place[1..].copy_from_slice(&values[number * size..][..size]);
                }
                outcome.map_err(|failure| CastFailure { item: start + failure.item, ..failure })?;
            }
            start += run.len();
        }
        Ok(())
    }))
}

fn drop_flags(value: &DType, to: &DType, context: Context<'_>) -> Result<Plan> {
    let inner = Plan::at(value, to, context)?;
    let marker = if has_nan(to) {
        let narrow = lossy(&DType::native(Kind::Float, 8), to, context)?;
        Some(narrow.convert(&f64::NAN.to_ne_bytes(), 1)?.to_vec())
    } else {
        to.is_time().then(|| to.nat().to_vec())
    };
    let (size, to_size, to) = (value.item_size(), to.item_size(), shorten(to));
    Ok(Plan::identity(1 + size).then(to_size, move |input, output, count| {
        let mut values = Buffer::zeroed(count, size)?;
        for (number, item) in input.chunks(1 + size).enumerate() {
            values[number * size..][..size].copy_from_slice(&item[1..]);
        }
        let outcome = inner.run(&values, output, count);
        let converted = outcome.as_ref().err().map_or(count, |failure| failure.item);
        for item in (0..converted).filter(|item| input[item * (1 + size)] != 0) {
            let Some(marker) = &marker else {
                let error =
                    error!(Value, "None does not fit {to}: only floats and times can be missing");
                return Err(CastFailure { item, error });
            };
            output[item * to_size..][..to_size].copy_from_slice(marker);
        }
        outcome
    }))
}
