//! Opens Parquet, from a file or a request.

use std::sync::Arc;

use arrow_schema::{DataType, Schema, TimeUnit};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader,
    ParquetRecordBatchReaderBuilder,
};
use parquet::basic::Type as PhysicalType;
use parquet::file::reader::ChunkReader;
use skewless_core::{Field, Result};

use crate::Columns;
use crate::bind::bound_columns;
use crate::damage::damaged;
use crate::rows::CHUNK_ROWS;
use crate::untrusted::{Budget, check_footer};

pub(crate) fn open_file(
    file: std::fs::File,
    fields: &[Field],
    columns: Columns,
) -> Result<ParquetRecordBatchReader> {
    check_footer(&file, &mut Budget::new(usize::MAX))?;
    let metadata = ArrowReaderMetadata::load(&file, ArrowReaderOptions::new()).map_err(damaged)?;
    let schema = metadata.schema().clone();
    let kept = match columns {
        Columns::All => (0..schema.fields().len()).collect(),
        Columns::Bound => bound_columns(&schema, fields)?,
    };
    open(file, metadata, &schema, &kept)
}

/// Reads the `kept` columns, in the types that `schema` gives them.
pub(crate) fn open(
    source: impl ChunkReader + 'static,
    mut metadata: ArrowReaderMetadata,
    schema: &Schema,
    kept: &[usize],
) -> Result<ParquetRecordBatchReader> {
    let stored = metadata.parquet_schema().root_schema().get_fields();
    let is_int96 = |index: usize| {
        stored[index].is_primitive() && stored[index].get_physical_type() == PhysicalType::INT96
    };
    // Spark's timestamps are read as nanoseconds by default, and those wrap after the year 2262.
    let retyped =
        schema.fields().iter().enumerate().map(|(index, field)| match field.data_type() {
            DataType::Timestamp(_, zone) if is_int96(index) => {
                let micros = DataType::Timestamp(TimeUnit::Microsecond, zone.clone());
                Arc::new(field.as_ref().clone().with_data_type(micros))
            }
            _ => field.clone(),
        });
    let retyped = Schema::new(retyped.collect::<Vec<_>>());
    if retyped.fields() != metadata.schema().fields() {
        let options = ArrowReaderOptions::new().with_schema(Arc::new(retyped));
        metadata =
            ArrowReaderMetadata::try_new(metadata.metadata().clone(), options).map_err(damaged)?;
    }
    let kept = ProjectionMask::roots(metadata.parquet_schema(), kept.iter().copied());
    let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(source, metadata);
    builder.with_batch_size(CHUNK_ROWS).with_projection(kept).build().map_err(damaged)
}
