//! Views, revisions and edits of definitions, from the command and over HTTP, on each online store.

mod changes;
mod revisions;
mod views;

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::{TOML, now};
use crate::support::{Record, Sandbox, Server, cell};

const PAYMENTS: &str = "/tables/payments/rows";
const BACKFILL: &str = "/tables/payments/rows?backfill=true";

/// A published project and its server. Its model `m` takes a `card`, a `shop` and a time `t`.
struct Shop {
    server: Server,
    sandbox: Sandbox,
    start: Timestamp,
}

impl Shop {
    fn open(sandbox: Sandbox) -> Shop {
        sandbox.ok("publish");
        let start = Timestamp::from_second(Timestamp::now().as_second()).unwrap();
        Shop { server: sandbox.serve(""), sandbox, start }
    }

    /// So many minutes before it opened.
    fn ago(&self, minutes: i64) -> String {
        (self.start - SignedDuration::from_mins(minutes)).to_string()
    }

    /// CSV of payments. Each row is its minutes ago, and then its other cells.
    fn rows(&self, header: &str, rows: &[(i64, &str)]) -> String {
        let line = |(minutes, cells): &(i64, &str)| format!("{},{cells}\n", self.ago(*minutes));
        format!("at,{header}\n{}", String::from_iter(rows.iter().map(line)))
    }

    /// The server and `dataset` must both give these features, each as a list of rows.
    #[track_caller]
    fn assert_features(&self, asked: &[(i64, i64)], t: &str, expected: Value) {
        let rows: String =
            asked.iter().map(|(card, shop)| format!("{card},{shop},{t}\n")).collect();
        let rows = format!("card,shop,t\n{rows}");
        self.sandbox.write("asked.csv", &rows);
        self.sandbox.ok("dataset m asked.csv -o trained.csv");
        let found = [
            ("served", self.server.features("m", &rows)),
            ("trained", self.sandbox.csv("trained.csv")),
        ];
        for (path, found) in found {
            for (feature, values) in expected.as_object().unwrap() {
                let values: Vec<_> = values.as_array().unwrap().iter().map(cell).collect();
                let of = |row: &Record| row[feature].clone();
                assert_eq!(Vec::from_iter(found.iter().map(of)), values, "{feature}, as {path}");
            }
        }
    }
}
