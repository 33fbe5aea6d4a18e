//! Remote files, on a server of the tests' own. Every bucket is given its endpoint and credentials.

mod environment;
#[cfg(unix)]
mod fork;
mod redirects;
mod replies;
mod server;
mod support;

use std::error::Error;
use std::io::ErrorKind;
use std::sync::Arc;
use std::time::Duration;

use ndarray::{Array2, Axis, s};
use ndnpy::remote::{self, Options};
use ndnpy::{AnyArray, Compression, Dataset, NpzReader, NpzWriter, ReadAt};
use server::Server;
use support::{assert_took, numbered, saved, url};

fn open(server: &Server, options: &Options) -> Dataset {
    Dataset::from_source(options.open(&url(server)).unwrap()).unwrap()
}

/// Checks that the error names its cause, and that no way to print it shows the signature.
#[track_caller]
fn says<T: std::fmt::Debug, E: Error + 'static>(outcome: Result<T, E>, cause: &str) -> E {
    let error = outcome.unwrap_err();
    let chain = std::iter::successors(Some(&error as &dyn Error), |&error| error.source());
    let text: String = chain.map(|error| format!("{error} {error:#} {error:?}\n")).collect();
    assert!(error.to_string().contains(cause) && !text.contains("SECRET"), "{text}");
    error
}

#[test]
fn a_read_fetches_little_more_than_it_needs() {
    let matrix = numbered(65_536);
    let server = Server::start(saved(&matrix));
    let part: Array2<u32> =
        open(&server, &Options::new()).read_slice(s![40_000..40_100, ..]).unwrap();
    assert_eq!(part, matrix.slice(s![40_000..40_100, ..]));
    assert!(server.state().requests.iter().all(|request| request.contains("?signature=secret")));
    assert_took(&server, 2, 1_000_000);

    let mut rng = fastrand::Rng::with_seed(0);
    let rows: Vec<usize> = (0..256).map(|_| rng.usize(..65_536)).collect();
    let dataset = open(&server, &Options::new());
    assert_eq!(dataset.read_rows::<Array2<u32>>(&rows).unwrap(), matrix.select(Axis(0), &rows));
    assert_took(&server, 257, 8_000_000);
    assert!(
        dataset.read_slice::<Array2<u32>>(s![..5000, ..]).unwrap() == matrix.slice(s![..5000, ..])
    );
}

#[test]
fn one_member_of_a_thousand_takes_four_requests() {
    let matrix = numbered(25);
    for compression in [Compression::stored(), Compression::deflate_level(1)] {
        let mut npz = NpzWriter::new(Vec::new()).compression(compression);
        (0..1000).for_each(|number| npz.add_array(format!("member {number}"), &matrix).unwrap());
        let server = Server::start(npz.finish().unwrap());
        let npz = NpzReader::from_source(remote::open(&url(&server)).unwrap()).unwrap();
        assert_eq!(npz.read::<Array2<u32>>("member 500").unwrap(), matrix);
        assert_took(&server, 4, 2_000_000);
    }
}

#[test]
fn requests_overlap_up_to_the_limit_that_shards_share() {
    let (matrix, options) = (numbered(2000), Options::new().max_requests(5));
    let server = Server::start(saved(&matrix));
    let dataset = Dataset::concat([open(&server, &options), open(&server, &options)]).unwrap();
    server.state().delay = Duration::from_millis(100);
    let rows: Vec<usize> = (0..4000).step_by(200).collect();
    assert_eq!(dataset.read_rows::<Array2<u32>>(&rows).unwrap().row(11), matrix.row(200));
    assert!((2..=5).contains(&server.state().most_at_once));
}

