//! The settings of the three clouds, from the environment and the caller's options.

use std::sync::Arc;

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey, AwsCredential};
use object_store::azure::{AzureAccessKey, AzureConfigKey, AzureCredential, MicrosoftAzureBuilder};
use object_store::gcp::{GcpCredential, GoogleCloudStorageBuilder, GoogleConfigKey};
use object_store::{ClientOptions, HeaderMap, ObjectStore, RetryConfig, StaticCredentialProvider};
use url::Url;

use super::Options;
use super::client::Network;
use super::errors::{bad_settings, invalid};
use super::signer::Connector;
use crate::error::Result;

pub(super) struct Bucket {
    /// It only [signs](super::signer).
    pub store: Box<dyn ObjectStore>,
    pub network: Network,
}

/// The builders of the three clouds have the same methods, but no trait.
macro_rules! build {
    ($builder:expr, $prefix:literal, $origin:expr, $options:expr, $headers:expr) => {{
        check_word($options.token.clone())?;
        let mut network = Network::from_environment($prefix);
        // An endpoint in the options takes the place of what the environment says.
        network.forbids_http &= $options.endpoint.is_none();
        let mut builder = $builder
            .with_url($origin)
            .with_retry(RetryConfig { max_retries: $options.retries, ..RetryConfig::default() })
            // S3 wants the caller's headers in the signature.
            .with_client_options(ClientOptions::new().with_default_headers($headers.clone()))
            .with_http_connector(Connector::new(network.clone(), $options.timeout));
        if $options.is_anonymous || $options.credentials.is_some() || $options.token.is_some() {
            builder = builder.with_skip_signature($options.is_anonymous);
        }
        let store = Box::new(builder.build().map_err(|error| bad_settings(&error))?);
        Ok(Bucket { store, network })
    }};
}

/// object_store panics when it makes a request to an invalid endpoint.
fn check_endpoint(endpoint: Option<String>) -> Result<()> {
    let Some(endpoint) = endpoint else { return Ok(()) };
    let is_web = Url::parse(&endpoint).is_ok_and(|url| matches!(url.scheme(), "http" | "https"));
    if is_web && endpoint.parse::<http::Uri>().is_ok_and(|uri| uri.scheme().is_some()) {
        return Ok(());
    }
    Err(invalid("the endpoint is not a URL that starts with http:// or https://"))
}

/// It also panics at a setting that cannot be part of a header or of a host's name.
fn check_word(setting: Option<String>) -> Result<()> {
    if setting.is_some_and(|word| !word.bytes().all(|byte| byte.is_ascii_graphic())) {
        return Err(invalid(
            "a region, an account, a key's ID or a token has a space, a line break or the like",
        ));
    }
    Ok(())
}

fn fixed<T>(credential: T) -> Arc<StaticCredentialProvider<T>> {
    Arc::new(StaticCredentialProvider::new(credential))
}

pub(super) fn s3(origin: &str, options: &Options, headers: &HeaderMap) -> Result<Bucket> {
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
    let setting = |key| builder.get_config_value(&key);
    check_endpoint(
        setting(AmazonS3ConfigKey::S3Endpoint).or(setting(AmazonS3ConfigKey::Endpoint)),
    )?;
    check_word(setting(AmazonS3ConfigKey::Region))?;
    match &options.credentials {
        Some((key_id, _)) => check_word(Some(key_id.clone()))?,
        None => {
            check_word(setting(AmazonS3ConfigKey::AccessKeyId))?;
            check_word(setting(AmazonS3ConfigKey::Token))?;
        }
    }
    build!(builder, "AWS", origin, options, headers)
}

pub(super) fn google(origin: &str, options: &Options, headers: &HeaderMap) -> Result<Bucket> {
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
    check_endpoint(builder.get_config_value(&GoogleConfigKey::BaseUrl))?;
    build!(builder, "GOOGLE", origin, options, headers)
}

pub(super) fn azure(origin: &str, options: &Options, headers: &HeaderMap) -> Result<Bucket> {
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
    check_endpoint(builder.get_config_value(&AzureConfigKey::Endpoint))?;
    check_word(builder.get_config_value(&AzureConfigKey::AccountName))?;
    build!(builder, "AZURE", origin, options, headers)
}
