//! Python's values beyond the plain ones: the standard library's, other libraries', and writing them.

use std::fs;

use ndarray::{Array, ArrayD, array};
use ndnpy::{AnyArray, Cast, NpzReader, NpzWriter, Object, WriteNpyExt};

use crate::support::{file_of, fixture, native, npy, rounds, saved, says, storing};

fn file(name: &str) -> Vec<u8> {
    fs::read(fixture(&format!("{name}.npy"))).unwrap()
}

fn object(name: &str) -> Object {
    npy(&file(name)).read_object().unwrap()
}

fn matrix() -> ArrayD<f64> {
    Array::range(0.0, 12.0, 1.0).into_shape_with_order(vec![4, 3]).unwrap()
}

fn values(object: &Object) -> ArrayD<f64> {
    object.as_array().unwrap().to_array(Cast::Checked).unwrap()
}

#[test]
fn the_standard_library_gives_values_in_every_protocol() {
    for name in ["objects/standard", "objects/standard_0", "objects/standard_2"] {
        let all = object(name);
        for (key, shown) in [
            ("date", "date('2024-02-29')"),
            ("time", "time('01:02:03.000004')"),
            ("datetime", "datetime('2024-02-29T12:00:00')"),
            ("offset", "datetime('2024-02-29T12:00:00-03:30')"),
            ("zone", "datetime('2024-02-29T12:00:00[Europe/Oslo]')"),
            ("span", "timedelta('-P1DT2.500000S')"),
            ("posix", "PurePosixPath('/data/run 1')"),
            ("windows", r"PureWindowsPath('C:\\data\\run1')"),
            ("decimal", "Decimal('1.10')"),
            ("deque", "deque([1, 2])"),
            ("counter", "{'a': 2, 'b': 1}"),
            ("default", "{'a': [1]}"),
            ("arguments", "Namespace({'rate': 0.1})"),
            ("simple", r"SimpleNamespace({'text': 'a\nπ\\'})"),
            // NumPy names only a dtype in the machine's byte order.
            ("dtype", if cfg!(target_endian = "little") { "float32" } else { "<f4" }),
            ("big", "-1000000000000000000000000000000"),
        ] {
            assert_eq!(all[key].to_string(), shown, "{name}");
        }
        assert!(all["set"].as_slice().unwrap().contains(&Object::Set(vec![2.into()])));
        assert_eq!(
            (all["decimal"].as_f64(), all["arguments"]["rate"].as_f64()),
            (Some(1.1), Some(0.1))
        );
    }
}

#[test]
fn protocol_0_of_python_2_reads() {
    let pickle = b"(lp0\nS'a\\n\\xff'\np1\naL12L\naF0.5\nag1\na(iold\nClass\n(dS'x'\nI1\nsba.";
    let file = file_of("'|O'", "()", pickle);
    let shown = npy(&file).keep_state(true).read_object().unwrap().to_string();
    assert_eq!(shown, r"[b'a\n\xff', 12, 0.5, b'a\n\xff', <old.Class {'x': 1}>]");
}

#[test]
fn subclasses_give_their_items_and_other_classes_their_state_on_request() {
    for name in ["objects/subclasses", "objects/subclasses_0"] {
        assert_eq!(
            object(name).to_string(),
            "{'bunch': {'w': 1}, 'steps': [1, 2], 'model': <python_values.Model>}"
        );
        let model = &npy(&file(name)).keep_state(true).read_object().unwrap()["model"];
        assert_eq!(
            model.to_string(),
            "<python_values.Model {'depth': 3, 'weights': array([0. 1.]), 'itself': <...>}>"
        );
        says(model.write_npy(Vec::new()), &["python_values.Model", "cannot be written"]);
    }
    assert!(matches!(object("libraries/pandas")["frame"], Object::Opaque(_)));
    let frame = &npy(&file("libraries/pandas")).keep_state(true).read_object().unwrap()["frame"];
    let first = |object: &Object| object.as_slice().unwrap()[0].clone();
    assert_eq!(values(&first(&first(&first(&frame["_mgr"])))).t(), matrix());
}

#[test]
fn instances_that_double_at_each_level_are_not_expanded_without_end() {
    let pickle =
        [&b"\x80\x04cmine\nPair\n\x940N"[..], &b"2\x86q\x010h\x00h\x01R".repeat(200), b"."]
            .concat();
    let pair = npy(&file_of("'|O'", "()", &pickle)).keep_state(true).read_object().unwrap();
    assert!(pair.to_string().len() < 1 << 20);
}

