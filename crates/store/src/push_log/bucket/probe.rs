//! Some servers accept a conditional write and ignore its condition. Pushes there would be lost.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use skewless_core::fork::PerProcess;
use skewless_core::{Error, Kind, Result};
use skewless_io::storage::{remove, write_if};

use crate::unique::unique;

/// Tries the store, once in a process, before anything is entrusted to it.
pub(super) fn check_conditions(history: &Path) -> Result<()> {
    static PASSED: PerProcess<Mutex<BTreeSet<PathBuf>>> = PerProcess::new();
    let passed =
        || PASSED.get_or_init(Mutex::default).lock().unwrap_or_else(PoisonError::into_inner);
    if passed().contains(history) {
        return Ok(());
    }
    // Twice, since a write that had to be sent again looks refused.
    if keeps_conditions(history)? || keeps_conditions(history)? {
        passed().insert(history.to_owned());
        return Ok(());
    }
    let message = format!(
        "history can't be kept at {}: the store doesn't honour conditional writes",
        history.display()
    );
    Err(Error::new(Kind::Io, message).hint("use a store that honours If-Match and If-None-Match"))
}

fn keeps_conditions(history: &Path) -> Result<bool> {
    let path = history.join(format!(".probe-{:016x}", unique()));
    let write = |expected, text: &str| write_if(&path, expected, text.into());
    let first = write(None, "created")?;
    let keeps = first.is_some()
        && write(None, "created again")?.is_none()
        && write(first.as_ref(), "replaced")?.is_some()
        && write(first.as_ref(), "replaced again")?.is_none();
    remove(&path).map(|()| keeps)
}
