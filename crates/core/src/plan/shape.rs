//! What a table's rows mean. A model reads a stored table only if the two agree on it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::recipe;
use crate::Type;
use crate::time::{Duration, Period};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Shape {
    pub keys: BTreeMap<String, Type>,
    pub time: Option<String>,
    pub known: Option<String>,
    pub delay: Duration,
    /// How often the source's rows are published.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub every: Option<Period>,
    pub id: Option<String>,
    /// The recipe of `where`.
    pub filter: Option<String>,
    pub columns: Vec<StoredColumn>,
    /// Only a view has one. Its times, `id` and `delay` above are then the parent's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub view: Option<ViewShape>,
}

/// How a view's rows come from its parent's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ViewShape {
    pub parent_keys: BTreeMap<String, Type>,
    /// The recipe of the parent's `where`.
    pub parent_filter: Option<String>,
    /// The recipes of the keys that are derived.
    pub key_recipes: BTreeMap<String, String>,
    /// The view's own.
    pub delay: Duration,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoredColumn {
    pub name: String,
    #[serde(rename = "type")]
    pub ty: Type,
    /// How a derived column is computed, in a spelling that ignores spaces and brackets.
    pub recipe: Option<String>,
}

impl StoredColumn {
    /// What starts the name of a column that only windows read. Its recipe follows.
    const OF_WINDOWS: char = '\u{1}';

    /// The values of an expression in a window. Windows that compute the same share it.
    pub(super) fn of_windows(ty: Type, recipe: String) -> StoredColumn {
        StoredColumn { name: format!("{}{recipe}", Self::OF_WINDOWS), ty, recipe: Some(recipe) }
    }

    pub fn is_of_windows(&self) -> bool {
        self.name.starts_with(Self::OF_WINDOWS)
    }

    /// For messages: its name, or what windows compute in it.
    pub fn title(&self) -> String {
        let recipe = self.name.strip_prefix(Self::OF_WINDOWS);
        recipe.and_then(recipe::expression).unwrap_or_else(|| self.name.clone())
    }
}

impl Shape {
    pub fn column(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| column.name == name)
    }

    /// When a row of the source is known, given its `known` column or else its time.
    #[inline]
    pub fn known_from_source(&self, stamp: i64) -> i64 {
        self.every.map_or(stamp, |every| every.at_or_after(stamp)) + self.delay.0
    }

    /// The same for a row pushed live. It waits for no batch, nor for the delay of one.
    #[inline]
    pub fn known_from_push(&self, stamp: i64, arrival: i64) -> i64 {
        arrival.max(if self.every.is_some() { stamp } else { stamp + self.delay.0 })
    }

    /// When a view shows a row that its parent knows from `known` on.
    #[inline]
    pub fn known_in_view(&self, time: i64, known: i64) -> i64 {
        let delay = self.view.as_ref().map_or(0, |view| view.delay.0);
        if delay > 0 { known.max(time + delay) } else { known }
    }

    /// Whether the rows of `parent` are those that this view is made from.
    pub fn is_view_of(&self, parent: &Shape) -> bool {
        self.view.as_ref().is_some_and(|view| {
            let (keys, filter) = (view.parent_keys.clone(), view.parent_filter.clone());
            Shape { keys, filter, view: None, ..self.clone() }.same_rows(parent).is_ok()
        })
    }

    /// Says how `stored` differs from the shape that a model was fitted with, in which rows it holds
    /// and when they count.
    pub fn same_rows(&self, stored: &Shape) -> Result<(), String> {
        let mut settings = self.row_settings().into_iter().zip(stored.row_settings());
        let Some(((key, fitted), (_, stored))) = settings.find(|(fitted, stored)| fitted != stored)
        else {
            return match self.view == stored.view {
                true => Ok(()),
                false => Err("one of its `keys` is computed differently".into()),
            };
        };
        let as_written = |value: String| match key {
            "where" | "from.where" => recipe::expression(&value).unwrap_or(value),
            _ => value,
        };
        let is = if key.ends_with("keys") { "are" } else { "is" };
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

    fn row_settings(&self) -> [(&'static str, Option<String>); 10] {
        let Shape { keys, time, known, delay, every, id, filter, view, .. } = self;
        let spelt = |keys: &BTreeMap<String, Type>| {
            let keys: Vec<_> = keys.iter().map(|(name, ty)| format!("{name} = \"{ty}\"")).collect();
            format!("{{ {} }}", keys.join(", "))
        };
        let (stated, view) =
            (|delay: Duration| (delay.0 != 0).then(|| delay.to_string()), view.as_ref());
        let (own_delay, parent_delay) =
            view.map_or((stated(*delay), None), |view| (stated(view.delay), stated(*delay)));
        [
            ("keys", Some(spelt(keys))),
            ("time", time.clone()),
            ("known", known.clone()),
            ("delay", own_delay),
            ("every", every.map(|every| every.to_string())),
            ("id", id.clone()),
            ("where", filter.clone()),
            ("from.keys", view.map(|view| spelt(&view.parent_keys))),
            ("from.delay", parent_delay),
            ("from.where", view.and_then(|view| view.parent_filter.clone())),
        ]
    }

    /// Finds a column of another shape in this one, or says how it differs.
    pub fn position_of(&self, wanted: &StoredColumn) -> Result<usize, String> {
        let name = &wanted.name;
        let index = self.column(name).ok_or_else(|| match wanted.is_of_windows() {
            true => format!("it has no window over `{}`", wanted.title()),
            false => format!("it has no column `{name}`"),
        })?;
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
