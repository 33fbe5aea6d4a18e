//! The command on archives from SciPy's `save_npz`.

use ndnpy::{SparseMatrix, SparseParts, write_npz};
use serde_json::{Value, json};

use crate::shell::Shell;

/// Each holds `np.arange(12).reshape(4, 3)`.
const SAME: [&str; 6] = ["csr", "csc", "coo", "dia", "bsr", "repeated"];

#[test]
fn info_describes_the_matrix_and_still_lists_its_members() {
    let shell = Shell::new();
    let table = shell.run("info @matrices/csc.npz", 0);
    assert!(table.contains("\nindptr "), "{table}");
    assert!(table.ends_with("csc.npz: sparse csc matrix: <f8 (4, 3), 11 stored values\n"));
    let listing = shell.json("info @matrices/csc.npz @example.npy");
    let matrix = json!({"format": "csc", "shape": [4, 3], "dtype": "<f8", "stored": 11});
    assert_eq!((&listing[0]["sparse"], &listing[5]["sparse"]), (&matrix, &Value::Null));
}

#[test]
fn show_prints_a_small_matrix_in_full_and_lists_the_entries_of_a_large_one() {
    let shell = Shell::new();
    let dense = "[[ 0.  1.  2.]\n [ 3.  4.  5.]\n [ 6.  7.  8.]\n [ 9. 10. 11.]]\n";
    for name in SAME {
        let text = shell.run(&format!("show @matrices/{name}.npz"), 0);
        let wanted = if name == "bsr" { dense.replace('.', "") } else { dense.into() };
        assert_eq!(text.split_once('\n').unwrap().1, wanted, "{name}");
    }
    let text = shell.run("show @matrices/vast.npz", 0);
    assert!(text.contains("30 stored values\n(10000000000, 1, 1)  0.1\n"), "{text}");
    assert!(text.contains("  1.0\n...\n(210000000000, 21, 1)  2.1\n"), "{text}");
    assert_eq!(shell.run("show @matrices/vast.npz --all", 0).lines().count(), 31);
    assert_eq!(shell.run("show @matrices/csr.npz indptr", 0), "[ 0  2  5  8 11]\n");
    assert_eq!(shell.json("show @matrices/csr.npz")["shape"], json!([4, 3]));
}

#[test]
fn diff_compares_matrices_whatever_their_formats() {
    let shell = Shell::new();
    for name in SAME {
        shell.run(&format!("diff @matrices/csr.npz @matrices/{name}.npz"), 0);
    }
    shell.run("diff @matrices/csr.npz @matrices/csc.npz --member indices", 1);
    assert!(shell.run("diff @matrices/csr.npz @matrices/vast.npz", 1).contains("shapes differ"));
    let line = "diff @matrices/vast.npz @matrices/vast_moved.npz";
    let report = shell.run(line, 1);
    let wanted = "matrix: 2 of 31 values differ; the largest error is 3.0 at [300000000000, 30, 0]";
    assert!(report.starts_with(wanted), "{report}");
    shell.run(&format!("{line} --atol 3"), 0);
}

#[test]
fn a_difference_is_found_among_many_entries() {
    let shell = Shell::new();
    for (name, odd) in [("a.npz", 1u8), ("b.npz", 3)] {
        let coords = vec![(0..70_000).map(|number| 2 * number).collect::<Vec<i32>>().into()];
        let data = (0..70_000).map(|number| if number == 69_000 { odd } else { 1 }).collect();
        let matrix = SparseMatrix::new(&[140_000], SparseParts::Coo { coords, data }).unwrap();
        write_npz(shell.path(name), &matrix).unwrap();
    }
    let list: Value = shell.run("diff a.npz b.npz --json", 1).parse().unwrap();
    assert_eq!((&list[0]["differing"], &list[0]["index"]), (&json!(1), &json!([138_000])));
}

#[test]
fn other_members_and_damaged_matrices_are_not_passed_over() {
    let shell = Shell::new();
    shell.run("convert @matrices/csc.npz @example.npy more.npz", 0);
    assert!(
        shell.run("diff more.npz @matrices/csr.npz", 1).ends_with("example: only in more.npz\n")
    );
    assert!(shell.run("show more.npz", 0).contains("11.]]\n\nexample: "));

    let output = shell.feed("diff @matrices/csr.npz @matrices/damaged.npz", &[]);
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8(output.stderr).unwrap().contains("indices[10] is 3"));
}
