//! The part of `check` that reads every table.

use std::collections::BTreeMap;

use serde::Serialize;
use skewless_core::{Error, Result, format};
use skewless_records::check_runs::Finding;
use skewless_store::{Gathered, Verdict};
use skewless_tables::{Loaded, Reach, lost_publishes, records, unread_rows};

use crate::data_checks::{alert, rules};
use crate::history::Gathering;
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
    /// The rows with other values than their event's, which aren't known later, and so change nothing.
    pub disagreements: usize,
    /// Whether its source or its definition has changed since its last `publish`, if it has had one.
    pub has_changed: Option<bool>,
}

impl CheckedTable {
    fn new(table: &str, history: &Gathered, has_changed: Option<bool>) -> Result<CheckedTable> {
        let (mut rows, mut keys, mut disagreements) = (0, 0, 0);
        history.visit(|_, part| {
            (rows, keys) = (rows + part.current_rows(), keys + part.keys());
            disagreements +=
                part.marks().iter().filter(|mark| mark.verdict == Verdict::Disagreement).count();
            Ok(())
        })?;
        Ok(CheckedTable {
            table: table.to_owned(),
            rows,
            keys,
            skipped: history.skipped(),
            disagreements,
            has_changed,
        })
    }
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
    for model in definitions.models.keys() {
        Reach::new(offline.registry(), &offline.registry().plan(model)?)?;
    }
    let programs: BTreeMap<_, _> = definitions.tables.keys().zip(programs).collect();
    for name in definitions.tables.keys().filter(|name| definitions.log_of(name) == *name) {
        loader.refuse_leaky_query(name)?;
        review.warnings.extend(loader.refuse_late_revisions(name).err().map(|it| it.to_string()));
        let (program, log) = (&programs[name], loader.reader.log_of(name)?);
        let gathering = Gathering {
            has_views: definitions.views_of(name).next().is_some(),
            ..Gathering::default()
        };
        let Loaded { rows: history, digest, .. } = loader.load(program, log.as_ref(), gathering)?;
        let published = records::list(&offline.registry().paths, definitions.stored_in(name))?
            .pop()
            .map(|record| record.read())
            .transpose()?;
        let has_changed =
            published.map(|record| record.digest != digest || record.shape != *program.plan.shape);
        if has_changed == Some(true) {
            review.warnings.push(format!("table `{name}` has changed since its last `publish`, so training sees rows that servers don't"));
        }
        let checked = CheckedTable::new(name, &history, has_changed)?;
        if checked.disagreements > 0 {
            review.warnings.push(format!(
                "table `{name}`: {} of an event with other values, but not known any later, so the first stands; to make revisions of them, give the table a `known` column, or push them live",
                format::count(checked.disagreements, "repeat")
            ));
        }
        review.tables.push(checked);
        for view in definitions.views_of(name) {
            let rows = loader.view(&history, &programs[view], &[])?;
            review.tables.push(CheckedTable::new(view, &rows, has_changed)?);
        }
    }
    review.tables.sort_by(|a, b| a.table.cmp(&b.table));
    review.warnings.extend(unread_rows(&offline.tables)?.iter().map(ToString::to_string));
    // Checking needs no online store.
    review.warnings.extend(lost_publishes(&offline.tables).iter().flatten().map(Error::to_string));
    review.findings = loader.checker.findings.take();
    review.findings.sort_by(|a, b| a.table.cmp(&b.table));
    alert(definitions, &review.findings);
    Ok(review)
}