#[test]
fn the_windows_of_a_batch_are_asked_for_together() {
    let tokens = Vec::from_iter(0..4_000_000u32);
    let mut file = Vec::new();
    ndnpy::WriteNpyExt::write_npy(&tokens, &mut file).unwrap();
    let server = Server::start(file);
    let shard = || open(&server, &Options::new());
    let dataset = Dataset::concat([shard(), shard()]).unwrap();
    server.state().delay = Duration::from_millis(300);
    let starts = [7_000_000, 3_999_000, 1_000_000, 5_500_000, 2_000_000];
    let mut batch = Array2::<u32>::zeros((5, 2049));
    dataset.read_windows_into(&starts, &mut batch).unwrap();
    assert_eq!(
        batch,
        Array2::from_shape_fn((5, 2049), |(row, at)| tokens[(starts[row] + at) % tokens.len()])
    );
    assert!(server.state().most_at_once >= 5);
}

#[test]
fn a_replaced_object_is_an_error() {
    let (old, new) = (saved(&numbered(100)), Arc::new(saved(&(numbered(100) + 1))));
    for (etags, ignores_if_match) in
        [(["\"1\"", "\"2\""], false), (["\"1\"", "\"2\""], true), (["W/\"1\"", "W/\"2\""], false)]
    {
        let server = Server::start(old.clone());
        server.state().etag = Some(etags[0]);
        server.state().ignores_if_match = ignores_if_match;
        let dataset = open(&server, &Options::new());
        assert_eq!(dataset.read_slice::<u32>(s![50, 0]).unwrap(), 51_200);
        server.state().etag = Some(etags[1]);
        server.state().object = new.clone();
        says(dataset.read_rows::<AnyArray>(&[50]), "replaced");
    }
    for rows in [10, 101] {
        let server = Server::start(old.clone());
        server.state().etag = None;
        let dataset = open(&server, &Options::new());
        server.state().object = saved(&numbered(rows)).into();
        says(dataset.read_rows::<AnyArray>(&[50]), "replaced");
    }
}

#[test]
fn a_refusal_names_its_cause_and_retries_are_bounded() {
    let (server, options) = (Server::start(saved(&numbered(100))), Options::new().retries(2));
    for (status, kind, requests) in [
        (403, ErrorKind::PermissionDenied, 1),
        (404, ErrorKind::NotFound, 1),
        (503, ErrorKind::Other, 3),
    ] {
        server.state().refusals = (status, 99);
        let error = says(
            options.open(&url(&server)),
            &format!("/x.npy: the server answered {status} (Refused)"),
        );
        assert_eq!((error.kind(), server.state().requests.drain(..).count()), (kind, requests));
    }
    server.state().refusals = (503, 2);
    let dataset = open(&server, &options);
    server.state().refusals = (403, 1);
    says(dataset.read::<AnyArray>(), "403");
    assert!(!format!("{:?}", options.token("SECRET").open(&url(&server))).contains("SECRET"));
}

#[test]
fn a_silent_or_absent_server_is_an_error() {
    let server = Server::start(Vec::new());
    server.state().delay = Duration::from_secs(60);
    let options = Options::new().retries(0).timeout(Duration::from_millis(200));
    assert_eq!(says(options.open(&url(&server)), "in time").kind(), ErrorKind::TimedOut);

    // The port stays ours, and nothing listens on it.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    says(
        options.open(&format!("http://{}/x?s=SECRET", socket.local_addr().unwrap())),
        "cannot connect",
    );
}

#[test]
fn a_server_without_ranges_serves_only_tiny_files() {
    let server = Server::start(saved(&numbered(100)));
    let dataset = open(&server, &Options::new());
    server.state().ignores_ranges = true;
    says(dataset.read_rows::<AnyArray>(&[50]), "does not serve ranges");
    says(remote::open(&url(&server)), "does not serve ranges");
    server.state().object = std::fs::read("fixtures/example.npy").unwrap().into();
    assert_eq!(open(&server, &Options::new()).read_slice::<f32>(s![3, 2]).unwrap(), 5.5);
    assert_eq!(remote::open(&url(&Server::start(Vec::new()))).unwrap().size().unwrap(), 0);
}

