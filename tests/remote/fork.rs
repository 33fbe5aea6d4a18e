//! Children of a process that has read remote files, as a data loader's workers are.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::{io, thread};

use ndarray::{Array2, Axis};
use ndnpy::Dataset;
use ndnpy::remote::{self, Options};

use crate::open;
use crate::server::Server;
use crate::support::{numbered, saved};

/// Whether `work` ends without a panic in a forked child.
#[allow(unsafe_code)]
fn succeeds_in_child(work: impl FnOnce()) -> bool {
    // SAFETY: The child runs only `work`, and leaves without returning to the test harness.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            // This turns a hang into a failure.
            libc::alarm(120);
            libc::_exit(catch_unwind(AssertUnwindSafe(work)).is_err().into());
        }
        let mut status = -1;
        child > 0 && libc::waitpid(child, &mut status, 0) == child && status == 0
    }
}

fn block_on<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(future)
}

#[test]
fn a_child_reads_and_opens_whatever_its_parent_was_doing() {
    let matrix = numbered(100);
    let server = Server::start(saved(&matrix));
    // With one request at a time, the parent's reader nearly always has the only permit.
    let options = Options::new().max_requests(1);
    let bucket = options.clone().endpoint(&server.address).credentials("id", "key");
    let open_both = || {
        let in_bucket = Dataset::from_source(bucket.open("s3://bucket/x.npy").unwrap()).unwrap();
        [open(&server, &options), in_bucket]
    };
    let check = |datasets: &[Dataset; 2]| {
        for dataset in datasets {
            let expected = matrix.select(Axis(0), &[70, 2]);
            assert_eq!(dataset.read_rows::<Array2<u32>>(&[70, 2]).unwrap(), expected);
            let rows = block_on(dataset.read_rows_async::<Array2<u32>>(&[70, 2]));
            assert_eq!(rows.unwrap(), expected);
        }
    };
    let (datasets, is_done) = (open_both(), AtomicBool::new(false));
    check(&datasets);
    thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Ordering::Relaxed) {
                check(&open_both());
            }
        });
        let all_succeed = (0..4).all(|_| {
            let unused = open_both();
            succeeds_in_child(|| {
                drop(unused);
                check(&datasets);
                check(&open_both());
                assert!(succeeds_in_child(|| check(&datasets)));
            })
        });
        is_done.store(true, Ordering::Relaxed);
        assert!(all_succeed);
    });
    check(&datasets);
}

#[test]
fn a_call_that_was_running_at_the_fork_is_an_error_in_the_child() {
    let (finish, finished) = mpsc::channel();
    let mut call = Box::pin(remote::unblock(move || finished.recv().map_err(io::Error::other)));
    assert!(succeeds_in_child(|| {
        assert!(block_on(&mut call).unwrap_err().to_string().contains("fork"));
    }));
    finish.send(7).unwrap();
    assert_eq!(block_on(call).unwrap(), 7);
}

/// Forks 100 times while another thread reads the member, and counts the children that fail.
fn failures_with_member(compression: ndnpy::Compression) -> usize {
    let matrix = numbered(8);
    let mut npz = ndnpy::NpzWriter::new(Vec::new()).compression(compression);
    npz.add_array("x", &matrix).unwrap();
    let server = Server::start(npz.finish().unwrap());
    let file = remote::open(&crate::support::url(&server)).unwrap();
    let dataset = ndnpy::NpzReader::from_source(file).unwrap().dataset("x").unwrap();
    let check = || {
        assert_eq!(dataset.read_rows::<Array2<u32>>(&[5]).unwrap().row(0), matrix.row(5));
    };
    let is_done = AtomicBool::new(false);
    check();
    thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Ordering::Relaxed) {
                check();
            }
        });
        let failures = (0..100).filter(|_| !succeeds_in_child(check)).count();
        is_done.store(true, Ordering::Relaxed);
        failures
    })
}

#[test]
fn a_child_reads_a_stored_member_that_its_parent_was_reading() {
    assert_eq!(failures_with_member(ndnpy::Compression::stored()), 0);
}

#[test]
fn a_child_reads_a_deflated_member_that_its_parent_was_reading() {
    assert_eq!(failures_with_member(ndnpy::Compression::deflate_level(1)), 0);
}
