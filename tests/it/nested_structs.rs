//! Structs, `Vec`s and maps inside each other, from archives and from saved dicts.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use fastrand::Rng;
use ndarray::{Array1, Array2, ArrayD, array};
use ndnpy::{
    AnyArray, Cast, Element, Error, ErrorKind, FromNpz, Hint, Npz, NpzReader, NpzWriter, Object,
    ReadNpzError, ToNpz, read_npz, write_npy, write_npz,
};
use serde::{Deserialize, Serialize};

use crate::support::{fixture, folder, native, rounds, saved, unzip};

#[derive(Npz, Clone, Debug, PartialEq)]
struct Layer<A> {
    w: Array2<A>,
    b: Vec<A>,
}

#[derive(Serialize, Deserialize, Debug, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Activation {
    Relu,
}

#[derive(Serialize, Deserialize, Debug, PartialEq)]
struct Config {
    kind: Activation,
    sizes: Vec<usize>,
    decay: Option<f64>,
}

#[derive(Npz, Debug, PartialEq)]
struct Run {
    layers: Vec<Layer<f32>>,
    scores: BTreeMap<String, f64>,
    states: Vec<Array1<f64>>,
    #[npy(cast = "round")]
    rate: f32,
    #[npy(default)]
    step: i64,
    #[npy(default = "three")]
    seed: u8,
    mask: Option<Vec<Array1<bool>>>,
    #[npy(json)]
    config: Config,
    #[npy(skip)]
    cache: Option<PathBuf>,
}

fn three() -> u8 {
    3
}

/// As `fixtures/generate.py` has it.
fn run() -> Run {
    let layer = |n: u8| Layer {
        w: Array2::from_elem((2, 2), n.into()),
        b: (0..n).map(f32::from).collect(),
    };
    Run {
        layers: (0..11).map(layer).collect(),
        scores: [("f1".into(), 0.5), ("top/5".into(), 0.75)].into(),
        states: vec![array![1.0, 0.0], array![0.0, 1.0]],
        rate: 0.1,
        step: 0,
        seed: 3,
        mask: None,
        config: Config { kind: Activation::Relu, sizes: vec![2, 2], decay: None },
        cache: None,
    }
}

fn archive(value: &impl ToNpz) -> Vec<u8> {
    let mut npz = NpzWriter::new(Vec::new());
    value.to_npz(&mut npz).unwrap();
    npz.finish().unwrap()
}

fn from_bytes<T: FromNpz>(archive: &[u8]) -> Result<T, Error> {
    Ok(T::from_npz(&NpzReader::from_bytes(archive).unwrap())?)
}

fn cause<T>(outcome: Result<T, impl Into<Error>>) -> (ErrorKind, String) {
    let error: Error = outcome.err().expect("an error").into();
    (error.kind(), error.member().unwrap_or_default().to_owned())
}

#[test]
fn one_struct_reads_all_that_python_would_save() {
    for name in ["flat.npz", "pickled_members.npz", "dict.npy", "flat_dict.npy", "bare.pkl"] {
        assert_eq!(
            read_npz::<_, Run>(fixture(&format!("structs/{name}"))).unwrap(),
            run(),
            "{name}"
        );
    }
    let (ours, numpys) = (archive(&run()), std::fs::read(fixture("structs/flat.npz")).unwrap());
    for member in ["layers/10/w.npy", "layers/0/b.npy", "scores/top/5.npy"] {
        assert_eq!(unzip(&ours, member), native(unzip(&numpys, member)));
    }
    assert_eq!(from_bytes::<Run>(&ours).unwrap(), run());
    let npz = NpzReader::from_bytes(&ours).unwrap();
    assert_eq!(
        npz.read::<String>("config").unwrap(),
        r#"{"kind":"relu","sizes":[2,2],"decay":null}"#
    );
    assert!(npz.contains("states/1") && !npz.contains("cache") && !npz.contains("mask"));
}

