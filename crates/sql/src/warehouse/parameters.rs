//! Puts the values of a query's `$names` in their places.
//!
//! They are written as literals in the dialects that we know. Once anything is bound, Snowflake's
//! driver hides failed downloads and gives no count of rows, and no driver can bind after `INTERVAL`.

use arrow_array::ArrayRef;
use arrow_schema::DataType;
use datafusion::sql::sqlparser::tokenizer::Token;
use skewless_core::{Column, Type, Value, time};
use skewless_io::to_arrow;

use crate::text::{Cursor, Dialect};
use crate::{QueryText, Values};

pub(super) struct Filled {
    pub sql: String,
    /// The value of each `?`, where the dialect is unknown.
    pub bound: Vec<ArrayRef>,
}

impl Filled {
    pub fn plain(sql: String) -> Filled {
        Filled { sql, bound: Vec::new() }
    }

    pub fn new(text: &QueryText, values: &Values) -> Filled {
        Filled::overriding(text, values, |_| None)
    }

    /// Where `instead` gives some SQL for a token, that stands in its place.
    pub fn overriding(
        text: &QueryText,
        values: &Values,
        instead: impl Fn(Cursor<'_>) -> Option<String>,
    ) -> Filled {
        let (dialect, mut bound) = (text.dialect(), Vec::new());
        let mut write = |value: Value<'_>, ty: Type| match dialect {
            Dialect::Unknown => {
                bound.push(bindable(&Column::of(ty, [value])));
                "?".to_owned()
            }
            _ => literal(value, ty, dialect),
        };
        let sql = text.replaced(|place| {
            instead(place).or_else(|| {
                let column = values.get(place.parameter()?)?;
                Some(match (column.get(0), column.ty().item()) {
                    (Value::List(list), Some(ty)) if is_all_of_in(place) => {
                        list.iter().map(|item| write(item, ty)).collect::<Vec<_>>().join(", ")
                    }
                    // These two spell it `INTERVAL '3' DAY`.
                    (Value::Int(number), _)
                        if place.previous().is_any(&["interval"])
                            && matches!(dialect, Dialect::Postgres | Dialect::Snowflake) =>
                    {
                        format!("'{number}'")
                    }
                    (value, _) => write(value, column.ty()),
                })
            })
        });
        Filled { sql, bound }
    }
}

fn is_all_of_in(place: Cursor<'_>) -> bool {
    let (before, after) = (place.previous(), place.next());
    (before.token(), after.token()) == (&Token::LParen, &Token::RParen)
        && before.previous().is_any(&["in"])
}

fn literal(value: Value<'_>, ty: Type, dialect: Dialect) -> String {
    let name = |ty: Type| match (ty, dialect) {
        (Type::Int, _) => "BIGINT",
        (Type::Float, Dialect::BigQuery) => "FLOAT64",
        (Type::Float, _) => "DOUBLE PRECISION",
        _ => "TEXT",
    };
    match value {
        Value::Null => "NULL".into(),
        Value::Bool(x) => x.to_string(),
        // Bare, it would have 32 bits there.
        Value::Int(x) if dialect == Dialect::Postgres => format!("CAST({x} AS {})", name(ty)),
        Value::Int(x) if x < 0 => format!("({x})"),
        Value::Int(x) => x.to_string(),
        Value::Float(x) => format!("CAST('{x:?}' AS {})", name(ty)),
        Value::String(text) => quoted(text, dialect),
        Value::Timestamp(micros) => match dialect {
            Dialect::Snowflake => format!("TO_TIMESTAMP_LTZ({micros}, 6)"),
            Dialect::BigQuery => format!("TIMESTAMP '{}'", time::display(micros)),
            _ => format!("TIMESTAMPTZ '{}'", time::display(micros)),
        },
        Value::List(list) => {
            let item = ty.item().expect("a list has items");
            let items: Vec<_> = list.iter().map(|value| literal(value, item, dialect)).collect();
            match dialect {
                // Without the brackets, it would take no subscript.
                Dialect::Postgres => {
                    format!("(ARRAY[{}]::{}[])", items.join(", "), name(item))
                }
                _ => format!("[{}]", items.join(", ")),
            }
        }
    }
}

/// Whatever could end a string or a comment is spelt in hex, which all three dialects read alike.
fn quoted(text: &str, dialect: Dialect) -> String {
    let escape = |character: char| match character {
        _ if !character.is_ascii() || character.is_ascii_alphanumeric() => character.to_string(),
        ' ' | '_' | '-' | '.' | ':' | '@' => character.to_string(),
        _ => format!("\\x{:02x}", u32::from(character)),
    };
    let prefix = if dialect == Dialect::Postgres { "E" } else { "" };
    format!("{prefix}'{}'", text.chars().map(escape).collect::<String>())
}

/// With 32-bit offsets, which all drivers take.
fn bindable(value: &Column) -> ArrayRef {
    fn narrow(wide: &DataType) -> DataType {
        match wide {
            DataType::LargeUtf8 => DataType::Utf8,
            DataType::LargeList(item) => DataType::new_list(narrow(item.data_type()), true),
            other => other.clone(),
        }
    }
    let array = to_arrow(value);
    arrow_cast::cast(&array, &narrow(array.data_type())).expect("one value is small")
}
