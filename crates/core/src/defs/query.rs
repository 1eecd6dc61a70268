//! What a table's query reads: named files, a warehouse, and parameters.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use sqlparser::dialect::GenericDialect;
use sqlparser::tokenizer::{Token, Tokenizer};

use super::{Csv, Declared, Table};
use crate::time::{Duration, Epoch};
use crate::{Column, Error, Kind, Result, Type, Value, convert};

/// The parameter, and by default the time column, of a snapshot table.
pub const AS_OF: &str = "as_of";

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
}

/// Files that queries read by name. Unlike a table, they have no keys and are never online.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NamedFile {
    pub source: String,
    #[serde(default)]
    pub csv: Csv,
    /// Text formats show only these. In the others, they override the file's own types.
    #[serde(default)]
    pub columns: BTreeMap<String, Declared>,
    pub time: Option<String>,
    pub known: Option<String>,
    pub delay: Option<Duration>,
    pub epoch: Option<Epoch>,
    /// Says that snapshots may see all the rows, although they have no time.
    #[serde(default, rename = "static")]
    pub is_static: bool,
    pub owner: Option<String>,
    pub description: Option<String>,
    /// The folder of the file that holds this definition.
    #[serde(skip)]
    pub folder: PathBuf,
}

/// An ADBC driver, and what it connects to. `${VAR}` is read from the environment.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Connection {
    pub driver: String,
    pub uri: Option<String>,
    #[serde(default)]
    pub options: BTreeMap<String, String>,
}

/// The driver alone, since the rest may hold a password.
impl std::fmt::Debug for Connection {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Connection").field("driver", &self.driver).finish_non_exhaustive()
    }
}

/// A TOML value as a column of one row, of the type given or else of its own.
pub fn literal(value: &toml::Value, ty: Option<Type>) -> Result<Column> {
    let unusable = || {
        Error::definition(format!("`{value}` can't be a value here"))
            .hint("write a number, a string, a bool, a time, or a list of numbers or of strings")
    };
    let mut column = Column::new(ty.or_else(|| type_of(value)).ok_or_else(unusable)?);
    push(&mut column, value).map_err(|error| error.bare().with_kind(Kind::Definition))?;
    Ok(column)
}

fn type_of(value: &toml::Value) -> Option<Type> {
    match value {
        toml::Value::Boolean(_) => Some(Type::Bool),
        toml::Value::Integer(_) => Some(Type::Int),
        toml::Value::Float(_) => Some(Type::Float),
        toml::Value::String(_) => Some(Type::String),
        toml::Value::Datetime(_) => Some(Type::Timestamp),
        toml::Value::Array(items) => {
            type_of(items.iter().find(|item| item.is_float()).or(items.first())?)?.list()
        }
        toml::Value::Table(_) => None,
    }
}

fn push(column: &mut Column, value: &toml::Value) -> Result<()> {
    match value {
        toml::Value::Boolean(x) => convert::push_value(column, Value::Bool(*x)),
        toml::Value::Integer(x) => convert::push_value(column, Value::Int(*x)),
        toml::Value::Float(x) => convert::push_value(column, Value::Float(*x)),
        toml::Value::String(text) => convert::push_text(column, text),
        toml::Value::Datetime(time) => convert::push_text(column, &time.to_string()),
        toml::Value::Array(items) if column.ty().item().is_some() => {
            column.push_list(|to| items.iter().try_for_each(|item| push(to, item)))
        }
        _ => Err(Error::definition(format!("`{value}` is not {}", column.ty().a()))),
    }
}
