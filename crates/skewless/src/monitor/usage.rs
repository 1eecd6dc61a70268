//! Who has called each model. Each server keeps its own counts in the history, in `.usage/`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};
use skewless_core::{Result, time};
use skewless_io::{storage, write_atomically};

use super::{Counters, lock};
use crate::Project;

const SUFFIX: &str = ".v1.json";
const SAVED_EVERY: i64 = 60 * time::SECOND;
const REMEMBERED: i64 = 90 * time::DAY;

/// A count for each caller. There are few: one for each token.
#[derive(Default)]
pub struct Callers(Mutex<Vec<(String, u64)>>);

impl Callers {
    #[inline]
    pub fn add(&self, caller: &str, more: u64) {
        let mut counts = lock(&self.0);
        match counts.iter_mut().find(|(name, _)| name == caller) {
            Some((_, count)) => *count += more,
            None => counts.push((caller.to_owned(), more)),
        }
    }

    pub fn counts(&self) -> Vec<(String, u64)> {
        lock(&self.0).clone()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Usage {
    pub model: String,
    pub caller: String,
    pub requests: u64,
    pub last_seen: i64,
}

/// One server's usage.
pub(crate) struct Own {
    name: String,
    usage: Vec<Usage>,
    saved_at: i64,
    is_saved: bool,
    has_warned: bool,
}

impl Own {
    pub fn new() -> Own {
        let name = format!("{}-{:08x}{SUFFIX}", time::now(), fastrand::u32(..));
        Own { name, usage: Vec::new(), saved_at: 0, is_saved: true, has_warned: false }
    }

    /// A new caller is saved at once, and higher counts now and then.
    pub fn save(
        &mut self,
        project: &Project,
        counters: &BTreeMap<String, Arc<Counters>>,
        now: i64,
        is_last: bool,
    ) {
        let known = self.usage.len();
        for (model, counters) in counters {
            for (caller, requests) in counters.callers.counts() {
                let earlier = self
                    .usage
                    .iter()
                    .position(|usage| usage.model == *model && usage.caller == caller);
                let usage = Usage { model: model.clone(), caller, requests, last_seen: now };
                match earlier {
                    Some(at) if self.usage[at].requests == requests => continue,
                    Some(at) => self.usage[at] = usage,
                    None => self.usage.push(usage),
                }
                self.is_saved = false;
            }
        }
        let is_due = is_last
            || self.usage.len() > known
            || now.abs_diff(self.saved_at) >= SAVED_EVERY as u64;
        if self.is_saved || !is_due || !project.is_defined() {
            return;
        }
        let saved = self.write(project, now);
        (self.saved_at, self.is_saved) = (now, true);
        if let Some(error) = saved.err().filter(|_| !std::mem::replace(&mut self.has_warned, true))
        {
            tracing::warn!("`lineage` won't know this server's callers: {error}");
        }
    }

    fn write(&self, project: &Project, now: i64) -> Result<()> {
        let path = project.history_folder()?.join(".usage").join(&self.name);
        write_atomically(&path, &serde_json::to_vec(&self.usage).expect("usage is plain data"))?;
        let files = if self.saved_at == 0 { project.usage_files()? } else { Vec::new() };
        let forgotten = files
            .iter()
            .filter(|(_, usage)| usage.iter().all(|usage| now - usage.last_seen > REMEMBERED));
        storage::remove_all(forgotten.map(|(path, _)| path.as_path()))
    }
}

impl Project {
    fn usage_files(&self) -> Result<Vec<(PathBuf, Vec<Usage>)>> {
        let read = |storage::Entry { path, .. }| {
            // Another server may have just removed it.
            let usage = serde_json::from_slice(&storage::read(&path).ok()?).ok()?;
            path.to_str()?.ends_with(SUFFIX).then_some((path, usage))
        };
        Ok(storage::list(&self.history_place()?.join(".usage"))?
            .into_iter()
            .filter_map(read)
            .collect())
    }

    /// Of all the servers together, with a running one's latest counts in place of its saved ones.
    pub(crate) fn usage(&self, running: Option<&Mutex<Own>>) -> Result<Vec<Usage>> {
        let (own, latest) =
            running.map(lock).map(|own| (own.name.clone(), own.usage.clone())).unwrap_or_default();
        let saved = self
            .usage_files()?
            .into_iter()
            .filter(|(path, _)| path.file_name() != Some(own.as_ref()));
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
}
