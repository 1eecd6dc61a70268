//! How far a long step has come, and who hears of it.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use skewless_core::format::count;
use skewless_core::{Error, Kind, Result, time};

/// A `share` is from 0 to 1.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Progress<'a> {
    Reading {
        table: &'a str,
        rows: usize,
        share: f64,
    },
    /// Rows are coming from a warehouse.
    Fetching {
        table: &'a str,
        rows: usize,
    },
    Snapshot {
        table: &'a str,
        as_of: i64,
        share: f64,
    },
    Checking {
        table: &'a str,
    },
    /// The input is being read for the keys that it asks of a spilled table.
    Asking {
        rows: usize,
        share: f64,
    },
    Joining {
        table: &'a str,
        share: f64,
    },
    Computing {
        rows: usize,
        share: f64,
    },
    Training {
        round: usize,
        rounds: usize,
        metric: Option<(&'a str, f64)>,
    },
    Publishing {
        table: &'a str,
        share: f64,
    },
}

impl Progress<'_> {
    /// How much of the step is done, if that can be told.
    pub fn share(&self) -> Option<f64> {
        use Progress::*;
        match *self {
            Reading { share, .. }
            | Snapshot { share, .. }
            | Asking { share, .. }
            | Joining { share, .. }
            | Computing { share, .. }
            | Publishing { share, .. } => Some(share),
            Training { round, rounds, .. } => Some(round as f64 / rounds as f64),
            Fetching { .. } | Checking { .. } => None,
        }
    }
}

impl fmt::Display for Progress<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use Progress::*;
        match *self {
            Reading { table, rows, .. } => {
                write!(f, "reading table `{table}`: {}", count(rows, "row"))
            }
            Fetching { table, rows } => {
                write!(f, "fetching table `{table}`: {}", count(rows, "row"))
            }
            Snapshot { table, as_of, .. } => {
                write!(f, "computing table `{table}` as of {}", time::display(as_of))
            }
            Checking { table } => write!(f, "checking table `{table}`"),
            Asking { rows, .. } => write!(f, "gathering keys: {}", count(rows, "row")),
            Joining { table, .. } => write!(f, "joining table `{table}`"),
            Computing { rows, .. } => write!(f, "computing features: {}", count(rows, "row")),
            Training { round, rounds, metric } => {
                write!(f, "training: round {round} of {rounds}")?;
                metric.iter().try_for_each(|(name, value)| write!(f, ", {name} {value:.5}"))
            }
            Publishing { table, .. } => write!(f, "publishing table `{table}`"),
        }
    }
}

/// Hears of a long step's progress, and may cancel it. Cheap to clone.
#[derive(Clone, Default)]
pub struct Observer {
    pub on_progress: Option<Arc<OnProgress>>,
    pub cancel: Arc<AtomicBool>,
}

type OnProgress = dyn Fn(Progress<'_>) + Send + Sync;

impl Observer {
    /// Fails if the step has been cancelled.
    pub(crate) fn report(&self, progress: Progress<'_>) -> Result<()> {
        self.on_progress.iter().for_each(|on_progress| on_progress(progress));
        self.check_not_cancelled()
    }

    pub fn check_not_cancelled(&self) -> Result<()> {
        match self.cancel.load(Ordering::Relaxed) {
            true => Err(Error::new(Kind::Cancelled, "it was cancelled")),
            false => Ok(()),
        }
    }
}
