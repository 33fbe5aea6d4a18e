//! A sparse matrix as the one thing that its members make.

use std::path::Path;

use anyhow::Result;
use ndnpy::{AnySparse, Entry, Layout, Tree};

use crate::location::stem;
use crate::options::Limits;
use crate::terminal::{self, escape, tuple};

/// The matrix that these entries make, if they are its parts and nothing else.
pub fn only(tree: &Tree, entries: &[&Entry]) -> Option<AnySparse> {
    let is_all = |matrix: &AnySparse| {
        matrix.parts().count() == entries.len()
            && entries.iter().all(|entry| has_part(matrix, entry))
    };
    tree.sparse_matrices().into_iter().find(is_all)
}

pub fn has_part(matrix: &AnySparse, entry: &Entry) -> bool {
    matrix.parts().any(|part| part.file_name() == entry.file_name())
}

/// The matrix with its zeros.
pub fn dense(path: &Path, matrix: &AnySparse, limits: Limits) -> Result<Entry> {
    let array = matrix.read()?.into_dense()?;
    let name = if matrix.name().is_empty() { stem(path) } else { matrix.name().to_owned() };
    let entry = Entry::new(name, array.header().clone(), move || Ok(array.clone()));
    let tree = limits
        .max_bytes
        .into_iter()
        .fold(Tree::new(path, Layout::Single, [entry]), Tree::max_bytes);
    Ok(tree.entries()[0].clone())
}

/// A matrix that cannot be read is still a set of arrays, so that is only a warning.
pub fn read_or_warn(matrix: &AnySparse) -> Option<ndnpy::SparseEntries> {
    let warn = |error: ndnpy::Error| {
        terminal::warn(terminal::message(&error.into()) + "; it is taken member by member")
    };
    matrix.read().map_err(warn).ok()
}

/// The dtype of the values, and how many are stored.
pub fn values(matrix: &AnySparse) -> (String, usize) {
    matrix
        .data()
        .header()
        .map(|header| (header.dtype().to_string(), header.item_count()))
        .unwrap_or_default()
}

pub fn describe(matrix: &AnySparse) -> String {
    let ((dtype, stored), format, shape) = (values(matrix), matrix.format(), tuple(matrix.shape()));
    let name =
        if matrix.name().is_empty() { String::new() } else { format!("{}: ", matrix.name()) };
    let values = if stored == 1 { "value" } else { "values" };
    escape(format!("{name}sparse {format} matrix: {dtype} {shape}, {stored} stored {values}"))
}
