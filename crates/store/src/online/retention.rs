//! How much of a table the online store holds.

use serde::{Deserialize, Serialize};
use skewless_core::plan::{Lookup, NewestRows, Selection};
use skewless_core::time::{ALL_TIME, Duration};

use crate::rules::Horizon;

/// A publish writes this in the table's head for each index, and every trim goes by that.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Retention {
    /// How far before the newest row a request's time may be. `None` keeps everything.
    pub keep: Option<i64>,
    /// How far back the longest window looks.
    pub reach: i64,
    /// The longest `ttl`. Without one, a quiet key keeps its last row for ever.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ttl: Option<i64>,
    /// How many rows a quiet key keeps before those it needs, in case they are revised away or deleted.
    #[serde(default)]
    pub spare: u8,
    /// What windows with no `over` need of each key's older rows.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub newest: Vec<NewestRows>,
}

impl Retention {
    /// What must still be answered while `latest` is the newest event time, unless that is everything.
    pub(super) fn horizon(&self, latest: i64) -> Option<Horizon<'_>> {
        let Retention { keep, reach, ttl, spare, ref newest } = *self;
        keep.map(|keep| Horizon { floor: latest - keep, reach, ttl, spare: spare.into(), newest })
    }

    /// Whether, of the rows before some time, it needs at most each key's last.
    pub fn forgets(&self) -> bool {
        self.keep.is_some() && self.reach < ALL_TIME && self.newest.is_empty()
    }

    /// How far before the newest row any but a quiet key's last row is kept. `None` is for ever.
    pub fn span(&self) -> Option<i64> {
        Some(self.keep? + self.reach.max(self.ttl.unwrap_or(0)))
    }

    /// Says what a lookup needs that this doesn't keep.
    pub(super) fn check_covers(
        &self,
        lookup: &Lookup,
        selections: &[Selection],
    ) -> Result<(), String> {
        let ((reach, newest), kept) =
            (Selection::needs(selections), self.ttl.map(|ttl| ttl.max(self.reach)));
        let is_kept = |needed: &&NewestRows| {
            self.newest.iter().any(|kept| kept.filter == needed.filter && kept.rows >= needed.rows)
        };
        let lacking = newest.iter().find(|needed| !is_kept(needed));
        match (self.keep, kept) {
            (None, _) => Ok(()),
            _ if self.reach >= ALL_TIME => Ok(()),
            _ if reach >= ALL_TIME => {
                Err("a window needs all its rows, and it was published to drop old ones".into())
            }
            _ if let Some(NewestRows { rows, .. }) = lacking => Err(format!(
                "a window needs a key's newest {rows} rows, and it wasn't published to keep those"
            )),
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
