//! Repairing an NPY file, of one array or of several in a row.

use std::io::{self, Write};

use anyhow::{anyhow, bail};
use ndarray::Order;
use ndnpy::{
    DType, Dataset, Header, Hint, Kind, NpyReader, ReadAt, ReadNpyError, Window, WriteOptions,
};

use super::text::CHANGES;
use super::{Args, Report, counted};
use crate::Result;
use crate::blocks::lazy;
use crate::formats::detect::NPY_MAGIC;
use crate::formats::foreign::has_bytes;
use crate::terminal::{self, tuple};

/// An array as its header describes it. The offsets count from the start of the file.
pub struct Found {
    pub header: Header,
    /// As the header states it. [`Header`] forgets it for a shape on which the orders agree.
    pub is_fortran: bool,
    start: u64,
    pub data_start: u64,
    /// `None` for a pickle without an end.
    end: Option<u64>,
}

impl Found {
    pub fn at(file: &Window, start: u64) -> Result<Self, ReadNpyError> {
        let npy = NpyReader::from_source(file.part(start, file.len() - start)?)?;
        let text =
            String::from_utf8_lossy(&file.read_range(start, npy.data_offset())?).into_owned();
        let order = text.rsplit("fortran_order").next().unwrap_or_default();
        Ok(Self {
            header: npy.header().clone(),
            is_fortran: npy.header().fortran_order()
                || order.trim_start_matches(['\'', '"', ':', ' ']).starts_with("True"),
            start,
            data_start: start + npy.data_offset(),
            end: npy.data_end().ok().and_then(|end| end.checked_add(start)),
        })
    }

    /// Where it ends, if the file ends there too or goes on with another array or an archive.
    fn clean_end(&self, file: &Window) -> io::Result<Option<u64>> {
        let Some(end) = self.end.filter(|&end| end <= file.len()) else { return Ok(None) };
        let next = file.read_range(end, (file.len() - end).min(NPY_MAGIC.len() as u64))?;
        if next.starts_with(b"PK\x03\x04") {
            return Ok(Some(end));
        }
        // One or two bytes of the signature are as likely to be data.
        Ok((next.is_empty() || next.len() > 2 && NPY_MAGIC.starts_with(&next)).then_some(end))
    }
}

/// Whether every byte belongs to a whole array.
fn is_sound(file: &Window) -> io::Result<bool> {
    let mut start = 0;
    while let Ok(found) = Found::at(file, start) {
        match found.clean_end(file)? {
            Some(end) if end == file.len() => return Ok(true),
            Some(end) => start = end,
            None => break,
        }
    }
    Ok(false)
}

pub fn repair(file: &Window, args: &Args, report: &mut Report) -> Result<()> {
    let mut first_error = Found::at(file, 0).err();
    if is_sound(file)? {
        report.say("found no damage".into());
        return save(file, args, report);
    }
    let mut refusal = None;
    for change in CHANGES {
        let Some(undone) = change.undo(file, &args.output)? else { continue };
        let before = Window::open(undone.path())?;
        if is_sound(&before)? {
            report.say(format!("undid {}", change.name()));
            return save(&before, args, report);
        }
        if first_error.is_some() && Found::at(&before, 0).is_ok() {
            refusal = Some(change.name());
        }
    }
    if let Some(change) = refusal {
        bail!(
            "undoing {change} leaves the wrong length, so more has happened to the file, and its \
             values cannot be told; copy the original again, in binary mode"
        );
    }
    let Some(error) = first_error.take() else { return save(file, args, report) };
    let error = ndnpy::Error::from(error);
    Err(match error.hint() {
        _ if has_bytes(file, 0, NPY_MAGIC)? => {
            anyhow!("{}; `--dtype` and `--shape` give the data a new header", error.message())
        }
        Some(Hint::Repair) => {
            anyhow!("{}, but it has also been changed in some other way", error.message())
        }
        _ => error.into(),
    })
}

fn save(file: &Window, args: &Args, report: &mut Report) -> Result<()> {
    let mut out = args.saving.create(&args.output)?;
    let (mut start, mut number, mut saved) = (0, 0, 0);
    while start < file.len() {
        let found = match Found::at(file, start) {
            Ok(found) => found,
            Err(ReadNpyError::Io(error)) => return Err(error.into()),
            // Its members would pass for arrays, and its records for more of their rows.
            Err(_) if has_bytes(file, start, b"PK\x03\x04")? => {
                report.lose(format!("an archive, at bytes {start} to {}", file.len()));
                break;
            }
            Err(error) => {
                let (end, why) = (next_header(file, start + 1)?, terminal::message(&error.into()));
                report.lose(format!("arr_{number}, at bytes {start} to {end}: {why}"));
                (start, number) = (end, number + 1);
                continue;
            }
        };
        let end = match found.clean_end(file)? {
            Some(end) => end,
            None => end_of_damaged(file, &found)?,
        };
        let is_alone = number == 0 && end == file.len();
        let name = if is_alone { "the array".into() } else { format!("arr_{number}") };
        saved += u64::from(save_array(file, &found, end, &name, &mut out, report)?);
        (start, number) = (end, number + 1);
    }
    if saved == 0 {
        bail!("nothing can be saved; {}", report.lines.join("; "));
    }
    if number > 1 {
        report.say(format!("wrote {}", counted(saved, "array")));
    }
    Ok(out.finish()?)
}

