//! Training rows that are a table's own events.

use fastrand::Rng;
use serde_json::json;

use crate::support::{Sandbox, assert_mentions, csv_of, instant};

const PROJECT: &str = r#"
[tables.payments]
source = "payments.csv"
keys = { card = "int" }
time = "at"
keep = "all"
columns = { fraud = "int" }

[models.m]
request = { card = "int", at = "timestamp" }
time = "at"
label = "fraud"
lookups.last = { table = "payments" }
features = ["last.fraud"]
"#;
const DATASET: &str = "dataset m rows.csv -o out.csv";
const FIT: &str = "fit m rows.csv";
const CARDS: usize = 20;

/// A payment a minute, each card in turn, with a label of pure noise. `spell` writes a time from
/// its whole seconds and its microseconds.
fn payments(rows: usize, spell: impl Fn(usize, usize) -> String) -> String {
    let mut random = Rng::with_seed(1);
    csv_of("card,at,fraud", rows, |row| {
        let at = spell(60 * (row + 1), random.usize(1..1_000_000));
        format!("{},{at},{}", row % CARDS, u8::from(random.bool()))
    })
}

fn exact(seconds: usize, micros: usize) -> String {
    instant(seconds + micros / 1_000_000).replace('Z', &format!(".{:06}Z", micros % 1_000_000))
}

fn project(rows: usize) -> Sandbox {
    let events = payments(rows, exact);
    Sandbox::new(PROJECT).with("payments.csv", &events).with("rows.csv", &events)
}

#[track_caller]
fn assert_each_sees_the_one_before(sandbox: &Sandbox) {
    let mut before = [vec![String::new(); CARDS], sandbox.column("rows.csv", "fraud")].concat();
    before.truncate(before.len() - CARDS);
    assert_eq!(sandbox.column("out.csv", "last.fraud"), before);
}

#[test]
fn noise_is_not_learnt_from_a_row_that_sees_itself() {
    let sandbox = project(3000);
    let said = sandbox.ok(DATASET);
    assert_mentions(&said, &["3,000 rows had a row of table `payments` at exactly their time"]);
    assert_each_sees_the_one_before(&sandbox);

    sandbox.edit("skewless.toml", "features =", "lightgbm.metric = 'auc'\nfeatures =");
    let auc = || sandbox.json(FIT)["metrics"]["auc"].as_f64().unwrap();
    assert!((auc() - 0.5).abs() < 0.1);
    sandbox.edit("skewless.toml", "keep =", "delay = '0s'\nkeep =");
    assert_eq!(auc(), 1.0, "a table that states when its rows are known is believed");
}

#[test]
fn a_table_whose_times_were_cut_or_rounded_must_say_when_its_rows_are_known() {
    let exports: [fn(usize, usize) -> String; 4] = [
        |seconds, _| instant(seconds),
        |seconds, micros| exact(seconds, micros / 1000 * 1000),
        |seconds, micros| instant(seconds + micros / 500_000),
        |seconds, micros| exact(seconds, (micros + 500) / 1000 * 1000),
    ];
    for export in exports {
        let sandbox = project(200).with("payments.csv", payments(200, export));
        for command in [DATASET, FIT] {
            sandbox.fails(command, &["table `payments`", "see itself", "delay = \"1s\""]);
        }
        assert!(!sandbox.path("out.csv").exists());
        sandbox.edit("skewless.toml", "keep =", "delay = '1s'\nkeep =");
        sandbox.ok(DATASET);
        assert_each_sees_the_one_before(&sandbox);
    }
}

#[test]
fn so_must_one_whose_events_come_back_with_rounded_times() {
    let rounded = payments(200, |seconds, micros| instant(seconds + micros / 500_000));
    let sandbox = project(200).with("rows.csv", rounded);
    sandbox.fails(DATASET, &["see itself", "delay = \"1s\""]);
    sandbox.edit("skewless.toml", "keep =", "delay = '1s'\nkeep =");
    sandbox.ok(DATASET);
    assert_each_sees_the_one_before(&sandbox);
}

#[test]
fn rows_that_all_come_just_after_other_events_see_them() {
    let just_before = payments(200, |seconds, _| exact(seconds - 1, 999_999));
    let rows = payments(200, |seconds, _| instant(seconds));
    let sandbox = project(0).with("payments.csv", just_before).with("rows.csv", rows);
    sandbox.ok(DATASET);
    assert_eq!(sandbox.column("out.csv", "last.fraud"), sandbox.column("rows.csv", "fraud"));
}

