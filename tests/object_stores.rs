//! Files and history on a real S3 server.

mod failures;
mod files;
mod history;

use std::path::PathBuf;

use skewless_testkit::objects::BUCKET;

fn url(key: &str) -> PathBuf {
    format!("{BUCKET}/{key}").into()
}
