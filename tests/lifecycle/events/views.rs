//! A view is its parent's rows under other keys.

use serde_json::json;

use super::{BACKFILL, PAYMENTS, Shop, TOML, now};
use crate::support::Sandbox;

const HEADER: &str = "card,id,shop,cents";

fn project(view: &str, features: &str) -> String {
    format!(
        r#"
[tables.payments]
keys = {{ card = "int" }}
time = "at"
id = "id"
columns = {{ id = "int", shop = "int", cents = "int" }}
where = "cents < 1000"
derive.chain = "shop + 100"
windows.total = {{ sum = "cents", over = "1d" }}

[tables.by_shop]
from = "payments"
keys = {{ shop = "int" }}
windows.total = {{ sum = "cents", over = "1d" }}
{view}

[models.m]
request = {{ card = "int", shop = "int", t = "timestamp" }}
time = "t"
lookups = {{ p.table = "payments", s.table = "by_shop" }}
features = ["p.total", "s.total", {features}]
"#
    )
}

fn open(view: &str, features: &str, sections: &str) -> Shop {
    Shop::open(Sandbox::new(&(project(view, features) + sections)))
}

#[test]
fn a_push_to_a_view_is_refused_and_names_its_parent() {
    let shop = open("", "", "");
    let (rows, words) = (shop.rows(HEADER, &[(5, "1,1,7,10")]), ["is a view", "to `payments`"]);
    shop.server.refuses("/tables/by_shop/rows", &rows, 400, &words);
    shop.sandbox.write("rows.csv", rows);
    shop.sandbox.fails("push by_shop rows.csv", &words);
    shop.assert_features(&[(1, 7)], &now(), json!({ "p.total": [null], "s.total": [null] }));
}

#[test]
fn a_view_may_not_restate_what_it_has_from_its_parent() {
    for (line, words) in [
        ("time = 'at'", "has the `time` of the table"),
        ("columns.tip = 'int'", "has the `columns` of the table"),
        ("[tables.again]\nfrom = 'by_shop'\nkeys = { card = 'int' }", "from = \"payments\""),
        ("[tables.other]\nfrom = 'payment'\nkeys = { card = 'int' }", "`payments`"),
        (
            "[tables.other]\nfrom = 'payments'\nkeys = { shop = 'string' }",
            "is an int, not a string",
        ),
    ] {
        Sandbox::new(&project(line, "")).fails("check", &[words, "skewless.toml:"]);
    }
}

on_each_store!(a_view_filters_and_derives_after_its_parent, |sections| {
    let view = "where = 'cents >= 10'\nderive.fee = 'cents + chain'\nwindows.fees = { sum = 'fee', over = '1d' }";
    let shop = open(view, "'s.fee', 's.fees', 's.card'", sections);
    shop.server.post(PAYMENTS, &shop.rows(HEADER, &[(9, "1,1,7,10"), (8, "2,2,7,20")]));
    shop.sandbox.write("rows.csv", shop.rows(HEADER, &[(7, "1,3,7,5"), (6, "1,4,7,5000")]));
    assert_eq!(shop.sandbox.json("push payments rows.csv")["filtered"], 1);
    let expected =
        json!({ "p.total": [15], "s.total": [30], "s.fee": [127], "s.fees": [244], "s.card": [2] });
    shop.assert_features(&[(1, 7)], &now(), expected.clone());
    shop.sandbox.ok("publish by_shop");
    shop.assert_features(&[(1, 7)], &now(), expected);
});

on_each_store!(a_view_may_be_keyed_by_a_derived_column, |sections| {
    let sandbox = Sandbox::new(&(project("", "") + sections));
    sandbox.edit(TOML, "keys = { shop =", "keys = { chain =");
    sandbox.edit(TOML, "s.table = \"by_shop\"", "s = { table = 'by_shop', on.chain = 'shop' }");
    let shop = Shop::open(sandbox);
    shop.server.post(PAYMENTS, &shop.rows(HEADER, &[(9, "1,1,7,10"), (8, "2,2,,20")]));
    let expected = json!({ "p.total": [10, 20], "s.total": [10, null] });
    shop.assert_features(&[(1, 107), (2, 7)], &now(), expected);
});

on_each_store!(a_views_delay_and_ttl_are_its_own, |sections| {
    let shop = open("delay = '10m'\nttl = '30m'", "'p.cents', 's.cents'", sections);
    shop.server.post(BACKFILL, &shop.rows(HEADER, &[(60, "1,1,7,10")]));
    for (minutes, cents, total) in
        [(51, None, None), (50, Some(10), Some(10)), (30, Some(10), Some(10)), (29, None, Some(10))]
    {
        let expected = json!({ "p.cents": [10], "s.cents": [cents], "s.total": [total] });
        shop.assert_features(&[(1, 7)], &shop.ago(minutes), expected);
    }
    // A live push waits for the delay too.
    shop.server.post(PAYMENTS, &shop.rows(HEADER, &[(20, "1,2,7,20"), (1, "1,3,7,40")]));
    let expected = json!({ "p.total": [70], "s.total": [30], "s.cents": [20] });
    shop.assert_features(&[(1, 7)], &now(), expected);
});

on_each_store!(a_revision_moves_a_row_to_another_key_or_out_of_a_where, |sections| {
    let shop = open("where = 'cents >= 10'", "", sections);
    let mut past = Vec::new();
    for (cells, of_card, of_shops) in [
        ("1,1,7,10,", Some(10), [Some(10), None]),
        ("1,1,8,20,", Some(20), [None, Some(20)]),
        // Out of the view's `where`, into it again, and out of the parent's.
        ("1,1,8,5,", Some(5), [None, None]),
        ("1,1,7,30,", Some(30), [Some(30), None]),
        ("1,1,7,5000,", None, [None, None]),
        ("1,1,8,40,", Some(40), [None, Some(40)]),
        // A deletion needn't say which shop had it.
        ("1,1,,,true", None, [None, None]),
    ] {
        shop.server.post(PAYMENTS, &shop.rows(&format!("{HEADER},_deleted"), &[(9, cells)]));
        let (t, expected) = (now(), json!({ "p.total": [of_card, of_card], "s.total": of_shops }));
        shop.assert_features(&[(1, 7), (1, 8)], &t, expected.clone());
        past.push((t, expected));
    }
    for _ in 0..2 {
        for (t, expected) in &past {
            shop.assert_features(&[(1, 7), (1, 8)], t, expected.clone());
        }
        shop.sandbox.ok("publish");
    }
});
