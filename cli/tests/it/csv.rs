//! The rules for reading CSV and TSV.

use std::fs;

use serde_json::{Value, json};

use crate::shell::Shell;

/// The dtype, the values and the warnings.
#[track_caller]
pub fn read_with_notes(text: impl AsRef<[u8]>, flags: &str) -> (Value, Value, String) {
    let shell = Shell::new();
    fs::write(shell.path("a.csv"), text).unwrap();
    let [_, notes] = shell.outputs(format!("convert a.csv a.npy {flags}").trim_end(), 0);
    (shell.json("info a.npy")[0]["dtype"].take(), shell.json("show a.npy"), notes)
}

/// The dtype and the values, of a table that gives no warning.
#[track_caller]
pub fn read(text: impl AsRef<[u8]>, flags: &str) -> (Value, Value) {
    let (dtype, values, notes) = read_with_notes(text, flags);
    assert_eq!(notes, "");
    (dtype, values)
}

#[test]
fn numbers_alone_are_a_matrix_however_they_were_saved() {
    let matrix = (json!("<f8"), json!([[1.0, 2.5], ["NaN", -4.0]]));
    for text in [
        "1,2.5\n,-4\n",
        "\u{feff}1,2.5\r\n#N/A,-4",
        "sep=;\n1;2.5;\nNA;-4;\n",
        "# a,b\n1 2.5\n# late\n  nan  -4e0\n",
        "\n1,\"2.5\"\r, \u{2212}4 \r",
        "\"1\",\"2.5\"\n\"\",\"-4\"\n",
        "1\t2.5\n\t-4\n",
        "1.0D+00 0.25d1\nNaN -4.0D0\n",
        "1,2.5 # first\nnan,-4# last\n# end of run\n",
    ] {
        assert_eq!(read(text, ""), matrix, "{text}");
    }
    assert_eq!(read("1;2,5\n;-4\n", "--decimal-comma"), matrix);
    assert_eq!(read("\"1.000,5\"\n2\n", "--decimal-comma --thousands .").1, json!([1000.5, 2.0]));
    assert_eq!(read("9007199254740993,1\n", ""), (json!("<i8"), json!([[9007199254740993i64, 1]])));
    assert_eq!(read("1,\n".repeat(200) + "1,2\n", "").1[200], json!([1.0, 2.0]));
    assert_eq!(read("\"\"\n\"\"\n", ""), (json!("<f8"), json!(["NaN", "NaN"])));
}

