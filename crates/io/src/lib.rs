//! Reads files, frames and request bodies into declared types, and writes results.
//!
//! [`Rows`] names an input. Opening it gives a [`Reader`] of Arrow chunks, which its [`Binder`]
//! converts to the declared types. Results leave through an [`Output`]. Each format has a folder,
//! `files` puts several files together, and [`storage`] reaches disks and object stores.

mod arrow;
mod bind;
mod cells;
mod chunks;
mod csv;
mod damage;
mod files;
mod format;
mod frame;
mod gauge;
mod json;
mod limits;
mod matrix;
mod output;
mod parquet;
mod reader;
mod row_filter;
mod rows;
mod source;
pub mod storage;
pub mod structs;
mod untrusted;
mod webhook;

pub use arrow::{
    arrow_field, describe_type, first_rounded, is_ambiguous, is_understood, natural_type,
    stored_type, to_arrow, to_column,
};
pub use arrow_array::{ArrayRef, RecordBatch};
pub use arrow_schema::{Schema, SchemaRef};
pub use bind::{Binder, Columns, bound_columns};
pub use cells::Cells;
pub use chunks::{Chunk, record_batch};
pub use csv::Formulas;
pub use files::Part;
pub use gauge::Gauge;
pub use json::{JsonReader, NESTED, Params};
pub use limits::Bounds;
pub use matrix::{Matrix, in_rows};
pub use output::{Encoded, Encoder, Output};
pub use reader::Reader;
pub use row_filter::{RowFilter, own_fields, remove_rows, take_rows};
pub use rows::Rows;
pub use source::{source_columns, source_rows};
pub use storage::{AtomicFile, sync_folder, write_atomically};
pub use untrusted::{Columnar, written_bytes};
pub use webhook::post_json;
