//! A client for each bucket, set up from its cloud's environment variables.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
use object_store::azure::{AzureConfigKey, MicrosoftAzureBuilder};
use object_store::gcp::{GoogleCloudStorageBuilder, GoogleConfigKey};
use object_store::{BackoffConfig, ClientConfigKey, ObjectStore, RetryConfig};
use skewless_core::fork::PerProcess;

use super::network;

pub(super) type Client = Arc<dyn ObjectStore>;
type Variables = BTreeMap<String, String>;

/// Each gives way to its variable, such as `AWS_READ_TIMEOUT`.
const DEFAULTS: [(ClientConfigKey, &str); 3] = [
    // Only an endpoint that the user wrote with `http://` is affected.
    (ClientConfigKey::AllowHttp, "true"),
    // A download may be long, so it is silence that is cut short.
    (ClientConfigKey::Timeout, "6h"),
    (ClientConfigKey::ReadTimeout, "30s"),
];

const RETRY: RetryConfig = RetryConfig {
    backoff: BackoffConfig {
        init_backoff: Duration::from_millis(100),
        max_backoff: Duration::from_secs(2),
        base: 3.0,
    },
    max_retries: 5,
    retry_timeout: Duration::from_secs(20),
};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Cloud {
    Amazon,
    Google,
    Azure,
}

impl Cloud {
    pub fn of(scheme: &str) -> Option<Cloud> {
        match scheme {
            "s3" | "s3a" => Some(Cloud::Amazon),
            "gs" => Some(Cloud::Google),
            "az" | "azure" | "abfs" | "abfss" | "adl" => Some(Cloud::Azure),
            _ => None,
        }
    }

    fn prefix(self) -> &'static str {
        match self {
            Cloud::Amazon => "AWS_",
            Cloud::Google => "GOOGLE_",
            Cloud::Azure => "AZURE_",
        }
    }

    pub fn credentials_hint(self) -> String {
        let names = match self {
            Cloud::Amazon => "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
            Cloud::Google => "GOOGLE_APPLICATION_CREDENTIALS",
            Cloud::Azure => {
                "AZURE_STORAGE_ACCOUNT_NAME, with AZURE_STORAGE_ACCOUNT_KEY or AZURE_STORAGE_SAS_TOKEN"
            }
        };
        format!("credentials come from the environment: check {names}, and what they permit")
    }

    pub fn address_hint(self) -> String {
        let names = match self {
            Cloud::Amazon => "AWS_REGION and AWS_ENDPOINT_URL",
            Cloud::Google => "GOOGLE_BASE_URL",
            Cloud::Azure => "AZURE_STORAGE_ACCOUNT_NAME and AZURE_STORAGE_ENDPOINT",
        };
        format!("check the bucket's name, {names}, and that credentials are set")
    }

    pub fn variables(self) -> Variables {
        let all = std::env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        all.filter(|(name, _)| name.starts_with(self.prefix())).collect()
    }

    /// Kept for its connections and tokens, until the process forks or changes its variables.
    pub fn client(self, bucket: &str) -> object_store::Result<Client> {
        static CLIENTS: PerProcess<Mutex<HashMap<String, (Variables, Client)>>> = PerProcess::new();
        let variables = self.variables();
        let clients = CLIENTS.get_or_init(Mutex::default);
        let mut clients = clients.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, client)) = clients.get(bucket).filter(|(then, _)| *then == variables) {
            return Ok(client.clone());
        }
        let client = self.connect(bucket, &variables)?;
        clients.insert(bucket.to_owned(), (variables, client.clone()));
        Ok(client)
    }

    fn connect(self, bucket: &str, variables: &Variables) -> object_store::Result<Client> {
        network::runtime();
        let defaults = DEFAULTS.into_iter().filter(|(key, _)| {
            !variables.contains_key(&format!("{}{}", self.prefix(), key.as_ref().to_uppercase()))
        });
        // The builders have the same methods, but no trait in common.
        macro_rules! build {
            ($builder:ident, $key:ident) => {{
                let builder = $builder::from_env().with_url(bucket).with_retry(RETRY);
                let set =
                    |builder: $builder, (key, value)| builder.with_config($key::Client(key), value);
                Arc::new(defaults.fold(builder, set).build()?)
            }};
        }
        Ok(match self {
            Cloud::Amazon => build!(AmazonS3Builder, AmazonS3ConfigKey),
            Cloud::Google => build!(GoogleCloudStorageBuilder, GoogleConfigKey),
            Cloud::Azure => build!(MicrosoftAzureBuilder, AzureConfigKey),
        })
    }
}
