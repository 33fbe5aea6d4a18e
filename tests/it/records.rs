//! Structs as records, and single columns.

use ndarray::{Array1, Array2, Array3, Order, array, s};
use ndnpy::units::{Seconds, Unit};
use ndnpy::{AnyArray, Cast, DateTime64, Element, ReadNpyError};

use crate::support::{
    array, native, npy, read, saved, saved_with, says, special, storing, with_native_order,
};

#[derive(Element, Debug, PartialEq)]
struct Stock {
    #[npy(dtype = "U6")]
    nama: String,
    stok: i32,
    #[npy(rename = "harga")]
    price: i32,
}

#[derive(Element, Debug, PartialEq, Clone, Copy)]
struct Point {
    #[npy(dtype = ">f4")]
    x: f32,
    y: i16,
}

#[test]
fn a_table_round_trips_to_numpys_bytes() {
    each_source!(&array("stock"), |open| {
        let table: Vec<Stock> = open().read().unwrap();
        assert_eq!(table[0], Stock { nama: "apel".into(), stok: 10, price: 5000 });
        assert_eq!(saved(&table), native(array("stock")));
    });
}

#[test]
fn records_nest_and_hold_subarrays_and_newtypes() {
    #[derive(Element, Debug, PartialEq)]
    struct Id(u16);
    #[derive(Element, Debug, PartialEq)]
    struct Row {
        id: Id,
        at: Point,
        #[npy(dtype = ">i4")]
        m: [[i32; 3]; 2],
        tags: [String; 2],
        p: [Point; 2],
    }
    let rows: Array1<Row> = read(&array("record_nested"));
    let (at, p) = (Point { x: 0.5, y: 7 }, [Point { x: 1.0, y: 2 }, Point { x: 3.0, y: 4 }]);
    assert_eq!(
        rows[1],
        Row { id: Id(1), at, m: [[1, 2, 3], [4, 5, 6]], tags: ["a".into(), "bc".into()], p }
    );
    assert_eq!(saved(&rows), native(array("record_nested")));
    assert_eq!(read::<Array3<Id>>(&array("u2"))[[0, 0, 1]], Id(11));
}

