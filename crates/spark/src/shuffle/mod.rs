//! What passes between stages: streams of messages, which the engine shuffles without reading.

mod bodies;
mod message;
mod stream;
pub(crate) mod wire;

pub(crate) use bodies::{Asker, ShuffledRow, in_written_order};
pub(crate) use message::{Content, Message, address, binary, from_batches, post, to_batches};
pub use stream::Stream;
pub(crate) use stream::{Operator, flat_map, listed, operate};
