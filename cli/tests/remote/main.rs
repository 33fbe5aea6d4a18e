//! The command on URLs.

// The library's tests use the rest of it.
#[allow(dead_code)]
#[path = "../../../tests/remote/server.rs"]
mod server;
#[path = "../../../tests/remote/support.rs"]
mod support;

use std::process::Command;

use server::Server;
use support::{assert_took, numbered, saved, url};

/// Returns all that it prints, which must not show the signature.
#[track_caller]
fn run(folder: &tempfile::TempDir, line: &str, url: &str, status: i32) -> String {
    let arguments = line.split(' ').map(|word| if word == "URL" { url } else { word });
    let output = Command::new(env!("CARGO_BIN_EXE_npy"))
        .args(arguments)
        .current_dir(folder)
        .output()
        .unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(output.status.code() == Some(status) && !text.contains("SECRET"), "{line}\n{text}");
    text
}

#[test]
fn every_command_reads_a_url_and_keeps_its_secret() {
    let folder = tempfile::tempdir().unwrap();
    for fixture in ["../fixtures/example.npy", "../fixtures/archives/deflated.npz"] {
        let (file, extension) = (std::fs::read(fixture).unwrap(), &fixture[fixture.len() - 3..]);
        let server = Server::start(file);
        let local = std::fs::canonicalize(fixture).unwrap();
        let member = if extension == "npz" { " x" } else { "" };
        let lines = [
            "info URL --json".into(),
            "check URL".into(),
            format!("show URL{member} --stats"),
            format!("plot URL{member}"),
            format!("concat URL URL joined.{extension} --stack --force"),
            format!("repair URL repaired.{extension}"),
            format!("convert URL copy.{extension}"),
            format!("diff URL copy.{extension}"),
        ];
        lines.iter().for_each(|line| drop(run(&folder, line, &url(&server), 0)));
        for copy in ["copy", "repaired"] {
            run(&folder, &format!("diff URL {copy}.{extension}"), local.to_str().unwrap(), 0);
        }
        server.state().refusals = (403, 99);
        for line in &lines {
            assert!(run(&folder, line, &url(&server), 2).contains("403"));
        }
        assert!(run(&folder, "convert copy.npy URL", &url(&server), 2).contains("only be read"));
    }
}

#[test]
fn a_look_fetches_little_and_a_copy_takes_few_requests() {
    let (folder, file) = (tempfile::tempdir().unwrap(), saved(&numbered(10_000)));
    let server = Server::start(file.clone());
    assert_eq!(run(&folder, "show URL --slice 9000,5 --json", &url(&server), 0).trim(), "9216005");
    assert_took(&server, 5, 300_000);
    run(&folder, "convert URL copy.npy", &url(&server), 0);
    assert!(std::fs::read(folder.path().join("copy.npy")).unwrap() == file);
    assert_took(&server, 30, 2 * file.len());
}

#[test]
fn a_slice_of_a_member_fetches_little() {
    let (folder, matrix) = (tempfile::tempdir().unwrap(), numbered(10_000));
    let mut npz = ndnpy::NpzWriter::new(Vec::new());
    npz.add_array("x", &matrix).unwrap();
    let server = Server::start(npz.finish().unwrap());
    run(&folder, "convert URL row.npy --member x --slice 5", &url(&server), 0);
    assert_eq!(
        ndnpy::read_npy::<_, Vec<u32>>(folder.path().join("row.npy")).unwrap(),
        matrix.row(5).to_vec()
    );
    assert_took(&server, 8, 2_000_000);
}