#[test]
fn an_error_has_the_file_and_the_whole_name() {
    #[derive(Npz, Debug)]
    struct Wide {
        layers: Vec<Layer<f64>>,
    }
    #[derive(Npz, Debug)]
    struct Deep {
        #[npy(rename = "layers/3/b")]
        b: Vec<f32>,
        #[npy(cast = "lossless")]
        scores: HashMap<String, f64>,
    }
    #[derive(Npz, Debug)]
    struct Absent {
        optimiser: Layer<f32>,
    }
    for name in ["flat.npz", "pickled_members.npz", "dict.npy"] {
        let path = fixture(&format!("structs/{name}"));
        let error = Error::from(read_npz::<_, Wide>(&path).unwrap_err());
        assert_eq!((error.path(), error.member()), (Some(&*path), Some("layers/0/w")));
        assert_eq!(error.hint(), Some(Hint::Cast(Cast::Lossless)));
        assert_eq!(read_npz::<_, Deep>(&path).unwrap().b, [0.0, 1.0, 2.0]);
        assert_eq!(cause(read_npz::<_, Absent>(&path)), (ErrorKind::Name, "optimiser/w".into()));
    }

    struct Picky;
    impl FromNpz for Picky {
        fn from_npz<R: std::io::Read + std::io::Seek>(
            npz: &NpzReader<R>,
        ) -> Result<Self, ReadNpzError> {
            Err(npz.bad_value("rate", "too high"))
        }
    }
    assert_eq!(
        cause(read_npz::<_, Picky>(fixture("structs/flat.npz"))),
        (ErrorKind::Value, "rate".into())
    );
}

#[test]
fn a_vec_is_never_read_with_an_item_left_out() {
    #[derive(Npz, Debug, PartialEq)]
    struct List {
        x: Vec<Vec<i32>>,
    }
    let read = |names: &[&str]| {
        let members =
            BTreeMap::from_iter(names.iter().zip(0..).map(|(name, value)| (name, vec![value])));
        from_bytes::<List>(&archive(&members))
    };
    assert_eq!(read(&["x/01", "x/00"]).unwrap().x, [[1], [0]]);
    assert_eq!(cause(read(&["x/0", "x/2"])), (ErrorKind::Name, "x/1".into()));
    assert_eq!(cause(read(&["x/0", "x/00"])), (ErrorKind::Name, "x/00".into()));
    assert_eq!(cause(read(&["x/0", "x/last"])), (ErrorKind::Name, "x/last".into()));
    assert_eq!(cause(read(&["x/0", "x/0/more"])), (ErrorKind::DType, "x/0".into()));
    assert_eq!(cause(read(&["y/0"])), (ErrorKind::Name, "x".into()));
}

#[derive(Npz, Clone, Debug, Default, PartialEq)]
struct Branch {
    value: Option<f64>,
    children: Vec<Branch>,
    named: Option<BTreeMap<String, Branch>>,
    rows: Option<Vec<Vec<u8>>>,
    leaves: HashMap<String, Vec<i16>>,
}

fn branch(rng: &mut Rng, depth: usize) -> Branch {
    let key = |rng: &mut Rng| ["", "a", "a.npy", "0", "a b", "π"][rng.usize(..6)].to_owned();
    Branch {
        value: rng.bool().then(|| rng.f64()),
        children: (0..rng.usize(..=depth)).map(|_| branch(rng, depth - 1)).collect(),
        named: rng.bool().then(|| {
            (0..rng.usize(..=depth)).map(|_| (key(rng), branch(rng, depth - 1))).collect()
        }),
        rows: rng.bool().then(|| (0..rng.usize(..3)).map(|_| vec![7; rng.usize(..3)]).collect()),
        leaves: (0..rng.usize(..3))
            .map(|_| (key(rng) + ["", "/", "/x"][rng.usize(..3)], vec![1; rng.usize(..2)]))
            .collect(),
    }
}

#[test]
fn any_tree_reads_back_equal_and_an_update_leaves_nothing_of_the_last() {
    let folder = folder();
    let path = folder.path().join("a.npz");
    write_npz(&path, &Branch::default()).unwrap();
    for seed in 0..rounds(100) {
        let value = branch(&mut Rng::with_seed(seed), 3);
        assert_eq!(from_bytes::<Branch>(&archive(&value)).unwrap(), value, "seed {seed}");
        let mut npz = NpzWriter::update(&path).unwrap().sync(false);
        value.to_npz(&mut npz).unwrap();
        npz.finish().unwrap();
        assert_eq!(read_npz::<_, Branch>(&path).unwrap(), value, "seed {seed}");
    }
    let deep = BTreeMap::from([("children/0/".repeat(5000) + "value", 1.0)]);
    assert_eq!(cause(from_bytes::<Branch>(&archive(&deep))).0, ErrorKind::Limit);
    let slashed = BTreeMap::from([("a/b", Branch::default())]);
    assert_eq!(cause(write_npz(&path, &slashed)), (ErrorKind::Name, "a/b".into()));
}

