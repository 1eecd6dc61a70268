//! What a table's rows mean. A model reads a stored table only if the two agree on it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::recipe;
use crate::Type;
use crate::time::{Duration, Schedule};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Shape {
    pub keys: BTreeMap<String, Type>,
    pub time: Option<String>,
    pub known: Option<String>,
    pub delay: Duration,
    /// How often the source's rows are published.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub every: Option<Duration>,
    pub id: Option<String>,
    /// The recipe of `where`.
    pub filter: Option<String>,
    pub columns: Vec<StoredColumn>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoredColumn {
    pub name: String,
    #[serde(rename = "type")]
    pub ty: Type,
    /// How a derived column is computed, in a spelling that ignores spaces and brackets.
    pub recipe: Option<String>,
}

impl Shape {
    pub fn column(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| column.name == name)
    }

    /// When a row of the source is known, given its `known` column or else its time.
    #[inline]
    pub fn known_from_source(&self, stamp: i64) -> i64 {
        self.every.map_or(stamp, |every| Schedule(every).at_or_after(stamp)) + self.delay.0
    }

    /// The same for a row pushed live. It waits for no batch, nor for the delay of one.
    #[inline]
    pub fn known_from_push(&self, stamp: i64, arrival: i64) -> i64 {
        arrival.max(if self.every.is_some() { stamp } else { stamp + self.delay.0 })
    }

    /// Says how `stored` differs from the shape that a model was fitted with, in which rows it holds
    /// and when they count.
    pub fn same_rows(&self, stored: &Shape) -> Result<(), String> {
        let mut settings = self.row_settings().into_iter().zip(stored.row_settings());
        let Some(((key, fitted), (_, stored))) = settings.find(|(fitted, stored)| fitted != stored)
        else {
            return Ok(());
        };
        let as_written = |value: String| match key {
            "where" => recipe::expression(&value).unwrap_or(value),
            _ => value,
        };
        let is = if key == "keys" { "are" } else { "is" };
        Err(match (stored.map(as_written), fitted.map(as_written)) {
            (Some(stored), Some(fitted)) if stored == fitted => {
                format!("its `{key}` reads a column or calls a transform that has changed")
            }
            (Some(stored), Some(fitted)) => {
                format!("its `{key}` {is} `{stored}`, and the model was fitted with `{fitted}`")
            }
            (Some(stored), None) => {
                format!("its `{key}` is `{stored}`, and the model was fitted without one")
            }
            (None, fitted) => {
                format!(
                    "it has no `{key}`, and the model was fitted with `{}`",
                    fitted.unwrap_or_default()
                )
            }
        })
    }

    fn row_settings(&self) -> [(&'static str, Option<String>); 7] {
        let keys: Vec<_> =
            self.keys.iter().map(|(name, ty)| format!("{name} = \"{ty}\"")).collect();
        let Shape { time, known, delay, every, id, filter, .. } = self;
        [
            ("keys", Some(format!("{{ {} }}", keys.join(", ")))),
            ("time", time.clone()),
            ("known", known.clone()),
            ("delay", (delay.0 != 0).then(|| delay.to_string())),
            ("every", every.map(|every| every.to_string())),
            ("id", id.clone()),
            ("where", filter.clone()),
        ]
    }

    /// Finds a column of another shape in this one, or says how it differs.
    pub fn position_of(&self, wanted: &StoredColumn) -> Result<usize, String> {
        let name = &wanted.name;
        let index = self.column(name).ok_or_else(|| format!("it has no column `{name}`"))?;
        match &self.columns[index] {
            column if column.ty != wanted.ty => {
                Err(format!("its column `{name}` is {}, not {}", column.ty.a(), wanted.ty.a()))
            }
            column if column.recipe != wanted.recipe => {
                Err(format!("its column `{name}` is computed differently"))
            }
            _ => Ok(index),
        }
    }
}
