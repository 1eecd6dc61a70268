//! The file that tells one history from another.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use skewless_core::{Error, Kind, Result};

use crate::unique::unique;

pub(super) const FORMAT: u32 = 2;

#[derive(Serialize, Deserialize)]
struct Identity {
    format: u32,
    /// Random, and never zero. Online tables remember whose rows they hold by it.
    id: u64,
}

pub(super) fn path(history: &Path) -> PathBuf {
    // No table's name starts with a dot.
    history.join(".identity.json")
}

pub(super) fn new() -> Vec<u8> {
    encode(unique())
}

/// The file's text in this release's format.
pub(super) fn encode(id: u64) -> Vec<u8> {
    serde_json::to_vec(&Identity { format: FORMAT, id }).expect("it is plain data")
}

pub(super) fn id_in(history: &Path, text: &[u8]) -> Result<u64> {
    let Identity { format, id } =
        serde_json::from_slice(text).map_err(|error| Error::io("read", &path(history), error))?;
    check_format(history, format).map(|()| id)
}

pub(super) fn check_format(history: &Path, format: u32) -> Result<()> {
    if format <= FORMAT {
        return Ok(());
    }
    let message = format!(
        "the history in {} is in format {format}, newer than this release's",
        history.display()
    );
    Err(Error::new(Kind::Io, message).hint("upgrade Skewless"))
}
