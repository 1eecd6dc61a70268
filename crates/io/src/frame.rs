//! Holds a frame's batches to its schema, since Arrow itself knows columns only by position.

use arrow_array::RecordBatch;
use arrow_schema::{Field, SchemaRef};
use skewless_core::{Error, Result, format};

use crate::bind::headings;
use crate::chunks::record_batch;

/// The batches with their columns in the schema's order. Each must have just those, of its types.
pub(crate) fn conform(schema: &SchemaRef, batches: &[RecordBatch]) -> Result<Vec<RecordBatch>> {
    let conform = |(batch, number): (&RecordBatch, usize)| {
        in_order(schema, batch).map_err(|error| error.context(format_args!("batch {number}")))
    };
    batches.iter().zip(1..).map(conform).collect()
}

fn in_order(schema: &SchemaRef, batch: &RecordBatch) -> Result<RecordBatch> {
    let own = batch.schema_ref();
    if own.fields() == schema.fields() {
        return Ok(batch.clone());
    }
    let mut unbound: Vec<_> = own.fields().iter().zip(batch.columns()).collect();
    let mut columns = Vec::new();
    for field in schema.fields() {
        let name = format::excerpt(field.name());
        let Some(at) = unbound.iter().position(|(given, _)| given.name() == field.name()) else {
            return Err(Error::input(format!("it lacks the schema's column `{name}`"))
                .hint(format!("its columns are {}", format::names(headings(own)))));
        };
        let (given, column) = unbound.remove(at);
        if type_of(given) != type_of(field) {
            let (given, wanted) = (type_of(given), type_of(field));
            let message = format!("column `{name}` is {given}, but the schema says {wanted}");
            return Err(Error::input(message));
        }
        if !field.is_nullable() && column.null_count() > 0 {
            let message = format!("column `{name}` has nulls, but the schema says it has none");
            return Err(Error::input(message));
        }
        columns.push(column.clone());
    }
    if let Some((extra, _)) = unbound.first() {
        let name = format::excerpt(extra.name());
        return Err(Error::input(format!("it has a column `{name}`, which the schema lacks")));
    }
    record_batch(schema, columns, batch.num_rows())
}

/// An extension type gives the same storage another meaning.
fn type_of(field: &Field) -> String {
    match field.extension_type_name() {
        Some(extension) => format!("{extension} ({})", field.data_type()),
        None => field.data_type().to_string(),
    }
}
