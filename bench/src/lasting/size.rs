//! The online store's size, while each day brings keys that were never seen before.

use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use serde_json::json;

use super::{DAY, features, on_each_store};
use crate::Result;
use crate::scratch::{TempProject, instant, used_memory, verdict};

const DEFINITIONS: &str = "
[tables.t]
keys = { session = 'int' }
time = 'at'
ttl = '1d'
keep = '1d'
columns = { basket = 'int', v = 'float' }
windows.n = { count = '*', over = '1d' }

[tables.by_basket]
from = 't'
keys = { basket = 'int' }
ttl = '1d'
windows.n = { count = '*', over = '1d' }

[models.m]
request = { session = 'int', basket = 'int', t = 'timestamp' }
time = 't'
lookups = { x.table = 't', y.table = 'by_basket' }
features = ['x.n', 'y.n']
";
const KEYS_A_DAY: usize = 20_000;
const DAYS: usize = 30;
/// A server trims about once a second.
const FOR_A_TRIM: Duration = Duration::from_secs(2);

pub fn run(shrink: usize) -> Result {
    let keys = KEYS_A_DAY / shrink;
    println!(
        "The store's MB under {keys} new keys a day, with a view; ttl, window and keep are a day (target: it levels off)"
    );
    println!(
        "  {:10}{:>8}{:>12}{:>12}{:>12}",
        "most on", "day 1", "2 to 10", "11 to 20", "21 to 30"
    );
    on_each_store(|store, section, redis| {
        let empty = redis.map(used_memory).transpose()?.unwrap_or_default();
        let scratch = TempProject::new(&format!("{DEFINITIONS}{section}"))?;
        scratch.run("publish")?;
        let (server, mut sizes) = (scratch.serve(&[])?, Vec::new());
        for day in 0..DAYS {
            let line = |key| format!("{key},{},{},1.5\n", instant(key * DAY / keys), key / 2);
            let rows: String = (day * keys..(day + 1) * keys).map(line).collect();
            let body = format!("session,at,basket,v\n{rows}");
            server.post("/tables/t/rows?backfill=true", "text/csv", &body)?;
            std::thread::sleep(FOR_A_TRIM);
            let bytes = match redis {
                Some(redis) => used_memory(redis)? - empty,
                None => {
                    512.0 * scratch.path(".skewless/online/data.mdb").metadata()?.blocks() as f64
                }
            };
            sizes.push(bytes / 1e6);
        }
        let last = DAYS * keys - 1;
        let row = format!("session,basket,t\n{last},{},{}\n", last / 2, instant(DAYS * DAY));
        assert_eq!(features(&server, &row)?, json!({ "x.n": 1, "y.n": 2 }), "a new key is gone");

        let [first, early, middle, late] = [0..1, 1..10, 10..20, 20..DAYS]
            .map(|days| sizes[days].iter().copied().fold(0.0, f64::max));
        // A store that kept everything would grow by half.
        let is_met = verdict(late <= 1.1 * middle);
        println!("  {store:10}{first:>8.1}{early:>12.1}{middle:>12.1}{late:>12.1}  {is_met}");
        Ok(())
    })
}
