//! Small tables of kinds that are easy to misread, each with its whole answer.

use std::fs;

use serde_json::json;

use crate::shell::Shell;

/// Checks the dtype and the values. Without a `warning`, nothing may be said.
#[track_caller]
fn check(file: (&str, &str), flags: &str, dtype: &str, values: serde_json::Value, warning: &str) {
    let (shell, (name, text)) = (Shell::new(), file);
    fs::write(shell.path(name), text).unwrap();
    let [_, notes] = shell.outputs(format!("convert {name} a.npy {flags}").trim_end(), 0);
    assert_eq!(shell.json("info a.npy")[0]["dtype"], dtype);
    assert_eq!(shell.json("show a.npy"), values);
    assert!(notes.contains(warning) && notes.is_empty() == warning.is_empty(), "{notes}");
}

#[test]
fn a_short_first_row_is_not_a_title() {
    let values = json!([["alice", "NaN"], ["bob", 3.0], ["carl", 4.0]]);
    let file = ("a.csv", "alice,\nbob,3\ncarl,4\n");
    check(file, "--no-header", "[('f0', '<U5'), ('f1', '<f8')]", values, "");
}

#[test]
fn a_last_column_without_a_name_is_kept() {
    let file = ("a.csv", "name,city,\nalice,paris,x\nbob,rome,y\n");
    let dtype = "[('name', '<U5'), ('city', '<U5'), ('f2', '<U1')]";
    check(file, "--header", dtype, json!([["alice", "paris", "x"], ["bob", "rome", "y"]]), "");
}

#[test]
fn spaces_separate_words_from_numbers() {
    let file = ("a.csv", "1 GOKCEADA 40.2\n2 BOZCAADA 39.8\n3 IPSALA 40.9\n");
    let values = json!([[1, "GOKCEADA", 40.2], [2, "BOZCAADA", 39.8], [3, "IPSALA", 40.9]]);
    let dtype = "[('f0', '<i8'), ('f1', '<U8'), ('f2', '<f8')]";
    check(file, "", dtype, values, "line 1 was taken for data");
}

#[test]
fn text_alone_needs_a_flag_to_keep_its_first_row() {
    let file = ("a.tsv", "AACACGTG-1\nAAGGAGCT-1\nAGGCCGTA-1\n");
    check(file, "--no-header", "<U10", json!(["AACACGTG-1", "AAGGAGCT-1", "AGGCCGTA-1"]), "");
    let below = json!([["AAGGAGCT-1"], ["AGGCCGTA-1"]]);
    check(file, "", "[('AACACGTG-1', '<U10')]", below, "line 1 was taken for the names");
}

#[test]
fn names_may_follow_a_hash() {
    let file = ("a.tsv", "#CHROM\tREF\tALT\nchr1\tA\tG\nchr2\tC\tT\n");
    let dtype = "[('CHROM', '<U4'), ('REF', '<U1'), ('ALT', '<U1')]";
    let values = json!([["chr1", "A", "G"], ["chr2", "C", "T"]]);
    check(file, "", dtype, values, "line 1 was taken for the names");
}

#[test]
fn sodium_is_not_a_missing_value() {
    check(("a.csv", "Na\n1.5\n2.5\n"), "", "[('Na', '<f8')]", json!([[1.5], [2.5]]), "");
}

#[test]
fn the_default_header_of_pandas_is_noticed() {
    let file = ("a.csv", "0,1,2\n1.5,2.5,3.5\n4.5,5.5,6.5\n");
    let dtype = "[('0', '<f8'), ('1', '<f8'), ('2', '<f8')]";
    check(file, "--header", dtype, json!([[1.5, 2.5, 3.5], [4.5, 5.5, 6.5]]), "");
    let all = json!([[0.0, 1.0, 2.0], [1.5, 2.5, 3.5], [4.5, 5.5, 6.5]]);
    check(file, "", "<f8", all, "`--header`");
}

#[test]
fn fortran_exponents_are_numbers() {
    let file = ("a.csv", "1.0D+00,2.0D+00\n3.0D+00,4.0D+00\n5.0D+00,6.0D+00\n");
    check(file, "", "<f8", json!([[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]]), "");
}

#[test]
fn long_integers_stay_exact() {
    let file = ("a.csv", "1700000000123456789,1.5\n1700000000123456790,2.5\n");
    let values = json!([[1700000000123456789i64, 1.5], [1700000000123456790i64, 2.5]]);
    check(file, "", "[('f0', '<i8'), ('f1', '<f8')]", values, "");
    let file = ("a.csv", "18446744073709551615\n18446744073709551614\n");
    check(file, "", "<u8", json!([u64::MAX, u64::MAX - 1]), "");
}

#[test]
fn padded_codes_stay_text() {
    let file = ("a.csv", "id,position\n00123,\"000.010\"\n00456,\"000.100\"\n");
    let values = json!([["00123", "000.010"], ["00456", "000.100"]]);
    check(file, "", "[('id', '<U5'), ('position', '<U7')]", values, "leading zeros");
}

#[test]
fn a_detection_limit_is_an_error_even_in_most_rows() {
    let shell = Shell::new();
    fs::write(shell.path("a.csv"), "id,lead\n1,<0.01\n2,<0.01\n3,0.5\n").unwrap();
    let message = shell.run("convert a.csv a.npy", 2);
    for part in ["line 2", "\"<0.01\" in column \"lead\"", "`--na`", "`--text`"] {
        assert!(message.contains(part), "{message}");
    }
}

#[test]
fn a_gap_in_one_column_is_reported() {
    let warning = "line 3 was left out: an empty line";
    check(("a.csv", "temp\n1.5\n\n3.5\n"), "", "[('temp', '<f8')]", json!([[1.5], [3.5]]), warning);
}

#[test]
fn any_marker_can_stand_for_a_missing_value() {
    let file = ("a.csv", "year,sep\n2017,0.77\n2018,0.80\n2019,***\n");
    let values = json!([[2017, 0.77], [2018, 0.8], [2019, "NaN"]]);
    check(file, "--na ***", "[('year', '<i8'), ('sep', '<f8')]", values, "");
}

#[test]
fn a_row_of_units_can_be_left_out() {
    let file = ("a.csv", "x-axis,1,2\nsecond,Volt,Volt\n0.0,0.1,0.2\n0.5,0.3,0.4\n1.0,0.5,0.6\n");
    let values = json!([[0.0, 0.1, 0.2], [0.5, 0.3, 0.4], [1.0, 0.5, 0.6]]);
    check(file, "--skip-units", "[('x-axis', '<f8'), ('1', '<f8'), ('2', '<f8')]", values, "");
}

#[test]
fn what_savetxt_writes_needs_no_flag() {
    for file in [("a.txt", "1 2\n3 4\n"), ("a.csv", "1 2\n3 4\n# end of run\n")] {
        check(file, "", "<f8", json!([[1.0, 2.0], [3.0, 4.0]]), "");
    }
}
