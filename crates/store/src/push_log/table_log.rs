//! Reading and appending to one table's push log, whether it is in a folder or an object store.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fs::File;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use skewless_core::{Batch, Field, Result, Value};
use skewless_io::storage::is_url;
use skewless_io::{Part, RowFilter, own_fields};

use super::bucket::{Bucket, Lease, Locking, Seen, Writing};
use super::compact::runs_to_merge;
use super::folder::{Folder, Held};
use super::log_file::{self, LogFile, Offsets, Pushes};
use super::summary::Summary;
use super::write::Push;

#[derive(Clone)]
pub struct PushLog(Home);

#[derive(Clone)]
enum Home {
    Folder(Folder),
    Bucket(Arc<Bucket>),
}

/// The pushes so far. They can be read for as long as this lives.
pub struct Contents(Listed);

enum Listed {
    Folder(Held),
    Bucket { bucket: Arc<Bucket>, seen: Seen },
}

/// The right to append to a log, and to change its online table.
///
/// On an object store, another writer may still get in first. The append, or the commit to the
/// online store, is then refused.
pub struct Locked<'a> {
    log: &'a PushLog,
    pub contents: Contents,
    writing: Option<Writing<'a>>,
}

/// Other publishes of the table wait while this lives.
pub struct Publishing {
    _lock: Option<File>,
    _lease: Option<Lease>,
}

impl PushLog {
    /// `history` is a folder, or the URL of a prefix in an object store.
    pub fn new(history: &Path, table: &str) -> PushLog {
        PushLog(match is_url(history) {
            true => Home::Bucket(Arc::new(Bucket::new(history, table))),
            false => Home::Folder(Folder::new(history, table)),
        })
    }

    pub fn is_in_bucket(&self) -> bool {
        matches!(self.0, Home::Bucket(_))
    }

    /// The history's id, or zero if nothing was ever pushed to it.
    pub fn history_id(&self) -> Result<u64> {
        match &self.0 {
            Home::Folder(folder) => folder.history_id(),
            Home::Bucket(bucket) => bucket.history_id(),
        }
    }

    /// For reading at length, while pushes go on.
    pub fn contents(&self) -> Result<Contents> {
        match &self.0 {
            Home::Folder(folder) => Ok(Contents(Listed::Folder(folder.read()?))),
            Home::Bucket(bucket) => Ok(Contents::of_bucket(bucket, bucket.look()?)),
        }
    }

    pub fn lock(&self, locking: Locking) -> Result<Locked<'_>> {
        let (contents, writing) = match &self.0 {
            Home::Folder(folder) => (Contents(Listed::Folder(folder.lock()?)), None),
            Home::Bucket(bucket) => {
                let (seen, writing) = bucket.begin_writing(locking)?;
                (Contents::of_bucket(bucket, seen), Some(writing))
            }
        };
        Ok(Locked { log: self, contents, writing })
    }

    /// Waits for any other publish of the table. Pushes aren't held up by this.
    pub fn lock_publishing(&self) -> Result<Publishing> {
        Ok(match &self.0 {
            Home::Folder(folder) => {
                Publishing { _lock: Some(folder.lock_publishing()?), _lease: None }
            }
            Home::Bucket(bucket) => {
                Publishing { _lock: None, _lease: Some(bucket.lease_publishing()?) }
            }
        })
    }

    /// Removes rows of the pushes so far, oldest first, and counts them. Their bytes stay while
    /// someone may be reading them.
    pub fn remove_rows(&self, filter: &dyn RowFilter) -> Result<usize> {
        match &self.0 {
            Home::Folder(folder) => folder.remove_rows(filter),
            Home::Bucket(bucket) => bucket.remove_rows(filter),
        }
    }

    /// Deletes every file that is no longer part of the log, and so the bytes of removed rows.
    pub fn purge(&self) -> Result<()> {
        match &self.0 {
            Home::Folder(folder) => folder.purge(),
            Home::Bucket(bucket) => bucket.purge(),
        }
    }

    /// Merges the segments of these contents into Parquet, if that is due and no other process is at it.
    ///
    /// All of their pushes must be online, since until then a push may get another arrival.
    pub fn tidy(&self, contents: Contents) -> Result<()> {
        let online = contents.pushes();
        let is_due = !runs_to_merge(contents.files(), online)?.is_empty();
        drop(contents);
        match &self.0 {
            Home::Folder(folder) => folder.compact(online),
            Home::Bucket(bucket) if is_due => bucket.compact(bucket.look()?, online),
            Home::Bucket(_) => Ok(()),
        }
    }
}