#[test]
fn arrays_inside_other_classes_are_reached() {
    for name in ["objects/arrays", "objects/arrays_0"] {
        let all = object(name);
        assert_eq!(all["masked"].as_array(), None);
        assert_eq!(values(&all["masked"]["data"]), matrix());
        assert_eq!(values(&all["masked"]["mask"]), matrix().mapv(|x| f64::from(x == 1.0)));
        assert_eq!(
            all["masked_table"]["mask"].to_string(),
            "array([( True, False) (False, False)])"
        );
        assert_eq!(all["recarray"].to_string(), "array([(1, 2.5) (3, 4.5)])");
        assert_eq!(all["view"].to_string(), "array([(2.5, 1) (4.5, 3)])");
        assert_eq!(values(&all["float8"]), array![1.0, -2.0, 3.0].into_dyn());
        assert_eq!(
            (all["csr"]["format"].as_str(), all["csr"]["shape"].to_string()),
            (Some("csr"), "(4, 3)".into())
        );
        assert_eq!(values(&all["csr"]["indptr"]), array![0.0, 2.0, 5.0, 8.0, 11.0].into_dyn());
        assert_eq!(all["coo"]["coords"].as_slice().unwrap().len(), 2);
    }
}

#[test]
fn tensors_are_arrays() {
    let (torch, jax) = (object("libraries/torch"), object("libraries/jax"));
    for tensor in [
        &torch["matrix"],
        &torch["parameter"],
        &torch["bfloat16"],
        &jax["matrix"],
        &jax["bfloat16"],
    ] {
        assert_eq!(values(tensor), matrix());
    }
    assert_eq!(values(&torch["view"]), array![[1.0, 7.0], [2.0, 8.0]].into_dyn());
    assert_eq!((torch["scalar"].as_i64(), values(&torch["empty"]).shape()), (Some(7), &[0, 3][..]));
    assert_eq!(torch["flags"].to_string(), "array([ True False])");
    assert!(matches!(torch["conjugate"], Object::Opaque(_)));
}

#[test]
fn changed_bytes_never_cause_a_panic() {
    let mut random = fastrand::Rng::with_seed(1);
    for name in [
        "libraries/torch",
        "objects/standard",
        "objects/arrays",
        "objects/arrays_0",
        "objects/mixed_table",
    ] {
        let (sound, mut readable) = (file(name), 0);
        let start = npy(&sound).data_offset() as usize;
        for _ in 0..rounds(1500) {
            let mut changed = sound.clone();
            changed[random.usize(start..sound.len())] =
                [random.u8(..), random.u8(..4)][random.usize(..2)];
            let open = || npy(&changed).max_bytes(1 << 22).keep_state(true);
            let _ = open().unpickle().and_then(|npy| npy.read::<AnyArray>());
            if let Ok(objects) = open().read_objects() {
                let objects = Object::from(objects);
                let _ = (objects.to_string(), objects.write_npy(Vec::new()));
                readable += 1;
            }
        }
        assert!(readable > 0, "{name}");
    }
}

/// `interop/check.py` has NumPy load such copies.
#[test]
fn what_is_written_reads_back() {
    for name in ["standard", "ragged", "none", "fortran", "bfloat16", "numbers", "missing_text"] {
        let objects = Object::from(npy(&file(&format!("objects/{name}"))).read_objects().unwrap());
        let copy = Object::from(npy(&saved(&objects)).read_objects().unwrap());
        assert_eq!(format!("{copy:?}"), format!("{objects:?}"), "{name}");
    }
    let mut out = NpzWriter::new(Vec::new());
    out.add_array("run", &object("objects/standard")).unwrap();
    let npz = NpzReader::from_bytes(out.finish().unwrap()).unwrap();
    assert_eq!(npz.array("run").unwrap().read_object().unwrap(), object("objects/standard"));
}

#[test]
fn values_built_in_rust_are_saved_as_numpy_would() {
    let row = |values: &[f64]| Object::from(AnyArray::new(values).unwrap());
    let ragged = saved(&Object::from(vec![row(&[1.0]), row(&[2.0, 3.0])]));
    assert_eq!(npy(&ragged).header().shape(), [2]);
    assert_eq!(npy(&ragged).read_ragged::<Vec<f64>>().unwrap(), [vec![1.0], vec![2.0, 3.0]]);
    assert_eq!(saved(&Object::from(2.5)), native(crate::support::array("scalar")));
    assert_eq!(saved(&row(&[1.0])), saved(&[1.0][..]));
}

#[test]
fn what_python_could_not_load_is_refused() {
    let deep = (0..300).fold(Object::None, |inner, _| Object::List(vec![inner]));
    for (object, words) in [
        (Object::Opaque("os.remove".into()), "cannot be written"),
        (Object::from_iter([(Object::List(Vec::new()), 1)]), "key"),
        (Object::BigInt("1\ncos".into()), "no integer"),
        (deep, "levels"),
    ] {
        let mut file = Vec::new();
        says(object.write_npy(&mut file), &[words]);
        assert!(file.is_empty());
    }
    says(storing("f4").write(Vec::new(), &Object::None), &["pickled as they are"]);
    says(AnyArray::new(&Object::None), &["objects"]);
}

#[test]
fn a_long_list_is_shortened() {
    let list = Object::List((0..2000).map(Object::from).collect());
    assert_eq!(list.to_string(), "[0, 1, 2, ..., 1997, 1998, 1999]");
}
