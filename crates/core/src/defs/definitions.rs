//! A project's definitions as a whole, and its small sections.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Alerts, Format, Kafka, KeyFormat, Model, NamedFile, Places, Table, Topic};
use crate::time::Duration;
use crate::{Error, Kind, Result, format};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Definitions {
    #[serde(skip_serializing)]
    pub include: Vec<String>,
    #[serde(skip_serializing)]
    pub online: Option<Online>,
    #[serde(skip_serializing)]
    pub history: Option<StorageUrl>,
    #[serde(skip_serializing)]
    pub bundles: Option<StorageUrl>,
    #[serde(skip_serializing)]
    pub log: Option<Log>,
    #[serde(skip_serializing)]
    pub kafka: Option<Kafka>,
    #[serde(skip_serializing)]
    pub alerts: Option<Alerts>,
    #[serde(skip_serializing)]
    pub files: BTreeMap<String, NamedFile>,
    /// WASM files by module name.
    #[serde(skip_serializing)]
    pub transforms: BTreeMap<String, PathBuf>,
    pub tables: BTreeMap<String, Table>,
    pub models: BTreeMap<String, Model>,
    #[serde(skip)]
    pub places: Places,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Online {
    pub url: Option<String>,
    pub namespace: Option<String>,
}

/// The prediction log.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Log {
    pub url: Option<String>,
    /// The share of the requests that are logged.
    pub sample: Option<f64>,
    /// The longest that a row waits to be written.
    pub every: Option<Duration>,
    /// The folder of the file that holds this section.
    #[serde(skip)]
    pub folder: PathBuf,
}

/// A folder or a URL, for what is otherwise kept in `.skewless/`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct StorageUrl {
    pub url: Option<String>,
    /// The folder of the file that holds this section.
    #[serde(skip)]
    pub folder: PathBuf,
}

impl Definitions {
    /// The table that has, or once had, this name.
    pub fn table(&self, name: &str) -> Result<&Table> {
        let table = self.tables.get(self.current_name(name));
        table.ok_or_else(|| not_found("table", name, self.tables.keys()))
    }

    /// What a table is called now, if it has been renamed from `name`.
    pub fn current_name<'a>(&'a self, name: &'a str) -> &'a str {
        let had_it = |table: &Table| table.renamed_from.0.iter().any(|earlier| earlier == name);
        self.tables.iter().find(|(_, table)| had_it(table)).map_or(name, |(current, _)| current)
    }

    /// The table whose source, pushes and publishes this one has: a view's parent, or else itself.
    pub fn log_of<'a>(&'a self, table: &'a str) -> &'a str {
        self.current_name(
            self.table(table).ok().and_then(|table| table.from.as_deref()).unwrap_or(table),
        )
    }

    pub fn views_of<'a>(&'a self, table: &'a str) -> impl Iterator<Item = &'a String> {
        self.tables.keys().filter(move |name| *name != table && self.log_of(name) == table)
    }

    /// The name of a table's push log and of the online table that holds it.
    pub fn stored_in<'a>(&'a self, table: &'a str) -> &'a str {
        self.stored_name(self.log_of(table))
    }

    /// A bundle's tables, made to read the rows that these definitions now give them.
    ///
    /// Each gains today's other columns, so that the same rows are repeats as in today's table.
    pub fn earlier_shapes(&self, fitted: &Definitions) -> Definitions {
        let mut tables = fitted.tables.clone();
        for (name, table) in tables.iter_mut().filter(|(_, table)| table.from.is_none()) {
            let Ok(current) = self.table(fitted.stored_name(name)) else { continue };
            table.follow_renames(current);
            let views = fitted.views_of(name).map(|view| &fitted.tables[view]);
            let computed = views.chain([&fitted.tables[name]]);
            let taken: Vec<_> =
                computed.flat_map(|it| it.derive.keys().chain(it.windows.keys())).collect();
            for (column, declared) in &current.columns {
                let is_own = table.field_names().any(|own| own == column)
                    || !table.other_names(column).is_empty();
                if !is_own && !taken.contains(&column) {
                    table.columns.insert(column.clone(), declared.clone());
                }
            }
            table.epoch = current.epoch.or(table.epoch);
        }
        Definitions { tables, ..Definitions::default() }
    }

