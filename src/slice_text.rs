//! NumPy's slices, as ndarray's.

use ndarray::SliceInfoElem;

use crate::error::{Result, error};

/// Resolves a slice in NumPy's notation and with NumPy's meaning, for an array of this shape. It may
/// have `...` and `None`, leave out the last axes, and reach beyond an axis.
///
/// ```
/// let matrix = ndnpy::Dataset::open("fixtures/example.npy")?;
/// let slice = ndnpy::numpy_slice("2:100, ::-1", matrix.shape())?;
/// assert_eq!(matrix.slice(slice).shape(), [2, 3]);
/// # Ok::<(), ndnpy::Error>(())
/// ```
///
/// # Errors
///
/// If the text is no slice, has too many axes, or has an index that is out of range.
pub fn numpy_slice(text: &str, shape: &[usize]) -> Result<Vec<SliceInfoElem>> {
    let parts: Vec<&str> = text.trim().split_terminator(',').map(str::trim).collect();
    let is_new_axis = |part: &str| matches!(part, "None" | "newaxis" | "np.newaxis");
    let given = parts.iter().filter(|&&part| part != "..." && !is_new_axis(part)).count();
    let Some(left_out) = shape.len().checked_sub(given) else {
        return Err(error!(Slice, "the slice has {given} axes, but the array has {}", shape.len()));
    };
    if parts.iter().filter(|&&part| part == "...").count() > 1 {
        return Err(error!(Slice, "a slice can have only one `...`"));
    }
    let mut lens = shape.iter();
    let mut slice = Vec::new();
    for part in parts {
        match part {
            "..." => slice.extend(lens.by_ref().take(left_out).map(|_| SliceInfoElem::from(..))),
            _ if is_new_axis(part) => slice.push(SliceInfoElem::NewAxis),
            _ => slice.push(on_axis(part, lens.next().map_or(0, |&len| len as i128))?),
        }
    }
    slice.extend(lens.map(|_| SliceInfoElem::from(..)));
    Ok(slice)
}

fn on_axis(text: &str, len: i128) -> Result<SliceInfoElem> {
    let malformed = || error!(Slice, "{text:?} is no index or start:stop:step");
    let number = |text: &str| {
        (!text.trim().is_empty()).then(|| text.trim().parse::<i64>().map(i128::from)).transpose()
    };
    let numbers: Vec<Option<i128>> =
        text.split(':').map(number).collect::<Result<_, _>>().map_err(|_| malformed())?;
    let (start, stop, step) = match numbers[..] {
        [Some(index)] if (-len..len).contains(&index) => {
            return Ok(SliceInfoElem::Index(index as isize));
        }
        [Some(index)] => {
            return Err(error!(Slice, "index {index} is out of range for an axis of length {len}"));
        }
        [_, _, Some(0)] => return Err(error!(Slice, "the step of a slice cannot be zero")),
        [start, stop] => (start, stop, 1),
        [start, stop, step] => (start, stop, step.unwrap_or(1)),
        _ => return Err(malformed()),
    };
    // As in NumPy, a negative bound counts from the end, and one out of range is clamped. With a
    // negative step, NumPy includes the higher bound and ndarray the lower, so both move up by one.
    let bound = |bound: i128| {
        let from_start = if bound < 0 { bound + len } else { bound };
        (from_start + i128::from(step < 0)).clamp(0, len)
    };
    let (low, high) = if step > 0 { (start, stop) } else { (stop, start) };
    let (start, end) = (low.map_or(0, bound) as isize, high.map_or(len, bound) as isize);
    let step = step.clamp(-len.max(1), len.max(1)) as isize;
    Ok(SliceInfoElem::Slice { start, end: Some(end.max(start)), step })
}
