//! Which tables are worth a close look, so that idle ones cost little however many they are.

use std::collections::BTreeMap;
use std::time::Instant;

use skewless_store::online::TableState;

/// How many tables whose heads haven't moved are looked at each time.
const IDLE_TABLES: usize = 4;

#[derive(Default)]
pub(crate) struct Attention(BTreeMap<String, Noted>);

struct Noted {
    state: Option<TableState>,
    moved: Instant,
    looked: Instant,
}

impl Attention {
    /// Makes every table due.
    pub fn reset(&mut self) {
        self.0.clear();
    }

    /// Whether each table is due: all whose heads have moved, and a few others. Of those, a table's
    /// turn comes the sooner, the more lately it moved.
    pub fn choose(&mut self, tables: &[&str], states: &[Option<TableState>]) -> Vec<bool> {
        let now = Instant::now();
        let urgency = |(table, state): (&&str, &Option<TableState>)| {
            let noted = self.0.get(*table).filter(|noted| noted.state == *state)?;
            Some((now - noted.looked).as_secs_f64() / ((now - noted.moved).as_secs_f64() + 1.0))
        };
        let urgencies: Vec<_> = tables.iter().zip(states).map(urgency).collect();
        let mut is_due: Vec<_> = urgencies.iter().map(Option::is_none).collect();
        let mut idle: Vec<_> = (0..tables.len()).filter(|&index| !is_due[index]).collect();
        idle.sort_by(|&a, &b| urgencies[b].unwrap_or(0.0).total_cmp(&urgencies[a].unwrap_or(0.0)));
        idle.into_iter().take(IDLE_TABLES).for_each(|index| is_due[index] = true);
        for index in (0..tables.len()).filter(|&index| is_due[index]) {
            let (table, state) = (tables[index], states[index]);
            let moved = urgencies[index].map_or(now, |_| self.0[table].moved);
            self.0.insert(table.to_owned(), Noted { state, moved, looked: now });
        }
        is_due
    }
}
