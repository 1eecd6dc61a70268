//! A `[tables.NAME]` section.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use sqlparser::dialect::GenericDialect;
use sqlparser::tokenizer::{Token, Tokenizer};

use super::earlier_names::TimeField;
use super::{Check, Connection, Csv, Declared, EarlierNames, Topic, Window};
use crate::time::{Duration, Epoch, Period};
use crate::{Error, Result};

/// The parameter, and by default the time column, of a snapshot table.
pub const AS_OF: &str = "as_of";

/// What is skipped when serialising says where rows come from, which a bundle must not carry.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Table {
    /// The table that this is a view of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    #[serde(skip_serializing)]
    pub source: Option<String>,
    #[serde(skip_serializing)]
    pub csv: Csv,
    #[serde(skip_serializing)]
    pub sql: Option<String>,
    #[serde(skip_serializing)]
    pub sql_file: Option<String>,
    #[serde(skip_serializing)]
    pub params: BTreeMap<String, toml::Value>,
    #[serde(skip_serializing)]
    pub connection: Option<Connection>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub every: Option<Period>,
    /// Whether its query is run for each `every`, as of that time.
    #[serde(skip)]
    pub is_snapshot: bool,
    #[serde(skip_serializing)]
    pub checks: BTreeMap<String, Check>,
    #[serde(skip_serializing)]
    pub topic: Option<Topic>,
    /// The folder of the file that defines the table.
    #[serde(skip)]
    pub folder: PathBuf,
    pub keys: BTreeMap<String, Declared>,
    #[serde(deserialize_with = "TimeField::name")]
    pub time: Option<String>,
    #[serde(deserialize_with = "TimeField::name")]
    pub known: Option<String>,
    /// The `renamed_from` of its `time` and `known`, by their names.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub renamed_times: BTreeMap<String, EarlierNames>,
    #[serde(skip_serializing_if = "EarlierNames::is_empty")]
    pub renamed_from: EarlierNames,
    pub delay: Option<Duration>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub epoch: Option<Epoch>,
    pub ttl: Option<Duration>,
    #[serde(skip_serializing)]
    pub keep: Option<Keep>,
    /// How long history keeps its pushed rows and snapshots. For ever, if not given.
    #[serde(skip_serializing)]
    pub retain: Option<Duration>,
    pub id: Option<String>,
    pub columns: BTreeMap<String, Declared>,
    /// The columns that were pruned away, which its files still have.
    #[serde(skip)]
    pub unread: Vec<String>,
    #[serde(rename = "where")]
    pub filter: Option<String>,
    pub derive: BTreeMap<String, String>,
    #[serde(deserialize_with = "Window::read_all")]
    pub windows: BTreeMap<String, Window>,
    pub owner: Option<String>,
    pub description: Option<String>,
    pub tags: Vec<String>,
    /// What to use instead.
    #[serde(skip_serializing)]
    pub deprecated: Option<String>,
}

impl Table {
    /// The text of `sql` or `sql_file`.
    pub fn query(&self) -> Result<String> {
        let Some(file) = &self.sql_file else { return Ok(self.sql.clone().unwrap_or_default()) };
        let path = self.folder.join(file);
        let text =
            std::fs::read_to_string(&path).map_err(|error| Error::io("read", &path, error))?;
        Ok(text.trim_start_matches('\u{feff}').to_owned())
    }

    /// A query with `every` does, unless it has a `time` and plainly does without `$as_of`.
    pub(super) fn takes_snapshots(&self) -> bool {
        let lacks_as_of = |text: String| {
            let as_of = Token::Placeholder(format!("${AS_OF}"));
            let tokens = || Tokenizer::new(&GenericDialect, &text).tokenize();
            !text.contains(AS_OF) || tokens().is_ok_and(|tokens| !tokens.contains(&as_of))
        };
        self.every.is_some()
            && self.has_query()
            && !(self.time.is_some() && self.query().is_ok_and(lacks_as_of))
    }

    /// The `renamed_from` of a key, time or column.
    pub fn earlier_names(&self, field: &str) -> impl Iterator<Item = &String> {
        let declared = self.keys.get(field).or_else(|| self.columns.get(field));
        let names = declared.map(|declared| &declared.renamed_from);
        names.into_iter().chain(self.renamed_times.get(field)).flat_map(|names| &names.0)
    }

    pub fn has_query(&self) -> bool {
        self.sql.is_some() || self.sql_file.is_some()
    }

    /// Whether it has rows other than pushed ones.
    pub fn has_source(&self) -> bool {
        self.source.is_some() || self.has_query()
    }

    pub fn says_when_known(&self) -> bool {
        self.known.is_some() || self.delay.is_some()
    }

    /// How often its source's rows are published. A snapshot's time says that itself.
    pub fn batches(&self) -> Option<Period> {
        self.every.filter(|_| !self.is_snapshot)
    }

    /// Whether it has an expression, which may call a function.
    pub fn computes(&self) -> bool {
        let is_plain = |value: &str| {
            value == "*" || value.chars().all(|c| c.is_alphanumeric() || "_.".contains(c))
        };
        let computes = |it: &Window| {
            it.filter.is_some() || it.function().is_some_and(|(_, value)| !is_plain(value))
        };
        self.filter.is_some() || !self.derive.is_empty() || self.windows.values().any(computes)
    }

    /// How far back its windows and its `ttl` look.
    pub fn reach(&self) -> i64 {
        let windows = self.windows.values().map(Window::reach);
        windows.chain(self.ttl.map(|ttl| ttl.0)).max().unwrap_or(0)
    }

    /// Whether what its topic holds at the first run is a backfill. It is by default if there are
    /// files, so that training sees no gap between their end and that run.
    pub fn backfills_backlog(&self) -> bool {
        self.topic.as_ref().is_some_and(|topic| topic.backfill.unwrap_or(self.has_source()))
    }

    /// Without the columns and derived values that aren't `needed`, or the windows that aren't `wanted`.
    pub fn pruned(&self, needed: &BTreeSet<String>, wanted: &BTreeSet<&str>) -> Table {
        let mut table = Table { every: self.batches(), ..self.clone() };
        let unread = table.columns.keys().filter(|name| !needed.contains(*name));
        table.unread.extend(unread.cloned());
        table.columns.retain(|name, _| needed.contains(name));
        table.derive.retain(|name, _| needed.contains(name));
        table.windows.retain(|name, _| wanted.contains(&**name));
        table
    }
}

/// How much of a table's history the online store answers for.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub enum Keep {
    All,
    Last(Duration),
}

impl TryFrom<String> for Keep {
    type Error = Error;

    fn try_from(text: String) -> Result<Keep> {
        if text == "all" { Ok(Keep::All) } else { text.parse().map(Keep::Last) }
    }
}
