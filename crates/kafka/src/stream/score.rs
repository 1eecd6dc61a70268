//! A topic of scored events as a sink. The group's committed offsets are its positions.

use std::sync::atomic::AtomicBool;
use std::thread;
use std::time::{Duration, Instant};

use skewless_core::defs::Topic;
use skewless_core::format::write_json;
use skewless_core::{Batch, Error, Kind, Result, Value};
use skewless_io::JsonReader;
use skewless_model::Bundle;
use skewless_registry::{DefinitionsWatch, Section};
use skewless_serving::{Endpoint, Wants};
use skewless_tables::Tables;

use super::bisect::{Bisected, bisect};
use super::dead_letters::DeadLetters;
use super::feed::feed;
use super::position::{Position, Positions, next_offsets};
use super::run::{Stop, pause};
use super::sink::{Delivered, Delivery, Replayed, Sink, Subscription};
use super::{StreamOptions, Streamed};
use crate::topic::{Client, Consumer, Decoder, Message, Producer};

/// How long a batch that is on its way may hold up a stop.
const GRACE: Duration = Duration::from_secs(5);

/// The topic to score, and the one for the scored events.
#[derive(Clone, Debug)]
pub struct Scoring {
    pub from: String,
    pub to: String,
    /// Whether the first run leaves out what `from` already holds.
    pub starts_at_end: bool,
}

struct ScoreSink<'a> {
    endpoint: Endpoint,
    decoder: Decoder,
    /// The fields that each event gains.
    added: Vec<String>,
    producer: Producer,
    stop: &'a Stop<'a>,
}

/// Copies each JSON event to another topic with its prediction, at least once, until `stop` is set.
pub fn score(
    tables: &Tables,
    bundle: Bundle,
    Scoring { from, to, starts_at_end }: Scoring,
    options: StreamOptions,
    stop: &AtomicBool,
) -> Result<Streamed> {
    [&from, &to].into_iter().try_for_each(|topic| Topic::check_name(topic))?;
    if from == to {
        return Err(Error::input(format!("topic `{from}` can't be scored into itself")));
    }
    let client = Client::new(tables.registry.definitions.kafka()?)?;
    let added = bundle.encoding.prediction_names();
    let store = tables.online.open()?;
    let endpoint = Endpoint::of(bundle, tables)?;
    // A store that is down is waited for. One that answers must have the model's tables.
    if store.block_on(store.ping()).is_ok() {
        endpoint.call(Batch::for_fields(endpoint.fields())).answer(Wants::PREDICTIONS)?;
    }
    let stop = &Stop::new(stop);
    let name = format!("score.{from}.{to}");
    let (decoder, producer) = (Decoder::json(endpoint.fields()), Producer::new(&client, &to)?);
    let subscription = Subscription {
        group: format!("{}.{name}", client.group()),
        dead_letters: DeadLetters::new(&tables.registry, &name, &from)?,
        topic: from,
        to,
        starts_at_end,
    };
    let sink = ScoreSink { endpoint, decoder, added, producer, stop };
    // The bundle holds all its definitions, so an edit can only call for a restart.
    let mut watch =
        DefinitionsWatch::new(tables.registry.clone(), &[Section::Online, Section::Kafka]);
    let watching = stop.of_one_task();
    thread::scope(|scope| {
        scope.spawn(|| {
            while !watching.is_due() {
                watch.look(|_| Ok(()));
                pause(Duration::from_secs(1), || watching.is_due());
            }
        });
        let _ends_watch_on_panic = stop.clone();
        let streamed = feed(&client, subscription, sink, options, stop);
        watching.retire();
        streamed
    })
}

fn text(message: &Message) -> &[u8] {
    message.value.as_deref().unwrap_or_default().trim_ascii()
}

