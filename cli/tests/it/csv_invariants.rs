//! What holds for every table, tried on random ones.

use std::fs;

use fastrand::Rng;
use serde_json::Value;

use crate::csv::read_with_notes;
use crate::shell::Shell;

const CASES: u64 = 100;

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// Whether a warning says that the line was left out, alone or in a run of titles.
fn is_reported(notes: &str, line: usize) -> bool {
    let covers = |first| {
        (line..30).any(|last| notes.contains(&format!("lines {first} to {last} were left out")))
    };
    notes.contains(&format!("line {line} was left out")) || (1..=line).any(covers)
}

/// Lines of which each has a number that no other has, which is 7000 plus its own.
fn marked_lines(rng: &mut Rng) -> Vec<String> {
    const ROWS: [&str; 8] =
        ["@,1,2", "@.5,,3", "w@,x,y", "w@,1.5,", "w@,,", "\"w@\",NA,b", ",@,", "x,@,true"];
    const OTHERS: [&str; 8] = ["", "  ", ",,", "Title @", "# note @", "#w@,a,b", "a@,b", "@"];
    let (usual, delimiter) = (pick(rng, &ROWS), pick(rng, &[",", ";", "\t"]));
    let line = |number: usize| {
        let form = match rng.usize(..10) {
            0..2 => pick(rng, &OTHERS),
            2..4 => pick(rng, &ROWS),
            _ if number == 1 => pick(rng, &[ROWS, OTHERS].concat()),
            _ => usual,
        };
        form.replace('@', &(7000 + number).to_string()).replace(',', delimiter)
    };
    (1..=6).map(line).collect()
}

