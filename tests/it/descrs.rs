//! The dtype parser against `np.dtype`, and lookups in wide records and dicts.

use ndnpy::{DType, NpyReader};

use crate::support::{file_of, fixture, read, says, unzip};

/// NumPy made the table on x86-64 Linux, and some spellings mean something else on other machines.
fn agrees(descr: &str, found: &str, wanted: &str) -> bool {
    let name = descr.trim_matches(['<', '>', '=', '|', '\'']);
    if cfg!(windows) && ["l", "L", "long", "ulong"].contains(&name) {
        return found == wanted.replace('8', "4");
    }
    if cfg!(target_endian = "little") {
        return found == wanted;
    }
    // What states no order is big-endian here. One descr may have fields of both kinds.
    match (descr.contains('<'), descr.contains(',')) {
        (false, _) => found == wanted.replace('<', ">"),
        (true, false) => found == wanted,
        (true, true) => found.replace('<', ">") == wanted.replace('<', ">"),
    }
}

#[test]
fn every_spelling_that_numpy_accepts_means_what_it_does_there() {
    let table = unzip(include_bytes!("../../fixtures/descrs.npz"), "table.tsv");
    let table = String::from_utf8(table).unwrap();
    assert!(table.lines().count() > 3000);
    let mut wrong = Vec::new();
    for line in table.lines() {
        let (descr, wanted) = line.split_once('\t').unwrap();
        let found = match descr.parse::<DType>() {
            Ok(dtype) => format!("{}\t{dtype}", dtype.item_size()),
            Err(error) => error.to_string(),
        };
        // Unlike NumPy, we keep the byte order that ml_dtypes puts on its types.
        if !agrees(descr, &found.replace("<V", "|V").replace(">V", "|V"), wanted) {
            wrong.push(format!("{descr}: found {found}, wanted {wanted}"));
        }
    }
    assert!(wrong.is_empty(), "{} are wrong:\n{}", wrong.len(), wrong.join("\n"));
}

#[test]
fn a_number_beside_unsized_text_is_its_width_in_a_file_too() {
    for descr in ["('S', 3)", "'3S'"] {
        assert_eq!(read::<Vec<String>>(&file_of(descr, "(2,)", b"abcde\0")), ["abc", "de"]);
    }
}

#[test]
fn each_field_of_a_wide_record_is_found_by_name_and_title() {
    let fields: Vec<String> = (0..50_000).map(|n| format!("(('t{n}', 'n{n}'), 'u1')")).collect();
    let dtype: DType = format!("[{}]", fields.join(",")).parse().unwrap();
    for n in 0..50_000 {
        for key in [format!("n{n}"), format!("t{n}")] {
            assert_eq!(dtype.field(&key).unwrap().offset(), n);
        }
    }
    assert!(dtype.field("n").is_none());
    says("[('a', 'u1'), (('a', 'b'), 'u1')]".parse::<DType>(), &["\"a\" occurs twice"]);
}

#[test]
fn a_nameless_field_that_is_written_as_opaque_bytes_is_padding() {
    for (name, padding) in [("float8_e5m2fnuz", "[('', '|V1')]"), ("bfloat16", "[('', '|V2')]")] {
        let dtype: DType = format!("[('', '{name}')]").parse().unwrap();
        assert_eq!(dtype, padding.parse().unwrap());
        assert_eq!(dtype.to_string(), padding);
    }
}

#[test]
fn a_dict_as_a_map_has_its_text_keys() {
    let dict = NpyReader::open(fixture("objects/settings.npy")).unwrap().read_object().unwrap();
    let map = dict.to_map().unwrap();
    // One key is a number.
    assert_eq!(map.len(), dict.as_dict().unwrap().len() - 1);
    assert!(map.iter().all(|(key, value)| std::ptr::eq(*value, &dict[key])));
    assert!(dict["rate"].to_map().is_none());
}
