//! The least that an online table must hold: what it has been seen to hold, and what history says.

use std::collections::BTreeMap;

use skewless_core::Error;
use skewless_store::online::{Edition, TableState};

use crate::editions::{Editions, gone_back};
use crate::ownership::pushes_between;

#[derive(Default)]
pub(super) struct Expected {
    /// For each series that has been seen, the least number that may be served.
    numbers: BTreeMap<u64, i64>,
    /// The latest edition that has been seen, and the most pushes that it is known to have had.
    edition: Option<Edition>,
    pub pushes: u64,
}

/// What is wrong with an online table.
pub(super) enum Fault {
    /// The push log can put it right.
    LacksPushes(String),
    NeedsPublish(Error),
}

impl Expected {
    /// Compares a head with what came before it, and expects no less from now on. `logged` is the number
    /// of a push that was acknowledged before the head was read, or zero.
    pub fn compare(
        &mut self,
        table: &str,
        (state, edition): (TableState, Edition),
        editions: &Editions,
        logged: u64,
    ) -> Option<Fault> {
        let least = self.numbers.entry(edition.series).or_default();
        *least = edition.number.max(editions.latest(table, edition.series)).max(*least);
        if edition.number < *least {
            return Some(Fault::NeedsPublish(gone_back(table, *least)));
        }
        // A publish may hold fewer pushes than the one before it, if it accepted their loss.
        if let Some(earlier) = self.edition.replace(edition).filter(|earlier| *earlier != edition) {
            self.pushes = 0;
            let least = self.numbers.entry(earlier.series).or_default();
            *least = edition.number.max(earlier.number + 1).max(*least);
        }
        self.pushes = self.pushes.max(state.pushes).max(logged);
        (state.pushes < self.pushes).then(|| {
            let lost = pushes_between(state.pushes, self.pushes);
            Fault::LacksPushes(format!("the online table `{table}` has lost {lost}"))
        })
    }
}
