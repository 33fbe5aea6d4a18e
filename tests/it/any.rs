//! Arrays and dtypes that are known only at run time.

use ndarray::array;
use ndnpy::{AnyArray, BaseUnit, ByteOrder, Cast, DType, Kind, ViewNpyError};

use crate::support::{array, arrays_as_expected, expected, file_of, npy, read, saved, says};

#[test]
fn values_print_as_in_numpy() {
    let mut differing = Vec::new();
    for (name, file) in arrays_as_expected() {
        let wanted = String::from_utf8(expected(&format!("{name}.printed"))).unwrap();
        let printed = read::<AnyArray>(&file).to_string();
        // NumPy also breaks lines inside a record.
        let words = |text: &str| text.split_whitespace().collect::<String>();
        if printed != wanted && !(name.starts_with("record") && words(&printed) == words(&wanted)) {
            differing.push(format!("{name}:\n{printed}\n{wanted}"));
        }
        each_source!(&file, |open| { assert_eq!(open().preview().unwrap(), printed) });
    }
    assert!(differing.is_empty(), "{}", differing.join("\n"));
}

#[test]
fn many_short_axes_print_briefly() {
    let file = file_of("'|u1'", &format!("({})", "2,".repeat(22)), &vec![0; 1 << 22]);
    assert!(npy(&file).preview().unwrap().len() < 1 << 20);
}

#[test]
fn typed_arrays_convert_both_ways() {
    let typed = array![[1i16, 2], [3, 4]].reversed_axes();
    let mut any = AnyArray::try_from(typed.clone()).unwrap();
    assert_eq!(saved(&any), saved(&typed));
    any.view_mut::<i16>().unwrap()[[0, 1]] = 9;
    assert_eq!(any.view::<i16>().unwrap(), array![[1, 9], [2, 4]].into_dyn());
    assert_eq!(any.to_array::<f32>(Cast::Lossless).unwrap(), array![[1., 9.], [2., 4.]].into_dyn());
    assert!(matches!(any.view::<u16>(), Err(ViewNpyError::WrongDescriptor(_))));

    let table: AnyArray = read(&crate::support::native(array("stock")));
    assert_eq!(table.field("nama").unwrap(), AnyArray::new(&["apel", "mangga", ""]).unwrap());
}

#[test]
fn dtypes_tell_their_parts() {
    let file = array("record_padded");
    let dtype = npy(&file).header().dtype().clone();
    let fields: Vec<_> = dtype
        .fields()
        .iter()
        .map(|field| (field.name(), field.offset(), field.dtype().byte_order()))
        .collect();
    assert_eq!(
        (fields, dtype.item_size()),
        (vec![("b", 1, None), ("a", 8, Some(ByteOrder::Big))], 20)
    );

    let Kind::TimeDelta(unit) = "m8[s/4]".parse::<DType>().unwrap().kind() else {
        panic!("no span")
    };
    assert_eq!((unit.base(), unit.multiplier()), (BaseUnit::Milli, 250));
    assert_eq!(
        "(2,3)f4".parse::<DType>().unwrap().subarray(),
        Some((&DType::of::<f32>(), &[2, 3][..]))
    );
    says("f3".parse::<DType>(), &["\"f3\""]);
}
