//! A Python process with the pinned NumPy.

use std::cell::RefCell;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};

pub struct NumPy(RefCell<Child>);

impl NumPy {
    /// Its relative paths are in `folder`.
    pub fn start(folder: &Path) -> Self {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
        let mut install = Command::new("python3");
        let installed = install
            .arg(root.join("interop/environment.py"))
            .arg("_benches")
            .stderr(Stdio::inherit())
            .output()
            .unwrap();
        assert!(installed.status.success(), "NumPy could not be installed");
        let mut peer = Command::new(String::from_utf8(installed.stdout).unwrap().trim());
        peer.arg(root.join("benches/common/numpy_peer.py")).current_dir(folder);
        Self(RefCell::new(peer.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap()))
    }

    /// Runs statements, and returns the seconds that they took.
    pub fn run(&self, code: &str) -> f64 {
        self.ask("exec", code).parse().unwrap()
    }

    pub fn eval(&self, expression: &str) -> String {
        self.ask("eval", expression)
    }

    fn ask(&self, command: &str, code: &str) -> String {
        let mut peer = self.0.borrow_mut();
        writeln!(peer.stdin.as_mut().unwrap(), "{command} {code}").unwrap();
        let mut answer = String::new();
        BufReader::new(peer.stdout.as_mut().unwrap()).read_line(&mut answer).unwrap();
        assert!(!answer.is_empty(), "NumPy failed on: {code}");
        answer.trim().to_owned()
    }
}

impl Drop for NumPy {
    fn drop(&mut self) {
        self.0.get_mut().wait().unwrap();
    }
}
