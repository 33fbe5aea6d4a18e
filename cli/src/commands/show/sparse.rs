//! Printing a sparse matrix.

use std::io::Write;

use anyhow::Result;
use ndnpy::{AnySparse, SparseEntries};

use super::{Args, text};
use crate::matrix::describe;
use crate::terminal::tuple;

/// NumPy prints no more values than this in full.
const MAX_DENSE: usize = 1000;
/// The entries that are listed from each end.
const EDGE_LEN: usize = 10;

/// A small matrix is printed with its zeros. The corners of a large one would show little else, so
/// its entries are listed.
pub fn show(
    matrix: &AnySparse,
    entries: SparseEntries,
    args: &Args,
    out: &mut dyn Write,
) -> Result<()> {
    write!(out, "{}", describe(matrix))?;
    let len = matrix.shape().iter().fold(1, |len: usize, &axis| len.saturating_mul(axis));
    if (1..=MAX_DENSE).contains(&len) {
        return Ok(write!(out, "\n{}", text(&entries.into_dense()?, args)?)?);
    }
    let count = entries.indices().len();
    let left_out = if args.all { 0..0 } else { EDGE_LEN..count.saturating_sub(EDGE_LEN) };
    for (number, index) in entries.indices().enumerate() {
        if !left_out.contains(&number) {
            let value = entries.values_at(&[index])?;
            let value = text(&value.reader().slice([0.into()]), args)?;
            write!(out, "\n{}  {value}", tuple(index))?;
        } else if number == left_out.start {
            write!(out, "\n...")?;
        }
    }
    Ok(())
}
