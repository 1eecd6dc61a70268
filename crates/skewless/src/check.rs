//! `check`: compiles every definition, and reads every table.

use serde::Serialize;
use skewless_core::Result;
use skewless_core::defs::Start;

use crate::Project;
use crate::history::{Loaded, TableProgram};

#[derive(Debug, Serialize)]
pub struct Checked {
    pub models: Vec<String>,
    pub tables: Vec<CheckedTable>,
    pub warnings: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct CheckedTable {
    pub table: String,
    pub rows: usize,
    pub keys: usize,
    /// The rows left out for a null key or time.
    pub skipped: usize,
}

impl Project {
    /// Definitions are all checked before any data is read.
    pub fn check(&self) -> Result<Checked> {
        let definitions = self.definitions();
        self.warn_of_stale_builds();
        self.transforms()?;
        self.shared_store()?;
        let program = |table: &String| TableProgram::new(self.table_plan(definitions, table)?);
        let programs = definitions.tables.keys().map(program).collect::<Result<Vec<_>>>()?;
        for model in definitions.models.keys() {
            self.plan(model)?;
            #[cfg(feature = "train")]
            crate::fit::parameters(&definitions.resolve(model)?)?;
        }
        definitions.tables.keys().try_for_each(|table| definitions.topic(table).map(drop))?;
        #[cfg(feature = "kafka")]
        self.check_streams()?;
        let mut checked = Checked {
            models: definitions.models.keys().cloned().collect(),
            tables: Vec::new(),
            warnings: Vec::new(),
        };
        for (program, (name, table)) in programs.iter().zip(&definitions.tables) {
            let Loaded { history, pushes, .. } = self.load_table(program, &[])?;
            // A topic that starts at a time has been checked against the files.
            let start = table.topic.as_ref().and_then(|topic| topic.start);
            let may_overlap = table.source.is_some() && !matches!(start, Some(Start::Time(_)));
            if table.counts_repeats() && may_overlap && pushes > 0 {
                checked.warnings.push(format!(
                    "table `{name}` has windows, a source and pushed rows, but no `id`: if an export repeats pushed events, they count twice"
                ));
            }
            checked.tables.push(CheckedTable {
                table: name.clone(),
                rows: history.rows(),
                keys: history.keys(),
                skipped: history.skipped(),
            });
        }
        Ok(checked)
    }
}
