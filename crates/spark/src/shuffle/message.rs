//! Messages as the Arrow batches that an engine shuffles.

use std::collections::BTreeMap;
use std::iter;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Int8Type, Int64Type};
use arrow_array::{Array, ArrayRef, BinaryArray, Int8Array, Int64Array};
use skewless_core::Result;
use skewless_io::RecordBatch;

use super::stream::{Stream, flat_map, listed};
use crate::error::unreadable;

/// A batch is closed once its bodies pass this size.
const BATCH_BYTES: usize = 4 << 20;

/// In the order that one address receives them: what is needed comes before what needs it.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(crate) enum Content {
    /// Any number of [`ShuffledRow`](super::ShuffledRow)s.
    TableRows,
    /// An [`Asker`](super::Asker), and its questions.
    Questions,
    /// A lookup's place in the plan, and a batch of answers.
    Answers,
    InputBlock,
    Samples,
    Splits,
    /// Any number of table rows that are still to be settled, each with its mark.
    MarkedRows,
}

impl Content {
    const ALL: [Content; 7] = {
        use Content::*;
        [TableRows, Questions, Answers, InputBlock, Samples, Splits, MarkedRows]
    };
}

pub(crate) struct Message {
    /// A block's id, which is negative, or else the [`address`] of a group of a table's keys.
    pub to: i64,
    pub content: Content,
    pub body: Arc<[u8]>,
}

const GROUP_BITS: u32 = 40;

pub(crate) fn address(table: usize, group: u64) -> i64 {
    (table as i64) << GROUP_BITS | group as i64
}

impl Message {
    pub fn new(to: i64, content: Content, body: impl Into<Arc<[u8]>>) -> Message {
        Message { to, content, body: body.into() }
    }

    /// The table that its rows or questions are of.
    pub fn table(&self) -> usize {
        (self.to >> GROUP_BITS) as usize
    }
}

/// A message for each address that has a body.
pub(crate) fn post(content: Content, bodies: BTreeMap<i64, Vec<u8>>) -> Vec<Message> {
    bodies.into_iter().map(|(to, body)| Message::new(to, content, body)).collect()
}

pub(crate) fn to_batches(messages: Stream<Message>) -> Stream<RecordBatch> {
    let mut messages = messages.fuse();
    let mut next = move || {
        let (mut taken, mut bytes) = (Vec::new(), 0);
        while bytes < BATCH_BYTES
            && let Some(message) = messages.next().transpose()?
        {
            bytes += size_of::<Message>() + message.body.len();
            taken.push(message);
        }
        (!taken.is_empty()).then(|| to_batch(&taken)).transpose()
    };
    Box::new(iter::from_fn(move || next().transpose()))
}

fn to_batch(messages: &[Message]) -> Result<RecordBatch> {
    let each = || messages.iter();
    let to = Int64Array::from_iter_values(each().map(|message| message.to));
    let kind = Int8Array::from_iter_values(each().map(|message| message.content as i8));
    let body = BinaryArray::from_iter_values(each().map(|message| &message.body));
    let columns: [(_, ArrayRef); 3] =
        [("to", Arc::new(to)), ("kind", Arc::new(kind)), ("body", Arc::new(body))];
    RecordBatch::try_from_iter(columns).map_err(unreadable)
}

/// Splits that stand beside the messages come first, as a message of their own.
pub(crate) fn from_batches(batches: Stream<RecordBatch>) -> Stream<Message> {
    let mut is_first = true;
    flat_map(batches, move |batch| {
        let mut messages = Vec::new();
        if batch.num_rows() > 0 && std::mem::take(&mut is_first) {
            let splits = batch.column_by_name("splits").and_then(|splits| binary(splits, 0));
            messages.extend(splits.map(|body| Message::new(0, Content::Splits, body)));
        }
        let message = |row| {
            let to = batch.columns().first()?.as_primitive_opt::<Int64Type>()?.value(row);
            let kind = batch.columns().get(1)?.as_primitive_opt::<Int8Type>()?.value(row);
            let body = binary(batch.columns().get(2)?, row)?;
            Some(Message::new(to, *Content::ALL.get(kind as usize)?, body))
        };
        for row in 0..batch.num_rows() {
            messages.push(message(row).ok_or_else(|| unreadable("a row is no message"))?);
        }
        Ok(listed(messages))
    })
}

/// A value of a binary column, with offsets of either width.
pub(crate) fn binary(column: &ArrayRef, row: usize) -> Option<&[u8]> {
    let narrow = column.as_binary_opt::<i32>().map(|column| column.value(row));
    let value = narrow.or_else(|| Some(column.as_binary_opt::<i64>()?.value(row)));
    value.filter(|_| column.is_valid(row))
}
