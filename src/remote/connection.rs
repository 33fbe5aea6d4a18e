//! The client for one bucket or web server, which all files that are open there share.

use std::sync::{Arc, Mutex, Weak};

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey, AwsCredential};
use object_store::azure::{AzureAccessKey, AzureConfigKey, AzureCredential, MicrosoftAzureBuilder};
use object_store::client::{HttpClient, HttpConnector, ReqwestConnector};
use object_store::gcp::{GcpCredential, GoogleCloudStorageBuilder, GoogleConfigKey};
use object_store::http::HttpBuilder;
use object_store::path::Path;
use object_store::{
    ClientConfigKey, ClientOptions, HeaderMap, HeaderValue, ObjectStore, RetryConfig,
    StaticCredentialProvider,
};
use tokio::sync::Semaphore;
use url::Url;

use super::Options;
use super::errors::{explain, invalid};
use crate::error::Result;
use crate::threads::lock;

pub(super) struct Connection {
    /// The scheme, host and port.
    origin: String,
    options: Options,
    client: Client,
    /// One for each request that may be under way.
    pub permits: Semaphore,
}

enum Client {
    Bucket(Arc<dyn ObjectStore>),
    Web(SharedClient),
}

/// An HTTP store takes its query from its base URL, so each presigned file needs a store of its own.
#[derive(Clone, Debug)]
struct SharedClient(HttpClient);

impl HttpConnector for SharedClient {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(self.0.clone())
    }
}

impl Connection {
    pub fn to(url: &Url, options: &Options) -> Result<Arc<Self>> {
        static OPEN: Mutex<Vec<Weak<Connection>>> = Mutex::new(Vec::new());
        let origin = url[..url::Position::BeforePath].to_owned();
        let mut open = lock(&OPEN);
        open.retain(|connection| connection.strong_count() != 0);
        let is_same = |known: &Arc<Self>| known.origin == origin && known.options == *options;
        if let Some(known) = open.iter().filter_map(Weak::upgrade).find(is_same) {
            return Ok(known);
        }
        let client = match url.scheme() {
            "http" | "https" => web(url, options)?,
            "s3" => s3(&origin, options)?,
            "gs" => google(&origin, options)?,
            "az" => azure(&origin, options)?,
            _ => return Err(invalid("the URL must start with http, https, s3, gs or az")),
        };
        let permits = Semaphore::new(options.max_requests);
        let connection = Arc::new(Self { origin, options: options.clone(), client, permits });
        open.push(Arc::downgrade(&connection));
        Ok(connection)
    }

    /// The store that has the object, and its path there. `key` is the URL's text after the bucket.
    pub fn locate(&self, url: &Url, key: &str) -> Result<(Arc<dyn ObjectStore>, Path)> {
        match &self.client {
            Client::Bucket(store) => {
                let path = Path::parse(key).ok().filter(|path| !path.is_root());
                Ok((store.clone(), path.ok_or_else(|| invalid("the URL names no valid object"))?))
            }
            Client::Web(client) => {
                let builder = HttpBuilder::new().with_url(&url[..url::Position::AfterQuery]);
                let builder =
                    builder.with_retry(retry(&self.options)).with_http_connector(client.clone());
                Ok((Arc::new(builder.build().map_err(|error| explain(&error))?), Path::default()))
            }
        }
    }
}

fn retry(options: &Options) -> RetryConfig {
    RetryConfig { max_retries: options.retries, ..RetryConfig::default() }
}

/// The time-out is for silence. One for the whole request would fail large reads on a slow link.
fn client_settings(options: &Options) -> [(ClientConfigKey, String); 4] {
    let timeout = format!("{}ms", options.timeout.as_millis().min(u32::MAX.into()));
    [
        (ClientConfigKey::AllowHttp, "true".into()),
        (ClientConfigKey::Timeout, "1h".into()),
        (ClientConfigKey::ConnectTimeout, timeout.clone()),
        (ClientConfigKey::ReadTimeout, timeout),
    ]
}

