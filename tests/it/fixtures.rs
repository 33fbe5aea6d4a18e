//! Every fixture through every source.

use ndarray::{ArrayD, Order};
use ndnpy::{AnyArray, ByteOrder, NpyReader, WriteOptions};
use num_complex::Complex;

use crate::support::{
    array, arrays_as_expected, expected, file_of, native, npy, read, saved, saved_with,
};

fn plain(array: &AnyArray) -> Vec<u8> {
    saved_with(&WriteOptions::new().order(Order::C).byte_order(ByteOrder::Little), array)
}

#[test]
fn every_fixture_reads_and_saves_as_in_numpy() {
    for (name, file) in arrays_as_expected() {
        let (as_saved, as_plain) =
            (expected(&format!("{name}.saved")), expected(&format!("{name}.plain")));
        each_source!(&file, |open| {
            let any = open().read::<AnyArray>().unwrap();
            assert_eq!(saved(&any), as_saved, "{name}");
            assert_eq!(plain(&any), as_plain, "{name}");
            assert_eq!(plain(&open().order(Order::C).read().unwrap()), as_plain, "{name}");
            assert_eq!(saved(&open().into_lazy()), as_saved, "{name}");
        });
    }
}

/// Small arrays start no thread, so each fixture is repeated until it is large.
#[test]
fn every_fixture_reads_and_converts_on_threads() {
    let folder = crate::support::folder();
    let path = folder.path().join("large.npy");
    for (name, file) in arrays_as_expected() {
        let small: AnyArray = npy(&file).order(Order::C).read().unwrap();
        if small.as_bytes().is_empty() || name.starts_with("spelled") || name.starts_with("date_1")
        {
            continue;
        }
        let times = (17 << 20) / small.as_bytes().len();
        let descr = small.dtype().to_string();
        let descr = if descr.starts_with('[') { descr } else { format!("'{descr}'") };
        let shape = format!("({},)", small.header().item_count() * times);
        std::fs::write(&path, file_of(&descr, &shape, &small.as_bytes().repeat(times))).unwrap();

        let large = NpyReader::open(&path).unwrap().threads(3).read::<AnyArray>().unwrap();
        let little =
            saved_with(&WriteOptions::new().byte_order(ByteOrder::Little).threads(3), &large);
        let wanted: AnyArray = read(&expected(&format!("{name}.plain")));
        assert!(little.ends_with(&wanted.as_bytes().repeat(times)), "{name}");
    }
}

#[test]
fn every_number_type_reads_and_writes_as_in_numpy() {
    macro_rules! check {
        ($($code:literal: $type:ty),*) => {$(
            let little: ArrayD<$type> = read(&array($code));
            assert_eq!(saved(&little), native(array($code)));
            let big = array(concat!($code, "_big_fortran"));
            each_source!(&big, |open| {
                let typed: ArrayD<$type> = open().read().unwrap();
                assert!(typed == little && typed.t().is_standard_layout());
                assert_eq!(saved_with(&WriteOptions::new().byte_order(ByteOrder::Big), &typed), big);
            });
        )*};
    }
    check!("b1": bool, "i1": i8, "i2": i16, "i4": i32, "i8": i64, "u1": u8, "u2": u16, "u4": u32, "u8": u64);
    check!("f2": half::f16, "f4": f32, "f8": f64, "c8": Complex<f32>, "c16": Complex<f64>);
    #[cfg(target_pointer_width = "64")]
    {
        check!("i8": isize, "u8": usize);
    }
}
