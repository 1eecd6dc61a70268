//! `check`: compiles every definition, and reads every table.

use serde::Serialize;
use skewless_core::Result;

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
        let mut checked = Checked {
            models: definitions.models.keys().cloned().collect(),
            tables: Vec::new(),
            warnings: Vec::new(),
        };
        for (program, (name, table)) in programs.iter().zip(&definitions.tables) {
            let Loaded { history, pushes, .. } = self.load_table(program, &[])?;
            if !table.windows.is_empty()
                && table.source.is_some()
                && pushes > 0
                && table.id.is_none()
            {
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
