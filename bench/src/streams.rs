//! Pushes, and `publish` to Redis beside Feast. All the data is synthetic.

use std::process::Command;
use std::time::Instant;

use serde_json::Value;
use skewless_testkit::Redis;

use crate::Result;
use crate::scratch::{TempProject, instant, output, used_memory, verdict};

const EVENTS: &str = "
[tables.t]
keys = { k = 'int' }
time = 'at'
columns = { v = 'float' }
windows.count = { count = 'v', over = '52w' }

[models.count]
request = { k = 'int', t = 'timestamp' }
time = 't'
lookups.x = { table = 't' }
features = ['x.count']
";

pub fn push() -> Result {
    println!(
        "Durable events a second over HTTP as CSV, to the embedded store; client and server share two cores (target 200,000)"
    );
    println!("  {:>8}{:>8}{:>10}{:>10}{:>12}", "batch", "clients", "keys", "events", "a second");
    let loads = [
        (50_000, 1, 100_000, 2_000_000),
        (10_000, 4, 100_000, 2_000_000),
        (10_000, 1, 100_000, 2_000_000),
        (10_000, 1, 1_000, 2_000_000),
        (1_000, 16, 10_000, 1_000_000),
        (1_000, 1, 10_000, 300_000),
        (1, 64, 10_000, 20_000),
    ];
    for (batch, clients, keys, total) in loads {
        let (scratch, mut rng) = (TempProject::new(EVENTS)?, fastrand::Rng::with_seed(1));
        scratch.run("publish")?;
        let server = scratch.serve(&[])?;
        let mut of_key_0 = 0;
        let mut line = |event: usize| {
            let key = rng.usize(..keys);
            of_key_0 += usize::from(key == 0);
            format!("{key},{},{:.2}\n", instant(event), 100.0 * rng.f64())
        };
        let body = |first| {
            ["k,at,v\n".to_owned()]
                .into_iter()
                .chain((first..first + batch).map(&mut line))
                .collect()
        };
        let bodies: Vec<String> = (0..total).step_by(batch).map(body).collect();
        let started = Instant::now();
        std::thread::scope(|scope| {
            let (bodies, server) = (&bodies, &server);
            let send = move |client| {
                bodies.iter().skip(client).step_by(clients).try_for_each(|body| {
                    server.post("/tables/t/rows?backfill=true", "text/csv", body).map(drop)
                })
            };
            let clients: Vec<_> =
                (0..clients).map(|client| scope.spawn(move || send(client))).collect();
            clients
                .into_iter()
                .try_for_each(|client| client.join().expect("a client doesn't panic"))
        })?;
        let rate = total as f64 / started.elapsed().as_secs_f64();
        let served: Value = serde_json::from_str(&server.post(
            "/features/count",
            "text/csv",
            &format!("k,t\n0,{}\n", instant(total)),
        )?)?;
        assert_eq!(served["features"][0]["x.count"], of_key_0, "the pushes aren't all visible");
        println!(
            "  {batch:>8}{clients:>8}{keys:>10}{total:>10}{rate:>12.0}  {}",
            if batch > 1 { verdict(rate >= 200_000.0) } else { "" }
        );
    }
    Ok(())
}

/// `python` is that of an environment with Feast.
pub fn publish_to_redis(python: &str) -> Result {
    const KEYS: usize = 200_000;
    let redis = Redis::start();
    let columns = "f0 = 'float', f1 = 'float', f2 = 'float', f3 = 'float', f4 = 'float'";
    let scratch = TempProject::new(&format!(
        "[online]\nurl = '{}'\nnamespace = 'bench'\n\
         [tables.t]\nsource = 't.parquet'\nkeys = {{ k = 'int' }}\ntime = 'at'\ncolumns = {{ {columns} }}\n\
         [models.as_parquet]\nrequest = {{ k = 'int', at = 'timestamp', {columns} }}\nfeatures = ['k']\n\
         [models.m]\nrequest = {{ k = 'int', t = 'timestamp' }}\ntime = 't'\nlookups.x = {{ table = 't' }}\n\
         features = ['x.f0', 'x.f1', 'x.f2', 'x.f3', 'x.f4']",
        redis.url()
    ))?;
    let mut rng = fastrand::Rng::with_seed(1);
    let row = |key| {
        (0..5).fold(format!("{key},{}", instant(key)), |line, _| format!("{line},{}", rng.f64()))
    };
    scratch.write_csv("t.csv", "k,at,f0,f1,f2,f3,f4", KEYS, row)?;
    scratch.run("dataset as_parquet t.csv -o t.parquet")?;
    let memory = || used_memory(&redis);

    let before = memory()?;
    let ours =
        (KEYS as f64 / scratch.run("publish")?.as_secs_f64(), (memory()? - before) / KEYS as f64);
    let served: Value =
        serde_json::from_str(&scratch.serve(&[])?.post("/features/m", "text/csv", "k\n7\n")?)?;
    redis.flush();
    let (before, script) = (memory()?, concat!(env!("CARGO_MANIFEST_DIR"), "/materialize.py"));
    let feast: Value = serde_json::from_str(&output(
        Command::new(python).arg(script).arg(scratch.path("t.parquet")).arg(redis.address()),
    )?)?;
    let theirs = (
        KEYS as f64 / feast["seconds"].as_f64().ok_or("no seconds")?,
        (memory()? - before) / KEYS as f64,
    );
    assert_eq!(
        served["features"][0].as_object().map(|row| row.values().cloned().collect()),
        Some(feast["key_7"].clone())
    );

    println!(
        "200,000 keys of 5 floats from Parquet to Redis: our whole process, and Feast's call alone"
    );
    for (name, (rate, bytes)) in [("Feast materialize", theirs), ("skewless publish", ours)] {
        println!("  {name:20}{rate:>10.0} rows/s{bytes:>6.0} bytes a key");
    }
    let ratio = ours.0 / theirs.0;
    println!(
        "  {ratio:.0}x (target 20x: {}), in no more memory: {}",
        verdict(ratio >= 20.0),
        verdict(ours.1 <= theirs.1)
    );
    Ok(())
}
