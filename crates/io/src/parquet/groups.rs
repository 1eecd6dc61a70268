//! Decodes Parquet's row groups, from a file or a request, in batches of about a chunk's size.

use std::sync::Arc;

use arrow_array::RecordBatchReader;
use arrow_schema::{DataType, Schema, SchemaRef, TimeUnit};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};
use parquet::basic::Type as PhysicalType;
use parquet::column::page::{Page, PageReader};
use parquet::file::metadata::{
    ColumnChunkMetaData, FileMetaData, ParquetMetaData, ParquetMetaDataReader, RowGroupMetaData,
};
use parquet::file::reader::ChunkReader;
use parquet::file::serialized_reader::SerializedPageReader;
use skewless_core::{Result, format};

use crate::chunks::{Batches, until_damage};
use crate::damage::{contained, damaged};
use crate::limits::{CHUNK_BYTES, CHUNK_ROWS, VALUE_BYTES};

/// The footer, with the slips of some writers put right as other readers do.
pub(crate) fn load(footer: &[u8], options: ArrowReaderOptions) -> Result<ArrowReaderMetadata> {
    let mut footer =
        ParquetMetaDataReader::decode_metadata(footer).map_err(damaged)?.into_builder();
    let mut groups = footer.take_row_groups();
    for chunk in groups.iter_mut().flat_map(RowGroupMetaData::columns_mut) {
        // No page starts there. Dremio means that there is no dictionary.
        if chunk.dictionary_page_offset() == Some(0) {
            let mended = chunk.clone().into_builder().set_dictionary_page_offset(None);
            *chunk = mended.build().map_err(damaged)?;
        }
    }
    // The library reads no rows at all if the file's own count is zero.
    let add = |sum: i64, group: &RowGroupMetaData| {
        sum.checked_add(group.num_rows()).filter(|_| group.num_rows() >= 0)
    };
    let rows = groups.iter().try_fold(0, add).ok_or_else(|| damaged("a count of rows is wrong"))?;
    let footer = footer.build();
    let file = footer.file_metadata();
    let file = FileMetaData::new(
        file.version(),
        rows,
        file.created_by().map(String::from),
        file.key_value_metadata().cloned(),
        file.schema_descr_ptr(),
        file.column_orders().cloned(),
    );
    ArrowReaderMetadata::try_new(ParquetMetaData::new(file, groups).into(), options)
        .map_err(damaged)
}

/// Reads the `kept` columns, in the types that `schema` gives them.
pub(crate) fn read<S: ChunkReader + 'static>(
    source: impl Fn() -> Result<S> + Send + 'static,
    metadata: ArrowReaderMetadata,
    schema: &Schema,
    kept: &[usize],
) -> Result<(SchemaRef, Batches)> {
    let metadata = retyped(metadata, schema)?;
    let kept = ProjectionMask::roots(metadata.parquet_schema(), kept.iter().copied());
    let (pages, groups) = (Arc::new(source()?), metadata.metadata().row_groups());
    let sizes = groups.iter().map(|group| batch_rows(&pages, group, &kept));
    let sizes: Vec<_> = sizes.enumerate().collect();
    // Groups of one size of batch are read together, so that small ones fill a chunk.
    let runs: Vec<_> = (sizes.chunk_by(|a, b| a.1 == b.1))
        .map(|run| (run.iter().map(|(group, _)| *group).collect(), run[0].1))
        .collect();
    let declared = metadata.metadata().file_metadata().num_rows() as usize;
    let open = move |(groups, rows): (Vec<usize>, usize)| {
        let builder =
            ParquetRecordBatchReaderBuilder::new_with_metadata(source()?, metadata.clone());
        let builder = builder.with_row_groups(groups).with_projection(kept.clone());
        builder.with_batch_size(rows).build().map_err(damaged)
    };
    let schema = open((Vec::new(), 1))?.schema();
    let batches = runs.into_iter().flat_map(move |run| match contained(|| open(run)) {
        Ok(reader) => until_damage(reader),
        Err(error) => Box::new(std::iter::once(Err(error))),
    });
    Ok((schema, counted(Box::new(batches), declared)))
}

/// Ends at the first error, or with one if the pages didn't hold the rows that the footer declares.
fn counted(batches: Batches, declared: usize) -> Batches {
    let (mut sound, mut rows) = (Some(batches), 0);
    Box::new(std::iter::from_fn(move || {
        let mut batches = sound.take()?;
        match batches.next() {
            Some(Ok(batch)) => {
                (sound, rows) = (Some(batches), rows + batch.num_rows());
                Some(Ok(batch))
            }
            None if rows != declared => {
                let rows = format::count(rows, "row");
                Some(Err(damaged(format!("it holds {rows}, but its footer says {declared}"))))
            }
            end => end,
        }
    }))
}

fn retyped(metadata: ArrowReaderMetadata, schema: &Schema) -> Result<ArrowReaderMetadata> {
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
    if retyped.fields() == metadata.schema().fields() {
        return Ok(metadata);
    }
    let options = ArrowReaderOptions::new().with_schema(Arc::new(retyped));
    ArrowReaderMetadata::try_new(metadata.metadata().clone(), options).map_err(damaged)
}

/// How many of a group's average rows fit in a chunk, as a power of two.
fn batch_rows(
    source: &Arc<impl ChunkReader>,
    group: &RowGroupMetaData,
    kept: &ProjectionMask,
) -> usize {
    let chunks = group.columns().iter().enumerate().filter(|(leaf, _)| kept.leaf_included(*leaf));
    let bytes: f64 = chunks.map(|(_, chunk)| decoded_bytes(source, chunk)).sum();
    let fit = CHUNK_BYTES as f64 * group.num_rows().max(1) as f64 / bytes.max(1.0);
    1 << (fit as usize).clamp(1, CHUNK_ROWS).ilog2()
}

fn decoded_bytes(source: &Arc<impl ChunkReader>, chunk: &ColumnChunkMetaData) -> f64 {
    let values = chunk.num_values() as f64;
    let text = match (chunk.column_type(), chunk.unencoded_byte_array_data_bytes()) {
        (PhysicalType::FIXED_LEN_BYTE_ARRAY, _) => {
            values * f64::from(chunk.column_descr().type_length())
        }
        (PhysicalType::BYTE_ARRAY, Some(bytes)) => bytes as f64,
        // Many writers don't say, and a long text that repeats is stored once.
        (PhysicalType::BYTE_ARRAY, None) => (chunk.uncompressed_size() as f64)
            .max(values * average_entry(source, chunk).unwrap_or_default()),
        _ => 0.0,
    };
    values * VALUE_BYTES as f64 + text
}

/// The bytes of an average entry in the chunk's dictionary. Damage is reported when it is read.
fn average_entry(source: &Arc<impl ChunkReader>, chunk: &ColumnChunkMetaData) -> Option<f64> {
    let mut pages = SerializedPageReader::new(source.clone(), chunk, 0, None).ok()?;
    pages.peek_next_page().ok()?.filter(|page| page.is_dict)?;
    match pages.get_next_page().ok()?? {
        Page::DictionaryPage { buf, num_values, .. } => {
            Some(buf.len() as f64 / f64::from(num_values.max(1)))
        }
        _ => None,
    }
}
