//! Works out what pushed rows do to each index of an online table.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use skewless_core::plan::TablePlan;
use skewless_core::time::{self, SECOND};
use skewless_core::{Batch, Result, Type};

use super::encoded::Encoded;
use super::held::{Finder, Held};
use super::row::StoredRow;
use super::tree::Tree;
use super::{Head, Writer};
use crate::rules::{FOR_EVER, Identity, Mark, NEVER, Row, RowKind, Version};
use crate::{History, Program, TableRows};

/// By the place of the index. They hold only for the head that they were worked out from.
#[derive(Default)]
pub struct Edits(pub(super) BTreeMap<usize, IndexEdits>);

pub(super) struct IndexEdits {
    pub added: History,
    pub amended: BTreeMap<Vec<u8>, Amended>,
}

/// What becomes of a key's earlier rows.
pub(super) struct Amended {
    /// The bytes of each row before, and after.
    pub rows: Vec<(Vec<u8>, Vec<u8>)>,
    /// From when none of the rows that it has dropped holds.
    pub cleared: i64,
    /// The newest time of a pushed row that only history can tell whether to take, or [`NEVER`].
    pub unsettled: i64,
}

impl Default for Amended {
    fn default() -> Amended {
        Amended { rows: Vec::new(), cleared: FOR_EVER, unsettled: NEVER }
    }
}

impl Edits {
    /// The rows that the table itself gains. Its index is the last.
    pub(super) fn own(&self) -> Option<&History> {
        self.0.values().next_back().map(|edits| &edits.added)
    }

    /// Of the pushed rows that have a key and a time, unless `where` leaves one out and it has no `id`.
    /// Each `order` is the row's place among all.
    pub fn marks(&self) -> &[Mark] {
        self.own().map_or(&[], History::marks)
    }
}

