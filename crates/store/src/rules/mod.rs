//! The time rules, over one key's rows. Stores only hand rows over; every decision is made here.

mod aggregate;
mod events;
pub(crate) mod exports;
mod horizon;
mod identity;
mod lookup;
pub(crate) mod outcome;
mod partial;
mod ranked;
mod steps;
mod sweeps;
mod timeline;
mod version;
mod walk;
mod withdrawals;

pub(crate) use events::settle;
pub(crate) use horizon::Horizon;
pub(crate) use identity::Fields;
pub use identity::Identity;
pub(crate) use lookup::{BoundLookup, check_not_ahead};
pub(crate) use partial::Summariser;
pub(crate) use sweeps::{LONG_WALK, Sweeps};
pub(crate) use timeline::{Collect, Row, Span, Timeline, Visitor, latest};
pub(crate) use version::Version;
pub use version::{FOR_EVER, Mark, NEVER, RowKind, Verdict};
