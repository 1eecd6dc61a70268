//! A table under test: its definition, its rows, and the calls that write and read it.

use skewless_core::defs::Definitions;
use skewless_core::plan::{Feature, Lookup, Op, Output, Plan, Selection, Step, Summary, TablePlan};
use skewless_core::time::SECOND;
use skewless_core::{Batch, Column, Outcome, Read, Result, Type, Value};
use skewless_store::online::{
    Backend, Edits, Head, Index, LogPosition, Retention, Staged, TableMetadata, Writer,
};
use skewless_store::{
    Computed, Gathered, History, Identity, Incoming, NEVER, Program, PushedAs, RowKind, TableRows,
};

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
    /// Lookups read a view that has this column as its key, and the `ttl` and the windows are its own.
    pub view: Option<&'static str>,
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
    /// Zero is all time.
    pub over: i64,
    pub offset: i64,
    /// Only the rows in which the column `b` is true.
    pub is_filtered: bool,
    pub rows: Option<usize>,
    pub half_life: Option<i64>,
    pub keeps_nulls: bool,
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
    pub is_deletion: bool,
    pub is_correction: bool,
    /// What its push said to log.
    pub follows: Option<i64>,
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
    /// The view, if there is one, and then the table.
    programs: Vec<Picking>,
    /// One lookup, of everything that the table offers.
    pub plan: Plan,
    /// Of the index that the lookup reads.
    pub summarised: Vec<Summary>,
}

/// The program of a table that computes nothing but its windows' `where`.
struct Picking(TablePlan);

impl Program for Picking {
    fn plan(&self) -> &TablePlan {
        &self.0
    }

    fn run(&self, given: &Batch) -> Result<Computed> {
        let plan = &self.0.stored;
        let value =
            |slot: usize, row: usize| match plan.literals.iter().find(|(own, _)| *own == slot) {
                Some((_, literal)) => literal.get(0),
                None => given.columns[slot].at(row),
            };
        let column = |feature: &Feature| match plan.steps().find(|step| step.out == feature.slot) {
            Some(Step { op: Op::Case, args, .. }) => {
                let taken =
                    |row| args[if value(args[0], row) == Value::Bool(true) { 1 } else { 2 }];
                Column::of(feature.ty, (0..given.rows).map(|row| value(taken(row), row)))
            }
            _ => Column::of(feature.ty, (0..given.rows).map(|row| value(feature.slot, row))),
        };
        let columns = plan.features.iter().map(column).collect();
        Ok(Computed { stored: Batch { rows: given.rows, columns }, kept: None })
    }
}

impl Spec {
    pub fn column(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|(column, _)| *column == name)
    }

    fn looked_up(&self) -> &'static str {
        self.view.map_or(NAME, |_| "view")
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
        if let Some(key) = self.view {
            lines.push(format!("[tables.view]\nfrom = '{NAME}'\nkeys.{key} = 'int'"));
        }
        lines.extend(self.ttl.map(|ttl| format!("ttl = '{ttl}s'")));
        for (index, window) in self.windows.iter().enumerate() {
            let WindowSpec { function, column, over, offset, limit, q, .. } = window;
            lines.push(format!(
                "[tables.{}.windows.w{index}]\n{function} = '{column}'",
                self.looked_up()
            ));
            lines.push(if *over == 0 {
                "over = 'all'".into()
            } else {
                format!("over = '{over}s'")
            });
            lines.push(format!("offset = '{offset}s'\nkeep_nulls = {}", window.keeps_nulls));
            lines.extend(window.is_filtered.then(|| "where = 'b'".into()));
            lines.extend(window.rows.map(|rows| format!("rows = {rows}")));
            lines.extend(window.half_life.map(|half_life| format!("half_life = '{half_life}s'")));
            lines.extend(limit.map(|limit| format!("limit = {limit}")));
            lines.extend(q.map(|q| format!("q = {q:?}")));
        }
        lines.join("\n")
    }
}