#[test]
fn a_map_has_every_array_under_its_whole_name() {
    let path = fixture("archives/stored.npz");
    let all: BTreeMap<String, AnyArray> = read_npz(&path).unwrap();
    assert_eq!(all, NpzReader::open(&path).unwrap().read_all().unwrap());
    assert_eq!(from_bytes::<BTreeMap<String, AnyArray>>(&archive(&all)).unwrap(), all);

    let folder = folder();
    let path = folder.path().join("a.npy");
    let inner = Object::from_iter([("w", array![1f32, 2.0])]);
    write_npy(
        &path,
        &Object::from_iter([("layer", inner), ("rate", 0.5f32.into()), ("step", 7usize.into())]),
    )
    .unwrap();
    let all: HashMap<String, ArrayD<f32>> = read_npz(&path).unwrap();
    assert_eq!(
        (all.len(), all["layer/w"][1], all["rate"].sum(), all["step"].sum()),
        (3, 2.0, 0.5, 7.0)
    );

    write_npy(&path, &Object::from_iter([(Object::from(1), 0.5), ("1".into(), 1.5)])).unwrap();
    assert_eq!(cause(read_npz::<_, HashMap<String, f64>>(&path)), (ErrorKind::Name, "1".into()));
    write_npy(&path, &[1.0]).unwrap();
    assert_eq!(cause(read_npz::<_, HashMap<String, f64>>(&path)).0, ErrorKind::Archive);
}

#[test]
fn json_keeps_every_float_or_refuses() {
    #[derive(Npz, Debug, PartialEq)]
    struct Limits {
        #[npy(json)]
        clip: Option<BTreeMap<PathBuf, Option<f64>>>,
    }
    let limits = |value| Limits { clip: Some([("a/b".into(), Some(value))].into()) };
    let mut rng = Rng::with_seed(1);
    for value in
        (0..rounds(200)).map(|_| f64::from_bits(rng.u64(..))).filter(|value| value.is_finite())
    {
        assert_eq!(from_bytes::<Limits>(&archive(&limits(value))).unwrap(), limits(value));
    }
    let outcome = limits(f64::INFINITY).to_npz(&mut NpzWriter::new(Vec::new()));
    assert_eq!(cause(outcome), (ErrorKind::Value, "clip".into()));
    let with = |text| from_bytes::<Limits>(&archive(&BTreeMap::from([("clip", text)])));
    assert_eq!(with("null").unwrap(), Limits { clip: None });
    assert_eq!(cause(with("[1]")), (ErrorKind::Value, "clip".into()));
}

#[test]
fn a_struct_with_both_derives_is_a_record_where_it_is_a_field() {
    #[derive(Element, Npz, Debug, PartialEq)]
    struct Point {
        x: f32,
    }
    #[derive(Npz, Debug, PartialEq)]
    struct Path {
        points: Vec<Point>,
    }
    let names = |archive| NpzReader::from_bytes(archive).unwrap().names().unwrap();
    assert_eq!(names(archive(&Point { x: 1.0 })), ["x"]);
    assert_eq!(names(archive(&Path { points: vec![Point { x: 1.0 }] })), ["points"]);
}

#[test]
fn an_object_indexes_by_key_and_by_position() {
    let run = ndnpy::NpyReader::open(fixture("structs/dict.npy")).unwrap().read_object().unwrap();
    assert_eq!(
        run["layers"][2][&String::from("b")].reader().unwrap().read::<Vec<f32>>().unwrap(),
        [0.0, 1.0]
    );
    assert_eq!(run["layers"][11]["b"].reader().unwrap_err().kind(), ErrorKind::Name);
    assert_eq!(Object::from_iter([(3, "three")])[3].as_str(), Some("three"));
    assert_eq!(Object::from(u64::MAX).to_string(), "18446744073709551615");
}

