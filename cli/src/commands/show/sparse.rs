//! Printing a sparse matrix.

use std::io::Write;

use ndarray::Order;
use ndnpy::{AnyArray, Header};

use super::{Args, text};
use crate::Result;
use crate::array::{Array, index_at};
use crate::sparse::Matrix;
use crate::terminal::tuple;

/// NumPy prints no more values than this in full.
const MAX_DENSE: usize = 1000;
/// The entries that are listed from each end.
const EDGE_LEN: usize = 10;

/// A small matrix is printed with its zeros. The corners of a large one would show little else, so
/// its entries are listed.
pub fn show(matrix: &Matrix, args: &Args, out: &mut dyn Write) -> Result<()> {
    write!(out, "{}", matrix.description.text())?;
    let shape = &matrix.description.shape;
    let len = shape.iter().fold(1, |len: usize, &axis| len.saturating_mul(axis));
    if (1..=MAX_DENSE).contains(&len) {
        let indices: Vec<_> =
            (0..len).map(|position| index_at(position, shape, Order::C)).collect();
        let values = matrix.values_at(&indices)?;
        let header = Header::new(values.dtype().clone(), shape, Order::C)?;
        let dense = AnyArray::from_bytes(header, values.as_bytes())?;
        return Ok(write!(out, "\n{}", text(Array::new(dense.reader()), args)?)?);
    }
    let count = matrix.indices().len();
    let left_out = if args.all { 0..0 } else { EDGE_LEN..count.saturating_sub(EDGE_LEN) };
    for (number, index) in matrix.indices().enumerate() {
        if !left_out.contains(&number) {
            let value = matrix.values_at(&[index])?;
            let value = text(Array::new(value.reader()).slice(&[0.into()]), args)?;
            write!(out, "\n{}  {value}", tuple(index))?;
        } else if number == left_out.start {
            write!(out, "\n...")?;
        }
    }
    Ok(())
}
