//! Draws rows: new events, repeats, revisions and deletions. And writes them as CSV.

use jiff::Timestamp;

use super::reference::{Change, Row, SECOND};
use super::world::World;
use crate::support::csv_of;

/// Each event has a slot of time to itself, so that no two tie however their times are cut.
pub const SLOTS: i64 = 12_000;
pub const SLOT: i64 = 3 * SECOND;
/// Values lie within this of zero.
pub const MOST: i64 = 10_000_000;

pub fn now() -> i64 {
    Timestamp::now().as_microsecond()
}

pub fn spell(time: i64) -> String {
    Timestamp::from_microsecond(time).unwrap().to_string()
}

/// As an export has it. It always treats one event alike.
pub fn exported(row: &Row) -> Row {
    let unit = [1, 1000, SECOND][row.event % 3];
    let half = if row.event.is_multiple_of(2) { unit / 2 } else { 0 };
    Row { time: (row.time + half) / unit * unit, ..row.clone() }
}

impl World<'_> {
    /// No two are equal.
    fn new_value(&mut self, least: i64) -> i64 {
        std::iter::repeat_with(|| self.rng.i64(least..MOST))
            .find(|value| self.values.insert(*value))
            .unwrap()
    }

    fn revision(&mut self, row: Row) -> Row {
        let shop = if self.rng.bool() { row.shop } else { self.rng.usize(..self.shops) };
        let added = (0..self.definitions.rules.added).map(|_| self.rng.i64(..)).collect();
        Row { shop, value: self.new_value(-MOST), added, ..row }
    }

    pub fn new_event(&mut self) -> Row {
        let slot = self.slots.pop().expect("a run this long needs more SLOTS");
        let (event, time) = (slot as usize, self.start + slot * SLOT + self.rng.i64(0..SECOND));
        let (card, shop) = (self.rng.usize(..self.cards), self.rng.usize(..self.shops));
        self.revision(Row { event, card, id: event, time, shop, value: 0, added: Vec::new() })
    }

    /// A new event that no `where` or erasure leaves out, by which a push can be looked for.
    pub fn marker(&mut self) -> Row {
        let (card, shop, value) = (self.cards - 1, self.shops - 1, self.new_value(0));
        Row { card, shop, value, ..self.new_event() }
    }

    pub fn pushed_rows(&self) -> impl Iterator<Item = &Row> {
        self.history.pushed.iter().filter_map(|pushed| match &pushed.change {
            Change::Row(row) => Some(row),
            Change::Deletion { .. } => None,
        })
    }

    pub fn earlier_row(&mut self) -> Option<Row> {
        let rows: Vec<_> = self.history.source.iter().chain(self.pushed_rows()).cloned().collect();
        self.rng.choice(rows)
    }

    /// Some concern others among them.
    pub fn changes(&mut self) -> Vec<Change> {
        let (mut changes, mut last) = (Vec::new(), None);
        for _ in 0..self.rng.usize(1..25) {
            let earlier = last.take().filter(|_| self.rng.usize(..5) == 0);
            let Some(earlier) = earlier.or_else(|| self.earlier_row()) else {
                changes.push(Change::Row(self.new_event()));
                continue;
            };
            let (card, id) = (earlier.card, earlier.id);
            let row = match self.rng.usize(..100) {
                0..40 => self.new_event(),
                // Another time makes another event.
                40..45 => Row { card, id, ..self.new_event() },
                45..60 => earlier,
                60..90 => self.revision(earlier),
                deletion => {
                    changes.push(Change::Deletion { card, id: (deletion > 90).then_some(id) });
                    last = Some(earlier);
                    continue;
                }
            };
            last = Some(row.clone());
            changes.push(Change::Row(row));
        }
        changes
    }

    /// With the column `value` under any of the names that it has had.
    pub fn csv(&mut self, changes: &[Change]) -> String {
        let added = self.definitions.rules.added;
        let name = self.rng.usize(..=self.definitions.column_renames);
        let more: String = (0..added).map(|n| format!(",c{n}")).collect();
        let cell = |number: Option<String>| number.unwrap_or_default();
        let line = |at: usize| match &changes[at] {
            Change::Row(Row { card, id, time, shop, value, added: own, .. }) => {
                let more = (0..added).map(|n| format!(",{}", cell(own.get(n).map(i64::to_string))));
                format!(
                    "false,{card},{id},{},{shop},{value}{}",
                    spell(*time),
                    String::from_iter(more)
                )
            }
            Change::Deletion { card, id } => {
                format!("true,{card},{},,,{}", cell(id.map(|id| id.to_string())), ",".repeat(added))
            }
        };
        csv_of(&format!("_deleted,card,id,at,shop,value{name}{more}"), changes.len(), line)
    }
}
