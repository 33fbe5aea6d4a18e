//! Opening a URL with the options that Python gives.

use ndnpy::{Error, Window};
use pyo3::prelude::*;

/// The fields of `Remote` in `ndnpy/_locations.py`.
#[derive(FromPyObject)]
#[cfg_attr(not(feature = "remote"), expect(dead_code))]
pub struct Remote {
    endpoint: Option<String>,
    region: Option<String>,
    anonymous: bool,
    timeout: Option<f64>,
    retries: Option<usize>,
    credentials: Option<(String, String)>,
    token: Option<String>,
    headers: Vec<(String, String)>,
}

impl Remote {
    #[cfg(feature = "remote")]
    pub fn open(&self, url: &str) -> Result<Window, Error> {
        use std::time::Duration;

        use ndnpy::remote::Options;

        let seconds =
            |seconds: &f64| Duration::try_from_secs_f64(*seconds).unwrap_or(Duration::MAX);
        let options = Options::new().anonymous(self.anonymous);
        let options = self.endpoint.as_deref().into_iter().fold(options, Options::endpoint);
        let options = self.region.as_deref().into_iter().fold(options, Options::region);
        let options = self.token.as_deref().into_iter().fold(options, Options::token);
        let options = self.timeout.iter().map(seconds).fold(options, Options::timeout);
        let options = self.retries.into_iter().fold(options, Options::retries);
        let options =
            self.credentials.iter().fold(options, |all, (id, key)| all.credentials(id, key));
        let options =
            self.headers.iter().fold(options, |all, (name, value)| all.header(name, value));
        Ok(Window::new(options.open(url)?)?)
    }

    #[cfg(not(feature = "remote"))]
    pub fn open(&self, _url: &str) -> Result<Window, Error> {
        Err(Error::new(ndnpy::ErrorKind::Io, "this package was built without the feature `remote`"))
    }
}