#[test]
fn a_header_gives_records_with_a_type_for_each_column() {
    let dtype = json!("[('id', '<i8'), ('city', '<U4'), ('t', '<f8'), ('ok', '|b1')]");
    let table = (dtype, json!([[1, "", 0.5, true], [2, "Köln", "NaN", false]]));
    let clean = "id,city,t,ok\n1,,0.5,True\n2,Köln,,False\n";
    let utf16: Vec<u8> = ["\u{feff}", clean]
        .concat()
        .replace(',', "\t")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    assert_eq!(read(utf16, ""), table);
    for text in [
        clean,
        &format!("# a \"note\n{}", clean.replace(',', ", ")),
        &clean.replace(',', ";").replace('\n', ";;\r\n"),
    ] {
        assert_eq!(read(text, ""), table, "{text}");
    }
    assert_eq!(read(b"a\nK\xf6ln\n", "--encoding latin1 --header").1, json!([["Köln"]]));
    assert_eq!(read("v,\n1,\n", "").1, json!([[1]]));
    assert_eq!(read("v\n1\n\"\"\n2\n\n", "").1, json!([[1.0], ["NaN"], [2.0]]));
    assert_eq!(read("zip,n\n007,1\n", "--text zip").1, json!([["007", 1]]));
    assert_eq!(read("x,2020\na,1\n", "--header").1, json!([["a", 1]]));
    assert_eq!(read("x,2020\na,1\n", "--no-header").1, json!([["x", 2020], ["a", 1]]));
    assert_eq!(read("id\n18446744073709551615\n", "").1, json!([[u64::MAX]]));
    assert_eq!(read("\"a')]\\\",b\n1,2\n", "").0, r#"[("a')]\\", '<i8'), ('b', '<i8')]"#);
}

#[test]
fn what_is_wrong_or_ambiguous_is_refused_with_its_line() {
    let shell = Shell::new();
    for (text, line, cause) in [
        (&b"a;b\r\n\r\n1;2,5\r\n"[..], 3, "--decimal-comma"),
        (b"x\n1,5\n2,5\n", 2, "--decimal-comma"),
        (b"a,b\n1,2\n3,4\n5,oops\n", 4, "\"oops\" in column \"b\""),
        (b"1,2\n#DIV/0!,4\n", 2, "#DIV/0!"),
        (b"a,b\n1,2\n3\n", 3, "2 columns"),
        (b"a,b\n1,2,3\n4,5,6\n", 2, "2 columns"),
        (b"a,b\n1,\"x\n2,y\n", 2, "never closed"),
        (b"Oslo,1\nLima,2\n", 1, "--no-header"),
        (b"year,sep\n2017,0.77\n2018,0.80\n2019,***\n", 4, "--na"),
        (b"t,u\ns,V\n0.0,0.1\n0.5,0.3\n", 2, "--skip-units"),
        (b",0,1\n0,1.5,2.5\n", 1, "--header"),
        (b"1\0\x02\0", 1, "--encoding"),
        (b"a\nK\xf6ln\n", 2, "--encoding"),
    ] {
        fs::write(shell.path("a.csv"), text).unwrap();
        let message = shell.run("show a.csv", 2);
        assert!(
            message.contains(&format!("a.csv: line {line}")) && message.contains(cause),
            "{message}"
        );
    }
}

#[test]
fn flags_settle_what_a_file_leaves_open() {
    let volts = json!([[0.0, 0.1], [0.5, 0.3]]);
    for (text, flags, values) in [
        ("alice,\nbob,3\n", "--no-header", json!([["alice", "NaN"], ["bob", 3.0]])),
        ("name,city,\nal,paris,x\n", "--header", json!([["al", "paris", "x"]])),
        (
            "1 ADA 40.2\n2 IPSALA 39.8\n",
            "--no-header",
            json!([[1, "ADA", 40.2], [2, "IPSALA", 39.8]]),
        ),
        ("0,1\n1.5,2.5\n", "--header", json!([[1.5, 2.5]])),
        (
            "a,b\n0.5,***\n?,-999.0\n",
            "--na *** --na ? --na -999",
            json!([[0.5, "NaN"], ["NaN", "NaN"]]),
        ),
        ("a,b\n1,?\n2,x\n", "--na ?", json!([[1, ""], [2, "x"]])),
        ("x-axis,1\nsecond,Volt\n0.0,0.1\n0.5,0.3\n", "--skip-units", volts.clone()),
        ("t,u\n#s,V\n0.0,0.1\n0.5,0.3\n", "--skip-units", volts.clone()),
        ("\"open\n1,2\nt,u\n0.0,0.1\n0.5,0.3\n", "--skip-rows 2", volts),
        ("#id,n\nx,1\n", "--skip-rows 0 --header", json!([["x", 1]])),
        ("year,n\n\"1885\",356\n", "--number year", json!([[1885, 356]])),
        ("hour,n\n01,1\n", "--number hour", json!([[1, 1]])),
        ("id,lead\n1,<0.01\n2,0.5\n", "--text lead", json!([[1, "<0.01"], [2, "0.5"]])),
        ("a;b,c\nx;y,1\n", "--delimiter ,", json!([["x;y", 1]])),
    ] {
        assert_eq!(read(text, flags).1, values, "{text}");
    }
}

#[test]
fn a_choice_that_could_be_wrong_comes_with_a_warning() {
    for (text, values, warning) in [
        (
            "Weather,,\nExported,today,\n,,\na,b,c\n1,2,3\n",
            json!([[1, 2, 3]]),
            "lines 1 to 2 were left out",
        ),
        ("Results\n\n1.5,2.5\n", json!([[1.5, 2.5]]), "line 1 was left out"),
        ("a,b\n1,2\n,\n3,4\n", json!([[1, 2], [3, 4]]), "line 3 was left out"),
        ("1,2\n#3,4\n5,6\n", json!([[1.0, 2.0], [5.0, 6.0]]), "line 2 was left out"),
        ("#3,4\n5,6\n", json!([[5.0, 6.0]]), "`--skip-rows 0`"),
        (
            "#REF\tALT\nA\tG\nC\tT\n",
            json!([["A", "G"], ["C", "T"]]),
            "line 1 was taken for the names",
        ),
        ("0,1\n1.5,2.5\n", json!([[0.0, 1.0], [1.5, 2.5]]), "line 1 was taken for data"),
        ("id,n\n9007199254740993,1\n,2\n", json!([["9007199254740993", 1], ["", 2]]), "round"),
        ("\"1\",\"2\"\n3,4\n", json!([[3, 4]]), "line 1 was taken for the names"),
        ("year,n\n\"1885\",356\n", json!([["1885", 356]]), "its numbers are in quotes"),
        ("a,a\n1,2\n", json!([[1, 2]]), "\"a#2\""),
        ("# nothing\n", json!([]), "no rows"),
    ] {
        let (_, found, notes) = read_with_notes(text, "");
        assert_eq!(found, values, "{text}");
        assert!(notes.contains(warning), "{text}{notes}");
    }
}

#[test]
fn names_in_a_comment_are_pointed_out_to_one_who_asks_for_a_header() {
    let text = "# x,y\n1,2\n3,4\n";
    assert!(read_with_notes(text, "--header").2.contains("`--skip-rows 0`"));
    let table = (json!("[('x', '<i8'), ('y', '<i8')]"), json!([[1, 2], [3, 4]]));
    assert_eq!(read(text, "--header --skip-rows 0"), table);
}

#[test]
fn what_only_looks_special_is_data() {
    assert_eq!(read("class,n\n'-1',1\n", "").1, json!([["'-1'", 1]]));
    assert_eq!(read("color,n\n#f00,1\nred,2\n", "").1, json!([["#f00", 1], ["red", 2]]));
    assert_eq!(read("at,n\n3 # 4,1\n", "").1, json!([["3 # 4", 1]]));
    assert_eq!(read("code,n\n3D2,1\nNA,2\n", "").1, json!([["3D2", 1], ["NA", 2]]));
}

#[test]
fn txt_and_dat_are_tables_unless_they_hold_another_format() {
    let shell = Shell::new();
    for name in ["a.txt", "a.DAT"] {
        fs::write(shell.path(name), "1 2\n3 4\n").unwrap();
        assert_eq!(shell.json(&format!("show {name}")), json!([[1.0, 2.0], [3.0, 4.0]]));
        fs::copy(crate::support::fixture("example.npy"), shell.path(name)).unwrap();
        shell.run(&format!("diff {name} @example.npy"), 0);
    }
}
