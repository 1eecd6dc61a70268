//! Rows in files: which files a source has, and what each one needs to know to be read.

mod added;
mod contents;
mod file;
mod joined;
mod part;
mod partitions;
mod watch;

pub(crate) use file::name;
pub(crate) use joined::open;
pub use part::Part;
pub(crate) use part::{input_parts, source_parts};
