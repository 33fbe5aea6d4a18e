//! Long calls stop when their caller says so, and leave what was there.

use std::io::{self, Read};
use std::time::Duration;

use ndarray::{Array1, aview0};
use ndnpy::{Compression, ErrorKind, NpyReader, NpzWriter, interruptible, write_npy};

use crate::support::{folder, framed, names_in, written};

#[test]
fn a_save_that_would_take_days_stops_and_leaves_the_old_file() {
    let folder = folder();
    let path = written(&folder, "a.npz", b"old");
    let zero = aview0(&0u8);
    let endless = zero.broadcast(1 << 50).unwrap();
    let mut archive = NpzWriter::create(&path).unwrap().compression(Compression::deflate());
    let added = interruptible(|| true, || archive.add_array("x", &endless));
    assert_eq!(added.unwrap_err().kind(), ErrorKind::Interrupted);
    drop(archive);
    assert_eq!(
        (names_in(folder.path()), std::fs::read(&path).unwrap()),
        (vec!["a.npz".into()], b"old".into())
    );

    // The caller is asked only within `interruptible`.
    write_npy(&path, &[1u8]).unwrap();
}

#[test]
fn a_read_from_a_stream_that_never_ends_stops() {
    struct Trickle;
    impl Read for Trickle {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            std::thread::sleep(Duration::from_millis(1));
            Ok(1)
        }
    }
    let header = framed("{'descr': '|u1', 'fortran_order': False, 'shape': (9000000,)}", &[]);
    let npy = NpyReader::new(header.chain(Trickle)).unwrap();
    let error = interruptible(|| true, || npy.read::<Array1<u8>>()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Interrupted);
    assert_ne!(io::Error::from(error).kind(), io::ErrorKind::Interrupted);
}
