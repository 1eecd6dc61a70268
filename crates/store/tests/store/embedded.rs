use std::sync::Arc;

use skewless_core::plan::Plan;
use skewless_core::{Read, Result, Type, time};
use skewless_store::online::{Backend, Embedded, Maintenance, Reader};
use tempfile::TempDir;

use crate::suite::Store;
use crate::suite::conformance::{every_key, ints};
use crate::suite::table::{NAME, Table, at, row};

pub struct Lmdb {
    pub store: Arc<Embedded>,
    reader: Reader,
}

pub fn open() -> (TempDir, Lmdb) {
    let folder = TempDir::new().unwrap();
    let store = Embedded::open(folder.path()).unwrap();
    (folder, Lmdb { store, reader: Reader::default() })
}

impl Store for Lmdb {
    fn backend(&self) -> &dyn Backend {
        &*self.store
    }

    fn reopen(&self) -> Lmdb {
        Lmdb { store: self.store.clone(), reader: Reader::default() }
    }

    fn answer(&mut self, plan: &Plan, reads: &mut [Read]) -> Result<()> {
        let snapshot = self.store.snapshot()?;
        self.reader.begin(plan, &snapshot, time::now())?;
        reads.iter_mut().try_for_each(|read| self.reader.answer(plan, &snapshot, read))
    }
}

crate::conformance!(open());

#[test]
fn a_store_opens_once_and_keeps_its_rows_when_closed() {
    let (table, (folder, lmdb)) = (Table::simple(Type::Int, None, &[]), open());
    table.publish(lmdb.backend(), &[row(1, 0, 7)]);
    assert!(Arc::ptr_eq(&lmdb.store, &Embedded::open(folder.path()).unwrap()));
    drop(lmdb);
    let mut lmdb =
        Lmdb { store: Embedded::open(folder.path()).unwrap(), reader: Reader::default() };
    assert_eq!(table.output(&mut lmdb, 0, [1], at(0)).unwrap(), ints([7]));
}

#[test]
fn replaced_and_abandoned_generations_are_freed() {
    let (table, (_folder, lmdb)) = (Table::simple(Type::Int, None, &[]), open());
    let replaced = table.publish(lmdb.backend(), &every_key(0, 1));
    let abandoned = table.stage(lmdb.backend(), &every_key(0, 2), &[]).unwrap().head;
    let current = table.publish(lmdb.backend(), &every_key(0, 3));
    let keys = [replaced, abandoned, current]
        .map(|head| lmdb.store.keys(NAME, head.state.generation, &|_, _| true).unwrap().len());
    assert_eq!(keys, [0, 0, 256]);
}

fn file(folder: &TempDir) -> Vec<u8> {
    std::fs::read(folder.path().join("data.mdb")).unwrap()
}

#[test]
fn a_file_shrinks_once_most_of_it_is_free() {
    let (table, (folder, mut lmdb)) = (Table::simple(Type::Int, None, &[]), open());
    let many: Vec<_> = (0..100_000).map(|key| row(key, 0, 1)).collect();
    table.publish(lmdb.backend(), &many);
    assert_eq!(table.output(&mut lmdb, 0, [1], at(0)).unwrap(), ints([1]));
    assert!(file(&folder).len() > 4 << 20);
    table.publish(lmdb.backend(), &[row(1, 0, 2)]);
    assert!(file(&folder).len() < 1 << 20);
    assert_eq!(table.output(&mut lmdb, 0, [1], at(0)).unwrap(), ints([2]));
}

#[test]
fn a_scrub_leaves_no_byte_of_a_removed_key() {
    let (table, (folder, mut lmdb)) = (Table::simple(Type::Int, None, &[]), open());
    let secret = i64::from_be_bytes(*b"a secret");
    let has_secret = || file(&folder).windows(6).any(|bytes| bytes == b"secret");
    table.publish(lmdb.backend(), &[row(secret, 0, 1)]);
    table.publish(lmdb.backend(), &[row(1, 0, 2)]);
    assert!(has_secret());
    lmdb.store.scrub(NAME).unwrap();
    assert!(!has_secret());
    assert_eq!(table.output(&mut lmdb, 0, [1], at(0)).unwrap(), ints([2]));
}

#[test]
fn a_copy_that_a_crash_left_unfinished_is_discarded() {
    let (table, (folder, lmdb)) = (Table::simple(Type::Int, None, &[]), open());
    table.publish(lmdb.backend(), &[row(1, 0, 7)]);
    drop(lmdb);
    let next = folder.path().join("next");
    drop(Embedded::open(&next).unwrap());
    let mut lmdb =
        Lmdb { store: Embedded::open(folder.path()).unwrap(), reader: Reader::default() };
    assert_eq!(table.output(&mut lmdb, 0, [1], at(0)).unwrap(), ints([7]));
    assert!(!next.exists());
}
