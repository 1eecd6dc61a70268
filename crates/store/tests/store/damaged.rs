//! Stored bytes that are cut short or overwritten, in a back end that lets a test reach them.

use std::collections::BTreeMap;
use std::sync::Mutex;

use fastrand::Rng;
use skewless_core::{Kind, Result, Type, time};
use skewless_store::online::{
    Address, Backend, Changes, Commit, Fetched, Head, Reader, View, Visit,
};

use crate::suite::cell::Cell;
use crate::suite::conformance::ints;
use crate::suite::table::{Row, Spec, Table, at, row, window};

#[derive(Clone, Default)]
struct Bytes {
    head: Option<Vec<u8>>,
    /// One key's nodes.
    nodes: BTreeMap<u64, Vec<u8>>,
}

impl View for Bytes {
    fn head(&self, _: &str) -> Result<Option<&[u8]>> {
        Ok(self.head.as_deref())
    }

    fn node(&self, address: Address<'_>) -> Result<Fetched<'_>> {
        Ok(self.nodes.get(&address.node).map_or(Fetched::Absent, |node| Fetched::Node(node)))
    }
}

#[derive(Default)]
struct Memory(Mutex<Bytes>);

impl Backend for Memory {
    fn head(&self, _: &str) -> Result<Option<Head>> {
        self.0.lock().unwrap().head.as_deref().map(Head::decode).transpose()
    }

    fn begin(&self, _: &str) -> Result<u64> {
        Ok(1)
    }

    fn stage(&self, _: &str, _: u64, keys: &[(&[u8], Changes)]) -> Result<()> {
        self.0.lock().unwrap().nodes.extend(keys[0].1.written.clone());
        Ok(())
    }

    fn read(&self, _: &str, _: u64, keys: &[&[u8]], visit: &Visit<'_>) -> Result<()> {
        (0..keys.len()).try_for_each(|index| visit(index, &*self.0.lock().unwrap()))
    }

    fn commit(&self, commit: Commit<'_>) -> Result<()> {
        let mut bytes = self.0.lock().unwrap();
        for index in 0..commit.keys.len() {
            let changes = (commit.edit)(index, &*bytes)?;
            bytes.nodes.extend(changes.written);
        }
        bytes.head = Some(commit.head.encode());
        Ok(())
    }

    fn tables(&self) -> Result<Vec<String>> {
        unreachable!("these tests have one table")
    }

    fn remove(&self, _: &str) -> Result<()> {
        unreachable!("these tests have one table")
    }

