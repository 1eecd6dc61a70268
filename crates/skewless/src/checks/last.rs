//! How each table's checks last went, kept in the history at `.checks/TABLE.v1.json` for servers to show.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use skewless_core::time;
use skewless_io::{storage, write_atomically};

use super::Finding;
use crate::Project;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CheckRun {
    /// In seconds since 1970.
    pub at: f64,
    /// Without their examples, since rows may be personal.
    pub findings: Vec<Finding>,
}

fn path(history: &Path, table: &str) -> PathBuf {
    history.join(".checks").join(format!("{table}.v1.json"))
}

impl Project {
    /// It may fail unnoticed: whoever can only read the history may still run checks.
    pub(super) fn keep_checks(&self, table: &str, findings: &[Finding]) {
        let bare = |finding: &Finding| Finding { examples: Vec::new(), ..finding.clone() };
        let run = CheckRun {
            at: time::now() as f64 / 1e6,
            findings: findings.iter().map(bare).collect(),
        };
        let json = serde_json::to_vec(&run).expect("findings are plain data");
        self.history_folder()
            .and_then(|history| write_atomically(&path(&history, table), &json))
            .ok();
    }

    /// Of the checks that are still defined.
    pub(crate) fn last_checks(&self, table: &str) -> Option<CheckRun> {
        let checks =
            &self.definitions().tables.get(table).filter(|table| !table.checks.is_empty())?.checks;
        let mut run: CheckRun =
            serde_json::from_slice(&storage::read(&path(&self.history_place().ok()?, table)).ok()?)
                .ok()?;
        run.findings.retain(|finding| checks.contains_key(&finding.check));
        Some(run)
    }
}