#[test]
fn fields_match_by_name_or_title_in_any_order() {
    #[derive(Element, Debug, PartialEq)]
    struct Swapped<T> {
        a: T,
        b: u8,
    }
    #[derive(Element, Debug, PartialEq)]
    struct Titled(#[npy(rename = "w")] f32, #[npy(rename = "Unit price")] i32);
    #[derive(Element, Debug, PartialEq)]
    struct Subset {
        #[npy(rename = "π")]
        pi: f32,
    }
    #[derive(Element, Debug, PartialEq)]
    struct Positional(i16, u8);

    assert_eq!(read::<Vec<Swapped<f64>>>(&array("record_padded"))[1], Swapped { a: -4.0, b: 2 });
    assert_eq!(read::<Vec<Titled>>(&array("record_titles")), [Titled(2.5, 1)]);
    assert_eq!(read::<Vec<Subset>>(&array("record_utf8")), [Subset { pi: 1.5 }]);
    // Its descr states no byte order, and so means the machine's.
    assert_eq!(
        read::<Vec<Positional>>(&array("spelled_alias_10"))[1],
        Positional(i16::from_le(256), 0)
    );

    let padded = storing(&npy(&array("record_padded")).header().dtype().to_string());
    assert_eq!(
        saved_with(&padded, &[Swapped { a: 0.5, b: 1 }, Swapped { a: -4.0, b: 2 }]),
        array("record_padded")
    );
    says(
        npy(&array("record_padded")).read::<Vec<Swapped<f32>>>(),
        &["field \"a\"", ">f8", "Cast::Round"],
    );
    let error = says(npy(&array("stock")).read::<Vec<Subset>>(), &["no field \"π\"", "\"harga\""]);
    assert!(matches!(error, ReadNpyError::WrongDescriptor(_)));
    says(storing("[('b', 'u1')]").write(Vec::new(), &Swapped { a: 1, b: 2 }), &["would be lost"]);
}

#[test]
fn a_stated_dtype_is_checked_on_writing_and_needs_no_cast_on_reading() {
    #[derive(Element, Debug, PartialEq)]
    struct Narrow<U: Unit> {
        #[npy(dtype = "u1")]
        count: usize,
        #[npy(dtype = "f4")]
        share: f64,
        #[npy(dtype = "bfloat16")]
        weight: f32,
        #[npy(dtype = "S2")]
        r#type: String,
        #[npy(dtype = "M8[ms]")]
        when: DateTime64<U>,
    }
    let row = |count, kind: &str| Narrow::<Seconds> {
        count,
        share: 0.1,
        weight: 1.5,
        r#type: kind.into(),
        when: DateTime64::from_ticks(3),
    };
    let file = saved(&[row(255, "ab")]);
    let dtype = with_native_order(
        "[('count', '|u1'), ('share', '=f4'), ('weight', '=V2'), ('type', '|S2'), ('when', '=M8[ms]')]",
    );
    assert_eq!(npy(&file).header().dtype().to_string(), dtype);
    assert_eq!(
        read::<Vec<Narrow<Seconds>>>(&file),
        [Narrow { share: 0.1f32.into(), ..row(255, "ab") }]
    );
    says(AnyArray::new(&[row(1, "a"), row(256, "a")]), &["[1]", "field \"count\"", "256"]);
    says(AnyArray::new(&[row(1, "a"), row(1, "abc")]), &["[1]", "field \"type\"", "width of 3"]);
}

#[test]
fn a_struct_that_borrows_can_be_written() {
    #[derive(Element)]
    struct Borrowed<'a> {
        nama: &'a str,
        stok: i32,
        harga: i32,
    }
    let rows = [("apel", 10, 5000), ("mangga", 0, -1), ("", 7, i32::MAX)];
    assert_eq!(
        saved(&rows.map(|(nama, stok, harga)| Borrowed { nama, stok, harga })),
        native(array("stock"))
    );
}

#[test]
fn one_column_needs_no_struct() {
    each_source!(&array("record_nested"), |open| {
        assert_eq!(
            open().field("at").field("y").cast(Cast::Lossless).read::<Vec<i64>>().unwrap(),
            [7, 7]
        );
        assert_eq!(open().field("m").read_slice::<Vec<i32>>(s![1, .., -1]).unwrap(), [3, 6]);
        assert_eq!(
            open().field("p").field("x").read::<Array2<f32>>().unwrap(),
            array![[1., 3.], [1., 3.]]
        );
        assert_eq!(open().field("tags").read::<Vec<[String; 2]>>().unwrap()[0], ["a", "bc"]);
        says(open().field("nope").read::<Vec<u8>>(), &["\"nope\"", "\"tags\""]);
    });
    // The items of a subarray are in C order even in a Fortran file.
    let wanted = Array3::from_shape_fn((2, 3, 2), |(i, j, k)| (i * 3 + j) as f32 * [1.0, -1.0][k]);
    each_source!(&array("record_fortran"), |open| {
        for order in [Order::C, Order::F] {
            assert_eq!(open().field("v").order(order).read::<Array3<f32>>().unwrap(), wanted);
        }
    });
}

#[test]
fn four_thousand_columns_round_trip() {
    let file = special("wide");
    assert_eq!(file[6], 2);
    assert_eq!(saved(&read::<AnyArray>(&file)), file);
    assert_eq!(npy(&file).field("column_3999").read::<Vec<f32>>().unwrap(), [3999.0, 7999.0]);
}

#[test]
fn misuse_of_the_derive_is_a_clear_compile_error() {
    trybuild::TestCases::new().compile_fail("tests/compile_errors/*.rs");
}
