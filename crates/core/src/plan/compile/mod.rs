//! Compiles definitions to plans.
//!
//! `model`, `table` and `standalone` say what to compile. The `builder` resolves their names, and
//! adds to a `draft` of the plan through `operators` and `joins`.

mod builder;
mod draft;
mod expression;
mod joins;
mod model;
mod operators;
mod standalone;
mod subject;
mod table;
mod table_settings;
