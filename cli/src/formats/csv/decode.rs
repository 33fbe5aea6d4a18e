//! Making the bytes of a run of rows, when they are read.

use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::anyhow;
use tempfile::SpooledTempFile;

use super::cell::Cell;
use super::rows::{Dialect, Field, Line, Rows};
use super::scan::{Piece, Scan};
use super::text::Text;
use super::threads;
use super::types::{Type, Types};
use crate::Result;
use crate::formats::dtypes;
use crate::formats::slabs::Slabs;

/// Enough rows that a slab has several pieces of text for each thread.
const SLAB_LEN_PER_THREAD: usize = 4 << 20;

pub struct Table {
    text: Text,
    dialect: Dialect,
    types: Types,
    rows: usize,
    row_size: usize,
    pieces: Vec<Piece>,
    numbers: Option<Mutex<SpooledTempFile>>,
}

impl Table {
    pub fn new(text: Text, dialect: Dialect, scan: Scan, types: Types) -> Self {
        let is_number = |column| matches!(types.get(column), Type::Integer | Type::Float);
        let has_only_numbers = types.width() == dialect.width && (0..types.width()).all(is_number);
        let numbers = scan.numbers.filter(|_| has_only_numbers).map(Mutex::new);
        let (rows, row_size) = (scan.rows, types.row_size());
        Self { text, dialect, types, rows, row_size, pieces: scan.pieces, numbers }
    }

    pub fn slabs(self: Arc<Self>) -> Slabs {
        let (rows, row_size) = (self.rows, self.row_size);
        let least_len =
            if self.numbers.is_some() { 0 } else { SLAB_LEN_PER_THREAD * threads::count() };
        Slabs::new(&[rows], &[least_len / row_size], row_size, move |ranges, out| {
            match &self.numbers {
                Some(numbers) => self.copy_numbers(numbers, ranges[0].start, out),
                None => self.parse_rows(ranges[0].clone(), out),
            }
        })
    }

    fn copy_numbers(
        &self,
        numbers: &Mutex<SpooledTempFile>,
        first_row: usize,
        out: &mut [u8],
    ) -> Result<()> {
        let mut numbers = numbers.lock().unwrap_or_else(PoisonError::into_inner);
        numbers.seek(SeekFrom::Start(first_row as u64 * self.row_size as u64))?;
        numbers.read_exact(out)?;
        let width = self.types.width();
        for column in (0..width).filter(|&column| self.types.get(column) == Type::Integer) {
            for item in out.as_chunks_mut().0.iter_mut().skip(column).step_by(width) {
                *item = (f64::from_ne_bytes(*item) as i64).to_ne_bytes();
            }
        }
        Ok(())
    }

    fn parse_rows(&self, rows: Range<usize>, mut out: &mut [u8]) -> Result<()> {
        let first = self.pieces.partition_point(|piece| piece.first_row + piece.rows <= rows.start);
        let mut jobs = Vec::new();
        for piece in self.pieces[first..].iter().take_while(|piece| piece.first_row < rows.end) {
            let start = rows.start.max(piece.first_row);
            let end = rows.end.min(piece.first_row + piece.rows);
            let (part, rest) = out.split_at_mut((end - start) * self.row_size);
            jobs.push((piece, start - piece.first_row, part));
            out = rest;
        }
        let parse = |(piece, skipped, part): (&Piece, usize, &mut [u8])| {
            let mut bytes = Vec::new();
            self.text.read(piece.offset, piece.len, &mut bytes)?;
            self.parse_piece(&bytes, skipped, part)
                .ok_or_else(|| anyhow!("the file was changed while it was read"))
        };
        threads::map(jobs, parse).into_iter().collect()
    }

    /// `None` if the text is no longer what the scan found.
    fn parse_piece(&self, bytes: &[u8], skipped: usize, out: &mut [u8]) -> Option<()> {
        let mut reader = Rows::new(str::from_utf8(bytes).ok()?, &self.dialect);
        let (mut row, width) = (Vec::new(), self.types.width());
        for _ in 0..skipped {
            while !matches!(reader.read(&mut row).ok()??, Line::Row) {}
        }
        for mut items in out.chunks_exact_mut(self.row_size) {
            while !matches!(reader.read(&mut row).ok()??, Line::Row) {}
            for (column, field) in row.get(..width)?.iter().enumerate() {
                let of = self.types.get(column);
                self.encode(field, of, items.split_off_mut(..of.size())?)?;
            }
        }
        Some(())
    }

    fn encode(&self, field: &Field<'_>, of: Type, item: &mut [u8]) -> Option<()> {
        let mut put = |bytes: [u8; 8]| item.copy_from_slice(&bytes);
        match (of, field.cell) {
            (Type::Float, cell) => put(cell.to_float()?.to_ne_bytes()),
            (Type::Integer, Cell::Integer(value)) => put(value.to_ne_bytes()),
            (Type::Unsigned, Cell::Integer(value)) => put(u64::try_from(value).ok()?.to_ne_bytes()),
            (Type::Unsigned, Cell::Unsigned(value)) => put(value.to_ne_bytes()),
            (Type::Bool, Cell::Bool(value)) => item[0] = value.into(),
            (Type::Text(len), _) => {
                let text = self.dialect.text(field);
                if text.len() > len && text.chars().count() > len {
                    return None;
                }
                dtypes::encode_text(text.chars(), item);
            }
            _ => return None,
        }
        Some(())
    }
}
