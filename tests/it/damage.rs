//! Files that are malformed, or that claim too much.

use ndarray::ArrayD;
use ndnpy::{AnyArray, Compression, NpyReader, NpzReader, ReadNpyError, ReadNpyExt, WriteNpyExt};

use crate::support::{file_of, framed, npy, read, saved, says, zipped};

#[test]
fn headers_that_numpy_rejects_are_rejected_with_the_cause() {
    let shapes = [
        "[2]",
        "(2)",
        "(2.0,)",
        "(02,)",
        "(2l,)",
        "(True,)",
        "(1+1,)",
        "(-1,)",
        "(2,,)",
        "(99999999999999999999,)",
    ];
    let descrs = [
        "'!f8'",
        "'<f3'",
        "'<c4'",
        "'<i16'",
        "b'<f8'",
        "''",
        "'<M8[2]'",
        "{'names': ['a']}",
        "'<f8",
        "8",
    ];
    let records = [
        "[('a', 'i4'), ('a', 'i4')]",
        "[(('a', 'a'), 'i4')]",
        "[('a',)]",
        "[('a', 'i4', (-1,))]",
        "[('\\xz', 'i4')]",
    ];
    let dicts = [
        "{'descr': '<f8', 'shape': ()}",
        "{'descr': '<f8', 'fortran_order': 0, 'shape': ()}",
        "{'descr': '<f8', 'fortran_order': false, 'shape': ()}",
        "{'descr': '<f8', 'fortran_order': False, 'shape': (), 'more': 1}",
        "{'descr': '<f8', 'fortran_order': False, 'shape': ()}\0\0",
        "{'descr': '<f8', 'fortran_order': False, 'shape': ()",
        "",
    ];
    let files = (shapes.iter().map(|shape| file_of("'<f8'", shape, &[0; 64])))
        .chain(descrs.iter().chain(&records).map(|descr| file_of(descr, "()", &[0; 64])))
        .chain(dicts.iter().map(|dict| framed(dict, &[0; 64])))
        .chain([
            b"\x93NUMPY\x04\x00\x00\x00\x00\x00".to_vec(),
            b"\x93NUMPY\x03\x00\x01\x00\x00\x00\xff".to_vec(),
        ]);
    for file in files {
        let outcome = AnyArray::read_npy(&file[..]);
        assert!(
            matches!(outcome, Err(ReadNpyError::ParseHeader(_))),
            "{}: {outcome:?}",
            file.escape_ascii()
        );
    }
}

fn nested(levels: usize) -> Vec<u8> {
    file_of(&format!("{}'u1'{}", "[('a', ".repeat(levels), ")]".repeat(levels)), "()", &[7])
}

#[test]
fn the_limits_lie_beyond_what_numpy_loads() {
    assert_eq!(read::<AnyArray>(&nested(99)).to_string().matches('(').count(), 99);
    assert_eq!(
        read::<ArrayD<u8>>(&file_of("'u1'", &format!("({})", "1,".repeat(64)), &[7])).ndim(),
        64
    );

    let fields = |code: &str| {
        (0..200_000).map(|number| format!("('column {number}', '{code}'),")).collect::<String>()
    };
    let wide = file_of(&format!("[{}]", fields("u1")), "(2,)", &[7; 400_000]);
    assert!(wide.len() > 4 << 20);
    let widened = crate::support::saved_with(
        &crate::support::storing(&format!("[{}]", fields("<u2"))),
        &read::<AnyArray>(&wide),
    );
    assert!(widened.ends_with(&[7, 0].repeat(400_000)));
}

