//! Repeats, revisions, corrections and disagreements, and how each is counted.

use serde_json::json;

use super::{BACKFILL, PAYMENTS, Shop, TOML, now};
use crate::support::{Sandbox, assert_mentions};

const PROJECT: &str = r#"
[tables.payments]
keys = { card = "int" }
time = "at"
id = "id"
columns = { id = "int", shop = "int", cents = "int" }
where = "cents < 1000"
windows.total = { sum = "cents", over = "1d" }

[tables.by_shop]
from = "payments"
keys = { shop = "int" }
windows.total = { sum = "cents", over = "1d" }

[models.m]
request = { card = "int", shop = "int", t = "timestamp" }
time = "t"
lookups = { p.table = "payments", s.table = "by_shop" }
features = ["p.total", "s.total"]
"#;
const HEADER: &str = "card,id,shop,cents,_deleted";

fn open(sections: &str) -> Shop {
    Shop::open(Sandbox::new(&(PROJECT.to_owned() + sections)))
}

on_each_store!(a_reply_counts_what_became_of_each_row, |sections| {
    let shop = open(sections);
    let rows = |card: u8| {
        let lines =
            ["1,7,1,", "2,7,2,", "3,7,4,", "1,7,1,", "1,7,1,", "2,7,8,", "3,,,true", "4,7,5000,"];
        let mut lines = lines.map(|cells| format!("{card},{cells}")).to_vec();
        lines.push(",5,7,16,".into());
        shop.rows(HEADER, &Vec::from_iter(lines.iter().map(|line| (9, line.as_str()))))
    };
    let first = json!({ "rows": 9, "duplicates": 2, "revised": 1, "deleted": 1, "filtered": 1, "skipped": 1 });
    assert_eq!(shop.server.post(PAYMENTS, &rows(1)), first);
    shop.sandbox.write("rows.csv", rows(2));
    assert_eq!(shop.sandbox.json("push payments rows.csv"), first);

    // Sent again, each event is known already, in each of its versions.
    let again = shop.server.post(PAYMENTS, &rows(1));
    assert_eq!([&again["duplicates"], &again["revised"]], [7, 0]);
    shop.sandbox.write("rows.csv", rows(3));
    assert_mentions(
        &shop.sandbox.ok("push payments rows.csv"),
        &[
            "Pushed 9 rows",
            "2 rows that it has already",
            "1 row revising an event",
            "1 row marked `_deleted`",
        ],
    );
    shop.assert_features(&[(1, 7)], &now(), json!({ "p.total": [9], "s.total": [27] }));
});

on_each_store!(rows_that_follow_a_deletion_in_a_push_keep_their_own_values, |sections| {
    let shop = open(sections);
    let rows = [(9, "1,1,7,1,"), (9, "3,9,,,true"), (8, "2,2,8,2,"), (7, "1,3,8,4,")];
    shop.server.post(PAYMENTS, &shop.rows(HEADER, &rows));
    shop.assert_features(
        &[(1, 7), (2, 8)],
        &now(),
        json!({ "p.total": [5, 2], "s.total": [1, 6] }),
    );
});

on_each_store!(a_correction_replaces_an_event_for_all_times, |sections| {
    let shop = open(sections);
    shop.server.post(BACKFILL, &shop.rows(HEADER, &[(60, "1,1,7,1,"), (50, "1,2,7,2,")]));
    shop.server.post(PAYMENTS, &shop.rows(HEADER, &[(60, "1,1,7,4,"), (40, "1,3,7,8,")]));
    let (asked, before, between) = ([(1, 7), (1, 8)], shop.ago(30), now());
    shop.assert_features(&asked, &before, json!({ "s.total": [3, null] }));

    shop.sandbox.write("right.csv", shop.rows(HEADER, &[(60, "1,1,8,16,"), (40, "1,3,7,32,")]));
    assert_eq!(shop.sandbox.json("push payments right.csv --correct")["revised"], 2);
    let deletion = shop.rows(HEADER, &[(50, "1,2,,,true")]);
    assert_eq!(shop.server.post(&format!("{PAYMENTS}?correct=true"), &deletion)["deleted"], 1);
    for _ in 0..2 {
        // The event that was pushed live is still not known before it came.
        shop.assert_features(
            &asked,
            &before,
            json!({ "p.total": [16, 16], "s.total": [null, 16] }),
        );
        shop.assert_features(&asked, &between, json!({ "p.total": [48, 48], "s.total": [32, 16] }));
        shop.sandbox.ok("publish");
    }
});

#[test]
fn a_correction_must_say_which_event_it_replaces() {
    let shop = open("");
    shop.sandbox.write("rows.csv", shop.rows(HEADER, &[(60, "1,,7,1,")]));
    shop.sandbox.fails("push payments rows.csv --correct", &["needs the `id`"]);
    assert_ne!(shop.sandbox.run("push payments rows.csv --correct --backfill").code, Some(0));
    shop.sandbox.edit(TOML, "id = \"id\"\n", "");
    shop.sandbox.ok("publish");
    shop.sandbox.fails("push payments rows.csv --correct", &["has no `id`", "`_deleted`"]);
    assert_eq!(shop.sandbox.json("sql 'SELECT count(*) FROM payments'")["rows"], json!([[0]]));
}

on_each_store!(check_counts_the_rows_that_disagree_with_their_event, |sections| {
    let shop = open(sections);
    let source = [(60, "1,1,7,1,"), (60, "1,1,7,1,"), (60, "1,1,7,2,"), (50, "1,2,7,4,")];
    shop.sandbox.write("payments.csv", shop.rows(HEADER, &source));
    shop.sandbox.edit(TOML, "[tables.payments]", "[tables.payments]\nsource = 'payments.csv'");
    shop.sandbox.ok("publish");
    let counted = || {
        let checked = shop.sandbox.json("check");
        assert_eq!(checked["tables"][1]["table"], "payments");
        checked["tables"][1]["disagreements"].clone()
    };
    assert_eq!(counted(), 1);

    let reply = shop.server.post(BACKFILL, &shop.rows(HEADER, &[(50, "1,2,7,8,")]));
    assert_eq!([&reply["disagreements"], &reply["revised"]], [1, 0]);
    assert_eq!(counted(), 2);
    assert_mentions(
        &shop.sandbox.run("check").stderr,
        &["`payments`: 2 repeats", "the first stands"],
    );
    shop.assert_features(&[(1, 7)], &now(), json!({ "p.total": [5], "s.total": [5] }));
});
