//! The entries of a sparse matrix in one order, whatever its format and dtype.

use std::io;

use super::{Indices, SparseElement, SparseMatrix, SparseParts};
use crate::element::WritableElement;
use crate::error::Result;
use crate::format::Header;
use crate::npy::{AnyArray, Dataset};
use crate::source::ReadAt;
use crate::sys::Plain;

/// The entries of an [`AnySparse`](crate::AnySparse) in C order. Those with the same index have been
/// summed, as SciPy does. [`Tree::sparse_matrices`](crate::Tree::sparse_matrices) has an example.
#[derive(Clone, Debug)]
pub struct SparseEntries {
    shape: Vec<usize>,
    /// The index of each entry, one after the other.
    indices: Vec<usize>,
    values: AnyArray,
}

impl SparseEntries {
    pub(super) fn of<A: SparseElement + WritableElement>(
        mut matrix: SparseMatrix<A>,
    ) -> Result<Self> {
        // This sorts far faster than comparing indices does, but takes memory for every row.
        if matches!(*matrix.shape(), [rows, _] if rows <= matrix.nnz()) {
            matrix = matrix.to_csr()?;
        }
        let SparseMatrix { shape, parts: SparseParts::Coo { coords, data }, .. } =
            matrix.to_coo()?
        else {
            unreachable!("`to_coo` gives coordinates")
        };
        let (indices, numbers) = number_entries(&coords, data.len())?;
        // Entries with the same index now have the same number, so a dense vector sums them.
        let numbered = SparseParts::Coo { coords: vec![numbers.into()], data };
        let sums = SparseMatrix::new(&[indices.len() / coords.len()], numbered)?.to_dense()?;
        Ok(Self { shape, indices, values: AnyArray::new(&sums)? })
    }

    /// The index of each entry.
    pub fn indices(&self) -> impl ExactSizeIterator<Item = &[usize]> {
        self.indices.chunks_exact(self.shape.len())
    }

    /// The values at some indices, as a 1-d array. They are zero where there is no entry.
    ///
    /// # Errors
    ///
    /// If memory runs out.
    pub fn values_at(&self, wanted: &[impl AsRef<[usize]>]) -> Result<AnyArray> {
        let (dtype, mut next) = (self.values.dtype(), 0);
        let mut bytes = vec![0; wanted.len() * dtype.item_size()];
        for (wanted, item) in
            wanted.iter().map(AsRef::as_ref).zip(bytes.chunks_exact_mut(dtype.item_size()))
        {
            // Indices mostly come in order, and then the search is spared.
            if self.index(next) != Some(wanted) {
                next = self.count_before(|index| index < wanted);
            }
            if self.index(next) == Some(wanted) {
                item.copy_from_slice(self.value(next));
                next += 1;
            }
        }
        AnyArray::from_parts(Header::checked(dtype.clone(), vec![wanted.len()], false)?, &bytes)
    }

    /// The matrix with its zeros, which take no memory until they are read: SciPy's `toarray`.
    ///
    /// # Errors
    ///
    /// If no array can have that many items.
    pub fn into_dense(self) -> Result<Dataset> {
        let header = Header::checked(self.values.dtype().clone(), self.shape.clone(), false)?;
        let len = header.data_len();
        Dataset::from_raw(header, Dense { entries: self, len })
    }

    fn index(&self, number: usize) -> Option<&[usize]> {
        self.indices.get(number * self.shape.len()..(number + 1) * self.shape.len())
    }

    fn value(&self, number: usize) -> &[u8] {
        let size = self.values.dtype().item_size();
        &self.values.as_bytes()[number * size..][..size]
    }

    fn count_before(&self, is_before: impl Fn(&[usize]) -> bool) -> usize {
        let (mut low, mut high) = (0, self.indices().len());
        while low < high {
            let middle = low.midpoint(high);
            (low, high) = if self.index(middle).is_some_and(&is_before) {
                (middle + 1, high)
            } else {
                (low, middle)
            };
        }
        low
    }
}

struct Dense {
    entries: SparseEntries,
    len: u64,
}

impl ReadAt for Dense {
    fn size(&self) -> io::Result<u64> {
        Ok(self.len)
    }

    fn fill_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        let (entries, end) = (&self.entries, offset + buffer.len() as u64);
        let size = entries.values.dtype().item_size() as u64;
        let start_of = |index: &[usize]| {
            size * index
                .iter()
                .zip(&entries.shape)
                .fold(0, |position, (&at, &len)| position * len as u64 + at as u64)
        };
        buffer.fill(0);
        for number in entries.count_before(|index| start_of(index) + size <= offset).. {
            let Some(start) = entries.index(number).map(start_of).filter(|&start| start < end)
            else {
                break;
            };
            let (from, to) = (start.max(offset), end.min(start + size));
            let value = &entries.value(number)[(from - start) as usize..(to - start) as usize];
            buffer[(from - offset) as usize..][..value.len()].copy_from_slice(value);
        }
        Ok(())
    }

    fn request_cost(&self) -> usize {
        0
    }
}

/// The distinct indices in C order, and for each entry the number of its index among them.
fn number_entries(coords: &[Indices], len: usize) -> Result<(Vec<usize>, Vec<i64>)> {
    let ndim = coords.len();
    let mut stored: Vec<usize> = zeros(len * ndim)?;
    for (axis, along) in coords.iter().enumerate() {
        let places = stored.iter_mut().skip(axis).step_by(ndim);
        places.zip(along.iter()).for_each(|(place, index)| *place = index as usize);
    }
    let index = |entry: usize| &stored[entry * ndim..][..ndim];
    let mut sorted: Vec<usize> = zeros(len)?;
    sorted.iter_mut().enumerate().for_each(|(entry, place)| *place = entry);
    sorted.sort_unstable_by_key(|&entry| index(entry));

    let (mut distinct, mut numbers) = (zeros(stored.len())?, zeros(len)?);
    distinct.clear();
    for (repeats, number) in sorted.chunk_by(|&a, &b| index(a) == index(b)).zip(0..) {
        distinct.extend_from_slice(index(repeats[0]));
        repeats.iter().for_each(|&entry| numbers[entry] = number);
    }
    Ok((distinct, numbers))
}

fn zeros<T: bytemuck::Pod>(len: usize) -> Result<Vec<T>> {
    Plain::NUMBER.build(len, |_| Ok(()))
}
