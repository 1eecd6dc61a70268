#![no_main]

use std::collections::BTreeMap;
use std::sync::{LazyLock, Mutex};

use skewless_core::defs::Definitions;
use skewless_core::plan::{Plan, Summary, TablePlan};
use skewless_core::{Batch, Column, Read, Result, Type, Value, convert, time};
use skewless_store::online::{
    Address, Backend, Changes, Commit, Edits, Fetched, Head, Index, LogPosition, Reader, Retention,
    TableMetadata, View, Visit, Writer,
};
use skewless_store::{Computed, History, Identity, Incoming, Program, PushedAs, TableRows};

const DEFINITIONS: &str = r#"
[tables.t]
keys = { k = "int" }
time = "at"
id = "s"
columns = { f = "float", i = "int", l = "string[]", s = "string" }
windows.a = { stddev = "f", over = "90s" }
windows.b = { sum = "i", over = "90s" }
windows.c = { list = "s", over = "90s" }
windows.d = { quantile = "f", q = 0.5, over = "9s" }
[models.m]
request = { k = "int", at = "timestamp" }
time = "at"
lookups.t.table = "t"
features = ["t.a", "t.b", "t.c", "t.d", "t.l"]
"#;

/// One key's nodes by number, and under `HEAD` the table's head.
#[derive(Clone, Default)]
struct Nodes(BTreeMap<u64, Vec<u8>>);

const HEAD: u64 = u64::MAX;

impl View for Nodes {
    fn head(&self, _: &str) -> Result<Option<&[u8]>> {
        Ok(self.0.get(&HEAD).map(Vec::as_slice))
    }

    fn node(&self, address: Address<'_>) -> Result<Fetched<'_>> {
        Ok(self.0.get(&address.node).map_or(Fetched::Absent, |node| Fetched::Node(node)))
    }
}

struct Memory(Mutex<Nodes>);

impl Backend for Memory {
    fn head(&self, table: &str) -> Result<Option<Head>> {
        self.0.lock().unwrap().head(table)?.map(Head::decode).transpose()
    }

    fn begin(&self, _: &str) -> Result<u64> {
        Ok(1)
    }

    fn stage(&self, _: &str, _: u64, keys: &[(&[u8], Changes)]) -> Result<()> {
        self.0.lock().unwrap().0.extend(keys[0].1.written.clone());
        Ok(())
    }

    fn read(&self, _: &str, _: u64, keys: &[&[u8]], visit: &Visit<'_>) -> Result<()> {
        (0..keys.len()).try_for_each(|index| visit(index, &*self.0.lock().unwrap()))
    }

    fn commit(&self, commit: Commit<'_>) -> Result<()> {
        let mut nodes = self.0.lock().unwrap();
        let written = (commit.edit)(0, &*nodes)?.written;
        nodes.0.extend(written.into_iter().chain([(HEAD, commit.head.encode())]));
        Ok(())
    }

    fn tables(&self) -> Result<Vec<String>> {
        unreachable!("nothing is pruned")
    }

    fn remove(&self, _: &str) -> Result<()> {
        unreachable!("nothing is pruned")
    }

    fn keys(&self, _: &str, _: u64, _: &dyn Fn(&[u8], &[u8]) -> bool) -> Result<Vec<Vec<u8>>> {
        Ok(vec![1i64.to_be_bytes().into()])
    }
}

/// The program of a table that stores its fields as they are.
struct Storing(TablePlan);

impl Program for Storing {
    fn plan(&self) -> &TablePlan {
        &self.0
    }

