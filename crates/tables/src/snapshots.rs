//! Where snapshots are kept: at `.snapshots/TABLE/VERSION/TIME.parquet` in the history.

use std::path::{Path, PathBuf};

use skewless_core::{Result, time};
use skewless_registry::Paths;

/// It has a folder for each table, under the table's stored name.
pub fn folder(paths: &Paths) -> Result<PathBuf> {
    Ok(paths.history()?.join(".snapshots"))
}

pub fn file_name(as_of: i64) -> String {
    format!("{}.parquet", time::display(as_of).to_string().replace(':', ""))
}

pub fn time_of(path: &Path) -> Option<i64> {
    let (date, clock) = path.file_name()?.to_str()?.strip_suffix("Z.parquet")?.split_once('T')?;
    time::parse(&format!("{date}T{}:{}:{}Z", clock.get(..2)?, clock.get(2..4)?, clock.get(4..)?))
        .ok()
}
