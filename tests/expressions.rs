//! What expressions compute, against values worked out by hand.

use crate::support::Sandbox;

const ROWS: &str = "\
n,x,user,date,ok,\"odd name\"
7,0.5,a,2024-03-01T10:00:00Z,true,1
-2,,b,2024-03-02,false,2
,-Infinity,,,,3
";

fn project(expression: &str) -> Sandbox {
    let request = "n = 'int', x = 'float', user = 'string', date = 'timestamp', ok = 'bool', 'odd name' = 'int'";
    Sandbox::new(&format!(
        "[models.m]\nrequest = {{ {request} }}\nderive.r = {expression:?}\nfeatures = ['r']"
    ))
    .with("rows.csv", ROWS)
}

#[test]
fn operators_follow_sql() {
    let examples = [
        ("1 + n * 2 - -3", ["18", "0", ""]),
        ("-(n + x)", ["-7.5", "", ""]),
        ("n / 2", ["3.5", "-1.0", ""]),
        ("1 / (n - 7)", ["", "-0.1111111111111111", ""]),
        ("x - x", ["0.0", "", ""]),
        ("x * 2", ["1.0", "", "-Infinity"]),
        ("n > x", ["true", "", ""]),
        ("user = 'a' or user >= 'c'", ["true", "false", ""]),
        ("date >= '2024-03-02'", ["false", "true", ""]),
        ("ok and null", ["", "false", ""]),
        ("ok OR null", ["true", "", ""]),
        ("not ok", ["false", "true", ""]),
        ("x is null", ["false", "true", "false"]),
        ("user is not null and n <> 7", ["false", "true", "false"]),
        ("coalesce(n, x, 0)", ["7.0", "-2.0", "-Infinity"]),
        ("COALESCE(user, 'it''s')", ["a", "b", "it's"]),
        (
            "\"odd name\" + 9007199254740992",
            ["9007199254740993", "9007199254740994", "9007199254740995"],
        ),
        ("-9223372036854775808", ["-9223372036854775808"; 3]),
        ("sqrt(abs(n) + 2)", ["3.0", "2.0", ""]),
        ("length(concat(trim(user), '!'))", ["2", "2", ""]),
    ];
    for (expression, expected) in examples {
        let sandbox = project(expression);
        sandbox.ok("dataset m rows.csv -o out.csv");
        assert_eq!(sandbox.column("out.csv", "r"), expected, "{expression}");
    }
}

#[test]
fn an_overflow_is_an_error_that_names_the_row() {
    let sandbox = project("(n - 7) * 9223372036854775807");
    sandbox.fails("dataset m rows.csv -o out.csv", &["rows.csv, row 2", "`r`", "overflows"]);
    sandbox.serve("").refuses("/features/m", ROWS, 422, &["row 2", "overflows"]);
}

#[test]
fn transform_run_prints_results_and_their_time() {
    let sandbox = Sandbox::empty()
        .with("rows.csv", "lat,lon,digits,v\n57.64911,10.40744,11,\"[1,2]\"\n,1,5,[]\n");
    let printed = sandbox.ok("transform run 'geohash(lat, lon, digits)' rows.csv");
    assert!(
        printed.contains("u4pruydqqvj")
            && printed.contains("null")
            && printed.contains("ns per row"),
        "{printed}"
    );
    assert_eq!(
        sandbox.json("transform run 'size(v) + abs(digits)' rows.csv")["results"],
        serde_json::json!([13, 5])
    );
    sandbox.fails("transform run 'geohash(lat, lon, lat)' rows.csv", &["row 1", "57.64911"]);
    sandbox.fails("transform run 'ln(latitude)' rows.csv", &["no column `latitude`"]);
}
