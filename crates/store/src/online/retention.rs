//! How much of a table the online store holds.

use serde::{Deserialize, Serialize};
use skewless_core::time;

use crate::rules::Horizon;

/// A publish writes this in the table's head, and every trim goes by that.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Retention {
    /// How far before the newest row a request's time may be. `None` keeps everything.
    pub keep: Option<i64>,
    /// How far back the longest window looks.
    pub reach: i64,
}

impl Retention {
    /// What a table with this `newest` event time must still answer, unless that is everything.
    pub(super) fn horizon(self, newest: i64) -> Option<Horizon> {
        self.keep.map(|keep| Horizon { floor: newest.min(time::now()) - keep, reach: self.reach })
    }

    /// Looking at every key is worth it once a good share of what is kept has aged out.
    pub(super) fn horizon_if_due(self, newest: i64, trimmed: i64) -> Option<Horizon> {
        let (kept, horizon) = (self.keep? + self.reach, self.horizon(newest)?);
        (horizon.floor - trimmed > kept / 8).then_some(horizon)
    }
}
