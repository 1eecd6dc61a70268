//! Work that may be slow, on a thread of its own, so that the watch goes on meanwhile.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

/// One task at a time.
pub(super) struct Errand<T> {
    running: Option<Receiver<T>>,
    started: Option<Instant>,
}

impl<T> Default for Errand<T> {
    fn default() -> Self {
        Errand { running: None, started: None }
    }
}

impl<T: Send + 'static> Errand<T> {
    pub fn is_running(&self) -> bool {
        self.running.is_some()
    }

    /// Whether it is idle, and last started at least this long ago.
    pub fn has_rested(&self, period: Duration) -> bool {
        !self.is_running() && self.started.is_none_or(|started| started.elapsed() >= period)
    }

    /// If it `wakes`, the calling thread is unparked at the task's end.
    pub fn start(&mut self, wakes: bool, task: impl FnOnce() -> T + Send + 'static) {
        let ((done, running), caller) = (mpsc::channel(), thread::current());
        thread::spawn(move || {
            if done.send(task()).is_ok() && wakes {
                caller.unpark();
            }
        });
        *self = Errand { running: Some(running), started: Some(Instant::now()) };
    }

    /// The task's outcome, if it comes within this time.
    pub fn finish(&mut self, patience: Duration) -> Option<T> {
        let outcome = self.running.as_ref()?.recv_timeout(patience);
        self.running.take_if(|_| !matches!(outcome, Err(RecvTimeoutError::Timeout)));
        outcome.ok()
    }
}
