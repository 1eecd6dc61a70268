//! Drafting a table's definition from a data file.

pub use skewless_authoring::add::{AddOptions, Added, TimeColumn};

use crate::{Project, Result};

impl Project {
    /// Appends a table to `skewless.toml`, once every row has been read by its definition.
    ///
    /// `source` is a file, folder or glob, relative to the project. Open the project again to use the table.
    pub fn add_table(&self, source: &str, options: &AddOptions) -> Result<Added> {
        skewless_authoring::add::add_table(self.offline.registry(), source, options)
    }
}
