//! The time rules, over one key's rows. Stores only hand rows over; every decision is made here.

mod aggregate;
mod events;
mod partial;
mod question;
mod timeline;

pub(crate) use events::Events;
pub(crate) use partial::Summariser;
pub(crate) use question::{Horizon, Question, check_not_ahead};
pub(crate) use timeline::{Row, Span, Timeline, Visitor};
