//! Input rows on their way through the executor, which is replayed with the answers so far.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use serde::{Deserialize, Serialize};
use skewless_core::{Batch, Error, Kind, Read, Result};
use skewless_io::{Binder, Chunk, Columns, RecordBatch, Rows};
use skewless_model::Run;
use skewless_offline::Joined;

use crate::messages::{Content, Message, Step, address, flat_map, listed, steps};
use crate::wire::{self, Answer, Asker, Blob, Question};
use crate::{Job, Stream, internal};

#[derive(Serialize, Deserialize)]
struct Block {
    partition: usize,
    first_row: usize,
    /// The rows as they were given, in Arrow's stream format.
    given: Blob,
    /// How many waves it has asked about.
    waves: usize,
    answers: Vec<Blob>,
}

/// A block, run until it needs answers that it hasn't got.
pub(crate) struct Replayed {
    binder: Arc<Binder>,
    pub chunk: Chunk,
    pub fields: Batch,
    pub run: Run,
    /// By lookup.
    questions: Vec<(usize, Vec<u8>)>,
}

pub(crate) fn start(
    job: Arc<Job>,
    partition: usize,
    frames: Stream<RecordBatch>,
) -> Stream<Message> {
    let chunks = flat_map(frames, |frame| Ok(Box::new(Rows::from(frame).open(&[], Columns::All)?)));
    let mut first_row = 0;
    flat_map(chunks, move |Chunk { given, .. }| {
        let write = || {
            let mut writer = StreamWriter::try_new(Vec::new(), &given.schema())?;
            writer.write(&given)?;
            writer.into_inner()
        };
        let bytes = Blob(write().map_err(internal)?);
        let block = Block { partition, first_row, given: bytes, waves: 0, answers: Vec::new() };
        first_row += given.num_rows();
        job.ask(None, block).map(listed)
    })
}

pub(crate) fn resume(job: Arc<Job>, messages: Stream<Message>) -> Stream<Message> {
    let blocks = steps(messages, Reunite::default());
    flat_map(blocks, move |(id, block)| job.ask(Some(id), block).map(listed))
}

pub(crate) fn finish(job: Arc<Job>, messages: Stream<Message>) -> Stream<RecordBatch> {
    // No task sees all the rows, so each judges its own, if it has enough to tell.
    const ROWS_TO_TELL: usize = 20;
    let (mut layout, mut joined, mut rows) = (None, Joined::default(), 0);
    let blocks = steps(messages, Reunite::default()).map(Some).chain([None]);
    Box::new(blocks.filter_map(move |block| {
        let plan = job.executor.plan();
        let Some(block) = block else {
            let is_judged = job.addition().is_for_training() && rows >= ROWS_TO_TELL;
            return joined.refuse_leaks(plan).err().filter(|_| is_judged).map(Err);
        };
        Some(block.and_then(|(_, block)| {
            let block = job.replay(&block)?;
            if !block.questions.is_empty() {
                return Err(internal("a wave was left out"));
            }
            joined.merge(Joined::of(plan, &block.run));
            rows += block.fields.rows;
            job.result(layout.get_or_insert_with(|| job.lay_out(&block.binder)), &block)
        }))
    }))
}

/// Hands each block the answers that were sent to it.
#[derive(Default)]
struct Reunite(Vec<Message>);

impl Step for Reunite {
    type Output = (i64, Block);

    fn take(&mut self, message: Message) -> Result<Vec<(i64, Block)>> {
        if self.0.first().is_some_and(|answers| answers.to != message.to) {
            return Err(mismatch());
        }
        if message.content == Content::Answers {
            self.0.push(message);
            return Ok(Vec::new());
        }
        let mut block: Block = wire::read(&mut &message.body[..])?;
        block.answers.extend(self.0.drain(..).map(|answers| Blob(answers.body.to_vec())));
        Ok(vec![(message.to, block)])
    }

    fn finish(&mut self) -> Result<Vec<(i64, Block)>> {
        if self.0.is_empty() { Ok(Vec::new()) } else { Err(mismatch()) }
    }
}

fn mismatch() -> Error {
    Error::new(Kind::Compute, "the rows changed between two attempts of a task")
        .hint("run it again; if the input is random or changing, checkpoint it first")
}

