//! Object arrays.

use std::fs;

use ndarray::{Array2, ArrayD, array};
use ndnpy::{AnyArray, Cast, Compression, NpyReader, NpzReader, Object, ReadNpyError, ReadNpyExt};

use crate::support::{array, file_of, fixture, npy, says, zipped};

fn file(name: &str) -> Vec<u8> {
    fs::read(fixture(&format!("objects/{name}.npy"))).unwrap()
}

fn objects(name: &str) -> ArrayD<Object> {
    npy(&file(name)).read_objects().unwrap()
}

fn pickled(opcodes: &[&[u8]]) -> Vec<u8> {
    file_of("'|O'", "()", &[b"\x80\x04", &opcodes.concat()[..], b"."].concat())
}

#[test]
fn a_saved_dict_reads_in_every_protocol_and_from_every_source() {
    for name in ["settings_2", "settings_3", "settings", "settings_5"] {
        each_source!(&file(name), |open| {
            let run = open().read_object().unwrap();
            let values =
                |key: &str| run[key].as_array().unwrap().to_array::<i64>(Cast::Checked).unwrap();
            assert_eq!(run["rate"].as_f64(), Some(0.01));
            assert_eq!(values("weights"), array![[0, 1, 2], [3, 4, 5]].into_dyn(), "{name}");
            assert_eq!(
                values("permuted"),
                array![[[0, 4], [1, 5]], [[2, 6], [3, 7]]].into_dyn(),
                "{name}"
            );
            let plain = "[None, True, -7, 1099511627776, 1180591620717411303424, -18446744073709551616, (1-2j), 'π', b'\\xff', b'', (1,)]";
            assert_eq!(run["plain"].to_string(), plain, "{name}");

            let scalars = run["scalars"].as_slice().unwrap();
            assert_eq!(
                (scalars[0].as_f64(), scalars[1].as_i64(), scalars[2].as_bool()),
                (Some(0.5), Some(3), Some(true))
            );
            assert_eq!(
                (scalars[3].as_str(), scalars[4].as_str(), scalars[0].as_i64()),
                (Some("a"), Some(""), None)
            );
            assert_eq!(run["when"].to_string(), "array(['2024-02-29'])", "{name}");
            let table = run["table"].as_array().unwrap();
            assert_eq!(
                table.reader().field("title").read::<Array2<i16>>().unwrap(),
                array![[1, 2]]
            );
            assert_eq!(run["inner"].to_string(), "[['a' None]]");
            assert_eq!(run["ordered"].to_string(), "{'b': 1, 'a': b'x'}", "{name}");
            assert_eq!(
                (run["shared"].to_string(), run["loop"].to_string()),
                ("[[1, 2], [1, 2]]".into(), "[0, <...>]".into())
            );
            let other = run["other"]
                .to_string()
                .replace("__builtin__", "builtins")
                .replace("xrange", "range");
            assert_eq!(
                other,
                "[<fractions.Fraction>, {1}, {1}, <builtins.range>, <builtins.print>]"
            );
            assert!(
                run["missing"]["too"] == Object::None
                    && run.to_string().ends_with("3: 'by number'}")
            );
        });
    }
}

#[test]
fn arrays_of_objects_keep_their_shape() {
    let text = |text: &str| Object::Text(text.into());
    assert_eq!(objects("labels"), array!["cat", "dog", "cat"].mapv(text).into_dyn());
    assert_eq!(objects("none"), ndarray::arr0(Object::None).into_dyn());
    assert_eq!(objects("fortran"), array![[0, 1, 2], [3, 4, 5]].mapv(Object::Int).into_dyn());
    assert_eq!(objects("string_dtype"), array![text("a"), Object::None, text("π")].into_dyn());
    let little = crate::support::saved_with(&crate::support::storing("<f8"), &[0.0, 1.0, 2.0]);
    assert_eq!(objects("ragged")[1].as_array(), Some(&crate::support::read::<AnyArray>(&little)));
    assert_eq!(objects("record")[1].to_string(), "(n=2, o=[3])");
    assert_eq!(
        npy(&array("stock")).read_objects().unwrap()[0].to_string(),
        "(nama='apel', stok=10, harga=5000)"
    );
    says(npy(&file("labels")).read_object(), &["(3,)", "read_objects"]);
    says(npy(&file("record")).field("o").read_objects(), &["read whole"]);
}

#[test]
fn python_2_strings_and_integers_read() {
    let list = pickled(&[b"](U\x02abT\x01\0\0\0\xffI4294967296\nI01\n(cold\nClass\noe"]);
    assert_eq!(
        npy(&list).read_object().unwrap().to_string(),
        "['ab', b'\\xff', 4294967296, True, <old.Class>]"
    );
}

