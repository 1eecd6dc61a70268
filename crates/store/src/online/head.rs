//! A table's head: the one record that says what the table holds, and which generation is current.

use serde::{Deserialize, Serialize};
use skewless_core::plan::Summary;
use skewless_core::{Error, Kind, Result};

use super::index::{Index, MOST_INDEXES, Prefix};
use crate::rules::Horizon;

/// Far beyond any time less any `keep`, and small enough that a few can be added or subtracted.
const MOST_MICROS: u64 = 1 << 60;

/// The version of heads, nodes and rows together. Format 1 is a part of format 2.
const FORMAT: i64 = 2;

#[derive(Clone, Debug, PartialEq)]
pub struct Head {
    pub state: TableState,
    pub metadata: TableMetadata,
}

/// The part of a head that each commit compares and swaps. It has a fixed size, and comes first.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TableState {
    /// Each publish writes a new one.
    pub generation: u64,
    /// The history whose pushed rows the table holds, or zero.
    pub history: u64,
    /// The number of the last push that it holds.
    pub pushes: u64,
    /// When that push arrived.
    pub arrival: i64,
    /// The greatest time of any row, as far as it counts towards freshness.
    pub newest: i64,
    /// The earliest request time that the last trim kept rows for, in the index with the least `keep`.
    pub trimmed: i64,
    pub is_empty: bool,
}

/// The part of a head that is fixed for a generation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TableMetadata {
    /// The table itself, as it was defined.
    #[serde(flatten)]
    pub table: Index,
    /// The indexes before it: views, and then earlier shapes of the table.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub others: Vec<Index>,
    /// How many keys were published, unless an earlier release did that.
    #[serde(default)]
    pub keys: Option<usize>,
    /// How many rows its source then had, and when the last of them was known.
    #[serde(default)]
    pub source: Option<(usize, i64)>,
    /// Some times of the rows that were in the future when they were published, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub upcoming: Vec<i64>,
    /// How long history keeps the table's pushed rows, if not for ever.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retain: Option<i64>,
    /// Earlier releases write none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub edition: Option<Edition>,
}

/// A generation's place among those that have replaced each other in one store.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Edition {
    /// The first of those generations.
    pub series: u64,
    /// When it was published. It rises within a series, whatever the clocks say.
    pub number: i64,
}

/// How much of which push log a table holds.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct LogPosition {
    /// The history's id, or zero if none has claimed the table.
    pub history: u64,
    /// The number of the last push.
    pub pushes: u64,
    /// When the last live push arrived.
    pub arrival: i64,
}

impl TableMetadata {
    pub fn indexes(&self) -> impl DoubleEndedIterator<Item = &Index> + Clone {
        self.others.iter().chain([&self.table])
    }

    pub fn index_at(&self, place: usize) -> &Index {
        self.others.get(place).unwrap_or(&self.table)
    }

    pub(super) fn prefix(&self, place: usize) -> Prefix {
        Prefix::new(place, self.others.len() + 1)
    }

    /// The places of the views of the index at this place.
    pub fn views_of(&self, place: usize) -> impl Iterator<Item = usize> {
        (0..self.others.len()).filter(move |&view| self.others[view].parent == Some(place))
    }

    /// `None` if nothing is ever dropped.
    pub(super) fn least_keep(&self) -> Option<i64> {
        let timed = self.indexes().filter(|index| index.shape.time.is_some());
        timed.filter_map(|index| index.retention.keep).min()
    }

    /// What the index at this place must answer after a trim to `trimmed`, unless that is everything.
    pub(super) fn horizon(&self, place: usize, trimmed: i64) -> Option<Horizon<'_>> {
        self.index_at(place).retention.horizon(trimmed + self.least_keep()?)
    }

    fn is_sound(&self) -> bool {
        let is_sound = |Index { shape, summarised, retention, parent, .. }: &Index| {
            let spans =
                [retention.keep, Some(retention.reach), retention.ttl].into_iter().flatten();
            let filters = retention.newest.iter().filter_map(|newest| newest.filter);
            summarised
                .iter()
                .map(|it| it.column())
                .chain(filters)
                .all(|it| it < shape.columns.len())
                && !summarised
                    .iter()
                    .any(|it| matches!(it, Summary::Decayed { half_life: ..=0, .. }))
                && retention.newest.iter().all(|newest| u32::try_from(newest.rows).is_ok())
                && spans.clone().all(|span| span.cast_unsigned() < MOST_MICROS)
                && parent.is_none_or(|parent| {
                    parent <= self.others.len() && self.index_at(parent).parent.is_none()
                })
        };
        self.others.len() < MOST_INDEXES && self.indexes().all(is_sound)
    }
}

impl TableState {
    pub const BYTES: usize = 64;

    /// Reads the start of a head.
    #[inline]
    pub fn decode(bytes: &[u8]) -> Result<TableState> {
        let words = bytes.as_chunks().0.first_chunk().ok_or_else(damaged)?;
        let [format, generation, history, pushes, arrival, newest, trimmed, is_empty] =
            words.map(i64::from_le_bytes);
        if !(1..=FORMAT).contains(&format) {
            let message = format!(
                "the online store is in format {format}, and this release reads formats up to {FORMAT}"
            );
            return Err(Error::new(Kind::Unavailable, message).hint("upgrade Skewless"));
        }
        if [newest, trimmed].iter().any(|time| time.unsigned_abs() >= MOST_MICROS) {
            return Err(damaged());
        }
        let [generation, history, pushes] = [generation, history, pushes].map(i64::cast_unsigned);
        Ok(TableState {
            generation,
            history,
            pushes,
            arrival,
            newest,
            trimmed,
            is_empty: is_empty == 1,
        })
    }

    pub fn encode(&self) -> Vec<u8> {
        let [generation, history, pushes] =
            [self.generation, self.history, self.pushes].map(u64::cast_signed);
        let words = [
            FORMAT,
            generation,
            history,
            pushes,
            self.arrival,
            self.newest,
            self.trimmed,
            self.is_empty.into(),
        ];
        words.map(i64::to_le_bytes).concat()
    }
}

/// A publish reads the head to learn whose rows it would replace, so it can't mend this.
#[cold]
fn damaged() -> Error {
    Error::new(Kind::Unavailable, "the online store holds a damaged head").hint(
        "delete the embedded store's folder, or the table's `head` key, and run `skewless publish`",
    )
}

impl Head {
    pub fn decode(bytes: &[u8]) -> Result<Head> {
        let state = TableState::decode(bytes)?;
        let metadata: TableMetadata =
            serde_json::from_slice(&bytes[TableState::BYTES..]).map_err(|_| damaged())?;
        if metadata.is_sound() { Ok(Head { state, metadata }) } else { Err(damaged()) }
    }

    pub fn edition(&self) -> Edition {
        self.metadata.edition.unwrap_or(Edition { series: self.state.generation, number: 0 })
    }

    /// Whether pushes can be replayed into some shards while others have them already. A view's
    /// changes are worked out from other keys as they were before the push.
    pub fn is_replayable_in_parts(&self) -> bool {
        self.metadata.indexes().all(|index| index.parent.is_none())
    }

    pub fn position(&self) -> LogPosition {
        let TableState { history, pushes, arrival, .. } = self.state;
        LogPosition { history, pushes, arrival }
    }

    pub fn encode(&self) -> Vec<u8> {
        let mut bytes = self.state.encode();
        serde_json::to_writer(&mut bytes, &self.metadata).expect("metadata is plain data");
        bytes
    }
}
