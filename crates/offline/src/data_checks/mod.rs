//! Data checks: what a table's rows must satisfy before they are published or trained on.

mod alert;
mod checker;
mod rule;
mod tally;

pub(crate) use alert::alert;
pub(crate) use checker::{Checker, rules};
pub use checker::{OnFailure, verdict};
pub use rule::SQL_CHECKS;
