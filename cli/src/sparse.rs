//! An archive from SciPy's `save_npz`, seen as the one matrix that its members make.

use std::io::{Read, Seek};

use ndarray::{ArrayD, Order};
use ndnpy::{
    AnyArray, Cast, DType, FromNpz, Header, Indices, Kind, NpzReader, SparseElement, SparseMatrix,
    SparseParts, WritableElement,
};
use num_complex::Complex;

use crate::Result;
use crate::entry::Entry;
use crate::formats::{OpenArchive, with_reader};
use crate::input::Input;
use crate::terminal::{self, tuple};

const FORMATS: [&str; 5] = ["csr", "csc", "coo", "dia", "bsr"];
const PARTS: [&str; 10] = [
    "format",
    "shape",
    "data",
    "indices",
    "indptr",
    "row",
    "col",
    "coords",
    "offsets",
    "_is_array",
];

/// Whether the member belongs to the matrix. An archive may have others beside it.
pub fn is_part(entry: &Entry) -> bool {
    PARTS.contains(&&*entry.name)
}

/// What headers and two tiny members tell.
pub struct Description {
    pub format: String,
    pub shape: Vec<usize>,
    pub dtype: DType,
    /// The number of values in the file, with repeats and stored zeros.
    pub stored: usize,
}

impl Description {
    /// `None` unless the input is a sparse matrix.
    pub fn of(input: &Input) -> Option<Self> {
        with_reader!(input.archive()?, |npz| Self::read(npz))
    }

    fn read<R: Read + Seek>(npz: &NpzReader<R>) -> Option<Self> {
        const MAX_LEN: u64 = 1024;
        let tiny = |name| {
            let npy = npz.array(name).ok().filter(|npy| npy.header().data_len() <= MAX_LEN);
            npy.filter(|npy| !npy.header().dtype().has_objects()).map(|npy| npy.cast(Cast::Checked))
        };
        let format: String = tiny("format")?.read().ok()?;
        let shape: Vec<u64> = tiny("shape")?.read().ok()?;
        let data = npz.member("data").ok()?.header()?.clone();
        let shape = shape.into_iter().map(|len| len.try_into().ok()).collect::<Option<_>>()?;
        let (dtype, stored) = (data.dtype().clone(), data.len());
        FORMATS.contains(&&*format).then_some(Self { format, shape, dtype, stored })
    }

    pub fn text(&self) -> String {
        let Self { format, shape, dtype, stored } = self;
        let (shape, values) = (tuple(shape), if *stored == 1 { "value" } else { "values" });
        terminal::escape(format!(
            "sparse {format} matrix: {dtype} {shape}, {stored} stored {values}"
        ))
    }
}

/// The entries of a matrix in C order, with repeats summed, whatever its format.
pub struct Matrix {
    pub description: Description,
    /// The index of each entry, one after the other.
    indices: Vec<usize>,
    values: AnyArray,
}

impl Matrix {
    /// `None` unless the input is a sparse matrix. One that cannot be read is still an archive of
    /// arrays, so that is only a warning.
    pub fn of(input: &Input) -> Option<Self> {
        let (description, npz) = (Description::of(input)?, input.archive()?);
        let read = match (description.dtype.kind(), description.dtype.item_size()) {
            (Kind::Bool, _) => read::<bool>,
            (Kind::Int, 1) => read::<i8>,
            (Kind::Int, 2) => read::<i16>,
            (Kind::Int, 4) => read::<i32>,
            (Kind::Int, _) => read::<i64>,
            (Kind::UInt, 1) => read::<u8>,
            (Kind::UInt, 2) => read::<u16>,
            (Kind::UInt, 4) => read::<u32>,
            (Kind::UInt, _) => read::<u64>,
            (Kind::Float, 4) => read::<f32>,
            (Kind::Float, 8) => read::<f64>,
            (Kind::Complex, 8) => read::<Complex<f32>>,
            (Kind::Complex, 16) => read::<Complex<f64>>,
            _ => {
                let (path, dtype) = (input.path.display(), &description.dtype);
                terminal::warn(format!(
                    "{path}: a sparse matrix of {dtype} is taken member by member"
                ));
                return None;
            }
        };
        let warn = |error: crate::Failure| {
            terminal::warn(terminal::message(&error) + "; it is taken member by member")
        };
        let (indices, values) = read(npz).map_err(warn).ok()?;
        Some(Self { description, indices, values })
    }

    pub fn indices(&self) -> impl ExactSizeIterator<Item = &[usize]> {
        self.indices.chunks_exact(self.description.shape.len())
    }

    /// The values at some indices, which must come in C order. They are zero where there is no entry.
    pub fn values_at(&self, wanted: &[impl AsRef<[usize]>]) -> Result<AnyArray> {
        let (dtype, ndim) = (self.values.dtype(), self.description.shape.len());
        let index = |number: usize| self.indices.get(number * ndim..(number + 1) * ndim);
        let (size, mut next) = (dtype.item_size(), 0);
        let mut bytes = vec![0; wanted.len() * size];
        for (wanted, item) in wanted.iter().map(AsRef::as_ref).zip(bytes.chunks_exact_mut(size)) {
            // Doubling the stride finds a far entry quickly, and the next one at once.
            let is_before = |number| index(number).is_some_and(|own| own < wanted);
            while is_before(next) {
                let mut stride = 1;
                while is_before(next + 2 * stride - 1) {
                    stride *= 2;
                }
                next += stride;
            }
            if index(next) == Some(wanted) {
                item.copy_from_slice(&self.values.as_bytes()[next * size..][..size]);
            }
        }
        Ok(AnyArray::from_bytes(Header::new(dtype.clone(), &[wanted.len()], Order::C)?, &bytes)?)
    }
}

fn read<A: SparseElement + WritableElement>(
    archive: &OpenArchive,
) -> Result<(Vec<usize>, AnyArray)> {
    let mut matrix = with_reader!(archive, |npz| SparseMatrix::<A>::from_npz(npz))?;
    // This sorts far faster than comparing indices does, but takes memory for every row.
    if matches!(*matrix.shape(), [rows, _] if rows <= matrix.nnz()) {
        matrix = matrix.to_csr()?;
    }
    matrix = matrix.to_coo()?;
    let SparseParts::Coo { coords, data } = matrix.into_parts() else {
        unreachable!("`to_coo` gives coordinates")
    };
    let (indices, numbers) = number_entries(&coords, data.len())?;
    // With its number for its only coordinate, each entry is added to its repeats as SciPy would.
    let len = indices.len() / coords.len();
    let summed =
        SparseMatrix::new(&[len], SparseParts::Coo { coords: vec![numbers.into()], data })?;
    let values: ArrayD<A> = summed.to_dense()?;
    Ok((indices, AnyArray::new(&values)?))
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

    let (mut distinct, mut numbers) = (Vec::new(), zeros(len)?);
    distinct.try_reserve_exact(stored.len())?;
    for (repeats, number) in sorted.chunk_by(|&a, &b| index(a) == index(b)).zip(0..) {
        distinct.extend_from_slice(index(repeats[0]));
        repeats.iter().for_each(|&entry| numbers[entry] = number);
    }
    Ok((distinct, numbers))
}

fn zeros<T: Clone + Default>(len: usize) -> Result<Vec<T>> {
    let mut values = Vec::new();
    values.try_reserve_exact(len)?;
    values.resize(len, T::default());
    Ok(values)
}
