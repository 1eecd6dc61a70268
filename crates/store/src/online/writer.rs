//! Writes one table of the online store: whole generations, pushed rows, and trims.

use rayon::prelude::*;
use skewless_core::{Result, Type, time};

use super::backend::{Address, Backend, Commit, Fetched, View};
use super::edit::Edit;
use super::freshness::{Times, newest_after_push};
use super::node::Node;
use super::row::{self, StoredRow};
use super::tree::Tree;
use super::{Head, LogPosition, Retention, TableMetadata, TableState};
use crate::history::HistoryRow;
use crate::rules::{Row, Summariser};
use crate::{Gathered, History};

/// What a new generation's head says, apart from what its rows show.
#[derive(Clone, Default)]
pub struct GenerationOptions {
    pub retention: Retention,
    /// The columns that windows read.
    pub summarised: Vec<usize>,
    /// How many rows the table's source has, and when the last of them was known.
    pub source: Option<(usize, i64)>,
}

/// A generation that is written, but that readers don't see yet.
pub struct Staged {
    pub head: Head,
    pub keys: usize,
    pub rows: usize,
}

/// Each change to a head is a compare-and-swap, which fails with `Kind::Conflict` if another writer
/// got in first.
pub struct Writer<'a> {
    pub backend: &'a dyn Backend,
    pub table: &'a str,
}

impl Writer<'_> {
    /// Writes the tail of a history as a new generation, telling `report` the share that is done.
    pub fn stage(
        &self,
        table: &Gathered,
        options: &GenerationOptions,
        report: impl Fn(f64) -> Result<()>,
    ) -> Result<Staged> {
        let metadata = TableMetadata {
            shape: (**table.shape()).clone(),
            summarised: options.summarised.clone(),
            keys: None,
            source: options.source,
            is_daily: table.is_daily(),
            upcoming: Vec::new(),
            retention: Some(options.retention),
        };
        let latest = table.newest().unwrap_or(*time::RANGE.start());
        let horizon = options.retention.horizon(latest).filter(|_| metadata.shape.time.is_some());
        let (generation, types) = (self.backend.begin(self.table)?, metadata.types());
        let (mut keys, mut rows, mut times) = (0, 0, Times::new());
        table.visit(|part, history| {
            let build = |summariser: &mut Summariser, &index: &usize| {
                let (key, timeline) = history.key(index);
                let cut = horizon.map_or(Ok(i64::MIN), |horizon| horizon.cut(&timeline))?;
                let encoded = Encoded::new(timeline.rows().filter(|row| row.time() >= cut), &types);
                let tree = Tree::open(&Nothing, generation, key, &types)?;
                let mut edit = Edit::new(&tree, summariser, cut);
                timeline
                    .rows()
                    .take_while(|row| row.time() < cut)
                    .for_each(|row| edit.note_dropped(row.time()));
                Ok(((key, edit.apply(&encoded.rows()?)?), encoded.ends.len()))
            };
            let writes = writes(history);
            for (done, write) in writes.iter().enumerate() {
                report((part as f64 + done as f64 / writes.len() as f64) / table.parts() as f64)?;
                let built = write.par_iter().map_init(|| summariser(&metadata), build);
                let (built, counts): (Vec<_>, Vec<_>) = built.collect::<Result<_>>()?;
                rows += counts.iter().sum::<usize>();
                self.backend.stage(self.table, generation, &built)?;
            }
            keys += history.keys();
            history.times().for_each(|time| times.add(time));
            Ok(())
        })?;
        let trimmed = horizon.map_or(*time::RANGE.start(), |horizon| horizon.floor);
        let (newest, upcoming) = (times.newest, times.upcoming());
        let state = TableState {
            generation,
            newest,
            trimmed,
            is_empty: rows == 0,
            ..TableState::default()
        };
        Ok(Staged {
            head: Head {
                state,
                metadata: TableMetadata { keys: Some(keys), upcoming, ..metadata },
            },
            keys,
            rows,
        })
    }

    /// Adds the rows of the pushes from `head` up to `position`, and returns the new head.
    pub fn advance(&self, head: Head, position: LogPosition, pushed: &History) -> Result<Head> {
        self.commit(Some(head.state), head, position, pushed)
    }

    /// Puts a staged generation in place of the `current` one. `pushed` has the rows that it lacks
    /// up to `position`.
    pub fn switch(
        &self,
        current: Option<&Head>,
        staged: &Staged,
        position: LogPosition,
        pushed: &History,
    ) -> Result<Head> {
        self.commit(current.map(|head| head.state), staged.head.clone(), position, pushed)
    }

    fn commit(
        &self,
        expected: Option<TableState>,
        mut head: Head,
        LogPosition { history, pushes, arrival }: LogPosition,
        pushed: &History,
    ) -> Result<Head> {
        head.state = TableState { history, pushes, arrival, ..head.state };
        head.state.newest = newest_after_push(head.state.newest, pushed.times());
        head.state.is_empty &= pushed.rows() == 0;
        let (metadata, types, order) =
            (&head.metadata, head.metadata.types(), pushed.sorted_keys());
        let id = metadata.shape.id.as_ref().and_then(|id| metadata.shape.column(id));
        let edit = |index: usize, view: &dyn View| {
            let (key, timeline) = pushed.key(order[index]);
            let encoded = Encoded::new(timeline.rows(), &types);
            let (mut rows, mut summariser) = (encoded.rows()?, summariser(metadata));
            let tree = Tree::open(view, head.state.generation, key, &types)?;
            let mut edit = Edit::new(&tree, &mut summariser, i64::MIN);
            id.map_or(Ok(()), |id| edit.settle_repeats(&mut rows, id))?;
            edit.apply(&rows)
        };
        let keys: Vec<_> = order.iter().map(|&index| pushed.key(index).0).collect();
        self.backend.commit(Commit {
            table: self.table,
            expected,
            head: &head,
            keys: &keys,
            leading: 0,
            edit: &edit,
        })?;
        Ok(head)
    }

    /// The keys that may hold rows which are no longer needed, or `None` if it is too soon to look.
    pub fn keys_to_trim(&self, head: &Head, reach: i64) -> Result<Option<Vec<Vec<u8>>>> {
        let TableState { newest, trimmed, .. } = head.state;
        let Some(horizon) = head.retention(reach).horizon_if_due(newest, trimmed) else {
            return Ok(None);
        };
        let types = head.metadata.types();
        let has_old_rows = |root: Node<'_>| {
            let oldest = root
                .children()
                .map(|child| Ok(child?.first.0))
                .chain(root.rows().map(|row| row.map(Row::time)));
            let oldest = oldest.take(2).collect::<Result<Vec<_>>>();
            oldest.is_ok_and(|times| times.len() == 2 && times[0] < horizon.floor - horizon.reach)
        };
        let wanted = |root: &[u8]| Node::new(root, &types).is_ok_and(has_old_rows);
        let mut keys = self.backend.keys(self.table, head.state.generation, &wanted)?;
        keys.sort_unstable();
        keys.dedup();
        Ok(Some(keys))
    }

    /// Drops the rows of these keys that the head's retention doesn't need, nor windows of this `reach`.
    pub fn trim(&self, mut head: Head, reach: i64, keys: &[Vec<u8>]) -> Result<()> {
        let (expected, types) = (head.state, head.metadata.types());
        let Some(horizon) = head.retention(reach).horizon(expected.newest) else { return Ok(()) };
        head.state.trimmed = horizon.floor;
        let edit = |index: usize, view: &dyn View| {
            let tree = Tree::open(view, expected.generation, &keys[index], &types)?;
            Edit::new(&tree, &mut summariser(&head.metadata), horizon.cut(&tree)?).apply(&[])
        };
        let keys: Vec<_> = keys.iter().map(Vec::as_slice).collect();
        self.backend.commit(Commit {
            table: self.table,
            expected: Some(expected),
            head: &head,
            keys: &keys,
            leading: 0,
            edit: &edit,
        })
    }
}

