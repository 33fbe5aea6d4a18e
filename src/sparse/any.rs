//! The sparse matrices among the entries of a tree.

use std::collections::HashMap;

use num_complex::Complex;

use super::archive::read_shape;
use super::{SparseElement, SparseEntries, SparseMatrix};
use crate::element::WritableElement;
use crate::engine::plan::Cast;
use crate::error::{Result, error};
use crate::format::{DType, Header, Kind};
use crate::tree::{Entry, Tree};

const FORMATS: [&str; 5] = ["csr", "csc", "coo", "dia", "bsr"];
const PARTS: [&str; 10] = [
    "data",
    "format",
    "shape",
    "indices",
    "indptr",
    "row",
    "col",
    "coords",
    "offsets",
    "_is_array",
];

/// A sparse matrix whose dtype is known only at run time, from [`Tree::sparse_matrices`], which has
/// an example.
#[derive(Clone, Debug)]
pub struct AnySparse {
    name: String,
    format: String,
    shape: Vec<usize>,
    data: Header,
    /// With SciPy's name for each. The values come first.
    parts: Vec<(&'static str, Entry)>,
}

impl Tree {
    /// Each set of entries that is laid out as by SciPy's `save_npz`. A pickled matrix is one once it
    /// has been [unfolded](Self::unfold). Only headers and two tiny entries are read.
    ///
    /// ```
    /// use ndnpy::{SparseMatrix, SparseParts, Tree, write_npz};
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("graph.npz");
    /// let parts = SparseParts::Coo { coords: vec![vec![1, 1].into(), vec![2, 2].into()], data: vec![1u8, 4] };
    /// write_npz(&path, &SparseMatrix::new(&[2, 3], parts)?)?;
    ///
    /// let matrix = Tree::open(&path)?.sparse_matrices().remove(0);
    /// assert_eq!((matrix.name(), matrix.format(), matrix.shape()), ("", "coo", &[2, 3][..]));
    /// assert_eq!((matrix.data().header()?.shape(), matrix.parts().count()), (&[2][..], 5));
    ///
    /// let entries = matrix.read()?;
    /// assert_eq!(entries.indices().collect::<Vec<_>>(), [[1, 2]]);
    /// assert_eq!(entries.values_at(&[[0, 0], [1, 2]])?.as_bytes(), [0, 5]);
    /// assert_eq!(entries.into_dense()?.preview()?, "[[0 0 0]\n [0 0 5]]");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn sparse_matrices(&self) -> Vec<AnySparse> {
        let prefixes: Vec<&str> =
            self.entries().iter().filter_map(|entry| entry.name().strip_suffix("format")).collect();
        if prefixes.is_empty() {
            return Vec::new();
        }
        let by_name = self.entries().iter().map(|entry| (entry.name(), entry)).collect();
        let prefixes =
            prefixes.into_iter().filter(|prefix| prefix.is_empty() || prefix.ends_with('/'));
        prefixes.filter_map(|prefix| AnySparse::find(prefix, &by_name)).collect()
    }
}

impl AnySparse {
    fn find(prefix: &str, by_name: &HashMap<&str, &Entry>) -> Option<Self> {
        const TINY: u64 = 1024;
        let part = |name: &str| by_name.get(&*format!("{prefix}{name}")).copied();
        let tiny = |name| {
            let array = part(name)?.dataset().ok()?.cast(Cast::Checked);
            (array.header().data_len() <= TINY).then_some(array)
        };
        let data = part("data")?.header().ok()?.clone();
        let format =
            tiny("format")?.read().ok().filter(|format: &String| FORMATS.contains(&&**format))?;
        let shape = read_shape(&tiny("shape")?).ok()?;
        let parts =
            PARTS.into_iter().filter_map(|name| Some((name, part(name)?.clone()))).collect();
        Some(Self {
            name: prefix.strip_suffix('/').unwrap_or(prefix).to_owned(),
            format,
            shape,
            data,
            parts,
        })
    }

    /// What the names of its parts begin with, before a slash. It is empty if the matrix is the file.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// SciPy's name for the format, such as `"csr"`.
    pub fn format(&self) -> &str {
        &self.format
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The entry with the stored values, which include repeats and zeros.
    pub fn data(&self) -> &Entry {
        &self.parts[0].1
    }

    /// All the entries that it is made of.
    pub fn parts(&self) -> impl Iterator<Item = &Entry> {
        self.parts.iter().map(|(_, entry)| entry)
    }

    /// Reads and checks the matrix.
    ///
    /// # Errors
    ///
    /// If a part is missing or damaged, an index is out of range, or SciPy has no such dtype.
    pub fn read(&self) -> Result<SparseEntries> {
        let dtype: &DType = self.data.dtype();
        let entries = match (dtype.kind(), dtype.item_size()) {
            (Kind::Bool, _) => self.read_as::<bool>(),
            (Kind::Int, 1) => self.read_as::<i8>(),
            (Kind::Int, 2) => self.read_as::<i16>(),
            (Kind::Int, 4) => self.read_as::<i32>(),
            (Kind::Int, _) => self.read_as::<i64>(),
            (Kind::UInt, 1) => self.read_as::<u8>(),
            (Kind::UInt, 2) => self.read_as::<u16>(),
            (Kind::UInt, 4) => self.read_as::<u32>(),
            (Kind::UInt, _) => self.read_as::<u64>(),
            (Kind::Float, 4) => self.read_as::<f32>(),
            (Kind::Float, 8) => self.read_as::<f64>(),
            (Kind::Complex, 8) => self.read_as::<Complex<f32>>(),
            (Kind::Complex, 16) => self.read_as::<Complex<f64>>(),
            _ => Err(error!(DType, "a sparse matrix of {dtype} is not supported")),
        };
        entries.map_err(|error| error.at(&self.data().place_of_file()))
    }

    fn read_as<A: SparseElement + WritableElement>(&self) -> Result<SparseEntries> {
        let part =
            |name: &str| self.parts.iter().find(|(own, _)| *own == name).map(|(_, entry)| entry);
        let member = |name: &str| {
            part(name)
                .ok_or_else(|| error!(Name, "the sparse matrix has no member {name:?}"))?
                .dataset()
        };
        SparseEntries::of(SparseMatrix::<A>::from_members(&|name| part(name).is_some(), &member)?)
    }
}
