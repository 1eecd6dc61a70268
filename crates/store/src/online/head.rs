//! A table's head: the one record that says what the table holds, and which generation is current.

use serde::{Deserialize, Serialize};
use skewless_core::plan::Shape;
use skewless_core::{Error, Kind, Result, Type};

use super::Retention;

/// Far beyond any time less any `keep`, and small enough that a few can be added or subtracted.
const MOST_MICROS: u64 = 1 << 61;

/// The version of heads, nodes and rows together.
const FORMAT: i64 = 1;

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
    /// The floor that old rows were last dropped for.
    pub trimmed: i64,
    pub is_empty: bool,
}

/// The part of a head that is fixed for a generation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TableMetadata {
    pub shape: Shape,
    /// The columns that spans summarise.
    pub summarised: Vec<usize>,
    /// How many keys were published, unless an earlier release did that.
    #[serde(default)]
    pub keys: Option<usize>,
    /// How many rows its source then had, and when the last of them was known.
    #[serde(default)]
    pub source: Option<(usize, i64)>,
    /// Whether the rows are daily totals, which backfills must then be taken for too.
    #[serde(default)]
    pub is_daily: bool,
    /// Some times of the rows that were in the future when they were published, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub upcoming: Vec<i64>,
    /// Earlier releases write none, and drop it when they write the head of an embedded table.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) retention: Option<Retention>,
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
    pub(super) fn types(&self) -> Vec<Type> {
        self.shape.columns.iter().map(|column| column.ty).collect()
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
        if format != FORMAT {
            let message = format!(
                "the online store is in format {format}, and this release reads format {FORMAT}"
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
        if metadata.summarised.iter().any(|&column| column >= metadata.shape.columns.len()) {
            return Err(damaged());
        }
        let Retention { keep, reach } = metadata.retention.unwrap_or_default();
        if [keep.unwrap_or(0), reach].iter().any(|span| span.cast_unsigned() >= MOST_MICROS) {
            return Err(damaged());
        }
        Ok(Head { state, metadata })
    }

    pub fn position(&self) -> LogPosition {
        let TableState { history, pushes, arrival, .. } = self.state;
        LogPosition { history, pushes, arrival }
    }

    /// Whether enough has aged out to be worth a trim that also spares windows of this `reach`.
    pub fn is_trim_due(&self, reach: i64) -> bool {
        self.retention(reach).horizon_if_due(self.state.newest, self.state.trimmed).is_some()
    }

    /// The `keep` that it is trimmed by. `None` keeps everything.
    pub fn keep(&self) -> Option<i64> {
        self.retention(0).keep
    }

    /// The published retention, extended to `reach`. A head that states none keeps everything.
    pub(super) fn retention(&self, reach: i64) -> Retention {
        let published = self.metadata.retention.unwrap_or_default();
        Retention { reach: published.reach.max(reach), ..published }
    }

    pub fn encode(&self) -> Vec<u8> {
        let mut bytes = self.state.encode();
        serde_json::to_writer(&mut bytes, &self.metadata).expect("metadata is plain data");
        bytes
    }
}
