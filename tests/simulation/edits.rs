//! What people change under a running server: the source, the definitions, the bundle, and what is erased.

use std::collections::BTreeMap;

use serde_json::Value;

use super::definitions::{FIRST_WINDOW, KEEP_MINUTES};
use super::reference::{Arrival, Change, Pushed, Row, SECOND};
use super::rows::{MOST, exported, now};
use super::world::World;
use crate::support::eventually;

/// A push that is older is taken to come after any row of the source, as the store can't tell.
fn is_kept_online(row: &Row) -> bool {
    row.time > now() - (KEEP_MINUTES + FIRST_WINDOW - 1) * 60 * SECOND
}

impl World<'_> {
    pub fn write_source(&mut self) {
        let rows: Vec<_> = self.history.source.iter().cloned().map(Change::Row).collect();
        let text = self.csv(&rows);
        self.sandbox.write("events.csv", text);
    }

    /// It loses some rows and gains others, which may disagree with its own or with pushed ones.
    pub fn edit_source(&mut self) {
        self.history.source.retain(|_| self.rng.usize(..10) > 0);
        for change in self.changes() {
            if let Change::Row(row) = change
                && is_kept_online(&row)
            {
                self.history.source.push(row);
            }
        }
        self.write_source();
    }

    /// Events that were first pushed turn up in the source, each in one of its versions.
    pub fn export(&mut self) {
        let (mut is_first_pushed, mut rows) = (BTreeMap::new(), Vec::new());
        for Pushed { change, follows_source, .. } in &self.history.pushed {
            if let Change::Row(row) = change
                && !self.history.is_erased(row)
                && *is_first_pushed.entry(row.event).or_insert(!follows_source)
            {
                rows.push(exported(row));
            }
        }
        for row in rows {
            let has_it = self.history.source.iter().any(|it| it.event == row.event);
            if !has_it && self.rng.bool() && is_kept_online(&row) {
                self.history.source.push(row);
            }
        }
        self.write_source();
        if self.rng.bool() {
            self.publish();
        }
    }

    pub fn erase(&mut self) {
        let row = self.earlier_row().unwrap();
        let (column, value) =
            self.rng.choice([("card", row.card), ("shop", row.shop), ("id", row.id)]).unwrap();
        eprintln!("erase {column}={value}");
        self.sandbox.ok(&format!("erase {column}={value}"));
        self.history.erased.push((column, value));
        self.cards += usize::from(column == "card");
        self.shops += usize::from(column == "shop");
        // It publishes the table.
        (self.published, self.is_dump_mendable) = (self.history.source.clone(), false);
    }

    pub fn define(&self) {
        self.sandbox.write("skewless.toml", self.definitions.text(self.definitions.rules));
    }

    /// The server takes an edit up, and takes pushes whether or not it has been published.
    fn redefine(&mut self) {
        let status = || serde_json::from_str::<Value>(&self.server().get("/status").1).unwrap();
        let before = status()["definitions"]["reloads"].take();
        self.define();
        eventually("the edit is taken up", || {
            let definitions = status()["definitions"].take();
            assert!(definitions["refusal"].is_null(), "{definitions}");
            definitions["reloads"] != before
        });
        if self.rng.bool() {
            self.publish();
        }
        match self.rng.bool() {
            true => self.push(Arrival::Live),
            // Then the pushes go online from the push log.
            false => self.crash_redis(),
        }
    }

    pub fn add_column(&mut self) {
        self.definitions.rules.added += 1;
        self.write_source();
        self.redefine();
    }

    pub fn change_where(&mut self) {
        self.definitions.rules.above = self.rng.i64(-MOST..0);
        self.redefine();
    }

    pub fn change_window(&mut self) {
        self.definitions.rules.minutes += self.rng.i64(1..40);
        self.redefine();
    }

    /// The column and the table in turn.
    pub fn rename(&mut self) {
        let definitions = &mut self.definitions;
        match definitions.column_renames > definitions.table_renames {
            true => definitions.table_renames += 1,
            false => definitions.column_renames += 1,
        }
        self.redefine();
    }

    pub fn fit(&mut self) -> String {
        let hash = self.sandbox.json("fit m rows.csv")["hash"].as_str().unwrap().to_owned();
        self.rules.insert(hash.clone(), self.definitions.rules);
        self.fitted.push(hash.clone());
        hash
    }

    pub fn roll_back(&mut self) -> String {
        let recent = &self.fitted[self.fitted.len().saturating_sub(5)..];
        let hash = self.rng.choice(recent).unwrap().clone();
        self.sandbox.ok(&format!("rollback m --to {hash}"));
        hash
    }

    /// The new bundle may have to wait for the publish. No request is refused meanwhile.
    pub fn swap_by(&mut self, make_current: impl FnOnce(&mut Self) -> String) {
        let hash = make_current(self);
        self.push(Arrival::Live);
        eventually("the server has seen it", || {
            self.assert_served() == hash
                || self.server().get("/status").1.contains("skewless publish")
        });
        self.publish();
        eventually("the bundle is served", || self.assert_served() == hash);
    }
}
