//! The usual work of each subcommand.

use std::fs;
use std::io::Read;

use ndarray::array;
use ndnpy::{Compression, NpzReader, NpzWriter, read_npy, write_npy};
use serde_json::json;

use crate::shell::Shell;
use crate::support::{array, expected, fixture, names_in, saved, special, unzip, zipped};

#[test]
fn info_lists_headers_and_tells_formats_by_content() {
    let shell = Shell::new();
    fs::copy(fixture("archives/stored.npz"), shell.path("misnamed.npy")).unwrap();
    let table = shell.run("info misnamed.npy", 0);
    assert_eq!(
        table.lines().take(2).collect::<Vec<_>>(),
        [
            "name   dtype  shape   order  size  compression",
            "x      <f8    (2, 3)  C      48 B  stored"
        ]
    );
    let listing = shell.json("info @arrays/i2_big_fortran.npy @archives/deflated.npz");
    assert_eq!(
        (&listing[0]["dtype"], &listing[0]["shape"], &listing[0]["order"]),
        (&json!(">i2"), &json!([2, 3, 4]), &json!("F"))
    );
    assert!(listing[3]["name"] == "dir/π" && listing[3]["compressed_size"].is_u64());
    assert!(shell.run("info absent.npy", 2).starts_with("npy: absent.npy: "));
    assert!(shell.run("info @archives/mixed.npz", 2).contains("cut short"));
}

#[test]
fn show_prints_values_slices_and_statistics() {
    let shell = Shell::new();
    assert_eq!(
        shell.run("show @arrays/long.npy", 0).trim_end().as_bytes(),
        expected("long.printed")
    );
    assert_eq!(shell.run("show @archives/deflated.npz arr_0", 0), "[0 1 2]\n");
    assert!(
        shell
            .run("show @archives/deflated.npz", 0)
            .starts_with("x: <f8 (2, 3)\n[[0. 1. 2.]\n [3. 4. 5.]]\n\nx.npy: <i8 ()\n7\n")
    );
    assert_eq!(shell.run("show @objects/labels.npy --slice 1:", 0), "['dog' 'cat']\n");
    for (slice, wanted) in [
        ("-1,::-2", json!([5.5, 4.5])),
        ("2:0:-1,0", json!([3.0, 1.5])),
        ("3:99,...,None,1", json!([[5.0]])),
        ("9:", json!([])),
    ] {
        assert_eq!(shell.json(&format!("show @example.npy --slice {slice}")), wanted);
    }
    assert!(shell.run("show @example.npy --slice 4", 2).contains("out of range"));
    assert!(shell.run("show @archives/stored.npz y", 2).contains("\"arr_0\""));

    write_npy(shell.path("a.npy"), &[1.0, f64::NAN, 4.0]).unwrap();
    assert_eq!(
        shell.run("show a.npy --stats", 0),
        "min   1.0\nmax   4.0\nmean  2.5\nnan   1\nstd   1.5\n"
    );
    assert_eq!(shell.json("show @arrays/stock.npy --stats")["harga"]["max"], json!(i32::MAX));
    assert!(shell.run("show @arrays/text.npy --stats", 2).contains("<U5"));
}

#[test]
fn json_has_a_form_for_every_value() {
    let shell = Shell::new();
    let show = |name: &str| shell.json(&format!("show @{name}.npy"));
    assert_eq!(show("arrays/record_fortran")[1][0], json!([3, [3.0, -3.0]]));
    assert_eq!(show("arrays/empty_fortran"), json!([[], [], []]));
    assert_eq!(show("arrays/specials").as_array().unwrap()[..3], ["NaN", "Infinity", "-Infinity"]);
    assert_eq!(show("arrays/scalar_complex"), json!({"real": 1.0, "imag": -2.5}));
    assert_eq!(show("arrays/bytes_binary"), json!([{"bytes": "ÿþ"}, {"bytes": "a"}]));
    assert_eq!(
        show("arrays/date_3_D"),
        json!(["1970-01-01", "1970-01-02", "1969-12-31", "1973-05-19", null])
    );
    let settings = show("objects/settings");
    assert_eq!(
        (&settings["weights"][1], &settings["3"]),
        (&json!([3.0, 4.0, 5.0]), &json!("by number"))
    );
    assert_eq!(settings["other"][0], json!({"class": "fractions.Fraction", "state": [1, 2]}));
    assert_eq!(shell.json("show @archives/stored.npz")["x.npy"], json!(7));
}

