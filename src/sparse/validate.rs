//! Checking the parts of a sparse matrix. SciPy loads indices that are out of range without a word,
//! and its kernels then read and write wherever these point.

use std::collections::HashSet;

use super::indices::with_indices;
use super::{Indices, SparseParts};
use crate::error::{Result, error};
use crate::format::MAX_AXES;
use crate::format::literal::Tuple;

pub(super) fn check_shape(shape: &[usize]) -> Result<()> {
    if shape.len() > MAX_AXES {
        return Err(error!(Shape, "{} axes are over SciPy's limit of {MAX_AXES}", shape.len()));
    }
    if shape.iter().any(|&len| i64::try_from(len).is_err()) {
        return Err(error!(Shape, "the shape {} is too large for SciPy", Tuple(shape)));
    }
    Ok(())
}

pub(super) fn check<A>(shape: &[usize], parts: &SparseParts<A>) -> Result<()> {
    check_shape(shape)?;
    match (parts, shape) {
        (SparseParts::Csr { indptr, indices, data }, &[columns]) => {
            check_compressed(indptr, indices, data.len(), 1, columns)
        }
        (SparseParts::Csr { indptr, indices, data }, &[lines, limit])
        | (SparseParts::Csc { indptr, indices, data }, &[limit, lines]) => {
            check_compressed(indptr, indices, data.len(), lines, limit)
        }
        (SparseParts::Bsr { indptr, indices, data }, &[rows, columns]) => {
            let (blocks, height, width) = data.dim();
            if rows.checked_rem(height) != Some(0) || columns.checked_rem(width) != Some(0) {
                return Err(error!(
                    Shape,
                    "blocks of {height} by {width} do not fill the shape {}",
                    Tuple(shape)
                ));
            }
            check_compressed(indptr, indices, blocks, rows / height, columns / width)
        }
        (SparseParts::Dia { offsets, data }, [_, _]) => {
            check_len("offsets", offsets, data.nrows())?;
            let mut seen = HashSet::new();
            match offsets.iter().find(|&offset| !seen.insert(offset)) {
                Some(offset) => Err(error!(Value, "the diagonal {offset} is there twice")),
                None => Ok(()),
            }
        }
        (SparseParts::Coo { coords, data }, [_, ..]) if coords.len() == shape.len() => {
            coords.iter().zip(shape).enumerate().try_for_each(|(axis, (indices, &limit))| {
                let name = format!("coords[{axis}]");
                check_len(&name, indices, data.len())?;
                check_range(&name, indices, data.len(), limit)
            })
        }
        _ => Err(error!(
            Shape,
            "these {} parts cannot have the shape {}",
            parts.format(),
            Tuple(shape)
        )),
    }
}

/// For `lines` rows or columns, whose entries have indices below `limit`.
fn check_compressed(
    indptr: &Indices,
    indices: &Indices,
    entries: usize,
    lines: usize,
    limit: usize,
) -> Result<()> {
    check_len("indptr", indptr, lines.saturating_add(1))?;
    check_len("indices", indices, entries)?;
    // SciPy allows spare room after the last entry.
    let used = indptr.at(lines);
    if indptr.at(0) != 0
        || !with_indices!(indptr, |starts| starts.is_sorted())
        || used as u64 > entries as u64
    {
        return Err(error!(
            Value,
            "indptr must start at 0, never fall, and end at no more than the {entries} entries"
        ));
    }
    check_range("indices", indices, used as usize, limit)
}

fn check_len(name: &str, indices: &Indices, wanted: usize) -> Result<()> {
    match indices.len() {
        len if len == wanted => Ok(()),
        len => Err(error!(Shape, "{name} has {len} items, but should have {wanted}")),
    }
}

fn check_range(name: &str, indices: &Indices, len: usize, limit: usize) -> Result<()> {
    if indices.are_below(len, limit) {
        return Ok(());
    }
    let at = indices.iter().position(|index| index as u64 >= limit as u64).unwrap_or(0);
    Err(error!(
        Value,
        "{name}[{at}] is {}, which is out of range for a length of {limit}",
        indices.at(at)
    ))
}
