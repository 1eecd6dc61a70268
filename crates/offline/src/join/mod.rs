//! The point-in-time join: each input row meets history as it was at that row's event time.

mod driver;
mod histories;
mod leakage;
mod pieces;
mod runs;
mod spilled;

pub(crate) use driver::{Join, Purpose};
pub use leakage::LookupCounts;
#[cfg(feature = "sql")]
pub(crate) use leakage::MIN_ROWS_FOR_EVIDENCE;
pub(crate) use pieces::{Converted, Input, Piece, Unconverted};
