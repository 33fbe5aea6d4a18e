//! CSV and TSV, in both directions.

use std::fs;

use ndarray::array;
use ndnpy::write_npy;
use serde_json::{Value, json};

use crate::shell::Shell;

/// The dtype and the values.
#[track_caller]
fn read(text: impl AsRef<[u8]>, flags: &str) -> (Value, Value) {
    let shell = Shell::new();
    fs::write(shell.path("a.csv"), text).unwrap();
    shell.run(format!("convert a.csv a.npy {flags}").trim_end(), 0);
    (shell.json("info a.npy")[0]["dtype"].take(), shell.json("show a.npy"))
}

#[test]
fn numbers_alone_are_a_matrix_however_they_were_saved() {
    let matrix = (json!("<f8"), json!([[1.0, 2.5], ["NaN", -4.0]]));
    for text in [
        "1,2.5\n,-4\n",
        "\u{feff}1,2.5\r\n#N/A,-4",
        "sep=;\n1;2.5;\n;;\nNA;-4;\n",
        "# a,b\n1 2.5\n# late\n  nan  -4e0\n",
        "Results,\n\n\"1\",\"2.5\"\r, \u{2212}4 \r",
        "1\t2.5\n\t-4\n",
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
        &format!("Weather,,,\nExported,today,,\n,,,\n{clean},,,\n"),
        &format!("# a \"note\nWeather, by city\n{}", clean.replace(',', ", ")),
        &clean.replace(',', ";").replace('\n', ";;\r\n"),
    ] {
        assert_eq!(read(text, ""), table, "{text}");
    }
    assert_eq!(read(b"a\nK\xf6ln\n", "--encoding latin1").1, json!([["Köln"]]));
    assert_eq!(read("v,\n1,\n", "").1, json!([[1]]));
    assert_eq!(read("v\n1\n\"\"\n\n2\n", "").1, json!([[1.0], ["NaN"], [2.0]]));
    assert_eq!(read("zip,n\n007,1\n", "--text zip").1, json!([["007", 1]]));
    assert_eq!(read("x,2020\na,1\n", "--header").1, json!([["a", 1]]));
    assert_eq!(read("x,2020\na,1\n", "--no-header").1, json!([["x", 2020], ["a", 1]]));
    assert_eq!(read("id,n\n9007199254740993,1\n,2\n", "").1[0][0], "9007199254740993");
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
        (b"a,a\n1,2\n", 1, "two columns"),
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

#[test]
fn a_long_table_of_numbers_reads_the_same_with_and_without_quotes() {
    let shell = Shell::new();
    let mut rows: Vec<String> = (0..90_000)
        .map(|row| format!("{row},{},-{row}.25, {},1e{}", row % 7, row % 3, row % 99))
        .collect();
    // Only the last of the threads sees that two more columns are floats.
    rows[89_998] = "-5,,NA,-0,inf".into();
    for (header, end) in [("", "\n"), ("a,b,c,d,e\r\n", "\r\n")] {
        let text = format!("{header}{}", rows.join(end));
        fs::write(shell.path("plain.csv"), &text).unwrap();
        fs::write(shell.path("quoted.csv"), text.replacen("-0.25", "\"-0.25\"", 1)).unwrap();
        let [plain, quoted] = ["plain", "quoted"]
            .map(|name| shell.feed(&format!("convert {name}.csv -"), &[]).stdout);
        assert!(plain == quoted && plain.len() > 40 * rows.len());
        let last = shell.json("show plain.csv --slice -1");
        let first = if header.is_empty() { json!(89_999.0) } else { json!(89_999) };
        assert_eq!(last, json!([first, 0.0, -89_999.25, 2.0, 1e8]));
    }
}
