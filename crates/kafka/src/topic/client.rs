//! librdkafka's settings, and what it has to say, with secrets kept out of both.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rdkafka::config::{FromClientConfigAndContext, RDKafkaLogLevel};
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::types::RDKafkaConfRes;
use rdkafka::{ClientConfig, ClientContext};
use skewless_core::defs::{Kafka, expand_variables};
use skewless_core::{Error, Kind, Result, Warnings};

/// The settings that the guarantees rest on, and what to do instead of changing each.
const RESERVED: [(&str, &str); 9] = [
    ("bootstrap.servers", "write `brokers`"),
    ("metadata.broker.list", "write `brokers`"),
    ("group.id", "write `group`"),
    ("auto.offset.reset", "give the topic a `start`"),
    ("enable.auto.commit", "leave it out"),
    ("enable.partition.eof", "leave it out"),
    ("transactional.id", "leave it out"),
    ("delivery.report.only.error", "leave it out"),
    ("enable.idempotence", "leave it out"),
];

/// A setting whose name holds one of these has a secret for its value.
const SECRET: [&str; 5] = ["password", "secret", "passphrase", "key.pem", "oauthbearer.config"];

/// How to reach a cluster. Making one checks the settings, and connects to nothing.
#[derive(Clone)]
pub struct Client {
    brokers: String,
    group: String,
    settings: BTreeMap<String, String>,
    warnings: Arc<Warnings>,
}

impl Client {
    pub fn new(kafka: &Kafka) -> Result<Client> {
        // No error shows its line, which may hold a password.
        Client::read(kafka).map_err(|error| error.context("[kafka]"))
    }

    fn read(kafka: &Kafka) -> Result<Client> {
        let brokers = expand_variables(&kafka.brokers)?;
        if brokers.trim().is_empty() || brokers.contains('@') {
            return Err(Error::definition(
                "`brokers` must be HOST:PORT, with commas between several",
            )
            .hint("a user and a password go in `settings`"));
        }
        let mut settings = kafka.settings();
        for (name, value) in &mut settings {
            let checked = expand_variables(value).and_then(|expanded| {
                *value = expanded;
                check_setting(name, value)
            });
            checked.map_err(|error| error.context(format!("setting `{name}`")))?;
        }
        let group = expand_variables(kafka.group.as_deref().unwrap_or("skewless"))?;
        Ok(Client { brokers, group, settings, warnings: Arc::default() })
    }

    /// What the name of each consumer group starts with.
    pub fn group(&self) -> &str {
        &self.group
    }

    /// How long a question to the cluster may take.
    pub(crate) fn timeout(&self) -> Duration {
        let given = self.settings.get("socket.timeout.ms").and_then(|text| text.parse().ok());
        Duration::from_millis(given.unwrap_or(15_000))
    }

    /// A consumer or a producer, with the project's settings in place of any `defaults`.
    pub(crate) fn create<C: ClientContext, T: FromClientConfigAndContext<C>>(
        &self,
        defaults: &[(&str, &str)],
        context: C,
    ) -> Result<T> {
        let shared = [("bootstrap.servers", &*self.brokers), ("client.id", "skewless")];
        let given = self.settings.iter().map(|(name, value)| (&**name, &**value));
        let mut config = ClientConfig::new();
        for (name, value) in shared.into_iter().chain(defaults.iter().copied()).chain(given) {
            config.set(name, value);
        }
        config.set_log_level(match self.settings.contains_key("debug") {
            true => RDKafkaLogLevel::Debug,
            false => RDKafkaLogLevel::Warning,
        });
        config.create_with_context(context).map_err(|error| {
            let why = match error {
                KafkaError::ClientCreation(why) | KafkaError::ClientConfig(_, why, ..) => why,
                other => other.to_string(),
            };
            refusal(&self.redact(&why)).context("[kafka]")
        })
    }

    /// Fails unless a new client can reach the topic. The cause, such as a refused password, is
    /// among what librdkafka has queued for the log, which only `poll` brings out.
    pub(crate) fn find<C: ClientContext>(
        &self,
        handle: &rdkafka::client::Client<C>,
        topic: &str,
        poll: impl Fn(Duration),
    ) -> Result<()> {
        const TIME_TO_LOG: Duration = Duration::from_millis(200);
        self.partitions(handle, topic).map(drop).inspect_err(|_| {
            let start = Instant::now();
            while start.elapsed() < TIME_TO_LOG {
                poll(TIME_TO_LOG / 10);
            }
        })
    }

