//! Saves who has called this server's models, for `lineage`.

use std::collections::BTreeMap;
use std::sync::Arc;

use skewless_core::time;
use skewless_records::usage::{self, Usage, UsageFile};
use skewless_registry::Paths;

use super::counters::Counters;

const SAVED_EVERY: i64 = 60 * time::SECOND;

pub(crate) struct UsageRecorder {
    pub file: UsageFile,
    saved_at: i64,
    is_saved: bool,
    has_warned: bool,
}

impl UsageRecorder {
    pub fn new() -> UsageRecorder {
        let file = UsageFile::new(fastrand::u32(..));
        UsageRecorder { file, saved_at: 0, is_saved: true, has_warned: false }
    }

    /// A new caller is saved at once, and higher counts now and then.
    pub fn save(
        &mut self,
        paths: &Paths,
        counters: &BTreeMap<String, Arc<Counters>>,
        now: i64,
        is_last: bool,
    ) {
        let known = self.file.usage.len();
        for (model, counters) in counters {
            for (caller, requests) in counters.callers.counts() {
                let earlier = self
                    .file
                    .usage
                    .iter()
                    .position(|usage| usage.model == *model && usage.caller == caller);
                let usage = Usage { model: model.clone(), caller, requests, last_seen: now };
                match earlier {
                    Some(at) if self.file.usage[at].requests == requests => continue,
                    Some(at) => self.file.usage[at] = usage,
                    None => self.file.usage.push(usage),
                }
                self.is_saved = false;
            }
        }
        let is_due = is_last
            || self.file.usage.len() > known
            || now.abs_diff(self.saved_at) >= SAVED_EVERY as u64;
        if self.is_saved || !is_due || !paths.is_project() {
            return;
        }
        let remove_old = || if self.saved_at == 0 { usage::remove_old(paths, now) } else { Ok(()) };
        let saved = self.file.write(paths).and_then(|()| remove_old());
        (self.saved_at, self.is_saved) = (now, true);
        if let Some(error) = saved.err().filter(|_| !std::mem::replace(&mut self.has_warned, true))
        {
            tracing::warn!("`lineage` won't know this server's callers: {error}");
        }
    }
}
