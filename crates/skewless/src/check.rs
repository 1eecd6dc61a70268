//! `check`: compiles every definition, reads every table, and runs the data checks.

use serde::Serialize;
use skewless_catalogue::unowned;
use skewless_core::Result;
use skewless_offline::review::{CheckedTable, review};
use skewless_records::check_runs::Finding;
use skewless_serving::monitor::PredictionLog;

use crate::Project;

/// What `check` found.
#[derive(Debug, Serialize)]
pub struct Checked {
    /// The models, which all compile.
    pub models: Vec<String>,
    /// The tables, which can all be read.
    pub tables: Vec<CheckedTable>,
    /// Every data check, passed or not.
    pub checks: Vec<Finding>,
    /// What may be wrong, and stops nothing.
    pub warnings: Vec<String>,
    /// The tables, files and models that have no `owner`.
    pub unowned: Vec<String>,
    /// The tables, columns, files and transforms that reach no model.
    pub unused: Vec<String>,
}

impl Checked {
    /// Fails if a blocking data check did.
    pub fn verdict(&self) -> Result<()> {
        skewless_offline::verdict(&self.checks)
    }
}

impl Project {
    /// Fails on a bad definition, an unreadable table, or a blocking data check.
    pub fn check(&self) -> Result<Checked> {
        let checked = self.review()?;
        checked.verdict().map(|()| checked)
    }

    /// The same, but failed data checks are only listed. Definitions are all checked before any data is read.
    pub fn review(&self) -> Result<Checked> {
        self.check_definitions()?;
        let (definitions, graph) = (self.definitions(), self.graph()?);
        let review = review(&self.offline)?;
        Ok(Checked {
            models: definitions.models.keys().cloned().collect(),
            tables: review.tables,
            checks: review.findings,
            warnings: [graph.deprecated_uses(definitions), review.warnings].concat(),
            unowned: unowned(definitions),
            unused: graph.unused(),
        })
    }

    fn check_definitions(&self) -> Result<()> {
        let (tables, registry) = (&self.offline.tables, self.offline.registry());
        let definitions = &registry.definitions;
        registry.warn_of_stale_builds();
        registry.transforms()?;
        tables.online.is_shared()?;
        PredictionLog::of(registry)?;
        definitions.tables.keys().try_for_each(|table| registry.table_plan(table).map(drop))?;
        for model in definitions.models.keys() {
            registry.plan(model)?;
            #[cfg(feature = "train")]
            skewless_offline::fit::check_settings(registry, model)?;
        }
        definitions.tables.keys().try_for_each(|table| definitions.topic(table).map(drop))?;
        #[cfg(feature = "kafka")]
        skewless_kafka::check(tables, &self.source_of())?;
        Ok(())
    }
}
