//! Publishing one more day's file, on a short history and on a long one.

use serde_json::json;

use super::{DAY, features, median_ms, on_each_store};
use crate::Result;
use crate::scratch::{TempProject, instant, verdict};

const DEFINITIONS: &str = "
[tables.t]
source = 'days'
keys = { k = 'int' }
time = 'at'
delay = '1h'
keep = '1d'
columns = { day = 'int', v = 'float' }
windows.n = { count = '*', over = '1d' }

[models.m]
request = { k = 'int', t = 'timestamp' }
time = 't'
lookups.x = { table = 't' }
features = ['x.day', 'x.n']
";
const BUSY_KEYS: usize = 10_000;
/// Of a busy key, each day.
const ROWS: usize = 4;
/// Each has one row, and those are spread over the whole history.
const QUIET_KEYS: usize = 3_000;
const TIMED_DAYS: usize = 5;

pub fn run(shrink: usize) -> Result {
    let keys = (BUSY_KEYS / shrink, QUIET_KEYS / shrink);
    println!(
        "Publishing one more day of {} rows, with {} quiet keys: ms (target: 300 days cost at most 1.5x 30)",
        ROWS * keys.0,
        keys.1
    );
    println!("  {:10}{:>12}{:>12}", "", "on 30 days", "on 300");
    on_each_store(|store, section, redis| {
        let time = |days| {
            redis.iter().for_each(|redis| redis.flush());
            one_more_day(section, days, keys)
        };
        let (short, long) = (time(30)?, time(300)?);
        let is_met = verdict(long <= 1.5 * short);
        println!("  {store:10}{short:>12.0}{long:>12.0}{:>7.1}x  {is_met}", long / short);
        Ok(())
    })
}

fn one_more_day(section: &str, days: usize, (busy, quiet): (usize, usize)) -> Result<f64> {
    let scratch = TempProject::new(&format!("{DEFINITIONS}{section}"))?;
    std::fs::create_dir(scratch.path("days"))?;
    let mut rng = fastrand::Rng::with_seed(1);
    let mut write = |day: usize| {
        let quiet_today = (0..quiet).filter(|key| key * days / quiet == day).map(|key| busy + key);
        let keys: Vec<_> = (0..ROWS * busy).map(|row| row % busy).chain(quiet_today).collect();
        scratch.write_csv(&format!("days/{day:03}.csv"), "k,at,day,v", keys.len(), |row| {
            let at = instant(day * DAY + 1 + row * (DAY * 9 / 10) / keys.len());
            format!("{},{at},{day},{:.2}", keys[row], 100.0 * rng.f64())
        })
    };
    (0..days).try_for_each(&mut write)?;
    scratch.run("publish")?;
    let publish = |day| write(day).and_then(|()| scratch.run("publish"));
    let times = (days..days + TIMED_DAYS).map(publish).collect::<Result<_>>()?;

    let (server, last) = (scratch.serve(&[])?, days + TIMED_DAYS - 1);
    let ask = |key| features(&server, &format!("k,t\n{key},{}\n", instant((last + 1) * DAY)));
    assert_eq!(ask(0)?, json!({ "x.day": last, "x.n": ROWS }), "the new day isn't served");
    assert_eq!(ask(busy)?, json!({ "x.day": 0, "x.n": 0 }), "a quiet key has lost its row");
    Ok(median_ms(times))
}
