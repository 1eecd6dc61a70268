//! Files and history on a real S3 server.

mod deployment;
mod failures;
mod files;
mod history;
mod replicas;

use std::path::PathBuf;

use skewless_testkit::objects::BUCKET;

pub fn history(prefix: &str) -> String {
    format!("\n[history]\nurl = '{}'\n", url(prefix).display())
}

fn url(key: &str) -> PathBuf {
    format!("{BUCKET}/{key}").into()
}
