//! Nothing is dropped on the way from a pickle to values: no name, shape or attribute.

use ndarray::{Array2, array};
use ndnpy::units::Micros;
use ndnpy::{
    AnyArray, Cast, Dataset, DateTime64, Error, ErrorKind, Hint, Instance, NpyReader, NpzReader,
    NpzWriter, Object, WriteNpyExt,
};

use crate::support::{file_of, fixture, multiplying_pickles, npy, saved, unzip};

fn table(name: &str) -> Vec<u8> {
    unzip(&std::fs::read(fixture("libraries/tables.npz")).unwrap(), &format!("{name}.npy"))
}

fn value(path: &str) -> Object {
    NpyReader::open(fixture(path)).unwrap().read_object().unwrap()
}

fn instance(value: &Object) -> &Instance {
    let Object::Instance(instance) = value else { panic!("{value} is no instance") };
    instance
}

fn numbers(value: &Object) -> Vec<f64> {
    value.reader().unwrap().cast(Cast::Checked).read().unwrap()
}

#[test]
fn a_record_keeps_its_names_wherever_it_stands() {
    let [edges, swapped] =
        ["edges", "swapped"].map(|name| npy(&table(name)).read_objects().unwrap());
    assert_eq!((edges[1]["src"].as_str(), swapped[1]["src"].as_str()), (Some("c"), Some("d")));
    let matlab = npy(&table("struct")).read_object().unwrap();
    let bias: Array2<f64> = matlab["bias"].reader().unwrap().read().unwrap();
    assert_eq!(bias.row(0), array![1.0, 2.0, 3.0]);

    let dict = npy(&table("in_dict")).read_object().unwrap();
    assert_eq!(
        dict["t"].reader().unwrap().field("name").read::<Vec<String>>().unwrap(),
        ["a", "b"]
    );
    assert_eq!(npy(&saved(&dict)).read_object().unwrap(), dict);
    let written = saved(&dict["t"]);
    assert_eq!(
        npy(&written).unpickle().unwrap().field("v").read::<Vec<f64>>().unwrap(),
        [1.5, 2.5]
    );
}

#[test]
fn a_subclass_keeps_its_attributes_and_is_not_written_without_them() {
    let run = value("objects/attributes.npy");
    assert_eq!(
        (numbers(&run["speeds"]), &instance(&run["speeds"]).attributes()["unit"]),
        (vec![1.5, 2.0], &"m/s".into())
    );
    assert_eq!(
        (numbers(&run["tracked"]), instance(&run["tracked"]).attributes()),
        (vec![0.0, 1.0, 2.0], &true.into())
    );
    assert_eq!(
        (numbers(&run["steps"]), &instance(&run["steps"]).attributes()["every"]),
        (vec![1.0, 2.0], &10.into())
    );
    assert_eq!(run["mirror"], Object::from_iter([("a", 1.5)]));
    for name in ["speeds", "tracked", "steps"] {
        assert_eq!(run[name].write_npy(Vec::new()).unwrap_err().kind(), ErrorKind::Value, "{name}");
    }
    assert_eq!(instance(&run["weights"]).attributes()["_metadata"]["version"], 1.into());
    assert_eq!(npy(&saved(&run["weights"])).read_object().unwrap(), run["weights"]);

    let [small, large] = ["small", "large"].map(|name| npy(&table(name)).read_object().unwrap());
    assert_eq!(
        [&small, &large].map(|own| numbers(&instance(own).attributes()["_shape"])),
        [[2.0, 3.0], [11.0, 12.0]]
    );
}

#[test]
fn a_tensor_keeps_its_attributes() {
    let run = value("libraries/torch_attributes.npy");
    assert_eq!(
        (numbers(&run["tensor"]), &instance(&run["tensor"]).attributes()["scale"]),
        (vec![1.0, 2.0], &0.5.into())
    );
    assert_eq!(
        (numbers(&run["parameter"]), &instance(&run["parameter"]).attributes()["group"]),
        (vec![3.0], &"decay".into())
    );
    assert_eq!(instance(&run["state"]).attributes()["_metadata"][""]["version"], 1.into());
}

