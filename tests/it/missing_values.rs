//! `Option` as an element.

use std::fs;

use ndnpy::units::Days;
use ndnpy::{Cast, DateTime64, Element, Error, ErrorKind, NpzReader, WriteNpyExt};

use crate::support::{fixture, native, npy, read, saved, saved_with, storing};

fn day(ticks: i64) -> Option<DateTime64<Days>> {
    Some(DateTime64::from_ticks(ticks))
}

#[test]
fn pythons_missing_values_are_none() {
    #[derive(Element, Debug, PartialEq)]
    struct Reading {
        city: Option<String>,
        count: Option<i64>,
        day: Option<DateTime64<Days>>,
    }
    let file = fs::read(fixture("structs/gaps.npy")).unwrap();
    let table = npy(&file).unpickle().unwrap();
    assert_eq!(
        table.read::<Vec<Reading>>().unwrap(),
        [
            Reading { city: Some("Oslo".into()), count: Some(7), day: day(19782) },
            Reading { city: None, count: None, day: None },
            Reading { city: None, count: Some(2), day: day(19723) },
        ]
    );
    let levels: Vec<Option<f64>> = table.by_ref().field("level").read().unwrap();
    assert_eq!(format!("{levels:?}"), "[Some(0.5), Some(NaN), None]");
    let error = Error::from(table.field("level").read::<Vec<Option<i8>>>().unwrap_err());
    assert_eq!((error.kind(), error.index()), (ErrorKind::Value, Some(&[0][..])));

    let pandas = NpzReader::open(fixture("libraries/tables.npz")).unwrap();
    let column = |name| pandas.array(name).unwrap().unpickle().unwrap();
    assert_eq!(column("timed").field("count").read::<Vec<Option<u8>>>().unwrap(), [Some(7), None]);
    assert_eq!(column("times").read::<Vec<Option<_>>>().unwrap(), [day(19783), day(19784), None]);
}

#[test]
fn nan_and_nat_are_none_in_both_directions() {
    #[derive(Element, Debug, PartialEq)]
    struct Gaps {
        #[npy(dtype = ">f8")]
        n: Option<i32>,
        #[npy(dtype = "<f4")]
        x: Option<f32>,
        #[npy(dtype = "<M8[D]")]
        day: Option<DateTime64<Days>>,
    }
    let file = fs::read(fixture("structs/float_gaps.npy")).unwrap();
    let table = vec![
        Gaps { n: Some(7), x: None, day: day(19782) },
        Gaps { n: None, x: Some(0.5), day: None },
    ];
    assert_eq!(read::<Vec<Gaps>>(&file), table);
    assert_eq!(saved(&table), file);
    assert_eq!(npy(&file).field("n").read::<Vec<Option<u8>>>().unwrap(), [Some(7), None]);
    assert_eq!(
        npy(&file).field("x").read::<Vec<Option<u8>>>().unwrap_err().kind(),
        ErrorKind::Value
    );
    assert_eq!(
        npy(&file).field("x").read::<Vec<Option<f64>>>().unwrap_err().kind(),
        ErrorKind::DType
    );
    assert_eq!(
        npy(&file).field("x").cast(Cast::Lossless).read::<Vec<Option<f64>>>().unwrap(),
        [None, Some(0.5)]
    );

    let pairs = vec![[Some(1.5), None], [None, Some(2.0)]];
    assert_eq!(read::<Vec<[Option<f64>; 2]>>(&saved(&pairs)), pairs);
    assert_eq!(
        read::<Vec<Option<f32>>>(&native(saved_with(&storing("<f4"), &[None, Some(2i8)]))),
        [None, Some(2.0)]
    );
}

#[test]
fn none_is_never_saved_as_a_value() {
    assert_eq!(saved(&[Some("ab"), Some("c")]), saved(&["ab", "c"]));
    assert_eq!(
        read::<Vec<Option<String>>>(&saved(&["", "a"])),
        [Some("".into()), Some("a".into())]
    );
    for outcome in
        [[Some(1), None].write_npy(Vec::new()), vec![Some("a"), None].write_npy(Vec::new())]
    {
        let error = Error::from(outcome.unwrap_err());
        assert_eq!((error.kind(), error.index()), (ErrorKind::Value, Some(&[1][..])));
    }
    assert_eq!(Some([1.0; 2]).write_npy(Vec::new()).unwrap_err().kind(), ErrorKind::DType);
}
