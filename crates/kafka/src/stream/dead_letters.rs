//! The messages that could not be used: a line of JSON each, in a file that replicas may share.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use skewless_core::{Error, Result, Warnings, format, time};
use skewless_io::storage::sync_folder;
use skewless_registry::Registry;
use skewless_tables::ErasedWatch;

use super::erased_letters::LetterFilter;
use super::failures::{Failures, Tally};
use crate::topic::Message;

/// How far back to look for letters that a run wrote just before it crashed.
const LOOK_BACK: u64 = 1 << 20;

/// In the extension of a file that is being replayed, before a number that no other has had.
pub(super) const SET_ASIDE: &str = "replaying-";

pub(super) type Letter<'a> = (&'a Message, Error);

pub(super) struct DeadLetters {
    pub path: PathBuf,
    /// Whether to go on however many messages fail.
    pub accepts_any: bool,
    topic: String,
    warnings: Warnings,
    failures: Failures,
    erased: ErasedWatch,
    pub filter: LetterFilter,
}

impl DeadLetters {
    /// The file is made with its first letter.
    pub fn new(registry: &Registry, name: &str, topic: &str) -> Result<DeadLetters> {
        let path = folder(registry)?.join(format!("{name}.jsonl"));
        Ok(DeadLetters {
            path,
            accepts_any: false,
            topic: topic.to_owned(),
            warnings: Warnings::default(),
            failures: Failures::default(),
            erased: ErasedWatch::new(&registry.paths)?,
            filter: LetterFilter::new(registry, name),
        })
    }

    /// Messages are read in another way from now on, so those that passed vouch for nothing.
    pub fn distrust(&mut self) {
        self.failures = self.failures.with_first_credit();
    }

