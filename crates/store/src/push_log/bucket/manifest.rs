//! The one object of a log that changes. It says which files the log is made of.

use std::path::Path;

use serde::{Deserialize, Serialize};
use skewless_core::{Error, Result};

use crate::push_log::file_name::FileName;
use crate::push_log::identity::{FORMAT, check_format};
use crate::push_log::log_file::{self, LogFile};
use crate::push_log::{Offsets, Summary};

/// How many later pushes may pass before a writer has learnt whether its own was kept.
const WRITERS_KEPT: usize = 128;

/// No change returns it to an earlier state, since S3's revisions are hashes of the contents.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(in crate::push_log) struct Manifest {
    format: u32,
    files: Vec<ListedFile>,
    /// As of the last push.
    #[serde(rename = "marks")]
    pub offsets: Offsets,
    /// Who made each of the latest pushes, oldest first.
    writers: Vec<u64>,
    /// How many compactions there have been.
    pub merges: u64,
    /// When the last compaction began, or zero if it has ended.
    pub merging_since: i64,
    /// How many times writers have been asked to wait.
    pub pauses: u64,
    /// The holder of the lease that they are waiting for.
    pub paused_by: Option<u64>,
}

#[derive(Clone, Serialize, Deserialize)]
struct ListedFile {
    name: String,
    bytes: Option<u64>,
    columns: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    summary: Option<Summary>,
}

impl ListedFile {
    fn of(file: &LogFile) -> ListedFile {
        let name = file.path.file_name().unwrap_or_default().to_string_lossy().into();
        let summary = file.known_summary.clone();
        ListedFile { name, bytes: file.known_bytes, columns: file.known_columns, summary }
    }

    fn located(&self, folder: &Path) -> Option<LogFile> {
        let file = LogFile::named(folder.join(&self.name))?;
        let known_summary = self.summary.clone();
        Some(LogFile {
            known_bytes: self.bytes,
            known_columns: self.columns,
            known_summary,
            ..file
        })
    }
}

impl Manifest {
    pub fn new(files: &[LogFile], offsets: Offsets) -> Manifest {
        Manifest {
            format: FORMAT,
            files: files.iter().map(ListedFile::of).collect(),
            offsets,
            ..Manifest::default()
        }
    }

    pub fn decode(path: &Path, text: &[u8]) -> Result<Manifest> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        let damaged = |error| Error::io("read", path, error).hint("restore it from a backup");
        let Versioned { format } = serde_json::from_slice(text).map_err(damaged)?;
        check_format(path, format)?;
        // Whatever is written from it is in this release's format.
        Ok(Manifest { format: FORMAT, ..serde_json::from_slice(text).map_err(damaged)? })
    }

    pub fn encode(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("it is plain data")
    }

    pub fn files(&self, folder: &Path) -> Result<Vec<LogFile>> {
        let files = self.files.iter().map(|file| {
            file.located(folder).ok_or_else(|| log_file::lost(folder, "the name of a file"))
        });
        Ok(log_file::arrange(files.collect::<Result<_>>()?, folder)?.current)
    }

    pub fn pushes(&self) -> u64 {
        self.files.last().and_then(|file| FileName::parse(&file.name)).map_or(0, |name| name.last)
    }

    /// Who made a push, unless it is yet to be made or is too old.
    pub fn writer_of(&self, push: u64) -> Option<u64> {
        self.writers.iter().rev().nth(self.pushes().checked_sub(push)? as usize).copied()
    }

    pub fn with_push(&self, segment: &LogFile, writer: u64, offsets: &Offsets) -> Manifest {
        let mut next = Manifest { offsets: offsets.clone(), ..self.clone() };
        next.files.push(ListedFile::of(segment));
        next.writers.push(writer);
        next.writers.drain(..next.writers.len().saturating_sub(WRITERS_KEPT));
        next
    }

    pub fn ends_with(&self, file: &LogFile) -> bool {
        self.files.last().is_some_and(|last| file.path.ends_with(&last.name))
    }

    pub fn with_last_replaced(&self, file: &LogFile) -> Manifest {
        let mut next = self.clone();
        next.files.pop();
        next.files.push(ListedFile::of(file));
        next
    }

    /// Puts merged files in place of those that they were made from.
    pub fn with_merged(&self, merged: &[LogFile], folder: &Path) -> Result<Manifest> {
        let files = log_file::arrange([&self.files(folder)?, merged].concat(), folder)?.current;
        let files = files.iter().map(ListedFile::of).collect();
        Ok(Manifest { files, merges: self.merges + 1, merging_since: 0, ..self.clone() })
    }

    /// Whether a file is not in the log and can never enter it, however slow its writer is.
    pub fn has_no_use_for(&self, file: &LogFile) -> bool {
        let is_settled = match file.name.is_segment {
            true => file.name.last <= self.pushes(),
            false => file.name.tag.map_or(0, |tag| tag.merge) <= self.merges,
        };
        let name = ListedFile::of(file).name;
        is_settled && self.files.iter().all(|file| file.name != name)
    }
}
