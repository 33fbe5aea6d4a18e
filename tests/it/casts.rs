//! Conversions between numbers, against NumPy's `astype`.

use half::{bf16, f16};
use ndarray::{Array1, Array2, ShapeBuilder, array, s};
use ndnpy::{
    AnyArray, Assume, ByteOrder, Cast, Element, ReadNpyError, WriteNpyError, WriteOptions,
};
use num_complex::Complex;

use crate::support::{
    array, file_of, native, npy, read, saved, saved_with, says, special, storing, unzip,
    with_native_order,
};

const CODES: [&str; 14] =
    ["b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16"];

fn check_target<A: Element>(target: &str) {
    for source in CODES {
        let part = |part| {
            unzip(
                include_bytes!("../../fixtures/casts.npz"),
                &format!("{source} {target} {part}.npy"),
            )
        };
        let (from, to, same) = (part("from"), native(part("to")), read::<Vec<bool>>(&part("same")));
        let any: AnyArray = read(&from);
        let big = saved_with(&WriteOptions::new().byte_order(ByteOrder::Big), &any);
        for file in [&from, &big] {
            assert_eq!(
                saved(&npy(file).cast(Cast::Lossy).read::<Vec<A>>().unwrap()),
                to,
                "{source} to {target}"
            );
        }
        let stored = saved_with(&storing(&format!(">{target}")).cast(Cast::Lossy), &any);
        assert_eq!(saved(&read::<Vec<A>>(&stored)), to, "{source} to {target}");

        for (index, &same) in same.iter().enumerate() {
            let outcome = npy(&from).cast(Cast::Checked).read_slice::<A>(s![index]);
            assert_eq!(outcome.is_ok(), same, "{source} to {target} at {index}");
        }
        let first_changed = match npy(&big).cast(Cast::Checked).read::<Vec<A>>() {
            Err(ReadNpyError::ParseData(detail)) => Some(detail.index().unwrap()[0]),
            outcome => outcome.map(|_| None).unwrap(),
        };
        assert_eq!(first_changed, same.iter().position(|same| !same), "{source} to {target}");
        // The values include each type's edges, so a cast that keeps them all is lossless.
        let is_lossless = same.iter().all(|&same| same)
            && !(source.starts_with(['f', 'c']) && target.starts_with(['i', 'u']));
        assert_eq!(
            npy(&from).cast(Cast::Lossless).read::<Vec<A>>().is_ok(),
            is_lossless,
            "{source} to {target}"
        );
        assert_eq!(npy(&from).read::<Vec<A>>().is_ok(), source == target);
    }
}

#[test]
fn every_pair_agrees_with_numpy() {
    let checks = [
        check_target::<bool>,
        check_target::<i8>,
        check_target::<i16>,
        check_target::<i32>,
        check_target::<i64>,
        check_target::<u8>,
        check_target::<u16>,
        check_target::<u32>,
        check_target::<u64>,
        check_target::<f16>,
        check_target::<f32>,
        check_target::<f64>,
        check_target::<Complex<f32>>,
        check_target::<Complex<f64>>,
    ];
    checks.iter().zip(CODES).for_each(|(check, code)| check(code));
}

#[test]
fn where_numpy_is_undefined_lossy_is_rusts_as() {
    let file = saved(&[f64::NAN, f64::INFINITY, -1e30, 300.7]);
    assert_eq!(npy(&file).cast(Cast::Lossy).read::<Vec<u8>>().unwrap(), [0, 255, 0, 255]);
    says(npy(&saved(&2f64.powi(63))).cast(Cast::Checked).read::<i64>(), &["does not fit"]);
}

#[test]
fn checked_names_the_index_in_the_stored_array_and_the_value() {
    let mut labels = Array2::<i64>::zeros((3, 4).f());
    labels[[1, 2]] = 300;
    let file = saved(&labels);
    let parts = ["[1, 2]", "300", "|u1", "Cast::Lossy"];
    says(npy(&file).cast(Cast::Checked).read::<Array2<u8>>(), &parts);
    says(npy(&file).cast(Cast::Checked).read_slice::<Array2<u8>>(s![1..;-1, 2..]), &parts);
    says(npy(&file).cast(Cast::Checked).read_rows::<Array2<u8>>(&[2, 1]), &parts);
    assert!(matches!(
        says(storing("u1").write(Vec::new(), &labels), &parts),
        WriteNpyError::FormatData(_)
    ));
}

#[test]
fn the_strict_error_points_to_the_cast_that_works() {
    says(
        npy(&array("f2")).read::<ndarray::ArrayD<f32>>(),
        &["<f2", &with_native_order("=f4"), "`.cast(Cast::Lossless)`"],
    );
    says(npy(&array("text")).cast(Cast::Lossy).read::<Array2<f32>>(), &["<U5", "`String`"]);
    says(storing("f4").write(Vec::new(), &0.1), &["0.1", "Cast::Round"]);
}

#[test]
fn halves_widen_and_narrow_bit_for_bit() {
    let singles: Vec<f32> = npy(&special("halves")).cast(Cast::Lossless).read().unwrap();
    assert_eq!(saved(&singles), native(special("halves_as_f4")));
    assert_eq!(saved_with(&storing("<f2"), &singles), special("halves"));
}

#[test]
fn opaque_bytes_are_bfloat16_only_if_the_caller_says_so() {
    let file = special("singles_as_bfloat16");
    says(npy(&file).cast(Cast::Lossy).read::<Vec<f32>>(), &["<V2", "Assume::BFloat16"]);
    let widened: Vec<f32> =
        npy(&file).assume(Assume::BFloat16).cast(Cast::Lossless).read().unwrap();
    assert_eq!(saved(&widened), native(special("bfloat16_as_f4")));
    assert_eq!(saved(&read::<Vec<bf16>>(&file)), native(&file));
    assert_eq!(
        saved_with(&storing("bfloat16").cast(Cast::Lossy), &read::<Vec<f32>>(&special("singles"))),
        native(&file)
    );
    assert_eq!(read::<bf16>(&file_of("'|V2'", "()", &[0x80, 0x3f])), bf16::ONE);
}

#[test]
fn long_doubles_convert_on_request() {
    for name in ["x87", "x87_big"] {
        let file = special(name);
        let x87 = || npy(&file).assume(Assume::X87);
        says(x87().cast(Cast::Lossless).read::<Vec<f64>>(), &["f16", "Cast::Round"]);
        assert_eq!(
            saved(&x87().cast(Cast::Lossy).read::<Vec<f64>>().unwrap()),
            native(special("x87_as_f8"))
        );
        says(x87().cast(Cast::Checked).read::<Vec<f64>>(), &["[3]", "0.333"]);
    }
    // By IEEE 754: one and a half, and a third.
    let quads =
        [0x3fff_8000_u128 << 96, 0x3ffd_5555_5555_5555_5555_5555_5555_5555].map(u128::to_le_bytes);
    let file = file_of("'<f16'", "(2,)", quads.as_flattened());
    let values: Array1<f64> =
        npy(&file).assume(Assume::Binary128).cast(Cast::Lossy).read().unwrap();
    assert_eq!(values, array![1.5, 1.0 / 3.0]);
    says(
        npy(&file).assume(Assume::X87).cast(Cast::Lossy).read::<Vec<f64>>(),
        &["Assume::Binary128"],
    );
}