/// Reads the key `$name` of `odd_values.npy` as a field with these attributes.
macro_rules! odd_value {
    ($(#[$attribute:meta])* $name:ident: $type:ty) => {{
        #[derive(Npz)]
        struct One {
            $(#[$attribute])*
            $name: $type,
        }
        read_npz::<_, One>(fixture("structs/odd_values.npy")).map(|one| one.$name).map_err(|error| error.kind())
    }};
}

#[test]
fn a_value_of_another_sort_never_reads_as_defaults() {
    #[derive(Npz, Debug, PartialEq)]
    struct Lenient {
        rate: Option<f64>,
    }
    assert_eq!(odd_value!(slots: Lenient), Ok(Lenient { rate: Some(0.5) }));
    assert_eq!(odd_value!(frozen: Lenient), Err(ErrorKind::DType));
    assert_eq!(odd_value!(frozen: BTreeMap<String, f64>), Err(ErrorKind::DType));
    assert_eq!(odd_value!(list: Lenient), Err(ErrorKind::DType));
    assert_eq!(odd_value!(model: Lenient), Err(ErrorKind::DType));
    let items = archive(&BTreeMap::from([("rate/0", 0.5)]));
    assert_eq!(cause(from_bytes::<Lenient>(&items)), (ErrorKind::DType, "rate".into()));

    assert_eq!(odd_value!(nat: Option<i64>), Ok(None));
    assert_eq!(odd_value!(nan: Option<String>), Ok(None));
    assert_eq!(odd_value!(#[npy(cast = "checked")] nat: i64), Err(ErrorKind::Value));
    assert_eq!(odd_value!(day: i64), Err(ErrorKind::Value));
    assert_eq!(odd_value!(#[npy(cast = "checked")] day: i64), Ok(19782));
    let keys = BTreeMap::from([("true".to_owned(), (1 << 63) + 1), ("null".to_owned(), 2)]);
    assert_eq!(odd_value!(#[npy(json)] keys: BTreeMap<String, u64>), Ok(keys));
}

#[test]
fn an_update_keeps_what_a_struct_has_no_field_for_and_never_writes_into_a_pickle() {
    #[derive(Npz)]
    struct Outer {
        layer: Layer<u8>,
    }
    let folder = folder();
    let path = folder.path().join("a.npz");
    write_npz(&path, &BTreeMap::from([("layer/note", 7)])).unwrap();
    let mut npz = NpzWriter::update(&path).unwrap();
    Outer { layer: Layer { w: array![[1]], b: vec![2] } }.to_npz(&mut npz).unwrap();
    npz.finish().unwrap();
    assert_eq!(NpzReader::open(&path).unwrap().read::<i32>("layer/note").unwrap(), 7);

    std::fs::copy(fixture("structs/pickled_members.npz"), &path).unwrap();
    let (mut npz, score) =
        (NpzWriter::update(&path).unwrap(), BTreeMap::from([("scores/f1", 1.0)]));
    assert_eq!(cause(score.to_npz(&mut npz)), (ErrorKind::Name, "scores/f1".into()));
    npz.remove("scores").unwrap();
    score.to_npz(&mut npz).unwrap();
    npz.finish().unwrap();
    assert_eq!(read_npz::<_, Run>(&path).unwrap().scores, [("f1".into(), 1.0)].into());
}

fn dict<const N: usize>(entries: [(&str, Object); N]) -> Object {
    Object::from_iter(entries)
}

#[test]
fn an_update_keeps_the_keys_of_a_saved_dict_that_a_struct_has_no_field_for() {
    #[derive(Npz)]
    struct Inner {
        rate: f64,
    }
    #[derive(Npz)]
    struct Optimiser {
        inner: Inner,
        #[npy(rename = "decay/rate")]
        decay: f64,
        gone: Option<i64>,
        scores: BTreeMap<String, i64>,
    }
    #[derive(Npz)]
    struct Checkpoint {
        opt: Optimiser,
    }
    let inner = || dict([("rate", 0.5.into()), ("step", 3.into())]);
    let opt = dict([
        ("momentum", AnyArray::new(&[1u8, 2]).unwrap().into()),
        ("inner", inner()),
        ("decay", inner()),
        ("other", inner()),
        ("gone", 1.into()),
        ("scores", dict([("old", 1.into())])),
    ]);
    let folder = folder();
    let path = folder.path().join("a.npz");
    let mut npz = NpzWriter::create(&path).unwrap();
    npz.add_array("opt", &opt).unwrap();
    npz.finish().unwrap();

    let scores = [("new".into(), 2)].into();
    let opt = Optimiser { inner: Inner { rate: 1.0 }, decay: 2.0, gone: None, scores };
    let mut npz = NpzWriter::update(&path).unwrap();
    Checkpoint { opt }.to_npz(&mut npz).unwrap();
    npz.finish().unwrap();

    let npz = NpzReader::open(&path).unwrap().cast(Cast::Checked);
    let numbers = [
        ("inner/rate", 1),
        ("inner/step", 3),
        ("decay/rate", 2),
        ("decay/step", 3),
        ("scores/new", 2),
    ];
    for (name, wanted) in numbers {
        assert_eq!(npz.read::<i64>(&format!("opt/{name}")).unwrap(), wanted, "{name}");
    }
    assert_eq!(npz.read::<Vec<u8>>("opt/momentum").unwrap(), [1, 2]);
    assert_eq!(npz.array("opt/other").unwrap().read_object().unwrap(), inner());
    assert_eq!(npz.len(), numbers.len() + 2);
}

#[test]
fn an_update_keeps_the_attributes_of_a_saved_dict() {
    #[derive(Npz)]
    struct Inner {
        rate: i64,
    }
    #[derive(Npz)]
    struct Outer {
        opt: Inner,
    }
    // `OrderedDict(rate=1)`, with the attribute `unit = 7`.
    let pickle =
        b"\x80\x02ccollections\nOrderedDict\n)RX\x04\0\0\0rateK\x01s}X\x04\0\0\0unitK\x07sb.";
    let folder = folder();
    let path = folder.path().join("a.npz");
    let mut npz = NpzWriter::create(&path).unwrap();
    npz.add_file("opt.npy", &[&saved(&dict([]))[..128], pickle].concat()[..]).unwrap();
    npz.finish().unwrap();

    let mut npz = NpzWriter::update(&path).unwrap();
    Outer { opt: Inner { rate: 2 } }.to_npz(&mut npz).unwrap();
    npz.finish().unwrap();
    let all: BTreeMap<String, i64> = read_npz(&path).unwrap();
    assert_eq!(all, [("opt/rate".into(), 2), ("opt/__state__/unit".into(), 7)].into());
}

#[test]
fn a_key_with_a_slash_is_never_regrouped() {
    #[derive(Npz, Debug, PartialEq)]
    struct Model {
        #[npy(default)]
        rate: f64,
    }
    let folder = folder();
    let path = folder.path().join("a.npy");
    let rates = [("bert", 0.25), ("meta/llama", 0.5), ("meta/opt", 1.0)];
    write_npy(&path, &dict(rates.map(|(key, rate)| (key, dict([("rate", rate.into())]))))).unwrap();
    let models: BTreeMap<String, Model> = read_npz(&path).unwrap();
    assert_eq!(models, rates.map(|(key, rate)| (key.to_owned(), Model { rate })).into());
    let maps: BTreeMap<String, BTreeMap<String, f64>> = read_npz(&path).unwrap();
    assert!(maps.len() == 3 && rates.iter().all(|&(key, rate)| maps[key]["rate"] == rate));

    // As members, the names no longer say where a key ends.
    let flat = archive(&BTreeMap::from(rates.map(|(key, rate)| (format!("{key}/rate"), rate))));
    let outcome = from_bytes::<BTreeMap<String, Model>>(&flat);
    assert_eq!(cause(outcome), (ErrorKind::Name, "meta".into()));
}

#[test]
fn an_update_replaces_an_array_that_was_stored_without_a_suffix() {
    #[derive(Npz, Debug, PartialEq)]
    struct Pair {
        a: i32,
        b: Option<i32>,
    }
    let folder = folder();
    let path = folder.path().join("a.npz");
    let mut npz = NpzWriter::create(&path).unwrap();
    ["a", "b", "c"].iter().for_each(|&name| npz.add_file(name, &saved(&1)[..]).unwrap());
    npz.add_file("notes", &b"no array"[..]).unwrap();
    npz.finish().unwrap();

    let mut npz = NpzWriter::update(&path).unwrap();
    Pair { a: 2, b: None }.to_npz(&mut npz).unwrap();
    npz.add_array("c", &3).unwrap();
    npz.finish().unwrap();
    assert_eq!(read_npz::<_, Pair>(&path).unwrap(), Pair { a: 2, b: None });
    let npz = NpzReader::open(&path).unwrap();
    assert!(npz.len() == 3 && !npz.contains("b"));
    assert_eq!(npz.read::<i32>("c").unwrap(), 3);
    assert_eq!(npz.read_bytes("notes").unwrap(), b"no array");
}

#[test]
fn a_flipped_bit_gives_an_error_or_the_same_struct() {
    let whole = std::fs::read(fixture("structs/pickled_members.npz")).unwrap();
    // The directory has no checksum, and a name that changes there is a member that is missing.
    let members = whole.windows(4).position(|bytes| bytes == b"PK\x01\x02").unwrap();
    let mut rng = Rng::with_seed(1);
    for _ in 0..rounds(300) {
        let (mut damaged, at) = (whole.clone(), rng.usize(..members));
        damaged[at] ^= 1 << rng.u8(..8);
        assert!(from_bytes::<Run>(&damaged).map_or(true, |read| read == run()), "byte {at}");
    }
}
