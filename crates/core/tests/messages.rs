//! Messages about definitions speak in the terms that the user wrote them in.

use skewless_core::defs::Definitions;
use skewless_core::plan::{Exports, Shape, TablePlan};
use skewless_core::{Parameter, Signature, Type};

const TABLE: &str = r#"
[tables.t]
keys = { k = "int" }
time = "at"
columns = { lat = "float", n = "int", s = "string", ok = "bool", "a, (b):c" = "int" }
derive = { twice = "n + n" }
"#;

/// `hash` is that of the module which holds the function `f`.
fn shape(settings: &str, hash: &str) -> Shape {
    let parameters = vec![Parameter { name: "x".into(), ty: Type::Float }];
    let functions =
        vec![Signature { name: "f".into(), parameters, returns: Type::Float, doc: String::new() }];
    let exports = [Exports { module: "m".into(), hash: Some(hash.into()), functions }];
    let definitions = Definitions::parse(&format!("{TABLE}{settings}")).unwrap();
    Shape::clone(&TablePlan::compile(&definitions, "t", &exports).unwrap().shape)
}

fn filtered(condition: &str) -> Shape {
    shape(&format!("where = {condition:?}"), "1")
}

#[test]
fn a_stored_where_is_shown_as_it_was_written() {
    let as_written = [
        "lat <= 90",
        "lat > -0.5",
        "ok",
        "n > 2.0",
        "n / 2 < lat * (lat - 1)",
        "n - (n - 1) = -n",
        "(ok or n <> 1) and not (s = 'it''s:int, #1); x')",
        "ok = (n > 1) or s is not null and lat is null",
        "coalesce(n, null, 0) >= 0",
        "f(n) > f(1.5)",
        "\"a, (b):c\" = 1",
        "at < '2024-03-01T00:00:00Z'",
    ];
    let written_out = [("twice * twice > 4", "(n + n) * (n + n) > 4")];
    for (written, shown) in as_written.map(|text| (text, text)).into_iter().chain(written_out) {
        assert_eq!(
            shape("", "1").same_rows(&filtered(written)).unwrap_err(),
            format!("its `where` is `{shown}`, and the model was fitted without one")
        );
    }
}

#[test]
fn the_stored_spelling_of_a_where_stays() {
    assert_eq!(filtered("lat <= 90").filter.unwrap(), "<=(lat:float, '90.0':float)");
}

#[test]
fn a_changed_setting_is_shown_beside_the_fitted_one() {
    let change = |fitted, now| shape(fitted, "1").same_rows(&shape(now, "2")).unwrap_err();
    assert_eq!(change("delay = '1h'", ""), "it has no `delay`, and the model was fitted with `1h`");
    assert_eq!(
        change("where = 'n > 1'", "where = 'n > 2'"),
        "its `where` is `n > 2`, and the model was fitted with `n > 1`"
    );
    assert_eq!(
        change("where = 'f(lat) > 1'", "where = 'f(lat) > 1'"),
        "its `where` reads a column or calls a transform that has changed"
    );
}

#[test]
fn a_value_of_the_wrong_kind_is_refused_in_the_terms_of_toml() {
    for (text, message) in [
        ("history = 's3://b'", "this must be a table, not the string \"s3://b\""),
        ("tables = 3", "this must be a table, not `3`"),
        ("tables.t.windows.w = []", "this must be a table, not a list"),
        (
            "tables.t.time = ['a']",
            "this must be a column's name, or a table with `name` and `renamed_from`, not a list",
        ),
        (
            "tables.t.keys.k = 1",
            "this must be a type such as \"float\", or a table with `type`, not `1`",
        ),
        ("tables.t.csv.header = 0", "this must be a whole number, from 1 up, not `0`"),
        ("tables.t.windows.w.limit = -1", "this must be a whole number, from 0 up, not `-1`"),
        ("models.m.features = 'a'", "this must be a list, not the string \"a\""),
        ("models.m.holdout = true", "this must be a number, not `true`"),
        ("models.m.now = 1.5", "this must be true or false, not `1.5`"),
        ("models.m.epoch = 'sec'", "unknown value `sec`"),
        ("models.m.epoch = 1", "this must be a string"),
        ("transforms.t = {}", "this must be a path, as a string, not a table"),
    ] {
        assert_eq!(Definitions::parse(text).unwrap_err().message(), message, "{text}");
    }
}

#[test]
fn a_mistake_beside_a_password_does_not_print_it() {
    for line in [
        "connection = 'postgres://u:hunter2@db'",
        "connection = { driver = 1, password = 'hunter2' }",
        "conection = 'postgres://u:hunter2@db",
        "connection = 'host=db password=hunter2'",
    ] {
        let error = Definitions::parse(&format!("[tables.t]\nkeys = {{ k = 'int' }}\n{line}"))
            .err()
            .unwrap()
            .to_string();
        assert!(error.contains(":3:") && !error.contains("hunter2"), "{error}");
    }
}

#[test]
fn a_list_of_numbers_and_strings_has_no_type() {
    let ty = |list: &str| {
        skewless_core::defs::literal(&list.parse().unwrap(), None).map(|it| it.ty()).ok()
    };
    assert_eq!(
        ["[1, 2]", "[1, 0.5]", "['a']"].map(ty),
        [Type::IntList, Type::FloatList, Type::StringList].map(Some)
    );
    assert_eq!(["[1, '2']", "['a', 1]", "[0.5, 'a']"].map(ty), [None; 3]);
}

#[test]
fn a_value_that_must_be_a_table_comes_with_an_example() {
    for (text, example) in [
        ("models.m.lookups.u = 'users'", r#"{ table = "users" }"#),
        ("tables.t.keys = ['id']", r#"{ user_id = "int" }"#),
        ("tables.t.windows.w = []", r#"{ count = "*", over = "7d" }"#),
        ("history = 's3://b'", r#"{ url = "s3://bucket/folder" }"#),
        ("tables = 3", "{ name = value }"),
    ] {
        let error = Definitions::parse(text).unwrap_err().to_string();
        assert!(error.ends_with(example), "{error}");
    }
}
