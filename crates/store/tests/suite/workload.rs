//! Seeded runs of publishes, pushes and trims, each step checked against the reference.

use fastrand::Rng;
use skewless_core::plan::{Selection, Window};
use skewless_core::time::SECOND;
use skewless_core::{Kind, Outcome, Type};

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

/// A column of every type, `id`, and the key of a view.
pub fn every_type() -> Vec<(&'static str, Type)> {
    vec![
        ("b", Type::Bool),
        ("f", Type::Float),
        ("fs", Type::FloatList),
        ("g", Type::Int),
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
    let functions: [(_, &[_]); 11] = [
        ("count", &["*", "f", "s", "fs"]),
        ("sum", &["f", "i", "b"]),
        ("avg", &["f", "i", "b"]),
        ("min", &["f", "i", "b", "t"]),
        ("max", &["f", "i", "b", "t"]),
        ("stddev", &["f", "i", "b"]),
        ("first", &["f", "ss"]),
        ("last", &["f", "s", "ss"]),
        ("mode", &["f", "s", "b"]),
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
    let filtered = |window| WindowSpec { is_filtered: true, ..window };
    let newest = |rows, window| WindowSpec { rows: Some(rows), ..window };
    let decayed = |half_life, window| WindowSpec { half_life: Some(half_life), ..window };
    let narrowed = [
        window("first", "s", long),
        window("mode", "i", long),
        filtered(window("count", "*", long)),
        filtered(window("sum", "f", long)),
        filtered(window("last", "i", long)),
        newest(70, window("sum", "i", long)),
        newest(3, window("count", "f", 0)),
        newest(2, filtered(window("list", "s", 0))),
        newest(40, filtered(window("first", "i", long))),
        WindowSpec { keeps_nulls: true, ..window("list", "i", 20) },
        WindowSpec { keeps_nulls: true, limit: Some(5), ..filtered(window("list", "s", long)) },
        decayed(long / 200 + 1, window("count", "*", long)),
        decayed(7, filtered(window("sum", "g", long))),
        WindowSpec { offset: 9, ..decayed(long / 3, window("avg", "g", long)) },
    ];
    short.chain(others).chain(narrowed).collect()
}

impl Workload {
    /// Returns how many queries the online store refused as too old.
    pub fn run(&self, store: &mut impl Store) -> usize {
        let run_seed = |seed| {
            // Windows over a key's newest rows keep it from ever going, so only some seeds have them.
            let mut spec = self.spec.clone();
            spec.windows.retain(|window| window.over > 0 || seed % 3 == 2);
            let (mut table, mut rng) = (Table::new(spec), Rng::with_seed(seed));
            if seed % 2 == 1 {
                // A bundle may bring windows over columns that the table doesn't summarise.
                table.summarised.retain(|summary| summary.column() % 2 == 1);
            }
            let keys = (0..self.keys).map(|index| key(&self.spec, index, &mut rng)).collect();
            let (source, pushed, reference) = (Vec::new(), Vec::new(), Reference::new(&table.spec));
            let mut run = Run {
                workload: self,
                table,
                seed,
                rng,
                keys,
                source,
                pushed,
                reference,
                exported: 0,
                ids: 0,
                clock: 600,
            };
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
    reference: Reference,
    /// How many of the pushed rows the source has had its chance to repeat.
    exported: usize,
    ids: i64,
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

    /// Publishes a source that has grown, while some pushes go on. A static one is replaced.
    fn publish(&mut self, store: &impl Store, pushes: usize) {
        if self.is_static() {
            (self.source, self.reference) = (Vec::new(), Reference::new(&self.table.spec));
        }
        let first = self.source.len();
        for index in 0..self.workload.source_rows / if first == 0 { 1 } else { 8 } {
            let repeated =
                self.rng.choice(&self.source[first..]).filter(|_| self.rng.u32(..5) == 0);
            let row = self.row(self.clock, repeated.cloned().filter(|_| !self.is_static()));
            let key = if self.is_static() { self.keys[index].clone() } else { row.key };
            self.source.push(Row { key, ..row });
        }
        self.export();
        self.reference.add_source(&self.source[first..]);
        let staged = self.table.stage(store.backend(), &self.source, &self.pushed).unwrap();
        let (held, published) = (self.pushed.len(), self.source.split_off(first));
        // Until the switch, nobody can repeat the source's new rows.
        (0..pushes).for_each(|_| self.push(store));
        self.source.extend(published);
        self.table.switch(store.backend(), staged, &self.pushed[held..]).unwrap();
    }

    /// Repeats in the source the first copy of some live rows, with times that are cut to the second.
    fn export(&mut self) {
        let is_first = |at: usize, row: &Row| {
            let is_alike = |other: &Row| other.key == row.key && other.time == row.time;
            !self.pushed[..at]
                .iter()
                .chain(&self.pushed[at + 1..])
                .chain(&self.source)
                .any(is_alike)
        };
        let live = self.pushed.iter().enumerate().skip(self.exported).filter(|(at, row)| {
            row.arrival.is_some() && !row.is_deletion && row.follows.is_none() && is_first(*at, row)
        });
        let cut = |time: Option<i64>| time.map(|time| time - time.rem_euclid(SECOND));
        let exported = live.map(|(_, row)| Row {
            time: cut(row.time),
            known: cut(row.known),
            arrival: None,
            ..row.clone()
        });
        let exported: Vec<_> = exported.step_by(2).collect();
        self.source.extend(exported);
        self.exported = self.pushed.len();
    }

    fn push(&mut self, store: &impl Store) {
        self.clock += self.rng.i64(0..25);
        let arrival = (self.rng.u32(..3) > 0).then_some(START + self.clock * SECOND);
        let is_correction =
            arrival.is_none() && self.table.spec.id.is_some() && self.rng.u32(..4) == 0;
        let lateness = [0, 5, 30, self.clock][self.rng.usize(..4)];
        let (first, id) = (self.pushed.len(), self.table.spec.column("id").unwrap());
        for _ in 0..self.rng.usize(..=self.workload.rows_a_push) {
            let earlier = [&self.source, &self.pushed][self.rng.usize(..2)];
            let repeated = self
                .rng
                .choice(earlier)
                .filter(|row| !row.is_deletion && self.rng.u32(..4) == 0)
                .cloned();
            let is_deletion = repeated.is_some()
                && (arrival.is_some() || is_correction)
                && self.rng.u32(..8) == 0;
            let mut row =
                Row { arrival, is_deletion, is_correction, ..self.row(lateness, repeated) };
            // Most deletions are of one event, or of a quiet key, so that the busy one stays busy.
            let is_of_key = self.table.spec.id.is_none() || row.values[id] == Cell::Null;
            if is_deletion && self.rng.u32(..6) == 0 && row.key != self.keys[0] {
                row.values[id] = Cell::Null;
            } else if is_of_key && (is_correction || is_deletion) {
                continue;
            }
            self.reference.push(&row);
            self.pushed.push(row);
        }
        let head = store.backend().head(NAME).unwrap().unwrap();
        self.table.push_logging(store.backend(), &head, &mut self.pushed[first..]).unwrap();
    }

    /// A row from at most `lateness` seconds ago, or a repeat or a revision of another.
    fn row(&mut self, lateness: i64, repeated: Option<Row>) -> Row {
        let (rng, spec) = (&mut self.rng, &self.table.spec);
        let mut key = self.keys[if rng.bool() { 0 } else { rng.usize(..self.keys.len()) }].clone();
        let mut time = Some(START + (self.clock - rng.i64(0..=lateness)) * SECOND + jitter(rng));
        let mut values: Vec<_> =
            spec.columns.iter().map(|(_, ty)| Cell::random(*ty, rng)).collect();
        if let (Some(column), true) = (spec.column("s"), self.workload.padding > 0 && rng.bool()) {
            values[column] = Cell::Text("w".repeat(rng.usize(1..self.workload.padding)));
        }
        let [id, group] = ["id", "g"].map(|column| spec.column(column).unwrap());
        self.ids += 1;
        values[id] = if rng.u32(..10) == 0 { Cell::Null } else { Cell::Int(self.ids) };
        values[group] = if rng.u32(..20) == 0 { Cell::Null } else { group_key(rng) };
        let mut lag = [0, 0, 0, 2, 2, -3, 40, 500][rng.usize(..8)] * SECOND;
        match (repeated, rng.u32(..100)) {
            (Some(earlier), choice) => {
                (key, time, values[id]) = (earlier.key, earlier.time, earlier.values[id].clone());
                if choice < 40 {
                    values = earlier.values;
                    lag = earlier
                        .known
                        .zip(time)
                        .filter(|_| choice < 30)
                        .map_or(lag, |(known, time)| known - time);
                }
            }
            (None, 0) => key[0] = Cell::Null,
            (None, 1) => time = None,
            _ => {}
        }
        let known = time.map(|time| time + lag).filter(|_| rng.u32(..100) > 0);
        Row { key, time, known, values, ..Row::default() }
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
        if self.table.spec.view.is_some() {
            key = vec![group_key(rng)];
        }
        let ago = [-600, 0, 30, 100, self.clock + 10][rng.usize(..5)];
        let t = START + (self.clock - rng.i64(ago.min(0)..=ago.max(0))) * SECOND + jitter(rng);
        (key, if self.is_static() { 0 } else { t })
    }

    fn check(&mut self, store: &mut impl Store, step: usize) -> usize {
        let queries: Vec<_> = (0..12).map(|_| self.query()).collect();
        let table = &self.table;
        let reference = &self.reference;
        let history = table.history(&self.source, &self.pushed).unwrap();
        assert_eq!(history.rows(), reference.rows());
        let from_history = table.ask_history(&history, &queries).unwrap();
        let (mut answerable, mut alone) = (Vec::new(), Vec::new());
        // Once a busy key has been asked about enough, its results come from one sweep.
        if step + 1 == self.workload.steps {
            let often: Vec<_> = queries.iter().cycle().take(30 * queries.len()).cloned().collect();
            assert!(table.ask_history(&history, &often).unwrap().ends_with(&from_history));
        }
        for (query, from_history) in queries.iter().zip(from_history) {
            let place = format!("seed {}, step {step}, t = start + {}", self.seed, query.1 - START);
            let expected = reference.answer(query);
            self.compare(&from_history, &expected, &format!("history, {place}"));
            match table.ask(store, std::slice::from_ref(query)) {
                Ok(mut online) => {
                    alone.push(online[0].clone());
                    // A key whose rows have all expired is forgotten.
                    if table.spec.keep.is_some()
                        && expected.outcome != Outcome::Found
                        && online[0].outcome != Outcome::Found
                    {
                        online[0].outcome = expected.outcome;
                    }
                    self.compare(&online[0], &expected, &format!("online, {place}"));
                    assert!(online[0].cells == from_history.cells, "{place}: the bits differ");
                    answerable.push(query.clone());
                }
                Err(error) => {
                    assert!(!reference.is_owed(query), "{place}: {error}");
                    assert_eq!(error.kind(), Kind::Compute, "{place}: {error}");
                    assert!(
                        error.message().contains(&table.plan.lookups[0].table),
                        "{place}: {error}"
                    );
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
            let (found, expected) = (&found.cells[index], &expected.cells[index]);
            let is_right = match (output.selection, found, expected) {
                (
                    Selection::Window(Window { half_life: Some(_), .. }),
                    Cell::Float(a),
                    Cell::Float(b),
                ) => (a.0 - b.0).abs() <= 1e-12 * b.0.abs(),
                _ => found == expected,
            };
            assert!(is_right, "{place}: {found:?}, not {expected:?}, for {:?}", output.selection);
        }
    }
}

/// One of them is busy, and the higher ones are quiet.
fn group_key(rng: &mut Rng) -> Cell {
    Cell::Int(if rng.bool() { 0 } else { rng.i64(0..12) * rng.i64(0..12) })
}

/// Most times fall on whole seconds, so that they tie. The others miss by a microsecond.
fn jitter(rng: &mut Rng) -> i64 {
    [0, 0, 0, 0, -1, 1][rng.usize(..6)]
}
