//! Giving data the header that the user states, where it has none or a wrong one.

use std::str::FromStr;

use anyhow::{Context, anyhow, bail};
use ndnpy::{DType, Window};

use super::arrays::{Found, write_array};
use super::{Args, Report, counted};
use crate::Result;
use crate::formats::detect::NPY_MAGIC;
use crate::output::OrderFlag;
use crate::terminal::tuple;

/// The length of each axis. `None` is NumPy's -1: as many as there are.
#[derive(Clone)]
pub struct Shape(Vec<Option<usize>>);

impl FromStr for Shape {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim().trim_start_matches(['(', '[']).trim_end_matches([')', ']']);
        let len = |text: &str| match text.trim() {
            "-1" => Ok(None),
            text => text.parse().map(Some).map_err(|_| "expected lengths such as 100,3 or -1,3"),
        };
        let lens: Vec<_> =
            text.trim().split_terminator([',', 'x']).map(len).collect::<Result<_, _>>()?;
        if lens.iter().filter(|len| len.is_none()).count() > 1 {
            return Err("only one length can be -1");
        }
        Ok(Self(lens))
    }
}

pub fn repair(file: &Window, args: &Args, report: &mut Report) -> Result<()> {
    let found = Found::at(file, 0);
    let start = match (args.offset, &found) {
        (Some(offset), _) => offset,
        (None, Ok(found)) if found.header.dtype().has_objects() => {
            bail!("the data is a pickle, which no other header makes an array");
        }
        (None, Ok(found)) => found.data_start,
        (None, Err(error)) => data_start(file)?.ok_or_else(|| {
            anyhow!(
                "{}; if the data is sound, `--offset` says where it starts",
                ndnpy::Error::within(error).map(ndnpy::Error::message).unwrap_or_default()
            )
        })?,
    };
    let beyond = || anyhow!("the file has only {}", counted(file.len(), "byte"));
    let len = file.len().checked_sub(start).ok_or_else(beyond)?;
    let old = found.as_ref().ok().filter(|found| found.data_start == start);
    let dtype = args.dtype.as_ref().or(old.map(|old| old.header.dtype()));
    let dtype = dtype.context("the data has no header to tell its dtype; give `--dtype` too")?;
    if dtype.has_objects() || dtype.item_size() == 0 {
        bail!("raw data cannot have the dtype {dtype}");
    }
    let is_fortran = match args.order {
        Some(order) => matches!(order, OrderFlag::F),
        None => old.is_some_and(|old| old.is_fortran),
    };
    let lens = match (&args.shape, old) {
        (Some(Shape(lens)), _) => lens.clone(),
        (None, Some(old)) => old.header.shape().iter().copied().map(Some).collect(),
        (None, None) => vec![None],
    };
    let (shape, rest) = resolve(&lens, dtype, len, is_fortran)?;

    let mut out = args.saving.create(&args.output)?;
    write_array(dtype, &shape, is_fortran, file.part(start, len)?, &mut out)?;
    out.finish()?;
    let order = if is_fortran { "F" } else { "C" };
    report.say(format!(
        "the data now has the dtype {dtype}, the shape {} and the order {order}",
        tuple(&shape)
    ));
    if start != 0 && args.offset.is_some() && old.is_none() {
        report.lose(format!("the {} before the data", counted(start, "byte")));
    }
    if rest != 0 {
        report.lose(format!("the last {}, less than a whole row", counted(rest, "byte")));
    }
    Ok(())
}

/// Where the data starts in a file whose header, if it has one, cannot be parsed. `None` if it was
/// an NPY file once, but its frame is broken too.
fn data_start(file: &Window) -> Result<Option<u64>> {
    let front = file.read_range(0, file.len().min(16))?;
    let end = match front.strip_prefix(NPY_MAGIC) {
        Some(&[1, 0, low, high, ..]) => 10 + u64::from(u16::from_le_bytes([low, high])),
        Some(&[2 | 3, 0, a, b, c, d, ..]) => 12 + u64::from(u32::from_le_bytes([a, b, c, d])),
        _ => return Ok((!front.windows(5).any(|bytes| bytes == b"NUMPY")).then_some(0)),
    };
    Ok((end <= file.len() && file.read_range(end - 1, 1)? == b"\n").then_some(end))
}

/// The shape that `len` bytes have, and how many of them are left over.
fn resolve(
    lens: &[Option<usize>],
    dtype: &DType,
    len: u64,
    is_fortran: bool,
) -> Result<(Vec<usize>, u64)> {
    let size = lens
        .iter()
        .flatten()
        .try_fold(dtype.item_size() as u64, |size, &len| size.checked_mul(len as u64));
    let size = size.context("the shape is too large for any file")?;
    let with = |open: usize| lens.iter().map(|len| len.unwrap_or(open)).collect::<Vec<_>>();
    if !lens.contains(&None) {
        if size == len {
            return Ok((with(0), 0));
        }
        bail!(
            "the shape {} of {dtype} takes {size} bytes, but the data has {len}; a length of -1 in \
             `--shape` takes the rows that are there",
            tuple(&with(0))
        );
    }
    // Only along the slowest axis do the bytes that are missing leave the others in their places.
    let slowest = if is_fortran { lens.last() } else { lens.first() };
    match (len.checked_div(size), len.checked_rem(size)) {
        (Some(rows @ 1..), Some(rest)) if rest == 0 || slowest == Some(&None) => {
            Ok((with(usize::try_from(rows)?), rest))
        }
        _ => Err(anyhow!("the data has {len} bytes, which is no multiple of {size}")),
    }
}
