//! Tables beyond the memory budget give what a plain search of their rows does.

use std::collections::BTreeSet;

use serde_json::json;

use crate::support::{Sandbox, cell, csv_of, instant};

const TINY: &str = "--memory 400KB";

const PROJECT: &str = r#"
[tables.users]
source = "users.csv"
keys = { user = "int" }
columns = { page = "string" }

[tables.events]
source = "events.csv"
keys = { page = "string" }
time = "at"
id = "event"
columns = { event = "int", amount = "int", note = "string" }
windows.total = { sum = "amount", over = "1h" }

[models.m]
request = { user = "int", at = "timestamp" }
time = "at"
label = "y"
features = ["events.amount", "events.note", "events.total"]
lookups.users = { table = "users" }
lookups.events = { table = "events", on = { page = "users.page" } }
lightgbm = { num_iterations = 5 }
"#;

const USERS: usize = 6000;
const PAGES: usize = 900;

#[derive(Clone, Copy)]
struct Event {
    page: usize,
    at: usize,
    id: usize,
    amount: i64,
}

/// Long keys that share a long start, and one that is far busier than the rest.
fn page(number: usize) -> String {
    format!("https://example.com/a/long/path/{}/{number}", number % 3)
}

fn events(rng: &mut fastrand::Rng, rows: usize) -> Vec<Event> {
    let event = |_| Event {
        page: if rng.usize(..10) == 0 { 7 } else { rng.usize(..PAGES) },
        at: 60 * rng.usize(..200),
        id: rng.usize(..3),
        amount: rng.i64(-1000..1000),
    };
    (0..rows).map(event).collect()
}

fn csv(events: &[Event]) -> String {
    csv_of("page,at,event,amount,note", events.len(), |row| {
        let Event { page: number, at, id, amount } = events[row];
        format!("{},{},{id},{amount},n{amount}", page(number), instant(at))
    })
}

#[test]
fn spilled_tables_answer_as_a_plain_search_does() {
    let rng = &mut fastrand::Rng::with_seed(6);
    let (source, pushed) = (events(rng, 30_000), events(rng, 3000));
    let asked: Vec<_> =
        (0..20_000).map(|_| (rng.usize(..USERS + 500), 30 * rng.usize(..450))).collect();
    let row = |row: usize| format!("{},{},{}", asked[row].0, instant(asked[row].1), row % 2);
    let sandbox = Sandbox::new(PROJECT)
        .with(
            "users.csv",
            csv_of("user,page", USERS, |user| format!("{user},{}", page(user % (PAGES + 50)))),
        )
        .with("events.csv", csv(&source))
        .with("pushed.csv", csv(&pushed))
        .with("rows.csv", csv_of("user,at,y", asked.len(), row));
    sandbox.ok(&format!("publish {TINY}"));
    sandbox.ok("push events pushed.csv --backfill");

    // Of one event's copies the first stands. The order stays.
    let (all, mut seen) = (Vec::from_iter(source.iter().chain(&pushed)), BTreeSet::new());
    let kept: BTreeSet<_> =
        (0..all.len()).filter(|&at| seen.insert((all[at].page, all[at].at, all[at].id))).collect();
    let mut by_page = vec![Vec::new(); PAGES + 50];
    kept.iter().for_each(|&at| by_page[all[at].page].push(all[at]));
    let expect = |&(user, t): &(usize, usize)| {
        let events = if user < USERS { &by_page[user % (PAGES + 50)][..] } else { &[] };
        let latest = events.iter().filter(|event| event.at < t).max_by_key(|event| event.at);
        let window = events.iter().filter(|event| event.at < t && event.at + 3600 >= t);
        let total = window.map(|event| event.amount).reduce(|a, b| a + b);
        let (amount, note) =
            (latest.map(|event| event.amount), latest.map(|event| format!("n{}", event.amount)));
        json!({ "events.amount": amount, "events.note": note, "events.total": total })
    };
    let expected: Vec<_> = asked.iter().map(expect).collect();

    sandbox.ok(&format!("dataset m rows.csv -o out.csv {TINY}"));
    for name in ["events.amount", "events.note", "events.total"] {
        let wanted: Vec<_> = expected.iter().map(|row| cell(&row[name])).collect();
        assert!(sandbox.column("out.csv", name) == wanted, "{name} differs");
    }

    let published = sandbox.json(&format!("publish events {TINY}"));
    assert_eq!(published["tables"][0]["rows"], kept.len());
    assert_eq!(sandbox.json(&format!("check {TINY}"))["tables"][0]["rows"], kept.len());
    let records: Vec<_> =
        asked[..2000].iter().map(|(user, t)| json!({ "user": user, "at": instant(*t) })).collect();
    let served =
        sandbox.serve("").post("/features/m", &json!({ "dataframe_records": records }).to_string());
    assert_eq!(served["features"], json!(expected[..2000]));

    sandbox.ok("fit m rows.csv -o roomy.skw");
    sandbox.ok(&format!("fit m rows.csv {TINY}"));
    let bytes = |name| std::fs::read(sandbox.path(name)).unwrap();
    assert!(bytes("roomy.skw") == bytes(".skewless/models/m.skw"));
    sandbox.ok("score m rows.csv -o roomy.csv");
    sandbox.ok(&format!("score m rows.csv -o tight.csv {TINY}"));
    assert!(bytes("roomy.csv") == bytes("tight.csv"));
    assert_eq!(sandbox.path(".skewless/scratch").read_dir().unwrap().count(), 0);
}

#[test]
fn a_spilled_table_gives_the_same_errors() {
    let busy = |amount| Event { page: 1, at: 0, id: amount as usize % 7, amount };
    let mut rows = events(&mut fastrand::Rng::with_seed(1), 10_000);
    rows.extend([busy(i64::MAX), busy(i64::MAX - 1)].map(|event| Event { at: 90_000, ..event }));
    let sandbox = Sandbox::new(PROJECT)
        .with("users.csv", csv_of("user,page", USERS, |user| format!("{user},{}", page(user))))
        .with("events.csv", csv(&rows))
        .with(
            "rows.csv",
            csv_of("user,at", 9000, |row| {
                format!("{},{}", if row == 8500 { 1 } else { 2 }, instant(90_001))
            }),
        );
    for memory in ["", TINY] {
        sandbox.fails(
            &format!("dataset m rows.csv -o out.csv {memory}"),
            &["rows.csv, row 8501", "overflow"],
        );
    }
    sandbox.write("users.csv", sandbox.read("users.csv") + "4321,again\n");
    sandbox.fails(&format!("dataset m rows.csv -o out.csv {TINY}"), &["`user` = 4321 is repeated"]);
    assert!(!sandbox.path("out.csv").exists());
}

#[test]
fn a_scratch_folder_that_cannot_be_made_is_named() {
    let sandbox = Sandbox::new(PROJECT)
        .with("users.csv", csv_of("user,page", USERS, |user| format!("{user},{}", page(user))))
        .with("file", "");
    let mut command = sandbox.command(&format!("publish users {TINY}"));
    let finished = crate::support::finish(command.env("SKEWLESS_SCRATCH", "file/below"));
    crate::support::assert_mentions(&finished.stderr, &["file/below", "SKEWLESS_SCRATCH"]);
    assert_eq!(sandbox.run("check --memory 2").code, Some(2));
}
