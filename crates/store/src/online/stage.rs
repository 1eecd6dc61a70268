//! Writes the tail of a table's history as a new generation.

use rayon::prelude::*;
use skewless_core::{Result, time};

use super::backend::{Address, Changes, Fetched, View};
use super::edit::Edit;
use super::encoded::Encoded;
use super::freshness::Times;
use super::spared::{Spared, Trimming};
use super::tree::Tree;
use super::{Head, TableMetadata, TableState, Writer};
use crate::history::KeyHistory;
use crate::rules::Summariser;
use crate::{Gathered, History};

/// A generation that is written, but that readers don't see yet.
pub struct Staged {
    pub head: Head,
}

/// What an index holds.
#[derive(Clone, Copy, Debug, Default)]
pub struct Size {
    pub keys: usize,
    pub rows: usize,
}

/// A generation while its indexes are written, in the order of their places.
pub struct Staging<'w> {
    writer: &'w Writer<'w>,
    head: Head,
    /// Of the next index.
    place: usize,
    spared: Spared,
}

impl Writer<'_> {
    /// `newest` is the newest event time of the table.
    pub fn stage(&self, metadata: TableMetadata, newest: Option<i64>) -> Result<Staging<'_>> {
        let start = *time::RANGE.start();
        let latest = newest.unwrap_or(start).min(time::now());
        let state = TableState {
            generation: self.backend.begin(self.table)?,
            trimmed: metadata.least_keep().map_or(start, |keep| latest - keep),
            ..TableState::default()
        };
        Ok(Staging {
            writer: self,
            head: Head { state, metadata },
            place: 0,
            spared: Spared::default(),
        })
    }
}

impl Staging<'_> {
    /// Writes the next index, telling `report` the share of it that is done.
    pub fn add(&mut self, table: &Gathered, report: impl Fn(f64) -> Result<()>) -> Result<Size> {
        let (Head { state, metadata }, place) = (&self.head, self.place);
        let (index, prefix) = (metadata.index_at(place), metadata.prefix(place));
        let trimming = self.spared.trimming(metadata, place, state.trimmed);
        let (mut size, mut all_keys, mut times) = (Size::default(), 0, Times::new());
        table.visit(|part, history| {
            let build = |summariser: &mut Summariser, &number: &usize| {
                let (key, timeline) = history.key(number);
                let (changes, rows) = self.build(&trimming, summariser, key, &timeline)?;
                Ok((prefix.owned(key), changes, rows))
            };
            let writes = writes(history);
            for (done, write) in writes.iter().enumerate() {
                report((part as f64 + done as f64 / writes.len() as f64) / table.parts() as f64)?;
                let built = write.par_iter().map_init(|| index.summariser(), build);
                let mut built: Vec<(Vec<u8>, Changes, usize)> = built.collect::<Result<_>>()?;
                built.retain(|(_, changes, _)| !changes.written.is_empty());
                size.keys += built.iter().filter(|(.., rows)| *rows > 0).count();
                size.rows += built.iter().map(|(.., rows)| rows).sum::<usize>();
                let keys =
                    built.iter_mut().map(|(key, changes, _)| (&key[..], std::mem::take(changes)));
                self.writer.backend.stage(
                    self.writer.table,
                    state.generation,
                    &Vec::from_iter(keys),
                )?;
            }
            all_keys += history.keys();
            history.times().for_each(|time| times.add(time));
            Ok(())
        })?;
        let Head { state, metadata } = &mut self.head;
        self.place += 1;
        if place == metadata.others.len() {
            (state.newest, state.is_empty) = (times.newest, table.is_empty());
            (metadata.keys, metadata.upcoming) = (Some(all_keys), times.upcoming());
        }
        Ok(size)
    }

    pub fn finish(self) -> Staged {
        Staged { head: self.head }
    }

    /// A key's nodes, and how many rows they hold that a lookup may see.
    fn build(
        &self,
        trimming: &Trimming<'_>,
        summariser: &mut Summariser,
        key: &[u8],
        timeline: &KeyHistory<'_>,
    ) -> Result<(Changes, usize)> {
        let index = self.head.metadata.index_at(self.place);
        let (types, cut) = (index.types(), trimming.cut(key, timeline)?);
        let tree = Tree::open(&Nothing, 0, key, &types)?;
        let (mut edit, mut shown) = (Edit::new(&tree, summariser, cut), 0);
        let kept = timeline.versions().filter(|row| {
            let is_dropped = cut.drops(row.time, row.known);
            if is_dropped {
                edit.ledger.note_dropped(row.time, row.mark.until);
            }
            shown += usize::from(!is_dropped && row.known < row.mark.until);
            !is_dropped
        });
        let encoded = Encoded::new(kept, index);
        let rows = encoded.rows(&types)?;
        trimming.spare(&rows, &self.spared)?;
        Ok((edit.apply(&rows)?, shown))
    }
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