#[test]
fn diff_counts_differences_and_finds_the_largest() {
    let shell = Shell::new();
    write_npy(shell.path("a.npy"), &array![[1.0, f64::NAN], [3.0, 100.0]].t()).unwrap();
    write_npy(shell.path("b.npy"), &array![[1.0f32, 3.25], [f32::NAN, 101.0]]).unwrap();
    assert_eq!(
        shell.run("diff a.npy b.npy", 1),
        "2 of 4 values differ; the largest error is 1.0 at [1, 1] (dtypes <f8 and <f4)\n"
    );
    assert!(
        shell
            .run("diff a.npy b.npy --rtol 0.01", 1)
            .starts_with("1 of 4 values differ; the largest error is 0.25 at [0, 1]")
    );
    assert!(shell.run("diff a.npy b.npy --atol 1", 0).starts_with("0 of 4"));

    write_npy(shell.path("a.npy"), &(i64::MAX - 1)).unwrap();
    write_npy(shell.path("b.npy"), &(i64::MAX as u64)).unwrap();
    assert!(shell.run("diff a.npy b.npy", 1).starts_with("1 of 1"));

    shell.archive("a.npz", &[("same", &[1.0]), ("longer", &[1.0]), ("left", &[])]);
    shell.archive("b.npz", &[("right", &[]), ("longer", &[1.0, 2.0]), ("same", &[1.0])]);
    let lines = "same: the one value is equal\nlonger: the shapes differ: (1,) and (2,)\nleft: only in a.npz\nright: only in b.npz\n";
    assert_eq!(shell.run("diff a.npz b.npz", 1), lines);
    for (a, b, status) in [
        ("arrays/text", "arrays/text_big_fortran", 0),
        ("arrays/date_6_s", "arrays/date_7_ms", 1),
        ("arrays/stock", "arrays/bytes", 1),
        ("objects/ragged", "objects/ragged", 0),
        ("objects/labels", "objects/string_dtype", 1),
    ] {
        shell.run(&format!("diff @{a}.npy @{b}.npy"), status);
    }
}

#[test]
fn convert_changes_dtype_order_and_slice() {
    let shell = Shell::new();
    shell.run("convert @arrays/i2.npy out.npy --dtype >i4 --order F", 0);
    assert_eq!(fs::read(shell.path("out.npy")).unwrap(), array("i4_big_fortran"));
    assert!(shell.run("convert @arrays/f4.npy out.npy --dtype i4", 2).contains("`--cast lossy`"));
    assert_eq!(fs::read(shell.path("out.npy")).unwrap(), array("i4_big_fortran"));

    fs::write(shell.path("self.npy"), special("view_transposed")).unwrap();
    shell.run("convert self.npy self.npy --slice 1,:,0 --dtype u1", 0);
    assert_eq!(read_npy::<_, Vec<u8>>(shell.path("self.npy")).unwrap(), [1, 5, 9]);
    fs::write(shell.path("two.npy"), array("scalar").repeat(2)).unwrap();
    assert!(shell.run("convert two.npy two.npy", 2).contains("would be lost"));
}

#[test]
fn convert_packs_and_unpacks() {
    let shell = Shell::new();
    shell.run(
        "convert @arrays/stock.npy @objects/labels.npy @archives/stored.npz all.npz --compress",
        0,
    );
    assert!(
        NpzReader::open(shell.path("all.npz"))
            .unwrap()
            .members()
            .all(|member| member.is_compressed())
    );
    // Onto itself, the members that are not chosen stay.
    shell.run("convert all.npz ./all.npz --member arr_0 --dtype f4 --store", 0);
    let archive = fs::read(shell.path("all.npz")).unwrap();
    assert!(
        unzip(&archive, "arr_0.npy") == saved(&[0f32, 1.0, 2.0])
            && unzip(&archive, "stock.npy") == array("stock")
    );

    shell.run("convert all.npz out/", 0);
    assert_eq!(
        names_in(&shell.path("out")),
        ["arr_0.npy", "dir", "labels.npy", "stock.npy", "x.npy", "x.npy.npy"]
    );
    assert_eq!(
        fs::read(shell.path("out/labels.npy")).unwrap(),
        fs::read(fixture("objects/labels.npy")).unwrap()
    );
    shell.run("convert all.npz one.npy --member stock", 0);
    assert_eq!(fs::read(shell.path("one.npy")).unwrap(), array("stock"));
    assert!(shell.run("convert all.npz one.npy", 2).contains("--member"));
}

#[test]
fn a_members_name_never_leads_outside_the_folder() {
    let shell = Shell::new();
    for name in ["../escaped", "a/../../escaped", "/../escaped"] {
        shell.archive("a.npz", &[("fine", &[]), (name, &[])]);
        assert!(shell.run("convert a.npz out/", 2).contains("outside the folder"));
    }
    assert_eq!(names_in(&shell.path(".")), ["a.npz"]);
    #[cfg(unix)]
    {
        fs::create_dir(shell.path("out")).unwrap();
        std::os::unix::fs::symlink("..", shell.path("out/link")).unwrap();
        shell.archive("a.npz", &[("link/escaped", &[])]);
        assert!(shell.run("convert a.npz out", 2).contains("symbolic link"));
    }
}

