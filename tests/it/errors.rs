//! What a program can learn from an error, besides its message.

use std::error::Error;
use std::io::{self, ErrorKind, Read};

use ndnpy::{Dataset, NpyReader, NpzReader, NpzWriter, ReadNpyExt, read_npy, write_npy};

use crate::support::{fixture, folder, saved};

/// The messages of an error and its causes, as anyhow prints them, and the first `io::Error`.
fn chain<'a>(error: &'a (dyn Error + 'static)) -> (String, Option<&'a io::Error>) {
    let all = || std::iter::successors(Some(error), |&error| error.source());
    let messages: Vec<String> = all().map(ToString::to_string).collect();
    (messages.join(": "), all().find_map(|error| error.downcast_ref()))
}

#[test]
fn the_systems_error_is_the_cause_and_is_printed_once() {
    let missing = folder().path().join("gone/x.npy");
    let system = std::fs::File::open(&missing).unwrap_err();
    let errors: [Box<dyn Error>; 6] = [
        read_npy::<_, Vec<f32>>(&missing).unwrap_err().into(),
        write_npy(&missing, &1).unwrap_err().into(),
        NpzReader::open(&missing).unwrap_err().into(),
        NpzWriter::create(&missing).unwrap_err().into(),
        NpzWriter::update(&missing).unwrap_err().into(),
        Dataset::open(&missing).unwrap_err().into(),
    ];
    for error in errors {
        let (text, cause) = chain(&*error);
        assert_eq!(cause.map(io::Error::kind), Some(ErrorKind::NotFound), "{text}");
        assert!(text.contains("x.npy") && text.matches(&system.to_string()).count() == 1, "{text}");
    }
}

#[test]
fn a_readers_own_error_can_be_found_again() {
    #[derive(Debug, thiserror::Error)]
    #[error("the tape snapped")]
    struct Snapped;
    struct Tape;
    impl Read for Tape {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(io::Error::other(Snapped))
        }
    }
    let error = Vec::<u8>::read_npy(saved(&[1u8; 9])[..130].chain(Tape)).unwrap_err();
    assert_eq!(chain(&error).0.matches("the tape snapped").count(), 1);
    let own = |error: &io::Error| error.get_ref().is_some_and(|inner| inner.is::<Snapped>());
    assert!(chain(&error).1.is_some_and(own) || own(&error.into()));
}

#[test]
fn any_error_says_whether_something_was_not_found_and_becomes_an_io_error() {
    let npz = NpzReader::open(fixture("archives/stored.npz")).unwrap();
    let (missing, mistyped) =
        (npz.read::<i64>("y").unwrap_err(), npz.read::<i64>("x").unwrap_err());
    assert!(missing.is_not_found() && !mistyped.is_not_found());
    assert!(NpyReader::open(fixture("nothing.npy")).unwrap_err().is_not_found());
    assert_eq!(io::Error::from(missing).kind(), ErrorKind::NotFound);

    let cut = Vec::<u8>::read_npy(&saved(&[1u8; 9])[..130]).unwrap_err();
    let message = cut.to_string();
    let converted = io::Error::from(cut);
    assert_eq!((converted.kind(), converted.to_string()), (ErrorKind::UnexpectedEof, message));
    assert!(
        matches!(converted.downcast::<ndnpy::Error>(), Ok(ref error) if error.kind() == ndnpy::ErrorKind::Truncated)
    );
}
