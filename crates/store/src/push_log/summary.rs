//! What a file of a push log says of itself, so that a reader can pass over its rows.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use skewless_core::{Column, Type, Value};

use crate::RowKind;

/// The push's number.
pub(super) const PUSH: &str = "_skewless_push";
/// Null for a backfilled row.
pub const ARRIVAL: &str = "_skewless_arrival";
/// Bits that say what a row does to its event. Files of format 1 lack it.
pub const KIND: &str = "_skewless_kind";
/// The time of the latest source row that a row came after, if any. Files of format 1 lack it.
pub const FOLLOWS: &str = "_skewless_follows";
/// In a push's first row, the receipts of its idempotency keys. Files of format 1 lack it.
pub(super) const RECEIPTS: &str = "_skewless_receipts";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// The least and greatest value of each timestamp column that has any, [`ARRIVAL`] among them.
    pub times: BTreeMap<String, (i64, i64)>,
    /// The bits that are set in any row's [`KIND`].
    pub kinds: i64,
    /// How many of its pushes have receipts.
    pub receipts: usize,
    /// When its last push was written, or zero in format 1.
    pub written: i64,
}

impl Summary {
    pub fn has_deletions(&self) -> bool {
        matches!(RowKind::Deletion.code(), Value::Int(bit) if self.kinds & bit != 0)
    }

    /// Takes in some values of the column of this name.
    pub fn add(&mut self, name: &str, column: &Column) {
        let numbers = || {
            column.iter().filter_map(|value| match value {
                Value::Int(number) | Value::Timestamp(number) => Some(number),
                _ => None,
            })
        };
        match name {
            KIND => self.kinds = numbers().fold(self.kinds, |all, kind| all | kind),
            RECEIPTS => self.receipts += column.valid().iter().filter(|valid| **valid).count(),
            _ if column.ty() == Type::Timestamp => {
                if let Some(bounds) = numbers().min().zip(numbers().max()) {
                    self.widen(name, bounds);
                }
            }
            _ => {}
        }
    }

    pub(super) fn merge(mut self, other: Summary) -> Summary {
        other.times.iter().for_each(|(name, bounds)| self.widen(name, *bounds));
        self.kinds |= other.kinds;
        self.receipts += other.receipts;
        self.written = self.written.max(other.written);
        self
    }

    pub(super) fn widen(&mut self, name: &str, (least, greatest): (i64, i64)) {
        let bounds = self.times.entry(name.to_owned()).or_insert((least, greatest));
        *bounds = (bounds.0.min(least), bounds.1.max(greatest));
    }
}
