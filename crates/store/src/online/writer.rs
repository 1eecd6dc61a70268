//! Commits pushed rows to one table of the online store, and switches it to a new generation.

use skewless_core::Result;

use super::backend::{Commit, View, Writer};
use super::edit::{Cut, Edit};
use super::edits::{Amended, Edits};
use super::encoded::Encoded;
use super::freshness::newest_after_push;
use super::row::StoredRow;
use super::tree::Tree;
use super::{Head, LogPosition, Staged, TableState};
use crate::rules::{FOR_EVER, NEVER};

/// Each push numbers a key's nodes afresh, so that a key which was removed reuses no number.
const NODE_BITS: u32 = 16;

/// A key that a commit changes.
struct Touched<'e> {
    stored: Vec<u8>,
    place: usize,
    /// Its number among the added rows' keys.
    added: Option<usize>,
    amended: Option<&'e Amended>,
}

impl Writer<'_> {
    /// Makes the edits of the pushes from `head` up to `position`, and returns the new head.
    pub fn advance(&self, head: Head, position: LogPosition, edits: &Edits) -> Result<Head> {
        self.commit(Some(head.state), head, position, edits)
    }

    /// Puts a staged generation in place of the `current` one, with the edits of the pushes that it
    /// lacks up to `position`.
    pub fn switch(
        &self,
        current: Option<&Head>,
        staged: &Staged,
        position: LogPosition,
        edits: &Edits,
    ) -> Result<Head> {
        self.commit(current.map(|head| head.state), staged.head.clone(), position, edits)
    }

    fn commit(
        &self,
        expected: Option<TableState>,
        mut head: Head,
        LogPosition { history, pushes, arrival }: LogPosition,
        edits: &Edits,
    ) -> Result<Head> {
        head.state = TableState { history, pushes, arrival, ..head.state };
        let own = edits.own();
        head.state.newest =
            newest_after_push(head.state.newest, own.iter().flat_map(|own| own.times()));
        head.state.is_empty &= own.is_none_or(|own| own.rows() == 0);
        let (metadata, touched) = (&head.metadata, touched(&head, edits));
        let types: Vec<_> = metadata.indexes().map(|index| index.types()).collect();
        let edit = |at: usize, view: &dyn View| {
            let Touched { ref stored, place, added, amended } = touched[at];
            let (index, types) = (metadata.index_at(place), &types[place]);
            let added = added.map(|number| edits.0[&place].added.key(number).1);
            let encoded =
                Encoded::new(added.iter().flat_map(|timeline| timeline.versions()), index);
            let (tree, mut summariser) =
                (Tree::open(view, head.state.generation, stored, types)?, index.summariser());
            let mut edit = Edit::new(&tree, &mut summariser, Cut::NONE);
            edit.first_node = pushes << NODE_BITS;
            edit.takes_any_row = metadata.views_of(place).next().is_some();
            if let Some(Amended { rows, cleared, unsettled }) = amended {
                let rows =
                    rows.iter().map(|(old, new)| Ok((&old[..], StoredRow::new(new, types)?)));
                edit.amend(rows.collect::<Result<Vec<_>>>()?.into_iter());
                edit.ledger.dropped_ended = edit.ledger.dropped_ended.min(*cleared);
                if *unsettled != NEVER {
                    edit.ledger.note_dropped(*unsettled, FOR_EVER);
                }
            }
            edit.apply(&encoded.rows(types)?)
        };
        let keys: Vec<_> = touched.iter().map(|key| &key.stored[..]).collect();
        let leading = touched.partition_point(|key| metadata.index_at(key.place).parent.is_some());
        let table = self.table;
        self.backend.commit(Commit {
            table,
            expected,
            head: &head,
            keys: &keys,
            leading,
            edit: &edit,
        })?;
        Ok(head)
    }
}

/// Sorted.
fn touched<'e>(head: &Head, edits: &'e Edits) -> Vec<Touched<'e>> {
    let mut touched = Vec::new();
    for (&place, edits) in &edits.0 {
        let (prefix, first) = (head.metadata.prefix(place), touched.len());
        let key = |key: &[u8], added| Touched {
            stored: prefix.owned(key),
            place,
            added,
            amended: edits.amended.get(key),
        };
        for number in edits.added.sorted_keys() {
            let (own, timeline) = edits.added.key(number);
            touched.extend(timeline.versions().next().map(|_| key(own, Some(number))));
        }
        if !edits.amended.is_empty() {
            touched.extend(edits.amended.keys().map(|own| key(own, None)));
            touched[first..].sort_by(|a, b| a.stored.cmp(&b.stored));
        }
    }
    touched.dedup_by(|later, earlier| later.stored == earlier.stored);
    touched
}
