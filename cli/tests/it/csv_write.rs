//! Writing CSV and TSV.

use ndarray::array;
use ndnpy::write_npy;
use serde_json::json;

use crate::csv::read;
use crate::shell::Shell;

#[test]
fn tables_are_written_so_that_they_read_back_and_run_nothing() {
    let shell = Shell::new();
    write_npy(shell.path("a.npy"), &array![[0.1, 1e300], [f64::NAN, -0.0]].t()).unwrap();
    assert_eq!(shell.run("convert a.npy - --format csv", 0), "0.1,nan\n1e300,-0.0\n");
    assert_eq!(
        shell.run("convert @example.npy - --format tsv --slice :1 --dtype u1 --cast lossy", 0),
        "0\t0\t1\n"
    );
    for name in ["a.npy", "@example.npy"] {
        shell.run(&format!("convert {name} b.CSV"), 0);
        shell.run(&format!("diff {name} b.CSV"), 0);
    }
    let table = "'=sum,b\n'=1+1,-1\n\"a,\"\"b\"\"\nc\",2\n''@x,3\n";
    assert_eq!(read(table, "").1, json!([["=1+1", -1], ["a,\"b\"\nc", 2], ["'@x", 3]]));
    assert_eq!(
        shell.feed("convert - - --csv --format csv", table.as_bytes()).stdout,
        table.as_bytes()
    );
    let subarray = shell.run("convert @arrays/record_fortran.npy - --format csv --slice 1", 0);
    assert!(subarray.contains("[1]\n3,3.0,-3.0\n"), "{subarray}");
    assert!(shell.run("convert @arrays/i4.npy c.csv", 2).contains("--slice"));
}
