//! The remote back end for Redis and Valkey, alone or as a cluster.

mod client;
mod commit;
mod discovery;
mod links;
mod maintenance;
mod marker;
mod names;
mod notice;
mod read;
mod script;
mod settings;
mod store;
mod topology;
mod write;

pub use store::RedisStore;
