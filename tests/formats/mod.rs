//! Data that earlier releases stored opens whole.

// The service tests use only some of this.
#![allow(dead_code)]

use std::io::Read;
use std::path::{Path, PathBuf};

use serde_json::json;
use skewless_io::storage;

use crate::support::{Sandbox, Server, repository};

const ROWS: &str = "item,shop,at\na,1,2024-01-03T00:00:00Z\nbucket,1,2024-01-03T00:00:00Z\n";

/// Each file of a fixture, by its path within it.
pub fn files(name: &str) -> impl Iterator<Item = (PathBuf, Vec<u8>)> {
    let folder = repository().join("tests/formats").join(name);
    let entries = storage::list(&folder).unwrap().into_iter();
    entries.map(move |entry| {
        (entry.path.strip_prefix(&folder).unwrap().into(), std::fs::read(&entry.path).unwrap())
    })
}

pub fn unpack(name: &str) -> Sandbox {
    let sandbox = Sandbox::empty();
    for (path, mut bytes) in files(name) {
        let mut path = path
            .strip_prefix("state")
            .map_or(path.clone(), |rest| Path::new(".skewless").join(rest));
        if path.extension().is_some_and(|extension| extension == "gz") {
            flate2::read::GzDecoder::new(&*std::mem::take(&mut bytes))
                .read_to_end(&mut bytes)
                .unwrap();
            path.set_extension("");
        }
        sandbox.write(path.to_str().unwrap(), bytes);
    }
    sandbox
}

/// Sale N costs N.5. Those to 99 are the source's, and those to 132 were backfilled. Sale 133 was pushed live, years later.
pub fn assert_first_is_served(sandbox: &Sandbox) -> Server {
    let server = sandbox.serve("");
    let expected = json!([
        { "longest": "anvil", "breadth": 1.5, "items.is_new": true, "sales.price": 132.5, "sales.count": 133, "sales.total": 133.0 * 133.0 / 2.0 },
        { "longest": null, "breadth": null, "items.is_new": false, "sales.price": null, "sales.count": 0, "sales.total": null },
    ]);
    assert_eq!(server.post("/features/m", ROWS)["features"], expected);
    // As the release that fitted it scored them.
    assert_eq!(server.predictions("m", ROWS), [0.5036258157724016, 0.23016069746296197]);
    server
}

pub fn assert_first_goes_on(sandbox: &Sandbox) {
    let server = assert_first_is_served(sandbox);
    server.post(
        "/tables/sales/rows?backfill=true",
        "item,shop,at,sale,price\na,1,2024-01-02T12:00:00Z,134,1\n",
    );
    assert_eq!(server.features("m", ROWS)[0]["sales.count"], "134");
    sandbox.write("asked.csv", ROWS);
    sandbox.ok("dataset m asked.csv -o out.csv");
    assert_eq!(sandbox.column("out.csv", "sales.total")[0], "8845.5");
    assert_eq!(sandbox.json("publish sales")["tables"][0]["rows"], 135);
    assert_eq!(server.features("m", ROWS)[0]["sales.total"], "8845.5");
}

/// Sales 1 and 2 are the source's, and the store and the push log are still of format 1.
pub fn assert_first_takes_revisions(sandbox: &Sandbox) {
    let server = assert_first_is_served(sandbox);
    let rows = "item,shop,at,sale,price,_deleted\n\
        a,1,2024-01-01T01:00:00Z,0,0.5,\na,1,2024-01-01T01:01:00Z,1,9,\na,1,,2,,true\n";
    let reply = server.post("/tables/sales/rows", rows);
    assert_eq!([&reply["duplicates"], &reply["revised"], &reply["deleted"]], [1, 1, 1]);
    sandbox.write("right.csv", "item,shop,at,sale,price\na,1,2024-01-01T01:03:00Z,3,103.5\n");
    assert_eq!(sandbox.json("push sales right.csv --correct")["revised"], 1);
    // Only the correction reaches back to 2024.
    sandbox.write("asked.csv", ROWS);
    for _ in 0..2 {
        assert_eq!(server.features("m", ROWS)[0]["sales.total"], "8944.5");
        sandbox.ok("dataset m asked.csv -o out.csv");
        assert_eq!(sandbox.column("out.csv", "sales.total")[0], "8944.5");
        sandbox.ok("publish");
    }
}

/// Its head states no `keep`, so only a publish can bring a shorter one into force.
pub fn assert_first_is_not_trimmed() {
    let sandbox = unpack("first");
    sandbox.edit("skewless.toml", "keep = \"all\"", "keep = \"1h\"");
    sandbox.write("later.csv", "item,shop,at,sale,price\na,1,2024-06-01T00:00:00Z,134,1\n");
    sandbox.ok("push sales later.csv");
    assert_first_is_served(&sandbox);
}