impl Table {
    pub fn new(spec: Spec) -> Table {
        let definitions = Definitions::parse(&spec.toml()).unwrap();
        let compile = |name| Picking(TablePlan::compile(&definitions, name, &[]).unwrap());
        let programs: Vec<_> =
            spec.view.map(|_| "view").into_iter().chain([NAME]).map(compile).collect();
        let compiled = &programs[0].0;
        let names = (spec.columns.iter().map(|(name, _)| name.to_string()))
            .chain(compiled.shape.time.clone())
            .chain((0..spec.windows.len()).map(|index| format!("w{index}")));
        let output = |name: String| {
            let (selection, ty) = compiled.offers[&name];
            Output { name, selection, ty, slot: 0 }
        };
        let lookup = Lookup {
            alias: "e".into(),
            table: spec.looked_up().into(),
            stored_in: NAME.into(),
            shape: compiled.shape.clone(),
            ttl: compiled.ttl,
            inclusive: compiled.inclusive,
            ahead: None,
            keys: Vec::new(),
            list_key: None,
            outputs: names.map(output).collect(),
        };
        let summarised =
            Selection::summarised(&Vec::from_iter(lookup.outputs.iter().map(|it| it.selection)));
        let plan = Plan { name: "model".into(), lookups: vec![lookup], ..Plan::default() };
        Table { spec, programs, plan, summarised }
    }

    /// An int key, and the one column `v`.
    pub fn simple(ty: Type, keep: Option<i64>, windows: &[WindowSpec]) -> Table {
        let (keys, columns) = (vec![("k", Type::Int)], vec![("v", ty)]);
        // So that a row can be asked for as of its own time.
        let (timing, windows) = (Timing::Delay(0), windows.to_vec());
        Table::new(Spec { keys, columns, keep, timing, windows, ..Spec::default() })
    }

    fn root(&self) -> &Picking {
        self.programs.last().unwrap()
    }

    fn identity(&self) -> Identity {
        let plan = &self.root().0;
        Identity::new(&plan.shape, plan.fields(), &Default::default())
    }

    /// Of the table or view that the lookup reads.
    pub fn history(&self, source: &[Row], pushed: &[Row]) -> Result<History> {
        match self.spec.view {
            None => History::new(NAME, self.rows(source, pushed), &self.summarised),
            Some(_) => History::new(NAME, self.rows(source, pushed), &[])?.view(&self.programs[0]),
        }
    }

    fn rows(&self, source: &[Row], pushed: &[Row]) -> TableRows {
        let (plan, identity) = (&self.root().0, self.identity());
        let mut all = TableRows::new(plan.shape.clone());
        let mut add = |rows: &[Row], pushed_as| {
            let given = self.batch(rows);
            let computed = self.root().run(&given).unwrap();
            all.add(&Incoming::marked(plan, &identity, &given, computed, pushed_as).unwrap());
        };
        add(source, None);
        let instants = |of: fn(&Row) -> Option<i64>| {
            let cells: Vec<_> = pushed.iter().map(|row| instant(of(row))).collect();
            Column::of(Type::Timestamp, cells.iter().map(Cell::scalar))
        };
        let kind = |row: &Row| match row {
            Row { is_deletion: true, .. } => RowKind::Deletion.code(),
            Row { is_correction: true, .. } => RowKind::Correction.code(),
            _ => RowKind::Pushed.code(),
        };
        let (times, follows) = (&instants(|row| row.arrival), &instants(|row| row.follows));
        add(
            pushed,
            Some(PushedAs {
                times,
                kinds: &Column::of(Type::Int, pushed.iter().map(kind)),
                follows,
            }),
        );
        all
    }

    fn batch(&self, rows: &[Row]) -> Batch {
        let plan = &self.root().0;
        let mut batch = Batch::for_fields(plan.fields());
        for row in rows {
            let time = plan.shape.time.as_ref().map(|_| instant(row.time));
            let known = plan.shape.known.as_ref().map(|_| instant(row.known));
            let cells = row.key.iter().chain(&row.values).chain(&time).chain(&known);
            cells.zip(&mut batch.columns).for_each(|(cell, column)| cell.add_to(column));
        }
        Batch { rows: rows.len(), ..batch }
    }

