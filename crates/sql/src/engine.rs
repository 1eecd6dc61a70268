//! DataFusion, set up so that a query gives the same bits on every run and every machine.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_schema::SchemaRef;
use datafusion::common::{Column, TableReference};
use datafusion::error::Result as DataFusionResult;
use datafusion::execution::SessionStateBuilder;
use datafusion::execution::context::{SQLOptions, SessionContext};
use datafusion::execution::memory_pool::FairSpillPool;
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::logical_expr::{Expr, ScalarUDF};
use datafusion::physical_optimizer::optimizer::PhysicalOptimizer;
use datafusion::prelude::{DataFrame, SessionConfig};
use futures_util::TryStreamExt;
use skewless_core::{Error, Field, Kind, Result};
use skewless_io::Formulas;
use skewless_model::Transforms;

use crate::errors::{from_datafusion, to_datafusion};
use crate::joins::JoinBySorting;
use crate::predicate::Predicate;
use crate::relation::Scan;
use crate::result::{ResultCounts, ResultFile};
use crate::{Inputs, Query, Relation, Values, Watcher, function, repeatable, rewrites};

/// Where a query spills decides the order in which it adds floats, so this is the same everywhere.
const USUAL_MEMORY: usize = 512 << 20;
const LEAST_MEMORY: usize = 64 << 20;

pub struct Engine {
    functions: Vec<ScalarUDF>,
    /// The whole command's budget.
    memory: usize,
    watcher: Watcher,
}

pub struct QueryRun<'a> {
    pub query: &'a Query,
    pub values: &'a Values,
    pub relations: &'a BTreeMap<String, Relation>,
    /// Rows that happened later, or were known later, are hidden.
    pub as_of: Option<i64>,
    /// Refuses `now()`, `random()` and their like.
    pub must_repeat: bool,
    pub most_rows: Option<usize>,
}

impl<'a> QueryRun<'a> {
    /// A query that must be repeatable, on all the rows.
    pub fn new(
        query: &'a Query,
        values: &'a Values,
        relations: &'a BTreeMap<String, Relation>,
    ) -> Self {
        QueryRun { query, values, relations, as_of: None, must_repeat: true, most_rows: None }
    }
}

/// The file that a result is written to, in the format of its extension.
pub struct Destination<'a> {
    pub path: &'a Path,
    pub formulas: Formulas,
    /// Called before each batch is written, since a sorted result comes after the last row is read.
    pub check_not_cancelled: &'a (dyn Fn() -> Result<()> + Sync),
}

#[derive(Clone, Copy, PartialEq)]
enum Joins {
    /// Faster, but one side must fit in memory.
    Hashed,
    /// With small batches, which sort in less room.
    Sorted,
}

impl Engine {
    pub fn new(transforms: &Transforms, memory: usize, watcher: Watcher) -> Engine {
        Engine { functions: function::functions(transforms), memory, watcher }
    }

    /// The result's columns. No row is read.
    pub fn columns(&self, job: &QueryRun<'_>) -> Result<SchemaRef> {
        let session = self.session(Joins::Hashed, RuntimeEnvBuilder::new())?;
        blocking(async { Ok(self.plan(&session, job).await?.schema().inner().clone()) })
    }

    /// What each of the result's columns is computed from, by its name. No row is read.
    pub fn inputs(&self, job: &QueryRun<'_>) -> Result<BTreeMap<String, Inputs>> {
        let session = self.session(Joins::Hashed, RuntimeEnvBuilder::new())?;
        blocking(async {
            let frame = self.plan(&session, job).await?;
            // Asked for one column alone, the optimiser prunes all that the column doesn't need.
            let inputs = |column: Column| {
                let plan =
                    frame.clone().select([Expr::Column(column.clone())])?.into_optimized_plan()?;
                Ok((column.name, Inputs::of(&plan, &self.functions)?))
            };
            frame.schema().columns().into_iter().map(inputs).collect()
        })
    }

