//! Removes rows from a log in an object store. Each file's replacement counts as a compaction.

use std::cell::Cell;

use skewless_core::{Error, Kind, Result, time};
use skewless_io::RowFilter;
use skewless_io::storage::remove_all;

use super::tidy::HEAD_START;
use super::{Bucket, Locking};
use crate::push_log::file_name::Tag;
use crate::push_log::log_file::LogFile;
use crate::push_log::removal::without_rows;
use crate::unique::unique;

const ATTEMPTS: usize = 20;

impl Bucket {
    /// Returns how many rows went.
    pub fn remove_rows(&self, filter: &dyn RowFilter) -> Result<usize> {
        let mut seen = self.look()?;
        let (end, claimed) = (seen.manifest.pushes(), Cell::new(time::now()));
        // A long rewrite asks compactions to wait, or one of them would always finish first.
        let tick = || match time::now().abs_diff(claimed.get()) > HEAD_START / 3 {
            true => self.claim_merging(&claimed),
            false => Ok(()),
        };
        let (mut done, mut removed, mut lost) = (0, 0, 0);
        while let Some(file) = seen.files.iter().find(|file| done < end && file.name.last > done) {
            let (file, merges) = (file.clone(), seen.manifest.merges);
            let tag = Some(Tag { merge: merges + 1, writer: unique() });
            let Some((revised, rows)) = without_rows(&file, filter, tag, tick)? else {
                done = file.name.last;
                continue;
            };
            let has =
                |files: &[LogFile], file: &LogFile| files.iter().any(|it| it.path == file.path);
            seen = self.update(self.look()?, |now| {
                let is_open = now.merges == merges && has(&now.files(&self.folder)?, &file);
                let revised = std::slice::from_ref(&revised);
                is_open.then(|| now.with_merged(revised, &self.folder)).transpose()
            })?;
            if has(&seen.files, &revised) {
                (done, removed, lost) = (file.name.last, removed + rows, 0);
            } else if lost == ATTEMPTS {
                let message = format!("other writers keep compacting {}", self.folder.display());
                return Err(Error::new(Kind::Unavailable, message).hint("try again"));
            } else {
                lost += 1;
                self.claim_merging(&claimed)?;
            }
        }
        if end > 0 {
            self.sweep(seen.manifest)?;
        }
        Ok(removed)
    }

    fn claim_merging(&self, claimed: &Cell<i64>) -> Result<()> {
        claimed.set(time::now());
        let claim = self.update(self.look()?, |now| {
            let mut next = now.clone();
            next.merging_since = claimed.get();
            Ok((now.merging_since != next.merging_since).then_some(next))
        });
        claim.map(drop)
    }

    /// Deletes the files that are no longer part of it. A reader that misses one looks again.
    pub fn purge(&self) -> Result<()> {
        let (mut unused, listed) = (self.stored_files()?, self.look()?.files);
        unused.retain(|file| listed.iter().all(|listed| listed.path != file.path));
        if unused.is_empty() {
            return Ok(());
        }
        // Some may be on their way in. These two steps refuse every append and compaction under way.
        let (seen, writing) = self.begin_writing(Locking::Exclusive)?;
        let merges = seen.manifest.merges;
        let seen = self.update(seen, |now| {
            (now.merges == merges).then(|| now.with_merged(&[], &self.folder)).transpose()
        })?;
        drop(writing);
        unused.retain(|file| seen.files.iter().all(|listed| listed.path != file.path));
        remove_all(unused.iter().map(|file| file.path.as_path()))
    }
}
