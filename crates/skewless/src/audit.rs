//! Replaying logged predictions against history, to find skew and drift.

pub use skewless_model::drift::Drift;
pub use skewless_offline::audit::{Audit, Audited, Cause, Compared, Example};

use crate::{Project, Result};

impl Project {
    /// Replays a model's prediction log.
    ///
    /// The result lists the differences. Its [`Audited::verdict`] fails on skew.
    pub fn audit(&self, model: &str, range: Audit) -> Result<Audited> {
        skewless_offline::audit::audit(&self.offline, model, range)
    }
}
