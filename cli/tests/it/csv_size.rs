//! Tables that are read in several pieces, or that would take too much.

use std::fs;

use serde_json::json;

use crate::shell::Shell;
use crate::support::program;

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

#[test]
fn breaks_in_quotes_may_lie_anywhere_in_a_long_table() {
    let shell = Shell::new();
    // Each line of a cell would also be a valid row, and one cell is longer than a piece.
    let cell = |row: usize| "7,x\n".repeat(if row == 1 { 80_000 } else { row % 40 }) + "end";
    for rows in [0..3, 2..8000] {
        let lines: String = rows.clone().map(|row| format!("{row},\"{}\"\n", cell(row))).collect();
        fs::write(shell.path("a.csv"), format!("n,text\n{lines}")).unwrap();
        let written = shell.run("convert a.csv - --format csv", 0);
        assert!(written == format!("n,text\n{}", lines.replace("\"end\"", "end")));

        fs::write(shell.path("a.csv"), format!("n,text\n{lines}1,2,3\n")).unwrap();
        let message = shell.run("info a.csv", 2);
        assert!(message.contains(&format!("line {}:", lines.lines().count() + 2)), "{message}");
    }
}

#[test]
fn one_long_cell_is_refused_by_name() {
    let shell = Shell::new();
    let short = "1,x\n".repeat(1000);
    let text = format!("n,remark\n{short}2,{}\n{short}", "y".repeat(100_000));
    fs::write(shell.path("a.csv"), text).unwrap();
    let message = shell.run("convert a.csv a.npy", 2);
    for part in ["line 1002", "\"remark\"", "100000 characters", "--max-bytes"] {
        assert!(message.contains(part), "{message}");
    }
    assert!(!shell.path("a.npy").exists());
    assert_eq!(shell.json("info a.csv --max-bytes 1G")[0]["shape"], json!([2001]));
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Linux's limits on memory")]
fn a_table_may_be_larger_than_the_memory() {
    let shell = Shell::new();
    // As an array, this has 240 MB.
    let text = format!("n,text\n0,{}\n{}", "y".repeat(1000), "1,x\n".repeat(60_000));
    fs::write(shell.path("a.csv"), text).unwrap();
    let mut command = program("ulimit -d 150000", env!("CARGO_BIN_EXE_npy"));
    let output = command.arg("check").arg(shell.path("a.csv")).output().unwrap();
    assert!(output.status.success(), "{output:?}");
}
