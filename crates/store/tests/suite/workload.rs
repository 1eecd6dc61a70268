//! Seeded runs of publishes, pushes and trims, each step checked against the reference.

use fastrand::Rng;
use skewless_core::time::SECOND;
use skewless_core::{Kind, Type};

use super::Store;
use super::cell::Cell;
use super::reference::Reference;
use super::table::{Answer, NAME, Query, Row, START, Spec, Table, Timing, WindowSpec, window};

pub struct Workload {
    pub spec: Spec,
    pub seeds: std::ops::Range<u64>,
    /// Half of the rows go to one of these keys.
    pub keys: usize,
    pub source_rows: usize,
    pub rows_a_push: usize,
    pub steps: usize,
    /// The length that some strings are padded to.
    pub padding: usize,
}

/// A column of every type, and `id`.
pub fn every_type() -> Vec<(&'static str, Type)> {
    vec![
        ("b", Type::Bool),
        ("f", Type::Float),
        ("fs", Type::FloatList),
        ("i", Type::Int),
        ("id", Type::Int),
        ("ints", Type::IntList),
        ("s", Type::String),
        ("ss", Type::StringList),
        ("t", Type::Timestamp),
    ]
}

/// Every function on the types that it takes. The longest windows look `long` seconds back.
pub fn every_window(long: i64) -> Vec<WindowSpec> {
    let functions: [(_, &[_]); 9] = [
        ("count", &["*", "f", "s", "fs"]),
        ("sum", &["f", "i", "b"]),
        ("avg", &["f", "i", "b"]),
        ("min", &["f", "i", "b", "t"]),
        ("max", &["f", "i", "b", "t"]),
        ("stddev", &["f", "i", "b"]),
        ("last", &["f", "s", "ss"]),
        ("list", &["f", "i", "s"]),
        ("distinct", &["f", "s", "b", "t"]),
    ];
    let short = functions
        .iter()
        .flat_map(|(function, columns)| columns.iter().map(|column| window(function, column, 20)));
    let others = [
        window("count", "*", long),
        window("sum", "f", long),
        window("sum", "i", long),
        window("min", "t", long),
        window("distinct", "i", long),
        WindowSpec { offset: 7, ..window("stddev", "f", long / 4) },
        WindowSpec { offset: long / 2, ..window("max", "f", long / 2) },
        WindowSpec { offset: long / 2, ..window("last", "ints", 30) },
        WindowSpec { limit: Some(3), ..window("list", "s", long) },
        WindowSpec { limit: Some(150), ..window("list", "i", long) },
        WindowSpec { q: Some(0.3), ..window("quantile", "f", long) },
        WindowSpec { q: Some(1.0), ..window("quantile", "i", 20) },
        WindowSpec { q: Some(0.5), ..window("quantile", "b", 20) },
    ];
    short.chain(others).collect()
}

impl Workload {
    /// Returns how many queries the online store refused as too old.
    pub fn run(&self, store: &mut impl Store) -> usize {
        let run_seed = |seed| {
            let (mut table, mut rng) = (Table::new(self.spec.clone()), Rng::with_seed(seed));
            if seed % 2 == 1 {
                // A bundle may bring windows over columns that the table doesn't summarise.
                table.options.summarised.retain(|column| column % 2 == 1);
            }
            let keys = (0..self.keys).map(|index| key(&self.spec, index, &mut rng)).collect();
            let (source, pushed) = (Vec::new(), Vec::new());
            let mut run =
                Run { workload: self, table, seed, rng, keys, source, pushed, clock: 600 };
            run.steps(store)
        };
        self.seeds.clone().map(run_seed).sum()
    }
}

/// Keys differ in their strings and numbers. Long ones differ only at their ends.
fn key(spec: &Spec, index: usize, rng: &mut Rng) -> Vec<Cell> {
    let part = |(_, ty): &(_, Type)| match ty {
        Type::Bool => Cell::Bool(rng.bool()),
        Type::Int => Cell::Int((index as i64 - 2) << 40),
        Type::Float => Cell::float(index as f64 / 4.0),
        Type::Timestamp => Cell::Time(index as i64),
        _ => Cell::Text(format!("{}{index}", "u".repeat([3_000, 0, 188, 189, 600][index % 5]))),
    };
    spec.keys.iter().map(part).collect()
}

struct Run<'a> {
    workload: &'a Workload,
    table: Table,
    seed: u64,
    rng: Rng,
    keys: Vec<Vec<Cell>>,
    source: Vec<Row>,
    pushed: Vec<Row>,
    /// Seconds since the start.
    clock: i64,
}

