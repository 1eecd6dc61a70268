//! The transform author's loop: write a crate, build it, and try its functions on some rows.

mod build;
mod scaffold;
mod trial;

use std::path::PathBuf;

pub use build::Built;
pub use trial::Trial;

use crate::Project;

impl Project {
    /// The folder of the project's own transform crates.
    fn transform_crates(&self) -> PathBuf {
        self.root().join("transforms")
    }
}
