//! The files that servers and commands leave for each other, and their formats.
//!
//! Servers write the prediction log for `audit`, and their usage for `lineage`. Commands write how
//! the data checks went, for servers to show.

pub mod check_runs;
pub mod prediction_log;
pub mod usage;
