//! `Start` and `Resume`: blocks of input rows ask their next wave's questions.

use std::sync::Arc;

use skewless_io::{Chunk, Columns, RecordBatch, Rows};

use crate::block::{Delivery, InputBlock};
use crate::job::Job;
use crate::shuffle::{Message, Stream, flat_map, listed, operate};

pub(super) fn start(
    job: Arc<Job>,
    partition: usize,
    frames: Stream<RecordBatch>,
) -> Stream<Message> {
    let chunks = flat_map(frames, |frame| Ok(Box::new(Rows::from(frame).open(&[], Columns::All)?)));
    let mut first_row = 0;
    flat_map(chunks, move |Chunk { given, .. }| {
        let chunk = Chunk { first_row, given };
        first_row += chunk.given.num_rows();
        InputBlock::new(partition, &chunk)?.ask(&job).map(listed)
    })
}

pub(super) fn resume(job: Arc<Job>, messages: Stream<Message>) -> Stream<Message> {
    flat_map(operate(messages, Delivery::default()), move |block| block.ask(&job).map(listed))
}
