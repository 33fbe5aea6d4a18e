//! Any format inside gzip, bzip2, xz or Zstandard.

use std::fs;
use std::io::Write;

use serde_json::json;

use crate::shell::Shell;
use crate::support::{fixture, saved};

fn packings(bytes: &[u8]) -> [(&'static str, Vec<u8>); 4] {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    let mut bzip2 = bzip2::write::BzEncoder::new(Vec::new(), Default::default());
    let mut xz =
        lzma_rust2::XzWriter::new(Vec::new(), lzma_rust2::XzOptions::with_preset(0)).unwrap();
    for encoder in [&mut gzip as &mut dyn Write, &mut bzip2, &mut xz] {
        encoder.write_all(bytes).unwrap();
    }
    let zstandard =
        ruzstd::encoding::compress_to_vec(bytes, ruzstd::encoding::CompressionLevel::Fastest);
    [
        ("gz", gzip.finish().unwrap()),
        ("bz2", bzip2.finish().unwrap()),
        ("xz", xz.finish().unwrap()),
        ("zst", zstandard),
    ]
}

#[test]
fn every_format_reads_the_same_in_every_packing() {
    let shell = Shell::new();
    fs::write(shell.path("t.csv"), "a,b\n1,2\n").unwrap();
    fs::write(shell.path("d.pkl"), b"\x80\x04}\x8c\x01aK\x07s.").unwrap();
    for path in [
        fixture("example.npy"),
        fixture("formats/model.safetensors"),
        shell.path("t.csv"),
        shell.path("d.pkl"),
    ] {
        let name = path.file_name().unwrap().to_str().unwrap();
        let bytes = fs::read(&path).unwrap();
        fs::write(shell.path(name), &bytes).unwrap();
        // Two streams in a row are one file.
        let (front, back) = bytes.split_at(bytes.len() / 2);
        for ((extension, front), (_, back)) in packings(front).into_iter().zip(packings(back)) {
            fs::write(shell.path(&format!("{name}.{extension}")), [front, back].concat()).unwrap();
            assert_eq!(
                shell.json(&format!("show {name}.{extension}")),
                shell.json(&format!("show {name}"))
            );
        }
    }
    shell.run("convert example.npy.gz t.csv.xz all.npz", 0);
    let listed = shell.json("info all.npz");
    assert_eq!([&listed[0]["name"], &listed[1]["name"]], [&json!("example"), &json!("t")]);
}

#[test]
fn damage_and_size_are_found_while_unpacking() {
    let shell = Shell::new();
    for (extension, mut packed) in packings(&saved(&Vec::from_iter(0..20_000u32))) {
        let name = format!("a.npy.{extension}");
        fs::write(shell.path(&name), &packed).unwrap();
        assert!(shell.run(&format!("info {name} --max-bytes 10K"), 2).contains("`--max-bytes`"));
        fs::write(shell.path(&name), &packed[..packed.len() - 2]).unwrap();
        shell.run(&format!("check {name}"), 1);
        let middle = packed.len() / 2;
        packed[middle] ^= 4;
        fs::write(shell.path(&name), &packed).unwrap();
        shell.run(&format!("check {name}"), 1);
    }
}

#[test]
fn other_files_are_named_and_text_is_never_called_raw_data() {
    let shell = Shell::new();
    let tar = [&b"x.npy"[..], &[0; 252], b"ustar", &[0; 250]].concat();
    for (bytes, word) in [
        (&tar[..], "tar"),
        (b"MATLAB 5.0 MAT-file", "MATLAB"),
        (b"\x04\x22\x4d\x18 and more", "lz4"),
        (b"1.5 2.5\n3.5 4.5\n", "`--csv`"),
    ] {
        fs::write(shell.path("a.npy"), bytes).unwrap();
        let error = shell.run("show a.npy", 2);
        assert!(error.contains(word) && !error.contains("raw data"), "{error}");
    }
}
