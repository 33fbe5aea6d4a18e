//! The command on what Python users save: dicts, tables, ml_dtypes, and untidy archives.

use std::fs;

use ndnpy::{AnyArray, NpzReader, NpzWriter, Object, read_npy, write_npy};
use serde_json::json;

use crate::shell::Shell;
use crate::support::{array, fixture, names_in, saved, unzip};

fn names(shell: &Shell, file: &str) -> Vec<String> {
    let listing = shell.json(&format!("info {file}"));
    listing.as_array().unwrap().iter().map(|row| row["name"].as_str().unwrap().into()).collect()
}

fn model(bias: f64) -> Object {
    let layer =
        [("w", AnyArray::new(&[1.0, 2.0]).unwrap()), ("b", AnyArray::new(&[bias]).unwrap())];
    let loss: Vec<Object> = (0..5000).map(|step| f64::from(step).into()).collect();
    Object::from_iter([
        ("layer", Object::from_iter(layer)),
        ("loss", loss.into()),
        ("note", "warm".into()),
        ("seed", Object::None),
    ])
}

fn write_archive(shell: &Shell, name: &str, files: &[(&str, &[u8])]) {
    let mut npz = NpzWriter::create(shell.path(name)).unwrap();
    files.iter().for_each(|&(name, bytes)| npz.add_file(name, bytes).unwrap());
    npz.finish().unwrap();
}

#[test]
fn the_keys_of_a_saved_dict_are_members() {
    let shell = Shell::new();
    write_npy(shell.path("a.npy"), &model(0.5)).unwrap();
    assert_eq!(names(&shell, "a.npy"), ["layer/w", "layer/b", "loss", "note", "seed"]);
    assert_eq!(shell.json("info a.npy")[2]["shape"], json!([5000]));
    assert_eq!(shell.run("show a.npy layer/w", 0), "[1. 2.]\n");
    assert_eq!(shell.json("show a.npy layer"), json!({"w": [1.0, 2.0], "b": [0.5]}));
    assert_eq!(shell.json("show a.npy loss --slice -2:"), json!([4998.0, 4999.0]));
    assert_eq!(shell.json("show a.npy --stats")["loss"]["mean"], json!(2499.5));
    let all = shell.run("show a.npy", 0);
    assert!(all.len() < 400 && all.contains("...") && all.ends_with("None\n"), "{all}");
    assert!(shell.run("show a.npy layer/x", 2).contains("layer/w"));
    assert_eq!(shell.json("show @objects/ragged.npy 1"), json!([0.0, 1.0, 2.0]));

    let clash = [("a/b", 1.into()), ("a", Object::from_iter([("b", 2)]))];
    write_npy(shell.path("clash.npy"), &Object::from_iter(clash)).unwrap();
    assert_eq!(names(&shell, "clash.npy"), ["a/b", "a/b#2"]);
    assert_eq!(shell.json("show clash.npy a/b#2"), json!(2));
}

#[test]
fn dicts_are_compared_key_by_key() {
    let shell = Shell::new();
    write_npy(shell.path("a.npy"), &model(0.5)).unwrap();
    write_npy(shell.path("b.npy"), &model(0.75)).unwrap();
    assert!(shell.run("diff a.npy b.npy", 1).contains("layer/b: 1 of 1 values differ"));
    shell.run("diff a.npy b.npy --atol 0.25", 0);
    shell.run("diff a.npy b.npy --member loss", 0);
    assert_eq!(shell.run("diff a.npy b.npy --member layer", 1).lines().count(), 2);
    assert!(shell.run("diff a.npy @objects/none.npy", 1).contains("only in"));
    for name in ["standard", "arrays", "subclasses"] {
        let report = shell.feed(&format!("diff @objects/{name}.npy @objects/{name}_0.npy"), &[]);
        let report = String::from_utf8(report.stdout).unwrap();
        // A reference of an instance to itself is opaque.
        let mut lines = report.lines().filter(|line| !line.starts_with("model/itself"));
        assert!(report.contains("equal") && lines.all(|line| line.contains("equal")), "{report}");
    }

    let set = |items: [i32; 2]| Object::Set(items.map(Object::from).into());
    let list = Object::List(vec![1.into(), 2.into()]);
    for (other, status) in [(set([2, 1]), 0), (set([1, 3]), 1), (list, 1)] {
        write_npy(shell.path("a.npy"), &Object::from_iter([("x", set([1, 2]))])).unwrap();
        write_npy(shell.path("b.npy"), &Object::from_iter([("x", other)])).unwrap();
        shell.run("diff a.npy b.npy", status);
    }
}

