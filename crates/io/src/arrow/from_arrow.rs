//! Arrow arrays into columns, through the one conversion.

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type, IntervalMonthDayNanoType};
use arrow_array::{Array, ArrayRef};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{DataType, IntervalUnit, TimeUnit};
use skewless_core::convert::{Dialect, push_duration, push_instant};
use skewless_core::{Column, Error, Kind, Result, Type, Value, time};

use super::extension::unwrapped;
use super::types::describe_type;

/// An array of typed values, converted to one of our types.
pub fn to_column(array: &dyn Array, ty: Type) -> Result<Column> {
    let mut column = Column::new(ty);
    append(&mut column, array, Dialect::PLAIN).map(|()| column)
}

/// As [`append`], for an array whose field may give it an extension type.
pub(crate) fn append_declared(
    column: &mut Column,
    declared: &arrow_schema::Field,
    array: &ArrayRef,
    dialect: Dialect,
) -> Result<()> {
    append(column, &unwrapped(declared, array)?, dialect)
}

/// Converts an array onto the end of a column. Errors name the array's row.
fn append(column: &mut Column, array: &dyn Array, dialect: Dialect) -> Result<()> {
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
        Boolean => {
            each(column, array.as_boolean(), |to, x| dialect.push_value(to, Value::Bool(x)))?
        }
        Int64 => each(column, array.as_primitive::<Int64Type>(), |to, x| {
            dialect.push_value(to, Value::Int(x))
        })?,
        Float64 => each(column, array.as_primitive::<Float64Type>(), |to, x| {
            dialect.push_value(to, Value::Float(x))
        })?,
        LargeUtf8 => {
            each(column, array.as_string::<i64>(), |to, text| dialect.push_text(to, text))?
        }
        given @ (Timestamp(..) | Date32 | Date64) => {
            let (multiply, divide) = match given {
                Timestamp(TimeUnit::Nanosecond, _) => (1, 1000),
                Timestamp(unit, _) => (nanos_in(*unit) / 1000, 1),
                Date32 => dialect.check_takes_dates().map(|()| (time::DAY.into(), 1))?,
                _ => dialect.check_takes_dates().map(|()| (1000, 1))?,
            };
            each(column, cast(array, &Int64)?.as_primitive::<Int64Type>(), |to, x| {
                push_instant(to, i128::from(x.div_euclid(divide)) * multiply)
            })?
        }
        Duration(unit) => {
            each(column, cast(array, &Int64)?.as_primitive::<Int64Type>(), |to, x| {
                push_duration(to, i128::from(x) * nanos_in(*unit))
            })?
        }
        Interval(IntervalUnit::MonthDayNano) => {
            each(column, array.as_primitive::<IntervalMonthDayNanoType>(), |to, x| {
                match x.months {
                    0 => {
                        let days = i128::from(x.days) * i128::from(time::DAY) * 1000;
                        push_duration(to, days + i128::from(x.nanoseconds))
                    }
                    _ => Err(Error::input("an interval of months has no one length")),
                }
            })?
        }
        // Through their digits, since neither a float nor an int holds all of these.
        UInt64 | Decimal32(..) | Decimal64(..) | Decimal128(..) | Decimal256(..) => {
            each(column, cast(array, &LargeUtf8)?.as_string::<i64>(), |to, digits| {
                dialect.push_digits(to, digits)
            })?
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
                _ if given.is_floating() => dialect.check_takes_short_floats().map(|()| Float64)?,
                _ => {
                    return Err(Error::input(format!(
                        "it holds {}, which can't be read as {}",
                        describe_type(given),
                        ty.a()
                    )));
                }
            };
            return append(column, &cast(array, &simpler)?, dialect);
        }
    }
    Ok(())
}

fn nanos_in(unit: TimeUnit) -> i128 {
    match unit {
        TimeUnit::Second => 1_000_000_000,
        TimeUnit::Millisecond => 1_000_000,
        TimeUnit::Microsecond => 1_000,
        TimeUnit::Nanosecond => 1,
    }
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
    cast_with_options(array, to, &strict).map_err(|error| Error::wrap(Kind::Input, error))
}
