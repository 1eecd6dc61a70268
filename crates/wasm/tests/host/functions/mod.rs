//! The standard functions, against values from elsewhere.

mod geo;
mod list;
mod math;
mod text;
mod time;

use skewless_core::{Column, Type};
use skewless_wasm::standard_modules;

use crate::support::{Caller, Time, one};

/// A value that every parameter of this type and name accepts.
fn sample(ty: Type, parameter: &str) -> Column {
    match ty {
        Type::Bool => one(true),
        Type::Int if parameter == "group" => one(0),
        Type::Int => one(1),
        Type::Float if parameter == "lat2" => one(4.0),
        Type::Float => one(1.0),
        Type::String if parameter == "options" => one("i"),
        Type::String if parameter == "escape" => one("!"),
        Type::String if matches!(parameter, "separator" | "from") => one("1"),
        Type::String if parameter == "part" => one("day"),
        Type::String if parameter == "zone" => one("UTC"),
        Type::String if parameter == "pointer" => one("/0"),
        Type::String => one("[1]"),
        Type::Timestamp => one(Time(0)),
        Type::FloatList => one(vec![1.0]),
        Type::IntList => one(vec![1]),
        Type::StringList => one(vec!["[1]"]),
    }
}

#[test]
fn every_function_is_pure_and_gives_null_for_a_null_argument() {
    for module in standard_modules() {
        let mut caller = Caller::new(module);
        for function in module.functions() {
            let samples = function.parameters.iter().map(|p| sample(p.ty, &p.name));
            let samples: Vec<_> = samples.collect();
            for index in 0..samples.len() {
                let mut args = samples.clone();
                args[index].push_null();
                let results = caller.call(&function.name, &args).unwrap();
                assert_eq!(results.valid(), [true, false], "{function}");
                caller.check_pure(&function.name, &args).unwrap();
            }
        }
    }
}
