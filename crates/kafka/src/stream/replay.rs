//! Gives dead letters to their sink again, under today's definitions.
//!
//! The file is first renamed, so that streams go on with a new one, to which the letters that fail
//! again are added. A table records how many lines it has taken in one step with their rows, as it
//! does a topic's offsets. So a replay that was cut short goes on where it ended.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use skewless_core::{Error, Kind, Result};

use super::Streamed;
use super::run::Stop;
use super::sink::{Replayed, Sink, Subscription};

/// A batch ends once its lines hold this much.
const BATCH_BYTES: usize = 8 << 20;

pub(super) fn replay(
    subscription: &mut Subscription,
    mut sink: impl Sink,
    stop: &Stop<'_>,
) -> Result<Streamed> {
    let mut counts = subscription.empty_counts();
    for path in subscription.dead_letters.set_aside()? {
        let unreadable = |error| Error::io("read", &path, error);
        let Some(file) = claim(&path)? else { continue };
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let (mut lines, mut seen) = (BufReader::new(&file).split(b'\n').peekable(), HashSet::new());
        let (done, mut line_count) = (sink.replayed(&name)?, 0);
        while lines.peek().is_some() {
            if stop.is_due() {
                return Ok(counts);
            }
            let (mut messages, mut others, mut bytes) = (Vec::new(), Vec::new(), 0);
            while let Some(line) = lines.next_if(|_| bytes < BATCH_BYTES) {
                let line = line.map_err(unreadable)?;
                (bytes, line_count) = (bytes + line.len(), line_count + 1);
                match subscription.dead_letters.message(&line) {
                    // After a crash, one message may have two lines.
                    Some(it) if !seen.insert((it.partition, it.offset, it.fingerprint())) => {}
                    _ if line_count <= done || line.is_empty() => {}
                    Some(message) => messages.push(message),
                    None => others.push(format!("{}\n", String::from_utf8_lossy(&line))),
                }
            }
            if line_count > done {
                subscription.dead_letters.append(&others)?;
                let messages: Vec<_> = messages.iter().collect();
                let (dead_letters, lines) = (&mut subscription.dead_letters, Some(line_count));
                sink.replay(
                    Replayed { file: &name, lines, messages: &messages, dead_letters },
                    &mut counts,
                )?;
            }
        }
        subscription.dead_letters.remove(&path)?;
        let dead_letters = &mut subscription.dead_letters;
        sink.replay(
            Replayed { file: &name, lines: None, messages: &[], dead_letters },
            &mut counts,
        )?;
    }
    Ok(counts)
}

/// Locks a file against other replays. `None` if one of them has finished it.
pub(super) fn claim(path: &Path) -> Result<Option<File>> {
    let file = match File::options().read(true).write(true).open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        file => file.map_err(|error| Error::io("read", path, error))?,
    };
    match file.try_lock() {
        Ok(()) => Ok(path.exists().then_some(file)),
        Err(fs::TryLockError::WouldBlock) => {
            Err(Error::new(Kind::Io, format!("another process is replaying {}", path.display())))
        }
        Err(fs::TryLockError::Error(error)) => Err(Error::io("lock", path, error)),
    }
}