impl Contents {
    fn of_bucket(bucket: &Arc<Bucket>, seen: Seen) -> Contents {
        Contents(Listed::Bucket { bucket: bucket.clone(), seen })
    }

    pub(super) fn files(&self) -> &[LogFile] {
        match &self.0 {
            Listed::Folder(Held { files, .. }) => files,
            Listed::Bucket { seen, .. } => &seen.files,
        }
    }

    /// The number of the last push.
    pub fn pushes(&self) -> u64 {
        log_file::last_push(self.files())
    }

    /// The files, in order. Each holds the declared columns, [`ARRIVAL`](super::ARRIVAL) and, from
    /// format 2 on, [`KIND`](super::KIND) and [`FOLLOWS`](super::FOLLOWS).
    ///
    /// In an object store, a file stays for only ten minutes once it has been merged.
    pub fn parts(&self) -> impl Iterator<Item = Result<Part>> {
        let part = |file: &LogFile| (!file.is_emptied()?).then(|| file.part()).transpose();
        self.files().iter().map(part).filter_map(Result::transpose)
    }

    /// The declared columns of its rows, once for each way that they were declared, the latest first.
    pub fn layouts(&self) -> Result<Vec<Vec<Field>>> {
        let (mut seen, mut layouts) = (HashSet::new(), Vec::new());
        for file in self.files().iter().rev() {
            let columns = file.columns()?;
            if !seen.contains(&columns) && !file.is_emptied()? {
                seen.insert(columns);
                let mut fields = self.fields_of(file)?;
                fields.retain(|field| !field.name.starts_with("_skewless_"));
                layouts.push(fields);
            }
        }
        Ok(layouts)
    }

    /// The names of the first push's columns, unless there is none.
    pub fn first_columns(&self) -> Result<Option<Vec<String>>> {
        let fields = self.files().first().map(|file| self.fields_of(file)).transpose()?;
        Ok(fields.map(|fields| fields.into_iter().map(|field| field.name).collect()))
    }

    /// Only files whose columns are alike are merged, so the one that takes its place will do.
    fn fields_of(&self, file: &LogFile) -> Result<Vec<Field>> {
        let schema = file.schema().or_else(|error| {
            let files = self.files_in_place_of(file)?.ok_or(error)?;
            files[files.partition_point(|now| now.name.last < file.name.last)].schema()
        });
        Ok(own_fields(&*schema?))
    }

    /// The last push's arrival, if it has one, and how many rows it has.
    pub fn last_arrival(&self) -> Result<Option<(i64, usize)>> {
        let (mut arrival, mut rows) = (None, 0);
        self.read(self.pushes().saturating_sub(1), &[], |batch, pushes| {
            let stamp = |value| if let Value::Timestamp(at) = value { Some(at) } else { None };
            (arrival, rows) =
                (arrival.or(pushes.arrivals.iter().find_map(stamp)), rows + batch.rows);
            Ok(())
        })?;
        Ok(arrival.map(|arrival| (arrival, rows)))
    }

    /// Leaves out the last push, which is not yet online. Only for reading.
    pub fn without_last_push(mut self) -> Contents {
        let (Listed::Folder(Held { files, .. }) | Listed::Bucket { seen: Seen { files, .. }, .. }) =
            &mut self.0;
        files.pop_if(|file| file.name.is_segment);
        self
    }

    pub fn offsets(&self) -> Result<Offsets> {
        match &self.0 {
            Listed::Folder(Held { files, .. }) => log_file::last_offsets(files),
            Listed::Bucket { seen, .. } => Ok(seen.manifest.offsets.clone()),
        }
    }

