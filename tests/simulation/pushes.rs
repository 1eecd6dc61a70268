//! Pushes: plain ones, those that a kill cuts short, and those from a wrong clock.

use std::process::Command;
use std::time::Duration;

use serde_json::json;

use super::Clocks;
use super::reference::{Arrival, Change, Contents, Pushed};
use super::rows::now;
use super::world::World;
use crate::support::{assert_mentions, finish};

/// Longer than readers wait for a push, so that it needs a new arrival.
const FROZEN: Duration = Duration::from_millis(600);

/// A push that is about to be sent.
struct Push {
    /// The `id` of its first row, which is new.
    marker: usize,
    csv: String,
    path: String,
    command: String,
    /// History, once it has been taken.
    after: Contents,
}

impl World<'_> {
    fn prepare(&mut self, arrival: Arrival) -> Push {
        let (marker, table) = (self.marker(), self.definitions.table());
        let changes = [vec![Change::Row(marker.clone())], self.changes()].concat();
        let csv = self.csv(&changes);
        self.sandbox.write("push.csv", &csv);
        let (online, mut after, at) = (self.online(), self.history.clone(), now());
        let events = online.settle();
        after.pushed.extend(changes.into_iter().map(|change| {
            let follows_source =
                matches!(&change, Change::Row(row) if events.began_in_source(row.event))
                    || arrival == Arrival::Correction;
            Pushed { change, arrival, at, follows_source }
        }));
        let (query, flag) = match arrival {
            Arrival::Live => ("", ""),
            Arrival::Backfill => ("?backfill=true", "--backfill"),
            Arrival::Correction => ("?correct=true", "--correct"),
        };
        let (path, command) =
            (format!("/tables/{table}/rows{query}"), format!("push {table} push.csv {flag}"));
        Push { marker: marker.id, csv, path, command, after }
    }

    pub fn push(&mut self, arrival: Arrival) {
        let push = self.prepare(arrival);
        self.server().post(&push.path, &push.csv);
        self.history = push.after;
    }

    pub fn kill_command_in_push(&mut self, arrival: Arrival) {
        let push = self.prepare(arrival);
        let is_acknowledged = self.interrupt(&push.command);
        self.settle(push, is_acknowledged);
    }

    /// Sends a push, and at some moment sends the server these signals. It says whether it had a reply.
    fn send_beside(&mut self, push: &Push, signals: &[&str]) -> bool {
        let delay = Duration::from_micros(self.rng.u64(..15_000));
        let server = self.server();
        let reply = std::thread::scope(|scope| {
            scope.spawn(|| {
                for (signal, wait) in signals.iter().zip([delay, FROZEN]) {
                    std::thread::sleep(wait);
                    Command::new("kill")
                        .args([signal, &*server.child.id().to_string()])
                        .status()
                        .unwrap();
                }
            });
            server.try_send(&push.path, "text/csv", push.csv.as_bytes())
        });
        assert!(reply.as_ref().is_none_or(|(status, _)| *status == 200), "{reply:?}");
        reply.is_some()
    }

    pub fn kill_server_in_push(&mut self, arrival: Arrival) {
        let push = self.prepare(arrival);
        let is_acknowledged = self.send_beside(&push, &["-KILL"]);
        self.restart_server();
        self.settle(push, is_acknowledged);
    }

    pub fn freeze_server_in_push(&mut self) {
        let push = self.prepare(Arrival::Live);
        assert!(self.send_beside(&push, &["-STOP", "-CONT"]));
        self.history = push.after;
    }

    /// A push that had no reply may be kept, but only whole. Even an empty one then puts it online.
    fn settle(&mut self, push: Push, is_acknowledged: bool) {
        let after = Contents { source: self.published.clone(), ..push.after.clone() };
        self.ask(&[self.online(), after][usize::from(is_acknowledged)..]).ok();
        let (no_rows, table) = (self.csv(&[]), self.definitions.table());
        self.server().post(&push.path, &no_rows);
        let count = format!("sql 'SELECT count(*) FROM {table} WHERE id = {}'", push.marker);
        let is_kept = self.sandbox.json(&count)["rows"] == json!([[1]]);
        assert!(is_kept || !is_acknowledged, "an acknowledged push is lost");
        if is_kept {
            self.history = push.after;
        }
    }

    /// A clock that is a little out changes nothing, and one that is far out may not push.
    pub fn push_with_skewed_clock(&mut self) {
        if self.clocks == Clocks::True {
            return self.push(Arrival::Live);
        }
        for (offsets, is_taken) in [(["+8h", "-2h"], false), (["+3s", "-3s"], true)] {
            let (push, offset) = (self.prepare(Arrival::Live), self.rng.choice(offsets).unwrap());
            let finished = finish(&mut self.sandbox.command_at(offset, &push.command));
            assert_eq!(finished.code == Some(0), is_taken, "at {offset}: {}", finished.stderr);
            match is_taken {
                true => self.history = push.after,
                false => assert_mentions(&finished.stderr, &["this machine's clock says"]),
            }
        }
    }
}
