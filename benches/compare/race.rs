//! Timing contenders side by side, and checking that they agree.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom, Write};
use std::time::Instant;

use crate::common::NumPy;

#[derive(Clone, Copy, PartialEq)]
pub enum Who {
    Ndnpy,
    OneThread,
    NdarrayNpy,
    Npyz,
    NumPy,
    /// A peer that only this job has, which its name tells.
    Other,
    /// The bare system calls or copy that the job cannot do without.
    Limit,
}

/// The best seconds of each [`Who`] that took part.
pub type Times = [Option<f64>; 7];

/// Runs once. Returns the seconds and, if asked for one, a checksum of the result.
type Contender<'a> = Box<dyn FnMut(bool) -> (f64, Option<u32>) + 'a>;

pub struct Race<'a> {
    numpy: &'a NumPy,
    contenders: Vec<(Who, Contender<'a>)>,
    /// Python to run before each timing.
    reset: &'a str,
}

fn timed<T>(work: impl FnOnce() -> T) -> (f64, T) {
    let start = Instant::now();
    let result = std::hint::black_box(work());
    (start.elapsed().as_secs_f64(), result)
}

/// Agrees with `crc` on NumPy's side.
pub trait Checksum {
    fn checksum(&self) -> u32;
}

impl<A: bytemuck::Pod, D: ndarray::Dimension> Checksum for ndarray::Array<A, D> {
    fn checksum(&self) -> u32 {
        crc32fast::hash(bytemuck::cast_slice(self.as_standard_layout().as_slice().unwrap()))
    }
}

impl<A: bytemuck::Pod> Checksum for Vec<A> {
    fn checksum(&self) -> u32 {
        crc32fast::hash(bytemuck::cast_slice(self))
    }
}

impl<'a> Race<'a> {
    pub fn new(numpy: &'a NumPy) -> Self {
        Self { numpy, contenders: Vec::new(), reset: "pass" }
    }

    pub fn before_each(self, reset: &'a str) -> Self {
        Self { reset, ..self }
    }

    /// `fill` reuses memory that is already there.
    pub fn fills<T: Checksum + 'a>(
        mut self,
        who: Who,
        mut out: T,
        mut fill: impl FnMut(&mut T) + 'a,
    ) -> Self {
        let run = move |check: bool| (timed(|| fill(&mut out)).0, check.then(|| out.checksum()));
        self.contenders.push((who, Box::new(run)));
        self
    }

    /// A peer in Python whose output is not checked.
    pub fn other_runs(mut self, code: &'a str) -> Self {
        let numpy = self.numpy;
        self.contenders.push((Who::Other, Box::new(move |_| (numpy.run(code), None))));
        self
    }

    pub fn reads<T: Checksum>(mut self, who: Who, mut read: impl FnMut() -> T + 'a) -> Self {
        let run = move |check: bool| {
            let (seconds, result) = timed(&mut read);
            (seconds, check.then(|| result.checksum()))
        };
        self.contenders.push((who, Box::new(run)));
        self
    }

    /// Adds ndnpy, with the default number of threads (zero) and with one.
    pub fn we_read<T: Checksum>(self, read: impl Fn(usize) -> T + Copy + 'a) -> Self {
        self.reads(Who::Ndnpy, move || read(0)).reads(Who::OneThread, move || read(1))
    }

    /// `result` is an expression; `checked` is one for the array that stands for the result `r`.
    pub fn numpy_reads(mut self, result: &str, checked: &str) -> Self {
        let (numpy, code, checked) =
            (self.numpy, format!("r = {result}"), format!("crc({checked})"));
        let run = move |check: bool| {
            let seconds = numpy.run(&code);
            let checksum = check.then(|| numpy.eval(&checked).parse().unwrap());
            numpy.run("del r");
            (seconds, checksum)
        };
        self.contenders.push((Who::NumPy, Box::new(run)));
        self
    }

    /// `write` makes the file `out.npy` or `out.npz`, and NumPy then loads it to check it.
    pub fn writes(self, who: Who, file: &'a str, mut write: impl FnMut() + 'a) -> Self {
        self.writer(who, file, move || timed(&mut write).0)
    }

    pub fn we_write(self, file: &'a str, write: impl Fn(usize) + Copy + 'a) -> Self {
        self.writes(Who::Ndnpy, file, move || write(0))
            .writes(Who::OneThread, file, move || write(1))
    }

    pub fn numpy_writes(self, file: &'a str, code: &'a str) -> Self {
        let numpy = self.numpy;
        self.writer(Who::NumPy, file, move || numpy.run(code))
    }

    /// A file whose name starts with `old` is left in place, to be replaced by the next run.
    fn writer(mut self, who: Who, file: &'a str, mut write: impl FnMut() -> f64 + 'a) -> Self {
        let numpy = self.numpy;
        let load = match file.ends_with(".npz") {
            true => format!("crc([z := np.load('{file}'), z[z.files[-1]]][1])"),
            false => format!("crc(np.load('{file}', max_header_size=1 << 20))"),
        };
        let run = move |check: bool| {
            let seconds = write();
            let checksum = check.then(|| numpy.eval(&load).parse().unwrap());
            if !file.starts_with("old") {
                fs::remove_file(file).unwrap();
            }
            (seconds, checksum)
        };
        self.contenders.push((who, Box::new(run)));
        self
    }

    pub fn limit(mut self, mut work: impl FnMut() + 'a) -> Self {
        self.contenders.push((Who::Limit, Box::new(move |_| (timed(&mut work).0, None))));
        self
    }

    /// The limit of a read: every core copies its share of the file into memory that is already there.
    pub fn read_limit(self, file: &'a str) -> Self {
        let mut warm = vec![1u8; fs::metadata(file).unwrap().len() as usize];
        let share = warm.len().div_ceil(std::thread::available_parallelism().unwrap().get());
        self.limit(move || {
            std::thread::scope(|scope| {
                for (number, part) in warm.chunks_mut(share).enumerate() {
                    scope.spawn(move || {
                        let mut file = File::open(file).unwrap();
                        file.seek(SeekFrom::Start((number * share) as u64)).unwrap();
                        file.read_exact(part).unwrap();
                    });
                }
            });
        })
    }

    /// The limit of a write: one call that copies the bytes into pages that a file already has.
    pub fn write_limit(self, bytes: &'a [u8]) -> Self {
        let mut file = tempfile::tempfile_in(".").unwrap();
        self.limit(move || file.rewind().and_then(|()| file.write_all(bytes)).unwrap())
    }

    /// A run on cold memory can take five times as long. So each contender runs twice in a row,
    /// the contenders take turns, and the best run counts.
    pub fn run(mut self) -> Times {
        const ROUNDS: usize = 5;
        const SLOW_SECONDS: f64 = 2.0;
        let (mut times, mut checksums): (Times, Vec<u32>) = Default::default();
        for round in 0..ROUNDS {
            for (who, contender) in &mut self.contenders {
                let best = &mut times[*who as usize];
                if best.is_some_and(|best| best * round as f64 > SLOW_SECONDS) {
                    continue;
                }
                for check in [false, round == 0] {
                    self.numpy.run(self.reset);
                    let (seconds, checksum) = contender(check);
                    *best = Some(best.map_or(seconds, |best| best.min(seconds)));
                    checksums.extend(checksum);
                }
            }
        }
        assert!(
            checksums.len() > 1 && checksums.iter().all(|&sum| sum == checksums[0]),
            "results differ: {checksums:?}"
        );
        times
    }
}
