//! Which failures are worth another try, and how long to wait before it.

use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, SystemTime};

use http::header::RETRY_AFTER;
use reqwest::Response;

use super::errors;
use crate::error::{Error, Result};

const FIRST_WAIT: Duration = Duration::from_millis(100);
const MAX_OWN_WAIT: Duration = Duration::from_secs(10);
const MAX_TOLD_WAIT: Duration = Duration::from_secs(60);

/// Why one try failed.
pub(super) enum Failure {
    Final(Error),
    Transient { error: Error, least_wait: Duration },
}

impl Failure {
    /// For a response whose status says that the request failed.
    pub async fn of_refusal(response: Response) -> Self {
        let status = response.status();
        let least_wait = told_wait(&response).unwrap_or_default();
        let error = errors::refusal(response).await;
        if !status.is_server_error() && !matches!(status.as_u16(), 408 | 429) {
            Self::Final(error)
        } else if least_wait > MAX_TOLD_WAIT {
            Self::Final(errors::wait_too_long(&error, least_wait, MAX_TOLD_WAIT))
        } else {
            Self::Transient { error, least_wait }
        }
    }

    pub fn transient(error: Error) -> Self {
        Self::Transient { error, least_wait: Duration::ZERO }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Final(error)
    }
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        if error.is_builder() {
            Self::Final(errors::bad_settings(&error))
        } else {
            Self::transient(errors::transport(&error))
        }
    }
}

/// `Retry-After` has a number of seconds or a date.
fn told_wait(response: &Response) -> Option<Duration> {
    let text = response.headers().get(RETRY_AFTER)?.to_str().ok()?;
    match text.parse() {
        Ok(seconds) => Some(Duration::from_secs(seconds)),
        Err(_) => httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).ok(),
    }
}

/// The tries that one range has left.
pub(super) struct Retries {
    left: usize,
    wait: Duration,
}

impl Retries {
    pub fn new(count: usize) -> Self {
        Self { left: count, wait: FIRST_WAIT }
    }

    /// Waits until it is time for the next try, or returns the error if there is to be none.
    pub async fn wait_after(&mut self, failure: Failure) -> Result<()> {
        match failure {
            Failure::Transient { least_wait, .. } if self.left != 0 => {
                // Requests that failed together should not all come back together.
                let spread = (RandomState::new().hash_one(()) % 500) as f64 / 1000.0;
                tokio::time::sleep(self.wait.max(least_wait) + self.wait.mul_f64(spread)).await;
                self.left -= 1;
                self.wait = MAX_OWN_WAIT.min(2 * self.wait);
                Ok(())
            }
            Failure::Transient { error, .. } | Failure::Final(error) => Err(error),
        }
    }
}
