//! Index arrays of either width.

/// An index array of a [`SparseMatrix`](crate::SparseMatrix). SciPy uses 32 bits where they are enough.
///
/// ```
/// let indices = ndnpy::Indices::from(vec![4, 0, 2]);
/// assert_eq!(indices.iter().map(|index| index as usize).collect::<Vec<_>>(), [4, 0, 2]);
/// assert_eq!((indices.len(), indices.is_empty()), (3, false));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Indices {
    /// NumPy's `int32`.
    I32(Vec<i32>),
    /// NumPy's `int64`.
    I64(Vec<i64>),
}

/// Runs the expression with the `Vec` of either width.
macro_rules! with_indices {
    ($indices:expr, |$values:ident| $work:expr) => {
        match $indices {
            Indices::I32($values) => $work,
            Indices::I64($values) => $work,
        }
    };
}
pub(super) use with_indices;

impl Indices {
    /// The number of indices.
    pub fn len(&self) -> usize {
        with_indices!(self, |values| values.len())
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The indices, whatever their width.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = i64> + '_ {
        (0..self.len()).map(|at| self.at(at))
    }

    #[inline]
    pub(super) fn at(&self, at: usize) -> i64 {
        match self {
            Self::I32(values) => values[at].into(),
            Self::I64(values) => values[at],
        }
    }

    /// Whether all of the first `len` lie in `0..limit`.
    pub(super) fn are_below(&self, len: usize, limit: usize) -> bool {
        // Without a sign, a negative index is a huge one, and one vectorized maximum finds both.
        let largest = match self {
            Self::I32(values) => {
                let largest =
                    values[..len].iter().fold(0, |largest, &index| largest.max(index as u32));
                i64::from(largest as i32) as u64
            }
            Self::I64(values) => {
                values[..len].iter().fold(0, |largest, &index| largest.max(index as u64))
            }
        };
        len == 0 || largest < limit as u64
    }
}

impl From<Vec<i32>> for Indices {
    fn from(values: Vec<i32>) -> Self {
        Self::I32(values)
    }
}

impl From<Vec<i64>> for Indices {
    fn from(values: Vec<i64>) -> Self {
        Self::I64(values)
    }
}

/// Takes the narrowest width that holds them all. An index that none holds is out of any range.
impl From<Vec<usize>> for Indices {
    fn from(values: Vec<usize>) -> Self {
        if values.iter().all(|&index| i32::try_from(index).is_ok()) {
            return Self::I32(values.into_iter().map(|index| index as i32).collect());
        }
        Self::I64(values.into_iter().map(|index| index.try_into().unwrap_or(i64::MAX)).collect())
    }
}
