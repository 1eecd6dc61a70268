//! The argument that names input rows.

use std::path::PathBuf;

use clap::Args;
use skewless::{Result, Rows};

#[derive(Args)]
pub struct Input {
    /// CSV, Parquet or Arrow
    rows: PathBuf,
}

impl Input {
    pub fn rows(self) -> Result<Rows> {
        Ok(self.rows.into())
    }
}