#[test]
fn a_few_rows_that_see_themselves_are_told_from_a_busy_keys_chance() {
    let export = payments(1500, |seconds, _| instant(seconds));
    let frauds: Vec<_> = export.lines().step_by(10).collect();
    project(1500).with("payments.csv", frauds.join("\n")).fails(DATASET, &["150 rows would see"]);

    let mut random = Rng::with_seed(2);
    let busy = csv_of("card,at,fraud", 600, |_| format!("1,{},0", instant(random.usize(..3000))));
    let rows = csv_of("card,at,fraud", 3000, |second| format!("1,{},0", exact(second, 123_456)));
    project(0).with("payments.csv", busy).with("rows.csv", rows).ok(DATASET);
}

#[test]
fn cut_times_are_noticed_in_a_table_that_spills() {
    let sandbox = project(20_000).with("payments.csv", payments(20_000, |at, _| instant(at)));
    let said = sandbox.fails(&format!("{DATASET} --memory 400KB"), &["see itself"]);
    assert_mentions(&said, &["of 20,000 rows, 20,000 rows would"]);
}

#[test]
fn rows_whose_own_times_were_cut_see_only_earlier_events() {
    let sandbox = project(200).with("rows.csv", payments(200, |seconds, _| instant(seconds)));
    sandbox.ok(DATASET);
    assert_each_sees_the_one_before(&sandbox);
    assert_eq!(sandbox.json(FIT)["now"], false);
}

#[test]
fn a_daily_total_stamped_with_midnight_does_not_leak_its_day() {
    let day = |row: usize| row / 10 * 86_400;
    let totals = csv_of("card,at,fraud", 20, |day| format!("1,{},{day}", instant(day * 86_400)));
    let rows = csv_of("card,at,fraud", 200, |row| format!("1,{},0", instant(day(row) + row + 1)));
    let sandbox = project(0).with("payments.csv", totals).with("rows.csv", rows);
    sandbox.fails(DATASET, &["table `payments`", "leak the day", "delay = \"1d\""]);
    sandbox.edit("skewless.toml", "keep =", "every = '1d'\nkeep =");
    sandbox.ok(DATASET);
    let seen = sandbox.column("out.csv", "last.fraud");
    assert_eq!([&seen[9], &seen[10], &seen[199]], ["", "0", "18"]);
}

/// Ten cards, each with 60 events. A card has them in about a tenth of the periods, which start at `first`.
fn events_by_period(period: usize, first: usize) -> Vec<(usize, usize, usize)> {
    let (mut random, mut start) = (fastrand::Rng::with_seed(period as u64), first);
    let event = |event: usize| {
        start = if event.is_multiple_of(60) { first } else { start + period * random.usize(1..20) };
        (event / 60, start, start + random.usize(2..period))
    };
    (0..600).map(event).collect()
}

#[test]
fn a_row_stamped_with_the_start_of_its_events_period_does_not_leak_it() {
    let periods = [(60, 0, "1m"), (3600, 1800, "1h"), (86_400, 5 * 3600, "1d"), (604_800, 0, "1w")];
    for (period, zone, delay) in periods {
        let events = events_by_period(period, zone);
        // A total's value is its event's number.
        let csv = |time: fn((usize, usize, usize)) -> usize| {
            csv_of("card,at,fraud", 600, |row| {
                format!("{},{},{row}", events[row].0, instant(time(events[row])))
            })
        };
        let sandbox =
            project(0).with("payments.csv", csv(|it| it.1)).with("rows.csv", csv(|it| it.2));
        sandbox.fails(DATASET, &["table `payments`", &format!("delay = \"{delay}\"")]);
        sandbox.edit("skewless.toml", "keep =", &format!("delay = '{delay}'\nkeep ="));
        sandbox.ok(DATASET);
        let earlier =
            |row: usize| if row.is_multiple_of(60) { String::new() } else { (row - 1).to_string() };
        assert_eq!(sandbox.column("out.csv", "last.fraud"), Vec::from_iter((0..600).map(earlier)));
    }
}

#[test]
fn hourly_totals_of_sessions_leak_if_stamped_with_their_start_and_not_with_their_end() {
    let random = &mut fastrand::Rng::with_seed(2);
    let mut events = Vec::new();
    for session in 0..600 {
        let start = random.usize(..400 * 3600);
        events.extend((0..6).map(|_| (session % 300, start + random.usize(2..7200))));
    }
    let csv = |rows: &[(usize, usize)]| {
        csv_of("card,at,fraud", rows.len(), |row| {
            format!("{},{},0", rows[row].0, instant(rows[row].1))
        })
    };
    let with_totals = |stamp: usize| {
        let mut hours: Vec<_> =
            events.iter().map(|(card, time)| (*card, time / 3600 * 3600 + stamp)).collect();
        hours.sort_unstable();
        hours.dedup();
        project(0).with("payments.csv", csv(&hours)).with("rows.csv", csv(&events))
    };
    with_totals(0).fails(DATASET, &["their own hour", "delay = \"1h\""]);
    with_totals(3600).ok(DATASET);
}

