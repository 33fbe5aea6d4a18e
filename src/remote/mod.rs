//! Files on a web server or in a bucket, as sources that are read by offset.
//!
//! ```no_run
//! use ndarray::Array2;
//! use ndnpy::{Dataset, remote};
//!
//! let images = Dataset::from_source(remote::open("s3://bucket/images.npy")?)?;
//! let batch: Array2<f32> = images.read_rows(&[70_000, 12, 4096])?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Only `from_source` takes such a file. A call that takes a path refuses a URL, and sends no request:
//!
//! ```
//! let error = ndnpy::Dataset::open("http://127.0.0.1/a.npy?secret").unwrap_err().to_string();
//! assert!(error.contains("`remote::open`") && !error.contains("secret"));
//! ```
//!
//! Requests run on threads of this module, so the calls work from any thread, inside an async runtime
//! or not. They do block their caller. In async code, use [`unblock`] and
//! [`Dataset::read_rows_async`](crate::Dataset::read_rows_async).
//!
//! A forked child can open files, and read those that its parent opened. It starts threads and
//! connections of its own.

mod bucket;
mod client;
mod connection;
mod errors;
mod file;
mod object;
mod options;
mod per_process;
mod redirect;
mod reply;
mod retry;
mod runtime;
mod signer;

use std::io;

pub use file::RemoteFile;
pub use options::Options;
pub use runtime::unblock;

/// Opens `http://`, `https://`, `s3://`, `gs://` or `az://`, with one request. The [module](self) has
/// an example.
///
/// A bucket's credentials come from the variables that start with `AWS_`, `GOOGLE_` or `AZURE_`, or
/// else from the cloud machine that the program runs on. [`Options`] gives them in code.
///
/// # Errors
///
/// If the URL is invalid, or the server cannot be reached, refuses, lacks the file or serves no
/// ranges. The message never holds the URL's query.
pub fn open(url: &str) -> io::Result<RemoteFile> {
    Options::new().open(url)
}