    fn run(&self, given: &Batch) -> Result<Computed> {
        let columns = self.0.stored.features.iter().map(|it| given.columns[it.slot].clone());
        Ok(Computed { stored: Batch { rows: given.rows, columns: columns.collect() }, kept: None })
    }
}

static TABLE: LazyLock<(Storing, Identity)> = LazyLock::new(|| {
    let plan = TablePlan::compile(&Definitions::parse(DEFINITIONS).unwrap(), "t", &[]).unwrap();
    let identity = Identity::new(&plan.shape, plan.fields(), &Default::default());
    (Storing(plan), identity)
});

static PLAN: LazyLock<Plan> =
    LazyLock::new(|| Plan::compile(&Definitions::parse(DEFINITIONS).unwrap(), "m", &[]).unwrap());

/// A backfilled row for each of these seconds.
fn rows(seconds: impl Iterator<Item = i64>, value: &str) -> TableRows {
    let (program, identity) = &*TABLE;
    let mut given = Batch::for_fields(program.0.fields());
    for n in seconds {
        for (field, column) in program.0.fields().iter().zip(&mut given.columns) {
            let cell = match field.name.as_str() {
                "k" => "1".into(),
                "at" => time::display(n * time::SECOND).to_string(),
                "f" => value.into(),
                "i" => n.to_string(),
                "l" => r#"["é", null]"#.into(),
                _ => format!("id{n}"),
            };
            convert::push_csv(column, &cell).unwrap();
        }
        given.rows += 1;
    }
    let [never, kinds] = [Type::Timestamp, Type::Int].map(|ty| Column::of(ty, [Value::Null]));
    let pushed_as = Some(PushedAs { times: &never, kinds: &kinds, follows: &never });
    let (computed, mut rows) =
        (program.run(&given).unwrap(), TableRows::new(program.0.shape.clone()));
    rows.add(&Incoming::marked(&program.0, identity, &given, computed, pushed_as).unwrap());
    rows
}

static PUBLISHED: LazyLock<Nodes> = LazyLock::new(|| {
    let memory = Memory(Mutex::default());
    let writer = Writer { backend: &memory, table: "t" };
    let table = Index {
        name: "t".into(),
        shape: (*PLAN.lookups[0].shape).clone(),
        summarised: vec![Summary::Plain(0), Summary::Plain(1)],
        retention: Retention { keep: Some(80 * time::SECOND), ..Retention::default() },
        ..Index::default()
    };
    let history = History::new("t", rows(0..80, "0.1"), &[]).unwrap();
    let mut staging = writer.stage(TableMetadata { table, ..Default::default() }, None).unwrap();
    staging.add(&history.into(), |_| Ok(())).unwrap();
    writer.switch(None, &staging.finish(), LogPosition::default(), &Edits::default()).unwrap();
    memory.0.into_inner().unwrap()
});

// Each four bytes of an input name a node, a place in it, and a new byte.
libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut nodes = PUBLISHED.clone();
    for &[node, high, low, byte] in input.as_chunks().0 {
        let count = nodes.0.len();
        let bytes = nodes.0.values_mut().nth(usize::from(node) % count).unwrap();
        let at = usize::from(u16::from_be_bytes([high, low])) % bytes.len();
        bytes[at] = byte;
    }
    let (mut reader, mut read) = (Reader::default(), Read::new(0, &PLAN.lookups[0]));
    for second in [90, 40] {
        read.keys.push([Value::Int(1)]);
        read.times.push(second * time::SECOND);
    }
    reader
        .begin(&PLAN, &nodes, time::now())
        .and_then(|_| reader.answer(&PLAN, &nodes, &mut read))
        .ok();

    let memory = Memory(Mutex::new(nodes));
    let writer = Writer { backend: &memory, table: "t" };
    let Ok(Some(head)) = memory.head("t") else { return };
    // A push is refused before this if the head's shape isn't its table's.
    if head.metadata.table.shape == *PLAN.lookups[0].shape && head.metadata.others.is_empty() {
        let ((program, identity), mut edits) = (&*TABLE, Edits::default());
        let pushed = rows([3, 58, 129].into_iter(), "0.2");
        (writer.settle(&head, (0, identity), &[program], pushed, &mut edits))
            .and_then(|()| writer.advance(head, LogPosition::default(), &edits))
            .and_then(|head| writer.trim(&head, |step| step(memory.head("t")?.unwrap())))
            .ok();
    }
});
