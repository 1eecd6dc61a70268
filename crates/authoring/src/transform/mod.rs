//! The transform author's loop: write some functions, build them if need be, and try them on some rows.

mod build;
mod scaffold;
mod trial;

pub use build::{Built, build};
pub use scaffold::{new_crate, new_python_file};
pub use trial::{Trial, try_expression};
