//! Converting a sparse matrix to another format, to triplets, or to a dense array.

use ndarray::ArrayD;

use super::{Indices, SparseMatrix, SparseParts};
use crate::element::Element;
use crate::error::{ReadNpyError, Result, error};
use crate::format::check_shape;
use crate::format::literal::Tuple;
use crate::sys::out_of_memory;

/// A value of a [`SparseMatrix`] that can be converted: a number or a `bool`. It cannot be
/// implemented elsewhere. [`SparseMatrix`] has an example.
pub trait SparseElement: Element + Copy + Default + PartialEq + sealed::Sum {}

mod sealed {
    pub trait Sum {
        /// Adds as NumPy does: integers wrap around, and `bool`s are or-ed.
        fn sum(self, other: Self) -> Self;
    }
}

macro_rules! sparse_elements {
    ($($($type:ty),* => $sum:path;)*) => {$($(
        impl SparseElement for $type {}

        impl sealed::Sum for $type {
            fn sum(self, other: Self) -> Self {
                $sum(self, other)
            }
        }
    )*)*};
}

sparse_elements! {
    bool => std::ops::BitOr::bitor;
    i8, i16, i32, i64, u8, u16, u32, u64 => Self::wrapping_add;
    f32, f64 => std::ops::Add::add;
}

#[cfg(feature = "num-complex-0_4")]
sparse_elements! {
    num_complex::Complex<f32>, num_complex::Complex<f64> => std::ops::Add::add;
}

impl<A: SparseElement> SparseMatrix<A> {
    /// The number of stored entries: SciPy's `nnz`, but without the zeros that pad a diagonal.
    pub fn nnz(&self) -> usize {
        match &self.parts {
            SparseParts::Csr { indptr, .. } | SparseParts::Csc { indptr, .. } => {
                indptr.at(indptr.len() - 1) as usize
            }
            SparseParts::Coo { data, .. } => data.len(),
            _ => {
                let mut count = 0;
                self.for_each(|_, _| count += 1);
                count
            }
        }
    }

    /// The row, column and value of each stored entry, in the stored order, repeats included. A 1-d
    /// array counts as one row.
    ///
    /// # Errors
    ///
    /// If it has more than two axes, or memory runs out.
    pub fn triplets(&self) -> Result<Vec<(usize, usize, A)>, ReadNpyError> {
        let mut triplets = self
            .rows_and_columns()
            .and_then(|_| reserved(self.nnz()))
            .map_err(ReadNpyError::from)?;
        self.for_each_in_matrix(|row, column, value| triplets.push((row, column, value)));
        Ok(triplets)
    }

    /// The same entries by their coordinates, in the stored order: SciPy's `tocoo`.
    ///
    /// # Errors
    ///
    /// If memory runs out.
    pub fn to_coo(&self) -> Result<Self, ReadNpyError> {
        let (len, axes) = (self.nnz(), self.shape.iter());
        let coords = axes.map(|_| reserved::<usize>(len)).collect::<Result<Vec<_>>>();
        let (mut coords, mut data) =
            coords.and_then(|coords| Ok((coords, reserved(len)?))).map_err(ReadNpyError::from)?;
        self.for_each(|index, value| {
            coords.iter_mut().zip(index).for_each(|(indices, &index)| indices.push(index));
            data.push(value);
        });
        Ok(self.with_parts(SparseParts::Coo {
            coords: coords.into_iter().map(Indices::from).collect(),
            data,
        }))
    }

    /// The matrix in compressed rows, with the columns of each row sorted and repeats summed.
    ///
    /// # Errors
    ///
    /// If it has more than two axes, or memory runs out.
    pub fn to_csr(&self) -> Result<Self, ReadNpyError> {
        let (indptr, indices, data) = self.compress(false).map_err(ReadNpyError::from)?;
        Ok(self.with_parts(SparseParts::Csr { indptr, indices, data }))
    }

    /// The matrix in compressed columns, with the rows of each column sorted and repeats summed.
    ///
    /// # Errors
    ///
    /// If it is not 2-d, or memory runs out.
    pub fn to_csc(&self) -> Result<Self, ReadNpyError> {
        let compressed =
            if self.shape.len() == 2 { self.compress(true) } else { Err(self.no_matrix()) };
        let (indptr, indices, data) = compressed.map_err(ReadNpyError::from)?;
        Ok(self.with_parts(SparseParts::Csc { indptr, indices, data }))
    }

    /// All the values, zeros included: SciPy's `toarray`.
    ///
    /// # Errors
    ///
    /// If memory runs out. A small file can have any shape, so look at that first.
    pub fn to_dense(&self) -> Result<ArrayD<A>, ReadNpyError> {
        let zeros = check_shape(&self.shape, size_of::<A>())
            .and_then(|()| filled(self.shape.iter().product()));
        let mut values: Vec<A> = zeros.map_err(ReadNpyError::from)?;
        self.for_each(|index, value| {
            let at = index.iter().zip(&self.shape).fold(0, |at, (index, len)| at * len + index);
            values[at] = values[at].sum(value);
        });
        Ok(ArrayD::from_shape_vec(&*self.shape, values).expect("the shape was checked"))
    }

