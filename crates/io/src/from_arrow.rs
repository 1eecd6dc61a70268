//! Arrow arrays into columns, through the one conversion.

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type};
use arrow_array::{Array, ArrayRef};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{DataType, TimeUnit};
use skewless_core::convert::{
    bare_date_error, check_not_bare_date, push_csv, push_digits, push_text, push_value,
};
use skewless_core::{Column, Error, Result, Type, Value, time};

#[derive(Clone, Copy)]
pub(crate) struct Dialect {
    pub is_csv: bool,
    pub takes_bare_dates: bool,
}

/// The type that holds an Arrow type's values, if there is one.
pub fn natural_type(given: &DataType) -> Option<Type> {
    use DataType::*;
    match given {
        Boolean => Some(Type::Bool),
        Utf8 | LargeUtf8 | Utf8View => Some(Type::String),
        Timestamp(..) | Date32 | Date64 => Some(Type::Timestamp),
        Dictionary(_, values) => natural_type(values),
        RunEndEncoded(_, values) => natural_type(values.data_type()),
        List(item) | LargeList(item) | FixedSizeList(item, _) => {
            natural_type(item.data_type())?.list()
        }
        _ if given.is_integer() => Some(Type::Int),
        _ => given.is_numeric().then_some(Type::Float),
    }
}

/// An array of typed values, converted to one of our types.
pub fn to_column(array: &dyn Array, ty: Type) -> Result<Column> {
    let mut column = Column::new(ty);
    append(&mut column, array, Dialect { is_csv: false, takes_bare_dates: true }).map(|()| column)
}

/// Converts an array onto the end of a column. Errors name the array's row.
pub(crate) fn append(column: &mut Column, array: &dyn Array, dialect: Dialect) -> Result<()> {
    use DataType::*;
    let (ty, rows) = (column.ty(), 0..array.len());
    match array.data_type() {
        _ if array.logical_null_count() == array.len() => rows.for_each(|_| column.push_null()),
        Float64 if ty == Type::Float => {
            let values = array.as_primitive::<Float64Type>();
            column.extend_floats(rows.map(|row| (values.value(row), values.is_valid(row))));
        }
        Int64 if ty == Type::Int => {
            let values = array.as_primitive::<Int64Type>();
            column.extend_ints(rows.map(|row| (values.value(row), values.is_valid(row))));
        }
        Boolean => each(column, array.as_boolean(), |to, x| push_value(to, Value::Bool(x)))?,
        Int64 => {
            each(column, array.as_primitive::<Int64Type>(), |to, x| push_value(to, Value::Int(x)))?
        }
        Float64 => each(column, array.as_primitive::<Float64Type>(), |to, x| {
            push_value(to, Value::Float(x))
        })?,
        LargeUtf8 => each(column, array.as_string::<i64>(), |to, text| {
            let push = if dialect.is_csv { push_csv } else { push_text };
            push(to, text)?;
            if dialect.takes_bare_dates { Ok(()) } else { check_not_bare_date(to, text) }
        })?,
        Date32 | Date64 if !dialect.takes_bare_dates => return Err(bare_date_error()),
        given @ (Timestamp(..) | Date32 | Date64) => {
            let (multiply, divide) = match given {
                Date32 => (time::DAY, 1),
                Timestamp(TimeUnit::Second, _) => (time::SECOND, 1),
                Timestamp(TimeUnit::Microsecond, _) => (1, 1),
                Timestamp(TimeUnit::Nanosecond, _) => (1, 1000),
                _ => (1000, 1),
            };
            each(column, cast(array, &Int64)?.as_primitive::<Int64Type>(), |to, x| {
                push_value(to, Value::Timestamp(x.saturating_mul(multiply).div_euclid(divide)))
            })?
        }
        // Through their digits, since neither a float nor an int holds all of these.
        UInt64 | Decimal32(..) | Decimal64(..) | Decimal128(..) | Decimal256(..) => {
            each(column, cast(array, &LargeUtf8)?.as_string::<i64>(), push_digits)?
        }
        LargeList(_) if ty.item().is_some() => {
            each(column, array.as_list::<i64>().iter(), |to, items| {
                to.push_list(|to| append(to, &items, dialect))
            })?
        }
        given => {
            let simpler = match given {
                Dictionary(_, values) => (**values).clone(),
                RunEndEncoded(_, values) => values.data_type().clone(),
                Utf8 | Utf8View | Binary | LargeBinary | BinaryView => LargeUtf8,
                List(item) | FixedSizeList(item, _) if ty.item().is_some() => {
                    LargeList(item.clone())
                }
                _ if given.is_integer() => Int64,
                _ if given.is_floating() => Float64,
                _ => {
                    return Err(Error::input(format!(
                        "it holds {given}, which can't be read as {}",
                        ty.a()
                    )));
                }
            };
            return append(column, &cast(array, &simpler)?, dialect);
        }
    }
    Ok(())
}

fn each<T>(
    column: &mut Column,
    values: impl IntoIterator<Item = Option<T>>,
    push: impl Fn(&mut Column, T) -> Result<()>,
) -> Result<()> {
    for (row, value) in values.into_iter().enumerate() {
        match value {
            Some(value) => push(column, value).map_err(|error| error.in_row(row))?,
            None => column.push_null(),
        }
    }
    Ok(())
}

pub(crate) fn cast(array: &dyn Array, to: &DataType) -> Result<ArrayRef> {
    // Unless told otherwise, a cast turns what it can't convert into nulls.
    let strict = CastOptions { safe: false, ..CastOptions::default() };
    cast_with_options(array, to, &strict).map_err(|error| Error::input(error.to_string()))
}
