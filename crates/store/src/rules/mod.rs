//! The time rules, over one key's rows. Stores only hand rows over; every decision is made here.

mod aggregate;
mod events;
mod lookup;
mod partial;
mod timeline;

pub(crate) use events::Events;
pub(crate) use lookup::{BoundLookup, Horizon, check_not_ahead};
pub(crate) use partial::Summariser;
pub(crate) use timeline::{Row, Span, Timeline, Visitor};