    fn with_parts(&self, parts: SparseParts<A>) -> Self {
        Self { shape: self.shape.clone(), parts, is_array: self.is_array }
    }

    fn rows_and_columns(&self) -> Result<(usize, usize)> {
        match self.shape[..] {
            [columns] => Ok((1, columns)),
            [rows, columns] => Ok((rows, columns)),
            _ => Err(self.no_matrix()),
        }
    }

    fn no_matrix(&self) -> crate::Error {
        error!(
            Shape,
            "an array of shape {} is no matrix; use `to_coo` or `to_dense`",
            Tuple(&self.shape)
        )
    }

    /// A counting sort by line, which is a row or a column, and then a sort of each line.
    fn compress(&self, by_columns: bool) -> Result<(Indices, Indices, Vec<A>)> {
        let (rows, columns) = self.rows_and_columns()?;
        let line_first = |row, column| if by_columns { (column, row) } else { (row, column) };
        let mut ends: Vec<usize> = filled(line_first(rows, columns).0.saturating_add(1))?;
        self.for_each_in_matrix(|row, column, _| ends[line_first(row, column).0 + 1] += 1);
        (1..ends.len()).for_each(|line| ends[line] += ends[line - 1]);
        let mut entries: Vec<(usize, A)> = filled(ends[ends.len() - 1])?;
        self.for_each_in_matrix(|row, column, value| {
            let (line, index) = line_first(row, column);
            entries[ends[line]] = (index, value);
            ends[line] += 1;
        });

        let (mut indices, mut data) = (reserved(entries.len())?, reserved(entries.len())?);
        let (mut indptr, mut start) = (ends, 0);
        for bound in &mut indptr {
            let end = std::mem::replace(bound, data.len());
            let line = &mut entries[start..end];
            line.sort_by_key(|&(index, _)| index);
            for repeats in line.chunk_by(|a, b| a.0 == b.0) {
                indices.push(repeats[0].0);
                data.push(
                    repeats[1..].iter().fold(repeats[0].1, |sum, &(_, value)| sum.sum(value)),
                );
            }
            start = end;
        }
        Ok((indptr.into(), indices.into(), data))
    }

    /// There must be one axis or two.
    fn for_each_in_matrix(&self, mut visit: impl FnMut(usize, usize, A)) {
        self.for_each(|index, value| match *index {
            [row, column] => visit(row, column, value),
            _ => visit(0, index[0], value),
        });
    }

    /// Visits the index and value of each stored entry.
    fn for_each(&self, mut visit: impl FnMut(&[usize], A)) {
        match &self.parts {
            SparseParts::Csr { indptr, indices, data } => {
                let first_axis = 2 - self.shape.len();
                for_each_compressed(indptr, indices, |row, column, at| {
                    visit(&[row, column][first_axis..], data[at])
                });
            }
            SparseParts::Csc { indptr, indices, data } => {
                for_each_compressed(indptr, indices, |column, row, at| {
                    visit(&[row, column], data[at])
                });
            }
            SparseParts::Bsr { indptr, indices, data } => {
                let (_, height, width) = data.dim();
                for_each_compressed(indptr, indices, |row, column, at| {
                    for ((down, across), &value) in
                        data.index_axis(ndarray::Axis(0), at).indexed_iter()
                    {
                        visit(&[row * height + down, column * width + across], value);
                    }
                });
            }
            SparseParts::Coo { coords, data } => {
                let mut index = vec![0; coords.len()];
                for (at, &value) in data.iter().enumerate() {
                    index
                        .iter_mut()
                        .zip(coords)
                        .for_each(|(index, axis)| *index = axis.at(at) as usize);
                    visit(&index, value);
                }
            }
            SparseParts::Dia { offsets, data } => {
                for (offset, diagonal) in offsets.iter().zip(data.outer_iter()) {
                    for (column, &value) in diagonal.iter().enumerate().take(self.shape[1]) {
                        let row = (column as i64)
                            .checked_sub(offset)
                            .and_then(|row| usize::try_from(row).ok());
                        // As in SciPy, a zero on a diagonal is padding and no entry.
                        if let Some(row) =
                            row.filter(|&row| row < self.shape[0] && value != A::default())
                        {
                            visit(&[row, column], value);
                        }
                    }
                }
            }
        }
    }
}

/// Visits the line, the index within it, and the position of each entry.
fn for_each_compressed(
    indptr: &Indices,
    indices: &Indices,
    mut visit: impl FnMut(usize, usize, usize),
) {
    for line in 0..indptr.len() - 1 {
        for at in indptr.at(line) as usize..indptr.at(line + 1) as usize {
            visit(line, indices.at(at) as usize, at);
        }
    }
}

fn reserved<T>(len: usize) -> Result<Vec<T>> {
    let mut values = Vec::new();
    values.try_reserve_exact(len).map_err(|_| out_of_memory(len, size_of::<T>()))?;
    Ok(values)
}

fn filled<T: Clone + Default>(len: usize) -> Result<Vec<T>> {
    let mut values = reserved(len)?;
    values.resize(len, T::default());
    Ok(values)
}
