//! A fitted model: its bundle, with the project whose tables it reads.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyByteArray, PyDict, PyList};
use skewless::{Error, Scale};
use skewless_io::{Bounds, Columnar};
use skewless_serving::{Call, Endpoint, Wants};

use crate::calls::{long, plain, quick};
use crate::errors::raise;
use crate::frames::Frame;
use crate::inputs::{Inputs, Rows};
use crate::records::Records;

/// A few bytes of Parquet can stand for terabytes.
const BODY_BOUNDS: Bounds = Bounds { rows: 10_000_000, bytes: 1 << 30 };

#[pyclass(frozen, module = "skewless._native")]
pub(crate) struct Model {
    pub inner: skewless::Model,
    is_online: AtomicBool,
    records: Records,
}

impl Model {
    pub fn new(py: Python<'_>, inner: skewless::Model) -> Model {
        Model {
            records: Records::new(py, &inner.bundle().plan().fields),
            inner,
            is_online: false.into(),
        }
    }

    /// Only the first call lets go of the GIL, since it may open the online store.
    fn endpoint(&self, py: Python<'_>) -> PyResult<&Endpoint> {
        if !self.is_online.load(Ordering::Relaxed) {
            quick(py, || self.inner.endpoint())?;
            self.is_online.store(true, Ordering::Relaxed);
        }
        self.inner.endpoint().map_err(raise)
    }

    /// Makes a call and answers it, both without the GIL.
    fn predictions<'py, 'e>(
        &self,
        py: Python<'py>,
        read: impl FnOnce() -> skewless::Result<Call<'e>> + Send,
    ) -> PyResult<Bound<'py, PyAny>> {
        let call = &mut None;
        let answer = quick(py, move || call.insert(read()?).answer(Wants::PREDICTIONS))?;
        self.array(py, answer.predictions)
    }

    /// A number for each row, or with several classes, a row of them.
    fn array<'py>(&self, py: Python<'py>, values: &[f64]) -> PyResult<Bound<'py, PyAny>> {
        let flat = flat_array(py, values)?;
        match self.inner.classes().len() {
            0 | 1 => Ok(flat),
            classes => flat.call_method1("reshape", (values.len() / classes, classes)),
        }
    }
}

#[pymethods]
impl Model {
    fn inputs(&self) -> Inputs {
        Inputs::new(&self.inner.bundle().plan().fields)
    }

    fn summary<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        plain(py, &self.inner.summary())
    }

    fn classes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        plain(py, &self.inner.bundle().encoding.class_values())
    }

    fn to_bytes(&self) -> &[u8] {
        self.inner.bundle().bytes()
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        quick(py, || self.inner.save(path))
    }

    /// A dict or a list of them, read straight into the buffers that the endpoint reuses.
    fn predict_records<'py>(&self, rows: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let py = rows.py();
        let call = self.endpoint(py)?.call_filling(|batch| match rows.cast::<PyDict>() {
            Ok(row) => self.records.push(row, batch),
            Err(_) => rows.cast::<PyList>()?.iter().try_for_each(|row| {
                self.records.push(row.cast().map_err(|_| not_a_dict(batch.rows))?, batch)
            }),
        })?;
        self.predictions(py, || Ok(call))
    }

    /// A request's body, read as the server reads it.
    fn predict_json<'py>(&self, py: Python<'py>, body: &[u8]) -> PyResult<Bound<'py, PyAny>> {
        let endpoint = self.endpoint(py)?;
        self.predictions(py, || Ok(endpoint.call_json(body, usize::MAX)?.0))
    }

    fn predict_csv<'py>(&self, py: Python<'py>, body: &[u8]) -> PyResult<Bound<'py, PyAny>> {
        self.predict(py, &Rows(skewless::Rows::Csv(body.into())))
    }

    fn predict_parquet<'py>(&self, py: Python<'py>, body: &[u8]) -> PyResult<Bound<'py, PyAny>> {
        let (endpoint, body) = (self.endpoint(py)?, body.to_vec().into());
        self.predictions(py, || {
            Ok(endpoint.call(Columnar::Parquet.read(body, endpoint.fields(), BODY_BOUNDS)?))
        })
    }

    fn predict<'py>(&self, py: Python<'py>, rows: &Rows) -> PyResult<Bound<'py, PyAny>> {
        let endpoint = self.endpoint(py)?;
        self.array(py, &quick(py, || endpoint.predict(rows.0.clone()))?)
    }

    fn score<'py>(&self, py: Python<'py>, rows: &Rows, raw: bool) -> PyResult<Bound<'py, PyAny>> {
        let (bundle, rows) = (self.inner.bundle().clone(), rows.0.clone());
        let scale = if raw { Scale::Raw } else { Scale::Prediction };
        let scores = long(py, self.inner.project(), move |project| {
            project.clone().with_missing_time_as_now().model_of(bundle).score_as(rows, scale)
        })?;
        self.array(py, &scores.into_raw_vec_and_offset().0)
    }
}

/// A model as a server has it: fitted, or else as it is defined.
#[pyclass(frozen, module = "skewless._native")]
pub(crate) struct OnlineModel(pub Endpoint);

#[pymethods]
impl OnlineModel {
    fn inputs(&self) -> Inputs {
        Inputs::new(self.0.fields())
    }

    /// All but the request fields that the caller `holds` already.
    fn features(&self, py: Python<'_>, rows: &Rows, holds: Vec<String>) -> PyResult<Frame> {
        let (mut all, plan) = (quick(py, || self.0.features(rows.0.clone()))?, self.0.plan());
        for (index, feature) in plan.features.iter().enumerate().rev() {
            if plan.fields.get(feature.slot).is_some_and(|it| it.heading() == feature.name)
                && holds.contains(&feature.name)
            {
                all.remove_column(index);
            }
        }
        Ok(Frame::new(vec![all]))
    }
}

/// Wrapping a buffer costs more than setting a few items, which matters for one row.
fn flat_array<'py>(py: Python<'py>, values: &[f64]) -> PyResult<Bound<'py, PyAny>> {
    const FEW: usize = 12;
    static EMPTY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    static FROM_BUFFER: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    if values.len() > FEW {
        let buffer = PyByteArray::new(py, bytemuck::cast_slice(values));
        return FROM_BUFFER.import(py, "numpy", "frombuffer")?.call1((buffer,));
    }
    let array = EMPTY.import(py, "numpy", "empty")?.call1((values.len(),))?;
    values.iter().enumerate().try_for_each(|(index, value)| array.set_item(index, value))?;
    Ok(array)
}

#[cold]
fn not_a_dict(row: usize) -> PyErr {
    raise(Error::input("it is not a dict, and fields bind by name").in_row(row).within("rows"))
}
