//! Where an input is: at a path, or at a URL.

use std::ffi::OsString;
use std::ops::Deref;
use std::path::{Path, PathBuf};

/// It derefs to what messages may show, which for a URL leaves out the password and the query.
#[derive(Clone)]
pub struct Location {
    shown: PathBuf,
    url: Option<String>,
}

impl Location {
    pub fn url(&self) -> Option<&str> {
        self.url.as_deref()
    }
}

pub fn is_standard_stream(path: &Path) -> bool {
    path == Path::new("-")
}

pub fn is_regular_file(path: &Path) -> bool {
    !is_standard_stream(path) && path.is_file()
}

/// In lower case, and empty if there is none.
pub fn extension(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    name.rsplit_once('.').map_or("", |(_, extension)| extension).to_owned()
}

/// The name of an array that is alone in its file.
pub fn stem(path: &Path) -> String {
    let stem = path.file_stem().filter(|_| !is_standard_stream(path));
    stem.map_or("arr_0".into(), |stem| stem.to_string_lossy().into_owned())
}

/// The regular file that a path leads to, without any links.
pub fn real_path(path: &Path) -> Option<PathBuf> {
    path.canonicalize().ok().filter(|real| real.is_file() && !is_standard_stream(path))
}

/// As [`real_path`], where `-` is standard input.
pub fn real_input_path(path: &Path) -> Option<PathBuf> {
    real_path(if is_standard_stream(path) { Path::new("/dev/stdin") } else { path })
}

pub fn is_url(path: &Path) -> bool {
    let scheme = path.to_str().and_then(|text| text.split_once("://")).map(|(scheme, _)| scheme);
    scheme.is_some_and(|scheme| {
        matches!(&*scheme.to_lowercase(), "http" | "https" | "s3" | "gs" | "az")
    })
}

impl From<OsString> for Location {
    fn from(text: OsString) -> Self {
        let path = PathBuf::from(text);
        let Some(url) = path.to_str().filter(|_| is_url(&path)) else {
            return Self { shown: path, url: None };
        };
        let (scheme, rest) =
            url.split('?').next().and_then(|front| front.split_once("://")).unwrap_or_default();
        let (authority, object) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let host = authority.rsplit('@').next().unwrap_or_default();
        Self { shown: format!("{scheme}://{host}{object}").into(), url: Some(url.to_owned()) }
    }
}

impl From<&Path> for Location {
    fn from(path: &Path) -> Self {
        Self { shown: path.to_owned(), url: None }
    }
}

impl Deref for Location {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.shown
    }
}
