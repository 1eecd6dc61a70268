//! Posts to a webhook.

use std::time::Duration;

use reqwest::header::CONTENT_TYPE;
use reqwest::redirect::Policy;
use skewless_core::{Error, Kind, Result};
use url::Url;

use crate::storage::network::{root_cause, wait_for, with_os_source};

const TIMEOUT: Duration = Duration::from_secs(10);

/// The URL is a secret, and reaches no message.
pub fn post_json(url: &str, body: &serde_json::Value) -> Result<()> {
    let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or_else(|| Error::definition("the webhook is not an http or https URL"))?;
    let body = body.to_string();
    let reply = wait_for(async move {
        let client =
            reqwest::Client::builder().timeout(TIMEOUT).redirect(Policy::none()).build()?;
        client.post(url).header(CONTENT_TYPE, "application/json").body(body).send().await
    });
    let failed =
        |cause| Error::new(Kind::Unavailable, format!("can't post to the webhook: {cause}"));
    Err(match reply.map_err(reqwest::Error::without_url) {
        Ok(reply) if reply.status().is_success() => return Ok(()),
        Ok(reply) => failed(format!("it answered {}", reply.status())),
        Err(error) if error.is_timeout() => failed(format!("it gave no answer in {TIMEOUT:?}")),
        Err(error) => with_os_source(failed(root_cause(&error)), &error),
    })
}
