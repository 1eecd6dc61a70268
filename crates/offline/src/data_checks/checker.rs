//! Runs tables' data checks.

use std::cell::RefCell;

use skewless_core::plan::Shape;
use skewless_core::{Error, Result, time};
use skewless_records::check_runs::{self, Finding};
use skewless_registry::Registry;
use skewless_store::{Gathered, Versions};

use super::alert::alert;
use super::rule::Rule;
use super::tally::Tally;
use crate::history::TableReader;
use crate::{OfflineStore, Progress};

/// What a command does when a blocking data check fails.
#[derive(Clone, Copy, PartialEq)]
pub enum OnFailure {
    /// It keeps the finding, and goes on.
    Note,
    Stop,
}

/// One command's data checks. The default runs none.
#[derive(Default)]
pub(crate) struct Checker {
    pub on_failure: Option<OnFailure>,
    pub findings: RefCell<Vec<Finding>>,
}

/// Fails if a blocking data check did.
pub fn verdict(findings: &[Finding]) -> Result<()> {
    let failures = findings.iter().filter(|finding| finding.is_blocking_failure());
    let failures: Vec<_> = failures.map(ToString::to_string).collect();
    match failures.is_empty() {
        true => Ok(()),
        false => {
            Err(Error::input(failures.join("\n"))
                .hint("fix the data, or give the check `warn = true`"))
        }
    }
}

/// A table's checks, compiled, with their names and whether each blocks.
pub(crate) fn rules<'o>(
    offline: &'o OfflineStore,
    table: &str,
    shape: &Shape,
) -> Result<Vec<(&'o String, bool, Rule)>> {
    let definitions = offline.definitions();
    let is_snapshots = definitions.table(table)?.is_snapshot;
    let compile = |(name, check)| match Rule::new(&offline.tables, check, shape, is_snapshots) {
        Ok(rule) => Ok((name, !check.warn, rule)),
        Err(error) => Err(definitions.in_check(table, String::as_str(name), error)),
    };
    definitions.table(table)?.checks.iter().map(compile).collect()
}

impl Checker {
    pub fn new(on_failure: OnFailure) -> Checker {
        Checker { on_failure: Some(on_failure), findings: RefCell::default() }
    }

    pub fn has_checks_for(&self, registry: &Registry, table: &str) -> bool {
        let table = registry.definitions.tables.get(table);
        self.on_failure.is_some() && table.is_some_and(|table| !table.checks.is_empty())
    }

    /// Runs a table's checks in one pass over its rows, unless this command has done so already.
    pub fn run(&self, reader: &TableReader<'_>, table: &str, rows: &Gathered) -> Result<()> {
        let offline = reader.offline;
        let is_done = self.findings.borrow().iter().any(|finding| finding.table == table);
        if is_done || self.on_failure.is_none() {
            return Ok(());
        }
        if !self.has_checks_for(offline.registry(), table) {
            check_runs::clear(&offline.registry().paths, table);
            return Ok(());
        }
        let (rules, now) = (rules(offline, table, rows.shape())?, time::now());
        let mut budget = reader.memory_budget();
        (budget.whole, budget.part) = (budget.part / rules.len(), budget.part / rules.len());
        let mut tallies: Vec<_> =
            rules.iter().map(|(.., rule)| Tally::new(rule, rows, now, &budget)).collect();
        let in_check =
            |name: &String, error: Error| error.context(format!("table `{table}`, check `{name}`"));
        rows.scan(Versions::Current, |batch| {
            offline.observer.report(Progress::Checking { table })?;
            let mut each = tallies.iter_mut().zip(&rules);
            each.try_for_each(|(tally, (name, ..))| {
                tally.add(batch).map_err(|error| in_check(name, error))
            })
        })?;
        let mut findings = Vec::new();
        for (tally, (name, blocks, _)) in tallies.into_iter().zip(&rules) {
            let (passed, found, examples) = tally.finish()?;
            let examples = if passed { Vec::new() } else { examples };
            let finding = Finding {
                table: table.to_owned(),
                check: (*name).clone(),
                passed,
                blocks: *blocks,
                found,
                examples,
            };
            if !passed && !blocks {
                tracing::warn!("{finding}");
            }
            findings.push(finding);
        }
        check_runs::save(&offline.registry().paths, table, &findings);
        self.findings.borrow_mut().extend(findings.iter().cloned());
        if self.on_failure != Some(OnFailure::Stop) {
            return Ok(());
        }
        alert(offline.definitions(), &findings);
        verdict(&findings)
    }
}