#[test]
fn the_scalars_of_pandas_are_times_and_missing_values() {
    let shown = |array: Dataset| array.read::<AnyArray>().unwrap().to_string();
    let times = npy(&table("times")).unpickle().unwrap();
    assert_eq!(
        shown(times).split_whitespace().collect::<Vec<_>>(),
        ["['2024-03-01T00:00:00.000000'", "'2024-03-02T00:00:00.000000'", "'NaT']"]
    );
    let spans: AnyArray = npy(&table("spans")).unpickle().unwrap().read().unwrap();
    assert_eq!(spans.to_array::<i64>(Cast::Lossy).unwrap().as_slice().unwrap(), [1, 2_000_000_000]);

    // Midnight in Oslo is 23:00 in UTC.
    let timed = npy(&table("timed")).unpickle().unwrap();
    let instants: Vec<DateTime64<Micros>> = timed.by_ref().field("t").read().unwrap();
    assert_eq!(instants[0].ticks(), Some((1_709_251_200 - 3600) * 1_000_000));
    let count = timed.field("count");
    assert_eq!(count.read::<Vec<f64>>().unwrap_err().hint(), Some(Hint::Cast(Cast::Lossy)));
    assert_eq!(format!("{:?}", count.cast(Cast::Lossy).read::<Vec<f64>>().unwrap()), "[7.0, NaN]");
    let rows = Object::from(npy(&table("timed")).read_objects().unwrap());
    assert_eq!(Object::from(npy(&saved(&rows)).read_objects().unwrap()), rows);
}

#[test]
fn a_mistyped_key_is_an_error_that_names_it() {
    let run = value("objects/settings.npy");
    for (missing, key) in [(&run["rat"], "rat"), (&run["modle"]["depth"], "modle")] {
        assert_eq!(*missing, Object::None);
        let error = Error::from(missing.reader().unwrap_err());
        assert!(error.kind() == ErrorKind::Name && error.message().contains(key), "{error}");
    }
    assert_eq!(Object::None.reader().unwrap_err().kind(), ErrorKind::Value);
}

#[test]
fn a_bare_pickle_opens_as_a_saved_value_does() {
    for name in ["settings_2", "settings_5", "standard_0"] {
        let file = std::fs::read(fixture(&format!("objects/{name}.npy"))).unwrap();
        let bare = npy(&file[128..]).read_objects().unwrap();
        assert_eq!(
            Object::from(bare).to_string(),
            Object::from(npy(&file).read_objects().unwrap()).to_string()
        );
    }
    let dict = b"\x80\x04}\x8c\x01aK\x07s.";
    assert_eq!(npy(dict).read_object().unwrap(), Object::from_iter([("a", 7)]));
    let (_, growing) = multiplying_pickles().swap_remove(0);
    let start = npy(&growing).data_offset() as usize;
    let bare = [b"\x80\x04", &growing[start..]].concat();
    assert_eq!(npy(&bare).max_bytes(1 << 20).read_object().unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn the_pickles_of_an_archive_share_the_default_limit() {
    // A string of 64 KiB, in a list that names it 2,400 times: 150 MiB, from a few hundred packed bytes.
    let pickle =
        [b"\x80\x04X\0\0\x01\0", &[b'a'; 1 << 16][..], b"\x940(", &b"h\0".repeat(2400), b"l."]
            .concat();
    let mut out = NpzWriter::new_compressed(Vec::new());
    for name in ["a.npy", "b.npy", "c.npy"] {
        out.add_file(name, &file_of("'|O'", "()", &pickle)[..]).unwrap();
    }
    out.add_array("small", &Object::from_iter([("x", 1)])).unwrap();
    let npz = NpzReader::from_bytes(out.finish().unwrap()).unwrap();
    let read =
        |name| npz.array(name).unwrap().read_object().map(drop).map_err(|error| error.hint());
    let refused = Err(Some(Hint::MaxBytes));
    assert_eq!(["a", "a", "b", "c", "small"].map(read), [Ok(()), Ok(()), refused, refused, Ok(())]);
}
