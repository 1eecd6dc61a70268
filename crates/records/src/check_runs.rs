//! How each table's data checks last went, kept in the history at `.checks/TABLE.v1.json` for servers to show.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use skewless_core::{Result, format, time};
use skewless_io::storage::{self, Entry};
use skewless_io::write_atomically;
use skewless_registry::Paths;

/// How one check went.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub table: String,
    pub check: String,
    pub passed: bool,
    /// Whether a failure stops `publish` and `fit`.
    pub blocks: bool,
    /// What was found, in words. It quotes no row.
    pub found: String,
    /// The first few offending rows, as far as they matter to the check.
    pub examples: Vec<serde_json::Map<String, serde_json::Value>>,
}

impl Finding {
    pub fn is_blocking_failure(&self) -> bool {
        self.blocks && !self.passed
    }

    pub fn headline(&self) -> String {
        format!("table `{}` fails its check `{}`: {}", self.table, self.check, self.found)
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.headline())?;
        self.examples.iter().try_for_each(|row| {
            let cell = |(name, value): (_, &serde_json::Value)| {
                format!("{name} = {}", format::excerpt(&value.to_string()))
            };
            write!(f, "\n  {}", row.iter().map(cell).collect::<Vec<_>>().join(", "))
        })
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CheckRun {
    /// In seconds since 1970.
    pub at: f64,
    /// Without their examples, since rows may be personal.
    pub findings: Vec<Finding>,
}

const FOLDER: &str = ".checks";
const SUFFIX: &str = ".v1.json";

fn path(history: &Path, table: &str) -> PathBuf {
    history.join(FOLDER).join(format!("{table}{SUFFIX}"))
}

/// It may fail unnoticed: whoever can only read the history may still run checks.
pub fn save(paths: &Paths, table: &str, findings: &[Finding]) {
    let bare = |finding: &Finding| Finding { examples: Vec::new(), ..finding.clone() };
    let run =
        CheckRun { at: time::now() as f64 / 1e6, findings: findings.iter().map(bare).collect() };
    let json = serde_json::to_vec(&run).expect("findings are plain data");
    paths
        .history_for_writing()
        .and_then(|history| write_atomically(&path(&history, table), &json))
        .ok();
}

/// Removes the last run of a table that has no checks any more. It too may fail unnoticed.
pub fn clear(paths: &Paths, table: &str) {
    let last = paths.history().and_then(|history| storage::entry(&path(&history, table)));
    last.ok().flatten().and_then(|last| storage::remove(&last.path).ok());
}

/// The file of each table's last run.
pub fn list(paths: &Paths) -> Result<BTreeMap<String, Entry>> {
    let named = |entry: Entry| {
        Some((entry.path.file_name()?.to_str()?.strip_suffix(SUFFIX)?.to_owned(), entry))
    };
    Ok(storage::list(&paths.history()?.join(FOLDER))?.into_iter().filter_map(named).collect())
}

/// `None` if the file is damaged. The next run replaces it.
pub fn read(file: &Entry) -> Result<Option<CheckRun>> {
    Ok(serde_json::from_slice(&storage::read(&file.path)?).ok())
}
