//! A frame's column of Python objects, each converted by its own class, as a dict's values are.

use arrow_array::RecordBatch;
use pyo3::prelude::*;
use pyo3::types::IntoPyDict;
use skewless::{Batch, Field};
use skewless_core::names::Names;
use skewless_io::to_arrow;

use crate::errors::OrRaise;
use crate::frames::{Frame, unreadable};
use crate::inputs::Inputs;
use crate::records::{Records, column_of, natural_type};

/// A frame of one column, in the type of the field that `heading` binds to.
#[pyfunction]
pub(crate) fn convert_objects(
    inputs: &Inputs,
    heading: &str,
    values: Vec<Bound<'_, PyAny>>,
) -> PyResult<Frame> {
    let exact = inputs.fields.iter().find(|field| field.heading() == heading);
    let declared = exact.or_else(|| inputs.fields.iter().find(|field| field.is_spelt_by(heading)));
    let field = declared.cloned().unwrap_or_else(|| Field::new(heading, natural_type(&values)));
    let batch = RecordBatch::try_from_iter([(heading, to_arrow(&column_of(&values, &field)?))]);
    Ok(Frame::new(vec![batch.map_err(unreadable).or_raise()?]))
}

/// A frame of the fields that lie inside a column of dicts, each under its path.
#[pyfunction]
pub(crate) fn convert_dicts(
    py: Python<'_>,
    inputs: &Inputs,
    heading: &str,
    values: Vec<Bound<'_, PyAny>>,
) -> PyResult<Frame> {
    let names = Names::new(&inputs.fields);
    let inside = names.parent(heading).into_iter().flat_map(|parent| names.inside(parent));
    let fields: Vec<_> = inside.map(|field| inputs.fields[field].clone()).collect();
    let (records, mut batch) = (Records::new(py, &fields), Batch::for_fields(&fields));
    for value in values {
        records.push(&[(heading, value)].into_py_dict(py)?, &mut batch)?;
    }
    let columns = fields.iter().map(Field::heading).zip(batch.columns.iter().map(to_arrow));
    Ok(Frame::new(vec![RecordBatch::try_from_iter(columns).map_err(unreadable).or_raise()?]))
}
