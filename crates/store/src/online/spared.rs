//! The old rows that a table must keep for its views' sake.
//!
//! A view's quiet key keeps its last row, however old. If that row is revised or deleted, only the
//! parent can say which key of the view it is under. So the parent keeps it too.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use skewless_core::Result;
use skewless_core::key::Keys;

use super::TableMetadata;
use super::edit::Cut;
use super::row::StoredRow;
use crate::rules::{Horizon, NEVER, Row, Timeline};

/// By the place of their index and their key: some rows' times.
type Times = BTreeMap<(usize, Vec<u8>), Vec<i64>>;

/// Views add to it from several threads, before their parents are cut.
#[derive(Default)]
pub(super) struct Spared(Mutex<Times>);

/// One index's part in a trim.
pub(super) struct Trimming<'m> {
    metadata: &'m TableMetadata,
    place: usize,
    pub horizon: Option<Horizon<'m>>,
    /// For a view: its parent's place, and the time before which that keeps only what it must.
    parent: Option<(usize, i64)>,
    spared: BTreeMap<Vec<u8>, Vec<i64>>,
}

impl Spared {
    /// For the index at this place, once its views are done.
    pub fn trimming<'m>(
        &self,
        metadata: &'m TableMetadata,
        place: usize,
        trimmed: i64,
    ) -> Trimming<'m> {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let own = all.extract_if(.., |(of, _), _| *of == place).map(|((_, key), mut times)| {
            times.sort_unstable();
            (key, times)
        });
        let start = |parent| Some((parent, metadata.horizon(parent, trimmed)?.windows_start()));
        let parent = metadata.index_at(place).parent.and_then(start);
        Trimming {
            metadata,
            place,
            horizon: metadata.horizon(place, trimmed),
            parent,
            spared: own.collect(),
        }
    }
}

impl Trimming<'_> {
    pub fn cut<'a>(&self, key: &[u8], timeline: &impl Timeline<'a>) -> Result<Cut<'_>> {
        let Some(horizon) = self.horizon else { return Ok(Cut::NONE) };
        let has_views = self.metadata.views_of(self.place).next().is_some();
        Ok(Cut {
            time: horizon.cut(timeline)?,
            spared: self.spared.get(key).map_or(&[], Vec::as_slice),
            // A row that was pushed after the views were looked at is not among the spared.
            spared_after: if has_views { horizon.floor } else { i64::MAX },
            expired_before: horizon.expired_before().unwrap_or(NEVER),
        })
    }

    /// If this is a view, its rows before this time are kept only if it asks.
    pub fn parent_start(&self) -> Option<i64> {
        self.parent.map(|(_, start)| start)
    }

    /// Asks the parent to keep these rows, which are in order, if it otherwise wouldn't.
    pub fn spare(&self, rows: &[StoredRow<'_>], spared: &Spared) -> Result<()> {
        let Some((parent, start)) = self.parent else { return Ok(()) };
        let shape = &self.metadata.index_at(self.place).shape;
        for row in rows.iter().take_while(|row| row.time() < start) {
            let columns = self
                .metadata
                .index_at(parent)
                .shape
                .keys
                .keys()
                .filter_map(|key| shape.column(key));
            let mut key = Keys::default();
            key.push(columns.map(|column| row.scalar(column)).collect::<Result<Vec<_>>>()?);
            let mut all = spared.0.lock().unwrap_or_else(PoisonError::into_inner);
            all.entry((parent, key.get(0).unwrap_or_default().to_vec()))
                .or_default()
                .push(row.time());
        }
        Ok(())
    }
}
