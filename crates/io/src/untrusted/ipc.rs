//! An Arrow IPC stream, a message at a time, decoding only the columns that are bound.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_buffer::Buffer;
use arrow_ipc::convert::try_fb_to_schema;
use arrow_ipc::reader::{read_dictionary, read_record_batch};
use arrow_ipc::{Message, root_as_message_with_opts};
use arrow_schema::{DataType, SchemaRef};
use bytes::Bytes;
use flatbuffers::VerifierOptions;
use skewless_core::{Error, Field, Kind, Result};

use super::expansion::retype;
use crate::bind::bound_columns;
use crate::chunks::Batches;
use crate::damage::{damaged, size, take, take_u32};
use crate::limits::{Bounds, DecodeBudget};

pub fn open(body: Bytes, fields: &[Field], bounds: Bounds) -> Result<(SchemaRef, Batches)> {
    if body.starts_with(b"ARROW1") {
        return Err(Error::input("it is an Arrow file, not a stream")
            .hint("write it with a stream writer, such as `pyarrow.ipc.new_stream`"));
    }
    let rest = &mut &body[..];
    let declared = take_schema(rest)?;
    if !declared.endianness().equals_to_target_endianness() {
        return Err(Error::new(Kind::Unsupported, "its byte order is not this machine's"));
    }
    let schema = try_fb_to_schema(declared).map_err(damaged)?;
    let kept = bound_columns(&schema, fields)?;
    // Views may overlap, so their text is checked for UTF-8 only once it has been measured.
    let schema = Arc::new(retype(&schema, &kept, |given| match given {
        DataType::Utf8View => DataType::BinaryView,
        other => other.clone(),
    })?);
    let bound = Arc::new(schema.project(&kept).map_err(damaged)?);

    // For each dictionary that a bound column uses, its bytes so far.
    let mut dictionary_bytes = HashMap::new();
    let mut pending =
        Vec::from_iter(kept.iter().filter_map(|&at| Some(declared.fields()?.get(at))));
    while let Some(field) = pending.pop() {
        dictionary_bytes.extend(field.dictionary().map(|it| (it.id(), 0)));
        pending.extend(field.children().into_iter().flatten());
    }

    let (mut dictionaries, mut batches, mut rows) = (HashMap::new(), Vec::new(), 0u64);
    let mut budget = DecodeBudget::new(bounds.bytes);
    while let Some((message, data)) = next_message(rest)? {
        let (data, version) = (Buffer::from(body.slice_ref(data)), message.version());
        if let Some(batch) = message.header_as_record_batch() {
            rows = rows.saturating_add(size(batch.length())?);
            bounds.check_rows(rows)?;
            budget.spend(declared_bytes(batch)?)?;
            let read = read_record_batch(
                &data,
                batch,
                schema.clone(),
                &dictionaries,
                Some(&kept),
                &version,
            );
            batches.push(read.map_err(damaged)?);
        } else if let Some(dictionary) = message.header_as_dictionary_batch() {
            let Some(bytes) = dictionary_bytes.get_mut(&dictionary.id()) else { continue };
            let added = dictionary.data().map_or(Ok(0), declared_bytes)?;
            // Adding to a dictionary copies all of it.
            *bytes = added.saturating_add(if dictionary.isDelta() { *bytes } else { 0 });
            budget.spend(*bytes)?;
            read_dictionary(&data, dictionary, &bound, &mut dictionaries, &version)
                .map_err(damaged)?;
        } else {
            return Err(damaged("a message is neither a batch nor a dictionary"));
        }
    }
    if !rest.is_empty() {
        return Err(damaged("there is more after the end of the stream"));
    }
    Ok((bound, Box::new(batches.into_iter().map(Ok))))
}

pub fn take_schema<'a>(rest: &mut &'a [u8]) -> Result<arrow_ipc::Schema<'a>> {
    let declared = next_message(rest)?.and_then(|(message, _)| message.header_as_schema());
    declared.ok_or_else(|| damaged("it doesn't start with a schema"))
}

/// Takes a message and its data off the front, unless the stream has ended.
fn next_message<'a>(rest: &mut &'a [u8]) -> Result<Option<(Message<'a>, &'a [u8])>> {
    const CONTINUATION: u32 = u32::MAX;
    if rest.is_empty() {
        return Ok(None);
    }
    let length = match take_u32(rest)? {
        CONTINUATION => take_u32(rest)?,
        length => length,
    };
    if length == 0 {
        return Ok(None);
    }
    let header = take(rest, length.into())?;
    // A header may point to one of its parts many times over.
    let limits = VerifierOptions { max_apparent_size: 16 * header.len(), ..Default::default() };
    let message =
        root_as_message_with_opts(&limits, header).map_err(|error| damaged(error.to_string()))?;
    Ok(Some((message, take(rest, size(message.bodyLength())?)?)))
}

/// What decoding a batch may cost. Its buffers may overlap, and some types have values but no buffer.
fn declared_bytes(batch: arrow_ipc::RecordBatch<'_>) -> Result<u64> {
    const ARRAY_BYTES: i64 = 128;
    if batch.compression().is_some() {
        return Err(Error::new(Kind::Unsupported, "a compressed Arrow stream is not supported")
            .hint("write it without compression, or send Parquet"));
    }
    let buffers = batch.buffers().into_iter().flatten().map(|buffer| buffer.length());
    let arrays = batch.nodes().into_iter().flatten().flat_map(|node| [node.length(), ARRAY_BYTES]);
    buffers.chain(arrays).try_fold(0u64, |sum, bytes| Ok(sum.saturating_add(size(bytes)?)))
}
