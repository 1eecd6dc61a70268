//! Appending to a log in an object store.

use std::path::PathBuf;
use std::sync::{MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use skewless_core::{Error, Kind, Result};

use super::lease::{self, Lease};
use super::manifest::Manifest;
use super::{Bucket, Seen, probe};
use crate::push_log::file_name::Tag;
use crate::push_log::log_file::in_doubt;
use crate::push_log::write::{self, Push};
use crate::unique::unique;

/// After an upload this long, so many pushes may have passed that it is best to look first.
const SLOW: Duration = Duration::from_millis(500);

/// How a writer treats other processes on an object store. In a folder, they always wait.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Locking {
    /// It waits for no one, and may lose a compare-and-swap. This costs least.
    Optimistic,
    /// It asks them to wait. They do, unless it falls silent.
    Exclusive,
}

pub(in crate::push_log) struct Writing<'a> {
    bucket: &'a Bucket,
    /// Held by a writer that has asked the others to wait.
    lease: Option<Lease>,
    _guard: MutexGuard<'a, ()>,
}

impl Bucket {
    pub fn begin_writing(&self, locking: Locking) -> Result<(Seen, Writing<'_>)> {
        let _guard = self.writer.lock().unwrap_or_else(PoisonError::into_inner);
        if locking == Locking::Optimistic {
            return Ok((self.wait_out_pauses()?, Writing { bucket: self, lease: None, _guard }));
        }
        probe::check_conditions(&self.history)?;
        let lease = Lease::take(self.writer_lease())?;
        let paused_by = Some(lease.holder);
        let writing = Writing { bucket: self, lease: Some(lease), _guard };
        // This also refuses every append that is under way.
        let seen = self.update(self.look()?, |now| {
            let mut next = now.clone();
            (next.paused_by, next.pauses) = (paused_by, now.pauses + 1);
            Ok((now.paused_by != paused_by).then_some(next))
        })?;
        Ok((seen, writing))
    }

    fn writer_lease(&self) -> PathBuf {
        self.folder.join(".writer")
    }

    fn wait_out_pauses(&self) -> Result<Seen> {
        let mut seen = self.look()?;
        while let Some(holder) = seen.manifest.paused_by {
            lease::outlast(&self.writer_lease(), holder)?;
            seen = self.end_pause(holder)?;
        }
        Ok(seen)
    }

    fn end_pause(&self, holder: u64) -> Result<Seen> {
        self.update(self.look()?, |now| {
            let mut next = now.clone();
            Ok((next.paused_by.take() == Some(holder)).then_some(next))
        })
    }
}

impl Writing<'_> {
    /// Whether the push was kept. It isn't if another push, or a pause, has come since `seen`.
    pub fn append(&self, seen: &mut Seen, number: u64, push: &Push<'_>) -> Result<bool> {
        let (bucket, writer) = (self.bucket, unique());
        probe::check_conditions(&bucket.history)?;
        let started = Instant::now();
        let file = push.write(&bucket.folder, number, Some(Tag { merge: 0, writer }))?;
        let is_open =
            |now: &Manifest| now.pushes() + 1 == number && now.pauses == seen.manifest.pauses;
        if started.elapsed() > SLOW && !is_open(&bucket.look()?.manifest) {
            return Ok(false);
        }
        let add =
            |now: &Manifest| Ok(is_open(now).then(|| now.with_push(&file, writer, push.offsets)));
        let now = bucket.update(seen.clone(), add).map_err(|error| match error.kind() {
            Kind::Unavailable => in_doubt(error),
            _ => error,
        })?;
        match now.manifest.writer_of(number) {
            Some(found) if found == writer => {
                *seen = now;
                Ok(true)
            }
            None if now.manifest.pushes() >= number => {
                let message = format!("the store's answer to push {number} came too late");
                Err(in_doubt(Error::new(Kind::Unavailable, message)))
            }
            _ => Ok(false),
        }
    }

    /// Whether the last push got this arrival. It doesn't if the log's end has changed since `seen`.
    pub fn restamp(&self, seen: &mut Seen, arrival: i64) -> Result<bool> {
        let last = seen.files.last().expect("there is a push to restamp");
        let merge = if last.name.is_segment { 0 } else { seen.manifest.merges + 1 };
        let file = write::restamp(last, arrival, Some(Tag { merge, writer: unique() }))?;
        let now = self.bucket.update(seen.clone(), |now| {
            let is_open = now.ends_with(last) && now.pauses == seen.manifest.pauses;
            Ok(is_open.then(|| now.with_last_replaced(&file)))
        })?;
        let is_kept = now.manifest.ends_with(&file);
        if is_kept {
            *seen = now;
        }
        Ok(is_kept)
    }
}

impl Drop for Writing<'_> {
    fn drop(&mut self) {
        // If this fails, whoever is waiting does it.
        self.lease.iter().for_each(|lease| drop(self.bucket.end_pause(lease.holder)));
    }
}
