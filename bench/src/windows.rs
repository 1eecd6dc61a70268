//! How a window's cost grows with a key's events. All the data is synthetic.

use std::time::Instant;

use serde_json::json;
use skewless::Project;
use skewless_serving::Wants;

use crate::Result;
use crate::scratch::{TempProject, instant, verdict};

/// In milliseconds.
const WEEK: usize = 7 * 86_400_000;
/// Those whose online cost shouldn't follow the number of events.
const FLAT: [(&str, &str); 9] = [
    ("count", "count = 'v'"),
    ("sum", "sum = 'v'"),
    ("avg", "avg = 'v'"),
    ("min", "min = 'v'"),
    ("stddev", "stddev = 'v'"),
    ("filtered", "sum = 'v', where = 'v < 0.1'"),
    ("decayed", "sum = 'v', half_life = '1w'"),
    ("first", "first = 'v'"),
    ("rare_last", "last = 'v', where = 'v < 0.0001'"),
];
const OTHERS: [(&str, &str); 6] = [
    ("distinct", "distinct = 'v'"),
    ("quantile", "quantile = 'v', q = 0.9"),
    ("mode", "mode = 'round(v, 3)'"),
    ("last", "last = 'v'"),
    ("list", "list = 'v', limit = 10"),
    ("rows", "avg = 'v', rows = 1000"),
];

/// One table with these windows, and a model for each.
fn project(windows: &[(&str, &str)]) -> Result<TempProject> {
    let table = "[tables.t]\nsource = 't.csv'\nkeys = { k = 'int' }\ntime = 'at'\ncolumns = { v = 'float' }\n";
    let window =
        |(name, window): &(&str, &str)| format!("windows.{name} = {{ {window}, over = '52w' }}\n");
    let model = |(name, _): &(&str, &str)| {
        format!(
            "[models.{name}]\nrequest = {{ k = 'int', at = 'timestamp' }}\ntime = 'at'\n\
             lookups.x = {{ table = 't' }}\nfeatures = ['x.{name}']\n"
        )
    };
    TempProject::new(
        &windows
            .iter()
            .map(window)
            .chain(windows.iter().map(model))
            .fold(table.to_owned(), |all, it| all + &it),
    )
}

pub fn online() -> Result {
    const BUSY: usize = 1_000_000;
    const ASKED: usize = 2_000;
    let (scratch, mut rng) = (project(&FLAT)?, fastrand::Rng::with_seed(1));
    // Key 1 has a million events in the window, and key 0 a hundred. Each has a tenth more past either edge.
    scratch.write_csv("t.csv", "k,at,v", (BUSY + 100) * 6 / 5, |row| {
        format!(
            "{},{},{}",
            u8::from(row >= 120),
            instant(rng.usize(..52 * WEEK * 6 / 5)),
            rng.f64()
        )
    })?;
    scratch.run("publish")?;
    let service = Project::open(scratch.path(""))?.service(Vec::new())?;
    println!(
        "A window from the embedded store, ns a row (target: a million events cost at most 10x a hundred)"
    );
    println!("  {:10}{:>12}{:>12}", "", "100 events", "a million");
    for (name, _) in FLAT {
        let endpoint = service.endpoint(name)?;
        let mut time = |key: u8| -> Result<f64> {
            let times: Vec<_> =
                (0..ASKED).map(|_| instant(rng.usize(52 * WEEK..62 * WEEK))).collect();
            let body = json!({ "inputs": { "k": vec![key; ASKED], "at": times } });
            let (mut call, _) = endpoint.call_json(body.to_string().as_bytes(), ASKED)?;
            let mut passes = Vec::new();
            for _ in 0..9 {
                let started = Instant::now();
                call.answer(Wants::FEATURES)?;
                passes.push(started.elapsed());
            }
            passes.sort();
            Ok(passes[4].as_nanos() as f64 / ASKED as f64)
        };
        let (quiet, busy) = (time(0)?, time(1)?);
        println!(
            "  {name:10}{quiet:>12.0}{busy:>12.0}{:>7.1}x  {}",
            busy / quiet,
            verdict(busy <= 10.0 * quiet)
        );
    }
    Ok(())
}

pub fn datasets() -> Result {
    let (windows, mut rng) = ([&FLAT[..], &OTHERS].concat(), fastrand::Rng::with_seed(1));
    let sizes = [100_000, 1_000_000].map(|events| -> Result<TempProject> {
        let scratch = project(&windows)?;
        scratch.write_csv("t.csv", "k,at,v", events, |row| {
            format!("1,{},{}", instant(row * (104 * WEEK / events) + rng.usize(..1000)), rng.f64())
        })?;
        Ok(scratch)
    });
    let [small, large] = sizes;
    let (small, large) = (small?, large?);
    println!(
        "`dataset` over one key's own events, ms, best of 3 (target: ten times the events cost at most 15x)"
    );
    println!("  {:10}{:>12}{:>12}", "", "100,000", "a million");
    for (name, _) in windows {
        let time = |scratch: &TempProject| -> Result<f64> {
            let runs = (0..3).map(|_| scratch.run(&format!("dataset {name} t.csv -o out.parquet")));
            Ok(runs
                .collect::<Result<Vec<_>>>()?
                .iter()
                .min()
                .map_or(0.0, |it| 1e3 * it.as_secs_f64()))
        };
        let (few, many) = (time(&small)?, time(&large)?);
        println!(
            "  {name:10}{few:>12.0}{many:>12.0}{:>7.1}x  {}",
            many / few,
            verdict(many <= 15.0 * few)
        );
    }
    Ok(())
}
