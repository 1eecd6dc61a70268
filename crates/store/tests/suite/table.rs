//! A table under test: its definition, its rows, and the calls that write and read it.

use skewless_core::defs::Definitions;
use skewless_core::plan::{Lookup, Output, Plan, TablePlan};
use skewless_core::time::SECOND;
use skewless_core::{Batch, Column, Outcome, Read, Result, Type};
use skewless_store::online::{
    Backend, GenerationOptions, Head, LogPosition, Retention, Staged, Writer,
};
use skewless_store::{History, TableRows};

use super::Store;
use super::cell::Cell;

pub const NAME: &str = "events";
/// 2024-03-01T00:00:00Z.
pub const START: i64 = 1_709_251_200 * SECOND;
const HISTORY: u64 = 77;

/// Durations are in seconds. Keys and columns are sorted by name.
#[derive(Clone, Default)]
pub struct Spec {
    pub keys: Vec<(&'static str, Type)>,
    pub columns: Vec<(&'static str, Type)>,
    pub timing: Timing,
    pub id: Option<&'static str>,
    pub ttl: Option<i64>,
    pub keep: Option<i64>,
    pub windows: Vec<WindowSpec>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Timing {
    Static,
    #[default]
    OwnTime,
    Delay(i64),
    KnownColumn,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct WindowSpec {
    pub function: &'static str,
    pub column: &'static str,
    pub over: i64,
    pub offset: i64,
    pub limit: Option<usize>,
    pub q: Option<f64>,
}

pub fn window(function: &'static str, column: &'static str, over: i64) -> WindowSpec {
    WindowSpec { function, column, over, ..WindowSpec::default() }
}

#[derive(Clone, Debug, Default)]
pub struct Row {
    pub key: Vec<Cell>,
    pub time: Option<i64>,
    pub known: Option<i64>,
    pub values: Vec<Cell>,
    /// When it was pushed live.
    pub arrival: Option<i64>,
}

/// A row of [`Table::simple`], `second` seconds after the start.
pub fn row(key: i64, second: i64, value: i64) -> Row {
    let (key, values) = (vec![Cell::Int(key)], vec![Cell::Int(value)]);
    Row { key, time: Some(at(second)), values, ..Row::default() }
}

pub fn at(second: i64) -> i64 {
    START + second * SECOND
}

pub type Query = (Vec<Cell>, i64);

#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    pub outcome: Outcome,
    /// The columns, the row's time if the table has one, and then the windows.
    pub cells: Vec<Cell>,
}

pub struct Table {
    pub spec: Spec,
    compiled: TablePlan,
    /// One lookup, of everything that the table offers.
    pub plan: Plan,
    pub options: GenerationOptions,
}

impl Spec {
    pub fn column(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|(column, _)| *column == name)
    }

    fn toml(&self) -> String {
        let mut lines = vec![format!("[tables.{NAME}]")];
        lines.extend(self.keys.iter().map(|(name, ty)| format!("keys.{name} = '{ty}'")));
        lines.extend(self.columns.iter().map(|(name, ty)| format!("columns.{name} = '{ty}'")));
        lines.push(match self.timing {
            Timing::Static => "source = 'events.csv'".into(),
            Timing::OwnTime => "time = 'at'".into(),
            Timing::Delay(delay) => format!("time = 'at'\ndelay = '{delay}s'"),
            Timing::KnownColumn => "time = 'at'\nknown = 'loaded'".into(),
        });
        lines.extend(self.id.map(|id| format!("id = '{id}'")));
        lines.extend(self.ttl.map(|ttl| format!("ttl = '{ttl}s'")));
        for (index, window) in self.windows.iter().enumerate() {
            let WindowSpec { function, column, over, offset, limit, q } = window;
            lines.push(format!("[tables.{NAME}.windows.w{index}]\n{function} = '{column}'"));
            lines.push(format!("over = '{over}s'\noffset = '{offset}s'"));
            lines.extend(limit.map(|limit| format!("limit = {limit}")));
            lines.extend(q.map(|q| format!("q = {q:?}")));
        }
        lines.join("\n")
    }
}

impl Table {
    pub fn new(spec: Spec) -> Table {
        let definitions = Definitions::parse(&spec.toml()).unwrap();
        let compiled = TablePlan::compile(&definitions, NAME, &[]).unwrap();
        let names = (spec.columns.iter().map(|(name, _)| name.to_string()))
            .chain(compiled.shape.time.clone())
            .chain((0..spec.windows.len()).map(|index| format!("w{index}")));
        let output = |name: String| {
            let (selection, ty) = compiled.offers[&name];
            Output { name, selection, ty, slot: 0 }
        };
        let lookup = Lookup {
            alias: "e".into(),
            table: NAME.into(),
            shape: compiled.shape.clone(),
            ttl: compiled.ttl,
            inclusive: compiled.inclusive,
            keys: Vec::new(),
            list_key: None,
            outputs: names.map(output).collect(),
        };
        let mut windowed: Vec<_> =
            spec.windows.iter().filter_map(|window| spec.column(window.column)).collect();
        windowed.sort_unstable();
        windowed.dedup();
        let retention = Retention {
            keep: spec.keep.map(|keep| keep * SECOND),
            reach: SECOND
                * spec.windows.iter().map(|window| window.over + window.offset).max().unwrap_or(0),
        };
        let options = GenerationOptions { retention, summarised: windowed, source: None };
        let plan = Plan { name: "model".into(), lookups: vec![lookup], ..Plan::default() };
        Table { spec, compiled, plan, options }
    }

    /// An int key, and the one column `v`.
    pub fn simple(ty: Type, keep: Option<i64>, windows: &[WindowSpec]) -> Table {
        let (keys, columns) = (vec![("k", Type::Int)], vec![("v", ty)]);
        // So that a row can be asked for as of its own time.
        let (timing, windows) = (Timing::Delay(0), windows.to_vec());
        Table::new(Spec { keys, columns, keep, timing, windows, ..Spec::default() })
    }

    pub fn history(&self, source: &[Row], pushed: &[Row]) -> Result<History> {
        let mut rows = TableRows::new(self.compiled.shape.clone());
        rows.add_source(&self.batch(source));
        let arrivals: Vec<_> = pushed.iter().map(|row| instant(row.arrival)).collect();
        let arrivals = Column::of(Type::Timestamp, arrivals.iter().map(Cell::scalar));
        rows.add_pushed(&self.batch(pushed), &arrivals);
        History::new(NAME, rows, &self.options.summarised)
    }

    fn batch(&self, rows: &[Row]) -> Batch {
        let mut batch = Batch::new(self.compiled.stored.features.iter().map(|feature| feature.ty));
        let shape = &self.compiled.shape;
        for row in rows {
            let time = shape.time.as_ref().map(|_| instant(row.time));
            let known = shape.known.as_ref().map(|_| instant(row.known));
            let cells = row.key.iter().chain(&time).chain(&known).chain(&row.values);
            cells.zip(&mut batch.columns).for_each(|(cell, column)| cell.add_to(column));
        }
        Batch { rows: rows.len(), ..batch }
    }

    pub fn stage(&self, backend: &dyn Backend, source: &[Row], pushed: &[Row]) -> Result<Staged> {
        writer(backend).stage(&self.history(source, pushed)?.into(), &self.options, |_| Ok(()))
    }

    /// Switches to a generation, with the rows that were pushed while it was staged.
    pub fn switch(&self, backend: &dyn Backend, staged: Staged, meanwhile: &[Row]) -> Result<Head> {
        let current = backend.head(NAME)?;
        let position = current.as_ref().map(Head::position).unwrap_or_default();
        writer(backend).switch(current.as_ref(), &staged, position, &self.history(&[], meanwhile)?)
    }

    pub fn publish(&self, backend: &dyn Backend, source: &[Row]) -> Head {
        self.switch(backend, self.stage(backend, source, &[]).unwrap(), &[]).unwrap()
    }

    /// Commits rows as the push that follows `head`.
    pub fn push_after(&self, backend: &dyn Backend, head: &Head, rows: &[Row]) -> Result<Head> {
        let arrivals = rows.iter().filter_map(|row| row.arrival);
        let arrival = arrivals.fold(head.state.arrival, i64::max);
        let next = LogPosition { history: HISTORY, pushes: head.state.pushes + 1, arrival };
        writer(backend).advance(head.clone(), next, &self.history(&[], rows)?)
    }

    pub fn push(&self, backend: &dyn Backend, rows: &[Row]) -> Result<Head> {
        self.push_after(backend, &backend.head(NAME)?.expect("the table is published"), rows)
    }

    pub fn trim(&self, backend: &dyn Backend) -> Result<()> {
        let (head, writer) =
            (backend.head(NAME)?.expect("the table is published"), writer(backend));
        let keys = writer.keys_to_trim(&head, 0)?;
        keys.map_or(Ok(()), |keys| writer.trim(head, 0, &keys))
    }

    pub fn read(&self, queries: &[Query]) -> Read {
        let mut read = Read::new(0, &self.plan.lookups[0]);
        for (key, t) in queries {
            read.keys.push(key.iter().map(Cell::scalar));
            read.times.push(*t);
        }
        read
    }

    pub fn ask_history(&self, history: &History, queries: &[Query]) -> Result<Vec<Answer>> {
        let mut read = self.read(queries);
        history.answer(&self.plan.lookups[0], &mut read)?;
        Ok(answers(&read))
    }

    pub fn ask(&self, store: &mut impl Store, queries: &[Query]) -> Result<Vec<Answer>> {
        let mut reads = [self.read(queries)];
        store.answer(&self.plan, &mut reads)?;
        Ok(answers(&reads[0]))
    }

    /// One output of a simple table, for each of some keys.
    pub fn output(
        &self,
        store: &mut impl Store,
        output: usize,
        keys: impl IntoIterator<Item = i64>,
        t: i64,
    ) -> Result<Vec<Cell>> {
        let queries: Vec<_> = keys.into_iter().map(|key| (vec![Cell::Int(key)], t)).collect();
        Ok(self
            .ask(store, &queries)?
            .into_iter()
            .map(|answer| answer.cells[output].clone())
            .collect())
    }
}

pub fn writer(backend: &dyn Backend) -> Writer<'_> {
    Writer { backend, table: NAME }
}

fn instant(micros: Option<i64>) -> Cell {
    micros.map_or(Cell::Null, Cell::Time)
}

fn answers(read: &Read) -> Vec<Answer> {
    assert!(read.outputs.iter().all(|output| output.len() == read.keys.len()));
    let answer = |index| Answer {
        outcome: read.outcomes[index],
        cells: read.outputs.iter().map(|output| Cell::of(output.get(index))).collect(),
    };
    (0..read.keys.len()).map(answer).collect()
}