impl Job {
    /// The block, and its next wave's questions. A new block has no id yet.
    fn ask(&self, id: Option<i64>, mut block: Block) -> Result<Vec<Message>> {
        let Replayed { fields, questions, .. } = self.replay(&block)?;
        let id = id.unwrap_or_else(|| identify(&block, &fields));
        let message = |(lookup, questions): (usize, Vec<u8>)| {
            let table = self.table_of(&self.executor.plan().lookups[lookup]);
            let body = [wire::written(&Asker { block: id, lookup }), questions].concat();
            Message::new(address(table, 0), Content::Questions, body)
        };
        block.waves += 1;
        let block = Message::new(id, Content::Block, wire::written(&block));
        Ok(questions.into_iter().map(message).chain([block]).collect())
    }

    fn replay(&self, block: &Block) -> Result<Replayed> {
        let mut reader = StreamReader::try_new(&block.given.0[..], None).map_err(internal)?;
        let given = reader.next().ok_or_else(|| internal("a block is empty"))?.map_err(internal)?;
        let (binder, executor) = (self.bind(given.schema())?, &self.executor);
        let chunk = Chunk { first_row: block.first_row, given };
        let in_partition =
            |error| binder.locate(&chunk, error).context(format!("partition {}", block.partition));
        let scoring = self.scoring.as_ref().filter(|_| self.addition().is_as_of_now(&binder));
        let now = scoring.map(|scoring| scoring.now);

        let (fields, mut run) = (binder.convert(&chunk).map_err(in_partition)?, executor.new_run());
        executor.start(&mut run, &fields, 0..fields.rows, now).map_err(in_partition)?;
        let (mut wave, mut questions) = (0, Vec::new());
        while let Some(reads) = executor.advance(&mut run).map_err(in_partition)? {
            if wave == block.waves {
                questions.extend(reads.iter().map(|read| (read.lookup, write_questions(read))));
                break;
            }
            reads.iter_mut().try_for_each(|read| self.fill(read, &block.answers))?;
            wave += 1;
        }
        Ok(Replayed { binder, chunk, fields, run, questions })
    }

    /// Answers a read from what came back for it.
    fn fill(&self, read: &mut Read, received: &[Blob]) -> Result<()> {
        let mut answers = BTreeMap::new();
        for Blob(body) in received {
            let mut body = &body[..];
            let (lookup, own_rows): (usize, _) = wire::read(&mut body)?;
            if lookup == read.lookup {
                read.own_rows += own_rows;
                for answer in wire::read_all::<Answer<'_>>(body)? {
                    if answers.insert(answer.position, answer).is_some() {
                        return Err(mismatch());
                    }
                }
            }
        }
        // A null key is never sent. It gets what an empty table says of any key.
        let lookup = &self.executor.plan().lookups[read.lookup];
        let (mut nothing, mut no_values) = (Read::new(read.lookup, lookup), Vec::new());
        nothing.keys.push_encoded(&[]);
        nothing.times.push(0);
        self.tables[self.table_of(lookup)].history(&[])?.answer(lookup, &mut nothing)?;
        wire::write_row(&mut no_values, &nothing.outputs, 0);

        for (position, key) in read.keys.iter().enumerate() {
            let (outcome, values) = match (key, answers.remove(&position)) {
                (Some(_), Some(answer)) => (answer.outcome, answer.values),
                (None, None) => (nothing.outcomes[0], &no_values[..]),
                _ => return Err(mismatch()),
            };
            read.outcomes.push(outcome);
            wire::read_row(values, &mut read.outputs)?;
        }
        if answers.is_empty() { Ok(()) } else { Err(mismatch()) }
    }
}

fn write_questions(read: &Read) -> Vec<u8> {
    let mut body = Vec::new();
    for (position, (key, &time)) in read.keys.iter().zip(&read.times).enumerate() {
        key.iter().for_each(|key| wire::write(&mut body, &Question { position, key, time }));
    }
    body
}

/// The place keeps equal blocks apart. The content keeps a retried task, whose rows may come in
/// another order, from taking the answers to its first attempt's questions.
fn identify(block: &Block, fields: &Batch) -> i64 {
    let (mut content, mut values) =
        (wire::written(&(block.partition, block.first_row)), Vec::new());
    for row in 0..fields.rows {
        wire::write_row(&mut values, &fields.columns, row);
        content.extend_from_slice(&values);
    }
    wire::hash(&[&content]) as i64 | i64::MIN
}
