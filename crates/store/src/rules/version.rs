//! What the rules on events need to know of a row.

use serde::{Deserialize, Serialize};
use skewless_core::Value;

/// The end of a row that nothing has revised or deleted.
pub const FOR_EVER: i64 = i64::MAX;
/// Before every time. A row that ends then never held.
pub const NEVER: i64 = i64::MIN;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum RowKind {
    Source,
    Pushed,
    /// Pushed before there were revisions. Servers passed over it if its event had come already.
    Unrevising,
    /// It was a revision when it was pushed, and stays one whichever columns are compared later.
    Revising,
    /// The same for a repeat.
    Repeating,
    Correction,
    /// Its known time is its arrival, or [`NEVER`] if it holds for all times.
    Deletion,
}

impl RowKind {
    /// The code of a deletion that names an `id`. A shape of the table that has none passes over it.
    pub const DELETION_BY_ID: Value<'static> = Value::Int(5);

    /// As the push log has it.
    pub fn code(self) -> Value<'static> {
        match self {
            RowKind::Source | RowKind::Unrevising => Value::Null,
            RowKind::Pushed => Value::Int(0),
            RowKind::Deletion => Value::Int(1),
            RowKind::Correction => Value::Int(2),
            RowKind::Revising => Value::Int(8),
            RowKind::Repeating => Value::Int(16),
        }
    }

    pub fn of_pushed(code: Value<'_>) -> RowKind {
        use RowKind::{Correction, Deletion, Pushed, Repeating, Revising};
        let kinds = [Pushed, Deletion, Correction, Revising, Repeating];
        let code = if code == RowKind::DELETION_BY_ID { RowKind::Deletion.code() } else { code };
        kinds.into_iter().find(|kind| kind.code() == code).unwrap_or(RowKind::Unrevising)
    }
}

/// Where a row came from, and what became of it. Only a table whose rows may repeat needs these.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    pub kind: RowKind,
    pub verdict: Verdict,
    pub is_live: bool,
    /// Whether `where` leaves it out. It is still a version of its event.
    pub is_filtered: bool,
    /// Whether a live push has repeated it, if it is a source row with no `id`.
    pub is_paired: bool,
    /// A hash of its `id`, or zero if it has none.
    pub id: u64,
    /// A hash of its columns.
    pub values: u64,
    /// The same, had it been pushed before the table's newer columns were declared.
    pub older_values: u64,
    /// Its `known` column, or else its time.
    pub stamp: i64,
    /// For a pushed row, the latest stamp of the source rows that it came after, or [`NEVER`].
    pub follows: i64,
    /// When it stops holding.
    pub until: i64,
    /// Greater for a row that was written later.
    pub order: u64,
}

impl Mark {
    /// Of a source row with no `id`.
    pub const PLAIN: Mark = Mark {
        kind: RowKind::Source,
        verdict: Verdict::First,
        is_live: false,
        is_filtered: false,
        is_paired: false,
        id: 0,
        values: 0,
        older_values: 0,
        stamp: 0,
        follows: NEVER,
        until: FOR_EVER,
        order: 0,
    };
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Verdict {
    First,
    Revision,
    Repeat,
    /// It has other values than its event, but is known no later. The first stands.
    Disagreement,
    Deletion,
}

impl Verdict {
    pub fn is_version(self) -> bool {
        matches!(self, Verdict::First | Verdict::Revision)
    }
}

/// A row that may be a version of an event.
#[derive(Clone, Copy)]
pub(crate) struct Version {
    pub time: i64,
    pub known: i64,
    pub mark: Mark,
    /// The caller's own number for it.
    pub row: u32,
    /// Whether it was settled earlier, and is in the online table.
    pub is_held: bool,
}
