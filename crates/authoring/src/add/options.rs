//! What `add` can be told.

use skewless_core::defs::Csv;

/// What `add` is told, instead of guessing it.
#[derive(Clone, Debug, Default)]
pub struct AddOptions {
    pub name: Option<String>,
    pub keys: Vec<String>,
    pub time: TimeColumn,
    pub csv: Csv,
}

#[derive(Clone, Debug, Default)]
pub enum TimeColumn {
    #[default]
    Guess,
    Named(String),
    /// The table is static.
    None,
}