#[test]
fn check_finds_damage_and_warns_of_trailing_bytes() {
    let shell = Shell::new();
    assert_eq!(
        shell.run("check @archives/deflated.npz @objects/settings.npy", 0).matches("ok: ").count(),
        2
    );
    assert!(
        shell.run("check @arrays/spelled_trailing_data.npy", 0).contains("8 bytes follow the data")
    );
    let mut archive = fs::read(fixture("archives/stored.npz")).unwrap();
    archive[200] ^= 1;
    fs::write(shell.path("flipped.npz"), archive).unwrap();
    fs::write(shell.path("cut.npy"), &array("f8")[..200]).unwrap();
    let report = shell.run("check flipped.npz cut.npy", 1);
    assert!(
        report.contains("member \"x\": the member is damaged: its CRC")
            && report.contains("expected 192 bytes")
    );
    shell.run("check absent.npy", 2);
}

#[test]
fn pipes_work_at_both_ends() {
    let shell = Shell::new();
    assert_eq!(
        shell.feed("convert - - --order C --dtype <i4", &array("i4_big_fortran")).stdout,
        array("i4")
    );
    let archive = shell.feed("convert - - --format npz", &array("scalar")).stdout;
    assert_eq!(shell.feed("show - arr_0", &archive).stdout, b"2.5\n");
    assert!(
        shell
            .feed("check -", &array("spelled_trailing_data"))
            .stdout
            .starts_with(b"warning: -: 8 bytes")
    );

    write_npy(shell.path("large.npy"), &vec![0u8; 4 << 20]).unwrap();
    for line in ["show large.npy --json", "convert large.npy -", "convert large.npy - --format npz"]
    {
        let mut process = shell.command(line).spawn().unwrap();
        process.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
        let output = process.wait_with_output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{line}");
    }
}

#[test]
fn control_characters_never_reach_the_terminal() {
    let shell = Shell::new();
    let hostile = "a\x1b[2J\u{9b}\u{202e}";
    let mut npz = NpzWriter::create(shell.path("a.npz")).unwrap();
    npz.add_array(hostile, hostile).unwrap();
    npz.finish().unwrap();
    for (line, status) in [
        ("info a.npz", 0),
        ("info a.npz --json", 0),
        ("show a.npz", 0),
        ("show a.npz --json", 0),
        ("diff a.npz a.npz", 0),
        ("show a.npz b", 2),
    ] {
        let text = shell.run(line, status);
        assert!(text.contains("[2J") && !text.contains(['\x1b', '\u{9b}', '\u{202e}']), "{line}");
    }
}

#[test]
fn objects_of_unknown_classes_are_equal_only_in_copies() {
    let shell = Shell::new();
    shell.run("diff @objects/settings.npy @objects/settings.npy", 0);
    let report = shell.run("diff @objects/settings.npy @objects/settings_5.npy", 1);
    assert!(report.contains("cannot be compared"), "{report}");
}

#[test]
fn bfloat16_is_a_number_once_it_is_named() {
    let shell = Shell::new();
    fs::write(shell.path("a.npy"), special("singles_as_bfloat16")).unwrap();
    assert!(shell.run("convert a.npy b.npy --dtype f4", 2).contains("`--assume bfloat16`"));
    shell.run("convert a.npy b.npy --dtype f4 --assume bfloat16", 0);
    assert_eq!(fs::read(shell.path("b.npy")).unwrap(), special("bfloat16_as_f4"));
    shell.run("diff a.npy b.npy --assume bfloat16", 0);
    assert_eq!(
        shell.json("show @arrays/bfloat16.npy --assume bfloat16 --stats")["min"],
        json!(-2.5)
    );
}

#[test]
fn convert_neither_hides_damage_nor_drops_bytes() {
    let shell = Shell::new();
    let mut archive = fs::read(fixture("archives/stored.npz")).unwrap();
    archive[200] ^= 1;
    fs::write(shell.path("flipped.npz"), archive).unwrap();
    assert!(shell.run("convert flipped.npz x.npy --member x --slice :1", 2).contains("CRC"));

    let two = zipped(&array("scalar").repeat(2), Compression::stored());
    fs::write(shell.path("two.npz"), &two).unwrap();
    assert!(shell.run("convert two.npz two.npz --compress", 2).contains("would be lost"));
    #[cfg(target_os = "linux")]
    {
        let own = fs::File::open(shell.path("two.npz")).unwrap();
        assert_eq!(shell.command("convert - two.npz").stdin(own).status().unwrap().code(), Some(2));
    }
    assert_eq!(fs::read(shell.path("two.npz")).unwrap(), two);
    assert!(
        shell.run("convert @objects/fortran.npy c.npy --order C", 2).contains("only be copied")
    );

    fs::write(shell.path("was_zip.npy"), two).unwrap();
    shell.run("convert @arrays/i4.npy was_zip.npy --force", 0);
    assert_eq!(fs::read(shell.path("was_zip.npy")).unwrap(), array("i4"));
}
