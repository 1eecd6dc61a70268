//! Finds exact numbers that became floats too large to tell neighbours apart, as long IDs would.

use arrow_schema::DataType;
use skewless_core::convert::LARGEST_EXACT;
use skewless_core::{Column, Type, Value};

/// The first row of `column`, which was read from values of type `stored`, that may have lost digits.
pub fn first_rounded(stored: &DataType, column: &Column) -> Option<usize> {
    let has_floats = matches!(column.ty(), Type::Float | Type::FloatList);
    (has_floats && is_exact(stored)).then(|| column.iter().position(is_ambiguous))?
}

fn is_exact(stored: &DataType) -> bool {
    use DataType::*;
    match stored {
        List(item) | LargeList(item) | FixedSizeList(item, _) => is_exact(item.data_type()),
        Dictionary(_, values) => is_exact(values),
        _ => stored.is_decimal() || stored.is_integer(),
    }
}

pub fn is_ambiguous(value: Value<'_>) -> bool {
    match value {
        Value::Float(x) => x.is_finite() && x.abs() >= LARGEST_EXACT,
        Value::List(list) => list.iter().any(is_ambiguous),
        _ => false,
    }
}