    pub fn run(
        &self,
        job: &QueryRun<'_>,
        scratch: PathBuf,
        out: &Destination<'_>,
    ) -> Result<ResultCounts> {
        let usual = (self.memory / 4).clamp(LEAST_MEMORY, USUAL_MEMORY);
        let most = (self.memory / 2).max(usual);
        let attempt = |memory, joins| {
            let runtime = RuntimeEnvBuilder::new()
                .with_memory_pool(Arc::new(FairSpillPool::new(memory)))
                .with_temp_file_path(&scratch)
                .with_max_temp_directory_size(u64::MAX);
            blocking(self.write(&self.session(joins, runtime)?, job, out))
        };
        let is_short = |result: &Result<ResultCounts>| {
            result.as_ref().is_err_and(|error| error.kind() == Kind::TooLarge)
        };
        let mut result = attempt(usual, Joins::Hashed);
        if is_short(&result) {
            result = attempt(usual, Joins::Sorted);
        }
        if is_short(&result) && most > usual {
            result = attempt(most, Joins::Sorted);
        }
        result
    }

    /// Compiles a condition on rows of these fields.
    pub fn predicate(&self, text: &str, fields: &[Field]) -> Result<Predicate> {
        let state = self.session(Joins::Hashed, RuntimeEnvBuilder::new())?.state();
        Predicate::new(state, text, fields)
    }

    fn session(&self, joins: Joins, runtime: RuntimeEnvBuilder) -> Result<SessionContext> {
        // With more partitions, rows would meet in an order that varies from run to run.
        let config = SessionConfig::new()
            .with_target_partitions(1)
            .with_batch_size(if joins == Joins::Hashed { 8192 } else { 1024 })
            .set_bool("datafusion.sql_parser.enable_ident_normalization", false)
            .set_str("datafusion.execution.time_zone", "UTC");
        let mut rules = PhysicalOptimizer::new().rules;
        if joins == Joins::Sorted {
            rules.insert(0, Arc::new(JoinBySorting));
        }
        let state = SessionStateBuilder::new_with_default_features()
            .with_config(config)
            .with_runtime_env(runtime.build_arc().map_err(from_datafusion)?)
            .with_physical_optimizer_rules(rules);
        let session = SessionContext::from(state.build());
        self.functions.iter().for_each(|function| session.register_udf(function.clone()));
        Ok(session)
    }

    async fn plan(
        &self,
        session: &SessionContext,
        job: &QueryRun<'_>,
    ) -> DataFusionResult<DataFrame> {
        for (name, relation) in job.relations {
            let scan = Scan::new(name, relation.clone(), job.as_of, self.watcher.clone());
            session.register_table(TableReference::bare(name.as_str()), Arc::new(scan))?;
        }
        let state = session.state();
        if job.must_repeat {
            let volatility =
                |name: &str| Some(state.scalar_functions().get(name)?.signature().volatility);
            repeatable::check(job.query.text(), job.values, volatility).map_err(to_datafusion)?;
        }
        // DataFusion would pass over the clause, and give every row.
        if job.query.text().cursors().any(repeatable::is_sample) {
            let refusal = Error::definition("a query can't sample a table");
            return Err(to_datafusion(
                refusal.hint("for a tenth of its rows, write WHERE random() < 0.1"),
            ));
        }
        let plan = state.statement_to_plan(job.query.bind(job.values)).await?;
        SQLOptions::new()
            .with_allow_ddl(false)
            .with_allow_dml(false)
            .with_allow_statements(false)
            .verify_plan(&plan)?;
        let frame = DataFrame::new(state, rewrites::rewrite(plan)?);
        if job.most_rows.is_some() { frame.limit(0, job.most_rows) } else { Ok(frame) }
    }

    async fn write(
        &self,
        session: &SessionContext,
        job: &QueryRun<'_>,
        out: &Destination<'_>,
    ) -> DataFusionResult<ResultCounts> {
        let mut batches = self.plan(session, job).await?.execute_stream().await?;
        let mut file =
            ResultFile::create(out.path, &batches.schema(), out.formulas).map_err(to_datafusion)?;
        while let Some(batch) = batches.try_next().await? {
            (out.check_not_cancelled)().and_then(|()| file.write(&batch)).map_err(to_datafusion)?;
        }
        file.commit().map_err(to_datafusion)
    }
}

/// Runs on a thread of its own, since the caller's may have a small stack or be in another runtime.
fn blocking<T: Send>(work: impl Future<Output = DataFusionResult<T>> + Send) -> Result<T> {
    let failed = |error| Error::wrap(Kind::Io, error).context("can't start the query");
    let run = || {
        tokio::runtime::Builder::new_current_thread()
            .build()
            .map_err(failed)?
            .block_on(work)
            .map_err(from_datafusion)
    };
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new()
            .stack_size(32 << 20)
            .spawn_scoped(scope, run)
            .map_err(failed)?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
