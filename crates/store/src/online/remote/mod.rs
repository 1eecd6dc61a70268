//! What all stores across a network share: remembering heads, and fetching trees level by level.

mod backend;
mod nodes;
mod session;

pub use backend::{Generation, Remote, Reply, SessionCache, TIMEOUT, block_on};
pub use nodes::Nodes;
pub use session::{Answered, Session};
