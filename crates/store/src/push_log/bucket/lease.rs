//! An object that says who is at work, so that others wait and don't spoil that work.
//!
//! Its holder keeps rewriting it. Whoever sees it stay the same for long enough may take it, so no
//! two clocks are compared. A holder that was only stalled then loses a conditional write.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use skewless_core::Result;
use skewless_io::storage::{Revision, read_revision, write_if};

use crate::backoff::Backoff;
use crate::unique::unique;

const BEAT: Duration = Duration::from_secs(2);
const SILENCE: Duration = Duration::from_secs(10);
const NOBODY: u64 = 0;

/// Given up when it is dropped.
pub(in crate::push_log) struct Lease {
    pub holder: u64,
    heart: Option<(mpsc::Sender<()>, JoinHandle<()>)>,
}

struct State {
    holder: u64,
    revision: Option<Revision>,
}

impl Lease {
    /// Waits until it is free, or its holder has fallen silent.
    pub fn take(path: PathBuf) -> Result<Lease> {
        let holder = unique();
        loop {
            let found = wait_while(&path, |other| other != holder && other != NOBODY)?;
            if found.holder == holder || write(&path, &found, holder)? {
                break;
            }
        }
        let (stop, stopped) = mpsc::channel();
        let beating = thread::spawn(move || {
            // A beat that fails is made up for by the next, and a release by the silence.
            while stopped.recv_timeout(BEAT) == Err(RecvTimeoutError::Timeout) {
                drop(hand_over(&path, holder, holder));
            }
            drop(hand_over(&path, holder, NOBODY));
        });
        Ok(Lease { holder, heart: Some((stop, beating)) })
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Some((stop, beating)) = self.heart.take() {
            drop(stop);
            drop(beating.join());
        }
    }
}

/// Waits until this holder has given the lease up, or has fallen silent.
pub(super) fn outlast(path: &Path, holder: u64) -> Result<()> {
    wait_while(path, |found| found == holder).map(drop)
}

fn wait_while(path: &Path, is_in_the_way: impl Fn(u64) -> bool) -> Result<State> {
    let (mut state, mut heard) = (read(path)?, Instant::now());
    let mut backoff = Backoff::new(Duration::from_millis(10), BEAT / 8);
    while is_in_the_way(state.holder) && heard.elapsed() < SILENCE {
        thread::sleep(backoff.pause());
        let before = std::mem::replace(&mut state, read(path)?);
        if before.revision != state.revision {
            heard = Instant::now();
        }
    }
    Ok(state)
}

fn hand_over(path: &Path, from: u64, to: u64) -> Result<bool> {
    let found = read(path)?;
    Ok(found.holder == from && write(path, &found, to)?)
}

fn read(path: &Path) -> Result<State> {
    let (text, revision) = read_revision(path)?.unzip();
    let holder = text.and_then(|text| serde_json::from_slice::<[u64; 2]>(&text).ok());
    Ok(State { holder: holder.map_or(NOBODY, |[holder, _]| holder), revision })
}

fn write(path: &Path, over: &State, holder: u64) -> Result<bool> {
    // The second number makes each write a new revision.
    let text = format!("[{holder},{}]", unique());
    Ok(write_if(path, over.revision.as_ref(), text.into())?.is_some())
}
