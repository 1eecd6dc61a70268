//! Tables that a query defines, and `skewless sql`.

use serde_json::{Value, json};

use crate::support::{Sandbox, csv_of, finish, guest, instant};

const ORDERS: &str = "\
user,at,amount,country
1,2024-01-10T12:00:00Z,10.5,fr
1,2024-03-10T12:00:00Z,20,fr
2,2024-02-10T12:00:00Z,7,it's
2,2024-05-10T12:00:00Z,1,de
";

const FILES: &str = r#"
[files.orders]
source = "orders.csv"
time = "at"
columns = { user = "int", amount = "float", country = "string" }
"#;

fn project(tables: &str) -> Sandbox {
    Sandbox::new(&format!("{FILES}{tables}")).with("orders.csv", ORDERS)
}

pub fn rows(sandbox: &Sandbox, query: &str, flags: &str) -> Value {
    let finished = finish(sandbox.command(&format!("sql --json {flags}")).arg(query));
    assert_eq!(finished.code, Some(0), "{query}: {}", finished.stderr);
    serde_json::from_str::<Value>(&finished.stdout).unwrap()["rows"].take()
}

#[test]
fn one_query_serves_several_tables_in_dependency_order() {
    let spend = |name, months| {
        format!(
            "[tables.{name}]\nsql_file = 'sql/spend.sql'\nparams = {{ span = '{months} months', end = 2024-06-01 }}\n\
         keys = {{ user = 'int' }}\ncolumns = {{ spend = 'float' }}\n"
        )
    };
    let sandbox = project(&format!(r#"
[tables.a_share]
sql = "SELECT l.user, s.spend / l.spend AS share FROM long l JOIN short s ON l.user = s.user"
keys = {{ user = "int" }}
columns = {{ share = "float" }}
derive.percent = "100 * share"
{}{}
[models.m]
request = {{ user = "int" }}
features = ["short.spend", "long.spend", "a_share.percent"]
lookups = {{ short.table = "short", long.table = "long", a_share.table = "a_share" }}
"#, spend("short", 3), spend("long", 5)))
    .with("sql/spend.sql", "\u{feff}-- Spend.\r\nSELECT o.user, sum(amount) AS spend FROM orders o\r\nWHERE at >= $end - INTERVAL $span GROUP BY 1;\r\n")
    .with("rows.csv", "user\n2\n1\n3\n");
    sandbox.ok("check");
    sandbox.ok("dataset m rows.csv -o out.csv");
    assert_eq!(sandbox.column("out.csv", "short.spend"), ["1.0", "20.0", ""]);
    assert_eq!(sandbox.column("out.csv", "long.spend"), ["8.0", "30.5", ""]);
    sandbox.ok("publish");
    let served =
        sandbox.serve("").post("/features/m", &json!({ "instances": [{ "user": 2 }] }).to_string());
    assert_eq!(
        served["features"],
        json!([{ "short.spend": 1.0, "long.spend": 8.0, "a_share.percent": 12.5 }])
    );
}

#[test]
fn parameters_are_values_and_never_text() {
    let sandbox = project("");
    let count = |condition: &str, parameter: &str| {
        let mut command = sandbox.command("sql --json --param");
        let finished = finish(
            command.arg(parameter).arg(format!("SELECT count(*) FROM orders WHERE {condition}")),
        );
        assert_eq!(finished.code, Some(0), "{}", finished.stderr);
        serde_json::from_str::<Value>(&finished.stdout).unwrap()["rows"][0][0].take()
    };
    assert_eq!(count("country = $c", "c=it's"), 1);
    assert_eq!(count("country = $c", "c=x' OR '1'='1"), 0);
    assert_eq!(count("country = $c OR country = '$c'", "c=\\"), 0);
    assert_eq!(count("country IN ($c)", r#"c=["fr", "de"]"#), 3);
    assert_eq!(count("amount > 0 -$least", "least=-7"), 2);
    assert_eq!(count("amount < $most", "most=inf"), 4);
    assert_eq!(count("at < $end", "end=2024-02-10T13:00:00+01:00"), 1);
    assert_eq!(count("$all", "all=true"), 4);
}

#[test]
fn a_transform_gives_sql_the_bits_that_it_gives_derive() {
    let calls = [
        "haversine_km(x, y, 48.85, 2)",
        "ln(x)",
        "pow(n, y)",
        "hour(at, 'Asia/Kolkata')",
        "seconds_between('2024-01-01', at)",
        "trim(name)",
        "sha256(lower(name))",
        "cosine(v, v)",
        "geohash(x, null, 5)",
    ];
    let rng = &mut fastrand::Rng::with_seed(3);
    let point = |n| {
        format!(
            "{n},{},{},{},\"\tNo {n} \",\"[{},2]\"",
            rng.f64() * 80.0,
            rng.f64() * 9.0,
            instant(n * 9973),
            rng.f64()
        )
    };
    let types = r#"{ n = "int", x = "float", y = "float", at = "timestamp", name = "string", v = "float[]" }"#;
    let derive: String =
        calls.iter().enumerate().map(|(at, call)| format!("derive.f{at} = \"{call}\"\n")).collect();
    let names: Vec<_> = (0..calls.len()).map(|at| format!("f{at}")).collect();
    let sandbox = Sandbox::new(&format!("[files.points]\nsource = 'p.csv'\ncolumns = {types}\n[models.m]\nrequest = {types}\nfeatures = {names:?}\n{derive}"))
        .with("p.csv", csv_of("n,x,y,at,name,v", 500, point));
    sandbox.ok("dataset m p.csv -o derived.csv");
    let selected: Vec<_> =
        calls.iter().zip(&names).map(|(call, name)| format!("{call} AS {name}")).collect();
    let finished = finish(
        sandbox
            .command("sql -o selected.csv")
            .arg(format!("SELECT {} FROM points", selected.join(", "))),
    );
    assert_eq!(finished.code, Some(0), "{}", finished.stderr);
    names.iter().for_each(|name| {
        assert_eq!(sandbox.column("selected.csv", name), sandbox.column("derived.csv", name))
    });
    assert_eq!(sandbox.column("selected.csv", "f5")[3], "No 3");
}

#[test]
fn a_users_transform_is_callable_and_its_error_is_shown() {
    let sandbox = project("[transforms]\necho = 'echo.wasm'\n").with("echo.wasm", guest("echo"));
    assert_eq!(
        rows(
            &sandbox,
            "SELECT LONGER(country, 'a'), answer(), repeat(country, 2) FROM orders LIMIT 1",
            ""
        ),
        json!([["fr", 42, "frfr"]])
    );
    sandbox.fails("sql 'SELECT geohash(1, 2, 99)'", &["geohash", "99"]);
    sandbox.fails(
        "sql 'SELECT haversine_km(country) FROM orders'",
        &["`haversine_km` can't take", "lat1"],
    );
}

#[test]
fn a_mistake_of_type_names_our_types() {
    let sandbox = project("");
    let refusal =
        sandbox.fails("sql 'SELECT sum(country) FROM orders'", &["`sum` can't take (string)"]);
    assert_eq!(refusal.trim_end().lines().count(), 1, "{refusal}");
    sandbox.fails("sql 'SELECT * FROM orders WHERE at > 5'", &["timestamp > int"]);
}

#[test]
fn a_query_sees_a_table_as_lookups_do() {
    let sandbox = project(
        r#"
[tables.events]
source = "orders.csv"
keys = { user = "int" }
time = "at"
id = "country"
where = "amount > 1"
columns = { amount = "float", country = "string" }
derive.double = "2 * amount"
"#,
    )
    .with(
        "more.csv",
        "user,at,amount,country\n1,2024-01-10T12:00:00Z,11,fr\n0,2024-01-01T01:00:00Z,3,es\n",
    );
    sandbox.ok("publish");
    sandbox.ok("push events more.csv");
    assert_eq!(
        rows(&sandbox, "SELECT e.user, double FROM events e", ""),
        json!([[0, 6.0], [1, 22.0], [1, 40.0], [2, 14.0]])
    );
    // Those pushes arrived today, and until then the row that one of them revised held.
    let earlier = rows(&sandbox, "SELECT double FROM events", "--as-of 2024-03-01");
    assert_eq!(earlier, json!([[21.0], [14.0]]));
}

#[test]
fn exploring_prints_writes_and_reads_typed_files_whole() {
    let sandbox = project("[files.typed]\nsource = 'typed.parquet'\n");
    sandbox.ok("sql 'SELECT value AS \"Number\", value % 2 = 0 AS even FROM generate_series(1, 250)' -o typed.parquet");
    assert_eq!(
        rows(&sandbox, "SELECT count(*), sum(Number) FILTER (WHERE even) FROM typed", ""),
        json!([[250, 15750]])
    );
    let shown = sandbox.ok("sql 'SELECT * FROM typed'");
    assert!(
        shown.starts_with("Number  even\n1       false\n") && shown.contains("first 100 rows"),
        "{shown}"
    );
    assert_eq!(rows(&sandbox, "SELECT * FROM typed", "").as_array().unwrap().len(), 250);
    assert_eq!(rows(&sandbox, "SELECT * FROM typed WHERE false", ""), json!([]));
    assert_eq!(rows(&sandbox, "SELECT now() > at, at - at FROM orders LIMIT 1", "")[0][0], true);
    for statement in [
        "DROP TABLE orders",
        "COPY orders TO \"x.csv\"",
        "SELECT 1; SELECT 2",
        "CREATE VIEW v AS SELECT 1",
    ] {
        sandbox.fails(&format!("sql '{statement}'"), &[]);
    }
    sandbox.fails("sql 'SELECT * FROM orders TABLESAMPLE (10 PERCENT)'", &["can't sample"]);
    sandbox.fails("sql 'SELECT * INTO copied FROM orders'", &["not supported"]);
}

#[test]
fn exploring_shows_every_digit_of_a_long_number() {
    let long = "CAST('1234567890123456789' AS DECIMAL(38, 0))";
    let query = format!(
        "SELECT {long}, {long} * CAST(100 AS DECIMAL(3, 0)), CAST({long} AS DECIMAL(30, 1)) AS c"
    );
    assert_eq!(
        rows(&project(""), &query, ""),
        json!([[1234567890123456789i64, "123456789012345678900", "1234567890123456789.0"]])
    );
}

#[test]
fn arithmetic_on_ints_is_exact_or_an_error() {
    let (sandbox, from) = (project(""), "FROM (VALUES (3000000000), (4000000000)) t(c)");
    for overflow in ["c * c", "c + 9223372036854775800", "-9223372036854775800 - c"] {
        sandbox.fails(&format!("sql 'SELECT {overflow} {from}'"), &["overflows a 64-bit int"]);
    }
    let grouped = format!(
        "SELECT c + 1, sum(c * 2) - 1, sum(c - 1) OVER (ORDER BY c + 1) {from} GROUP BY c + 1, c ORDER BY c + 1 LIMIT 3 - 2"
    );
    let first = [3_000_000_001_i64, 5_999_999_999, 2_999_999_999];
    assert_eq!(rows(&sandbox, &grouped, ""), json!([first]));
    let unreached = format!("SELECT CASE WHEN c < 3000000001 THEN c * c END {from} ORDER BY c");
    assert_eq!(rows(&sandbox, &unreached, ""), json!([[9_000_000_000_000_000_000_i64], [null]]));
}

#[test]
fn a_join_too_large_for_memory_spills() {
    let rows = rows(
        &project(""),
        "SELECT count(*) FROM (SELECT value AS k, repeat('x', 1000 + value % 2) AS pad FROM range(90000)) a \
         JOIN (SELECT value AS k, repeat('x', 1000) AS pad FROM range(90000)) b ON a.k = b.k WHERE a.pad <= b.pad",
        "--memory 100MB",
    );
    assert_eq!(rows, json!([[45_000]]));
}

#[test]
fn a_wrong_query_is_refused_with_its_cause() {
    let cases: [(&str, &[&str]); 16] = [
        ("sql = 'SELEC 1'", &["can't be read", "skewless.toml:"]),
        ("sql = 'SELECT * FROM order'", &["`order`", "orders"]),
        ("sql = \"SELECT * FROM 'orders.csv'\"", &["orders.csv", "files"]),
        ("sql = 'SELECT amout AS k FROM orders'", &["amout", "amount"]),
        ("sql = 'SELECT 1 AS key'", &["the query's result", "no column `k`"]),
        ("sql = 'SELECT * FROM t'", &["cycle", "`t` -> `t`"]),
        ("sql = 'SELECT 1 AS k WHERE (SELECT random()) > 0'", &["`random()`"]),
        ("sql = 'SELECT 1 AS k FROM orders WHERE at < now()'", &["`now()`", "$as_of"]),
        ("sql = 'SELECT $n AS k'", &["`$n`", "no value"]),
        ("sql = \"SELECT '$n' AS k\"\nparams = { n = 1 }", &["never uses", "`n`"]),
        ("sql = 'SELECT $as_of AS k'", &["needs `every`"]),
        ("sql = 'SELECT 1 AS k'\nevery = '1d'", &["never uses `$as_of`"]),
        ("sql = 'SELECT 1 AS k'\nsource = 'orders.csv'", &["`source` and `sql`"]),
        ("sql_file = 'absent.sql'", &["absent.sql"]),
        ("sql = 'SELECT amount AS k FROM orders'", &["the query's result, row 1", "10.5"]),
        ("sql = 'SELECT 1 / (o.user - 1) AS k FROM orders o'", &["table `t`", "ivide by zero"]),
    ];
    for (settings, words) in cases {
        project(&format!("[tables.t]\nkeys = {{ k = 'int' }}\n{settings}\n")).fails("check", words);
    }
    project("[files.bare]\nsource = 'orders.csv'\n")
        .fails("sql 'SELECT * FROM bare'", &["columns = {", "`amount`"]);
}
