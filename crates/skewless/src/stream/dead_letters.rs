//! The messages that could not be used: a line of JSON each, in a file that replicas may share.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;
use skewless_core::{Error, Result, format};
use skewless_io::storage::sync_folder;
use skewless_kafka::{Message, Warnings};

use crate::Project;

/// How far back to look for letters that a run wrote just before it crashed.
const LOOK_BACK: u64 = 1 << 20;

pub(super) type Letter<'a> = (&'a Message, Error);

pub(super) struct DeadLetters {
    pub path: PathBuf,
    topic: String,
    warnings: Warnings,
}

impl DeadLetters {
    /// The file is made with its first letter.
    pub fn new(project: &Project, name: &str, topic: &str) -> Result<DeadLetters> {
        let folder = match &project.definitions().kafka()?.dead_letters {
            Some(folder) => folder.clone(),
            None => project.state("dead-letters")?,
        };
        let path = folder.join(format!("{name}.jsonl"));
        Ok(DeadLetters { path, topic: topic.to_owned(), warnings: Warnings::default() })
    }

    /// Returns once the letters are durable.
    pub fn write(&self, letters: &[Letter<'_>]) -> Result<()> {
        let Some((first, reason)) = letters.first() else { return Ok(()) };
        let lines: Vec<_> = letters.iter().map(|letter| self.line(letter)).collect();
        let was_there = self.path.exists();
        append(&self.path, &lines).map_err(|error| Error::io("write", &self.path, error))?;
        if !was_there {
            let folders = self.path.ancestors().skip(1).take(2);
            folders.filter(|folder| folder.is_dir()).try_for_each(sync_folder)?;
        }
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

/// Appends those of the lines that the file doesn't already have near its end.
fn append(path: &Path, lines: &[String]) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let mut file = File::options().read(true).append(true).create(true).open(path)?;
    file.lock()?;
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
