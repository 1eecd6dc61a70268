//! The `[kafka]` section, and a table's `topic`: `"clicks"`, or `{ name = "clicks", … }`.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Deserializer};

use super::shorthand::Shorthand;
use super::values::setting_text;
use crate::{Error, Result, format, time};

#[derive(Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Kafka {
    /// `HOST:PORT`, with commas between several.
    pub brokers: String,
    /// What the name of each consumer group starts with.
    pub group: Option<String>,
    /// The folder of the dead-letter files.
    pub dead_letters: Option<PathBuf>,
    #[serde(default)]
    settings: toml::Table,
}

impl Kafka {
    /// librdkafka's settings. TOML reads an unquoted `sasl.username` as a table in a table.
    pub fn settings(&self) -> BTreeMap<String, String> {
        fn flatten(prefix: &str, table: &toml::Table, flat: &mut BTreeMap<String, String>) {
            for (name, value) in table {
                match value {
                    toml::Value::Table(inner) => flatten(&format!("{prefix}{name}."), inner, flat),
                    _ => drop(flat.insert(format!("{prefix}{name}"), setting_text(value))),
                }
            }
        }
        let mut flat = BTreeMap::new();
        flatten("", &self.settings, &mut flat);
        flat
    }
}

/// Without the settings, which may be secrets.
impl fmt::Debug for Kafka {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Kafka").field("brokers", &self.brokers).finish_non_exhaustive()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(remote = "Self", deny_unknown_fields)]
pub struct Topic {
    pub name: String,
    #[serde(default)]
    pub format: Format,
    /// How each message's key holds the table's keys, if it does. A tombstone is then a deletion.
    pub key: Option<KeyFormat>,
    /// A Protobuf `FileDescriptorSet`.
    pub descriptor: Option<PathBuf>,
    /// The full name of a message type in it.
    pub message: Option<String>,
    /// The schema registry's ids for the file that has that type. With none, any will do.
    #[serde(default)]
    pub schema_ids: Vec<u32>,
    /// Whether a message whose header names another type is passed over, and is no dead letter.
    #[serde(default)]
    pub skip_other_types: bool,
    pub start: Option<Start>,
    /// Whether what the topic holds when it is first read is a backfill.
    pub backfill: Option<bool>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    #[default]
    Json,
    Protobuf,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum KeyFormat {
    /// The text of the table's one key.
    Text,
    /// An object with a field for each of the table's keys. A tombstone's may have the `id` too.
    Json,
}

/// Where a table starts on its topic.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub enum Start {
    #[default]
    Earliest,
    Latest,
    /// Events with an earlier `time` belong to the table's files.
    Time(i64),
}

impl TryFrom<String> for Start {
    type Error = Error;

    fn try_from(text: String) -> Result<Start> {
        match text.as_str() {
            "earliest" => Ok(Start::Earliest),
            "latest" => Ok(Start::Latest),
            _ => time::parse(&text).map(Start::Time).map_err(|_| {
                Error::definition(format!("a topic can't start at `{}`", format::excerpt(&text)))
                    .hint("write \"earliest\", \"latest\", or a time like \"2026-03-01T00:00:00Z\"")
            }),
        }
    }
}

impl Topic {
    /// Kafka's own rule. It also keeps out a leading `^`, which librdkafka reads as a pattern.
    pub fn check_name(name: &str) -> Result<()> {
        let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
        if is_plain && (1..=249).contains(&name.len()) && name != "." && name != ".." {
            return Ok(());
        }
        Err(Error::definition(format!("`{}` can't be a topic's name", format::excerpt(name)))
            .hint("use up to 249 ASCII letters, digits, `.`, `_` and `-`"))
    }
}

impl<'de> Deserialize<'de> for Topic {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Topic, D::Error> {
        Topic::from_either(deserializer)
    }
}

impl Shorthand for Topic {
    const FORMS: &str = "a topic's name, or a table with `name`";

    fn from_string(text: &str) -> Result<Topic, Error> {
        Ok(Topic { name: text.to_owned(), ..Topic::default() })
    }

    fn from_table<'de, D: Deserializer<'de>>(table: D) -> Result<Topic, D::Error> {
        Topic::deserialize(table)
    }
}
