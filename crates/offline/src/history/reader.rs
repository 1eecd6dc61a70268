//! Reads tables' files and pushed rows into memory, or past the memory budget onto disk.

use std::borrow::Cow;
use std::cell::{Cell, OnceCell};
use std::sync::Arc;

use skewless_core::defs::Definitions;
use skewless_core::plan::Summary;
use skewless_core::{Batch, Column, Error, Location, Result, Value, time};
use skewless_io::{Chunk, Columns, Rows, source_rows, storage};
use skewless_store::push_log::Contents;
use skewless_store::{Gathered, Gatherer, Incoming, MemoryBudget, PushedAs};
use skewless_tables::records::hashed_rows;
use skewless_tables::{Carryover, Erased, Loaded, Ownership, Survey, TableProgram};

use super::scratch::ScratchFolder;
use crate::{OfflineStore, Progress, pipeline};

/// One command's reading of tables, which share its memory budget. It runs no query and no check.
pub(crate) struct TableReader<'o> {
    pub offline: &'o OfflineStore,
    pub scratch: Arc<ScratchFolder>,
    pub ownership: Ownership<'o>,
    pub takes_digests: bool,
    /// Takes every live push to have arrived on time.
    ignores_arrivals: bool,
    /// The memory of the tables that stay loaded.
    held: Cell<usize>,
    erased: OnceCell<Result<Arc<Erased>>>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Gathering<'a> {
    /// Windows over these columns will be quick on busy keys.
    pub windowed: &'a [Summary],
    /// Whether views will be made of it.
    pub has_views: bool,
    /// What the last publish left of the older rows, which then needn't be read.
    pub carryover: Option<&'a Carryover>,
}

/// A table's rows other than pushed ones.
#[derive(Clone, Default)]
pub struct SourceRows {
    pub parts: Vec<Rows>,
    /// A row of nulls for each key that a snapshot no longer has.
    pub departures: Vec<Rows>,
    /// What errors call the parts, if they are scratch files.
    pub alias: Option<&'static str>,
}

impl<'o> TableReader<'o> {
    pub fn new(offline: &'o OfflineStore) -> Self {
        TableReader {
            offline,
            scratch: Arc::new(ScratchFolder::new(&offline.registry().paths)),
            ownership: Ownership::new(&offline.tables),
            takes_digests: false,
            ignores_arrivals: false,
            held: Cell::new(0),
            erased: OnceCell::new(),
        }
    }

    /// Another reading of the same tables, as they would be if no live push had come late.
    #[cfg(feature = "sql")]
    pub fn ignoring_arrivals(&self) -> Self {
        TableReader {
            ignores_arrivals: true,
            ownership: self.ownership.clone(),
            held: self.held.clone(),
            ..TableReader::new(self.offline)
        }
    }

    pub fn erased(&self) -> Result<Arc<Erased>> {
        self.erased
            .get_or_init(|| Erased::read(&self.offline.registry().paths).map(Arc::new))
            .clone()
    }

    /// Half of the budget is for tables. The rest is for queries, chunks under way, and output.
    pub fn memory_budget(&self) -> MemoryBudget {
        let (part, scratch) = (self.offline.memory() / 8, self.scratch.clone());
        let whole = (3 * part).saturating_sub(self.held.get());
        MemoryBudget { whole, part, scratch: Arc::new(move || scratch.folder()) }
    }

    /// Notes that a table stays in memory until the command ends.
    pub fn hold(&self, table: &Gathered) {
        self.held.set(self.held.get() + table.weight());
    }

    /// A table's push log, unless it has no time. It fails if the online store holds pushes that this lacks.
    pub fn log_of(&self, table: &str) -> Result<Option<Contents>> {
        let definitions = self.offline.definitions();
        let origin = definitions.log_of(table);
        definitions
            .table(origin)?
            .time
            .as_ref()
            .map(|_| self.ownership.pushed_rows(origin))
            .transpose()
    }

    /// A table that is no view, from its source and its push log.
    pub fn gather(
        &self,
        program: &TableProgram,
        (source, log): (&SourceRows, Option<&Contents>),
        gathering: Gathering<'_>,
    ) -> Result<Loaded> {
        let Gathering { windowed, has_views, carryover } = gathering;
        let (name, shape) = (&program.plan.name, &program.plan.shape);
        let mut rows = Gatherer::new(name, shape.clone(), windowed, self.memory_budget());
        let log = log.filter(|log| shape.time.is_some() && log.pushes() > 0);
        let newer = log.map(|log| program.newer_columns(log)).transpose()?.unwrap_or_default();
        let identity = &program.identity(&newer);
        let is_marked = has_views || log.is_some() || shape.id.is_some();
        let (mut survey, unread) = Survey::new(&source.parts, carryover);
        let takes_digests = self.takes_digests;
        let prepare = |given: Batch, check_pure| {
            let incoming = match is_marked {
                true => program.incoming(identity, &given, None, check_pure)?,
                false => program.store(given, check_pure)?.into(),
            };
            let hashed =
                if takes_digests { hashed_rows(shape, &incoming.stored) } else { Vec::new() };
            Ok((incoming.stored.rows, (incoming, hashed)))
        };
        let recent = &SourceRows { parts: unread, ..source.clone() };
        self.read_given(
            program,
            recent,
            prepare,
            |(incoming, hashed): (Incoming, _), part, share| {
                survey.add_source(part, hashed, incoming.marks.as_deref());
                rows.add(|rows| rows.add(&incoming)).map(|()| rows.expect_rest(share))
            },
        )?;
        rows.end_source();
        if let Some(log) = log {
            survey.visit_pushed(program, log, |given, pushes| {
                let on_time = self.ignores_arrivals.then(|| long_ago(pushes.arrivals));
                let arrivals = PushedAs {
                    times: on_time.as_ref().unwrap_or(pushes.arrivals),
                    ..pushes.into()
                };
                let incoming = program.incoming(identity, given, Some(arrivals), false)?;
                rows.add(|rows| rows.add(&incoming))
            })?;
        }
        survey.finish(rows.finish()?).map_or_else(
            || self.gather(program, (source, log), Gathering { carryover: None, ..gathering }),
            Ok,
        )
    }