#[test]
fn a_dict_converts_as_an_archive_does() {
    let shell = Shell::new();
    write_npy(shell.path("a.npy"), &model(0.5)).unwrap();
    shell.run("convert a.npy a.npz", 0);
    shell.run("diff a.npy a.npz", 0);
    shell.run("convert a.npy w.npy --member layer/w --dtype f4", 0);
    assert_eq!(read_npy::<_, Vec<f32>>(shell.path("w.npy")).unwrap(), [1.0, 2.0]);
    shell.run("convert a.npy out/ --member layer", 0);
    assert_eq!(names_in(&shell.path("out/layer")), ["b.npy", "w.npy"]);

    // Copied or packed with others, it stays one array.
    shell.run("convert a.npy copy.npy", 0);
    shell.run("convert a.npy w.npy both.npz", 0);
    let file = fs::read(shell.path("a.npy")).unwrap();
    assert_eq!(fs::read(shell.path("copy.npy")).unwrap(), file);
    assert_eq!(unzip(&fs::read(shell.path("both.npz")).unwrap(), "a.npy"), file);
    assert_eq!(shell.run("show both.npz a/layer/b", 0), "[0.5]\n");

    let [_, warning] = shell.outputs("convert @libraries/pandas.npy frame.npz", 0);
    assert!(
        warning.contains("copied whole")
            && NpzReader::open(shell.path("frame.npz")).unwrap().names().unwrap() == ["pandas"]
    );
}

#[test]
fn json_has_a_form_for_the_standard_library_and_for_state() {
    let shell = Shell::new();
    let values = shell.json("show @objects/standard.npy");
    assert_eq!(values["date"], json!("2024-02-29"));
    assert_eq!(values["offset"], json!("2024-02-29T12:00:00-03:30"));
    assert_eq!(values["posix"], json!("/data/run 1"));
    assert_eq!(values["deque"], json!([1, 2]));
    assert_eq!(values["arguments"], json!({"rate": 0.1}));
    assert!(values["set"].as_array().unwrap().contains(&json!([2])));
    assert_eq!(shell.json("show @objects/standard.npy datetime"), json!("2024-02-29T12:00:00"));

    let model = &shell.json("show @objects/subclasses.npy")["model"];
    assert_eq!(model["class"], json!("python_values.Model"));
    assert_eq!(model["state"]["weights"], json!([0.0, 1.0]));
    assert_eq!(shell.run("show @objects/subclasses.npy model/weights", 0), "[0. 1.]\n");
    assert!(shell.run("show @libraries/pandas.npy", 0).contains("[ 0.  3.  6.  9.]"));
    assert!(names(&shell, "@objects/arrays.npy").contains(&"masked/mask".into()));
    assert_eq!(shell.json("show @libraries/torch.npy view"), json!([[1.0, 7.0], [2.0, 8.0]]));
}

#[test]
fn a_field_of_a_pickled_table_is_read_by_every_command() {
    let shell = Shell::new();
    assert_eq!(shell.json("show @objects/table.npy --field city"), json!(["Oslo", "Lima"]));
    assert_eq!(shell.run("show @objects/table.npy --field t --slice 1:", 0), "[1.5]\n");
    assert_eq!(shell.json("show @objects/table.npy --field t --stats")["mean"], json!(1.0));
    assert_eq!(shell.json("show @objects/mixed_table.npy --field note"), json!(["a", null]));
    shell.run("convert @objects/table.npy t.npy --field t", 0);
    assert_eq!(read_npy::<_, Vec<f64>>(shell.path("t.npy")).unwrap(), [0.5, 1.5]);
    shell.run("concat @objects/table.npy @objects/table.npy ids.npy --field id", 0);
    assert_eq!(read_npy::<_, Vec<i64>>(shell.path("ids.npy")).unwrap(), [1, 2, 1, 2]);
    shell.run("convert @objects/table.npy plain.npy --unpickle", 0);
    shell.run("diff @objects/table.npy plain.npy --field city", 0);
    shell.run("diff @objects/table.npy plain.npy", 0);
    let table = shell.run("convert @objects/table.npy - --format csv", 0);
    assert_eq!(table, "id,city,t\n1,Oslo,0.5\n2,Lima,1.5\n");
}

#[test]
fn unpickling_leaves_no_pickle_and_says_what_it_leaves_out() {
    let shell = Shell::new();
    shell.run("convert @objects/labels.npy a.npy --unpickle", 0);
    assert_eq!(read_npy::<_, Vec<String>>(shell.path("a.npy")).unwrap(), ["cat", "dog", "cat"]);
    let error = shell.run("convert @objects/string_dtype.npy a.npy --unpickle", 2);
    assert!(error.contains("[1]") && error.contains("`--cast lossy`"), "{error}");
    shell.run("convert @objects/string_dtype.npy a.npy --unpickle --cast lossy", 0);
    assert_eq!(read_npy::<_, Vec<String>>(shell.path("a.npy")).unwrap(), ["a", "", "π"]);
    assert!(shell.run("convert @objects/none.npy a.npy --unpickle", 2).contains("makes no array"));
    shell.run("convert @objects/ragged.npy a.npz --unpickle", 0);
    assert_eq!(shell.json("show a.npz"), json!({"0": [0, 1], "1": [0.0, 1.0, 2.0]}));

    for name in ["settings", "standard", "arrays", "subclasses"] {
        shell.outputs(&format!("convert @objects/{name}.npy {name}.npz --unpickle"), 0);
        let npz = NpzReader::open(shell.path(&format!("{name}.npz"))).unwrap();
        assert!(npz.read_all::<Vec<_>>().unwrap().len() > 3);
    }
    write_archive(&shell, "run.npz", &[("m.npy", &saved(&model(0.5))), ("x.npy", &array("i4"))]);
    let [_, warning] = shell.outputs("convert run.npz plain.npz --unpickle", 0);
    assert!(warning.contains("m/seed: left out"), "{warning}");
    assert_eq!(names(&shell, "plain.npz"), ["m/layer/w", "m/layer/b", "m/loss", "m/note", "x"]);
    assert!(shell.run("convert run.npz run.npz --unpickle", 2).contains("m/seed"));

    let labels = fs::read(fixture("objects/labels.npy")).unwrap();
    write_archive(
        &shell,
        "own.npz",
        &[("m.npy", &saved(&model(0.5)["layer"])), ("y.npy", &labels)],
    );
    shell.run("convert own.npz own.npz --unpickle", 0);
    assert_eq!(names(&shell, "own.npz"), ["y", "m/w", "m/b"]);
    assert_eq!(shell.json("info own.npz")[0]["dtype"], json!("<U3"));
}

