//! Labels that come from later rows of a table.

use serde_json::json;

use crate::support::{Sandbox, csv_of, instant};

const PROJECT: &str = "
[tables.refunds]
source = 'refunds.csv'
keys = { order = 'int' }
time = 'at'
known = 'loaded'
columns = { amount = 'float' }

[models.m]
request = { order = 'int', t = 'timestamp', price = 'float' }
time = 't'
outcomes.refund = { table = 'refunds', within = '10d' }
derive.refunded = 'coalesce(refund.amount, 0)'
label = 'refunded'
features = ['price']
";

const REFUNDS: &str = "order,at,loaded,amount
1,2024-03-05,2024-06-01,5
1,2024-03-07,2024-03-07,7
2,2024-03-11,2024-03-11,11
3,2024-03-11T00:00:01Z,2024-03-12,12
4,2024-03-01,2024-03-01,1
5,2024-03-28,2024-03-28,28
9,2024-03-30,2024-03-30,30
";

fn project() -> Sandbox {
    let row =
        |order| format!("{},2024-03-{},1", order + 1, ["01", "01", "01", "01", "21", "20"][order]);
    Sandbox::new(PROJECT)
        .with("refunds.csv", REFUNDS)
        .with("rows.csv", csv_of("order,t,price", 6, row))
}

#[test]
fn an_outcome_is_the_first_row_within_its_time_whenever_that_was_known() {
    let sandbox = project();
    assert_eq!(sandbox.json("dataset m rows.csv -o out.csv")["immature"], 1);
    // The table's newest row is from before order 5's ten days are over.
    assert_eq!(sandbox.column("out.csv", "refunded"), ["5.0", "11.0", "0.0", "0.0", "", "0.0"]);
    sandbox.edit("skewless.toml", "'10d'", "'10d', inclusive = true");
    sandbox.ok("dataset m rows.csv -o out.csv");
    assert_eq!(sandbox.column("out.csv", "refunded")[3], "1.0");
}

#[test]
fn a_row_is_immature_until_its_tables_delay_has_passed_too() {
    let ago = |days: i64| jiff::Timestamp::now() - jiff::SignedDuration::from_hours(24 * days);
    let sandbox = project()
        .with("refunds.csv", format!("order,at,amount\n1,{},1\n", ago(0)))
        .with("rows.csv", format!("order,t,price\n2,{},1\n2,{},1\n", ago(14), ago(12)));
    sandbox.edit("skewless.toml", "known = 'loaded'", "delay = '3d'");
    sandbox.ok("dataset m rows.csv -o out.csv");
    assert_eq!(sandbox.column("out.csv", "refunded"), ["0.0", ""]);
}

#[test]
fn only_the_label_and_the_weight_may_look_ahead() {
    for (features, more) in [
        ("'refund.amount'", ""),
        ("'refunded'", ""),
        ("'leak'", "derive.leak = 'if(price > 0, price, refund.amount)'"),
        (
            "'again.amount'",
            "derive.k = 'refund.amount::int'\nlookups.again = { table = 'refunds', on = { order = 'k' } }",
        ),
    ] {
        let sandbox = project();
        sandbox.edit("skewless.toml", "['price']", &format!("[{features}]\n{more}"));
        sandbox.fails("check", &["reads the", "isn't known"]);
    }
}

#[test]
fn rows_at_their_own_time_need_inclusive_stated() {
    let sandbox = project()
        .with(
            "refunds.csv",
            csv_of("order,at,loaded,amount", 50, |it| {
                format!("{it},{0},{0},1", instant(it * 86_401))
            }),
        )
        .with(
            "rows.csv",
            csv_of("order,t,price", 30, |it| format!("{it},{},1", instant(it * 86_401))),
        );
    sandbox.fails("dataset m rows.csv -o out.csv", &["outcome `refund`", "inclusive"]);
    sandbox.edit("skewless.toml", "'10d'", "'10d', inclusive = false");
    // The rows' times have been cut to the second.
    sandbox.edit("refunds.csv", "Z,2024", ".345Z,2024");
    sandbox.ok("dataset m rows.csv -o out.csv");
    assert_eq!(sandbox.column("out.csv", "refunded"), ["0.0"; 30]);
}