    /// The numbers of a topic's partitions.
    pub(crate) fn partitions<C: ClientContext>(
        &self,
        handle: &rdkafka::client::Client<C>,
        topic: &str,
    ) -> Result<Vec<i32>> {
        let metadata = handle.fetch_metadata(Some(topic), self.timeout());
        let metadata = metadata.map_err(|error| self.failed(topic, &error))?;
        let found = metadata.topics().first();
        match found.and_then(|found| found.error()).map(Code::from) {
            None => {
                Ok(found.iter().flat_map(|found| found.partitions()).map(|it| it.id()).collect())
            }
            Some(Code::UnknownTopicOrPartition) => Err(Error::new(
                Kind::NotFound,
                format!("Kafka at {} has no topic `{topic}`", self.brokers),
            )),
            Some(code) => Err(self.failed(topic, &KafkaError::MetadataFetch(code))),
        }
    }

    /// It is `Unavailable` unless trying again can't help.
    pub(crate) fn failed(&self, topic: &str, error: &KafkaError) -> Error {
        let code = error.rdkafka_error_code();
        let kind = match code {
            Some(
                Code::TopicAuthorizationFailed
                | Code::GroupAuthorizationFailed
                | Code::ClusterAuthorizationFailed
                | Code::InconsistentGroupProtocol
                | Code::InvalidSessionTimeout
                | Code::InvalidGroupId
                | Code::Fatal,
            ) => Kind::Io,
            _ if matches!(error, KafkaError::MessageConsumptionFatal(_)) => Kind::Io,
            _ => Kind::Unavailable,
        };
        let why = code.map_or_else(|| error.to_string(), |code| code.to_string());
        let failed = Error::new(kind, why)
            .context(format_args!("Kafka at {} failed on topic `{topic}`", self.brokers));
        // An error without a code may quote a setting, which may be a secret.
        if code.is_some() { failed.caused_by(error.clone()) } else { failed }
    }

    fn redact(&self, text: &str) -> String {
        let secrets = self.settings.iter().filter(|(name, value)| {
            !value.is_empty() && SECRET.iter().any(|word| name.contains(word))
        });
        secrets.fold(text.to_owned(), |text, (_, secret)| text.replace(secret, "…"))
    }
}

impl ClientContext for Client {
    fn log(&self, level: RDKafkaLogLevel, facility: &str, line: &str) {
        match (level, facility) {
            // One list of settings serves consumers and producers, and each ignores the other's.
            (_, "CONFWARN") => {}
            (RDKafkaLogLevel::Debug | RDKafkaLogLevel::Info | RDKafkaLogLevel::Notice, _) => {
                tracing::info!("Kafka: {}", self.redact(line));
            }
            _ => self.warnings.warn(facility, format_args!("Kafka: {}", self.redact(line))),
        }
    }

    fn error(&self, error: KafkaError, reason: &str) {
        // A failed connection is in librdkafka's log as well.
        if !matches!(
            error.rdkafka_error_code(),
            Some(Code::PartitionEOF | Code::BrokerTransportFailure)
        ) {
            self.warnings.warn(&error.to_string(), format_args!("Kafka: {}", self.redact(reason)));
        }
    }
}

fn check_setting(name: &str, value: &str) -> Result<()> {
    // librdkafka takes a topic's settings with this prefix too.
    let bare = name.strip_prefix("topic.").unwrap_or(name);
    if let Some((_, instead)) = RESERVED.iter().find(|(reserved, _)| *reserved == bare) {
        return Err(Error::definition("Skewless sets this itself").hint(*instead));
    }
    match ClientConfig::new().set(name, value).create_native_config() {
        Ok(_) => Ok(()),
        Err(KafkaError::ClientConfig(RDKafkaConfRes::RD_KAFKA_CONF_UNKNOWN, ..)) => {
            Err(Error::definition("librdkafka has no such setting")
                .hint("its CONFIGURATION.md lists them; some differ from the Java client's"))
        }
        Err(KafkaError::ClientConfig(_, why, ..)) => {
            // librdkafka quotes the value, or the item of a list, that it refuses.
            let why = why.replace(&format!("\"{value}\""), "\"\"");
            let parts = why.trim().split('"').enumerate();
            let shown =
                parts.map(|(at, part)| if at % 2 == 0 || part == name { part } else { "…" });
            Err(refusal(&shown.collect::<Vec<_>>().join("`")))
        }
        Err(_) => Err(Error::definition("it holds a zero byte")),
    }
}

fn refusal(why: &str) -> Error {
    let error = Error::definition(why);
    if !cfg!(feature = "tls") && (why.contains("OpenSSL") || why.contains("SASL mechanism")) {
        return error.hint(
            "this build has SASL PLAIN alone; for TLS and SCRAM, build with `--features kafka-tls`",
        );
    }
    error
}