/// Each of these must fail at once, and without the memory that it asks for.
fn check_claims() {
    let huge = file_of("'<f8'", "(1000000, 1000000)", &[0; 16]);
    each_source!(&huge, |open| {
        let parts = ["expected 8000000000000 bytes, found 16"];
        assert!(
            matches!(says(open().read::<ArrayD<f64>>(), &parts), error if error.kind() == ndnpy::ErrorKind::Truncated)
        );
        says(open().batches::<AnyArray>(1).unwrap().collect::<Result<Vec<_>, _>>(), &parts);
    });
    says(Vec::<String>::read_npy(&file_of("'<U1'", "(1000000000,)", &[0; 16])[..]), &["cut short"]);
    says(AnyArray::read_npy(&file_of("'|V2000000000'", "()", &[0; 16])[..]), &["cut short"]);
    says(
        AnyArray::read_npy(&file_of("'<f8'", "(4294967296, 4294967296)", &[])[..]),
        &["overflows"],
    );
    says(
        AnyArray::read_npy(&file_of("'<f8'", "(0, 4611686018427387904)", &[])[..]),
        &["overflows"],
    );

    says(AnyArray::read_npy(&file_of("'u1'", "(9223372036854775807,)", &[])[..]), &["overflows"]);
    says("17938878571701105094S".parse::<ndnpy::DType>(), &["cannot have the length"]);
    let mut written = Vec::new();
    says(npy(&huge).into_lazy().write_npy(&mut written), &["cut short"]);
    assert!(written.is_empty());
    let deep = file_of(
        &format!("{}'u1'{}", "[('a', ".repeat(99), ")]".repeat(99)),
        "(200000,)",
        &[0; 200_000],
    );
    says(npy(&deep).read_objects(), &["max_bytes"]);

    let over_limits = [
        file_of(&format!("'{}'", "b,".repeat(4_000_000)), "()", &[]),
        b"\x93NUMPY\x02\x00\xff\xff\xff\xff{".to_vec(),
        nested(101),
        file_of(&"[".repeat(1 << 20), "()", &[]),
        file_of("'u1'", &format!("({})", "1,".repeat(65)), &[0]),
        file_of("'<U0'", "(4611686018427387904,)", &[]),
        file_of("[]", "(4611686018427387904,)", &[]),
        file_of("[('a', 'u1'), ('b', 'S0', (2000000000, 2000000000))]", "()", &[0]),
        file_of("[('a', 'u1', (2000000000, 0))]", "()", &[]),
    ];
    for file in over_limits {
        assert!(
            matches!(AnyArray::read_npy(&file[..]), Err(ref error) if error.kind() == ndnpy::ErrorKind::Limit)
        );
    }

    let empty = file_of("'u1'", "(4611686018427387904, 0)", &[]);
    assert_eq!(saved(&read::<ArrayD<u8>>(&empty)).len(), 128);
    assert_eq!(
        (npy(&empty).preview().unwrap(), npy(&empty).batches::<AnyArray>(1).unwrap().count()),
        ("[]".into(), 0)
    );

    // A member whose declared length, in the directory, is 4 GB.
    for compression in [Compression::stored(), Compression::deflate()] {
        let mut archive = zipped(&file_of("'u1'", "(4000000000,)", &[0; 16]), compression);
        let entry = archive.windows(4).rposition(|window| window == b"PK\x01\x02").unwrap();
        archive[entry + 24..][..4].copy_from_slice(&4_000_000_100u32.to_le_bytes());
        says(
            NpzReader::from_bytes(&archive).unwrap().read::<Vec<u8>>("x"),
            &["claims 4000000100 bytes"],
        );
    }
}

#[cfg(target_pointer_width = "64")]
#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Linux's limits on memory")]
fn huge_claims_fail_within_two_gibibytes_and_five_seconds() {
    use crate::support::{as_child, assert_passes, child};
    if as_child().is_none() {
        return assert_passes(child("ulimit -v 2097152; ulimit -t 5", "".as_ref()));
    }
    check_claims();
    // This stream really has the bytes, so only the allocation can fail.
    let header = file_of("'<f8'", "(1000000000,)", &[]);
    let outcome = Vec::<f64>::read_npy(std::io::Read::chain(&header[..], std::io::repeat(0)));
    assert!(
        matches!(says(outcome, &["8000000000 bytes"]), error if error.kind() == ndnpy::ErrorKind::Memory)
    );
}

#[cfg(target_pointer_width = "64")]
#[test]
fn huge_claims_fail() {
    check_claims();
}

#[test]
fn a_cap_holds_across_reads_members_and_strings() {
    let file = saved(&vec![0u8; 100_000]);
    let reader = NpyReader::from_bytes(&file).unwrap().max_bytes(150_000);
    assert_eq!(reader.read::<Vec<u8>>().unwrap().len(), 100_000);
    assert!(matches!(
        says(reader.read::<Vec<u8>>(), &["150000", "max_bytes"]),
        error if error.kind() == ndnpy::ErrorKind::Limit
    ));
    says(
        npy(&file).max_bytes(150_000).cast(ndnpy::Cast::Lossless).read::<Vec<u16>>(),
        &["max_bytes"],
    );
    says(
        npy(&file_of("'<U0'", "(1000000,)", &[])).max_bytes(1 << 20).read::<Vec<String>>(),
        &["max_bytes"],
    );

    let capped = |file: &[u8]| {
        NpzReader::from_bytes(zipped(file, Compression::deflate())).unwrap().max_bytes(150_000)
    };
    let npz = capped(&file);
    npz.read::<Vec<u8>>("x").unwrap();
    assert!(matches!(
        npz.read::<Vec<u8>>("x"),
        Err(ref error) if error.kind() == ndnpy::ErrorKind::Limit
    ));
    says(npz.read_bytes("x"), &["max_bytes"]);
    let many_fields = file_of(&format!("'{}'", "b,".repeat(5000)), "(0,)", &[]);
    says(capped(&many_fields).read::<AnyArray>("x"), &["max_bytes"]);
    // Inflating costs time even where nothing is kept.
    says(capped(&[saved(&1u8), vec![0; 1 << 20]].concat()).read::<u8>("x"), &["max_bytes"]);
    says(
        capped(&saved(&vec![0u8; 1 << 20])).array("x").unwrap().read_slice::<u8>(ndarray::s![-1]),
        &["max_bytes"],
    );
}

#[test]
fn a_second_attempt_is_not_charged_again() {
    let mut values = vec![0i32; 5 << 20];
    values[4 << 20] = 300;
    let npz = NpzReader::from_bytes(zipped(&saved(&values), Compression::deflate())).unwrap();
    let npz = npz.threads(2).max_bytes(21 << 20);
    says(npz.array("x").unwrap().cast(ndnpy::Cast::Checked).read::<Vec<u8>>(), &["the value 300"]);
}

#[test]
fn an_unwrapped_error_shows_its_message() {
    let error = Vec::<f64>::read_npy(&saved(&[1f32])[..]).unwrap_err();
    assert_eq!(format!("{error:?}"), format!("WrongDescriptor({error})"));
}
