//! Answers requests, whatever the transport. It is the same executor as in training, with its reads
//! answered by the online store.

mod call;
mod effort;
mod endpoint;
pub mod monitor;
mod rollout;
mod service;
mod status;
mod trace;

pub use call::{Answer, Call, Wants};
pub use effort::Effort;
pub use endpoint::Endpoint;
pub use rollout::Rollouts;
pub use service::{Deployment, Service};
pub use status::{ModelStatus, Status, TableStatus};
