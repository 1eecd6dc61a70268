//! Real servers for tests, on free loopback ports. Each is killed when it is dropped.
//!
//! Everything here panics on failure, a missing program included: a test never skips.

mod certificates;
mod cluster;
pub mod objects;
mod proxy;
pub mod relay;
mod sentinel;
mod server;
mod wait;

pub use cluster::Cluster;
pub use sentinel::Watched;
pub use server::{Options, Program, Redis};
pub use wait::wait_until;