/// A logger that was restarted goes on with a new array, wherever the last one broke off.
fn end_of_damaged(file: &Window, found: &Found) -> Result<u64> {
    let dtype = found.header.dtype();
    let is_whole_pickle = dtype.has_objects() && found.end.is_some();
    let end = next_header(file, found.end.filter(|_| is_whole_pickle).unwrap_or(found.data_start))?;
    let may_hold_files = matches!(dtype.kind(), Kind::Bytes | Kind::Void) || dtype.item_size() == 1;
    if end < file.len() && may_hold_files {
        bail!(
            "the header at byte {end} may begin another array, or be among the values of this one; \
             `--shape` takes all that follows for values"
        );
    }
    Ok(end)
}

/// Where the first valid header from `start` on begins, or else where the file ends.
fn next_header(file: &Window, start: u64) -> Result<u64> {
    const BLOCK: u64 = 1 << 20;
    // Each may claim to be megabytes long, so trying them all could take for ever.
    const MAX_FALSE_HEADERS: usize = 100;
    let (mut false_headers, mut block) = (0, Vec::new());
    let (mut base, mut len) = (start, 4096);
    while base < file.len() {
        block.resize((file.len() - base).min(len + NPY_MAGIC.len() as u64 - 1) as usize, 0);
        file.fill_at(&mut block, base)?;
        let is_magic =
            |&at: &usize| block[at] == NPY_MAGIC[0] && block[at..].starts_with(NPY_MAGIC);
        for offset in (0..block.len()).filter(is_magic).map(|at| base + at as u64) {
            if NpyReader::from_source(file.part(offset, file.len() - offset)?).is_ok() {
                return Ok(offset);
            }
            false_headers += 1;
            if false_headers > MAX_FALSE_HEADERS {
                bail!("the file has too many false headers to try them all");
            }
        }
        (base, len) = (base + len, BLOCK.min(2 * len));
    }
    Ok(file.len())
}

/// Writes what there is of an array whose bytes go up to `end`, and returns whether there was any.
fn save_array(
    file: &Window,
    found: &Found,
    end: u64,
    name: &str,
    out: &mut dyn Write,
    report: &mut Report,
) -> Result<bool> {
    let (header, len) = (&found.header, end - found.data_start);
    if header.dtype().has_objects() {
        let Some(own_end) = found.end.filter(|&own| own <= end) else {
            report.lose(format!("{name}: its pickle has no end, and a part of one has no value"));
            return Ok(false);
        };
        io::copy(&mut file.part(found.start, own_end - found.start)?, out)?;
        // Unpickling needs memory for all the values, and a repair must work at any size.
        report.say(format!(
            "note: {name} is a pickle, which was copied unread; `npy check` tells whether it loads"
        ));
        if own_end < end {
            report.lose(format!("{} after {name}, of no array", counted(end - own_end, "byte")));
        }
        return Ok(true);
    }
    let mut shape = header.shape().to_vec();
    if len != header.data_len() {
        let Some(new_shape) = fit_rows(found, len, name, report)? else { return Ok(false) };
        shape = new_shape;
    }
    write_array(header.dtype(), &shape, found.is_fortran, file.part(found.data_start, len)?, out)?;
    Ok(true)
}

/// The shape with as many whole rows as `len` bytes have. In Fortran order, those are columns.
fn fit_rows(
    found: &Found,
    len: u64,
    name: &str,
    report: &mut Report,
) -> Result<Option<Vec<usize>>> {
    let (header, mut shape) = (&found.header, found.header.shape().to_vec());
    let is_short = len < header.data_len();
    let axis = if found.is_fortran { shape.len().saturating_sub(1) } else { 0 };
    let row = if axis == 0 { "row" } else { "column" };
    let others = shape.iter().enumerate().filter(|&(own, _)| own != axis);
    let row_len = others
        .fold(header.dtype().item_size() as u64, |size, (_, &len)| size.saturating_mul(len as u64));
    if !is_short && (shape.is_empty() || row_len == 0) {
        bail!(
            "{len} bytes follow a header of shape {}, which has no rows to count them in; say what \
             they are with `--shape`",
            tuple(&shape)
        );
    }
    let (rows, rest) = (len / row_len, len % row_len);
    let stated = shape.get(axis).map_or(1, |&len| len as u64);
    if rows == 0 && is_short {
        report.lose(format!("{name}: its {} make no whole {row}", counted(len, "byte")));
        return Ok(None);
    }
    shape[axis] = usize::try_from(rows)?;
    let (kept, now) = (counted(rows, row), tuple(&shape));
    if is_short {
        report.say(format!("{name} is cut short: kept {kept} of {stated}, so its shape is {now}"));
        report.lose(format!("{}, from {row} {rows} on", counted(stated - rows, row)));
    } else if rows > stated {
        report.say(format!(
            "{name} has {kept} where its header counts {stated}, so its shape is {now}"
        ));
    }
    if rest != 0 {
        report
            .lose(format!("the last {} of {name}, less than a whole {row}", counted(rest, "byte")));
    }
    let item_size = len.checked_div(header.item_count() as u64).unwrap_or(0);
    let is_number = header.dtype().kind().is_number();
    if is_number
        && item_size * header.item_count() as u64 == len
        && matches!(item_size, 1 | 2 | 4 | 8 | 16)
    {
        report.say(format!(
            "note: the data would also fill the shape {} with items of {}; if the dtype is what is \
             wrong, repair it with `--dtype` instead",
            tuple(header.shape()),
            counted(item_size, "byte")
        ));
    }
    Ok(Some(shape))
}

/// Writes the start of `data` under the header that NumPy would give it.
pub fn write_array(
    dtype: &DType,
    shape: &[usize],
    is_fortran: bool,
    data: Window,
    out: &mut dyn Write,
) -> Result<()> {
    let header = Header::new(dtype.clone(), shape, Order::column_major(is_fortran))?;
    Ok(WriteOptions::new().write(out, &lazy(Dataset::from_raw(header, data)?)?)?)
}
