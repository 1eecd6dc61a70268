//! Answers requests, whatever the transport. It is the same executor as in training, with its reads
//! answered by the online store.
//!
//! A [`Service`] has an [`Endpoint`] for each model. [`Admission`] decides where a [`Request`] runs, or
//! refuses it. The endpoint reads its rows into a [`Call`], which computes the [`Answer`] and tells
//! the [`monitor`].

mod admission;
mod background;
mod bundle_files;
mod call;
mod catalogue;
mod endpoint;
mod lock;
pub mod monitor;
mod readiness;
mod record_cache;
mod rollout;
mod service;
mod shared;
mod status;
mod trace;

pub use admission::{Admission, Caller, Format, Queue, Refusal, Request, Reservation};
pub use background::{BackgroundTasks, LiveService};
pub use call::{Answer, Call, Wants};
pub use catalogue::ServedCatalogue;
pub use endpoint::Endpoint;
pub use service::Service;
pub use shared::Deployment;
pub use status::{DefinitionsStatus, ModelStatus, Status, TableStatus};
