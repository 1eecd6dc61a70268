//! Reads files, frames and request bodies into declared types, and writes results.

mod atomic;
mod bind;
mod csv_in;
mod csv_out;
mod csv_style;
mod damage;
mod files;
mod from_arrow;
mod json;
mod output;
mod parquet_in;
mod rows;
mod to_arrow;
mod untrusted;

pub use arrow_array::{ArrayRef, RecordBatch};
pub use arrow_schema::{Schema, SchemaRef};
pub use atomic::{AtomicFile, remove_abandoned, sync_folder, write_atomically};
pub use bind::Binder;
pub use files::source_files;
pub use from_arrow::natural_type;
pub use json::{JsonReader, Params};
pub use output::{Cells, Encoded, Encoder, Output};
pub use rows::{Chunk, Columns, Reader, Rows};
pub use to_arrow::{arrow_field, to_arrow};
pub use untrusted::{Bounds, Columnar, written_bytes};
