//! Random dtypes, shapes, layouts and values come back as they went in.

use fastrand::Rng;
use ndarray::Order;
use ndnpy::{AnyArray, ByteOrder, DType, WriteOptions};

use crate::support::{framed, npy, read, rounds, saved, saved_with};

/// As a Python literal, with every character escaped, and as it reads.
fn name(rng: &mut Rng, number: usize) -> (String, String) {
    let characters: Vec<char> =
        "a '\"\\\n\t\0é\u{a0}\u{ad}π数\u{301}\u{200b}😀\u{e0001}".chars().collect();
    let name: String =
        (0..rng.usize(..4)).map(|_| characters[rng.usize(..characters.len())]).collect();
    let name = format!("{name}{number}");
    (
        format!(
            "'{}'",
            name.chars().map(|c| format!("\\U{:08x}", u32::from(c))).collect::<String>()
        ),
        name,
    )
}

/// A descr without padding, so that every byte must survive, and the names of its own fields.
fn descr(rng: &mut Rng, depth: usize) -> (String, Vec<String>) {
    if depth == 0 || rng.u8(..3) == 0 {
        let codes = [
            "b1", "i1", "u2", "i4", "u8", "f2", "f4", "f8", "f16", "c8", "c16", "U3", "U0", "S5",
            "V3", "M8[10ms]", "m8",
        ];
        return (
            format!("'{}{}'", ["<", ">"][rng.usize(..2)], codes[rng.usize(..codes.len())]),
            Vec::new(),
        );
    }
    let field = |number| {
        let (literal, name) = name(rng, number);
        let label =
            if rng.u8(..6) == 0 { format!("('title {number} ', {literal})") } else { literal };
        let shape = ["", "", "", ", (2,)", ", (3, 1)", ", (0,)"][rng.usize(..6)];
        (format!("({label}, {}{shape}),", descr(rng, depth - 1).0), name)
    };
    let (fields, names): (String, Vec<String>) = (0..depth + 1).map(field).unzip();
    (format!("[{fields}]"), names)
}

#[test]
fn random_arrays_round_trip() {
    let rng = &mut Rng::with_seed(8);
    for _ in 0..rounds(1500) {
        let depth = rng.usize(..4);
        let (descr, names) = descr(rng, depth);
        let dtype: DType = descr.parse().unwrap();
        assert!(dtype.fields().iter().map(|field| field.name()).eq(&names));
        assert_eq!(dtype.to_string().parse::<DType>().unwrap(), dtype);

        let shape: Vec<usize> = (0..rng.usize(..4)).map(|_| rng.usize(..4)).collect();
        let data: Vec<u8> =
            (0..shape.iter().product::<usize>() * dtype.item_size()).map(|_| rng.u8(..)).collect();
        let lens: String = shape.iter().map(|len| format!("{len},")).collect();
        let fortran = ["False", "True"][rng.usize(..2)];
        let any: AnyArray = read(&framed(
            &format!("{{'descr': {descr}, 'fortran_order': {fortran}, 'shape': ({lens})}}"),
            &data,
        ));
        assert_eq!((any.dtype(), any.shape(), any.as_bytes()), (&dtype, &shape[..], &data[..]));
        assert_eq!(read::<AnyArray>(&saved(&any)), any);
        assert!(!any.to_string().contains(['\0', '\t']));

        let byte_order = [ByteOrder::Little, ByteOrder::Big][rng.usize(..2)];
        let other =
            WriteOptions::new().order(Order::column_major(rng.bool())).byte_order(byte_order);
        let changed = saved_with(&other, &any);
        let back = WriteOptions::new()
            .order(Order::column_major(any.header().fortran_order()))
            .dtype(dtype);
        assert_eq!(saved_with(&back, &read::<AnyArray>(&changed)), saved(&any), "{descr}");

        let slice = crate::slices::random_slice(rng, &shape);
        let part =
            |file: &[u8]| saved_with(&back, &npy(file).read_slice::<AnyArray>(&slice).unwrap());
        assert_eq!(part(&changed), part(&saved(&any)));
    }
}
