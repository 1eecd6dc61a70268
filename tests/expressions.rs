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

#[test]
fn a_branch_fails_only_the_rows_that_take_it() {
    for (expression, expected) in [
        ("coalesce(\"odd name\", user::int)", ["1", "2", "3"]),
        ("n < 100 or user::int > 0", ["true", "true", ""]),
        ("n > 100 and geohash(99, 0, 1) = user and n is not null", ["false", "false", "error"]),
        ("if(user = 'c', regexp_extract(user, '('), 'fine')", ["fine"; 3]),
        (
            "case when n = 7 then 0 else 9223372036854775807 + n end",
            ["0", "9223372036854775805", ""],
        ),
    ] {
        let sandbox = project(expression);
        if expected[2] == "error" {
            sandbox.fails("dataset m rows.csv -o out.csv", &["row 3", "geohash"]);
            continue;
        }
        sandbox.ok("dataset m rows.csv -o out.csv");
        assert_eq!(sandbox.column("out.csv", "r"), expected, "{expression}");
    }
}

#[test]
fn a_pattern_that_would_backtrack_for_ever_is_answered() {
    let sandbox = Sandbox::empty().with("rows.csv", format!("s\n{}!\n", "a".repeat(50_000)));
    let mut command = sandbox.command("transform run --json");
    let finished =
        crate::support::finish(command.args(["regexp_matches(s, '^(a+)+$')", "rows.csv"]));
    assert!(finished.stdout.contains("false"), "{}", finished.stderr);
}

#[test]
fn a_bundle_carries_only_the_modules_that_it_calls() {
    let definitions = "[models.m]\nrequest = { s = 'string' }\nlabel = 'y'\nfeatures = ['r']\n\
        derive.r = \"case when s like 'a%' then length(s) % 2 end\"\nderive.unused = \"regexp_matches(s, 'a')\"";
    let sandbox = Sandbox::new(definitions).with("rows.csv", "s,y\na,1\nb,2\nab,3\n");
    sandbox.ok("fit m rows.csv -o m.skw");
    let zip = zip::ZipArchive::new(std::fs::File::open(sandbox.path("m.skw")).unwrap()).unwrap();
    assert_eq!(
        Vec::from_iter(zip.file_names().flatten().filter(|name| name.ends_with(".wasm"))),
        ["standard/text.wasm"]
    );
}

#[test]
fn empty_text_works_or_is_refused() {
    for expression in [
        "user = ''",
        "coalesce(user, '') <> 'a'",
        "length(coalesce(user, ''))",
        "'x' || if(ok, user, '')",
    ] {
        project(expression).fails("check", &["empty text is null"]);
    }
    for (expression, expected) in [
        ("coalesce(user, '') || '!'", ["a!", "b!", "!"]),
        ("'x' || if(ok, '!', '')", ["x!", "x", "x"]),
        ("replace('a-b', '-', user)", ["aab", "abb", ""]),
        ("nullif(user, '')", ["a", "b", ""]),
        ("size(coalesce(if(ok, [user]::string[], null), []))", ["1", "0", "0"]),
        ("(date - date '2024-03-01 10:00') is null", ["false", "false", "true"]),
    ] {
        let sandbox = project(expression);
        sandbox.ok("dataset m rows.csv -o out.csv");
        assert_eq!(sandbox.column("out.csv", "r"), expected, "{expression}");
    }
}
