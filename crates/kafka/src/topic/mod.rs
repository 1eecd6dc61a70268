//! Reads and writes Kafka topics, and converts their JSON or Protobuf to declared types.
//!
//! It keeps no offsets of its own: whoever reads says where each partition starts. An error of
//! [`Kind::Unavailable`](skewless_core::Kind) may pass, and calls for a new [`Consumer`].

mod client;
mod closing;
mod consumer;
mod decode;
mod message;
mod message_key;
mod producer;
mod protobuf;
mod schema_registry;

pub use client::Client;
pub use consumer::{Consumer, Extents, Fetched, PartitionOffsets};
pub use decode::Decoder;
pub use message::Message;
pub use message_key::KeyDecoder;
pub use producer::Producer;