    /// Refuses a batch, before any of it is taken, if nearly all of the latest messages fail.
    pub fn check(&self, letters: &[Letter<'_>], passed: usize) -> Result<()> {
        let after = self.failures.after(tally(letters, passed));
        let is_refused = after.are_too_many() && !self.accepts_any;
        let Some((first, reason)) = failures(letters).next().filter(|_| is_refused) else {
            return Ok(());
        };
        let Tally { failed, passed } = after.streak;
        Err(Error::input(format!(
            "topic `{}`: {failed} of the last {} failed, such as partition {}, offset {}: {}",
            self.topic,
            format::count(failed + passed, "message"),
            first.partition,
            first.offset,
            reason.message()
        ))
        .hint(format!(
            "correct the topic's `format` or the definitions, and run again: it goes on from this batch, \
             and --replay takes any earlier ones from {}; if the messages are at fault, pass --accept-dead-letters",
            self.path.display()
        )))
    }

    /// Notes a batch that has been taken.
    pub fn record(&mut self, letters: &[Letter<'_>], passed: usize) {
        self.failures = self.failures.after(tally(letters, passed));
    }

    /// Refuses to call a run a success if it had several messages, and all of them failed.
    pub fn check_run(&self) -> Result<()> {
        let Tally { failed, passed } = self.failures.whole_run;
        if passed > 0 || failed < 2 || self.accepts_any {
            return Ok(());
        }
        let (topic, path) = (&self.topic, self.path.display());
        Err(Error::input(format!(
            "topic `{topic}`: all {failed} messages failed, and went to {path}"
        ))
        .hint("correct the topic's `format` or the definitions, and run with --replay"))
    }

    /// Returns once the letters are durable.
    pub fn write(&self, letters: &[Letter<'_>]) -> Result<()> {
        if letters.is_empty() {
            return Ok(());
        }
        // An `erase` whose values aren't on record yet waits for this lock, and then finds the letters.
        let lock = self.lock()?;
        let (erased, mut letters) = (self.erased.current()?, Vec::from_iter(letters));
        if !erased.is_empty() {
            let mut holds_erased = self.filter.finder(&erased);
            letters.retain(|(message, _)| !holds_erased(message));
        }
        let Some((first, reason)) = letters.first() else { return Ok(()) };
        self.append_locked(&lock, &Vec::from_iter(letters.iter().map(|it| self.line(it))))?;
        let warning = format_args!(
            "topic `{}`: {} went to {}, such as partition {}, offset {}: {}",
            self.topic,
            format::count(letters.len(), "message"),
            self.path.display(),
            first.partition,
            first.offset,
            reason.message()
        );
        self.warnings.warn("dead letters", warning);
        Ok(())
    }

    pub fn append(&self, lines: &[String]) -> Result<()> {
        if lines.is_empty() {
            return Ok(());
        }
        self.append_locked(&self.lock()?, lines)
    }

    fn lock(&self) -> Result<File> {
        lock(&self.path).map_err(|error| Error::io("write", &self.path, error))
    }

    fn append_locked(&self, _lock: &File, lines: &[String]) -> Result<()> {
        let was_there = self.path.exists();
        append(&self.path, lines).map_err(|error| Error::io("write", &self.path, error))?;
        if was_there { Ok(()) } else { self.sync_folders() }
    }

    /// Renames the file for a replay. It returns that and any that earlier replays left, oldest first.
    pub fn set_aside(&self) -> Result<Vec<PathBuf>> {
        let Some(folder) = self.path.parent().filter(|folder| folder.is_dir()) else {
            return Ok(Vec::new());
        };
        let rename = || {
            let _lock = lock(&self.path)?;
            if self.path.exists() {
                fs::rename(
                    &self.path,
                    self.path.with_extension(format!("{SET_ASIDE}{}", time::now())),
                )?;
            }
            fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()
        };
        let mut paths = rename().map_err(|error| Error::io("rename", &self.path, error))?;
        paths.retain(|path| {
            let extension = path.extension().unwrap_or_default().to_string_lossy();
            path.file_stem() == self.path.file_stem() && extension.starts_with(SET_ASIDE)
        });
        paths.sort();
        self.sync_folders().map(|()| paths)
    }

    /// Deletes a file that has been replayed.
    pub fn remove(&self, path: &Path) -> Result<()> {
        fs::remove_file(path).map_err(|error| Error::io("remove", path, error))?;
        self.sync_folders()
    }

    fn sync_folders(&self) -> Result<()> {
        let folders = self.path.ancestors().skip(1).take(2);
        folders.filter(|folder| folder.is_dir()).try_for_each(sync_folder)
    }

    /// The message in a line, if that is a letter from this topic.
    pub fn message(&self, line: &[u8]) -> Option<Message> {
        parse(line).filter(|(topic, _)| *topic == self.topic).map(|(_, message)| message)
    }

    /// It holds no clock, so that a message that is delivered again gives the same line.
    fn line(&self, (message, reason): &Letter<'_>) -> String {
        let mut line = json!({
            "reason": reason.message(),
            "topic": self.topic,
            "partition": message.partition,
            "offset": message.offset,
        });
        for (name, bytes) in [("key", &message.key), ("value", &message.value)] {
            let Some(bytes) = bytes else { continue };
            match str::from_utf8(bytes) {
                Ok(text) => line[name] = text.into(),
                Err(_) => line[format!("{name}_base64")] = BASE64_STANDARD.encode(bytes).into(),
            }
        }
        format!("{line}\n")
    }
}

pub(super) fn folder(registry: &Registry) -> Result<PathBuf> {
    let defined = registry.definitions.kafka.as_ref().and_then(|kafka| kafka.dead_letters.clone());
    defined.map_or_else(|| registry.paths.state("dead-letters"), Ok)
}

/// It is a file of its own, since a lock on the letters would follow them when they are renamed.
pub(super) fn lock(letters: &Path) -> io::Result<File> {
    letters.parent().map_or(Ok(()), fs::create_dir_all)?;
    let file = File::options().append(true).create(true).open(letters.with_extension("lock"))?;
    file.lock().map(|()| file)
}

/// The topic and the message of a letter.
pub(super) fn parse(line: &[u8]) -> Option<(String, Message)> {
    let line = serde_json::from_slice::<Value>(line).ok()?;
    let bytes = |name: &str| match (line[name].as_str(), line[format!("{name}_base64")].as_str()) {
        (_, Some(encoded)) => BASE64_STANDARD.decode(encoded).ok().map(Some),
        (text, None) => Some(text.map(Vec::from)),
    };
    let partition = line["partition"].as_i64()?.try_into().ok()?;
    let message = Message::new(partition, line["offset"].as_i64()?, bytes("key")?, bytes("value")?);
    Some((line["topic"].as_str()?.to_owned(), message))
}

/// A compacted topic may hold any number of tombstones, which say nothing of its format.
fn failures<'l, 'm>(letters: &'l [Letter<'m>]) -> impl Iterator<Item = &'l Letter<'m>> {
    letters.iter().filter(|(message, _)| message.value.is_some())
}

fn tally(letters: &[Letter<'_>], passed: usize) -> Tally {
    Tally { failed: failures(letters).count(), passed }
}

/// Appends those of the lines that the file doesn't already have near its end.
fn append(path: &Path, lines: &[String]) -> io::Result<()> {
    let mut file = File::options().read(true).append(true).create(true).open(path)?;
    let (length, mut tail) = (file.metadata()?.len(), Vec::new());
    let start = file.seek(SeekFrom::Start(length.saturating_sub(LOOK_BACK)))?;
    file.read_to_end(&mut tail)?;
    // A line that a crash cut short can go: its offset was never passed.
    match tail.iter().rposition(|byte| *byte == b'\n') {
        Some(newline) => file.set_len(start + newline as u64 + 1)?,
        None if start == 0 => file.set_len(0)?,
        None => file.write_all(b"\n")?,
    }
    let written: HashSet<_> = tail.split_inclusive(|byte| *byte == b'\n').collect();
    let new = lines.iter().map(String::as_str).filter(|line| !written.contains(line.as_bytes()));
    file.write_all(new.collect::<String>().as_bytes())?;
    file.sync_data()
}
