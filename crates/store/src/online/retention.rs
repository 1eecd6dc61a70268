//! How much of a table the online store holds.

use serde::{Deserialize, Serialize};
use skewless_core::plan::{Lookup, Selection};
use skewless_core::time::Duration;

use crate::rules::Horizon;

/// A publish writes this in the table's head for each index, and every trim goes by that.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Retention {
    /// How far before the newest row a request's time may be. `None` keeps everything.
    pub keep: Option<i64>,
    /// How far back the longest window looks.
    pub reach: i64,
    /// The longest `ttl`. Without one, a quiet key keeps its last row for ever.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ttl: Option<i64>,
    /// How many rows a quiet key keeps before its last, in case that is revised away or deleted.
    #[serde(default)]
    pub spare: u8,
}

impl Retention {
    /// What must still be answered while `newest` is the newest event time, unless that is everything.
    pub(super) fn horizon(self, newest: i64) -> Option<Horizon> {
        let Retention { keep, reach, ttl, spare } = self;
        keep.map(|keep| Horizon { floor: newest - keep, reach, ttl, spare: spare.into() })
    }

    /// How far before the newest row any but a quiet key's last row is kept. `None` is for ever.
    pub fn span(self) -> Option<i64> {
        Some(self.keep? + self.reach.max(self.ttl.unwrap_or(0)))
    }

    /// Says what a lookup needs that this doesn't keep.
    pub(super) fn check_covers(
        self,
        lookup: &Lookup,
        selections: &[Selection],
    ) -> Result<(), String> {
        let (reach, kept) = (Selection::reach(selections), self.ttl.map(|ttl| ttl.max(self.reach)));
        match (self.keep, kept) {
            (None, _) => Ok(()),
            _ if reach > self.reach => Err(format!(
                "its windows look back {}, and it was published for {}",
                Duration(reach),
                Duration(self.reach)
            )),
            (_, Some(kept)) if lookup.reads_row() && lookup.ttl.is_none_or(|ttl| ttl > kept) => {
                Err(format!(
                    "it was published to drop the rows that are over {} old",
                    Duration(kept)
                ))
            }
            _ => Ok(()),
        }
    }
}