/// Sale 1 was at 01:01. A bundle of format 1 sees it then, and a new one only sale 0.
pub fn assert_first_sees_rows_at_their_time() {
    let sandbox = unpack("first");
    let price = || {
        let served = sandbox.serve("").features("m", "item,shop,at\na,1,2024-01-01T01:01:00Z\n");
        served[0]["sales.price"].clone()
    };
    assert_eq!(price(), "1.5");
    sandbox.ok("publish");
    assert_eq!(price(), "1.5");
    sandbox.edit("skewless.toml", "label =", "now = true\nlabel =");
    sandbox.ok("fit m rows.csv");
    assert_eq!(price(), "0.5");
}

pub fn assert_second_opens() {
    let sandbox = unpack("second");
    assert_eq!(sandbox.json("sql 'SELECT total FROM spend'")["rows"], json!([[20.0], [0.5]]));
    sandbox.fails("check", &["table `spend`", "`delay`"]);
    // The changelog's upgrade step, which needs no new fit or publish.
    sandbox.edit("skewless.toml", "every =", "delay = \"0s\"\nevery =");
    let checked = sandbox.json("check");
    assert_eq!(
        [&checked["tables"][0]["has_changed"], &checked["tables"][1]["has_changed"]],
        [false; 2]
    );
    assert_eq!(sandbox.json("rollback m --list")["bundles"][0]["is_current"], true);
    assert!(sandbox.ok("lineage m").contains("1 request"));
    sandbox.edit("buyers.csv", "Lyon", "Nice");
    let audited = sandbox.json("audit m");
    assert_eq!(
        (&audited["rows"], &audited["values"][1]["causes"]),
        (&json!(9), &json!({ "corrected_source": 4 }))
    );
}

/// Day N's total is N hundred. Payment N comes 2N hours into 2024, and its amount is N % 8.
pub fn assert_third_opens() {
    let sandbox = unpack("third");
    let (server, rows) = (sandbox.serve(""), "card,at\n1,1704110400\n1,1704160799\n1,1704160800\n");
    let expected = json!([
        { "totals.spent": null, "payments.amount": 5 },
        { "totals.spent": null, "payments.amount": 4 },
        { "totals.spent": 100, "payments.amount": 4 },
    ]);
    assert_eq!(server.post("/features/m", rows)["features"], expected);
    // As the release that fitted it scored them.
    assert_eq!(server.predictions("m", rows)[..2], [0.4628923805610639, 0.1844092156015455]);
    server.refuses("/invocations", "card\n1\n", 400, &["`at`"]);
    assert_eq!(sandbox.json("check")["tables"][0]["has_changed"], false);
    server.post("/tables/payments/rows?backfill=true", "card,at,amount\n1,1704110399,77\n");
    for _ in 0..2 {
        assert_eq!(server.features("m", rows)[0]["payments.amount"], "77");
        sandbox.ok("publish payments");
    }
    sandbox.write("totals.csv", "card,day,spent\n1,2024-01-01,100\n");
    sandbox.fails("publish totals", &["from 3 rows to 1 row"]);
}

/// Card 1 paid 1 cent, and then N cents in payment N, up to 40, all at shop 7. Payment 40 was corrected
/// to 100. Years later, 39 was deleted, card 9 was erased, and 1 was revised to 500 at shop 8.
pub fn assert_fourth_goes_on(sandbox: &Sandbox) {
    let server = sandbox.serve("");
    let assert_totals = |t: &str, card: &str, shops: [&str; 2]| {
        let rows = format!("card,shop,t\n1,7,{t}\n9,8,{t}\n");
        sandbox.write("asked.csv", &rows);
        sandbox.ok("dataset m asked.csv -o out.csv");
        for found in [server.features("m", &rows), sandbox.csv("out.csv")] {
            let column = |name: &str| [&found[0][name], &found[1][name]];
            assert_eq!(column("of_card.total"), [card, ""], "at {t}");
            assert_eq!(column("of_shop.total"), shops, "at {t}");
        }
    };
    let assert_past = || {
        assert_totals("2024-01-02T00:00:00Z", "881", ["881", ""]);
        assert_totals("2027-01-04T23:22:52Z", "1341", ["841", "500"]);
    };
    assert_past();
    let rows = "card,at,id,shop,cents\n\
        1,2024-01-01T00:01:00Z,1,7,1\n1,2024-01-01T00:02:00Z,2,8,2\n9,2024-01-01T00:03:00Z,91,8,1\n";
    let reply = server.post("/tables/payments/rows", rows);
    assert_eq!([&reply["duplicates"], &reply["revised"], &reply["erased"]], [1, 1, 1]);
    for _ in 0..2 {
        assert_past();
        assert_totals(&jiff::Timestamp::now().to_string(), "1341", ["839", "502"]);
        sandbox.ok("publish");
    }
}
