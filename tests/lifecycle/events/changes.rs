//! Definitions and bundles change under a running server, and no push or request is refused.

use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use super::{BACKFILL, PAYMENTS, Shop, TOML, now};
use crate::support::{Sandbox, csv_of, eventually};

const PROJECT: &str = r#"
[tables.payments]
keys = { card = "int" }
time = "at"
keep = "1h"
columns = { cents = "int" }
windows.total = { sum = "cents", over = "2h" }

[models.m]
request = { card = "int", shop = "int", t = "timestamp" }
time = "t"
now = true
label = "y"
lookups.p.table = "payments"
features = ["p.total"]
lightgbm.num_iterations = 2
"#;
const WHERE: (&str, &str) = ("keep =", "where = 'cents > 1'\nkeep =");

/// Card 1 has paid 1 and 2 cents within the window, and 4 long before. It gives the bundle too.
fn fitted(sections: &str) -> (Shop, String) {
    let shop = Shop::open(Sandbox::new(&(PROJECT.to_owned() + sections)));
    shop.server.post(BACKFILL, &shop.rows("card,cents", &[(600, "1,4"), (50, "1,2"), (40, "1,1")]));
    shop.sandbox.ok("publish");
    let label = |row: usize| format!("1,1,{},{}", shop.ago(row as i64), row % 2);
    shop.sandbox.write("labels.csv", csv_of("card,shop,t,y", 30, label));
    let bundle = shop.fit();
    eventually("it is served", || shop.answer().0 == bundle);
    (shop, bundle)
}

impl Shop {
    fn fit(&self) -> String {
        self.sandbox.json("fit m labels.csv")["hash"].as_str().unwrap().to_owned()
    }

    /// The bundle that answers for card 1, and its total.
    #[track_caller]
    fn answer(&self) -> (String, i64) {
        let reply =
            self.server.ask("/features/m", &[], Some(r#"{"instances": [{"card": 1, "shop": 1}]}"#));
        assert_eq!(reply.status(), 200, "{}", reply.body());
        let bundle = reply.headers().get("skewless-bundle").map_or("", |it| it.to_str().unwrap());
        let features: Value = serde_json::from_str(reply.body()).unwrap();
        (bundle.to_owned(), features["features"][0]["p.total"].as_i64().unwrap())
    }

    /// Makes an edit, and waits until the server has taken it up.
    fn redefine(&self, (old, new): (&str, &str)) {
        let status = || serde_json::from_str::<Value>(&self.server.get("/status").1).unwrap();
        let before = status()["definitions"]["reloads"].take();
        self.sandbox.edit(TOML, old, new);
        eventually("the edit is taken up", || status()["definitions"]["reloads"] != before);
    }

    fn wait_until_held_back(&self, why: &str) {
        eventually("the bundle is held back", || self.server.get("/status").1.contains(why));
    }

    /// Runs `change`, while another thread calls `client` over and over.
    fn beside(&self, mut client: impl FnMut() + Send, change: impl FnOnce()) {
        struct Stop<'a>(&'a AtomicBool);
        impl Drop for Stop<'_> {
            fn drop(&mut self) {
                self.0.store(true, Ordering::Relaxed);
            }
        }
        let is_done = &AtomicBool::new(false);
        std::thread::scope(|scope| {
            scope.spawn(move || {
                while !is_done.load(Ordering::Relaxed) {
                    client();
                    std::thread::sleep(std::time::Duration::from_millis(2));
                }
            });
            let _stop = Stop(is_done);
            change();
        });
    }

    /// The same, for a client that must always get one of these totals.
    fn while_asked(&self, totals: &[i64], change: impl FnOnce()) {
        self.beside(|| assert!(totals.contains(&self.answer().1)), change);
    }
}