    /// Visits the rows of the pushes after number `after`, in order, each with its arrival.
    pub fn read(
        &self,
        after: u64,
        fields: &[Field],
        visit: impl FnMut(&Batch, Pushes<'_>) -> Result<()>,
    ) -> Result<()> {
        self.read_files(after, self.pushes(), fields, |_| Ok(true), visit)
    }

    /// The same up to push number `last`, passing over the files whose summaries aren't `wanted`.
    pub fn read_where(
        &self,
        (after, last): (u64, u64),
        fields: &[Field],
        wanted: impl Fn(&Summary) -> bool,
        visit: impl FnMut(&Batch, Pushes<'_>) -> Result<()>,
    ) -> Result<()> {
        let wanted = |file: &LogFile| Ok(file.name.checksum.is_none() || wanted(&file.summary()?));
        self.read_files(after, last.min(self.pushes()), fields, wanted, visit)
    }

    pub(super) fn read_files(
        &self,
        mut after: u64,
        last: u64,
        fields: &[Field],
        wanted: impl Fn(&LogFile) -> Result<bool>,
        mut visit: impl FnMut(&Batch, Pushes<'_>) -> Result<()>,
    ) -> Result<()> {
        let mut files = Cow::Borrowed(self.files());
        while after < last {
            let file = &files[files.partition_point(|file| file.name.last <= after)];
            match wanted(file).and_then(|is| is.then(|| file.open_pushes(fields)).transpose()) {
                Ok(reader) => {
                    if let Some(reader) = reader {
                        log_file::visit_pushes(reader, after + 1..=last, &mut visit)?;
                    }
                    after = file.name.last;
                }
                Err(_) if file.is_emptied().unwrap_or(false) => after = file.name.last,
                Err(error) => files = Cow::Owned(self.files_in_place_of(file)?.ok_or(error)?),
            }
        }
        Ok(())
    }

    /// The log as it now is, if compaction has since put this file's pushes in another.
    fn files_in_place_of(&self, lost: &LogFile) -> Result<Option<Vec<LogFile>>> {
        let Listed::Bucket { bucket, .. } = &self.0 else { return Ok(None) };
        Ok(Some(bucket.look()?.files).filter(|files| {
            log_file::last_push(files) >= self.pushes()
                && files.iter().all(|file| file.path != lost.path)
        }))
    }
}

impl Locked<'_> {
    /// The history's id, which it gets now if it has none.
    pub fn claim_id(&self) -> Result<u64> {
        if self.log.history_id()? == 0 {
            match &self.log.0 {
                Home::Folder(folder) => folder.name_history()?,
                Home::Bucket(bucket) => bucket.name_history()?,
            }
        }
        self.log.history_id()
    }

    /// Whether the log has this many pushes. Rivals may have added to it since it was locked.
    pub fn has_reached(&self, pushes: u64) -> Result<bool> {
        Ok(match &self.log.0 {
            _ if pushes <= self.contents.pushes() => true,
            Home::Folder(_) => false,
            Home::Bucket(bucket) => pushes <= bucket.look()?.manifest.pushes(),
        })
    }

    /// Makes a push durable, and returns its number.
    ///
    /// `None` means that another writer got in first, and that nothing was kept.
    pub fn append(&mut self, push: &Push<'_>) -> Result<Option<u64>> {
        let number = self.contents.pushes() + 1;
        let is_kept = match (&mut self.contents.0, &self.writing, &self.log.0) {
            (Listed::Folder(Held { files, .. }), _, Home::Folder(folder)) => {
                files.push(folder.append(number, push)?);
                true
            }
            (Listed::Bucket { seen, .. }, Some(writing), _) => {
                writing.append(seen, number, push)?
            }
            _ => unreachable!("a lock holds the contents of its own log"),
        };
        Ok(is_kept.then_some(number))
    }

    /// Notes that the last push is online, so that it keeps its arrival if the store then loses it.
    pub fn note_online(&self) {
        match &self.log.0 {
            Home::Folder(folder) => folder.note_online(self.contents.pushes()),
            Home::Bucket(bucket) => bucket.last_online.store(self.contents.pushes(), Relaxed),
        }
    }

    /// Whether the last push is known to have been online. In an object store, only its writer knows.
    pub fn was_online(&self) -> bool {
        self.contents.pushes()
            == match &self.log.0 {
                Home::Folder(folder) => folder.last_online(),
                Home::Bucket(bucket) => bucket.last_online.load(Relaxed),
            }
    }

    /// Gives the last push another arrival, unless another writer gets in first.
    pub fn restamp(&mut self, arrival: i64) -> Result<bool> {
        match (&mut self.contents.0, &self.writing, &self.log.0) {
            (Listed::Folder(Held { files, .. }), _, Home::Folder(folder)) => {
                let last = files.last_mut().expect("there is a push to restamp");
                *last = folder.restamp(last, arrival)?;
                Ok(true)
            }
            (Listed::Bucket { seen, .. }, Some(writing), _) => writing.restamp(seen, arrival),
            _ => unreachable!("a lock holds the contents of its own log"),
        }
    }
}