#[test]
fn a_cast_of_an_archive_copies_what_is_no_number_and_says_so() {
    let shell = Shell::new();
    let none = fs::read(fixture("objects/none.npy")).unwrap();
    write_archive(
        &shell,
        "a.npz",
        &[("x.npy", &array("i2")), ("none.npy", &none), ("text.npy", &array("text"))],
    );
    let [_, warnings] = shell.outputs("convert a.npz b.npz --dtype i4", 0);
    assert_eq!(warnings.matches("copied as it is").count(), 2);
    let archive = fs::read(shell.path("b.npz")).unwrap();
    assert!(unzip(&archive, "x.npy") == array("i4") && unzip(&archive, "none.npy") == none);
    assert!(
        shell.run("convert a.npz b.npz --dtype i4 --member none", 2).contains("only be copied")
    );
}

#[test]
fn one_byte_types_are_numbers_once_they_are_named() {
    let shell = Shell::new();
    let narrow = fs::read(fixture("narrow.npz")).unwrap();
    for name in ["int4", "float4_e2m1fn", "float8_e4m3fn"] {
        fs::write(shell.path("a.npy"), unzip(&narrow, &format!("{name}.npy"))).unwrap();
        fs::write(shell.path("f4.npy"), unzip(&narrow, &format!("{name}_as_f4.npy"))).unwrap();
        assert!(shell.run("convert a.npy b.npy --dtype f4", 2).contains("`--assume "));
        shell.run(&format!("diff a.npy f4.npy --assume {name}"), 0);
        shell.run(&format!("concat a.npy b.npy --force --dtype f4 --assume {name}"), 0);
        shell.run("diff b.npy f4.npy", 0);
    }
}

#[test]
fn what_is_no_array_is_passed_over_aloud_but_finders_files_in_silence() {
    let shell = Shell::new();
    let finder: [(&str, &[u8]); 3] =
        [("a.npy", &array("i4")), ("__MACOSX/", b""), ("__MACOSX/._a.npy", b"\0\x05\x16\x07")];
    write_archive(&shell, "mac.npz", &finder);
    assert_eq!(names(&shell, "mac.npz"), ["a"]);
    shell.run("convert mac.npz a.npy", 0);
    shell.run("diff mac.npz a.npy", 0);
    shell.run("convert mac.npz mac.npz --compress", 0);
    assert_eq!(NpzReader::open(shell.path("mac.npz")).unwrap().len(), 3);

    write_archive(&shell, "json.npz", &[("a.npy", &array("i4")), ("meta.json", b"{}")]);
    for line in ["show json.npz", "show json.npz --json", "convert json.npz a.npy"] {
        assert!(shell.outputs(line, 0)[1].contains("meta.json: passed over"), "{line}");
    }
}

#[test]
fn a_damaged_member_fails_the_command_but_hides_no_other() {
    let shell = Shell::new();
    let mut archive = fs::read(fixture("archives/stored.npz")).unwrap();
    archive[200] ^= 1;
    fs::write(shell.path("a.npz"), archive).unwrap();
    let [out, error] = shell.outputs("show a.npz", 2);
    assert!(out.contains("[0 1 2]") && error.contains("CRC") && error.contains("`npy repair`"));
    let [out, _] = shell.outputs("show a.npz --json", 2);
    let values: serde_json::Value = serde_json::from_str(&out).unwrap();
    assert_eq!(values, json!({"x.npy": 7, "dir/π": "text", "arr_0": [0, 1, 2]}));
    assert!(shell.outputs("diff a.npz @archives/stored.npz", 2)[0].contains("arr_0: all 3"));
    shell.run("convert a.npz out/", 2);
    assert_eq!(names_in(&shell.path("out")), ["arr_0.npy", "dir", "x.npy.npy"]);
}

#[test]
fn a_key_that_begins_with_a_slash_unpacks_inside_the_folder() {
    let shell = Shell::new();
    shell.archive("a.npz", &[("/encoder/w", &[1.0])]);
    shell.run("convert a.npz out/", 0);
    assert_eq!(read_npy::<_, Vec<f64>>(shell.path("out/encoder/w.npy")).unwrap(), [1.0]);
}