#[test]
fn a_stream_goes_on_after_a_pickle() {
    let bytes = [file("settings"), file("settings_3"), array("scalar")].concat();
    let mut stream = &bytes[..];
    (0..2).for_each(|_| drop(NpyReader::new(&mut stream).unwrap().read_object().unwrap()));
    assert_eq!(f64::read_npy(stream).unwrap(), 2.5);
}

#[test]
fn an_ordinary_read_names_the_call_that_works() {
    for file in [file("labels"), file("record")] {
        assert!(matches!(
            says(npy(&file).read::<AnyArray>(), &["read_objects"]),
            ReadNpyError::WrongDescriptor(_)
        ));
        says(npy(&file).read::<Vec<String>>(), &["read_objects"]);
        says(npy(&file).read::<Vec<f64>>(), &["read_objects"]);
    }
}

#[test]
fn a_call_is_named_and_never_made() {
    let call = pickled(&[b"cos\nremove\n\x8c\x04file\x85R"]);
    assert_eq!(npy(&call).read_object().unwrap(), Object::Opaque("os.remove".into()));
}

#[test]
fn a_small_pickle_cannot_take_much() {
    let doubling = pickled(&[b"N", &b"2\x86".repeat(60)]);
    let deep = pickled(&[b"N", &b"\x85".repeat(100_000)]);
    let far_slot = pickled(&[b"Nr\xff\xff\xff\xff"]);
    for file in [&doubling, &deep, &far_slot] {
        assert!(
            matches!(npy(file).read_objects(), Err(ref error) if error.kind() == ndnpy::ErrorKind::Limit)
        );
    }
    says(npy(&pickled(&[b"\x8e\xff\xff\xff\xff\xff\xff\xff\x7f"])).read_objects(), &["cut short"]);
    says(npy(&file("settings")).max_bytes(1000).read_objects(), &["max_bytes"]);
    let inflating = zipped(&pickled(&[&vec![b'N'; 20 << 20]]), Compression::deflate());
    says(
        NpzReader::from_bytes(inflating).unwrap().array("x").unwrap().read_objects(),
        &["max_bytes"],
    );
    assert_eq!(
        npy(&pickled(&[b"N", &b"\x85".repeat(255)])).read_object().unwrap().to_string().len(),
        4 + 3 * 255
    );
}

#[test]
fn a_malformed_pickle_is_an_error() {
    for opcodes in
        [&b""[..], b"h\x05", b"Ne", b"NNa", b"(\x85", b"}(Nu", b"\xfe", b"NN\x93", b"Ix\n"]
    {
        assert!(matches!(
            says(npy(&pickled(&[opcodes])).read_objects(), &["malformed"]),
            ReadNpyError::ParseData(_)
        ));
    }
}

#[test]
fn a_dtype_that_doubles_at_each_level_is_not_expanded() {
    let text = |text: &[u8]| [b"X", &(text.len() as u32).to_le_bytes()[..], text].concat();
    let int = |int: i32| [&b"J"[..], &int.to_le_bytes()].concat();
    // Memo 1 is `numpy.dtype`, 2 and 3 are long names, and 4 is the latest dtype.
    let mut pickle = [
        &b"\x80\x03cnumpy\ndtype\nq\x010"[..],
        &text(&[b'a'; 4096]),
        b"q\x020",
        &text(&[b'b'; 4096]),
        b"q\x030h\x01",
        &text(b"i1"),
        b"\x85R(K\x03",
        &text(b"|"),
        b"NNNtbq\x040",
    ]
    .concat();
    for level in 0..19 {
        pickle.extend(
            [
                &b"h\x01"[..],
                &text(b"V"),
                b"\x85R(K\x03",
                &text(b"|"),
                b"Nh\x02h\x03\x86}(h\x02h\x04K\0\x86h\x03h\x04",
                &int(1 << level),
                b"\x86u",
                &int(2 << level),
                b"tbq\x040",
            ]
            .concat(),
        );
        let array = b"cnumpy.core.multiarray\n_reconstruct\n)R(K\x01K\0\x85h\x04\x89C\0tb.";
        let file = crate::support::file_of("'|O'", "()", &[&pickle[..], array].concat());
        let object = crate::support::npy(&file).read_object().unwrap();
        assert_eq!(object.as_array().is_some(), level < 11, "level {level}");
    }
}

#[test]
fn bfloat16_in_a_dict_needs_no_assumption() {
    let run = NpyReader::open(fixture("objects/bfloat16.npy")).unwrap().read_object().unwrap();
    let weights = run["w"].as_array().unwrap().to_array::<f32>(Cast::Lossless).unwrap();
    assert_eq!(weights.as_slice().unwrap(), [1.0, -2.5]);
}
