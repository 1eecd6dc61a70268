//! Who has called each model. Each server keeps its own counts in the history, in `.usage/`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use skewless_core::{Result, time};
use skewless_io::{storage, write_atomically};
use skewless_registry::Paths;

const FOLDER: &str = ".usage";
const SUFFIX: &str = ".v1.json";
const REMEMBERED: i64 = 90 * time::DAY;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Usage {
    pub model: String,
    pub caller: String,
    pub requests: u64,
    pub last_seen: i64,
}

/// One server's counts.
#[derive(Clone)]
pub struct UsageFile {
    name: String,
    pub usage: Vec<Usage>,
}

impl UsageFile {
    /// `server` tells it from others that start at the same time.
    pub fn new(server: u32) -> UsageFile {
        UsageFile { name: format!("{}-{server:08x}{SUFFIX}", time::now()), usage: Vec::new() }
    }

    pub fn write(&self, paths: &Paths) -> Result<()> {
        let path = paths.history_for_writing()?.join(FOLDER).join(&self.name);
        write_atomically(&path, &serde_json::to_vec(&self.usage).expect("usage is plain data"))
    }
}

/// Removes the files of servers that nobody has called for long.
pub fn remove_old(paths: &Paths, now: i64) -> Result<()> {
    let (files, is_old) = (files(paths)?, |usage: &Usage| now - usage.last_seen > REMEMBERED);
    let old = files.iter().filter(|(_, usage)| usage.iter().all(is_old));
    storage::remove_all(old.map(|(path, _)| path.as_path()))
}

/// Of all the servers together, with a running one's latest counts in place of its saved ones.
pub fn total(paths: &Paths, running: Option<UsageFile>) -> Result<Vec<Usage>> {
    let (own, latest) = running.map(|file| (file.name, file.usage)).unwrap_or_default();
    let saved =
        files(paths)?.into_iter().filter(|(path, _)| path.file_name() != Some(own.as_ref()));
    let mut all = BTreeMap::new();
    for usage in saved.flat_map(|(_, usage)| usage).chain(latest) {
        let total = all
            .entry((usage.model.clone(), usage.caller.clone()))
            .or_insert(Usage { requests: 0, ..usage.clone() });
        (total.requests, total.last_seen) =
            (total.requests + usage.requests, total.last_seen.max(usage.last_seen));
    }
    Ok(all.into_values().collect())
}

fn files(paths: &Paths) -> Result<Vec<(PathBuf, Vec<Usage>)>> {
    let read = |storage::Entry { path, .. }| {
        // Another server may have just removed it.
        let usage = serde_json::from_slice(&storage::read(&path).ok()?).ok()?;
        path.to_str()?.ends_with(SUFFIX).then_some((path, usage))
    };
    Ok(storage::list(&paths.history()?.join(FOLDER))?.into_iter().filter_map(read).collect())
}
