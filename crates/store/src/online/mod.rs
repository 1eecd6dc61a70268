//! The online store: the tail of each table's history, kept as a small tree of nodes for each key.
//!
//! A back end stores bytes under addresses and decides nothing. It implements [`Backend`] for
//! writes, and either [`View`] for reads of local memory or [`Remote`] for reads over a network.

mod backend;
mod budget;
mod carried;
mod clock;
mod doubts;
mod edit;
mod edits;
mod embedded;
mod embedded_arrivals;
mod encoded;
mod errors;
mod freshness;
mod head;
mod held;
mod index;
mod lmdb;
mod lmdb_files;
mod lmdb_shrink;
mod maintenance;
mod node;
mod notice;
mod notice_files;
mod reader;
mod recent;
mod redis;
mod remote;
mod retention;
mod row;
mod spared;
mod stage;
mod tree;
mod trim;
mod writer;

pub use self::redis::RedisStore;
pub use backend::{Address, Backend, Changes, Commit, Fetched, View, Visit, Writer};
pub use carried::{CarriedRows, NeedsOlderRows};
pub use clock::{Clock, MOST_SKEW};
pub use doubts::Doubts;
pub use edits::Edits;
pub use embedded::Embedded;
pub(crate) use embedded_arrivals::NoticeWatch;
pub use errors::{conflict, lost_pushes, unpublished};
pub use head::{Edition, Head, LogPosition, TableMetadata, TableState};
pub use index::{Index, MOST_INDEXES};
pub use lmdb::Snapshot;
pub use maintenance::{Condition, Maintenance};
pub use notice::{Notice, Notices};
pub use reader::Reader;
pub use remote::{
    Answered, Generation, Nodes, Remote, Reply, Session, SessionCache, TIMEOUT, block_on,
};
pub use retention::Retention;
pub use stage::{Size, Staged, Staging};
pub use trim::TrimStep;
