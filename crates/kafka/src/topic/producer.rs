//! Writes batches to one topic, and waits until the brokers have them.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use rdkafka::ClientContext;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::producer::{BaseProducer, BaseRecord, DeliveryResult, Producer as _, ProducerContext};
use skewless_core::{Error, Kind, Result};

use super::{Client, Message};

const POLL: Duration = Duration::from_millis(2);

/// A message's place in its batch, and why it failed, if it did.
type Report = (usize, Option<KafkaError>);

pub struct Producer {
    inner: BaseProducer<Reporter>,
    reports: Receiver<Report>,
    topic: String,
}

struct Reporter {
    client: Client,
    reports: Sender<Report>,
}

impl Producer {
    /// Fails unless the topic exists.
    pub fn new(client: &Client, topic: &str) -> Result<Producer> {
        let defaults = [
            // It implies `acks=all`, and retries that neither repeat nor reorder.
            ("enable.idempotence", "true"),
            ("message.timeout.ms", "0"),
            // The Java client's, so that a key lands where most other producers would put it.
            ("partitioner", "murmur2_random"),
            ("allow.auto.create.topics", "false"),
        ];
        let (sender, reports) = channel();
        let inner: BaseProducer<_> =
            client.create(&defaults, Reporter { client: client.clone(), reports: sender })?;
        client.find(inner.client(), topic, |timeout| inner.poll(timeout))?;
        Ok(Producer { inner, reports, topic: topic.to_owned() })
    }

    /// Sends new values with their messages' keys, headers and timestamps. It waits for as long
    /// as the brokers are down, or until it `gives_up`. It returns the places of those that the
    /// topic will never take, each with its reason. After an error the producer is of no more use.
    pub fn send(
        &self,
        batch: &[(&Message, Vec<u8>)],
        mut gives_up: impl FnMut() -> bool,
    ) -> Result<Vec<(usize, Error)>> {
        let reporter = self.inner.context();
        let (mut sent, mut reported, mut refused) = (0, 0, Vec::new());
        while reported < batch.len() {
            while let Some((message, value)) = batch.get(sent) {
                let record = BaseRecord {
                    key: message.key.as_deref(),
                    timestamp: message.timestamp,
                    headers: message.headers.clone(),
                    ..BaseRecord::with_opaque_to(&self.topic, sent).payload(&value[..])
                };
                match self.inner.send(record) {
                    Ok(()) => {}
                    Err((KafkaError::MessageProduction(Code::QueueFull), _)) => break,
                    Err((error, _)) => reporter.report((sent, Some(error))),
                }
                sent += 1;
            }
            self.inner.poll(POLL);
            for (place, failure) in self.reports.try_iter() {
                reported += 1;
                let Some(failure) = failure else { continue };
                let error = reporter.client.failed(&self.topic, &failure);
                match failure.rdkafka_error_code() {
                    Some(
                        Code::MessageSizeTooLarge | Code::InvalidRecord | Code::InvalidTimestamp,
                    ) => {
                        refused.push((place, error));
                    }
                    _ => return Err(error.with_kind(Kind::Io)),
                }
            }
            if reported < batch.len() && gives_up() {
                let message = format!("topic `{}` has not taken the last batch", self.topic);
                return Err(Error::new(Kind::Unavailable, message));
            }
        }
        Ok(refused)
    }
}

impl Reporter {
    fn report(&self, report: Report) {
        // No one listens once the producer is closing.
        self.reports.send(report).ok();
    }
}

impl ClientContext for Reporter {
    fn log(&self, level: RDKafkaLogLevel, facility: &str, line: &str) {
        self.client.log(level, facility, line);
    }

    fn error(&self, error: KafkaError, reason: &str) {
        self.client.error(error, reason);
    }
}

impl ProducerContext for Reporter {
    type DeliveryOpaque = usize;

    fn delivery(&self, result: &DeliveryResult<'_>, place: usize) {
        self.report((place, result.as_ref().err().map(|(error, _)| error.clone())));
    }
}
