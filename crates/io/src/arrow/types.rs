//! Which of our types holds the values of an Arrow type.

use arrow_schema::{DataType, Field};
use skewless_core::Type;

use super::extension::{UUID, is_understood};

/// The type that holds an Arrow type's values, if there is one.
pub fn natural_type(given: &DataType) -> Option<Type> {
    use DataType::*;
    match given {
        Boolean => Some(Type::Bool),
        Utf8 | LargeUtf8 | Utf8View => Some(Type::String),
        Timestamp(..) | Date32 | Date64 => Some(Type::Timestamp),
        Duration(_) => Some(Type::Float),
        Dictionary(_, values) => natural_type(values),
        RunEndEncoded(_, values) => natural_type(values.data_type()),
        List(item) | LargeList(item) | FixedSizeList(item, _) => {
            natural_type(item.data_type())?.list()
        }
        // A float would merge long IDs. One that no int holds is refused as it is read.
        Decimal32(_, ..=0) | Decimal64(_, ..=0) | Decimal128(_, ..=0) | Decimal256(_, ..=0) => {
            Some(Type::Int)
        }
        _ if given.is_integer() => Some(Type::Int),
        _ => given.is_numeric().then_some(Type::Float),
    }
}

/// The type that holds a stored column's values, if there is one.
pub fn stored_type(column: &Field) -> Option<Type> {
    match column.extension_type_name() {
        Some(UUID) => Some(Type::String),
        _ => natural_type(column.data_type()).filter(|_| is_understood(column)),
    }
}

/// What messages call the values of an Arrow type: "ints", "lists of bools".
pub fn describe_type(given: &DataType) -> String {
    use DataType::*;
    match given {
        List(item)
        | LargeList(item)
        | FixedSizeList(item, _)
        | ListView(item)
        | LargeListView(item) => {
            return format!("lists of {}", describe_type(item.data_type()));
        }
        Dictionary(_, values) => return describe_type(values),
        RunEndEncoded(_, values) => return describe_type(values.data_type()),
        Null => "nulls",
        Boolean => "bools",
        Utf8 | LargeUtf8 | Utf8View => "strings",
        Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => "bytes",
        Timestamp(..) => "timestamps",
        Date32 | Date64 => "dates",
        Time32(_) | Time64(_) => "times of day",
        Duration(_) => "durations",
        Interval(_) => "intervals",
        Struct(_) => "structs",
        Map(..) => "maps",
        Union(..) => "unions",
        _ if given.is_integer() => "ints",
        _ if given.is_floating() => "floats",
        _ => "decimals",
    }
    .into()
}
