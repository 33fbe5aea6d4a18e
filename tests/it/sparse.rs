//! Sparse matrices, against those that SciPy saved.

use ndarray::{Array2, ArrayD};
use ndnpy::{FromNpz, Indices, NpzReader, NpzWriter, SparseMatrix, SparseParts, ToNpz};

use crate::support::{fixture, native, read, says, unzip};

const SAVED: &[u8] = include_bytes!("../../fixtures/sparse_matrices.npz");

fn load(archive: &[u8]) -> Result<SparseMatrix<f64>, ndnpy::ReadNpzError> {
    SparseMatrix::from_npz(&NpzReader::from_bytes(archive).unwrap())
}

fn scipys(name: &str) -> SparseMatrix<f64> {
    load(&unzip(SAVED, &format!("{name}.npz"))).unwrap()
}

fn names() -> Vec<String> {
    let all = NpzReader::from_bytes(SAVED).unwrap().names().unwrap();
    let names: Vec<String> = all.into_iter().filter(|name| !name.contains('.')).collect();
    assert_eq!(names.len(), 17);
    names
}

#[test]
fn every_format_converts_as_in_scipy() {
    for name in names() {
        let (matrix, dense): (_, ArrayD<f64>) =
            (scipys(&name), read(&unzip(SAVED, &format!("{name}.npy"))));
        assert_eq!(
            (matrix.to_dense().unwrap(), matrix.is_array()),
            (dense.clone(), name.ends_with("array")),
            "{name}"
        );
        assert_eq!(matrix.to_coo().unwrap().to_dense().unwrap(), dense, "{name}");
        if dense.ndim() > 2 {
            says(matrix.to_csr(), &["(2, 3, 8)"]);
        } else if dense.ndim() == 2 {
            for (ours, form) in [(matrix.to_csr(), "csr"), (matrix.to_csc(), "csc")] {
                let (ours, theirs) = (ours.unwrap(), scipys(&format!("{name}.{form}")));
                assert_eq!(
                    (ours.parts().format(), ours.triplets().unwrap()),
                    (form, theirs.triplets().unwrap()),
                    "{name}"
                );
            }
            let mut sums = ArrayD::<f64>::zeros(dense.shape());
            matrix
                .triplets()
                .unwrap()
                .into_iter()
                .for_each(|(row, column, value)| sums[[row, column]] += value);
            assert_eq!(sums, dense);
        }
    }
}

#[test]
fn a_matrix_is_saved_as_the_members_that_scipy_saves() {
    for name in names() {
        let theirs = unzip(SAVED, &format!("{name}.npz"));
        let mut npz = NpzWriter::new(Vec::new());
        scipys(&name).to_npz(&mut npz).unwrap();
        let ours = npz.finish().unwrap();
        let members = NpzReader::from_bytes(&theirs).unwrap().names().unwrap();
        assert_eq!(NpzReader::from_bytes(&ours).unwrap().len(), members.len());
        for member in members.iter().map(|member| format!("{member}.npy")) {
            assert_eq!(unzip(&ours, &member), native(unzip(&theirs, &member)), "{name} {member}");
        }
    }
}

#[test]
fn every_index_is_checked() {
    let with = |name: &str, member: &str, values: &[i64]| {
        let old = NpzReader::from_bytes(unzip(SAVED, &format!("{name}.npz"))).unwrap();
        let mut npz = NpzWriter::new(Vec::new());
        npz.add_array(member, values).unwrap();
        let others = old.members().filter(|other| other.name() != member);
        others.for_each(|other| npz.copy_member(&old, other.name()).unwrap());
        load(&npz.finish().unwrap())
    };
    says(with("repeats_csr_matrix", "indices", &[0, 1, 4, 0, 0]), &["indices[2] is 4"]);
    says(with("repeats_csr_matrix", "indices", &[0, -1, 0, 0, 0]), &["indices[1] is -1"]);
    says(with("repeats_csr_matrix", "indices", &[0]), &["indices has 1"]);
    for indptr in [[0, 6, 5], [1, 1, 5], [0, 0, 6], [0, -1, 5]] {
        says(with("repeats_csr_matrix", "indptr", &indptr), &["indptr"]);
    }
    says(with("repeats_coo_matrix", "row", &[0, 0, 0, 0, 3]), &["is 3"]);
    says(with("padded_dia_matrix", "offsets", &[1, 1, 2]), &["twice"]);
    says(with("bsr_matrix", "shape", &[7, 8]), &["blocks of 3 by 2"]);
    says(with("csr_matrix", "shape", &[-6, 8]), &["shape", "-6"]);
    says(with("cube_array", "shape", &[1; 65]), &["65 axes"]);
    let far = with("padded_dia_matrix", "offsets", &[i64::MIN, i64::MAX, 0]).unwrap();
    assert_eq!(far.to_dense().unwrap().sum(), 33.0);
    let huge = with("repeats_coo_matrix", "shape", &[1 << 62, 1 << 62]).unwrap();
    assert!(huge.to_dense().is_err() && huge.to_csr().is_err());
    says(load(&std::fs::read(fixture("archives/stored.npz")).unwrap()), &["no sparse matrix"]);
    let parts = SparseParts::Dia { offsets: vec![0].into(), data: Array2::<f64>::zeros((2, 2)) };
    says(SparseMatrix::new(&[2, 2], parts), &["offsets"]);
}

#[test]
fn the_parts_are_given_without_a_copy() {
    let matrix = scipys("wide_array");
    let SparseParts::Csr { data, indices: Indices::I64(_), .. } = matrix.parts() else { panic!() };
    let address = data.as_ptr();
    assert!(
        matches!(matrix.into_parts(), SparseParts::Csr { data, .. } if data.as_ptr() == address)
    );
}

#[test]
fn a_member_of_the_callers_is_never_taken_for_part_of_an_older_matrix() {
    let folder = crate::support::folder();
    let path = folder.path().join("graph.npz");
    let mut npz = NpzWriter::create(&path).unwrap();
    npz.add_array("coords", &[0.5, 1.5]).unwrap();
    says(scipys("coo_matrix").to_npz(&mut npz), &["coords"]);
    scipys("csr_array").to_npz(&mut npz).unwrap();
    npz.finish().unwrap();
    let mut npz = NpzWriter::update(&path).unwrap();
    scipys("csc_matrix").to_npz(&mut npz).unwrap();
    npz.finish().unwrap();
    assert_eq!(NpzReader::open(&path).unwrap().read::<Vec<f64>>("coords").unwrap(), [0.5, 1.5]);
    assert_eq!(load(&std::fs::read(path).unwrap()).unwrap(), scipys("csc_matrix"));
}