#[test]
fn every_line_is_a_row_the_header_a_comment_or_reported() {
    let (shell, mut accepted) = (Shell::new(), 0);
    for seed in 0..3 * CASES {
        let rng = &mut Rng::with_seed(seed);
        let lines = marked_lines(rng);
        fs::write(shell.path("a.csv"), lines.join(pick(rng, &["\n", "\r\n", "\r"]))).unwrap();
        let header = pick(rng, &["", "", " --header", " --no-header"]);
        let skipped = pick(rng, &[0, 0, 0, 1, 2]);
        let skip = if skipped == 0 { String::new() } else { format!(" --skip-rows {skipped}") };
        let line = format!("convert a.csv - --format csv{header}{skip}");
        let output = shell.feed(&line, &[]);
        let [table, notes] =
            [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
        let case = format!("{line}\n{lines:#?}\n{table}{notes}");
        if !output.status.success() {
            assert!(output.status.code() == Some(2) && notes.contains("line "), "{case}");
            continue;
        }
        accepted += 1;
        let mut kept = Vec::new();
        for (number, text) in (1..).zip(&lines).filter(|(_, text)| text.contains("700")) {
            let place = table.lines().position(|row| row.contains(&(7000 + number).to_string()));
            if number <= skipped {
                assert_eq!(place, None, "{case}");
            } else if place.is_none() && !text.starts_with('#') {
                // With a flag, nothing is taken for a title.
                assert!(is_reported(&notes, number) && header.is_empty() && skipped == 0, "{case}");
            }
            kept.extend(place);
        }
        assert!(kept.is_sorted_by(|above, below| above < below), "{case}");
        // Only names come out on the first line, unless the table is a matrix of numbers.
        match (header, kept.first()) {
            (" --header", Some(&first)) => assert_eq!(first, 0, "{case}"),
            (" --no-header", Some(0)) => {
                assert!(!table.replace("nan", "").contains(char::is_alphabetic), "{case}");
            }
            _ => {}
        }
    }
    assert!(accepted > CASES, "{accepted}");
}

fn random_integer(rng: &mut Rng, len: usize) -> String {
    const EDGES: [i128; 4] = [1 << 53, 1 << 63, -(1 << 63), 1 << 64];
    if len == 0 {
        return (pick(rng, &EDGES) + rng.i128(-2..=2)).to_string();
    }
    let start = pick(rng, &["", "", "", "", "", "", "-", "00"]);
    let digits: String = (1..len).map(|_| rng.digit(10)).collect();
    format!("{start}{}{digits}", rng.char('1'..='9'))
}

#[test]
fn no_digit_is_lost() {
    let shell = Shell::new();
    for seed in 0..CASES {
        let rng = &mut Rng::with_seed(seed);
        let lens = [(); 2].map(|()| pick(rng, &[0, 0, 3, 15, 16, 17, 19, 20, 25]));
        let mut cell = |len| match rng.usize(..12) {
            0 => "0.5".to_owned(),
            1 => "nan".to_owned(),
            _ => random_integer(rng, len),
        };
        let rows = [(); 3].map(|()| lens.map(&mut cell));
        let (names, flag) = pick(rng, &[("a,b\n", ""), ("", " --no-header")]);
        let text = names.to_owned() + &rows.each_ref().map(|row| row.join(",")).join("\n");
        fs::write(shell.path("a.csv"), &text).unwrap();
        let [table, _] = shell.outputs(&format!("convert a.csv - --format csv{flag}"), 0);
        let found: Vec<&str> = table.trim_end().rsplit([',', '\n']).collect();
        assert!(found.len() >= 6, "{text}\n\n{table}");
        for (found, given) in found.iter().zip(rows.as_flattened().iter().rev()) {
            let mut found = found.trim_matches(['"', '\'']).to_owned();
            if found.contains(['.', 'e']) && found != "0.5" {
                found = format!("{:.0}", found.parse::<f64>().unwrap());
            }
            let is_same_number = names.is_empty() && found == given.trim_start_matches("00");
            assert!(found == *given || is_same_number, "{text}\n\n{table}");
        }
    }
}

/// Text that could pass for a number, a comment, a delimiter, a quote or nothing.
fn awkward_text(rng: &mut Rng) -> String {
    const PARTS: [&str; 32] = [
        "a", "word", "é", "1", "007", "2.5", "-3", "1e5", "1D+2", "nan", "NA", "True", "inf", "#",
        "#N/A", ",", ";", "|", "\t", " ", "\n", "\r", "\"", "'", "=", "[0]", "sep=", "\u{feff}",
        "\u{a0}", "?", "PK", "f1",
    ];
    (0..pick(rng, &[0, 1, 1, 1, 2, 2, 3])).map(|_| pick(rng, &PARTS)).collect()
}

fn random_item(rng: &mut Rng, dtype: &str) -> Vec<u8> {
    match dtype {
        "<f8" => {
            let any = f64::from_bits(rng.u64(..));
            pick(rng, &[any, 1.0, -0.0, f64::NAN, f64::INFINITY]).to_le_bytes().into()
        }
        "<i8" | "<u8" => (rng.i64(..) >> pick(rng, &[0, 8, 62])).to_le_bytes().into(),
        "|b1" => vec![rng.bool().into()],
        _ => {
            let text = format!("{:\0<12}", awkward_text(rng));
            text.chars().flat_map(|c| u32::from(c).to_le_bytes()).collect()
        }
    }
}

/// An NPY file of a matrix or of records, the names of its fields, and its number of rows.
fn random_table(rng: &mut Rng) -> (Vec<u8>, Vec<String>, usize) {
    const DTYPES: [&str; 7] = ["<f8", "<i8", "<u8", "|b1", "<U12", "<U12", "<U12"];
    let (rows, width) = (rng.usize(..5), rng.usize(1..4));
    let (mut dtypes, mut names) = (vec![pick(rng, &DTYPES); width], Vec::new());
    let mut descr = format!("'{}'", dtypes[0]);
    let mut shape = if width == 1 { format!("({rows},)") } else { format!("({rows}, {width})") };
    if rng.usize(..3) != 0 {
        dtypes.fill_with(|| pick(rng, &DTYPES));
        while names.len() < width {
            let name = awkward_text(rng);
            if !name.is_empty() && !names.contains(&name) {
                names.push(name);
            }
        }
        let field =
            |(name, dtype): (&String, &&str)| format!("({}, '{dtype}'),", Value::from(&**name));
        descr = format!("[{}]", names.iter().zip(&dtypes).map(field).collect::<String>());
        shape = format!("({rows},)");
    }
    let header = format!("{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}}}\n");
    let len = (header.len() as u32).to_le_bytes();
    let mut file = [b"\x93NUMPY\x03\x00", &len[..], header.as_bytes()].concat();
    for dtype in dtypes.repeat(rows) {
        file.extend(random_item(rng, dtype));
    }
    (file, names, rows)
}

#[test]
fn what_is_written_reads_back_equal() {
    let (shell, mut warned) = (Shell::new(), 0);
    for seed in 0..2 * CASES {
        let rng = &mut Rng::with_seed(seed);
        let (file, names, rows) = random_table(rng);
        fs::write(shell.path("a.npy"), file).unwrap();
        let name = pick(rng, &["a.csv", "a.tsv"]);
        let [_, warning] = shell.outputs(&format!("convert a.npy {name}"), 0);
        let table = fs::read_to_string(shell.path(name)).unwrap();
        let mut flags = Vec::new();
        if !warning.is_empty() {
            assert!(warning.contains("`--header` and `--text`"), "{table:?}\n{warning}");
            flags.push("--header".to_owned());
            flags.extend(names.iter().map(|name| format!("--text={name}")));
            warned += 1;
        }
        let run = |line: String| {
            let output = shell.command(&line).args(&flags).output().unwrap();
            assert!(output.status.success(), "{table:?}\n{output:?}");
            String::from_utf8(output.stdout).unwrap()
        };
        if rows != 0 {
            run(format!("diff a.npy {name}"));
        } else {
            // A table without rows cannot show its types, nor a matrix its width.
            assert_eq!(run(format!("show {name} --json")).trim(), "[]", "{table:?}");
            if !names.is_empty() {
                assert_eq!(run(format!("convert {name} - --format {}", &name[2..])), table);
            }
        }
    }
    assert!((1..CASES / 2).contains(&warned), "{warned}");
}

#[test]
fn a_first_row_like_the_rest_is_never_taken_for_names_in_silence() {
    let shell = Shell::new();
    for seed in 0..CASES / 2 {
        let rng = &mut Rng::with_seed(seed);
        let mut columns = vec![&["Oslo", "Lima", "a b", "x1"][..]];
        for _ in 0..rng.usize(..3) {
            columns.push(pick(
                rng,
                &[&["1", "20"][..], &["0.5", "", "NA"], &["u", "v", ""], &["2024-01-02"]],
            ));
        }
        rng.shuffle(&mut columns);
        let row =
            |_| columns.iter().map(|cells| pick(rng, cells)).collect::<Vec<_>>().join(",") + "\n";
        let text: String = (0..4).map(row).collect();
        fs::write(shell.path("a.csv"), &text).unwrap();
        let message = String::from_utf8(shell.feed("info a.csv", &[]).stderr).unwrap();
        assert!(message.contains("line") && message.contains("`--"), "{text}{message}");
        for (flag, rows) in [("--header", 3), ("--no-header", 4)] {
            let [info, _] = shell.outputs(&format!("info a.csv {flag} --json"), 0);
            assert_eq!(
                serde_json::from_str::<Value>(&info).unwrap()[0]["shape"][0],
                rows,
                "{text}"
            );
        }
    }
}

#[test]
fn a_word_among_numbers_is_named_with_the_flags_that_settle_it() {
    let shell = Shell::new();
    for seed in 0..CASES / 5 {
        let rng = &mut Rng::with_seed(seed);
        let word = pick(rng, &["?", "<0.01", "oops", "-", "1.2.3", "true"]);
        let (words, numbers) = (pick(rng, &[1, 3, 150]), pick(rng, &[1, 3, 150]));
        let mut cells = [vec![word; words], vec!["1.5"; numbers]].concat();
        rng.shuffle(&mut cells);
        let rows: String = cells.iter().map(|cell| format!("1,{cell}\n")).collect();
        let text = format!("n,v\n{rows}");
        fs::write(shell.path("a.csv"), &text).unwrap();
        let message = String::from_utf8(shell.feed("info a.csv", &[]).stderr).unwrap();
        let line = 2 + cells.iter().position(|&cell| cell == word).unwrap();
        for part in [&*format!("line {line}"), &format!("{word:?}"), "`--na`", "`--text`"] {
            assert!(message.contains(part), "{text}{message}");
        }
        let (_, values, notes) = read_with_notes(&text, &format!("--na {word}"));
        assert_eq!((&values[line - 2][1], &*notes), (&"NaN".into(), ""), "{text}");
        assert_eq!(shell.json("show a.csv --text v --field v"), Value::from(cells), "{text}");
    }
}