fn summariser(metadata: &TableMetadata) -> Summariser {
    Summariser::new(&metadata.summarised, |column| metadata.shape.columns[column].ty)
}

/// The sorted keys, in groups small enough to be held encoded.
fn writes(history: &History) -> Vec<Vec<usize>> {
    const MOST_KEYS: usize = 50_000;
    const MOST_BYTES: usize = 32 << 20;
    let (mut writes, mut bytes, key_bytes) = (Vec::<Vec<_>>::new(), 0, history.key_bytes());
    for key in history.sorted_keys() {
        bytes += key_bytes(key);
        match writes.last_mut() {
            Some(write) if write.len() < MOST_KEYS && bytes <= MOST_BYTES => write.push(key),
            _ => {
                writes.push(vec![key]);
                bytes = key_bytes(key);
            }
        }
    }
    writes
}

/// One key's rows, as the store holds them.
struct Encoded<'a> {
    bytes: Vec<u8>,
    ends: Vec<usize>,
    types: &'a [Type],
}

impl<'a> Encoded<'a> {
    fn new<'h>(rows: impl Iterator<Item = HistoryRow<'h>>, types: &'a [Type]) -> Self {
        let mut bytes = Vec::with_capacity(128);
        let encode = |row| {
            row::encode(row, types.len(), &mut bytes);
            bytes.len()
        };
        let ends = rows.map(encode).collect();
        Encoded { bytes, ends, types }
    }

    fn rows(&self) -> Result<Vec<StoredRow<'_>>> {
        let starts = [0].iter().chain(&self.ends);
        starts
            .zip(&self.ends)
            .map(|(&start, &end)| StoredRow::new(&self.bytes[start..end], self.types))
            .collect()
    }
}

/// The view that a new generation is built on.
struct Nothing;

impl View for Nothing {
    fn head(&self, _: &str) -> Result<Option<&[u8]>> {
        Ok(None)
    }

    fn node(&self, _: Address<'_>) -> Result<Fetched<'_>> {
        Ok(Fetched::Absent)
    }
}
