//! The client for one bucket or web server, which all files that are open there share.

use std::sync::{Arc, Mutex, Weak};

use http::{HeaderMap, HeaderName, HeaderValue};
use object_store::ObjectStore;
use tokio::sync::Semaphore;

use super::client::Network;
use super::errors::{bad_settings, invalid};
use super::per_process::PerProcess;
use super::{Options, bucket};
use crate::error::Result;
use crate::threads::lock;

pub(super) struct Connection {
    /// The scheme, host and port.
    origin: String,
    options: Options,
    pub client: reqwest::Client,
    /// The caller's, which are for this origin alone.
    pub headers: HeaderMap,
    /// Signs the requests to a bucket. A web server has none.
    pub store: Option<Box<dyn ObjectStore>>,
    /// One for each request that may be under way.
    pub permits: Semaphore,
}

impl Connection {
    pub fn to(origin: &str, options: &Options) -> Result<Arc<Self>> {
        static OPEN: PerProcess<Mutex<Vec<Weak<Connection>>>> = PerProcess::new();
        let mut open = lock(OPEN.get());
        open.retain(|connection| connection.strong_count() != 0);
        let is_same = |known: &Arc<Self>| known.origin == origin && known.options == *options;
        if let Some(known) = open.iter().filter_map(Weak::upgrade).find(is_same) {
            return Ok(known);
        }
        let connection = Arc::new(Self::new(origin, options)?);
        open.push(Arc::downgrade(&connection));
        Ok(connection)
    }

    fn new(origin: &str, options: &Options) -> Result<Self> {
        let mut headers = HeaderMap::new();
        for (name, value) in &options.headers {
            add_header(&mut headers, name, value)?;
        }
        let bucket = match origin.split_once(':') {
            Some(("s3", _)) => Some(bucket::s3(origin, options, &headers)?),
            Some(("gs", _)) => Some(bucket::google(origin, options, &headers)?),
            Some(("az", _)) => Some(bucket::azure(origin, options, &headers)?),
            _ if options.credentials.is_some() => {
                return Err(invalid(
                    "a web server takes a `token` or a `header`, and no `credentials`",
                ));
            }
            _ => {
                if let Some(token) = &options.token {
                    add_header(&mut headers, "authorization", &format!("Bearer {token}"))?;
                }
                None
            }
        };
        let (store, network) = match bucket {
            Some(bucket) => (Some(bucket.store), bucket.network),
            None => (None, Network::default()),
        };
        let client = network
            .client(options.timeout)
            .and_then(|builder| builder.https_only(network.forbids_http).build())
            .map_err(|error| bad_settings(&error))?;
        let permits = Semaphore::new(options.max_requests);
        let (origin, options) = (origin.to_owned(), options.clone());
        Ok(Self { origin, options, client, headers, store, permits })
    }
}

fn add_header(headers: &mut HeaderMap, name: &str, value: &str) -> Result<()> {
    // A map of headers panics far above this, and a server refuses far below it.
    const MAX_HEADERS: usize = 1000;
    let (Ok(name), Ok(mut value)) = (name.parse::<HeaderName>(), HeaderValue::from_str(value))
    else {
        return Err(invalid("a header or the token is not valid in HTTP"));
    };
    if headers.len() == MAX_HEADERS {
        return Err(invalid("there are too many headers"));
    }
    value.set_sensitive(true);
    headers.append(name, value);
    Ok(())
}
