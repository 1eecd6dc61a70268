//! How large values become once dictionaries, runs, views and constants are written out.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, make_array};
use arrow_schema::{DataType, FieldRef, Schema};
use skewless_core::{Batch, Column, Data, Error, Result};

use crate::arrow::describe_type;
use crate::damage::{damaged, size};
use crate::limits::DecodeBudget;

/// What any value takes, apart from its text or items.
pub const VALUE_BYTES: u64 = 8;

/// The size of a batch with its constants repeated for every row.
pub fn written_bytes(batch: &Batch) -> usize {
    fn bytes(column: &Column) -> usize {
        let inner = match column.data() {
            Data::String { text, .. } => text.len(),
            Data::List { items, .. } => bytes(items),
            _ => 0,
        };
        column.len() * VALUE_BYTES as usize + inner
    }
    let repeats = |column: &Column| if column.len() == 1 { batch.rows } else { 1 };
    let columns = batch.columns.iter().map(|column| bytes(column).saturating_mul(repeats(column)));
    columns.fold(0, usize::saturating_add)
}

/// Changes the types of the values in the `kept` columns, refusing shapes that [`charge`] can't measure.
pub fn retype(
    schema: &Schema,
    kept: &[usize],
    change: fn(&DataType) -> DataType,
) -> Result<Schema> {
    let mut fields = schema.fields().to_vec();
    for &index in kept {
        let field = &fields[index];
        fields[index] = retyped(field, change, false).ok_or_else(|| {
            let (name, given) = (field.name(), describe_type(field.data_type()));
            Error::input(format!("column `{name}`: it holds {given:.200}, which can't be read"))
        })?;
    }
    Ok(Schema::new(fields))
}

/// A struct is decoded whole, so what no field can read may be `in_struct`, such as a list of structs.
fn retyped(
    field: &FieldRef,
    change: fn(&DataType) -> DataType,
    in_struct: bool,
) -> Option<FieldRef> {
    use DataType::*;
    let plain = |given: &DataType| {
        let is_plain = !given.is_nested() && !matches!(given, Dictionary(..) | RunEndEncoded(..));
        is_plain.then(|| change(given))
    };
    let single = |given: &DataType| match given {
        Dictionary(keys, values) => Some(Dictionary(keys.clone(), Box::new(plain(values)?))),
        _ => plain(given),
    };
    let with = |field: &FieldRef, ty| Arc::new(field.as_ref().clone().with_data_type(ty));
    let inner = |item: &FieldRef| match in_struct {
        true => retyped(item, change, true),
        false => Some(with(item, single(item.data_type())?)),
    };
    let ty = match field.data_type() {
        Struct(members) => {
            Struct(members.iter().map(|it| retyped(it, change, true)).collect::<Option<_>>()?)
        }
        Map(entries, is_sorted) => Map(inner(entries)?, *is_sorted),
        List(item) => List(inner(item)?),
        LargeList(item) => LargeList(inner(item)?),
        FixedSizeList(item, n) => FixedSizeList(inner(item)?, *n),
        RunEndEncoded(ends, values) => {
            RunEndEncoded(ends.clone(), with(values, plain(values.data_type())?))
        }
        given => single(given)?,
    };
    Some(with(field, ty))
}

/// Charges for writing out an array, which will be converted in so many `slices`.
pub fn charge(array: &dyn Array, slices: u64, budget: &mut DecodeBudget) -> Result<()> {
    use DataType::*;
    let rows = array.len() as u64;
    budget.spend_each(rows, VALUE_BYTES)?;
    match array.data_type() {
        List(_) => charge(array.as_list::<i32>().values(), rows, budget),
        LargeList(_) => charge(array.as_list::<i64>().values(), rows, budget),
        FixedSizeList(..) => charge(array.as_fixed_size_list().values(), rows, budget),
        Dictionary(..) => {
            let dictionary = array.as_any_dictionary();
            if dictionary.values().is_empty() {
                return Ok(());
            }
            let keys = dictionary.normalized_keys().into_iter().enumerate();
            let used = keys.filter(|&(row, _)| array.is_valid(row)).map(|(_, key)| (key, 1));
            charge_text(dictionary.values(), used, slices, budget)
        }
        RunEndEncoded(..) => {
            let data = array.to_data();
            let [ends, values] = [0, 1].map(|child| make_array(data.child_data()[child].clone()));
            let ends = arrow_cast::cast(&ends, &Int64).map_err(damaged)?;
            let ends = ends.as_primitive::<Int64Type>().values();
            let starts = [0].iter().chain(ends);
            let runs = ends.iter().zip(starts).map(|(end, start)| size(end - start));
            let runs = runs.collect::<Result<Vec<_>>>()?;
            // The runs may reach beyond the array's own length.
            budget.spend_each(runs.iter().sum::<u64>().saturating_sub(rows), VALUE_BYTES)?;
            charge_text(&values, runs.into_iter().enumerate(), slices, budget)
        }
        _ => charge_text(array, (0..array.len()).map(|row| (row, 1)), slices, budget),
    }
}

/// `used` gives places in `values`, each with how often it is repeated.
fn charge_text(
    values: &dyn Array,
    mut used: impl Iterator<Item = (usize, u64)>,
    slices: u64,
    budget: &mut DecodeBudget,
) -> Result<()> {
    use DataType::*;
    // Every slice of a view array is given the list of all its buffers.
    let (buffers, length): (usize, &dyn Fn(usize) -> usize) = match values.data_type() {
        Utf8 => (0, &|at| values.as_string::<i32>().value(at).len()),
        LargeUtf8 => (0, &|at| values.as_string::<i64>().value(at).len()),
        Binary => (0, &|at| values.as_binary::<i32>().value(at).len()),
        LargeBinary => (0, &|at| values.as_binary::<i64>().value(at).len()),
        FixedSizeBinary(_) => (0, &|at| values.as_fixed_size_binary().value(at).len()),
        Utf8View => (values.as_string_view().data_buffers().len(), &|at| {
            values.as_string_view().views()[at] as u32 as usize
        }),
        BinaryView => (values.as_binary_view().data_buffers().len(), &|at| {
            values.as_binary_view().views()[at] as u32 as usize
        }),
        _ => return Ok(()),
    };
    budget.spend_each(slices, buffers as u64)?;
    used.try_for_each(|(at, repeats)| budget.spend_each(repeats, length(at) as u64))
}
