//! Input comes in chunks: Arrow record batches of a bounded size.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, OffsetSizeTrait, RecordBatch, RecordBatchOptions};
use arrow_schema::{DataType, SchemaRef};
use skewless_core::{AnyError, Result};

use crate::damage::{contained, damaged};
use crate::limits::{CHUNK_BYTES, CHUNK_ROWS, VALUE_BYTES};

/// Some rows as the input holds them.
pub struct Chunk {
    pub first_row: usize,
    pub given: RecordBatch,
}

pub(crate) type Batches = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

/// It keeps its count of rows even if it has no columns.
pub fn record_batch(
    schema: &SchemaRef,
    columns: Vec<ArrayRef>,
    rows: usize,
) -> Result<RecordBatch> {
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    RecordBatch::try_new_with_options(schema.clone(), columns, &options).map_err(damaged)
}

/// A decoder's batches, up to its first error or panic.
pub(crate) fn until_damage<E: Into<AnyError>>(
    decoder: impl Iterator<Item = Result<RecordBatch, E>> + Send + 'static,
) -> Batches {
    let mut decoder = Some(decoder);
    Box::new(std::iter::from_fn(move || {
        let mut sound = decoder.take()?;
        let batch = contained(|| sound.next().transpose().map_err(damaged)).transpose()?;
        decoder = batch.is_ok().then_some(sound);
        Some(batch)
    }))
}

/// Cuts up any batch that is larger than a chunk.
pub(crate) fn in_chunks(batches: Batches) -> Batches {
    Box::new(batches.flat_map(|batch| {
        let (batch, error) = match batch {
            Ok(batch) => (Some(batch), None),
            Err(error) => (None, Some(Err(error))),
        };
        batch.into_iter().flat_map(slices).map(Ok).chain(error)
    }))
}

pub(crate) fn slices(batch: RecordBatch) -> impl Iterator<Item = RecordBatch> {
    let (mut start, mut rows) = (0, CHUNK_ROWS);
    std::iter::from_fn(move || {
        rows = (2 * rows).min(CHUNK_ROWS).min(batch.num_rows() - start);
        while rows > 1 && total_bytes(batch.columns(), start..start + rows) > CHUNK_BYTES {
            rows = rows.div_ceil(2);
        }
        start += rows;
        (rows > 0).then(|| batch.slice(start - rows, rows))
    })
}

fn total_bytes(columns: &[ArrayRef], rows: Range<usize>) -> usize {
    columns.iter().map(|column| bytes(column, rows.clone())).sum()
}

/// What some rows take once they are converted, which writes out what a dictionary or a view shares.
fn bytes(array: &dyn Array, rows: Range<usize>) -> usize {
    use DataType::*;
    let viewed =
        |views: &[u128]| views[rows.clone()].iter().map(|view| *view as u32 as usize).sum();
    let inner = match array.data_type() {
        Utf8 => span(array.as_string::<i32>().offsets(), &rows).len(),
        LargeUtf8 => span(array.as_string::<i64>().offsets(), &rows).len(),
        Binary => span(array.as_binary::<i32>().offsets(), &rows).len(),
        LargeBinary => span(array.as_binary::<i64>().offsets(), &rows).len(),
        Utf8View => viewed(array.as_string_view().views()),
        BinaryView => viewed(array.as_binary_view().views()),
        FixedSizeBinary(width) => rows.len() * *width as usize,
        List(_) => {
            let lists = array.as_list::<i32>();
            bytes(lists.values(), span(lists.offsets(), &rows))
        }
        LargeList(_) => {
            let lists = array.as_list::<i64>();
            bytes(lists.values(), span(lists.offsets(), &rows))
        }
        FixedSizeList(_, width) => {
            let items = rows.start * *width as usize..rows.end * *width as usize;
            bytes(array.as_fixed_size_list().values(), items)
        }
        Struct(_) => total_bytes(array.as_struct().columns(), rows.clone()),
        Dictionary(..) if !array.as_any_dictionary().values().is_empty() => {
            let slice = array.slice(rows.start, rows.len());
            let coded = slice.as_any_dictionary();
            coded.normalized_keys().iter().map(|&key| bytes(coded.values(), key..key + 1)).sum()
        }
        _ => 0,
    };
    rows.len() * VALUE_BYTES + inner
}

fn span<O: OffsetSizeTrait>(offsets: &[O], rows: &Range<usize>) -> Range<usize> {
    offsets[rows.start].as_usize()..offsets[rows.end].as_usize()
}
