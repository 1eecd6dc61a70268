//! The nodes that one wave or one commit has fetched, and those that it still wants.

use std::cell::RefCell;
use std::hash::BuildHasher;
use std::ops::Range;

use hashbrown::HashTable;
use rayon::prelude::*;
use skewless_core::Result;
use skewless_core::key::Keys;

use crate::online::errors::in_table;
use crate::online::{Address, Fetched, View, Visit};

/// So that a large batch is many short round trips, each well within the timeout.
const NODES_A_TRIP: usize = 8_192;
const BYTES_A_TRIP: usize = 8 << 20;
/// What a node is taken to hold before any has been seen.
const LARGE_NODE: usize = 8 << 10;

#[derive(Default)]
pub struct Nodes {
    entries: Vec<Entry>,
    keys: Keys,
    index: HashTable<usize>,
    hasher: foldhash::fast::RandomState,
    /// The entries before this one have been fetched.
    fetched: usize,
    /// What those hold.
    bytes: usize,
    /// The mean size of the nodes of the last round trip.
    node_bytes: Option<usize>,
}

struct Entry {
    hash: u64,
    generation: u64,
    node: u64,
    bytes: Option<Vec<u8>>,
}

impl Nodes {
    pub(super) fn clear(&mut self) {
        self.entries.clear();
        self.keys.clear();
        self.index.clear();
        (self.fetched, self.bytes) = (0, 0);
    }

    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn has_all(&self) -> bool {
        self.fetched == self.entries.len()
    }

    pub fn want(&mut self, address: Address<'_>) {
        if self.find(address).is_none() {
            let (hash, Address { generation, key, node }) =
                (self.hasher.hash_one(address), address);
            self.index.insert_unique(hash, self.entries.len(), |&entry| self.entries[entry].hash);
            self.entries.push(Entry { hash, generation, node, bytes: None });
            self.keys.push_encoded(key);
        }
    }

    pub(super) fn want_all(&mut self, misses: Misses) {
        for (generation, key, node) in misses {
            self.want(Address { generation, key: &key, node });
        }
    }

    /// The indexes of the nodes that the next round trip should fetch.
    pub fn due(&self) -> Range<usize> {
        let most = (BYTES_A_TRIP / self.node_bytes.unwrap_or(LARGE_NODE)).clamp(1, NODES_A_TRIP);
        self.fetched..self.entries.len().min(self.fetched + most)
    }

    #[inline]
    pub fn address(&self, index: usize) -> Address<'_> {
        let Entry { generation, node, .. } = self.entries[index];
        Address { generation, key: self.keys.get(index).unwrap_or_default(), node }
    }

    /// Takes the due nodes, in any order, each with its index. An absent one may be left out.
    pub fn receive(&mut self, nodes: impl Iterator<Item = (usize, Option<Vec<u8>>)>) {
        let (due, mut received) = (self.due(), 0);
        for (index, bytes) in nodes {
            received += bytes.as_ref().map_or(0, Vec::len);
            self.entries[index].bytes = bytes;
        }
        self.fetched = due.end;
        self.bytes += received;
        self.node_bytes = (received > 0).then(|| received.div_ceil(due.len()));
    }

    /// Runs `visit` for the keys at these indexes, whose roots are here already. Between attempts,
    /// `fetch_all` gets the nodes that they missed.
    pub fn visit<T: Send>(
        &mut self,
        table: &str,
        mut keys: Vec<usize>,
        visit: &Visit<'_, T>,
        mut fetch_all: impl FnMut(&mut Nodes) -> Result<()>,
    ) -> Result<Vec<(usize, T)>> {
        let mut visited = Vec::with_capacity(keys.len());
        while !keys.is_empty() {
            let attempt = |index| {
                let probe = self.probe();
                (index, visit(index, &probe), probe.misses())
            };
            for (index, outcome, misses) in keys.par_drain(..).map(attempt).collect::<Vec<_>>() {
                if misses.is_empty() {
                    visited.push((index, outcome.map_err(|error| in_table(table, error))?));
                } else {
                    self.want_all(misses);
                    keys.push(index);
                }
            }
            fetch_all(self)?;
        }
        Ok(visited)
    }

    pub(super) fn probe(&self) -> Probe<'_> {
        Probe { nodes: self, misses: RefCell::default() }
    }

    fn find(&self, wanted: Address<'_>) -> Option<usize> {
        let is_wanted = |&entry: &usize| self.address(entry) == wanted;
        self.index.find(self.hasher.hash_one(wanted), is_wanted).copied()
    }
}

/// Addresses that own their keys.
pub(super) type Misses = Vec<(u64, Vec<u8>, u64)>;

/// A view of the nodes fetched so far, which notes the others that it is asked for.
pub(super) struct Probe<'a> {
    nodes: &'a Nodes,
    misses: RefCell<Misses>,
}

impl Probe<'_> {
    pub fn misses(self) -> Misses {
        self.misses.into_inner()
    }
}

impl View for Probe<'_> {
    fn head(&self, _: &str) -> Result<Option<&[u8]>> {
        Ok(None)
    }

    fn node(&self, address: Address<'_>) -> Result<Fetched<'_>> {
        let Some(entry) = self.nodes.find(address) else {
            self.misses.borrow_mut().push((address.generation, address.key.to_vec(), address.node));
            return Ok(Fetched::Pending);
        };
        Ok(self.nodes.entries[entry].bytes.as_deref().map_or(Fetched::Absent, Fetched::Node))
    }

    fn is_waiting(&self) -> bool {
        !self.misses.borrow().is_empty()
    }
}
