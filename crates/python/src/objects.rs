//! A frame's column of Python objects, each converted by its own class, as a dict's values are.

use arrow_array::RecordBatch;
use pyo3::prelude::*;
use skewless::Field;
use skewless_core::names::spells;
use skewless_io::to_arrow;

use crate::errors::OrRaise;
use crate::frames::{Frame, unreadable};
use crate::inputs::Inputs;
use crate::records::{column_of, natural_type};

/// A frame of one column, in the type of the field that `heading` binds to.
#[pyfunction]
pub(crate) fn convert_objects(
    inputs: &Inputs,
    heading: &str,
    values: Vec<Bound<'_, PyAny>>,
) -> PyResult<Frame> {
    let exact = inputs.fields.iter().find(|field| field.name == heading);
    let declared =
        exact.or_else(|| inputs.fields.iter().find(|field| spells(heading, &field.name)));
    let field = declared.cloned().unwrap_or_else(|| Field::new(heading, natural_type(&values)));
    let batch = RecordBatch::try_from_iter([(heading, to_arrow(&column_of(&values, &field)?))]);
    Ok(Frame::new(vec![batch.map_err(unreadable).or_raise()?]))
}