impl Writer<'_> {
    /// Adds the edits of the index at this place, which is no view, and those of its views. The rows
    /// have marks, and there is a program for each of the head's indexes.
    pub fn settle(
        &self,
        head: &Head,
        (place, identity): (usize, &Identity),
        programs: &[&dyn Program],
        mut rows: TableRows,
        edits: &mut Edits,
    ) -> Result<()> {
        let (metadata, plan) = (&head.metadata, programs[place].plan());
        let (index, types) = (metadata.index_at(place), metadata.index_at(place).types());
        let unsettled = self.note_old_rows(head, place, &mut rows)?;
        let (mut held, mut cleared) = (Vec::new(), BTreeMap::new());
        let (added, after) = History::after(&plan.name, rows, &[], |pushed| {
            held = Finder { writer: self, head, place, plan, identity }.find(pushed)?;
            cleared = pushed.cleared().collect();
            Ok(held.iter().map(|held: &Held| held.versions.clone()).collect())
        })?;

        // The rows that have ended go through each view as they were, to find what it made of them.
        let (mut amended, mut ended) = (BTreeMap::<_, Amended>::new(), Vec::new());
        for (number, (before, after)) in held.iter().zip(&after).enumerate() {
            let (key, cleared) = (added.key(number).0, cleared.get(&number).copied());
            for ((was, is), bytes) in before.versions.iter().zip(after).zip(&before.bytes) {
                let row = StoredRow::new(bytes, &types)?;
                if was.mark != is.mark {
                    let rows = &mut amended.entry(key.to_vec()).or_default().rows;
                    rows.push((bytes.clone(), row.amended(&is.mark)));
                }
                if was.known < was.mark.until && is.mark.until < was.mark.until {
                    let (until, cleared) = (is.mark.until, cleared.unwrap_or(FOR_EVER));
                    ended.push(Ended { key, row, was: *was, until, cleared });
                }
            }
            cleared
                .into_iter()
                .for_each(|at| amended.entry(key.to_vec()).or_default().cleared = at);
        }
        let ended_rows = history_of(&ended, plan, &types)?;
        for view in metadata.views_of(place) {
            let (mut amended, own) = (BTreeMap::<_, Amended>::new(), metadata.index_at(view));
            // Only then are all the rows of one of its keys those of one key of the parent.
            let is_finer = index.shape.keys.keys().all(|key| own.shape.keys.contains_key(key));
            let (was, types) = (ended_rows.view(programs[view])?, own.types());
            for (key, timeline) in was.sorted_keys().into_iter().map(|number| was.key(number)) {
                let (of_key, encoded) = (
                    amended.entry(key.to_vec()).or_default(),
                    Encoded::new(timeline.versions(), own),
                );
                for (version, row) in timeline.versions().zip(encoded.rows(&types)?) {
                    let Ended { until, cleared, .. } = ended[version.mark.order as usize];
                    of_key
                        .rows
                        .push((row.bytes.to_vec(), row.amended(&Mark { until, ..Mark::PLAIN })));
                    of_key.cleared = of_key.cleared.min(if is_finer { cleared } else { FOR_EVER });
                }
            }
            let added = added.view(programs[view])?;
            let keys = if unsettled.is_empty() { Vec::new() } else { added.sorted_keys() };
            for (key, timeline) in keys.into_iter().map(|number| added.key(number)) {
                for version in timeline.versions().filter(|it| unsettled.contains(&it.mark.order)) {
                    amended.entry(key.to_vec()).or_default().unsettled = version.time;
                }
            }
            edits.0.insert(view, IndexEdits { added, amended });
        }
        edits.0.insert(place, IndexEdits { added, amended });
        Ok(())
    }

    /// Says which source rows each pushed row comes after, where the rows in the table can't.
    ///
    /// Returns the `order` of each row that may disagree with a version that has been dropped. History
    /// would then ignore it, so a view can neither take it nor do without it.
    fn note_old_rows(
        &self,
        head: &Head,
        place: usize,
        rows: &mut TableRows,
    ) -> Result<BTreeSet<u64>> {
        let (Head { state, metadata }, now) = (head, time::now());
        let horizon = metadata.horizon(place, state.trimmed);
        let kept_from = horizon.map_or(NEVER, |it| it.windows_start() + SECOND);
        let mut old = Vec::new();
        for (key, time, mark) in rows.marks_mut().filter(|(.., mark)| mark.follows == NEVER) {
            match mark.kind {
                RowKind::Deletion | RowKind::Correction => mark.follows = now,
                RowKind::Pushed | RowKind::Revising | RowKind::Repeating if time < kept_from => {
                    old.push((metadata.prefix(place).owned(key), time, mark));
                }
                _ => {}
            }
        }
        let mut unsettled = BTreeSet::new();
        if old.is_empty() {
            return Ok(unsettled);
        }
        // Such a row may repeat one that its key has dropped.
        let keys: Vec<_> = old.iter().map(|(key, ..)| &key[..]).collect();
        let dropped: Vec<_> = keys.iter().map(|_| AtomicI64::new(NEVER)).collect();
        self.backend.read(self.table, state.generation, &keys, &|at, view| {
            let ledger = Tree::open(view, state.generation, keys[at], &[])?.root.ledger;
            dropped[at].store(ledger.dropped_until, Relaxed);
            Ok(())
        })?;
        let forgotten = horizon.and_then(|it| it.expired_before()).unwrap_or(NEVER);
        for ((_, time, mark), dropped) in old.into_iter().zip(dropped) {
            if time - SECOND <= dropped.into_inner().max(forgotten) {
                mark.follows = metadata.source.map_or(NEVER, |(_, published)| published);
                let may_disagree = !mark.is_live || metadata.index_at(place).shape.known.is_some();
                unsettled.extend((mark.id != 0 && may_disagree).then_some(mark.order));
            }
        }
        Ok(unsettled)
    }
}

/// A row that held until the push, and what the push does to it.
struct Ended<'a> {
    key: &'a [u8],
    row: StoredRow<'a>,
    was: Version,
    until: i64,
    /// When all of its key's rows were deleted, if they were.
    cleared: i64,
}

/// The rows as they were. Each mark's `order` is the row's place among them.
fn history_of(ended: &[Ended<'_>], plan: &TablePlan, types: &[Type]) -> Result<History> {
    let mut columns = Batch { rows: ended.len(), ..Batch::new(types.iter().copied()) };
    for (at, column) in columns.columns.iter_mut().enumerate() {
        ended.iter().try_for_each(|ended| ended.row.copy(at, column))?;
    }
    let stamps = ended.iter().map(|Ended { key, was, .. }| (*key, was.time, was.known));
    let marks = ended.iter().zip(0..).map(|(ended, order)| Mark { order, ..ended.was.mark });
    let rows = TableRows::stamped(plan.shape.clone(), stamps, columns, marks.collect(), 0);
    History::new(&plan.name, rows.settled(), &[])
}
