//! What monitoring is shown of a request.

use skewless_model::{Run, Scores};
use skewless_store::Reading;

/// A run of a request that has just been computed.
pub(crate) struct Observed<'a> {
    pub run: &'a Run,
    /// `None` unless it was scored.
    pub scores: Option<&'a Scores>,
    pub reading: Option<&'a Reading<'a>>,
    pub now: i64,
    pub caller: &'a str,
    pub is_logged: bool,
}
