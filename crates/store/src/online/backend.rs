//! What a back end does: it holds heads by table, and nodes by address.

use skewless_core::Result;

use super::{Head, TableState};

/// Where a node is. A key's root is node 0, and no other number is ever written twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Address<'k> {
    pub generation: u64,
    pub key: &'k [u8],
    pub node: u64,
}

pub enum Fetched<'v> {
    Node(&'v [u8]),
    Absent,
    /// A remote store has noted the address. The reader runs again once it has been fetched.
    Pending,
}

/// Reads of one state of the store.
pub trait View {
    /// The bytes of a table's head.
    fn head(&self, table: &str) -> Result<Option<&[u8]>>;

    fn node(&self, address: Address<'_>) -> Result<Fetched<'_>>;

    /// A number that differs between any two states of the store, if it has one.
    fn version(&self) -> Option<usize> {
        None
    }

    /// Whether a node was pending. Answers and errors are then both provisional.
    fn is_waiting(&self) -> bool {
        false
    }
}

/// The writes to one key's nodes, by number.
#[derive(Default)]
pub struct Changes {
    pub written: Vec<(u64, Vec<u8>)>,
    /// Nodes that no root points to any more. Node 0, the root, removes the key at once.
    ///
    /// Others may be deleted later, so a key that comes back must not use their numbers again.
    pub retired: Vec<u64>,
}

/// Looks at the key at this index. It is run again if a node was pending, and its outcome ignored.
pub type Visit<'a, T = ()> = dyn Fn(usize, &dyn View) -> Result<T> + Sync + 'a;

/// One step of a table: some keys change, and so does the head. A step that adds rows to the
/// current generation raises `pushes`. One with no keys may lower it, so that pushes are replayed.
pub struct Commit<'a> {
    pub table: &'a str,
    /// The state of the table that this was worked out from.
    pub expected: Option<TableState>,
    pub head: &'a Head,
    /// The keys to change, in the generation of `head`: the leading ones sorted, then the rest sorted.
    pub keys: &'a [&'a [u8]],
    /// How many of the keys are leading: their changes are worked out from the other keys as those
    /// were before this step. They are all written before any other is, and once they are, a redo
    /// of the step leaves them out.
    pub leading: usize,
    /// Works out the changes to the key at this index, from its nodes as they are.
    pub edit: &'a Visit<'a, Changes>,
}

/// Writes. These block. Of a table's writers that overlap, all but one may get a conflict.
pub trait Backend: Send + Sync {
    fn head(&self, table: &str) -> Result<Option<Head>>;

    /// Starts a generation that readers don't see yet, and clears away any that a crash left.
    fn begin(&self, table: &str) -> Result<u64>;

    /// Adds keys, sorted, to a generation that has begun.
    fn stage(&self, table: &str, generation: u64, keys: &[(&[u8], Changes)]) -> Result<()>;

    /// Visits each of these keys of the current or the staged generation, and writes nothing. It fails
    /// with `Kind::Conflict` if the generation has been replaced.
    ///
    /// The keys are of one state if the head stays as it was, as a commit that follows will check.
    fn read(&self, table: &str, generation: u64, keys: &[&[u8]], visit: &Visit<'_>) -> Result<()>;

    /// A compare-and-swap on the head: makes a step durable and visible, or fails with `Kind::Conflict` if
    /// the table is no longer as `expected`.
    ///
    /// A reader sees all of a key's changes or none. A head of a new generation switches to it, in
    /// one step, and frees the old one. Redis may be left with some keys of a push that failed:
    /// the next commit must be of those same pushes, and then adds no row twice.
    fn commit(&self, commit: Commit<'_>) -> Result<()>;

    /// The tables that it may hold. A shared store lists only those published since it kept a list.
    fn tables(&self) -> Result<Vec<String>>;

    /// Removes a table, with all of its generations.
    fn remove(&self, table: &str) -> Result<()>;

    /// The keys of a generation that `wanted` picks, given each with its root node.
    fn keys(
        &self,
        table: &str,
        generation: u64,
        wanted: &dyn Fn(&[u8], &[u8]) -> bool,
    ) -> Result<Vec<Vec<u8>>>;
}

/// One table of a back end. Each change to its head is a compare-and-swap, which fails with
/// `Kind::Conflict` if another writer got in first.
pub struct Writer<'a> {
    pub backend: &'a dyn Backend,
    pub table: &'a str,
}
