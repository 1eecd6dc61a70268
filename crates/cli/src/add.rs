//! `add`: its arguments and its report.

use clap::Args;
use skewless::{Project, Result};

use crate::terminal::Terminal;

#[derive(Args)]
pub struct Add {}

impl Add {
    pub fn run(self, _project: &Project, _terminal: &Terminal) -> Result<()> {
        Ok(())
    }
}
