//! What only a Parquet file's embedded Arrow schema says: which ints are durations, and which
//! columns have extension types. The layouts that it asks for are never used.

use std::sync::Arc;

use arrow_cast::base64::{BASE64_STANDARD, Engine};
use arrow_schema::{DataType, Field, FieldRef, Schema, SchemaRef};
use parquet::arrow::ARROW_SCHEMA_META_KEY;
use parquet::file::metadata::ParquetMetaData;
use skewless_core::Result;

use super::ipc::take_schema;
use crate::arrow::cast;
use crate::chunks::{Batches, record_batch};
use crate::damage::damaged;

/// It is empty if the file has none.
pub fn schema(metadata: &ParquetMetaData) -> Result<Schema> {
    let mut pairs = metadata.file_metadata().key_value_metadata().into_iter().flatten();
    let pair = pairs.find(|pair| pair.key == ARROW_SCHEMA_META_KEY);
    let Some(text) = pair.and_then(|pair| pair.value.as_ref()) else { return Ok(Schema::empty()) };
    let bytes = BASE64_STANDARD.decode(text).map_err(damaged)?;
    arrow_ipc::convert::try_fb_to_schema(take_schema(&mut &bytes[..])?).map_err(damaged)
}

/// Gives columns that were read as they are stored the meanings that `embedded` has for them.
pub fn restore(embedded: Schema, stored: SchemaRef, batches: Batches) -> (SchemaRef, Batches) {
    let restore = |field: &FieldRef| match embedded.field_with_name(field.name()) {
        Ok(meant) => restored(field, meant),
        Err(_) => field.clone(),
    };
    let schema = Arc::new(Schema::new(stored.fields().iter().map(restore).collect::<Vec<_>>()));
    let meant = schema.clone();
    let batches = batches.map(move |batch| {
        let (_, columns, rows) = batch?.into_parts();
        let columns = columns.iter().zip(meant.fields());
        let columns = columns.map(|(column, field)| cast(column, field.data_type()));
        record_batch(&meant, columns.collect::<Result<_>>()?, rows)
    });
    (schema, Box::new(batches))
}

fn restored(stored: &Field, meant: &Field) -> FieldRef {
    use DataType::*;
    let ty = match (stored.data_type(), meant.data_type()) {
        (Int64, duration @ Duration(_)) => duration.clone(),
        (List(item), List(meant) | LargeList(meant) | FixedSizeList(meant, _)) => {
            List(restored(item, meant))
        }
        (Struct(members), Struct(meant)) if members.len() == meant.len() => {
            Struct(members.iter().zip(meant).map(|(own, meant)| restored(own, meant)).collect())
        }
        (ty, _) => ty.clone(),
    };
    Arc::new(stored.clone().with_data_type(ty).with_metadata(meant.metadata().clone()))
}
