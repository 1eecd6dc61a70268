//! A publish reads only the files that are new or recent, and gives what reading all of them would.

use std::fs::{self, File};

use fastrand::Rng;
use serde_json::json;

use super::{DAY, HOUR, TOML, push};
use crate::support::{Sandbox, Server, csv_of, instant};

const PROJECT: &str = r#"
[tables.payments]
source = "days"
keys = { card = "int" }
time = "at"
id = "id"
keep = "1d"
columns = { id = "int", shop = "int", amount = "int" }
windows.total = { sum = "amount", over = "6h" }
checks.small = { range = "amount", max = 1000 }

[tables.by_shop]
from = "payments"
keys = { shop = "int" }
where = "amount > 20"
windows.n = { count = "*", over = "12h" }

[models.m]
request = { k = "int", t = "timestamp" }
time = "t"
lookups.card = { table = "payments", on = { card = "k" } }
lookups.shop = { table = "by_shop", on = { shop = "k" } }
features = ["card.total", "card.amount", "shop.n", "shop.amount"]
"#;
const HEADER: &str = "id,card,shop,amount,at";
const KEYS: usize = 40;
const A_DAY: usize = 12;

fn at(seconds: i64) -> String {
    instant(seconds as usize)
}

/// An event's card and time follow from its id. Most keys are quiet on most days.
fn payment(id: usize, rng: &mut Rng) -> String {
    let (card, time) = (Rng::with_seed(id as u64).usize(..KEYS), id as i64 * DAY / A_DAY as i64);
    format!("{id},{card},{},{},{}", rng.usize(..KEYS), rng.usize(..100), at(time))
}

fn write_day(sandbox: &Sandbox, day: usize, rng: &mut Rng) {
    let rows = csv_of(HEADER, A_DAY, |row| payment(day * A_DAY + row, rng));
    sandbox.write(&format!("days/{day:03}.csv"), rows);
}

fn project(sections: &str, days: usize, rng: &mut Rng) -> Sandbox {
    let sandbox = Sandbox::new(&(PROJECT.to_owned() + sections));
    (0..days).for_each(|day| write_day(&sandbox, day, rng));
    sandbox.ok("publish");
    sandbox
}

#[track_caller]
fn assert_serves_history(sandbox: &Sandbox, server: &Server, days: usize) {
    let time = |row: usize| at(days as i64 * DAY - [22, 7, -1][row / KEYS] * HOUR);
    let rows = csv_of("k,t", 3 * KEYS, |row| format!("{},{}", row % KEYS, time(row)));
    sandbox.write("asked.csv", &rows);
    sandbox.ok("dataset m asked.csv -o answered.csv");
    for (served, trained) in server.features("m", &rows).iter().zip(sandbox.csv("answered.csv")) {
        assert!(
            served.iter().all(|(name, value)| trained[name] == *value),
            "{served:?} {trained:?}"
        );
    }
}

on_each_store!(old_files_are_not_read_again, |sections| {
    let rng = &mut Rng::with_seed(1);
    let sandbox = project(sections, 8, rng);
    let (server, oldest) = (sandbox.serve(""), sandbox.path("days/000.csv"));
    let (text, modified) =
        (fs::read(&oldest).unwrap(), oldest.metadata().unwrap().modified().unwrap());
    let swap = |bytes: &[u8]| {
        fs::write(&oldest, bytes).unwrap();
        File::options().write(true).open(&oldest).unwrap().set_modified(modified).unwrap();
    };
    for day in 8..11 {
        swap(&vec![b'x'; text.len()]);
        write_day(&sandbox, day, rng);
        let published = sandbox.json("publish");
        swap(&text);
        assert_serves_history(&sandbox, &server, day + 1);
        assert!(!sandbox.run("check").stderr.contains("has changed"));
        if day == 10 {
            assert_eq!(sandbox.json("publish --force"), published);
        }
    }
    swap(&vec![b'x'; text.len()]);
    sandbox.fails("publish --force", &["000.csv"]);
});

on_each_store!(whatever_changes_the_result_is_that_of_reading_everything, |sections| {
    for seed in 0..3 {
        let (rng, mut days) = (&mut Rng::with_seed(seed), 6);
        let sandbox = project(&sections.replace("test", &format!("test{seed}")), days, rng);
        if seed == 1 {
            sandbox.edit(TOML, "keep =", "ttl = \"2d\"\nkeep =");
            sandbox.ok("publish");
        }
        let server = sandbox.serve("");
        for _ in 0..12 {
            let (day, id) = (days - 1 - rng.usize(..5), days * A_DAY - 1 - rng.usize(..4 * A_DAY));
            let row = format!("{HEADER}\n{}\n", payment(id, rng));
            match rng.usize(..8) {
                0 => write_day(&sandbox, day, rng),
                1 => sandbox.write(&format!("days/{day:03}.csv"), format!("{HEADER}\n")),
                2 => drop(push(&sandbox, "payments --correct", &row)),
                3 => drop(push(&sandbox, "payments", &row)),
                4 => {
                    let card = row.lines().nth(1).unwrap().split(',').nth(1).unwrap();
                    push(&sandbox, "payments", &format!("card,id,_deleted\n{card},{id},true\n"));
                }
                _ => {}
            }
            write_day(&sandbox, days, rng);
            days += 1;
            sandbox.ok("publish");
            assert_serves_history(&sandbox, &server, days);
        }
    }
});

#[test]
fn a_key_whose_last_row_is_withdrawn_gets_the_one_before() {
    let rng = &mut Rng::with_seed(1);
    let sandbox = project("", 8, rng);
    sandbox.write("days/old.csv", format!("{HEADER}\n900,77,77,50,{}\n", at(HOUR)));
    sandbox.write("days/recent.csv", format!("{HEADER}\n901,77,77,60,{}\n", at(6 * DAY + HOUR)));
    sandbox.ok("publish");
    fs::remove_file(sandbox.path("days/recent.csv")).unwrap();
    sandbox.ok("publish");
    let reply = sandbox.serve("").post("/features/m", &format!("k,t\n77,{}\n", at(8 * DAY)));
    let features = &reply["features"][0];
    assert_eq!(json!([features["card.amount"], features["shop.amount"]]), json!([50, 50]));
}

#[test]
fn a_damaged_carryover_or_a_changed_check_makes_it_read_everything() {
    let sandbox = project("", 8, &mut Rng::with_seed(1));
    sandbox.write(".skewless/history/.carried/payments/rows", "");
    sandbox.ok("publish");
    assert_serves_history(&sandbox, &sandbox.serve(""), 8);
    sandbox.write("days/old.csv", format!("{HEADER}\n900,77,77,500,{}\n", at(HOUR)));
    sandbox.ok("publish");
    sandbox.edit(TOML, "max = 1000", "max = 100");
    sandbox.fails("publish", &["`small`"]);
}
