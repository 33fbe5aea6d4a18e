//! Replies that are unusual but valid, and those that call for another try.

use std::time::{Duration, Instant, SystemTime};

use ndarray::Array2;
use ndnpy::remote::{Options, RemoteFile};
use ndnpy::{AnyArray, ReadAt};

use crate::server::{Server, State};
use crate::support::{numbered, saved, url};
use crate::{open, says};

/// The server's object as a web address, and in each cloud.
fn open_each_way(server: &Server) -> [RemoteFile; 4] {
    let options = Options::new().endpoint(&server.address).anonymous(true);
    [&url(server), "s3://bucket/x", "gs://bucket/x", "az://bucket/x"]
        .map(|url| options.open(url).unwrap())
}

#[test]
fn every_valid_form_of_reply_is_read() {
    let forms: [fn(&mut State); 8] = [
        |state| state.is_chunked = true,
        |state| state.simplifies_ranges = true,
        |state| (state.is_chunked, state.simplifies_ranges) = (true, true),
        |state| state.max_range = Some(3000),
        |state| state.headers = "content-disposition: attachment; filename=\"größe\"\r\n".into(),
        |state| (state.etag, state.date) = (None, "Sat Feb  3 04:05:06 2001"),
        |state| (state.etag, state.date) = (None, "Saturday, 03-Feb-01 04:05:06 GMT"),
        |state| state.etag = Some("\"größe\""),
    ];
    let server = Server::start(Vec::new());
    // These keep the four clients, each of which takes a while to make.
    let _files = open_each_way(&server);
    for (number, form) in forms.into_iter().enumerate() {
        for len in [0, 100, 4096, 10_000] {
            let object: Vec<u8> = (0..len).map(|index| (index % 251) as u8).collect();
            *server.state() = State::serving(object.clone());
            form(&mut server.state());
            for file in open_each_way(&server) {
                assert_eq!(file.size().unwrap(), len as u64, "form {number}");
                for start in [0, len / 2] {
                    let mut bytes = vec![0; len - start];
                    file.fill_at(&mut bytes, start as u64).unwrap();
                    assert!(bytes == object[start..], "form {number}");
                }
            }
        }
    }
}

#[test]
fn a_range_other_than_the_one_asked_for_is_an_error() {
    let server = Server::start(vec![0; 10_000]);
    let file = Options::new().open(&url(&server)).unwrap();
    for range in ["0-99/10000", "5000-5100/10000", "5000-18446744073709551615/10000", "5-1/x"] {
        server.state().headers = format!("content-range: bytes {range}\r\n");
        says(file.fill_at(&mut [0; 100], 5000), "other bytes");
    }
}

#[test]
fn a_cut_connection_is_resumed_or_is_an_error() {
    let matrix = numbered(100);
    for (etag, is_chunked) in [(Some("\"1\""), false), (None, false), (None, true)] {
        let server = Server::start(saved(&matrix));
        server.state().etag = etag;
        server.state().is_chunked = is_chunked;
        server.state().cuts = 1;
        let dataset = open(&server, &Options::new().retries(2));
        server.state().cuts = 2;
        assert_eq!(dataset.read::<Array2<u32>>().unwrap(), matrix);
        server.state().cuts = 99;
        says(dataset.read::<AnyArray>(), "connection");
    }
}

#[test]
fn a_cut_read_is_not_finished_with_another_version() {
    let server = Server::start(saved(&numbered(100)));
    server.state().etag = None;
    let dataset = open(&server, &Options::new());
    server.state().cuts = 1;
    server.state().date_after_cut = Some("Sat, 03 Feb 2001 04:05:07 GMT");
    says(dataset.read::<AnyArray>(), "replaced");
}

#[test]
fn without_an_etag_a_new_date_is_a_new_version() {
    let server = Server::start(saved(&numbered(100)));
    server.state().etag = None;
    let dataset = open(&server, &Options::new());
    server.state().date = "Sat, 03 Feb 2001 04:05:07 GMT";
    says(dataset.read::<AnyArray>(), "replaced");
}

#[test]
fn a_busy_server_is_asked_again_when_it_says_so() {
    let (server, options) = (Server::start(vec![1]), Options::new().retries(1));
    let _file = options.open(&url(&server)).unwrap();
    // The only retry is refused too, unless it waits. A date is rounded down to a second.
    let forms: [fn() -> String; 2] =
        [|| "1".into(), || httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(3))];
    for form in forms {
        server.state().busy_until = Some(Instant::now() + Duration::from_secs(1));
        server.state().headers = format!("retry-after: {}\r\n", form());
        options.open(&url(&server)).unwrap();
    }

    server.state().requests.clear();
    server.state().refusals = (503, 1);
    server.state().headers = "retry-after: 61\r\n".into();
    says(options.open(&url(&server)), "a wait of 61 seconds");
    assert_eq!(server.state().requests.len(), 1);
}
