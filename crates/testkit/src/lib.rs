//! Real servers for tests, on free loopback ports. Each is killed when it is dropped.
//!
//! Everything here panics on failure, a missing program included: a test never skips.

mod certificates;
mod cluster;
pub mod objects;
pub mod relay;
mod server;
mod wait;

pub use cluster::Cluster;
pub use server::{Options, Redis};
pub use wait::wait_until;
