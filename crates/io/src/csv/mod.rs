//! CSV, read and written.

pub(crate) mod advice;
mod formula;
mod read;
mod style;
mod write;

pub use formula::Formulas;
pub(crate) use read::CsvFile;
pub(crate) use write::CsvLines;
