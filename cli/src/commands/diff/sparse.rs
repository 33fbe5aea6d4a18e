//! Comparing two sparse matrices, in a time that depends on their entries and not on their shape.

use std::iter;

use ndarray::Order;
use ndnpy::{AnySparse, SparseEntries};

use super::tally::Tally;
use super::tolerance::Tolerance;
use super::values;
use super::verdict::Verdict;
use crate::Result;
use crate::matrix;

const BLOCK_LEN: usize = 1 << 16;

pub fn compare(
    [one, other]: [&AnySparse; 2],
    [a, b]: [&SparseEntries; 2],
    tolerance: Tolerance,
) -> Result<Verdict> {
    if one.shape() != other.shape() {
        return Ok(Verdict::shapes_differ(one.shape(), other.shape()));
    }
    let mut tally = Tally::new(&[stored_in_either(a, b).count()], Order::C);
    let mut indices = stored_in_either(a, b).peekable();
    let mut position = 0;
    while indices.peek().is_some() {
        let block: Vec<&[usize]> = indices.by_ref().take(BLOCK_LEN).collect();
        let (values_a, values_b) = (a.values_at(&block)?, b.values_at(&block)?);
        tally.add(&values::compare_arrays(&values_a, &values_b, tolerance)?, &[position]);
        position += block.len();
    }
    tally.locate_among(stored_in_either(a, b));
    let note = format!(
        " (the stored values of sparse matrices, {} {} and {} {})",
        one.format(),
        matrix::values(one).0,
        other.format(),
        matrix::values(other).0
    );
    Ok(Verdict::of_values(tally, &note))
}

/// In C order, and each index once.
fn stored_in_either<'a>(
    a: &'a SparseEntries,
    b: &'a SparseEntries,
) -> impl Iterator<Item = &'a [usize]> {
    let (mut a, mut b) = (a.indices().peekable(), b.indices().peekable());
    iter::from_fn(move || {
        let first = *a.peek().into_iter().chain(b.peek()).min()?;
        a.next_if_eq(&first);
        b.next_if_eq(&first);
        Some(first)
    })
}
