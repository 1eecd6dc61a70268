//! What one attempt at a request may spend.

use std::time::Duration;

use skewless_core::{Error, Kind};
use skewless_model::Run;
use skewless_wasm::TIME_LIMIT;

/// The longest that a request should keep an I/O thread.
pub(crate) const QUICK_TIME: Duration = Duration::from_millis(2);

/// What one row, and a reply's features, may each take in an attempt that many make at once.
pub(crate) const LIGHT_BYTES: usize = 4 << 20;

/// Running out of any but the last is an error of `Kind::OverBudget`: a larger budget may do.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Budget {
    /// Little memory, and little time for transforms and for reading the store.
    Quick,
    /// Little memory.
    Light,
    /// All that a request is allowed, with so many bytes for a row.
    Full(usize),
}

impl Budget {
    pub const DEFAULT: Budget = Budget::Full(Run::ROW_BYTES);

    /// For one transform.
    pub fn time(self) -> Duration {
        if self == Budget::Quick { QUICK_TIME } else { TIME_LIMIT }
    }

    pub fn bytes(self) -> usize {
        if let Budget::Full(bytes) = self { bytes } else { LIGHT_BYTES }
    }

    /// The executor can't tell a limit that this budget set from one that no request may pass.
    pub fn classify(self, error: Error) -> Error {
        match (self, error.kind()) {
            (Budget::Quick, Kind::Timeout) | (Budget::Quick | Budget::Light, Kind::TooLarge) => {
                error.with_kind(Kind::OverBudget)
            }
            _ => error,
        }
    }
}
