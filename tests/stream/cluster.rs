//! A mock Kafka cluster on loopback, inside the test's own process.

use std::ffi::CString;
use std::time::{Duration, Instant};

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::KafkaError;
use rdkafka::message::OwnedMessage;
use rdkafka::mocking::MockCluster;
use rdkafka::producer::{BaseProducer, BaseRecord, DefaultProducerContext, Producer};
use rdkafka::types::{RDKafkaMockCluster, RDKafkaRespErr};
use rdkafka::{ClientConfig, Offset, TopicPartitionList, bindings};

const PATIENCE: Duration = Duration::from_secs(60);

pub struct Cluster {
    /// The cluster lives as long as this client does.
    owner: BaseProducer,
}

impl Cluster {
    pub fn with_topic(topic: &str, partitions: i32) -> Cluster {
        let owner = ClientConfig::new().set("test.mock.num.brokers", "1").create().unwrap();
        let cluster = Cluster { owner };
        cluster.form_groups_at_once();
        cluster.mock().create_topic(topic, partitions, 1).unwrap();
        cluster
    }

    pub fn mock(&self) -> MockCluster<'_, DefaultProducerContext> {
        self.owner.client().mock_cluster().unwrap()
    }

    pub fn config(&self) -> ClientConfig {
        let mut config = ClientConfig::new();
        config.set("bootstrap.servers", self.mock().bootstrap_servers());
        config
    }

    pub fn producer(&self, settings: &[(&str, &str)]) -> BaseProducer {
        let mut config = self.config();
        for (name, value) in settings {
            config.set(*name, *value);
        }
        config.set("enable.idempotence", "true").create().unwrap()
    }

    /// Writes values to their partitions, and waits until the broker has them.
    pub fn send<V: AsRef<[u8]>>(&self, topic: &str, values: impl IntoIterator<Item = (i32, V)>) {
        send_with(&self.producer(&[]), topic, values);
    }

    /// Writes keys and values to partition 0. One with no value is a tombstone.
    pub fn send_keyed<'a>(
        &self,
        topic: &str,
        messages: impl IntoIterator<Item = (&'a str, Option<&'a str>)>,
    ) {
        let producer = self.producer(&[]);
        for (key, payload) in messages {
            let record = BaseRecord { payload, ..BaseRecord::to(topic).partition(0).key(key) };
            producer.send(record).map_err(|(error, _)| error).unwrap();
        }
        flush(&producer);
    }

    /// All that one partition holds.
    pub fn read(&self, topic: &str, partition: i32) -> Vec<OwnedMessage> {
        let mut config = self.config();
        config.set("group.id", "test").set("enable.partition.eof", "true");
        let consumer: BaseConsumer = config.set("fetch.wait.max.ms", "10").create().unwrap();
        let mut list = TopicPartitionList::new();
        list.add_partition_offset(topic, partition, Offset::Beginning).unwrap();
        consumer.assign(&list).unwrap();
        let next = || match consumer.poll(PATIENCE).unwrap() {
            Err(KafkaError::PartitionEOF(_)) => None,
            message => Some(message.unwrap().detach()),
        };
        std::iter::from_fn(next).collect()
    }
}

pub fn send_with<V: AsRef<[u8]>>(
    producer: &BaseProducer,
    topic: &str,
    values: impl IntoIterator<Item = (i32, V)>,
) {
    for (partition, value) in values {
        let record = BaseRecord::<(), _>::to(topic).partition(partition).payload(value.as_ref());
        producer.send(record).map_err(|(error, _)| error).unwrap();
    }
    flush(producer);
}

/// The producer's own `flush` takes a tenth of a second, too long to keep a reader busy.
pub fn flush(producer: &BaseProducer) {
    let start = Instant::now();
    while producer.in_flight_count() > 0 {
        assert!(start.elapsed() < PATIENCE, "the broker doesn't take the messages");
        producer.poll(Duration::from_millis(5));
    }
}

/// The controls that the `rdkafka` crate doesn't wrap.
#[allow(unsafe_code)]
impl Cluster {
    fn handle(&self) -> *mut RDKafkaMockCluster {
        // SAFETY: the client is alive.
        unsafe { bindings::rd_kafka_handle_mock_cluster(self.owner.client().native_ptr()) }
    }

    fn form_groups_at_once(&self) {
        // SAFETY: the cluster lives as long as `self`.
        unsafe { bindings::rd_kafka_mock_group_initial_rebalance_delay_ms(self.handle(), 0) }
    }

    /// Does what retention does.
    pub fn drop_before(&self, topic: &str, partition: i32, offset: i64) {
        let (cluster, topic) = (self.handle(), CString::new(topic).unwrap());
        // SAFETY: the cluster lives as long as `self`, and the name outlives the call.
        let outcome = unsafe {
            bindings::rd_kafka_mock_partition_delete_records(
                cluster,
                topic.as_ptr(),
                partition,
                offset,
            )
        };
        assert_eq!(outcome, RDKafkaRespErr::RD_KAFKA_RESP_ERR_NO_ERROR);
    }
}
