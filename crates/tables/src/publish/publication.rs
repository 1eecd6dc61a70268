//! Makes the online store match history, in one atomic step for each table.

use serde::Serialize;
use skewless_core::plan::Plan;
use skewless_core::{Error, Result};
use skewless_registry::Bundles;
use skewless_store::Gathered;
use skewless_store::online::{LogPosition, Staged};
use skewless_store::push_log::{Locking, Publishing};

use super::guards::{check_breaks_none, check_keeps_keys, check_keeps_rows};
use super::lateness::deliveries;
use crate::commit::Committer;
use crate::records::{self, Digest, Record};
use crate::{TableProgram, Tables, retention};

/// A table's history, up to one push.
pub struct Loaded {
    pub rows: Gathered,
    pub pushes: u64,
    pub last_arrival: i64,
    /// Of its source.
    pub digest: Digest,
}

#[derive(Clone, Debug, Serialize)]
pub struct Published {
    pub table: String,
    pub keys: usize,
    /// The rows now online, which `keep` may make fewer than history's.
    pub rows: usize,
    /// The rows left out for a null key or time.
    pub skipped: usize,
}

/// One `publish` of some tables. While it lives, no other can publish them.
pub struct Publication<'t> {
    tables: &'t Tables,
    /// In the order of their names.
    pub programs: Vec<TableProgram>,
    fitted: Vec<Plan>,
    force: bool,
    _locks: Vec<Publishing>,
}

impl<'t> Publication<'t> {
    /// For the tables named, or all of them. `force` lets it drop most of a table's keys, or break a
    /// fitted bundle.
    pub fn begin(
        tables: &'t Tables,
        bundles: &Bundles,
        named: &[String],
        force: bool,
    ) -> Result<Publication<'t>> {
        let all: Vec<_> = tables.registry.definitions.tables.keys().cloned().collect();
        let mut names = if named.is_empty() { all } else { named.to_vec() };
        // In one order for all, so that two commands can't each hold a lock that the other waits for.
        names.sort();
        names.dedup();
        let programs = names.iter().map(|name| tables.program(name)).collect::<Result<Vec<_>>>()?;
        let mut fitted = Vec::new();
        for plan in bundles.servable_plans()? {
            match plan {
                Ok(plan) => fitted.push(plan),
                Err(error) if !force => {
                    return Err(error.hint("fit the model again, or publish with --force"));
                }
                Err(_) => {}
            }
        }
        if !force {
            programs.iter().try_for_each(|program| check_breaks_none(&program.plan, &fitted))?;
        }
        let lock = |name: &String| tables.push_log(name)?.lock_publishing();
        let _locks = names.iter().map(lock).collect::<Result<_>>()?;
        Ok(Publication { tables, programs, fitted, force, _locks })
    }

    /// `report` is told the share that has been written. If it fails, the table stays as it was.
    pub fn publish(
        &self,
        program: &TableProgram,
        load: impl FnOnce() -> Result<Loaded>,
        report: impl Fn(f64) -> Result<()>,
    ) -> Result<Published> {
        let (Publication { tables, force, .. }, table) = (self, program.plan.name.as_str());
        let (registry, mut options) =
            (&tables.registry, retention::to_publish(tables, &program.plan, &self.fitted)?);
        let committer = Committer::new(tables, table)?;
        let (writer, current) = (committer.writer(), committer.lock(Locking::Optimistic)?.1);
        let guarded = current.filter(|current| !force && !current.state.is_empty);

        let Loaded { rows: history, pushes, last_arrival, digest } = load()?;
        if history.is_empty() && guarded.is_some() {
            return Err(Error::input(format!(
                "table `{table}` has no rows, so publishing it would empty the online table"
            ))
            .hint("check its source, or publish with --force"));
        }
        if let Some(current) = guarded {
            check_keeps_keys(&writer, &current, &history)?;
            check_keeps_rows(
                table,
                registry.definitions.table(table)?.is_snapshot,
                &current,
                &digest,
            )?;
        }
        let deliveries = deliveries(registry, table, &history, &digest)?;
        options.source = digest.known.map(|known| (digest.rows(), known));
        let staged = writer.stage(&history, &options, &report)?;
        report(1.0)?;

        let loaded = LogPosition { pushes, arrival: last_arrival, ..LogPosition::default() };
        committer.switch(program, &staged, loaded)?;
        let Staged { head, keys, rows } = staged;
        let record = Record { shape: (*program.plan.shape).clone(), digest, deliveries };
        if let Err(error) = records::write(&registry.paths, table, head.state.generation, &record) {
            tracing::warn!(
                "table `{table}` is published, but `audit` won't know from what: {error}"
            );
        }
        Ok(Published { table: table.to_owned(), keys, rows, skipped: history.skipped() })
    }
}
