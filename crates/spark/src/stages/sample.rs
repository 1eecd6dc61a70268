//! `Sample`: picks a few of the tables' rows and of the questions, for `Split` to weigh.

use std::sync::Arc;

use skewless_store::daily::Midnights;
use skewless_store::{Mark, Questions};

use crate::job::Job;
use crate::shuffle::{Asker, Content, Message, ShuffledRow, Stream, flat_map, listed, wire};
use crate::splits::{Sample, sample_stride};

pub(super) fn sample(
    job: Arc<Job>,
    partition: usize,
    messages: Stream<Message>,
) -> Stream<Message> {
    let mut random = fastrand::Rng::with_seed(partition as u64);
    flat_map(messages, move |message| {
        let (table, mut body, mut samples) = (message.table(), &message.body[..], Vec::new());
        let (mut midnights, mut newest) = (Midnights::default(), None);
        let mut offer = |key: &[u8], time, is_question| {
            if random.usize(..sample_stride(job.task_rows)) == 0 {
                wire::write(&mut samples, &Sample { table, key, time, is_question });
            }
        };
        match message.content {
            Content::TableRows => {
                let rows = wire::read_all::<ShuffledRow<'_>>(body)?;
                rows.iter().for_each(|row| offer(row.key, row.counts_from(), false));
                let is_past = |time: &i64| Some(*time) <= job.tables[table].outcomes_as_of;
                newest = rows.iter().map(|row| row.time).filter(is_past).max();
                if job.tables[table].may_route_days() {
                    midnights.extend(rows.iter().map(|row| row.time));
                }
            }
            Content::MarkedRows => {
                let rows = wire::read_all::<(ShuffledRow<'_>, Mark)>(body)?;
                let source = rows.iter().filter(|(row, mark)| !row.is_pushed && !mark.is_filtered);
                midnights.extend(source.map(|(row, _)| row.time));
            }
            Content::Questions => {
                let (_, questions): (Asker, Questions) = wire::read(&mut body)?;
                questions.iter().for_each(|question| offer(question.key, question.time, true));
            }
            _ => {}
        }
        let message = (!samples.is_empty() || midnights.times > 0 || newest.is_some()).then(|| {
            Message::new(
                0,
                Content::Samples,
                [wire::written(&(table, midnights, newest)), samples].concat(),
            )
        });
        Ok(listed(Vec::from_iter(message)))
    })
}
