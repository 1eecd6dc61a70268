//! Posts to a webhook.

use skewless_core::{Error, Kind, Result};

/// The URL is a secret, and reaches no message.
pub fn post_json(_url: &str, _body: &serde_json::Value) -> Result<()> {
    Err(Error::new(Kind::Unsupported, "not written yet"))
}
