//! The rules on events and time as the docs state them, with no thought for speed.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::definitions::{Rules, VIEW_ABOVE};

/// Times are in microseconds.
pub const SECOND: i64 = 1_000_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Arrival {
    Live,
    Backfill,
    Correction,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    /// Rows are one event if this is equal. It stands for the key, the `id` and the uncut time.
    pub event: usize,
    pub card: usize,
    pub id: usize,
    pub time: i64,
    pub shop: usize,
    pub value: i64,
    /// Of the columns that had been added when it was made. The later ones are null.
    pub added: Vec<i64>,
}

#[derive(Clone, Debug)]
pub enum Change {
    Row(Row),
    Deletion { card: usize, id: Option<usize> },
}

#[derive(Clone, Debug)]
pub struct Pushed {
    pub change: Change,
    pub arrival: Arrival,
    /// When it was sent. No time between that and its reply is asked of the reference later.
    pub at: i64,
    /// Whether its event had been published from the source by then. A correction follows any source.
    pub follows_source: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Contents {
    pub source: Vec<Row>,
    pub pushed: Vec<Pushed>,
    pub erased: Vec<(&'static str, usize)>,
}

#[derive(Clone, Copy, Debug)]
pub struct Question {
    pub card: usize,
    pub shop: usize,
    pub t: i64,
}

/// It holds for `known <= t < until`.
struct Version<'c> {
    row: &'c Row,
    /// That of its event's first row.
    time: i64,
    known: i64,
    until: i64,
    /// Its place among the pushes, unless it is the source's.
    push: Option<usize>,
}

/// Each event's versions, in the order that they came.
#[derive(Default)]
pub struct Events<'c>(BTreeMap<usize, Vec<Version<'c>>>);

impl Contents {
    pub fn is_erased(&self, row: &Row) -> bool {
        let cells = [("card", row.card), ("id", row.id), ("shop", row.shop)];
        cells.iter().any(|cell| self.erased.contains(cell))
    }

    pub fn settle(&self) -> Events<'_> {
        let mut events = Events::default();
        let source = || self.source.iter().filter(|row| !self.is_erased(row));
        for (place, pushed) in self.pushed.iter().enumerate() {
            let Change::Row(row) = &pushed.change else { continue };
            if !self.is_erased(row) {
                let before = source().filter(|it| pushed.follows_source && it.event == row.event);
                before.for_each(|row| events.add(row, None));
                events.add(row, Some((place, pushed)));
            }
        }
        source().for_each(|row| events.add(row, None));
        for (place, Pushed { change, arrival, at, .. }) in self.pushed.iter().enumerate() {
            let Change::Deletion { card, id } = *change else { continue };
            let end = if *arrival == Arrival::Correction { i64::MIN } else { *at };
            for version in events.0.values_mut().flatten() {
                let is_its = version.row.card == card && id.is_none_or(|id| id == version.row.id);
                if is_its && version.push.is_none_or(|push| push < place) {
                    version.until = version.until.min(end);
                }
            }
        }
        events
    }
}

impl<'c> Events<'c> {
    fn add(&mut self, row: &'c Row, pushed: Option<(usize, &Pushed)>) {
        let (versions, push) = (self.0.entry(row.event).or_default(), pushed.map(|it| it.0));
        let (arrival, at) = pushed.map_or((Arrival::Backfill, 0), |(_, it)| (it.arrival, it.at));
        let Some(&Version { time, known: first_known, .. }) = versions.first() else {
            let known = if arrival == Arrival::Live { at } else { row.time };
            return versions.push(Version { row, time: row.time, known, until: i64::MAX, push });
        };
        // No two rows have one value, unless one repeats the other.
        let is_repeat = versions.iter().any(|earlier| earlier.row.value == row.value);
        let (known, end) = match arrival {
            Arrival::Correction => (first_known, i64::MIN),
            Arrival::Live if !is_repeat => (at, at),
            _ => return,
        };
        versions.iter_mut().for_each(|earlier| earlier.until = earlier.until.min(end));
        versions.push(Version { row, time, known, until: i64::MAX, push });
    }

    pub fn began_in_source(&self, event: usize) -> bool {
        self.0.get(&event).is_some_and(|versions| versions[0].push.is_none())
    }

    pub fn features(&self, rules: Rules, Question { card, shop, t }: Question) -> Value {
        let holds = |it: &&Version| it.time <= t && it.known <= t && t < it.until;
        let mut rows: Vec<_> = self.0.values().flatten().filter(holds).collect();
        rows.retain(|it| it.row.value > rules.above);
        rows.sort_by_key(|it| it.time);
        let of_card: Vec<_> = rows.iter().filter(|it| it.row.card == card).collect();
        let of_shop: Vec<_> =
            rows.iter().filter(|it| it.row.shop == shop && it.row.value > VIEW_ABOVE).collect();
        let window = |rows: &[&&Version]| -> Vec<_> {
            let within =
                rows.iter().filter(|it| (t - rules.minutes * 60 * SECOND..t).contains(&it.time));
            within.map(|it| it.row.value).collect()
        };
        let sum = |rows| window(rows).into_iter().reduce(|a, b| a + b);
        let [last, last_of_shop] = [&of_card, &of_shop].map(|rows| rows.last().map(|it| it.row));
        let mut features = json!({
            "last": last.map(|row| row.value),
            "e.count": window(&of_card).len(),
            "e.sum": sum(&of_card),
            "s.card": last_of_shop.map(|row| row.card),
            "s.count": window(&of_shop).len(),
            "s.sum": sum(&of_shop),
        });
        for column in 0..rules.added {
            features[format!("e.c{column}")] = json!(last.and_then(|row| row.added.get(column)));
        }
        features
    }
}