fn with_headers<'a>(
    headers: impl IntoIterator<Item = &'a (String, String)>,
) -> Result<ClientOptions> {
    let mut map = HeaderMap::new();
    for (name, value) in headers {
        let parsed = name.parse::<http::HeaderName>().ok().zip(HeaderValue::from_str(value).ok());
        let (name, mut value) =
            parsed.ok_or_else(|| invalid("a header or the token is not valid in HTTP"))?;
        value.set_sensitive(true);
        map.try_append(name, value).map_err(|_| invalid("there are too many headers"))?;
    }
    Ok(ClientOptions::new().with_default_headers(map))
}

fn web(url: &Url, options: &Options) -> Result<Client> {
    if options.credentials.is_some() {
        return Err(invalid("a web server takes a `token` or a `header`, and no `credentials`"));
    }
    let bearer =
        options.token.as_ref().map(|token| ("authorization".into(), format!("Bearer {token}")));
    let mut client = with_headers(options.headers.iter().chain(&bearer))?;
    for (key, value) in client_settings(options) {
        client = client.with_config(key, value);
    }
    // A redirect must not take a secure request to a plain server.
    let client =
        ReqwestConnector::default().connect(&client.with_allow_http(url.scheme() == "http"));
    Ok(Client::Web(SharedClient(client.map_err(|error| explain(&error))?)))
}

/// Builds the store of any of the three clouds, whose builders have the same methods but no trait.
macro_rules! bucket {
    ($builder:expr, $key:ty, $origin:expr, $options:expr) => {{
        let mut builder = $builder.with_url($origin).with_retry(retry($options));
        if !$options.headers.is_empty() {
            builder = builder.with_client_options(with_headers(&$options.headers)?);
        }
        for (key, value) in client_settings($options) {
            builder = builder.with_config(<$key>::Client(key), value);
        }
        if $options.is_anonymous || $options.credentials.is_some() || $options.token.is_some() {
            builder = builder.with_skip_signature($options.is_anonymous);
        }
        Ok(Client::Bucket(Arc::new(builder.build().map_err(|error| explain(&error))?)))
    }};
}

fn fixed<T>(credential: T) -> Arc<StaticCredentialProvider<T>> {
    Arc::new(StaticCredentialProvider::new(credential))
}

fn s3(origin: &str, options: &Options) -> Result<Client> {
    let mut builder = AmazonS3Builder::from_env();
    if let Some(endpoint) = &options.endpoint {
        builder = builder.with_config(AmazonS3ConfigKey::S3Endpoint, endpoint);
    }
    if let Some(region) = &options.region {
        builder = builder.with_region(region);
    }
    let token = options.token.clone();
    if let Some((key_id, secret_key)) = options.credentials.clone() {
        builder = builder.with_credentials(fixed(AwsCredential { key_id, secret_key, token }));
    } else if token.is_some() {
        return Err(invalid("S3 takes a `token` only together with `credentials`"));
    }
    bucket!(builder, AmazonS3ConfigKey, origin, options)
}

fn google(origin: &str, options: &Options) -> Result<Client> {
    if options.credentials.is_some() {
        return Err(invalid("Google's store takes a `token`, and no `credentials`"));
    }
    let mut builder = GoogleCloudStorageBuilder::from_env();
    if let Some(endpoint) = &options.endpoint {
        builder = builder.with_base_url(endpoint);
    }
    if options.is_anonymous || options.token.is_some() {
        let bearer = options.token.clone().unwrap_or_default();
        builder = builder.with_credentials(fixed(GcpCredential { bearer }));
    }
    bucket!(builder, GoogleConfigKey, origin, options)
}

fn azure(origin: &str, options: &Options) -> Result<Client> {
    let mut builder = MicrosoftAzureBuilder::from_env();
    if let Some(endpoint) = &options.endpoint {
        builder = builder.with_endpoint(endpoint.clone());
        // The account makes the usual endpoint, and is otherwise only part of a signature.
        if builder.get_config_value(&AzureConfigKey::AccountName).is_none() {
            builder = builder.with_account("");
        }
    }
    if let Some((account, key)) = &options.credentials {
        let key = AzureAccessKey::try_new(key).map_err(|_| invalid("the key is not Base64"))?;
        builder =
            builder.with_account(account).with_credentials(fixed(AzureCredential::AccessKey(key)));
    } else if let Some(token) = options.token.clone() {
        builder = builder.with_credentials(fixed(AzureCredential::BearerToken(token)));
    }
    bucket!(builder, AzureConfigKey, origin, options)
}
