//! Input rows on their way through the executor, which is replayed with the answers so far.

use std::sync::Arc;

use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use serde::{Deserialize, Serialize};
use skewless_core::{Batch, Read, Result};
use skewless_io::{Binder, Chunk};
use skewless_model::Run;
use skewless_store::{AnswerCollector, Question, Questions};

use crate::error::{rows_changed, unreadable};
use crate::job::Job;
use crate::shuffle::wire::{self, Blob};
use crate::shuffle::{Asker, Content, Message, Operator, address};

#[derive(Serialize, Deserialize)]
pub(crate) struct InputBlock {
    /// Its address, which it gets when it first asks.
    id: Option<i64>,
    partition: usize,
    first_row: usize,
    /// The rows as they were given, in Arrow's stream format.
    given: Blob,
    /// How many waves it has asked about.
    waves: usize,
    /// The bodies of the messages that answered it.
    answers: Vec<Blob>,
}

/// A block, run until it needs answers that it hasn't got.
pub(crate) struct Replayed {
    pub binder: Arc<Binder>,
    pub chunk: Chunk,
    pub fields: Batch,
    pub run: Run,
    /// By lookup.
    pub unanswered: Vec<(usize, Questions)>,
}

impl InputBlock {
    pub fn new(partition: usize, Chunk { first_row, given }: &Chunk) -> Result<InputBlock> {
        let write = || {
            let mut writer = StreamWriter::try_new(Vec::new(), &given.schema())?;
            writer.write(given)?;
            writer.into_inner()
        };
        let (first_row, given) = (*first_row, Blob(write().map_err(unreadable)?));
        Ok(InputBlock { id: None, partition, first_row, given, waves: 0, answers: Vec::new() })
    }

    /// Its next wave's questions, and then the block itself.
    pub fn ask(mut self, job: &Job) -> Result<Vec<Message>> {
        let Replayed { fields, unanswered, .. } = self.replay(job)?;
        let id = self.id.unwrap_or_else(|| self.identify(&fields));
        let message = |(lookup, questions): (usize, Questions)| {
            let body = wire::written(&(Asker { block: id, lookup }, questions));
            Message::new(address(job.table_of(job.lookup(lookup)), 0), Content::Questions, body)
        };
        (self.id, self.waves) = (Some(id), self.waves + 1);
        let block = Message::new(id, Content::InputBlock, wire::written(&self));
        Ok(unanswered.into_iter().map(message).chain([block]).collect())
    }

    pub fn replay(&self, job: &Job) -> Result<Replayed> {
        let mut reader = StreamReader::try_new(&self.given.0[..], None).map_err(unreadable)?;
        let given =
            reader.next().ok_or_else(|| unreadable("a block is empty"))?.map_err(unreadable)?;
        let (binder, executor) = (job.bind(given.schema())?, &job.executor);
        let chunk = Chunk { first_row: self.first_row, given };
        let in_partition =
            |error| binder.locate(&chunk, error).context(format!("partition {}", self.partition));

        let (fields, mut run) = (binder.convert(&chunk).map_err(in_partition)?, executor.new_run());
        executor
            .start(&mut run, &fields, 0..fields.rows, job.now(&binder))
            .map_err(in_partition)?;
        let (mut wave, mut unanswered) = (0, Vec::new());
        while let Some(reads) = executor.advance(&mut run).map_err(in_partition)? {
            if wave == self.waves {
                reads.iter().try_for_each(|read| job.reach.check(read)).map_err(in_partition)?;
                let sent = |read| Question::all_of(read).filter(is_shuffled).collect();
                unanswered.extend(reads.iter().map(|read| (read.lookup, sent(read))));
                break;
            }
            reads.iter_mut().try_for_each(|read| self.fill(job, read))?;
            wave += 1;
        }
        Ok(Replayed { binder, chunk, fields, run, unanswered })
    }

    /// Answers a read from what came back for it.
    fn fill(&self, job: &Job, read: &mut Read) -> Result<()> {
        let (index, lookup) = (read.lookup, job.lookup(read.lookup));
        let unsent: Questions =
            Question::all_of(read).filter(|asked| !is_shuffled(asked)).collect();
        let mut collector = AnswerCollector::new(read);
        let no_rows = job.tables[job.table_of(lookup)].history(&[])?;
        unsent.answer(lookup, &no_rows, |error, _| error, |answers| collector.add(&answers))?;
        for Blob(body) in &self.answers {
            let mut body = &body[..];
            if wire::read::<usize>(&mut body)? == index {
                collector.add(&wire::read(&mut body)?)?;
            }
        }
        collector.finish(rows_changed)
    }

    /// The place keeps equal blocks apart. The content keeps a retried task, whose rows may come in
    /// another order, from taking the answers to its first attempt's questions.
    fn identify(&self, fields: &Batch) -> i64 {
        let (mut content, mut values) =
            (wire::written(&(self.partition, self.first_row)), Vec::new());
        for row in 0..fields.rows {
            wire::write_row(&mut values, &fields.columns, row);
            content.extend_from_slice(&values);
        }
        wire::hash(&[&content]) as i64 | i64::MIN
    }
}

/// Null keys would all go to one group, and they match nothing.
fn is_shuffled(question: &Question<'_>) -> bool {
    !question.key.is_empty()
}

/// Hands each block the answers that were addressed to it, which a shuffle puts just before it.
#[derive(Default)]
pub(crate) struct Delivery(Vec<Message>);

impl Operator<Message> for Delivery {
    type Output = InputBlock;

    fn take(&mut self, message: Message) -> Result<Vec<InputBlock>> {
        if self.0.first().is_some_and(|answers| answers.to != message.to) {
            return Err(rows_changed());
        }
        if message.content == Content::Answers {
            self.0.push(message);
            return Ok(Vec::new());
        }
        let mut block: InputBlock = wire::read(&mut &message.body[..])?;
        block.answers.extend(self.0.drain(..).map(|answers| Blob(answers.body.to_vec())));
        Ok(vec![block])
    }

    fn finish(&mut self) -> Result<Vec<InputBlock>> {
        if self.0.is_empty() { Ok(Vec::new()) } else { Err(rows_changed()) }
    }
}
