//! A push into a table with three views, beside the same push into one with none.

use std::time::Instant;

use serde_json::json;
use skewless_core::time;

use super::{features, median_ms, on_each_store};
use crate::Result;
use crate::scratch::{TempProject, verdict};

const WINDOWS: &str =
    "windows = { n = { count = '*', over = '1d' }, total = { sum = 'amount', over = '1d' } }";
const MODEL: &str = "
[models.m]
request = { card = 'int', shop = 'int', t = 'timestamp' }
time = 't'
lookups = { alone.table = 'alone', viewed.table = 'viewed', shop.table = 'by_shop' }
features = ['alone.n', 'viewed.n', 'shop.n']
";
/// The rows of a push, and how many such pushes are timed.
const LOADS: [(usize, usize); 3] = [(1, 400), (100, 100), (10_000, 20)];
const CARDS: usize = 50_000;
const SHOPS: usize = 2_000;

fn definitions() -> String {
    let table = |name| {
        format!(
            "[tables.{name}]\nkeys = {{ card = 'int' }}\ntime = 'at'\nid = 'id'\n{WINDOWS}\n\
             columns = {{ id = 'int', shop = 'int', device = 'int', amount = 'float' }}\n"
        )
    };
    let view = |(name, keys)| {
        format!("[tables.{name}]\nfrom = 'viewed'\nkeys = {{ {keys} }}\n{WINDOWS}\n")
    };
    let views = [
        ("by_shop", "shop = 'int'"),
        ("by_device", "device = 'int'"),
        ("by_pair", "card = 'int', shop = 'int'"),
    ];
    ["alone", "viewed"].map(table).concat() + &views.map(view).concat() + MODEL
}

pub fn run(shrink: usize) -> Result {
    println!("A live push over HTTP, median ms (target: three views cost at most 2x none)");
    println!("  {:10}{:>8}{:>12}{:>12}", "", "rows", "no view", "three");
    on_each_store(|store, section, _| {
        let scratch = TempProject::new(&(definitions() + section))?;
        scratch.run("publish")?;
        let (server, mut rng) = (scratch.serve(&[])?, fastrand::Rng::with_seed(1));
        let start = time::now() - 60 * time::SECOND;
        let (mut id, mut of_card_0, mut of_shop_0) = (0, 0, 0);
        // The largest come first, so that the small ones meet tables that are full.
        for (rows, pushes) in LOADS.into_iter().rev() {
            let (rows, mut times) = (rows.div_ceil(shrink), [Vec::new(), Vec::new()]);
            for _ in 0..pushes {
                let mut body = String::from("card,at,id,shop,device,amount\n");
                for _ in 0..rows {
                    let [card, shop, device] =
                        [CARDS, SHOPS, CARDS].map(|keys| rng.usize(..keys / shrink));
                    let (at, amount) = (time::display(start + id), 100.0 * rng.f64());
                    body += &format!("{card},{at},{id},{shop},{device},{amount:.2}\n");
                    id += 1;
                    of_card_0 += usize::from(card == 0);
                    of_shop_0 += usize::from(shop == 0);
                }
                // In turn, so that both meet the same noise.
                for (table, times) in ["alone", "viewed"].into_iter().zip(&mut times) {
                    let started = Instant::now();
                    server.post(&format!("/tables/{table}/rows"), "text/csv", &body)?;
                    times.push(started.elapsed());
                }
            }
            let [none, three] = times.map(median_ms);
            let is_met = verdict(three <= 2.0 * none);
            println!(
                "  {store:10}{rows:>8}{none:>12.2}{three:>12.2}{:>7.1}x  {is_met}",
                three / none
            );
        }
        let counts = json!({ "alone.n": of_card_0, "viewed.n": of_card_0, "shop.n": of_shop_0 });
        assert_eq!(features(&server, "card,shop\n0,0\n")?, counts, "the pushes aren't all visible");
        Ok(())
    })
}
