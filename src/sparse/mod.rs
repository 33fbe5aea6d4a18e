//! SciPy's sparse matrices and arrays, as `scipy.sparse.save_npz` stores them.

#[cfg(feature = "pickle")]
mod any;
mod archive;
mod convert;
#[cfg(feature = "pickle")]
mod entries;
mod indices;
mod validate;

use ndarray::{Array2, Array3};

#[cfg(feature = "pickle")]
pub use any::AnySparse;
pub use convert::SparseElement;
#[cfg(feature = "pickle")]
pub use entries::SparseEntries;
pub use indices::Indices;

use crate::error::WriteNpyError;

/// A sparse matrix or array: what SciPy's `load_npz` returns and `save_npz` takes.
///
/// Every index in it has been checked. As in SciPy, entries may be unsorted, and those with the same
/// index add up.
///
/// ```
/// use ndnpy::{SparseMatrix, SparseParts, read_npz, write_npz};
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("graph.npz");
///
/// let coords = vec![vec![1, 0, 1].into(), vec![2, 0, 2].into()];
/// let built = SparseMatrix::new(&[2, 3], SparseParts::Coo { coords, data: vec![0.5, 2.0, 1.0] })?;
/// write_npz(&path, &built.to_csr()?)?;
///
/// let matrix: SparseMatrix<f64> = read_npz(&path)?;
/// assert_eq!(matrix.triplets()?, [(0, 0, 2.0), (1, 2, 1.5)]);
/// assert_eq!(matrix.to_dense()?[[1, 2]], 1.5);
/// assert_eq!((matrix.shape(), matrix.nnz(), matrix.parts().format()), (&[2, 3][..], 2, "csr"));
///
/// // SciPy would load this as a `coo_array`, and not as a `coo_matrix`.
/// assert!(matrix.to_coo()?.with_array_class(true).is_array());
///
/// let SparseParts::Csc { data, .. } = matrix.to_csc()?.into_parts() else { unreachable!() };
/// assert_eq!(data, [2.0, 1.5]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct SparseMatrix<A> {
    shape: Vec<usize>,
    parts: SparseParts<A>,
    is_array: bool,
}

/// The arrays of a [`SparseMatrix`] in each of SciPy's formats, under SciPy's names. That type has an
/// example.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum SparseParts<A> {
    /// Compressed rows. A 1-d array counts as one row.
    Csr {
        /// Row `i` has the entries from `indptr[i]` up to `indptr[i + 1]`.
        indptr: Indices,
        /// The column of each entry.
        indices: Indices,
        /// The value of each entry.
        data: Vec<A>,
    },
    /// Compressed columns.
    Csc {
        /// Column `j` has the entries from `indptr[j]` up to `indptr[j + 1]`.
        indptr: Indices,
        /// The row of each entry.
        indices: Indices,
        /// The value of each entry.
        data: Vec<A>,
    },
    /// Coordinates, for any number of axes.
    Coo {
        /// For each axis, the index of each entry.
        coords: Vec<Indices>,
        /// The value of each entry.
        data: Vec<A>,
    },
    /// Diagonals.
    Dia {
        /// How far each diagonal lies above the main one.
        offsets: Indices,
        /// `data[[k, j]]` is at row `j - offsets[k]` and column `j`, if that is inside the matrix.
        data: Array2<A>,
    },
    /// Compressed rows of dense blocks.
    Bsr {
        /// As in CSR, for each row of blocks.
        indptr: Indices,
        /// The column of each block, counted in blocks.
        indices: Indices,
        /// The blocks, one after the other.
        data: Array3<A>,
    },
}

impl<A> SparseParts<A> {
    /// SciPy's name for the format, such as `"csr"`.
    pub fn format(&self) -> &'static str {
        match self {
            Self::Csr { .. } => "csr",
            Self::Csc { .. } => "csc",
            Self::Coo { .. } => "coo",
            Self::Dia { .. } => "dia",
            Self::Bsr { .. } => "bsr",
        }
    }
}

impl<A> SparseMatrix<A> {
    /// Checks the parts against the shape, and takes them without a copy.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Shape`](crate::ErrorKind::Shape) if their lengths do not suit, and [`WriteNpyError::FormatData`]
    /// for an index that is out of range.
    pub fn new(shape: &[usize], parts: SparseParts<A>) -> Result<Self, WriteNpyError> {
        validate::check(shape, &parts).map_err(WriteNpyError::from)?;
        Ok(Self { shape: shape.to_vec(), parts, is_array: shape.len() != 2 })
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The arrays, as they were stored.
    pub fn parts(&self) -> &SparseParts<A> {
        &self.parts
    }

    /// Returns the arrays, without a copy.
    pub fn into_parts(self) -> SparseParts<A> {
        self.parts
    }

    /// Whether SciPy loads it as an array, such as `csr_array`, rather than as a `csr_matrix`.
    pub fn is_array(&self) -> bool {
        self.is_array
    }

    /// Makes SciPy load it as an array, or as a matrix. What is not 2-d is always an array.
    #[must_use]
    pub fn with_array_class(self, is_array: bool) -> Self {
        Self { is_array: is_array || self.shape.len() != 2, ..self }
    }
}
