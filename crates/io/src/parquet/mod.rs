//! Reads Parquet. `untrusted` adds the checks that a client's Parquet needs.

mod file;
mod footer;
pub(crate) mod groups;
pub(crate) mod thrift;

pub(crate) use file::ParquetFile;
pub(crate) use footer::checked_footer;
