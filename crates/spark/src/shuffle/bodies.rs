//! What the bodies of messages hold. [`Content`](super::Content) says which holds what.

use serde::{Deserialize, Serialize};
use skewless_core::Result;

use super::message::Message;
use super::wire;

/// One row of a table.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct ShuffledRow<'a> {
    #[serde(with = "wire::whole")]
    pub key: &'a [u8],
    pub time: i64,
    pub known: i64,
    /// When it was revised or deleted, once that is settled.
    pub until: Option<i64>,
    pub is_pushed: bool,
    /// Sorts as the rows were written. Rows of a frame may be equal in it.
    #[serde(with = "wire::whole")]
    pub order: &'a [u8],
    #[serde(with = "wire::whole")]
    pub values: &'a [u8],
}

impl<'a> ShuffledRow<'a> {
    /// Its place in the written order: the source's rows, and then those pushed.
    pub fn written(&self) -> (bool, &'a [u8]) {
        (self.is_pushed, self.order)
    }

    /// No answer for an earlier time depends on the row.
    pub fn counts_from(&self) -> i64 {
        self.time.max(self.known)
    }
}

pub(crate) fn in_written_order(messages: &[Message]) -> Result<Vec<ShuffledRow<'_>>> {
    let mut rows: Vec<ShuffledRow<'_>> = Vec::new();
    for message in messages {
        rows.extend(wire::read_all::<ShuffledRow<'_>>(&message.body)?);
    }
    rows.sort_by_key(ShuffledRow::written);
    Ok(rows)
}

/// Whose questions these are.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Asker {
    /// The id of the input block, to which the answers are addressed.
    pub block: i64,
    pub lookup: usize,
}