#[test]
fn a_fitted_model_is_served_without_its_outcomes_table_or_key() {
    let refund = |it: usize| format!("{},{1},{1},9", 2 * it, instant(2 * it * 7_200 + 60));
    let sandbox =
        project().with("refunds.csv", csv_of("order,at,loaded,amount", 200, refund)).with(
            "rows.csv",
            csv_of("order,t,price", 400, |it| format!("{it},{},{}", instant(it * 7_200), it % 2)),
        );
    sandbox.edit(
        "skewless.toml",
        "label =",
        "derive.w = 'if(refund.at is null, 1, 2)'\nweight = 'w'\nlabel =",
    );
    let fitted = sandbox.json("fit m rows.csv");
    // The last refund is a minute after row 398, and ten days are 120 rows.
    assert_eq!((&fitted["rows"], &fitted["immature"]), (&json!(279), &json!(121)));
    std::fs::remove_file(sandbox.path("refunds.csv")).unwrap();
    let scores = sandbox.serve("").predictions("m", "price\n0\n1\n");
    assert!((scores[0] - 9.0).abs() < 0.1 && scores[1].abs() < 0.1, "{scores:?}");
}

#[test]
fn an_outcome_that_is_dated_the_same_day_is_not_lost_unsaid() {
    let sandbox =
        project().with("rows.csv", "order,t,price\n4,2024-03-01T09:00:00Z,1\n,2024-03-01,1\n");
    sandbox.fails("dataset m rows.csv -o out.csv", &["dated their own day", "inclusive"]);
    sandbox.edit("skewless.toml", "'10d'", "'10d', inclusive = true");
    sandbox.ok("dataset m rows.csv -o out.csv");
    // Nothing can be known of a row with no key.
    assert_eq!(sandbox.column("out.csv", "refunded"), ["1.0", ""]);
}

#[test]
fn a_table_with_retain_can_have_outcomes_and_a_snapshot_cannot() {
    let sandbox = project();
    sandbox.edit("skewless.toml", "known =", "retain = '36500d'\nttl = '30d'\nknown =");
    sandbox.ok("dataset m rows.csv -o out.csv");
    let snapshot = "[tables.s]\nsql = 'SELECT 1 AS \"order\", 1.0 AS amount WHERE $as_of IS NOT NULL'\nevery = '1d'\ndelay = '0s'\n\
        keys = { order = 'int' }\ncolumns = { amount = 'float' }\n";
    let with_window = format!("{snapshot}windows.w = {{ avg = 'amount', rows = 3 }}");
    Sandbox::new(&with_window).fails("check", &["snapshot table", "`rows`"]);
    Sandbox::new(&(snapshot.to_owned() + &PROJECT.replace("table = 'refunds'", "table = 's'")))
        .fails("check", &["snapshot table"]);
}

#[test]
fn a_row_that_is_dated_in_the_future_makes_no_label_mature() {
    let sandbox = project().with("refunds.csv", format!("{REFUNDS}8,2204-03-30,2204-03-30,1\n"));
    assert_eq!(sandbox.json("dataset m rows.csv -o out.csv")["immature"], 1);
}

#[test]
fn a_row_that_holds_an_erased_value_has_no_label() {
    let sandbox = project();
    sandbox.ok("erase order=2");
    sandbox.ok("dataset m rows.csv -o out.csv");
    assert_eq!(sandbox.column("out.csv", "refunded"), ["5.0", "", "0.0", "0.0", "", "0.0"]);
}

#[test]
fn rows_whose_outcomes_reach_the_holdout_are_purged() {
    const DAY: usize = 86_400;
    let days = |count| {
        csv_of("order,t,price", count, |it| format!("{it},{},{}", instant(it * DAY), it % 2))
    };
    let refund = |it: usize| format!("{},{1},{1},9", 2 * it, instant(2 * it * DAY + 60));
    let sandbox = project()
        .with("refunds.csv", csv_of("order,at,loaded,amount", 200, refund))
        .with("rows.csv", days(200))
        .with("few.csv", days(12))
        .with("keyless.csv", format!("t,price\n{},1\n", instant(0)));
    // Days 160 to 199 are held out, and the ten days of day 150 end on the first of them.
    let fitted = sandbox.json("fit m rows.csv");
    assert_eq!((&fitted["held_out"], &fitted["purged"]), (&json!(40), &json!(10)));
    assert!(sandbox.ok("inspect m").contains("trained on 150 rows"));
    sandbox.fails("fit m few.csv", &["reaches into the time that is held out"]);
    sandbox.fails("fit m keyless.csv", &["there is no column `order`"]);
}