    fn keys(&self, _: &str, _: u64, wanted: &dyn Fn(&[u8], &[u8]) -> bool) -> Result<Vec<Vec<u8>>> {
        let key = 1i64.to_be_bytes().to_vec();
        let is_wanted = wanted(&key, &self.0.lock().unwrap().nodes[&0]);
        Ok(is_wanted.then_some(key).into_iter().collect())
    }
}

fn published() -> (Table, Vec<Row>, Bytes) {
    let columns =
        vec![("f", Type::Float), ("i", Type::Int), ("l", Type::StringList), ("s", Type::String)];
    let windows = [("count", "*"), ("stddev", "f"), ("sum", "i"), ("list", "s"), ("last", "l")];
    let table = Table::new(Spec {
        keys: vec![("k", Type::Int)],
        columns: columns.clone(),
        id: Some("s"),
        ttl: Some(500),
        keep: Some(100),
        windows: windows.map(|(function, column)| window(function, column, 100)).to_vec(),
        ..Spec::default()
    });
    let mut rng = Rng::with_seed(1);
    let mut row = |second| {
        let values = columns.iter().map(|(_, ty)| Cell::random(*ty, &mut rng)).collect();
        Row { values, ..row(1, second, 0) }
    };
    let (source, memory) = ((0..60).map(&mut row).collect::<Vec<_>>(), Memory::default());
    table.publish(&memory, &source);
    (table, [3, 58, 230].map(row).to_vec(), memory.0.into_inner().unwrap())
}

/// Reads every node, and every summary.
fn read(table: &Table, bytes: &Bytes) -> Result<()> {
    let (mut reader, mut read) =
        (Reader::default(), table.read(&[60, 40].map(|t| (ints([1]), at(t)))));
    reader.begin(&table.plan, bytes, time::now())?;
    reader.answer(&table.plan, bytes, &mut read)
}

#[test]
fn a_node_or_head_that_is_cut_short_or_lost_is_an_error_naming_the_table() {
    let (table, _, whole) = published();
    read(&table, &whole).unwrap();
    let refuses = |damage: &dyn Fn(&mut Bytes)| {
        let mut bytes = whole.clone();
        damage(&mut bytes);
        let error = read(&table, &bytes).unwrap_err();
        assert_eq!(error.kind(), Kind::Unavailable);
        assert!(error.message().contains("`events`"), "{error}");
    };
    for length in 0..whole.head.as_ref().unwrap().len() {
        refuses(&|bytes| bytes.head.as_mut().unwrap().truncate(length));
    }
    assert_eq!(whole.nodes.len(), 4);
    for (number, node) in &whole.nodes {
        for length in (0..node.len()).rev().step_by(23) {
            refuses(&|bytes| bytes.nodes.get_mut(number).unwrap().truncate(length));
        }
        if *number > 0 {
            refuses(&|bytes| drop(bytes.nodes.remove(number)));
        }
    }
}

#[test]
fn a_newer_format_is_refused_by_its_number() {
    let (table, _, mut bytes) = published();
    bytes.head.as_mut().unwrap()[0] = 3;
    let error = read(&table, &bytes).unwrap_err();
    assert!(
        error.message().ends_with("is in format 3, and this release reads formats up to 2"),
        "{error}"
    );
}

#[test]
fn a_head_without_its_retention_is_never_trimmed() {
    let (table, memory) = (Table::simple(Type::Int, Some(10), &[]), Memory::default());
    let keep = |head: Head| head.metadata.table.retention.keep;
    assert_eq!(keep(table.publish(&memory, &[row(1, 0, 0)])), Some(10_000_000));
    let rows: Vec<_> = (1..100).map(|second| row(1, second, second)).collect();
    let head = table.push(&memory, &rows).unwrap();

    let mut metadata = serde_json::to_value(&head.metadata).unwrap();
    metadata.as_object_mut().unwrap().remove("retention").unwrap();
    let earlier = [head.state.encode(), metadata.to_string().into_bytes()].concat();
    assert_eq!(keep(Head::decode(&earlier).unwrap()), None);
    memory.0.lock().unwrap().head = Some(earlier.clone());
    let nodes = memory.0.lock().unwrap().nodes.clone();
    table.trim(&memory).unwrap();
    let after = memory.0.into_inner().unwrap();
    assert_eq!((after.head, after.nodes), (Some(earlier), nodes));
}

#[test]
fn overwritten_bytes_never_panic_a_read_a_push_or_a_trim() {
    let (table, pushed, whole) = published();
    let words = [-1, i64::MAX, i64::MIN, 0].map(i64::to_le_bytes);
    let mut refused = 0;
    for target in 0..=whole.nodes.len() {
        // Counts, offsets, summaries and the first rows are all near the start.
        for (offset, word) in (0..320).flat_map(|offset| words.map(|word| (offset, word))) {
            let mut bytes = whole.clone();
            let damaged = bytes.nodes.values_mut().chain(&mut bytes.head).nth(target).unwrap();
            damaged.iter_mut().skip(offset).zip(word).for_each(|(byte, new)| *byte = new);
            let read = read(&table, &bytes);
            let memory = Memory(Mutex::new(bytes));
            let written = memory.head("").and_then(|mut head| {
                // The caller owns this counter.
                head.as_mut().unwrap().state.pushes = 0;
                table.push_after(&memory, &head.unwrap(), &pushed)?;
                table.trim(&memory)
            });
            for error in [read, written].into_iter().filter_map(Result::err) {
                assert!(matches!(error.kind(), Kind::Unavailable | Kind::Compute), "{error}");
                refused += 1;
            }
        }
    }
    assert!(refused > 1_000, "{refused}");
}
