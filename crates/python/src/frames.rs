//! Frames cross by the Arrow C stream interface, so their buffers are shared and not copied.

use std::ffi::CStr;

use arrow_array::ffi_stream::{FFI_ArrowArrayStream, RecordBatchStreamReader};
use arrow_array::{RecordBatch, RecordBatchIterator, RecordBatchReader};
use arrow_schema::{ArrowError, SchemaRef};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use skewless::Error;

use crate::errors::OrRaise;

const STREAM: &CStr = c"arrow_array_stream";

#[pyclass(frozen, module = "skewless._native")]
pub(crate) struct Frame {
    pub schema: SchemaRef,
    pub batches: Vec<RecordBatch>,
}

impl Frame {
    /// From the library's results, which have at least one batch.
    pub fn new(batches: Vec<RecordBatch>) -> Frame {
        Frame { schema: batches[0].schema(), batches }
    }

    /// Drains anything that has `__arrow_c_stream__`.
    pub fn import(source: &Bound<'_, PyAny>) -> PyResult<Frame> {
        let capsule = source.call_method0("__arrow_c_stream__")?.cast_into::<PyCapsule>()?;
        let pointer = capsule.pointer_checked(Some(STREAM))?;
        // SAFETY: a capsule of this name holds a stream. Taking it leaves a released one behind.
        #[allow(unsafe_code)]
        let stream = unsafe { FFI_ArrowArrayStream::from_raw(pointer.as_ptr().cast()) };
        let drained = source.py().detach(|| {
            let reader = RecordBatchStreamReader::try_new(stream)?;
            Ok(Frame { schema: reader.schema(), batches: reader.collect::<Result<_, _>>()? })
        });
        drained.map_err(unreadable).or_raise()
    }
}

#[pymethods]
impl Frame {
    /// The interface lets a producer ignore the schema that is asked for.
    #[pyo3(signature = (requested_schema=None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        drop(requested_schema);
        let batches = self.batches.clone().into_iter().map(Ok);
        let reader = RecordBatchIterator::new(batches, self.schema.clone());
        PyCapsule::new_with_value(py, FFI_ArrowArrayStream::new(Box::new(reader)), STREAM)
    }
}

pub(crate) fn unreadable(error: ArrowError) -> Error {
    Error::input(format!("the frame can't be read: {error}"))
}
