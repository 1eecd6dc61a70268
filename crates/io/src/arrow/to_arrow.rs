//! Columns as Arrow arrays.

use std::sync::Arc;

use arrow_array::{
    ArrayRef, BooleanArray, Float64Array, Int64Array, LargeListArray, LargeStringArray,
    TimestampMicrosecondArray,
};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::Field;
use skewless_core::{Column, Data, Type};

pub fn to_arrow(column: &Column) -> ArrayRef {
    let nulls = column.valid().contains(&false).then(|| NullBuffer::from(column.valid()));
    let wide = |offsets: &[usize]| {
        OffsetBuffer::new(offsets.iter().map(|&offset| offset as i64).collect())
    };
    match column.data() {
        Data::Bool(values) => Arc::new(BooleanArray::new(values.as_slice().into(), nulls)),
        Data::Int(values) if column.ty() == Type::Timestamp => Arc::new(
            TimestampMicrosecondArray::new(values.clone().into(), nulls).with_timezone("UTC"),
        ),
        Data::Int(values) => Arc::new(Int64Array::new(values.clone().into(), nulls)),
        Data::Float(values) => Arc::new(Float64Array::new(values.clone().into(), nulls)),
        Data::String { offsets, text } => {
            Arc::new(LargeStringArray::new(wide(offsets), text.as_bytes().into(), nulls))
        }
        Data::List { offsets, items } => {
            let item = Arc::new(arrow_field(Field::LIST_FIELD_DEFAULT_NAME, items.ty()));
            Arc::new(LargeListArray::new(item, wide(offsets), to_arrow(items), nulls))
        }
    }
}

pub fn arrow_field(name: &str, ty: Type) -> Field {
    Field::new(name, to_arrow(&Column::new(ty)).data_type().clone(), true)
}