#[test]
fn a_keys_only_event_cut_to_the_minute_does_not_see_itself() {
    let csv = |second| {
        csv_of("card,at,fraud", 400, |row| format!("{row},{},1", instant(row / 3 * 60 + second)))
    };
    let sandbox = project(0).with("payments.csv", csv(0)).with("rows.csv", csv(41));
    sandbox.fails(DATASET, &["their own minute", "delay = \"1m\""]);
}

#[test]
fn readings_at_round_times_are_not_taken_for_totals() {
    const HOUR: usize = 3600;
    let random = &mut fastrand::Rng::with_seed(1);
    let mut some = |times: &[usize], share: f64, wait: usize| {
        let all = times.iter().flat_map(|time| (0..10).map(move |card| (card, time + wait)));
        let lines = all
            .filter(|_| random.f64() < share)
            .map(|(card, time)| format!("{card},{},0\n", instant(time)));
        format!("card,at,fraud\n{}", lines.collect::<String>())
    };
    let every = |step: usize| Vec::from_iter((0..400).map(|turn| turn * step));
    let mut on_some_days = every(24 * HOUR);
    on_some_days.retain(|time| [0, 2, 4].contains(&(time / (24 * HOUR) % 7)));
    let cases = [
        ("hourly", some(&every(HOUR), 1.0, 0), some(&every(HOUR - 7), 1.0, 0)),
        ("now and then", some(&every(HOUR), 0.2, 0), some(&every(HOUR - 7), 1.0, 0)),
        (
            "a job that misses some",
            some(&every(6 * HOUR), 0.98, 0),
            some(&every(6 * HOUR), 1.0, 1800),
        ),
        (
            "a job on some days",
            some(&on_some_days, 1.0, 6 * HOUR),
            some(&on_some_days, 1.0, 9 * HOUR),
        ),
        // One in 60 of these falls on a whole minute.
        ("events just before", some(&every(6001), 1.0, 0), some(&every(6001), 1.0, 5)),
    ];
    for (case, table, rows) in cases {
        let finished = project(0).with("payments.csv", table).with("rows.csv", rows).run(DATASET);
        assert_eq!(finished.code, Some(0), "{case}: {}", finished.stderr);
    }
}

#[test]
fn a_model_of_events_takes_no_request_without_a_time() {
    let sandbox = project(200).with("untimed.csv", "card\n1\n");
    assert_mentions(&sandbox.ok(FIT), &["Each request must bring its time"]);
    sandbox.ok("publish");
    let server = sandbox.serve("");
    for untimed in [json!({ "card": 1 }), json!({ "card": 1, "at": null })] {
        let body = json!({ "instances": [untimed] }).to_string();
        server.refuses("/invocations", &body, 400, &["`at`"]);
    }
    server.post("/invocations", &format!("card,at\n1,{}\n", instant(9000)));
    sandbox.fails("score m untimed.csv -o out.csv", &["`at`"]);
}

#[test]
fn nor_does_one_whose_table_keeps_few_of_them() {
    let sandbox = project(200);
    sandbox.edit("skewless.toml", "keep =", "where = 'card < 2'\nkeep =");
    assert_eq!(sandbox.json(FIT)["now"], false);
}

#[test]
fn a_fit_asks_before_it_takes_now_from_clients() {
    let sandbox = project(200).with("untimed.csv", "card\n1\n");
    sandbox.write("later.csv", payments(200, |seconds, _| instant(seconds + 30)));
    assert_eq!(sandbox.json("fit m later.csv")["now"], true);
    let scored = sandbox.run("score m untimed.csv -o out.csv");
    assert_mentions(&scored.stderr, &["untimed.csv has no column `at`", "as of now"]);

    sandbox.fails(FIT, &["events of table `payments`", "now = false"]);
    sandbox.edit("skewless.toml", "label =", "now = true\nlabel =");
    assert_eq!(sandbox.json(FIT)["now"], true);
    sandbox.edit("skewless.toml", "now = true", "now = false");
    assert_eq!(sandbox.json("fit m later.csv")["now"], false);
}

#[test]
fn dataset_and_score_give_each_lookups_share_and_call_out_an_empty_one() {
    let sandbox = project(200);
    sandbox.ok(FIT);
    sandbox.write("others.csv", format!("card,at\n98,{0}\n99,{0}\n", instant(9000)));
    for command in ["dataset", "score"] {
        let shares = &sandbox.json(&format!("{command} m rows.csv -o out.csv"))["lookups"]["last"];
        assert_eq!([&shares["found"], &shares["missing"]], [200 - CARDS, CARDS]);
        let done = sandbox.run(&format!("{command} m rows.csv -o out.csv"));
        assert_mentions(&done.stdout, &["90.0%", "10.0%"]);
        assert_eq!(done.stderr, "");
        let done = sandbox.run(&format!("{command} m others.csv -o out.csv"));
        assert_mentions(&done.stderr, &["lookup `last` found nothing in table `payments`"]);
    }
}
