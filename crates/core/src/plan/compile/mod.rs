//! Compiles definitions to plans.
//!
//! `model`, `table` and `standalone` say what to compile. The `builder` resolves their names, and
//! adds to a `draft` of the plan through `forms` and `joins`. The `parser` reads expressions.

mod builder;
mod draft;
mod expression;
mod forms;
mod intervals;
mod joins;
mod model;
mod operators;
mod parser;
mod recipe;
mod standalone;
mod subject;
mod table;
mod table_settings;
mod tokens;
mod windows;

pub use model::Wanted;
