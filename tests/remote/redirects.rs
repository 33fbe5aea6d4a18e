//! What follows a redirect, and what does not.

use ndarray::Array2;
use ndnpy::Dataset;
use ndnpy::remote::Options;

use crate::says;
use crate::server::Server;
use crate::support::{numbered, saved};

#[test]
fn the_same_origin_gets_the_headers_again() {
    let matrix = numbered(100);
    let server = Server::start(saved(&matrix));
    server.state().redirects = vec![("/moved", "/x.npy?signature=SECRET".into())];
    let options = Options::new().token("abc").header("X-Team", "vision");
    let file = options.open(&format!("{}/moved", server.address)).unwrap();
    assert_eq!(Dataset::from_source(file).unwrap().read::<Array2<u32>>().unwrap(), matrix);
    let has_both = |request: &String| {
        request.contains("authorization: bearer abc") && request.contains("x-team: vision")
    };
    assert!(server.state().requests.iter().all(has_both));
}

#[test]
fn another_origin_gets_no_secret_on_any_hop() {
    let matrix = numbered(100);
    let (first, other) = (Server::start(saved(&matrix)), Server::start(saved(&matrix)));
    first.state().redirects = vec![("/bucket", format!("{}/one", other.address))];
    let base = Options::new().endpoint(&first.address).header("X-Key", "SECRET");
    let presigned = format!("{}/bucket/x.npy?signature=SECRET", first.address);
    // The last hop stays on the other server, or goes back to a path of its choice on the first.
    for last in [&other, &first] {
        other.state().redirects =
            vec![("/one", "/two".into()), ("/two", format!("{}/last", last.address))];
        for (url, options) in [
            (&*presigned, base.clone().token("SECRET")),
            ("s3://bucket/x.npy", base.clone().credentials("SECRET", "key").token("SECRET")),
            ("gs://bucket/x.npy", base.clone().token("SECRET")),
            ("az://bucket/x.npy", base.clone().credentials("SECRET", "a2V5")),
        ] {
            let dataset = Dataset::from_source(options.open(url).unwrap()).unwrap();
            assert_eq!(dataset.read::<Array2<u32>>().unwrap(), matrix);
            let mut requests = std::mem::take(&mut first.state().requests);
            requests.append(&mut other.state().requests);
            assert!(requests.len() >= 8);
            for request in requests {
                let is_first_hop = request.starts_with("get /bucket");
                for word in ["secret", "x-key", "authorization"] {
                    assert_eq!(request.contains(word), is_first_hop, "{request}");
                }
                assert!(!request.contains("referer"), "{request}");
            }
        }
    }
}

#[test]
fn a_loop_or_a_strange_location_is_an_error() {
    let server = Server::start(Vec::new());
    server.state().redirects =
        vec![("/loop", "/loop?SECRET".into()), ("/file", "file:///x?SECRET".into())];
    says(Options::new().open(&format!("{}/loop", server.address)), "more than 10 times");
    says(Options::new().open(&format!("{}/file", server.address)), "not a web address");
    assert_eq!(server.state().requests.len(), 12);
}