impl Run<'_> {
    fn steps(&mut self, store: &mut impl Store) -> usize {
        let mut refused = 0;
        for step in 0..self.workload.steps {
            match self.rng.u32(..10) {
                _ if step == 0 || self.is_static() => self.publish(store, 0),
                0 => self.publish(store, 2),
                1..4 if self.table.spec.keep.is_some() => self.table.trim(store.backend()).unwrap(),
                _ => (0..3).for_each(|_| self.push(store)),
            }
            refused += self.check(store, step);
        }
        refused
    }

    fn is_static(&self) -> bool {
        self.table.spec.timing == Timing::Static
    }

    /// Publishes a new source, while some pushes go on.
    fn publish(&mut self, store: &impl Store, pushes: usize) {
        self.source.clear();
        for index in 0..self.workload.source_rows {
            let row = self.row(self.clock);
            let key = if self.is_static() { self.keys[index].clone() } else { row.key };
            self.source.push(Row { key, arrival: None, ..row });
        }
        let staged = self.table.stage(store.backend(), &self.source, &self.pushed).unwrap();
        let held = self.pushed.len();
        (0..pushes).for_each(|_| self.push(store));
        self.table.switch(store.backend(), staged, &self.pushed[held..]).unwrap();
    }

    fn push(&mut self, store: &impl Store) {
        self.clock += self.rng.i64(0..25);
        let arrival = (self.rng.u32(..3) > 0).then_some(START + self.clock * SECOND);
        let lateness = [0, 5, 30, self.clock][self.rng.usize(..4)];
        let count = self.rng.usize(..=self.workload.rows_a_push);
        let rows: Vec<_> = (0..count).map(|_| Row { arrival, ..self.row(lateness) }).collect();
        self.table.push(store.backend(), &rows).unwrap();
        self.pushed.extend(rows);
    }

    /// A row from at most `lateness` seconds ago, or a repeat of an earlier event.
    fn row(&mut self, lateness: i64) -> Row {
        let (rng, spec) = (&mut self.rng, &self.table.spec);
        let mut key = self.keys[if rng.bool() { 0 } else { rng.usize(..self.keys.len()) }].clone();
        let mut time = Some(START + (self.clock - rng.i64(0..=lateness)) * SECOND + jitter(rng));
        let mut values: Vec<_> =
            spec.columns.iter().map(|(_, ty)| Cell::random(*ty, rng)).collect();
        if let (Some(column), true) = (spec.column("s"), self.workload.padding > 0 && rng.bool()) {
            values[column] = Cell::Text("w".repeat(rng.usize(1..self.workload.padding)));
        }
        let earlier = [&self.source, &self.pushed][rng.usize(..2)];
        match rng.u32(..100) {
            0 => key[0] = Cell::Null,
            1 => time = None,
            2..20 if !earlier.is_empty() => {
                let earlier = &earlier[rng.usize(..earlier.len())];
                (key, time) = (earlier.key.clone(), earlier.time);
                let id = spec.column("id").unwrap();
                values[id] = earlier.values[id].clone();
            }
            _ => {}
        }
        let lag = [0, 0, 0, 1, 1, -3, 40, 500][rng.usize(..8)] * SECOND;
        let known = time.map(|time| time + lag).filter(|_| rng.u32(..100) > 0);
        Row { key, time, known, values, arrival: None }
    }

    fn query(&mut self) -> Query {
        let rng = &mut self.rng;
        let mut key = self.keys[rng.usize(..self.keys.len())].clone();
        match rng.u32(..20) {
            0 => key[0] = Cell::Null,
            1 => key = self::key(&self.table.spec, self.keys.len(), rng),
            2..9 => key = self.keys[0].clone(),
            _ => {}
        }
        let ago = [-600, 0, 30, 100, self.clock + 10][rng.usize(..5)];
        let t = START + (self.clock - rng.i64(ago.min(0)..=ago.max(0))) * SECOND + jitter(rng);
        (key, if self.is_static() { 0 } else { t })
    }

    fn check(&mut self, store: &mut impl Store, step: usize) -> usize {
        let queries: Vec<_> = (0..12).map(|_| self.query()).collect();
        let table = &self.table;
        let reference = Reference::new(&table.spec, &self.source, &self.pushed);
        let history = table.history(&self.source, &self.pushed).unwrap();
        assert_eq!(history.rows(), reference.rows());
        let from_history = table.ask_history(&history, &queries).unwrap();
        let (mut answerable, mut alone) = (Vec::new(), Vec::new());
        for (query, from_history) in queries.iter().zip(from_history) {
            let place = format!("seed {}, step {step}, t = start + {}", self.seed, query.1 - START);
            let expected = reference.answer(query);
            self.compare(&from_history, &expected, &format!("history, {place}"));
            match table.ask(store, std::slice::from_ref(query)) {
                Ok(online) => {
                    self.compare(&online[0], &expected, &format!("online, {place}"));
                    answerable.push(query.clone());
                    alone.push(expected);
                }
                Err(error) => {
                    assert!(!reference.is_owed(query), "{place}: {error}");
                    assert_eq!(error.kind(), Kind::Compute, "{place}: {error}");
                    assert!(error.message().contains(NAME), "{place}: {error}");
                }
            }
        }
        assert!(table.ask(store, &answerable).unwrap() == alone, "a batch differs at step {step}");
        queries.len() - answerable.len()
    }

    fn compare(&self, found: &Answer, expected: &Answer, place: &str) {
        assert_eq!(found.outcome, expected.outcome, "{place}");
        let outputs = &self.table.plan.lookups[0].outputs;
        for (index, output) in outputs.iter().enumerate() {
            assert_eq!(
                found.cells[index], expected.cells[index],
                "{place}: {:?}",
                output.selection
            );
        }
    }
}

/// Most times fall on whole seconds, so that they tie. The others miss by a microsecond.
fn jitter(rng: &mut Rng) -> i64 {
    [0, 0, 0, 0, -1, 1][rng.usize(..6)]
}
