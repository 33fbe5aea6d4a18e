//! Input that would take too much.

use crate::shell::Shell;
use crate::support::multiplying_pickles;

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Linux's limits on memory")]
fn a_pickle_that_multiplies_itself_is_an_error() {
    let shell = Shell::new();
    for (name, file) in multiplying_pickles() {
        std::fs::write(shell.path("a.npy"), file).unwrap();
        let output = std::process::Command::new("sh")
            .args(["-c", "ulimit -v 150000; ulimit -t 60; exec \"$0\" show \"$1\""])
            .args([env!("CARGO_BIN_EXE_npy").as_ref(), shell.path("a.npy").as_os_str()])
            .output()
            .unwrap();
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(2) && errors.contains("memory"), "{name}: {errors}");
    }
}
