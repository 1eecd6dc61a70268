//! The remote back end for Redis and Valkey, alone or as a cluster.

mod client;
mod commit;
mod links;
mod names;
mod read;
mod settings;
mod store;
mod topology;
mod write;

pub use store::RedisStore;