    pub fn metadata(&self, source: &[Row]) -> TableMetadata {
        let Spec { keep, ttl, .. } = &self.spec;
        let selections: Vec<_> =
            self.plan.lookups[0].outputs.iter().map(|it| it.selection).collect();
        let (reach, newest) = Selection::needs(&selections);
        let (keep, ttl) = (
            keep.map(|keep| keep * SECOND),
            ttl.filter(|_| newest.is_empty()).map(|ttl| ttl * SECOND),
        );
        let index = |Picking(plan): &Picking| Index {
            name: plan.name.clone(),
            shape: (*plan.shape).clone(),
            ..Index::default()
        };
        let (summarised, retention) = (
            self.summarised.clone(),
            Retention { keep, reach, ttl, newest, ..Retention::default() },
        );
        let read = Index { summarised, retention, ..index(&self.programs[0]) };
        let last = source.iter().filter_map(|row| row.time.max(row.known)).max();
        let metadata = TableMetadata {
            source: last.map(|last| (source.len(), last)),
            ..TableMetadata::default()
        };
        if self.spec.view.is_none() {
            return TableMetadata { table: read, ..metadata };
        }
        let retention = Retention {
            keep,
            reach: reach.max(ttl.unwrap_or(0)),
            ttl: None,
            ..Retention::default()
        };
        let table = Index { retention, ..index(self.root()) };
        TableMetadata { table, others: vec![Index { parent: Some(1), ..read }], ..metadata }
    }

    pub fn stage(&self, backend: &dyn Backend, source: &[Row], pushed: &[Row]) -> Result<Staged> {
        let (writer, root) =
            (writer(backend), Gathered::from(History::new(NAME, self.rows(source, pushed), &[])?));
        let mut staging = writer.stage(self.metadata(source), root.newest())?;
        if self.spec.view.is_some() {
            staging.add(&self.history(source, pushed)?.into(), |_| Ok(()))?;
        }
        staging.add(&root, |_| Ok(()))?;
        Ok(staging.finish())
    }

    pub fn edits(&self, backend: &dyn Backend, head: &Head, rows: &[Row]) -> Result<Edits> {
        let programs: Vec<_> = self.programs.iter().map(|it| it as &dyn Program).collect();
        let (root, mut edits) = ((programs.len() - 1, &self.identity()), Edits::default());
        writer(backend).settle(head, root, &programs, self.rows(&[], rows), &mut edits)?;
        Ok(edits)
    }

    /// Switches to a generation, with the rows that were pushed while it was staged.
    pub fn switch(&self, backend: &dyn Backend, staged: Staged, meanwhile: &[Row]) -> Result<Head> {
        let current = backend.head(NAME)?;
        let position = current.as_ref().map(Head::position).unwrap_or_default();
        writer(backend).switch(
            current.as_ref(),
            &staged,
            position,
            &self.edits(backend, &staged.head, meanwhile)?,
        )
    }

    pub fn publish(&self, backend: &dyn Backend, source: &[Row]) -> Head {
        self.switch(backend, self.stage(backend, source, &[]).unwrap(), &[]).unwrap()
    }

    /// Commits rows as the push that follows `head`.
    pub fn push_after(&self, backend: &dyn Backend, head: &Head, rows: &[Row]) -> Result<Head> {
        self.push_logging(backend, head, &mut rows.to_vec())
    }

    /// The same, noting in the rows what the push log would keep.
    pub fn push_logging(
        &self,
        backend: &dyn Backend,
        head: &Head,
        rows: &mut [Row],
    ) -> Result<Head> {
        let arrivals = rows.iter().filter_map(|row| row.arrival);
        let arrival = arrivals.fold(head.state.arrival, i64::max);
        let next = LogPosition { history: HISTORY, pushes: head.state.pushes + 1, arrival };
        let edits = self.edits(backend, head, rows)?;
        for mark in edits.marks() {
            rows[mark.order as usize].follows = Some(mark.follows).filter(|at| *at != NEVER);
        }
        writer(backend).advance(head.clone(), next, &edits)
    }

    pub fn push(&self, backend: &dyn Backend, rows: &[Row]) -> Result<Head> {
        self.push_after(backend, &backend.head(NAME)?.expect("the table is published"), rows)
    }

    pub fn trim(&self, backend: &dyn Backend) -> Result<()> {
        let head =
            || Ok::<_, skewless_core::Error>(backend.head(NAME)?.expect("the table is published"));
        writer(backend).trim(&head()?, |step| step(head()?))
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