on_each_store!(a_column_is_added_while_a_server_takes_pushes, |sections| {
    let ((shop, _), mut pushes) = (fitted(sections), 0);
    let push = || {
        shop.server.post(PAYMENTS, &shop.rows("card,cents", &[(5, "2,1")]));
        pushes += 1;
        assert_eq!(shop.answer().1, 3);
    };
    shop.beside(push, || {
        shop.redefine(("cents = \"int\"", "cents = \"int\", tip = \"int?\""));
        // Before the publish, and after it.
        shop.server.post(PAYMENTS, &shop.rows("card,cents,tip", &[(4, "3,1,10")]));
        shop.sandbox.ok("publish");
        shop.server.post(PAYMENTS, &shop.rows("card,cents,tip", &[(3, "4,1,20")]));
        shop.redefine(("[\"p.total\"]", "[\"p.total\", \"p.tip\"]"));
        let bundle = shop.fit();
        eventually("it is served", || shop.answer().0 == bundle);
    });
    let expected = json!({ "p.total": [pushes, 1, 1], "p.tip": [null, 10, 20] });
    shop.assert_features(&[(2, 1), (3, 1), (4, 1)], &now(), expected);
});

on_each_store!(a_served_bundle_keeps_its_answers_under_a_new_where, |sections| {
    let (shop, first) = fitted(sections);
    shop.while_asked(&[3], || {
        shop.redefine(WHERE);
        shop.sandbox.ok("publish");
    });
    // The new `where` leaves one of these out, but the bundle's doesn't.
    let reply = shop.server.post(PAYMENTS, &shop.rows("card,cents", &[(5, "1,1"), (4, "1,8")]));
    assert_eq!((&reply["filtered"], shop.answer()), (&json!(1), (first, 12)));
    shop.while_asked(&[12, 10], || {
        let second = shop.fit();
        eventually("it is served", || shop.answer() == (second.clone(), 10));
    });
    shop.assert_features(&[(1, 1)], &now(), json!({ "p.total": [10] }));
});

on_each_store!(a_new_where_may_be_fitted_before_it_is_published, |sections| {
    let (shop, first) = fitted(sections);
    shop.while_asked(&[3, 2], || {
        shop.redefine(WHERE);
        let second = shop.fit();
        shop.wait_until_held_back("doesn't match model `m`");
        assert_eq!(shop.answer(), (first, 3));
        shop.sandbox.ok("publish");
        eventually("it is served", || shop.answer() == (second.clone(), 2));
    });
});

#[test]
fn a_replaced_bundle_is_kept_for_one_publish_and_never_stops_it() {
    let (shop, _) = fitted("");
    let keeps_earlier_shape = || {
        let finished = shop.sandbox.run("publish");
        assert_eq!(finished.code, Some(0), "{}", finished.stderr);
        finished.stderr.contains("also published as it was")
    };
    shop.redefine(WHERE);
    shop.fit();
    assert_eq!([keeps_earlier_shape(), keeps_earlier_shape()], [true, false]);

    // The source has a fraction in the column that the replaced bundle reads as an int.
    shop.sandbox.write("new.csv", shop.rows("card,cents", &[(5, "1,2.5")]));
    shop.sandbox.edit(TOML, "cents = \"int\" }", "cents = \"float\" }\nsource = 'new.csv'");
    shop.fit();
    assert!(!keeps_earlier_shape());
}

on_each_store!(a_longer_window_is_held_back_until_it_is_published, |sections| {
    let (shop, first) = fitted(sections);
    shop.while_asked(&[3, 7], || {
        shop.redefine(("over = \"2h\"", "over = \"1d\""));
        let second = shop.fit();
        shop.wait_until_held_back("lacks rows that model `m` needs");
        assert_eq!(shop.answer(), (first, 3));
        shop.sandbox.ok("publish");
        eventually("it is served", || shop.answer() == (second.clone(), 7));
    });
    shop.assert_features(&[(1, 1)], &now(), json!({ "p.total": [7] }));
});

on_each_store!(a_rollback_waits_for_the_earlier_shape_that_it_needs, |sections| {
    let (shop, first) = fitted(sections);
    shop.while_asked(&[3, 2], || {
        shop.redefine(WHERE);
        shop.sandbox.ok("publish");
        let second = shop.fit();
        eventually("it is served", || shop.answer() == (second.clone(), 2));
        // Nothing needs the first shape now.
        shop.sandbox.ok("publish");
        shop.sandbox.ok("rollback m");
        shop.wait_until_held_back("doesn't match model `m`");
        assert_eq!(shop.answer(), (second, 2));
        shop.sandbox.ok("publish");
        eventually("it is served", || shop.answer() == (first.clone(), 3));
    });
    shop.server.post(PAYMENTS, &shop.rows("card,cents", &[(5, "1,1")]));
    assert_eq!(shop.answer(), (first, 4));
});