impl ScoreSink<'_> {
    /// Returns once each message is in the other topic or a dead letter.
    fn send(
        &mut self,
        messages: &[&Message],
        dead_letters: &mut DeadLetters,
        counts: &mut Streamed,
    ) -> Result<()> {
        let mut rows = Batch::for_fields(self.endpoint.fields());
        let (mut events, mut letters) = (Vec::new(), Vec::new());
        for &message in messages {
            match self.decode(message, &mut rows) {
                Ok(()) => events.push(message),
                Err(reason) => letters.push((message, reason)),
            }
        }
        let all: Vec<_> = (0..rows.rows as u32).collect();
        let Bisected { passed, failed } =
            bisect(&all, |chosen| self.score(&rows, &events, chosen))?;
        let scored: Vec<_> = passed.into_iter().flatten().collect();
        letters.extend(failed.into_iter().map(|(row, reason)| (events[row as usize], reason)));
        dead_letters.check(&letters, scored.len())?;
        let mut stopping_since = None;
        let refused = self.producer.send(&scored, || {
            self.stop.is_due() && stopping_since.get_or_insert_with(Instant::now).elapsed() > GRACE
        })?;
        let sent = scored.len() - refused.len();
        letters.extend(refused.into_iter().map(|(place, reason)| (scored[place].0, reason)));
        dead_letters.write(&letters)?;
        dead_letters.record(&letters, sent);
        counts.events += sent;
        counts.dead_letters += letters.len();
        Ok(())
    }

    /// Adds the message's row to `rows`, unless it fails.
    fn decode(&mut self, message: &Message, rows: &mut Batch) -> Result<()> {
        let row = self.decoder.decode(message)?;
        if let Some(name) = JsonReader::find_key(text(message), &self.added)? {
            return Err(Error::input(format!("it already has a field `{name}`")));
        }
        rows.append(1, &row.columns);
        Ok(())
    }

    /// Scores the chosen rows as one request, and gives each one's event with its new value.
    fn score<'m>(
        &self,
        rows: &Batch,
        events: &[&'m Message],
        chosen: &[u32],
    ) -> Result<Vec<(&'m Message, Vec<u8>)>> {
        let mut call = self.endpoint.call(rows.take(chosen));
        let predictions = call.answer(Wants::PREDICTIONS)?.predictions.chunks(self.added.len());
        let events = chosen.iter().map(|&row| events[row as usize]);
        Ok(events.zip(predictions).map(|(event, row)| (event, self.attach(event, row))).collect())
    }

    /// Adds to the event's own text, so that its other fields keep their very bytes.
    fn attach(&self, event: &Message, predictions: &[f64]) -> Vec<u8> {
        let object = text(event);
        let mut out = object[..object.len() - 1].trim_ascii_end().to_vec();
        for (name, prediction) in self.added.iter().zip(predictions) {
            if out != b"{" {
                out.push(b',');
            }
            write_json(&mut out, Value::String(name));
            out.push(b':');
            write_json(&mut out, Value::Float(*prediction));
        }
        out.push(b'}');
        out
    }
}

impl Sink for ScoreSink<'_> {
    fn positions(&self, consumer: &Consumer) -> Result<Positions> {
        let committed = consumer.committed()?.into_iter();
        Ok(committed.map(|(partition, next)| (partition, Position::at(next))).collect())
    }

    fn deliver(&mut self, delivery: Delivery<'_>, counts: &mut Streamed) -> Result<Delivered> {
        self.send(delivery.messages, delivery.dead_letters, counts)?;
        match delivery.consumer.commit(&next_offsets(delivery.after)) {
            Err(error) if error.kind() == Kind::Unavailable => {
                tracing::warn!("{error}; the last batch may be scored again");
                Ok(Delivered::Unrecorded)
            }
            committed => committed.map(|()| Delivered::Done),
        }
    }

    /// It keeps no record, so a replay that was cut short starts again.
    fn replayed(&self, _: &str) -> Result<i64> {
        Ok(0)
    }

    fn replay(&mut self, replayed: Replayed<'_>, counts: &mut Streamed) -> Result<()> {
        self.send(replayed.messages, replayed.dead_letters, counts)
    }
}
