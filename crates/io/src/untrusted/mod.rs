//! Parquet and Arrow from a client. A few bytes of either can stand for terabytes, so every size is
//! checked before anything of that size is made.

mod delta;
mod embedded;
mod expansion;
mod ipc;
mod pages;

use arrow_schema::DataType;
use bytes::Bytes;
use skewless_core::{Batch, Field, Result};

pub use expansion::written_bytes;

use crate::bind::{Binder, Form};
use crate::chunks::Chunk;
use crate::damage::contained;
use crate::limits::{Bounds, DecodeBudget};
use crate::structs::flatten;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Columnar {
    Parquet,
    /// Arrow's IPC streaming format.
    ArrowStream,
}

impl Columnar {
    /// A request's rows, in the types of `fields`.
    pub fn read(self, body: Bytes, fields: &[Field], bounds: Bounds) -> Result<Batch> {
        let read = || {
            let opened = match self {
                Columnar::Parquet => pages::open(body, fields, bounds)?,
                Columnar::ArrowStream => ipc::open(body, fields, bounds)?,
            };
            let (schema, batches) = flatten(opened, fields);
            let binder = Binder::new("request".into(), schema, fields, Form::Typed)?;
            // A struct's member may have any shape, which only those that are read must not.
            let bound =
                Vec::from_iter((0..fields.len()).filter_map(|field| binder.position(field)));
            expansion::retype(binder.schema(), &bound, DataType::clone)?;
            let (mut all, mut budget) =
                (Batch::for_fields(fields), DecodeBudget::new(bounds.bytes));
            for given in batches {
                let chunk = Chunk { first_row: all.rows, given: given? };
                bounds
                    .check_rows((all.rows as u64).saturating_add(chunk.given.num_rows() as u64))?;
                if chunk.given.num_rows() > 0 {
                    for &at in &bound {
                        expansion::charge(chunk.given.column(at), 1, &mut budget)?;
                    }
                    let batch = binder.convert(&chunk)?;
                    all.append(batch.rows, &batch.columns);
                }
            }
            Ok(all)
        };
        contained(read).map_err(|error| error.within("request"))
    }
}
