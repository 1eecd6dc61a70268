//! Tells a webhook, in Slack's format, that a blocking check has failed.

use serde_json::json;
use skewless_core::defs::{Definitions, expand_variables};
use skewless_io::post_json;
use skewless_records::check_runs::Finding;

/// No row is sent, since rows may be personal. A failure to post doesn't hide the check's own.
pub(crate) fn alert(definitions: &Definitions, findings: &[Finding]) {
    let failures = findings.iter().filter(|finding| finding.is_blocking_failure());
    let lines: Vec<_> = failures.map(Finding::headline).collect();
    let Some(alerts) = definitions.alerts.as_ref().filter(|_| !lines.is_empty()) else {
        return;
    };
    // These three are all that Slack reads as markup for links and mentions.
    let text = lines.join("\n").replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    let message = json!({ "text": format!("Skewless: {text}") });
    if let Err(error) = expand_variables(&alerts.webhook).and_then(|url| post_json(&url, &message))
    {
        tracing::warn!("the alert was not sent: {error}");
    }
}
