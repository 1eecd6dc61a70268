//! A table that a job publishes in batches, but which doesn't say so. The clock is faked.

use jiff::{SignedDuration, Timestamp};

use crate::support::{Sandbox, csv_of, finish};

const PROJECT: &str = r#"
[tables.orders]
source = "orders.csv"
keys = { buyer = "int" }
time = "at"
columns = { hour = "int" }

[models.m]
request = { buyer = "int", t = "timestamp" }
time = "t"
label = "y"
lookups.last = { table = "orders" }
features = ["last.hour"]
"#;
const HOURS: usize = 120;

/// An order each hour, for the five days up to now, and a job that runs at each day's end.
struct Shop {
    sandbox: Sandbox,
    start: Timestamp,
}

impl Shop {
    fn new() -> Shop {
        let start = Timestamp::now() - SignedDuration::from_hours(HOURS as i64);
        let shop = Shop { sandbox: Sandbox::new(PROJECT), start };
        let row = |hour| format!("1,{},{hour}", shop.at(60 * hour + 45));
        shop.sandbox.write("rows.csv", csv_of("buyer,t,y", HOURS, row));
        shop
    }

    fn at(&self, minutes: usize) -> Timestamp {
        self.start + SignedDuration::from_mins(minutes as i64)
    }

    fn orders(&self, hours: std::ops::Range<usize>) -> String {
        let order = |hour| format!("1,{},{hour}", self.at(60 * hour + 30));
        csv_of("buyer,at,hour", hours.len(), |row| order(hours.start + row))
    }

    fn run_after(&self, day: usize, line: &str) {
        let done = finish(&mut self.sandbox.command_at(&format!("-{}h", HOURS - 24 * day), line));
        assert_eq!(done.code, Some(0), "{}", done.stderr);
    }

    fn publish_after(&self, day: usize) {
        self.sandbox.write("orders.csv", self.orders(0..24 * day));
        self.run_after(day, "publish");
    }
}

#[test]
fn three_late_publishes_stop_a_fit_and_its_hint_hides_each_row_until_its_publish() {
    let shop = Shop::new();
    let sandbox = &shop.sandbox;
    (1..=3).for_each(|day| shop.publish_after(day));
    sandbox.ok("fit m rows.csv -o early.skw");
    shop.publish_after(4);
    // One that brings nothing new doesn't clear the table.
    sandbox.ok("publish");
    // A day's first order waited for 23.5 hours.
    sandbox.fails("fit m rows.csv", &["table `orders`", "last 3 publishes", "add delay = \"1d\""]);

    sandbox.edit("skewless.toml", "columns =", "delay = \"1d\"\ncolumns =");
    sandbox.ok("fit m rows.csv");
    sandbox.ok("dataset m rows.csv -o out.csv");
    let seen = sandbox.column("out.csv", "last.hour");
    assert_eq!(seen[24], "0");
    for (hour, seen) in seen.iter().enumerate().skip(24) {
        assert!(seen.parse::<usize>().unwrap() < hour / 24 * 24, "hour {hour} saw {seen}");
    }
}

#[test]
fn the_hint_covers_a_feed_that_trails_its_job() {
    let shop = Shop::new();
    for day in 2..=5 {
        shop.sandbox.write("orders.csv", shop.orders(0..24 * day - 34));
        shop.run_after(day, "publish");
    }
    // A batch's first order waited for a day and 34 hours, less half an hour.
    shop.sandbox.fails("fit m rows.csv", &["add delay = \"58h\""]);
}

#[test]
fn an_export_of_rows_that_were_pushed_is_not_late() {
    for id in ["", "id = 'hour'\n"] {
        let shop = Shop::new();
        shop.sandbox.edit("skewless.toml", "columns =", &format!("{id}columns ="));
        shop.publish_after(1);
        for day in 2..=4 {
            shop.sandbox.write("pushed.csv", shop.orders(24 * (day - 1)..24 * day));
            shop.sandbox.ok("push orders pushed.csv");
            shop.publish_after(day);
        }
        shop.sandbox.ok("fit m rows.csv");
    }
}

#[test]
fn publishes_that_fill_in_the_past_are_not_late() {
    let shop = Shop::new();
    for day in 1..=4 {
        shop.sandbox.write("orders.csv", shop.orders(24 - 6 * day..24));
        shop.run_after(day, "publish");
    }
    shop.sandbox.ok("fit m rows.csv");
}
