//! What variables set. Each test runs again in a process that has only the variables that it names.

use std::io::ErrorKind;
use std::process::Command;

use ndnpy::remote::Options;

use crate::says;
use crate::server::Server;

/// The address of the bucket's server, in the second run.
fn endpoint() -> Option<String> {
    std::env::var("TEST_ENDPOINT").ok()
}

#[track_caller]
fn run_again(test: &str, bucket: &Server, variables: &[(&str, &str)]) {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", &format!("environment::{test}")]).env_clear();
    command.env("TEST_ENDPOINT", &bucket.address).envs(variables.iter().copied());
    let output = command.output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && report.contains("1 passed"), "{report}");
}

#[test]
fn a_header_does_not_discard_the_proxy() {
    if let Some(endpoint) = endpoint() {
        let options = Options::new().endpoint(&endpoint).anonymous(true).header("X-Team", "vision");
        for scheme in ["s3", "gs", "az"] {
            options.open(&format!("{scheme}://bucket/x.npy")).unwrap();
        }
        return;
    }
    let (bucket, proxy) = (Server::start(vec![1]), Server::start(vec![1]));
    for names in [&["AWS_PROXY_URL", "GOOGLE_PROXY_URL", "AZURE_PROXY_URL"][..], &["HTTP_PROXY"]] {
        let variables: Vec<_> = names.iter().map(|&name| (name, &*proxy.address)).collect();
        run_again("a_header_does_not_discard_the_proxy", &bucket, &variables);
    }
    let requests = std::mem::take(&mut proxy.state().requests);
    assert_eq!((requests.len(), bucket.state().requests.len()), (6, 0));
    assert!(requests.iter().all(|request| request.matches("x-team: vision").count() == 1));
}

#[test]
fn an_excluded_host_is_reached_without_the_proxy() {
    if let Some(endpoint) = endpoint() {
        let options = Options::new().endpoint(&endpoint).credentials("id", "key");
        options.header("X-Team", "vision").open("s3://bucket/x.npy").unwrap();
        return;
    }
    let (bucket, proxy) = (Server::start(vec![1]), Server::start(vec![1]));
    for (url, excluded) in [("AWS_PROXY_URL", "AWS_PROXY_EXCLUDES"), ("HTTP_PROXY", "NO_PROXY")] {
        let variables = [(url, &*proxy.address), (excluded, "127.0.0.1")];
        run_again("an_excluded_host_is_reached_without_the_proxy", &bucket, &variables);
    }
    assert_eq!((proxy.state().requests.len(), bucket.state().requests.len()), (0, 2));
}

#[test]
fn missing_credentials_are_not_a_missing_object() {
    if let Some(endpoint) = endpoint() {
        let options = Options::new().endpoint(&endpoint).header("X-Team", "vision");
        let error = says(options.open("s3://bucket/x.npy"), "cannot get credentials");
        assert!(error.to_string().contains("404"), "{error}");
        assert_eq!(error.kind(), ErrorKind::PermissionDenied);
        assert!(!ndnpy::ReadNpyError::from(error).is_not_found());
        return;
    }
    let (bucket, service) = (Server::start(vec![1]), Server::start(Vec::new()));
    service.state().refusals = (404, 99);
    let token = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&token, "SECRET").unwrap();
    let variables = [
        ("AWS_CONTAINER_CREDENTIALS_FULL_URI", &*format!("{}/SECRET", service.address)),
        ("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", token.path().to_str().unwrap()),
        // Even if those were ignored, no other host would be asked.
        ("AWS_METADATA_ENDPOINT", &service.address),
    ];
    run_again("missing_credentials_are_not_a_missing_object", &bucket, &variables);
    let requests = std::mem::take(&mut service.state().requests);
    assert!(matches!(&requests[..], [only] if !only.contains("x-team")), "{requests:?}");
    assert!(bucket.state().requests.is_empty());
}

#[test]
fn plain_http_can_be_forbidden() {
    if endpoint().is_some() {
        says(Options::new().credentials("id", "key").open("s3://bucket/x.npy"), "do not allow");
        return;
    }
    let bucket = Server::start(vec![1]);
    let variables = [("AWS_ENDPOINT_URL", &*bucket.address), ("AWS_ALLOW_HTTP", "false")];
    run_again("plain_http_can_be_forbidden", &bucket, &variables);
    assert!(bucket.state().requests.is_empty());
}
