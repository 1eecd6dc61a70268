//! A table's head: the one record that says what the table holds, and which generation is current.

use serde::{Deserialize, Serialize};
use skewless_core::plan::Shape;
use skewless_core::{Error, Kind, Result, Type};

/// The version of heads, nodes and rows together.
const FORMAT: i64 = 1;

#[derive(Clone, Debug, PartialEq)]
pub struct Head {
    pub state: TableState,
    pub metadata: TableMetadata,
}

/// The part of a head that pushes move. It has a fixed size, and comes first.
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
        // Far beyond any time less any `keep`, and small enough to subtract from one another.
        if [newest, trimmed].iter().any(|time| time.unsigned_abs() >= 1 << 61) {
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
        Ok(Head { state, metadata })
    }

    pub fn encode(&self) -> Vec<u8> {
        let mut bytes = self.state.encode();
        serde_json::to_writer(&mut bytes, &self.metadata).expect("metadata is plain data");
        bytes
    }
}
