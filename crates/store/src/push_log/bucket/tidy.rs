//! Compacts a log in an object store, and removes the files that it has long had no use for.

use serde::{Deserialize, Serialize};
use skewless_core::{Result, time};
use skewless_io::storage::{read_revision, remove_all, write_if};

use super::manifest::Manifest;
use super::{Bucket, Seen};
use crate::push_log::compact::runs_to_merge;
use crate::push_log::file_name::Tag;
use crate::push_log::write;
use crate::unique::unique;

/// How long, in microseconds, a compaction is left to the process that began it. After that others
/// may try too, and the first to finish wins.
pub(super) const HEAD_START: u64 = 15_000_000;
/// How long a file stays for its readers once it has been merged.
const GRACE: i64 = 600_000_000;

/// The log as it was at the last sweep.
#[derive(Serialize, Deserialize)]
struct Swept {
    at: i64,
    manifest: Manifest,
}

impl Bucket {
    pub fn compact(&self, seen: Seen, pushes: u64) -> Result<()> {
        let (merges, started) = (seen.manifest.merges, time::now());
        let is_free = |manifest: &Manifest| {
            manifest.merges == merges && manifest.merging_since.abs_diff(started) > HEAD_START
        };
        if !is_free(&seen.manifest) {
            return Ok(());
        }
        let runs = runs_to_merge(&seen.files, pushes)?;
        if runs.is_empty() {
            return Ok(());
        }
        let claimed = self.update(seen.clone(), |manifest| {
            let mut next = manifest.clone();
            next.merging_since = started;
            Ok(is_free(manifest).then_some(next))
        })?;
        if claimed.manifest.merging_since != started {
            return Ok(());
        }
        let tag = Some(Tag { merge: merges + 1, writer: unique() });
        let merged = runs.into_iter().map(|run| write::merge(run, tag));
        let merged = merged.collect::<Result<Vec<_>>>()?;
        let latest = self.update(self.look()?, |manifest| {
            (manifest.merges == merges)
                .then(|| manifest.with_merged(&merged, &self.folder))
                .transpose()
        })?;
        self.sweep(latest.manifest)
    }

    /// Removes what was already of no use at the last sweep, if that was long enough ago.
    pub(super) fn sweep(&self, manifest: Manifest) -> Result<()> {
        let path = self.folder.join(".swept.json");
        let (text, revision) = read_revision(&path)?.unzip();
        if let Some(last) = text.and_then(|text| serde_json::from_slice::<Swept>(&text).ok()) {
            if time::now().saturating_sub(last.at) < GRACE {
                return Ok(());
            }
            // Both are asked, in case the manifest has since been restored from a backup.
            let mut unused = self.stored_files()?;
            unused
                .retain(|file| last.manifest.has_no_use_for(file) && manifest.has_no_use_for(file));
            remove_all(unused.iter().map(|file| file.path.as_path()))?;
        }
        let swept =
            serde_json::to_vec(&Swept { at: time::now(), manifest }).expect("it is plain data");
        write_if(&path, revision.as_ref(), swept).map(drop)
    }
}
