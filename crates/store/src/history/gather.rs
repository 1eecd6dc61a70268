//! Collects a table's rows within a memory budget.

use std::path::PathBuf;
use std::sync::Arc;

use skewless_core::Result;
use skewless_core::plan::Shape;
use skewless_core::plan::Summary;
use skewless_core::spill::Spill;

use super::daily::{Midnights, waits_for_days};
use super::runs::Runs;
use super::{History, TableRows};

/// The memory that a table may take, in bytes.
#[derive(Clone)]
pub struct MemoryBudget {
    /// A table within this stays in memory.
    pub whole: usize,
    /// A larger one is read back this much at a time.
    pub part: usize,
    /// Gives the folder to spill to. It is asked only if there is need.
    pub scratch: Arc<dyn Fn() -> Result<PathBuf> + Send + Sync>,
}

pub struct Gatherer {
    table: String,
    summarised: Vec<Summary>,
    budget: MemoryBudget,
    rows: TableRows,
    runs: Option<Runs>,
    is_sized: bool,
    is_daily: bool,
    tally: Tally,
}

#[derive(Clone, Copy, Default)]
struct Tally {
    skipped: usize,
    newest: Option<i64>,
    newest_past: Option<i64>,
    midnights: Midnights,
}

impl Tally {
    fn add(&mut self, times: impl Iterator<Item = i64>, skipped: usize) {
        self.skipped += skipped;
        let now = skewless_core::time::now();
        self.midnights.extend(times.inspect(|&time| {
            self.newest = self.newest.max(Some(time));
            self.newest_past = self.newest_past.max(Some(time).filter(|time| *time <= now));
        }));
    }
}

/// A table's history, in memory if it fits.
pub struct Gathered {
    shape: Arc<Shape>,
    is_daily: bool,
    tally: Tally,
    held: Held,
}

enum Held {
    Whole { history: Box<History>, weight: usize },
    Parts { table: String, summarised: Vec<Summary>, runs: Runs, starts: Vec<Vec<u8>> },
}

impl Gatherer {
    /// Windows over the `summarised` columns will be quick on busy keys.
    pub fn new(
        table: &str,
        shape: Arc<Shape>,
        summarised: &[Summary],
        budget: MemoryBudget,
    ) -> Gatherer {
        Gatherer {
            table: table.to_owned(),
            summarised: summarised.to_vec(),
            budget,
            rows: TableRows::new(shape),
            runs: None,
            is_sized: false,
            is_daily: false,
            tally: Tally::default(),
        }
    }

    /// Lets `add` add a chunk of rows, and then spills if they are too many.
    pub fn add(&mut self, add: impl FnOnce(&mut TableRows)) -> Result<()> {
        add(&mut self.rows);
        let most = if self.runs.is_some() { self.budget.part } else { self.budget.whole };
        if self.rows.weight(&self.summarised) > most { self.spill() } else { Ok(()) }
    }

    /// Says what share of the source has come so far. Fresh memory is slow, and this saves growing into it twice.
    pub fn expect_rest(&mut self, share: f64) {
        const SPARE: f64 = 1.5;
        if !std::mem::replace(&mut self.is_sized, true) && share > 0.0 {
            let fitting =
                self.budget.whole as f64 / self.rows.weight(&self.summarised).max(1) as f64;
            self.rows.expect((SPARE / share).min(fitting));
        }
    }

    /// Says that the source has been read, which settles whether its rows are daily totals.
    pub fn end_source(&mut self) {
        if waits_for_days(&self.rows.shape) {
            let mut midnights = self.tally.midnights;
            midnights.extend(self.rows.shown_times());
            self.is_daily = midnights.are_days();
            let rows = std::mem::replace(&mut self.rows, TableRows::new(Arc::default()));
            self.rows = rows.daily(self.is_daily);
        }
    }

    fn spill(&mut self) -> Result<()> {
        let rows = self.rows.take();
        self.tally.add(rows.shown_times(), rows.skipped);
        let runs = match &mut self.runs {
            Some(runs) => runs,
            none => {
                none.insert(Runs::new(Spill::new(&(self.budget.scratch)()?)?, self.budget.part))
            }
        };
        runs.add(&rows, rows.weight(&self.summarised))
    }

    pub fn finish(mut self) -> Result<Gathered> {
        if self.runs.is_some() {
            self.spill()?;
        }
        let Gatherer { table, summarised, rows, runs, is_daily, tally, .. } = self;
        let Some(runs) = runs else {
            let weight = rows.weight(&summarised);
            let history = History::new(&table, rows, &summarised)?;
            return Ok(Gathered { is_daily, ..Gathered::of(history, weight) });
        };
        let starts = runs.starts();
        Ok(Gathered {
            shape: rows.shape,
            is_daily,
            tally,
            held: Held::Parts { table, summarised, runs, starts },
        })
    }
}

impl From<History> for Gathered {
    fn from(history: History) -> Gathered {
        Gathered::of(history, 0)
    }
}

impl Gathered {
    fn of(mut history: History, weight: usize) -> Gathered {
        let mut tally = Tally::default();
        tally.add(history.times(), history.skipped());
        history.newest = tally.newest_past;
        let shape = history.shape().clone();
        Gathered {
            shape,
            is_daily: false,
            tally,
            held: Held::Whole { history: history.into(), weight },
        }
    }

    pub fn shape(&self) -> &Arc<Shape> {
        &self.shape
    }

    pub fn is_empty(&self) -> bool {
        self.tally.midnights.times == 0
    }

    /// How many rows were left out for a null key, time or `known`.
    pub fn skipped(&self) -> usize {
        self.tally.skipped
    }

    pub fn newest(&self) -> Option<i64> {
        self.tally.newest
    }

    /// Whether there are several rows, and their times are midnights.
    pub fn looks_daily(&self) -> bool {
        self.tally.midnights.times > 1 && self.tally.midnights.are_days()
    }

    /// Whether its rows were taken for daily totals, and counted from their days' ends.
    pub fn is_daily(&self) -> bool {
        self.is_daily
    }

    /// The history, unless it was spilled.
    pub fn whole(&self) -> Option<&History> {
        if let Held::Whole { history, .. } = &self.held { Some(history) } else { None }
    }

    /// The memory that it holds on to.
    pub fn weight(&self) -> usize {
        if let Held::Whole { weight, .. } = self.held { weight } else { 0 }
    }

    pub fn parts(&self) -> usize {
        if let Held::Parts { starts, .. } = &self.held { starts.len() + 1 } else { 1 }
    }

    /// The part that holds a key's rows, if it has any.
    pub fn part_of(&self, key: &[u8]) -> usize {
        let Held::Parts { starts, .. } = &self.held else { return 0 };
        starts.partition_point(|start| start.as_slice() <= key)
    }

    /// Visits each part with its number, in the order of their keys. A key is in one part alone.
    pub fn visit(&self, mut visit: impl FnMut(usize, &History) -> Result<()>) -> Result<()> {
        match &self.held {
            Held::Whole { history, .. } => visit(0, history),
            Held::Parts { table, summarised, runs, starts } => {
                (0..self.parts()).try_for_each(|part| {
                    let start = part.checked_sub(1).map_or(&[][..], |previous| &starts[previous]);
                    let rows =
                        runs.read(&self.shape, start, starts.get(part).map(Vec::as_slice))?;
                    let mut history = History::new(table, rows.daily(self.is_daily), summarised)?;
                    history.newest = self.tally.newest_past;
                    visit(part, &history)
                })
            }
        }
    }
}