    /// Any table as it is defined. The `source` of a view is its parent's.
    #[cfg(feature = "sql")]
    pub fn gather_defined(&self, name: &str, source: &SourceRows) -> Result<Gathered> {
        let (tables, origin) = (&self.offline.tables, self.offline.definitions().log_of(name));
        let has_views = self.offline.definitions().table(name)?.from.is_some();
        let (log, gathering) =
            (self.log_of(name)?, Gathering { has_views, ..Gathering::default() });
        let rows = self.gather(&tables.program(origin)?, (source, log.as_ref()), gathering)?.rows;
        if has_views {
            rows.view(&tables.program(name)?, &[], self.memory_budget())
        } else {
            Ok(rows)
        }
    }

    /// The rows that stand in for a table's source, or its files. `None` if a query gives them.
    pub fn files_of(&self, name: &str) -> Result<Option<SourceRows>> {
        let definitions = self.offline.definitions();
        let table = definitions.table(name)?;
        let parts = match (self.offline.stand_ins.get(name), &table.source) {
            (Some(given), _) => vec![given.clone()],
            (None, Some(source)) => {
                source_rows(&table.folder, source, &table.csv).map_err(|error| {
                    let line = line_of(definitions, source, &["tables", name, "source"]);
                    error.context(format!("table `{name}`")).at(line)
                })?
            }
            (None, None) if table.has_query() => return Ok(None),
            (None, None) => Vec::new(),
        };
        let parts = parts.into_iter().map(|part| part.of_table(table)).collect();
        Ok(Some(SourceRows { parts, ..SourceRows::default() }))
    }

    /// Passes a source's stored rows through `work`, on all cores, and then to `sink` in order,
    /// with the share of the source that they complete.
    pub fn read_source<T: Send>(
        &self,
        program: &TableProgram,
        source: &SourceRows,
        work: impl Fn(&Batch) -> T + Sync,
        mut sink: impl FnMut(&Batch, T, f64) -> Result<()> + Send,
    ) -> Result<()> {
        let prepare = |given, check_pure| {
            let stored = program.store(given, check_pure)?;
            Ok((stored.rows, (work(&stored), stored)))
        };
        self.read_given(program, source, prepare, |(worked, stored), _, share| {
            sink(&stored, worked, share)
        })
    }

    /// The same for the rows as they are given. `work` is told whether to check that the table's
    /// transforms are pure, and says how many rows it kept. `sink` is also told their part's place.
    fn read_given<T: Send>(
        &self,
        program: &TableProgram,
        source: &SourceRows,
        work: impl Fn(Batch, bool) -> Result<(usize, T)> + Sync,
        mut sink: impl FnMut(T, usize, f64) -> Result<()> + Send,
    ) -> Result<()> {
        let (observer, table, mut count) = (&self.offline.observer, &program.plan.name, 0);
        let parts = source.parts.len() + source.departures.len();
        let erased = &*self.erased()?;
        let (own, fields) =
            (program.plan.fields(), erased.fields_to_read(self.offline.registry(), &program.plan));
        let read = |(index, part): (usize, &Rows)| {
            let reader = part.open(&fields, Columns::Bound)?;
            let (binder, gauge, is_first) = (reader.binder.clone(), reader.gauge(), count == 0);
            let chunks =
                reader.map(|chunk| Ok((chunk?, (index as f64 + gauge.share()) / parts as f64)));
            let compute = |(chunk, share): (Chunk, f64)| {
                let worked =
                    erased.without(&fields, Cow::Owned(binder.convert(&chunk)?), |given| {
                        let mut given = given.into_owned();
                        given.columns.truncate(own.len());
                        work(given, is_first && chunk.first_row == 0)
                    });
                Ok((worked.map_err(|error| binder.locate(&chunk, error))?, share))
            };
            pipeline::in_order(chunks, compute, |((rows, worked), share)| {
                sink(worked, index, share)?;
                count += rows;
                observer.report(Progress::Reading { table, rows: count, share })
            })
        };
        source.parts.iter().chain(&source.departures).enumerate().try_for_each(read).map_err(
            |error: Error| {
                let error = error.context(format!("table `{table}`"));
                if let Some(alias) = source.alias { error.renamed(alias) } else { error }
            },
        )
    }
}

/// The same rows, live or backfilled, with no arrival that could hold one back.
fn long_ago(arrivals: &Column) -> Column {
    let early = Value::Timestamp(*time::RANGE.start());
    Column::of(arrivals.ty(), arrivals.iter().map(|at| if at.is_null() { at } else { early }))
}

/// Where a source is defined, unless it is a URL, which may have been refused for holding a secret.
pub(crate) fn line_of(definitions: &Definitions, source: &str, path: &[&str]) -> Option<Location> {
    definitions.places.find(path).filter(|_| !storage::is_url(source.as_ref()))
}
