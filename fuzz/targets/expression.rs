#![no_main]

use std::sync::LazyLock;

use skewless_core::defs::Definitions;
use skewless_core::plan::{Plan, TablePlan};
use skewless_core::{Batch, Field, Type, convert};
use skewless_model::{Executor, Transforms};

static TRANSFORMS: LazyLock<Transforms> = LazyLock::new(Transforms::standard);

const FIELDS: [(&str, Type, [&str; 3]); 6] = [
    ("b", Type::Bool, ["true", "false", ""]),
    ("i", Type::Int, ["-9223372036854775808", "0", ""]),
    ("f", Type::Float, ["inf", "-0.0", ""]),
    ("s", Type::String, ["é", "UTC", ""]),
    ("t", Type::Timestamp, ["0001-01-01", "9999-12-30", ""]),
    ("l", Type::FloatList, ["[1, null]", "[]", ""]),
];

libfuzzer_sys::fuzz_target!(|text: &str| {
    let exports = TRANSFORMS.exports();
    if let Ok(definitions) = Definitions::parse(text) {
        definitions
            .tables
            .keys()
            .for_each(|table| drop(TablePlan::compile(&definitions, table, exports)));
        definitions
            .models
            .keys()
            .for_each(|model| drop(Plan::compile(&definitions, model, exports)));
    }
    let fields: Vec<_> = FIELDS.iter().map(|(name, ty, _)| Field::new(*name, *ty)).collect();
    let mut batch = Batch { rows: 3, ..Batch::for_fields(&fields) };
    for (column, (.., cells)) in batch.columns.iter_mut().zip(FIELDS) {
        cells.iter().for_each(|cell| convert::push_csv(column, cell).unwrap());
    }
    let Ok(plan) = Plan::of_expression(text, fields, exports) else { return };
    let executor = Executor::new(plan, &TRANSFORMS).unwrap();
    let mut run = executor.new_run();
    executor.start(&mut run, &batch, 0..3, None).unwrap();
    executor.advance(&mut run).ok();
});
