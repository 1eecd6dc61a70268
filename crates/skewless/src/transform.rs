//! Writing, building and trying transforms.

use std::path::PathBuf;

use skewless_authoring::transform;
pub use skewless_authoring::transform::{Built, Trial};

use crate::{Project, Result, Rows};

impl Project {
    /// Writes the crate `transforms/NAME`, with a function and its test, and returns its folder.
    pub fn new_transform(&self, name: &str) -> Result<PathBuf> {
        transform::new_crate(&self.offline.registry().paths, name)
    }

    /// Writes `transforms/NAME.py`, with a function, and returns its path.
    pub fn new_python_transform(&self, name: &str) -> Result<PathBuf> {
        transform::new_python_file(&self.offline.registry().paths, name)
    }

    /// Builds the crates named, or all in `transforms/`. Open the project again to use the result.
    pub fn build_transforms(&self, names: &[String]) -> Result<Vec<Built>> {
        transform::build(&self.offline.registry().paths, names)
    }

    /// Runs an expression on some rows, and times it.
    ///
    /// A column that is an argument of a function is read as that parameter's type.
    pub fn try_transform(&self, expression: &str, rows: impl Into<Rows>) -> Result<Trial> {
        transform::try_expression(self.offline.registry(), expression, &rows.into())
    }
}
