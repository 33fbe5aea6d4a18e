//! The quick way for a table of numbers alone, with a whole row on every line and no quotes.
//!
//! The place of each value is then known beforehand, so threads can parse straight into the array.
//! At anything unusual this gives up, and leaves the result or the message to the general reader.

use std::thread;

use super::CsvOptions;
use super::cell::Cell;
use super::column::MAX_EXACT;
use super::layout::Layout;

/// The least text that is worth a thread.
const MIN_PIECE_LEN: usize = 1 << 20;

pub struct Table {
    /// Row after row, the bits of an `i64` or of an `f64`.
    pub items: Vec<u64>,
    /// For each column, which of the two it has.
    pub is_integer: Vec<bool>,
}

pub fn read(text: &str, layout: &Layout, options: &CsvOptions) -> Option<Table> {
    let has_flags =
        options.decimal_comma || options.thousands.is_some() || !options.text_columns.is_empty();
    if has_flags || !b",;|\t ".contains(&layout.delimiter) {
        return None;
    }
    let (pieces, width) =
        (split(text[layout.start..].trim_matches(['\r', '\n'])), layout.names.len());
    let len = pieces.iter().map(|&(_, rows)| rows).sum::<usize>().checked_mul(width)?;
    let mut items =
        bytemuck::try_zeroed_vec(Some(len).filter(|len| (1..=text.len()).contains(len))?).ok()?;

    let mut is_integer = vec![!layout.is_matrix; width];
    thread::scope(|scope| {
        let (mut rest, mut workers) = (&mut items[..], Vec::new());
        for (piece, rows) in pieces {
            let out = rest.split_off_mut(..rows * width)?;
            let work = move || parse_rows(piece, layout, options, out);
            workers.push(thread::Builder::new().spawn_scoped(scope, work).ok()?);
        }
        for worker in workers {
            is_integer.iter_mut().zip(worker.join().ok()??).for_each(|(all, own)| *all &= own);
        }
        Some(())
    })?;
    if is_integer.contains(&true) {
        for row in items.chunks_exact_mut(width) {
            for (item, _) in row.iter_mut().zip(&is_integer).filter(|(_, is_integer)| **is_integer)
            {
                *item = f64::from_bits(*item) as i64 as u64;
            }
        }
    }
    Some(Table { items, is_integer })
}

/// A run of whole lines for each core, and the number of its lines.
fn split(mut text: &str) -> Vec<(&str, usize)> {
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let (len, mut pieces) = (MIN_PIECE_LEN.max(text.len() / cores), Vec::new());
    while !text.is_empty() {
        let line_end = text.bytes().skip(len).position(|byte| byte == b'\n');
        let (piece, rest) = text.split_at(line_end.map_or(text.len(), |end| len + end + 1));
        // Counting in single bytes lets the compiler look at many at once.
        let count = |part: &[u8]| part.iter().map(|&byte| u8::from(byte == b'\n')).sum::<u8>();
        let breaks: usize = piece.as_bytes().chunks(128).map(count).map(usize::from).sum();
        pieces.push((piece, breaks + usize::from(rest.is_empty())));
        text = rest;
    }
    pieces
}

/// Fills `out` with floats, and tells for each column whether all of them were written as integers.
fn parse_rows(
    text: &str,
    layout: &Layout,
    options: &CsvOptions,
    out: &mut [u64],
) -> Option<Vec<bool>> {
    let (bytes, width, mut at) = (text.as_bytes(), layout.names.len(), 0);
    let ends_cell = |byte: &u8| *byte == layout.delimiter || *byte == b'\n' || *byte == b'\r';
    let mut is_integer = vec![!layout.is_matrix; width];
    for row in out.chunks_exact_mut(width) {
        let mut missing = 0;
        for (column, (item, is_integer)) in row.iter_mut().zip(&mut is_integer).enumerate() {
            let rest = bytes.get(at..)?;
            let (value, len) = match fast_float2::parse_partial::<f64, _>(rest) {
                Ok((value, len)) if rest.get(len).is_none_or(ends_cell) => (value, len),
                _ => {
                    let len = rest.iter().position(ends_cell).unwrap_or(rest.len());
                    match Cell::parse(&text[at..at + len], options) {
                        Cell::Integer(value) => (value as f64, len),
                        Cell::Float(value) => (value, len),
                        // Several spaces are one delimiter.
                        Cell::Missing if layout.delimiter != b' ' => {
                            missing += 1;
                            (f64::NAN, len)
                        }
                        _ => return None,
                    }
                }
            };
            let is_large = value.abs() >= MAX_EXACT as f64;
            if *is_integer || is_large {
                let is_whole =
                    !value.is_nan() && !rest[..len].iter().any(|byte| b".eEiI".contains(byte));
                if is_whole && is_large {
                    return None;
                }
                // Only a float keeps the sign of zero.
                *is_integer &= is_whole && value.to_bits() != (-0f64).to_bits();
            }
            *item = value.to_bits();
            at += len
                + match (&rest[len..], column + 1 == width) {
                    ([byte, ..], false) if *byte == layout.delimiter => 1,
                    ([] | [b'\n', ..], true) => 1,
                    ([b'\r', b'\n', ..], true) => 2,
                    _ => return None,
                };
        }
        if missing == width {
            return None;
        }
    }
    Some(is_integer)
}
