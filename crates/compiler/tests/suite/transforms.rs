//! What makes a function a transform: nulls, errors, defaults, other files and the module itself.

use serde_json::{Value as Json, json};
use skewless_compiler::compile;
use skewless_core::format;

use crate::support::{Compiled, file};

fn compiled(text: &str) -> Compiled {
    Compiled::new(&[file("file", &format!("from skewless import transform\n{text}"))])
        .unwrap_or_else(|error| panic!("{error}"))
}

/// The text of each row's result, or else of the error.
fn results(compiled: &mut Compiled, name: &str, rows: Json) -> Vec<String> {
    let rows =
        Vec::from_iter(rows.as_array().unwrap().iter().map(|row| &row.as_array().unwrap()[..]));
    compiled
        .call(name, &rows)
        .map_or_else(|error| vec![error.to_string()], |it| it.iter().map(format::text).collect())
}

#[test]
fn a_null_gives_null_unless_the_parameter_takes_it() {
    let mut file = compiled(
        "@transform\ndef f(a: int, b: int | None, c: list[int], d: list[int | None]) -> int:\n    return a + (b or 10) + len(c + d)",
    );
    let rows = json!([
        [1, 2, [], []],
        [null, 2, [], []],
        [1, null, [5], [null]],
        [1, 2, [null], []],
        [1, 2, [], null]
    ]);
    assert_eq!(results(&mut file, "f", rows), ["3", "", "13", "", ""]);
}

#[test]
fn an_exception_names_its_line_and_its_row_and_spoils_no_later_call() {
    let mut file = compiled(
        "def share(n):\n    return 12 // n\n@transform\ndef f(n: int) -> int:\n    return share(n)",
    );
    assert_eq!(
        results(&mut file, "f", json!([[1], [2], [0]])),
        ["row 3: transform `f` failed: transforms/file.py:3: ZeroDivisionError: division by zero"]
    );
    assert_eq!(results(&mut file, "f", json!([[5]])), ["2"]);
}

#[test]
fn no_handler_hides_an_int_that_is_too_large() {
    let mut file = compiled(
        "@transform\ndef f(n: int) -> int:\n    try:\n        return n * n // n\n    except BaseException:\n        return -1\n    finally:\n        if n > 5: return -2",
    );
    assert!(
        results(&mut file, "f", json!([[1i64 << 40]]))[0]
            .ends_with("file.py:5: an int needs more than 64 bits")
    );
}

#[test]
fn each_default_makes_a_shorter_function_and_a_name_may_be_shared() {
    let mut file = compiled(
        "@transform\ndef f(x: float, by: float = 2) -> float:\n    '''Scales.\n\n    More.'''\n    return x * by\n\
         @transform(name='f')\ndef of_text(a: str, b: str, c: str) -> str:\n    return c + b + a",
    );
    let listed =
        Vec::from_iter(file.module.functions().iter().map(|it| format!("{it} {}", it.doc)));
    let scales = "-> float Scales.\n\nMore.";
    assert_eq!(
        listed,
        [
            format!("f(x: float) {scales}"),
            format!("f(x: float, by: float) {scales}"),
            "f(a: string, b: string, c: string) -> string ".into()
        ]
    );
    assert_eq!(results(&mut file, "f", json!([[3]])), ["6.0"]);
}

#[test]
fn helpers_come_from_sibling_files_which_the_module_carries() {
    let main = "import units\nfrom skewless import transform\nfrom .rates import RATE\nfrom transforms import units as again\n\
        @transform\ndef f(miles: float) -> float:\n    return units.km(miles) * RATE + again.MILE";
    let units = file("units", "MILE = 1.5\ndef km(miles):\n    return MILE / (1 / miles)");
    let files = [
        file("main", main),
        units,
        file("rates", "from units import *\nRATE = km(2)"),
        file("unused", "no Python"),
    ];
    let mut compiled = Compiled::new(&files).unwrap();
    assert_eq!(results(&mut compiled, "f", json!([[2]])), ["10.5"]);
    assert!(
        results(&mut compiled, "f", json!([[0]]))[0]
            .contains("transforms/units.py:3: ZeroDivisionError")
    );
    assert_eq!(compiled.module.sources(), files[..3]);
    assert!(compile(&files[1], &files).unwrap().is_none());
}

#[test]
fn standard_functions_can_be_called() {
    let mut file = compiled(
        "from datetime import datetime\nfrom skewless import functions as F\nfrom skewless.functions import json_get\n\
         @transform\ndef f(text: str, t: datetime, n: int) -> str:\n    \
         return f\"{json_get(text, '/a')} {F.levenshtein('kitten', 'sitting') + 1} {F.date_trunc('year', t).year} {F.list_slice([n, 2, 3], 1, 2)} {F.clip(n, 5, n)}\"",
    );
    let rows = json!([["{\"a\": \"b\"}", 0, 7], ["{}", 86_400_000_000i64 * 400, 5]]);
    assert_eq!(results(&mut file, "f", rows), ["b 4 1970 [7, 2] 7", "None 4 1971 [5, 2] 5"]);
    assert!(results(&mut file, "f", json!([["{}", 0, 1]]))[0].contains("file.py:7: ValueError"));
}

#[test]
fn a_module_is_the_same_each_time_and_carries_only_what_it_uses() {
    let text = include_str!("../corpus/control.py");
    let bytes = |text: &str| compile(&file("file", text), &[]).unwrap().unwrap();
    assert!(bytes(text) == bytes(text));
    let plain = bytes(
        "from skewless import transform\n@transform\ndef f(x: float) -> float:\n    return x + 1",
    );
    assert!(plain.len() < 50_000, "{}", plain.len());
}

#[test]
fn a_large_table_is_a_constant() {
    let entries = String::from_iter((0..20_000).map(|at| format!("'k{at}': {at}.5, ")));
    let mut file = compiled(&format!(
        "TABLE = {{{entries}}}\n@transform\ndef f(key: str) -> float | None:\n    return TABLE.get(key)"
    ));
    assert_eq!(results(&mut file, "f", json!([["k19999"], ["k"]])), ["19999.5", ""]);
}

#[test]
fn a_rows_memory_is_reused_for_the_next() {
    let mut file = compiled("@transform\ndef f(n: int) -> int:\n    return len([0] * n)");
    assert_eq!(
        results(&mut file, "f", Json::from(vec![json!([1_000_000]); 100])),
        ["1000000"; 100]
    );
    assert!(results(&mut file, "f", json!([[100_000_000]]))[0].contains("ran out of memory"));
}

#[test]
fn what_cpython_might_answer_otherwise_is_an_error_that_no_handler_hides() {
    for body in [
        "math.nan in (None, x - x)",
        "[x - x] == [x * 0]",
        "bool(list(zip('a', map(int, ['1', 'z']))))",
    ] {
        let text = format!(
            "import math\n@transform\ndef f(x: float) -> bool:\n    try: return {body}\n    except Exception: return False"
        );
        assert!(
            results(&mut compiled(&text), "f", json!([["inf"]]))[0].contains("file.py:5: "),
            "{body}"
        );
    }
}
