//! Runs ndnpy, ndarray-npy, npyz, NumPy and the limit side by side, and prints a Markdown table.
//!
//! In `benches/`, `cargo bench -- WORD...` runs only the jobs whose names hold one of the words.
//! `NDNPY_BENCH_MIB` sets another size than 512 MiB.

mod archives;
#[path = "../common/mod.rs"]
mod common;
#[cfg(target_os = "linux")]
mod datasets;
mod deflated;
mod files;
mod race;
#[cfg(feature = "remote")]
mod remote;
mod simulations;
mod tables;

use common::NumPy;
use race::{Times, Who};

struct Bench {
    numpy: NumPy,
    /// The size of an array, which is also `size` in Python.
    bytes: usize,
    words: Vec<String>,
}

impl Bench {
    /// Prints the row of a job, if it is wanted.
    fn job(&self, name: &str, run: impl FnOnce() -> Times) -> Option<Times> {
        let wanted = self.words.is_empty() || self.words.iter().any(|word| name.contains(word));
        wanted.then(run).inspect(|times| print_row(name, times))
    }

    /// Has NumPy write an input, and waits for the disk, whose work would disturb the timing.
    fn prepare(&self, code: &str) {
        self.numpy.run(&format!("{code}; os.sync()"));
    }
}

fn print_row(name: &str, times: &Times) {
    let three_digits =
        |value: f64| format!("{value:.*}", (2.0 - value.log10().floor()).max(0.0) as usize);
    let time = |seconds: &Option<f64>| {
        seconds.map_or(String::new(), |seconds| three_digits(seconds * 1e3))
    };
    let ratio = |peer: Who| {
        times[peer as usize]
            .zip(times[0])
            .map_or(String::new(), |(peer, own)| three_digits(peer / own))
    };
    let cells: Vec<String> = [Who::NdarrayNpy, Who::NumPy, Who::Other]
        .map(ratio)
        .into_iter()
        .chain(times.iter().map(time))
        .collect();
    println!("| {name} | {} |", cells.join(" | "));
}

fn main() {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    std::env::set_current_dir(&folder).unwrap();
    let bench = Bench {
        numpy: NumPy::start(folder.path()),
        bytes: std::env::var("NDNPY_BENCH_MIB").map_or(512, |mib| mib.parse().unwrap()) << 20,
        words: std::env::args().skip(1).filter(|word| !word.starts_with("--")).collect(),
    };
    bench.numpy.run(&format!("size = {}; rng = np.random.default_rng(0)", bench.bytes));
    bench.prepare(
        "a = rng.standard_normal((size // 4 // 8192, 8192), np.float32); np.save('f4.npy', a)",
    );

    println!(
        "| Job | × ndarray-npy | × NumPy | × other | ndnpy, ms | one thread | ndarray-npy | npyz | NumPy | other | limit |"
    );
    println!("|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|--:|");
    files::reads(&bench);
    files::writes(&bench);
    files::small(&bench);
    tables::run(&bench);
    archives::stored(&bench);
    archives::many_members(&bench);
    deflated::run(&bench);
    simulations::run(&bench);
    #[cfg(target_os = "linux")]
    datasets::run(&bench);
    #[cfg(feature = "remote")]
    remote::run(&bench);
}
