//! Windows, in what the store's own tests can't reach: definitions, trimming and the calendar.

use crate::support::{Sandbox, csv_of, instant};

fn project(table: &str, features: &str) -> Sandbox {
    Sandbox::new(&format!(
        "[tables.t]\nsource = 't.csv'\nkeys = {{ k = 'int' }}\ntime = 'at'\ncolumns = {{ v = 'int' }}\n{table}\n\
         [models.m]\nrequest = {{ k = 'int', t = 'timestamp' }}\ntime = 't'\nlookups.x = {{ table = 't' }}\nfeatures = [{features}]"
    ))
}

#[test]
fn a_trimmed_store_keeps_what_all_time_and_a_count_of_rows_need() {
    let days = || csv_of("k,at,v", 100, |day| format!("1,{},{day}", instant(day * 86_400)));
    for (window, expected) in [
        ("sum = 'v', over = 'all'", "4950"),
        ("first = 'at', over = 'all'", "2024-01-01T00:00:00Z"),
        ("list = 'v', rows = 3, where = 'v % 40 = 0'", "[80,40,0]"),
        ("sum = 'v', rows = 10", "945"),
    ] {
        let sandbox = project(&format!("keep = '1d'\nwindows.w = {{ {window} }}"), "'x.w'")
            .with("t.csv", days());
        sandbox.ok("publish");
        assert_eq!(sandbox.serve("").features("m", "k\n1\n")[0]["x.w"], expected, "{window}");
    }
}

#[test]
fn months_on_a_busy_key_follow_the_calendar() {
    let windows = "windows.n = { distinct = 'v', over = '1mo' }\nwindows.first = { first = 'v', over = '2mo' }";
    let sandbox = project(windows, "'x.n', 'x.first'")
        .with(
            "t.csv",
            csv_of("k,at,v", 3_600, |hour| format!("1,{},{hour}", instant(hour * 3_600))),
        )
        .with(
            "rows.csv",
            csv_of("k,t", 3_600, |hour| format!("1,{}", instant(hour * 3_600 + 1_800))),
        );
    sandbox.ok("dataset m rows.csv -o out.csv");
    for (hour, row) in sandbox.csv("out.csv").iter().enumerate() {
        let t = row["t"].trim_end_matches('Z').parse::<jiff::civil::DateTime>().unwrap();
        let first = |months| {
            let start = t.checked_sub(jiff::Span::new().months(months)).unwrap();
            (start.duration_since(jiff::civil::date(2024, 1, 1).into()).as_secs() + 1_800).max(0)
                / 3_600
        };
        assert_eq!(
            [&row["x.n"], &row["x.first"]],
            [&(hour as i64 + 1 - first(1)).to_string(), &first(2).to_string()],
            "{t}"
        );
    }
}

#[test]
fn a_wrong_window_says_what_to_write() {
    for (window, words) in [
        ("count = '*'", "needs `over` or `rows`"),
        ("max = 'v', half_life = '1h'", "`half_life` goes with"),
        ("sum = 'v', half_life = '1s', over = '1h'", "at most 1000 times"),
        ("sum = 'w * 2', over = '1h'", "`w`"),
        ("count = '*', where = 'v', over = '1h'", "must be a bool"),
        ("sum = 'v', over = []", "lists no length"),
        ("sum = 'v', rows = 0", "`rows` must be from 1"),
    ] {
        project(&format!("windows.x = {{ {window} }}"), "'x.v'").fails("check", &[words]);
    }
}

#[test]
fn a_busy_key_with_late_rows_gives_the_servers_bits() {
    let windows = "known = 'loaded'\n\
        windows.a = { avg = 'v', half_life = '1m' }\n\
        windows.b = { sum = 'v / 3', half_life = '10s', over = '2h', where = 'v > 0' }\n\
        windows.c = { distinct = 'v', rows = 400, where = 'v is distinct from 3' }\n\
        windows.d = { first = 'v', rows = 300, over = '3h' }";
    let mut rng = fastrand::Rng::with_seed(1);
    let event = |index: usize| {
        // There is one long silence.
        let second = index * 7 + if index > 2_000 { 50_000 } else { 0 };
        let value = if rng.u8(..10) == 0 { String::new() } else { rng.i32(-200..200).to_string() };
        format!("1,{},{},{value}", instant(second), instant(second + rng.usize(..4_000)))
    };
    let sandbox = project(windows, "'x.a', 'x.b', 'x.c', 'x.d'")
        .with("t.csv", csv_of("k,at,loaded,v", 3_000, event))
        .with(
            "rows.csv",
            csv_of("k,t", 2_000, |index| format!("1,{}", instant(index * 7_919 % 80_000))),
        );
    sandbox.ok("publish");
    sandbox.ok("dataset m rows.csv -o out.csv");
    let served = sandbox.serve("").features("m", &sandbox.read("rows.csv"));
    for (trained, served) in sandbox.csv("out.csv").iter().zip(served) {
        served.iter().for_each(|(name, value)| assert_eq!(&trained[name], value, "{trained:?}"));
    }
}
