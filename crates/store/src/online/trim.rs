//! Drops the rows, and the keys, that have aged out of a table.

use skewless_core::{Result, time};

use super::backend::{Commit, View};
use super::edit::Edit;
use super::node::Node;
use super::row::StoredRow;
use super::spared::{Spared, Trimming};
use super::tree::Tree;
use super::{Head, Writer};
use crate::rules::{FOR_EVER, Row};

/// So that pushes get in between the steps of a long trim.
const KEYS_A_STEP: usize = 10_000;

/// A step of a trim, to be run on the table's head as it then is.
pub type TrimStep<'a> = &'a dyn Fn(Head) -> Result<()>;

impl Head {
    /// What to trim to, once a good share of what is kept has aged out. Until then, looking at every
    /// key isn't worth it.
    fn trim_due(&self) -> Option<i64> {
        let trimmed = self.state.newest.min(time::now()) - self.metadata.least_keep()?;
        let spans = self.metadata.indexes().filter_map(|index| index.retention.span());
        (trimmed - self.state.trimmed > spans.min()? / 8).then_some(trimmed)
    }
}

impl Writer<'_> {
    /// Trims the table of this head, if that is due. `take` runs each step in its turn among the writers.
    pub fn trim(
        &self,
        head: &Head,
        mut take: impl FnMut(TrimStep<'_>) -> Result<()>,
    ) -> Result<()> {
        let Some(trimmed) = head.trim_due() else { return Ok(()) };
        let (Head { state, metadata }, spared) = (head, Spared::default());
        let mut step = |trimming: Option<(usize, &Trimming<'_>)>, keys: &[Vec<u8>]| {
            take(&|mut now: Head| {
                // A publish, or a later trim, has taken over.
                if now.state.generation != state.generation || now.state.trimmed > trimmed {
                    return Ok(());
                }
                let expected = Some(now.state);
                now.state.trimmed = trimmed;
                let edit = |at: usize, view: &dyn View| {
                    let (place, trimming) = trimming.expect("a step with keys has an index");
                    let (index, key) = (metadata.index_at(place), &keys[at]);
                    let (types, mut summariser) = (index.types(), index.summariser());
                    let tree = Tree::open(view, state.generation, key, &types)?;
                    let cut =
                        trimming.cut(metadata.prefix(place).strip(key).unwrap_or(key), &tree)?;
                    if let Some(start) = trimming.parent_start() {
                        trimming.spare(&tree.rows(cut.time..=start - 1)?, &spared)?;
                    }
                    Edit::new(&tree, &mut summariser, cut).apply(&[])
                };
                let keys: Vec<_> = keys.iter().map(Vec::as_slice).collect();
                let table = self.table;
                self.backend.commit(Commit {
                    table,
                    expected,
                    head: &now,
                    keys: &keys,
                    leading: 0,
                    edit: &edit,
                })
            })
        };
        // Readers learn of it first, since a key that goes leaves nothing to say that it was there.
        step(None, &[])?;
        let trimmings = |place| spared.trimming(metadata, place, trimmed);
        let outlines: Vec<_> = (0..=metadata.others.len()).map(trimmings).collect();
        let wanted = |key: &[u8], root: &[u8]| {
            let place =
                if outlines.len() == 1 { 0 } else { key.first().map_or(0, |&place| place.into()) };
            outlines
                .get(place)
                .is_some_and(|trimming| has_old_rows(root, trimming).unwrap_or(false))
        };
        let mut keys = self.backend.keys(self.table, state.generation, &wanted)?;
        keys.sort_unstable();
        keys.dedup();
        for keys in keys.chunk_by(|a, b| outlines.len() == 1 || a[0] == b[0]) {
            let place = if outlines.len() == 1 { 0 } else { keys[0][0].into() };
            let trimming = trimmings(place);
            keys.chunks(KEYS_A_STEP).try_for_each(|keys| step(Some((place, &trimming)), keys))?;
        }
        Ok(())
    }
}

/// Whether a key may have rows to drop, or rows that its parent must be asked to keep.
fn has_old_rows(root: &[u8], trimming: &Trimming<'_>) -> Result<bool> {
    let (Some(horizon), root) = (trimming.horizon, Node::new(root, &[])?) else { return Ok(false) };
    let (oldest, are_last_rows) = match (root.children().next(), root.rows().next().transpose()?) {
        (Some(child), _) => (child?.first.0, false),
        (None, Some(row)) => {
            let holds = |row: Result<StoredRow<'_>>| row.is_ok_and(|row| row.until() == FOR_EVER);
            (row.time(), root.rows().len() <= 1 + horizon.spare && root.rows().all(holds))
        }
        (None, None) => (root.ledger.dropped_until, true),
    };
    let start = match are_last_rows {
        true => horizon.expired_before().max(trimming.parent_start()),
        false => Some(horizon.windows_start()),
    };
    Ok(start.is_some_and(|start| oldest < start))
}
