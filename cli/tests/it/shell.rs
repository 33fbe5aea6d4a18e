//! Running the command.

use std::io::Write;
use std::process::{Command, Output, Stdio};

use ndnpy::NpzWriter;
use serde_json::Value;
use tempfile::TempDir;

use crate::support::{fixture, folder};

/// A folder to run in. In arguments, `@` stands for the fixtures.
pub struct Shell(TempDir);

impl Shell {
    pub fn new() -> Self {
        Self(folder())
    }

    pub fn path(&self, name: &str) -> std::path::PathBuf {
        self.0.path().join(name)
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = crate::support::program("", env!("CARGO_BIN_EXE_npy"));
        command
            .args(line.split(' ').map(|word| word.strip_prefix('@').map_or(word.into(), fixture)));
        command
            .current_dir(&self.0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    pub fn feed(&self, line: &str, input: &[u8]) -> Output {
        let mut process = self.command(line).spawn().unwrap();
        process.stdin.take().unwrap().write_all(input).unwrap();
        process.wait_with_output().unwrap()
    }

    /// Returns stdout, or for status 2 the one line on stderr.
    #[track_caller]
    pub fn run(&self, line: &str, status: i32) -> String {
        let output = self.feed(line, &[]);
        let [out, errors] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(
            (output.status.code(), errors.lines().count()),
            (Some(status), usize::from(status == 2)),
            "{line}\n{out}{errors}"
        );
        if status == 2 { errors } else { out }
    }

    /// Returns stdout and stderr, however many warnings that has.
    #[track_caller]
    pub fn outputs(&self, line: &str, status: i32) -> [String; 2] {
        let output = self.feed(line, &[]);
        let texts = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(output.status.code(), Some(status), "{line}\n{}", texts.concat());
        texts
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.run(&format!("{line} --json"), 0)).unwrap()
    }

    pub fn archive(&self, name: &str, members: &[(&str, &[f64])]) {
        let mut npz = NpzWriter::create(self.path(name)).unwrap();
        members.iter().for_each(|(name, values)| npz.add_array(*name, *values).unwrap());
        npz.finish().unwrap();
    }
}
