//! Comparing one entry with another.

use anyhow::Result;
use ndnpy::{DType, Kind};

use super::parts::{self, Side};
use super::tally::Tally;
use super::tolerance::Tolerance;
use super::values;
use super::verdict::Verdict;
use crate::blocks::{order_of, same_bytes};
use crate::input::has_objects;

/// With `are_copies`, both lie in saved dicts that have the same bytes.
pub fn compare(
    a: Side<'_>,
    b: Side<'_>,
    tolerance: Tolerance,
    are_copies: bool,
) -> Result<Verdict> {
    match (a.entry.is_array(), b.entry.is_array()) {
        (true, true) => {}
        (false, false) => {
            return Ok(Verdict::of_bytes(same_bytes(a.entry.bytes()?, b.entry.bytes()?)?));
        }
        _ => return Ok(Verdict::of_bytes(false)),
    }
    let (header, other) = (a.array()?.selected_header()?, b.array()?.selected_header()?);
    if header.shape() != other.shape() {
        return Ok(Verdict::shapes_differ(header.shape(), other.shape()));
    }
    let dtypes = format!("dtypes {} and {}", header.dtype(), other.dtype());
    let has_pickle = header.dtype().has_objects() || other.dtype().has_objects();
    let mut tally;
    if has_pickle && have_same_fields(header.dtype(), other.dtype()) {
        // A pickle has a shape of its own, which need not be that of the header.
        let (objects_a, objects_b) = (a.input.objects(a.entry)?, b.input.objects(b.entry)?);
        if objects_a.shape() != objects_b.shape() {
            return Ok(Verdict::shapes_differ(objects_a.shape(), objects_b.shape()));
        }
        tally = Tally::new(objects_a.shape(), order_of(&header));
        // Equal bytes are the only proof that two opaque objects are equal.
        let are_pickles =
            [a, b].iter().all(|side| has_objects(side.entry) && side.entry.pickle().is_none());
        if !(are_copies || are_pickles && same_bytes(a.entry.bytes()?, b.entry.bytes()?)?) {
            let differences = values::compare_objects(&objects_a, &objects_b, tolerance);
            tally.add(&differences, &vec![0; differences.ndim()]);
        }
    } else if !has_pickle && values::are_comparable(header.dtype(), other.dtype()) {
        tally = Tally::new(header.shape(), order_of(&header));
        parts::for_each(a, b, [&header, &other], &mut |a, b, origin| {
            if a != b {
                tally.add(&values::compare_arrays(a, b, tolerance)?, origin);
            }
            Ok(())
        })?;
    } else {
        return Ok(Verdict::different(format!("the {dtypes} hold different things")));
    }
    let note = if header.dtype() == other.dtype() { String::new() } else { format!(" ({dtypes})") };
    Ok(Verdict::of_values(tally, &note))
}

/// An empty table has no record that would show its names.
fn have_same_fields(a: &DType, b: &DType) -> bool {
    let has_match = |field: &ndnpy::Field| {
        b.field(field.name()).is_some_and(|other| have_same_fields(field.dtype(), other.dtype()))
    };
    a.kind() != Kind::Record
        || b.kind() != Kind::Record
        || (a.fields().len() == b.fields().len() && a.fields().iter().all(has_match))
}
