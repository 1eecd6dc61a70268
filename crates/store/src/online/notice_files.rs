//! The embedded store's notices. Each is one word in a mapped file, since a write to LMDB would wait
//! for the disk, and for every other table's writer.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, UNIX_EPOCH};

use foldhash::HashMap;
use memmap2::MmapRaw;
use skewless_core::{Error, Result, time};

use super::TableState;
use super::clock::{Clock, MOST_SKEW, SharedClock};
use super::errors::{check_unchanged, conflict};
use super::notice::{LONGEST_WAIT, Notice, arrival_due};

/// A word is an arrival, and in this many low bits, the milliseconds from there to `until`.
const WAIT_BITS: u32 = 11;
/// How long readers wait for a commit that has begun. It can't be called off, and waits for the disk.
const TO_COMMIT: i64 = 1_500_000;
const CLOCK_AGE: Duration = Duration::from_secs(10);

pub(super) struct NoticeFiles {
    folder: PathBuf,
    words: Mutex<HashMap<String, Arc<Word>>>,
    clock: SharedClock,
}

pub(crate) struct Word(MmapRaw);

impl NoticeFiles {
    pub fn new(store: &Path) -> NoticeFiles {
        let (words, clock) = Default::default();
        NoticeFiles { folder: store.to_owned(), words, clock }
    }

    pub fn word(&self, table: &str) -> Result<Arc<Word>> {
        let mut words = self.words.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(word) = words.get(table) {
            return Ok(word.clone());
        }
        let path = path(&self.folder, table);
        let word = Word::open(&path).map_err(|error| Error::io("open", &path, error))?;
        Ok(words.entry(table.to_owned()).or_insert(word.into()).clone())
    }

    /// The file system's, which no one process can be wrong about. It is coarse, so it only tells
    /// whether the system's is far out.
    pub fn clock(&self) -> Clock {
        const TICK: i64 = 10_000;
        self.clock.fresh(CLOCK_AGE).unwrap_or_else(|| {
            let (before, written, after) = (time::now(), self.touch(), time::now());
            // Some file systems keep whole seconds, or only even ones.
            let lag = |at: i64| if at % 1_000_000 == 0 { 2_100_000 } else { 10 * TICK };
            self.clock.record(match written {
                Some(at) if !(before - lag(at)..after + TICK).contains(&at) => {
                    (at - after, at + TICK - before)
                }
                _ => (0, 0),
            })
        })
    }

    fn touch(&self) -> Option<i64> {
        let mut file = writable(&self.folder.join("clock")).ok()?;
        file.write_all(b"\n").ok()?;
        Some(file.metadata().ok()?.modified().ok()?.duration_since(UNIX_EPOCH).ok()?.as_micros()
            as i64)
    }

    /// [`Notices::announce`](super::Notices::announce), for a table in this `state`.
    pub fn announce(
        &self,
        table: &str,
        state: &TableState,
        arrival: i64,
        until: i64,
    ) -> Result<()> {
        let (word, clock) = (self.word(table)?, self.clock());
        loop {
            let (found, now) = (word.bits().load(SeqCst), clock.now());
            let old = pending(decode(found), state);
            check_unchanged(table, old.allows(arrival, now), true)?;
            let new = match old.is_pending() && now < old.until {
                true => encode(old.arrival.min(arrival), old.until.max(until)),
                false => encode(arrival, until),
            };
            if word.swap(found, new) {
                if old.allows(arrival, clock.now()) {
                    return Ok(());
                }
                // It was held up meanwhile, and a reader may have gone on.
                word.swap(new, encode(decode(new).arrival, 0));
                return Err(conflict(table));
            }
        }
    }

    /// The last step before a commit. It fails if readers have gone on without the push.
    pub fn before_commit(
        &self,
        table: &str,
        from: Option<TableState>,
        to: &TableState,
    ) -> Result<()> {
        match from.zip(arrival_due(from, to)) {
            Some((from, arrival)) if pending(self.word(table)?.notice(), &from).is_pending() => {
                self.announce(table, &from, arrival, arrival.max(self.clock().now()) + TO_COMMIT)
            }
            _ => Ok(()),
        }
    }

    /// Saves readers from looking at the head.
    pub fn after_commit(&self, table: &str, state: &TableState) {
        if let Ok(word) = self.word(table) {
            let found = word.bits().load(SeqCst);
            if !pending(decode(found), state).is_pending() {
                word.swap(found, 0);
            }
        }
    }
}

impl Word {
    fn open(path: &Path) -> std::io::Result<Word> {
        let file = writable(path)?;
        if file.metadata()?.len() < 8 {
            // Appended, since another process may be doing the same, and may have used the word by now.
            // Unlike a hole, these bytes have room on the disk.
            fs::OpenOptions::new().append(true).open(path)?.write_all(&[0; 8])?;
        }
        MmapRaw::map_raw(&file).map(Word)
    }

    #[inline]
    fn bits(&self) -> &AtomicU64 {
        // SAFETY: the map starts on a page, holds at least 8 bytes, and lives as long as `self`. Every
        // process reads and writes the word atomically.
        #[allow(unsafe_code)]
        unsafe {
            AtomicU64::from_ptr(self.0.as_mut_ptr().cast())
        }
    }

    fn swap(&self, old: u64, new: u64) -> bool {
        self.bits().compare_exchange(old, new, SeqCst, SeqCst).is_ok()
    }

    /// Its push may be online by now. Only [`pending`] can tell.
    #[inline]
    pub fn notice(&self) -> Notice {
        decode(self.bits().load(SeqCst))
    }

    pub(super) fn forget(&self) {
        self.bits().store(0, SeqCst);
    }

    pub(super) fn withdraw(&self) {
        let found = self.bits().load(SeqCst);
        self.swap(found, encode(decode(found).arrival, 0));
    }
}

/// The notice, unless its push is in a table of this state. A writer may die before it clears the word.
pub(super) fn pending(notice: Notice, state: &TableState) -> Notice {
    // A head's arrival that is far ahead is an old mistake, and not this push's.
    let is_online = (notice.arrival..=notice.arrival + MOST_SKEW).contains(&state.arrival);
    if is_online { Notice::default() } else { notice }
}

fn encode(arrival: i64, until: i64) -> u64 {
    (arrival as u64) << WAIT_BITS | ((until - arrival).clamp(0, LONGEST_WAIT) / 1000) as u64
}

#[inline]
fn decode(bits: u64) -> Notice {
    let (arrival, wait) = ((bits >> WAIT_BITS) as i64, (bits % (1 << WAIT_BITS)) as i64);
    Notice { arrival, until: arrival + 1000 * wait, last_late: 0 }
}

fn path(store: &Path, table: &str) -> PathBuf {
    store.join(format!("{table}.notice"))
}

fn writable(path: &Path) -> std::io::Result<File> {
    File::options().read(true).write(true).create(true).truncate(false).open(path)
}
