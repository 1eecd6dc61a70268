//! Lookups: what a model reads of a table, and by which keys.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{NewestRows, Shape, Slot, Summary, Window};
use crate::Type;
use crate::time::Period;

#[derive(Clone, Debug)]
pub struct Lookup {
    pub alias: String,
    pub table: String,
    /// The online table that holds it.
    pub stored_in: String,
    /// The table as the model was defined against it. `Selection` indexes its columns.
    pub shape: Arc<Shape>,
    pub ttl: Option<i64>,
    /// Whether it sees a row at that row's very time. Like `ttl`, a bundle brings its own.
    pub inclusive: bool,
    /// Only an outcome has this.
    pub ahead: Option<Ahead>,
    /// In the order of the shape's keys.
    pub keys: Vec<Slot>,
    /// The one of `keys` that is a list. Its items are looked up, and their rows averaged.
    pub list_key: Option<usize>,
    pub outputs: Vec<Output>,
}

/// How an outcome looks ahead. Only history answers one.
#[derive(Clone, Copy, Debug)]
pub struct Ahead {
    pub within: Period,
    /// Whether the definition says if a row at the very time counts.
    pub states_inclusive: bool,
    /// By when the table must have had all of a row's span, for that row to be mature.
    pub now: i64,
}

#[derive(Clone, Debug)]
pub struct Output {
    pub name: String,
    pub selection: Selection,
    /// The type that the store answers in, before any averaging.
    pub ty: Type,
    pub slot: Slot,
}

/// What a lookup reads of a table.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Selection {
    Column(usize),
    /// The time of the row found.
    Time,
    Window(Window),
    /// Whether an outcome's table has all the rows that it could find.
    IsMature,
}

impl Selection {
    /// The stored column that it reads.
    pub fn column(self) -> Option<usize> {
        match self {
            Selection::Column(column) => Some(column),
            Selection::Time | Selection::IsMature => None,
            Selection::Window(window) => window.column,
        }
    }

    /// The partial results that would make these quick on a busy key.
    pub fn summarised(selections: &[Selection]) -> Vec<Summary> {
        let of_window = |window: &Window| [window.summary(), window.filter.map(Summary::Plain)];
        let all = Selection::windows(selections).flat_map(of_window).flatten();
        all.collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// What a store must keep for these: the rows up to so long before `t`, and these before that.
    pub fn needs(selections: &[Selection]) -> (i64, Vec<NewestRows>) {
        let reach = |it: &Window| if it.newest_rows().is_some() { it.offset } else { it.reach() };
        let newest: BTreeSet<_> =
            Selection::windows(selections).filter_map(Window::newest_rows).collect();
        (Selection::windows(selections).map(reach).max().unwrap_or(0), newest.into_iter().collect())
    }

    /// How far before `t` any of these looks for rows, other than for the latest.
    pub fn reach(selections: &[Selection]) -> i64 {
        Selection::windows(selections).map(Window::reach).max().unwrap_or(0)
    }

    fn windows(selections: &[Selection]) -> impl Iterator<Item = &Window> {
        selections.iter().filter_map(|selection| {
            if let Selection::Window(window) = selection { Some(window) } else { None }
        })
    }
}

impl Lookup {
    pub fn is_timed(&self) -> bool {
        self.shape.time.is_some()
    }

    /// Whether its table states `known` or `delay`.
    pub fn says_when_known(&self) -> bool {
        self.inclusive || self.shape.delay.0 > 0 || self.shape.known_in_view(0, 0) > 0
    }

    /// Whether it reads the row that it finds, and not only windows.
    pub fn reads_row(&self) -> bool {
        self.outputs.iter().any(|output| !matches!(output.selection, Selection::Window(_)))
    }

    /// How far before `t` it looks for rows, but for a last row that never expires.
    pub fn reach(&self) -> i64 {
        let selections: Vec<_> = self.outputs.iter().map(|output| output.selection).collect();
        Selection::reach(&selections).max(self.ttl.filter(|_| self.reads_row()).unwrap_or(0))
    }

    /// The outputs' selections among the columns of `stored`, if that is the table that this was defined on.
    pub fn bind(&self, stored: &Shape) -> Result<Vec<Selection>, String> {
        self.shape.same_rows(stored)?;
        let find = |column: usize| stored.position_of(&self.shape.columns[column]);
        let bind = |output: &Output| {
            Ok(match output.selection {
                Selection::Column(column) => Selection::Column(find(column)?),
                Selection::Time | Selection::IsMature => output.selection,
                Selection::Window(window) => Selection::Window(Window {
                    column: window.column.map(find).transpose()?,
                    filter: window.filter.map(find).transpose()?,
                    ..window
                }),
            })
        };
        self.outputs.iter().map(bind).collect()
    }
}
