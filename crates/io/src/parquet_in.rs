//! Opens Parquet, from a file or a request.

use std::fs::File;
use std::sync::Arc;

use arrow_array::{Int64Array, RecordBatchReader};
use arrow_schema::{DataType, Schema, SchemaRef, TimeUnit};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader,
    ParquetRecordBatchReaderBuilder,
};
use parquet::basic::Type as PhysicalType;
use parquet::file::reader::ChunkReader;
use serde::Deserialize;
use skewless_core::{Field, Result, Type};

use crate::bind::{bound_columns, spells};
use crate::damage::{damaged, until_damage};
use crate::files::record_batch;
use crate::gauge::Gauge;
use crate::rows::{Batches, CHUNK_ROWS};
use crate::untrusted::{Budget, check_footer};
use crate::{Columns, arrow_field};

pub(crate) struct ParquetFile {
    file: File,
    metadata: ArrowReaderMetadata,
    index: Option<RangeIndex>,
}

/// pandas stores an index of evenly spaced ints as three numbers in the footer, and no column.
#[derive(Deserialize)]
struct RangeIndex {
    name: String,
    start: i64,
    stop: i64,
    step: i64,
}

impl ParquetFile {
    pub fn open(file: File, fields: &[Field]) -> Result<ParquetFile> {
        check_footer(&file, &mut Budget::new(usize::MAX))?;
        let metadata =
            ArrowReaderMetadata::load(&file, ArrowReaderOptions::new()).map_err(damaged)?;
        let is_wanted = |index: &RangeIndex| {
            fields.is_empty() || fields.iter().any(|field| spells(&index.name, &field.name))
        };
        Ok(ParquetFile { file, index: RangeIndex::of(&metadata).filter(is_wanted), metadata })
    }

    pub fn schema(&self) -> SchemaRef {
        let own = self.metadata.schema();
        self.index.as_ref().map_or_else(|| own.clone(), |index| index.after(own))
    }

    pub fn read(
        self,
        fields: &[Field],
        columns: Columns,
        gauge: &Gauge,
    ) -> Result<(SchemaRef, Batches)> {
        let ParquetFile { file, metadata, index } = self;
        let (schema, rows) =
            (metadata.schema().clone(), metadata.metadata().file_metadata().num_rows());
        let kept = match columns {
            Columns::All => (0..schema.fields().len()).collect(),
            Columns::Bound => bound_columns(&schema, fields)?,
        };
        let reader = open(file, metadata, &schema, &kept)?;
        let (schema, batches) =
            (reader.schema(), gauge.count_rows(until_damage(reader), rows as u64));
        let Some(index) = index else { return Ok((schema, batches)) };
        let schema = index.after(&schema);
        let (widened, mut values) = (schema.clone(), index.values());
        let batches = batches.map(move |batch| {
            let (_, mut columns, rows) = batch?.into_parts();
            columns.push(Arc::new(values.by_ref().take(rows).collect::<Int64Array>()));
            record_batch(&widened, columns, rows)
        });
        Ok((schema, Box::new(batches)))
    }
}

impl RangeIndex {
    /// A named one that still fits the file: other tools keep the footer when they drop rows.
    fn of(metadata: &ArrowReaderMetadata) -> Option<RangeIndex> {
        let schema = metadata.schema();
        let pandas: serde_json::Value =
            serde_json::from_str(schema.metadata().get("pandas")?).ok()?;
        let index = RangeIndex::deserialize(&pandas["index_columns"][0]).ok()?;
        let span = index.stop.checked_sub(index.start)?.checked_mul(index.step.signum())?;
        let rows = u64::try_from(span).ok()?.div_ceil(index.step.unsigned_abs().max(1));
        let fits = rows == metadata.metadata().file_metadata().num_rows() as u64;
        let is_column = schema.fields().iter().any(|field| spells(field.name(), &index.name));
        (fits && !is_column).then_some(index)
    }

    fn after(&self, schema: &Schema) -> SchemaRef {
        let own = schema.fields().iter().cloned();
        Arc::new(Schema::new(
            own.chain([arrow_field(&self.name, Type::Int).into()]).collect::<Vec<_>>(),
        ))
    }

    fn values(&self) -> impl Iterator<Item = i64> + use<> {
        let step = self.step;
        std::iter::successors(Some(self.start), move |value| value.checked_add(step))
    }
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