#[test]
fn each_cloud_is_asked_in_its_own_way() {
    let matrix = numbered(100);
    let server = Server::start(saved(&matrix));
    let base = Options::new().endpoint(&server.address);
    for (scheme, options, proof) in [
        ("s3", base.clone().credentials("id", "secret").region("mars-1"), Some("credential=id/")),
        ("gs", base.clone().token("abc"), Some("authorization: bearer abc")),
        ("az", base.clone().credentials("me", "c2VjcmV0"), Some("authorization: sharedkey me:")),
        ("s3", base.clone().anonymous(true), None),
        ("gs", base.clone().anonymous(true), None),
        ("az", base.clone().anonymous(true), None),
    ] {
        let file = options.open(&format!("{scheme}://bucket/a b%.npy")).unwrap();
        assert_eq!(Dataset::from_source(file).unwrap().read::<Array2<u32>>().unwrap(), matrix);
        for request in server.state().requests.drain(..) {
            assert!(
                request.replace("%2e", ".").starts_with("get /bucket/a%20b%25.npy "),
                "{request}"
            );
            assert!(
                proof.map_or(!request.contains("authorization"), |proof| request.contains(proof)),
                "{request}"
            );
        }
    }
}

#[test]
fn a_bad_url_is_refused_before_any_request() {
    let server = Server::start(Vec::new());
    let options = Options::new().endpoint(&server.address).anonymous(true);
    let with_password = server.address.replace("://", "://me:SECRET@");
    for (url, cause) in [
        ("x.npy?SECRET", "invalid"),
        ("ftp://bucket/x?SECRET", "must start with"),
        ("s3://bucket", "no valid object"),
        ("s3://bucket//x.npy", "no valid object"),
        ("gs://bucket/x.npy/", "no valid object"),
        ("az://bucket/a//x.npy", "no valid object"),
        ("s3://bucket/a/../x.npy", "no valid object"),
        ("s3://bucket?a/x.npy", "no valid object"),
        ("s3://bucket:1/x.npy", "no valid object"),
        (&format!("s3://bucket/{}", "x".repeat(70_000)), "no valid object"),
        (&with_password, "password"),
    ] {
        assert_eq!(says(options.open(url), cause).kind(), ErrorKind::InvalidInput);
    }
    let signed = options.clone().anonymous(false).credentials("id", "secret");
    for (options, cause) in [
        (signed.clone().token("SECRET\n"), "line break"),
        (signed.clone().credentials("id\n", "SECRET"), "line break"),
        (signed.clone().region("a b"), "space"),
        (signed.clone().endpoint(&format!("{}/a b", server.address)), "endpoint"),
        (signed.header("X-Team", "SECRET\r\nHost: other"), "not valid"),
    ] {
        assert_eq!(says(options.open("s3://bucket/x.npy"), cause).kind(), ErrorKind::InvalidInput);
    }
    assert!(server.state().requests.is_empty());
}

#[test]
#[expect(clippy::await_holding_lock)]
fn async_code_can_call_either_way_and_its_executor_goes_on() {
    let matrix = numbered(100);
    let server = Server::start(saved(&matrix));
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
        assert_eq!(open(&server, &Options::new()).read::<Array2<u32>>().unwrap(), matrix);
        let url = url(&server);
        let dataset =
            remote::unblock(move || Dataset::from_source(remote::open(&url)?)).await.unwrap();

        // The server cannot answer until this one thread has run another task.
        let stalled = server.state();
        let rows = tokio::spawn(dataset.read_rows_async::<Array2<u32>>(&[70, 2]));
        tokio::spawn(async {}).await.unwrap();
        assert!(!rows.is_finished());
        drop(stalled);
        assert_eq!(rows.await.unwrap().unwrap(), matrix.select(Axis(0), &[70, 2]));
        assert_eq!(dataset.slice(s![1, 1]).read_async::<u32>().await.unwrap(), 1025);
    });
}
