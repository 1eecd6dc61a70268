//! Reads files, frames and request bodies into declared types, and writes results.

mod bind;
mod csv_in;
mod csv_out;
mod csv_style;
mod damage;
mod format;
mod from_arrow;
mod json;
mod output;
mod parquet_in;
mod rows;
pub mod storage;
mod to_arrow;
mod untrusted;
mod webhook;

pub use arrow_array::{ArrayRef, RecordBatch};
pub use arrow_schema::{Schema, SchemaRef};
pub use bind::Binder;
pub use from_arrow::natural_type;
pub use json::{JsonReader, Params};
pub use output::{Cells, Encoded, Encoder, Output};
pub use rows::{Chunk, Columns, Gauge, Reader, Rows, source_rows};
pub use storage::{AtomicFile, write_atomically};
pub use to_arrow::{arrow_field, to_arrow};
pub use untrusted::{Bounds, Columnar, written_bytes};
pub use webhook::post_json;
