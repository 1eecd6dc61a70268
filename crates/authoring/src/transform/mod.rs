//! The transform author's loop: write a crate, build it, and try its functions on some rows.

mod build;
mod scaffold;
mod trial;

pub use build::{Built, build};
pub use scaffold::new_crate;
pub use trial::{Trial, try_expression};
