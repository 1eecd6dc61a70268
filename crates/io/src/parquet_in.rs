//! Opens Parquet, from a file or a request.

use std::fs::File;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, Int64Array, LargeStringArray, RecordBatchReader};
use arrow_schema::{DataType, Schema, SchemaRef, TimeUnit};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader,
    ParquetRecordBatchReaderBuilder,
};
use parquet::basic::{LogicalType, Type as PhysicalType};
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
        self.shown(0..self.metadata.schema().fields().len())
    }

    /// Some stored columns as chunks hold them, and then the index.
    fn shown(&self, kept: impl IntoIterator<Item = usize>) -> SchemaRef {
        let stored = self.metadata.schema().fields();
        let shown = |at: usize| match self.is_uuid(at) {
            true => arrow_field(stored[at].name(), Type::String).into(),
            false => stored[at].clone(),
        };
        let index = self.index.iter().map(|index| arrow_field(&index.name, Type::Int).into());
        Arc::new(Schema::new(kept.into_iter().map(shown).chain(index).collect::<Vec<_>>()))
    }

    fn is_uuid(&self, column: usize) -> bool {
        let stored = &self.metadata.parquet_schema().root_schema().get_fields()[column];
        stored.get_basic_info().logical_type_ref() == Some(&LogicalType::Uuid)
    }

    pub fn read(
        self,
        fields: &[Field],
        columns: Columns,
        gauge: &Gauge,
    ) -> Result<(SchemaRef, Batches)> {
        let stored = self.metadata.schema().clone();
        let kept = match columns {
            Columns::All => (0..stored.fields().len()).collect(),
            Columns::Bound => bound_columns(&stored, fields)?,
        };
        let uuids: Vec<_> = (0..kept.len()).filter(|&at| self.is_uuid(kept[at])).collect();
        let shown = self.shown(kept.iter().copied());
        let ParquetFile { file, metadata, index } = self;
        let rows = metadata.metadata().file_metadata().num_rows() as u64;
        let reader = open(file, metadata, &stored, &kept)?;
        // Reading may have changed the unit of a time.
        let mut all = shown.fields().to_vec();
        for (at, read) in reader.schema().fields().iter().enumerate() {
            if !uuids.contains(&at) {
                all[at] = read.clone();
            }
        }
        let schema = Arc::new(Schema::new(all));
        let (shown, mut index) = (schema.clone(), index.map(|index| index.values()));
        let batches = gauge.count_rows(until_damage(reader), rows).map(move |batch| {
            let (_, mut columns, rows) = batch?.into_parts();
            for &at in &uuids {
                columns[at] = spelt_uuids(&columns[at])?;
            }
            if let Some(values) = &mut index {
                columns.push(Arc::new(values.take(rows).collect::<Int64Array>()));
            }
            record_batch(&shown, columns, rows)
        });
        Ok((schema, Box::new(batches)))
    }
}

/// In lower case with hyphens, which is how a request or a CSV would hold the same key.
fn spelt_uuids(stored: &ArrayRef) -> Result<ArrayRef> {
    let stored =
        stored.as_fixed_size_binary_opt().ok_or_else(|| damaged("a UUID is not 16 bytes"))?;
    let spell = |bytes: &[u8]| {
        let hex =
            format!("{:032x}", bytes.iter().fold(0u128, |all, byte| all << 8 | u128::from(*byte)));
        [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
    };
    Ok(Arc::new(stored.iter().map(|bytes| bytes.map(spell)).collect::<LargeStringArray>()))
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