    pub fn model(&self, name: &str) -> Result<&Model> {
        self.models.get(name).ok_or_else(|| not_found("model", name, self.models.keys()))
    }

    pub fn kafka(&self) -> Result<&Kafka> {
        self.kafka.as_ref().ok_or_else(|| {
            Error::definition("there is no [kafka] section to say where topics are")
                .hint("add one, with brokers = \"HOST:PORT\"")
        })
    }

    /// A table's topic, if it has one, once it is checked against the rest of the table.
    pub fn topic(&self, name: &str) -> Result<Option<&Topic>> {
        let table = self.table(name)?;
        let Some(topic) = &table.topic else { return Ok(None) };
        let check = || {
            Topic::check_name(&topic.name)?;
            if table.time.is_none() {
                return Err(Error::definition("`topic` needs a `time`"));
            }
            self.kafka()?;
            match (topic.format, &topic.descriptor, &topic.message) {
                (Format::Json, None, None) | (Format::Protobuf, Some(_), Some(_)) => {}
                (Format::Json, ..) => {
                    let message = "`descriptor` and `message` need format = \"protobuf\"";
                    return Err(Error::definition(message));
                }
                (Format::Protobuf, ..) => {
                    let message = "a Protobuf topic needs a `descriptor` and a `message`";
                    return Err(Error::definition(message)
                        .hint("`protoc --include_imports -o FILE` writes a descriptor"));
                }
            }
            if topic.format == Format::Json
                && (topic.skip_other_types || !topic.schema_ids.is_empty())
            {
                let message = "`schema_ids` and `skip_other_types` need format = \"protobuf\"";
                return Err(Error::definition(message));
            }
            if topic.key == Some(KeyFormat::Text) && table.keys.len() != 1 {
                return Err(Error::definition("key = \"text\" needs a table with one key")
                    .hint("with several, the message's key must be an object: key = \"json\""));
            }
            if topic.start.is_none() && self.may_count_backlog_twice(name) {
                let message = "an event in both its `source` and its `topic` would count twice";
                return Err(Error::definition(message).hint(
                    "give the table an `id`; or give the topic backfill = false, so that a message and an equal row are one event; or a `start`: the time at which the files end, or \"earliest\" if the two share no event",
                ));
            }
            Ok(Some(topic))
        };
        check().map_err(|error| self.in_topic(name, error))
    }

    /// Whether a window would count an event twice that is in a table's source and in its topic's
    /// backlog. Without an `id`, only a live push is one event with an equal source row.
    pub fn may_count_backlog_twice(&self, name: &str) -> bool {
        let Ok(table) = self.table(name) else { return false };
        let mut counting = self.views_of(name).map(|view| &self.tables[view]).chain([table]);
        table.id.is_none()
            && table.has_source()
            && table.backfills_backlog()
            && counting.any(|table| !table.windows.is_empty())
    }

    /// Places an error at one of a table's checks.
    pub fn in_check(&self, table: &str, check: &str, error: Error) -> Error {
        let place = self.places.find(&["tables", table, "checks", check]);
        error.context(format!("table `{table}`, check `{check}`")).at(place)
    }

    /// Places an error at a table's `topic`.
    pub fn in_topic(&self, table: &str, error: Error) -> Error {
        error.context(format!("table `{table}`")).at(self.places.find(&["tables", table, "topic"]))
    }
}

/// "There is no `what` of this name", with the nearest name or else all of them.
pub fn not_found<'a>(
    what: &str,
    name: &str,
    known: impl Iterator<Item = &'a String> + Clone,
) -> Error {
    Error::new(Kind::NotFound, format!("there is no {what} `{}`", format::excerpt(name)))
        .hint(format!("the {what}s are: {}", format::names(known.clone())))
        .suggest(name, known.map(String::as_str))
}
