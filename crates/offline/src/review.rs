//! The part of `check` that reads every table.

use serde::Serialize;
use skewless_core::Result;
use skewless_core::defs::Start;
use skewless_records::check_runs::Finding;
use skewless_tables::{Loaded, records};

use crate::data_checks::{alert, rules};
use crate::{Loader, OfflineStore, OnFailure};

#[derive(Default)]
pub struct Review {
    pub tables: Vec<CheckedTable>,
    /// Every data check, passed or not.
    pub findings: Vec<Finding>,
    pub warnings: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct CheckedTable {
    pub table: String,
    pub rows: usize,
    pub keys: usize,
    /// The rows left out for a null key or time.
    pub skipped: usize,
    /// Whether its source or its definition has changed since its last `publish`, if it has had one.
    pub has_changed: Option<bool>,
}

/// Queries and data checks are all compiled before any row is read. A failed check is only listed.
pub fn review(offline: &OfflineStore) -> Result<Review> {
    let (definitions, mut review) = (offline.definitions(), Review::default());
    let program = |table: &String| offline.tables.program(table);
    let programs = definitions.tables.keys().map(program).collect::<Result<Vec<_>>>()?;
    let loader = Loader::new(offline).with_data_checks(OnFailure::Note).with_digests();
    loader.queries().check_all()?;
    for plan in programs.iter().map(|program| &program.plan) {
        rules(offline, &plan.name, &plan.shape)?;
    }
    for (program, (name, table)) in programs.iter().zip(&definitions.tables) {
        loader.refuse_leaky_query(name)?;
        let Loaded { rows: history, pushes, digest, .. } = loader.load(program, &[])?;
        let (mut rows, mut keys) = (0, 0);
        history.visit(|_, part| {
            (rows, keys) = (rows + part.rows(), keys + part.keys());
            Ok(())
        })?;
        // A topic that starts at a time has been checked against the files.
        let start = table.topic.as_ref().and_then(|topic| topic.start);
        let may_overlap = table.has_source() && !matches!(start, Some(Start::Time(_)));
        if table.counts_repeats() && may_overlap && pushes > 0 {
            review.warnings.push(format!(
                "table `{name}` has windows, a source and pushed rows, but no `id`: if an export repeats pushed events, they count twice"
            ));
        }
        let published = records::list(&offline.registry().paths, name)?
            .pop()
            .map(|record| record.read())
            .transpose()?;
        let has_changed =
            published.map(|record| record.digest != digest || record.shape != *program.plan.shape);
        if has_changed == Some(true) {
            review.warnings.push(format!("table `{name}` has changed since its last `publish`, so training sees rows that servers don't"));
        }
        review.tables.push(CheckedTable {
            has_changed,
            table: name.clone(),
            rows,
            keys,
            skipped: history.skipped(),
        });
    }
    review.findings = loader.checker.findings.take();
    review.findings.sort_by(|a, b| a.table.cmp(&b.table));
    alert(definitions, &review.findings);
    Ok(review)
}
