//! The library's distributed stages, for `skewless.spark` to run on executors.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use arrow_array::RecordBatch;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use skewless::distributed::{self, Goal, Origin, ResultColumn, Stream};
use skewless::{Dataset, Error, Scale};

use crate::calls::{long, quick};
use crate::errors::OrRaise;
use crate::frames::Frame;
use crate::model::Model;
use crate::project::Project;

/// A model's name and the columns to mask, for its features, or a fitted model and whether its scores are raw.
#[derive(FromPyObject)]
enum Wanted<'py> {
    Dataset(String, Vec<String>),
    Score(Bound<'py, Model>, bool),
}

/// The tables that have a local path, those whose files Spark fetches, and those that are frames.
#[derive(FromPyObject)]
struct Origins(BTreeMap<String, String>, Vec<String>, Vec<String>);

#[pyclass(frozen, module = "skewless._native")]
pub(crate) struct SparkJob(Arc<distributed::Job>);

#[pymethods]
impl SparkJob {
    #[classattr]
    const TASK_ROWS: usize = distributed::TASK_ROWS;

    #[staticmethod]
    fn pack(
        py: Python<'_>,
        project: &Project,
        wanted: Wanted<'_>,
        origins: Origins,
        task_rows: usize,
    ) -> PyResult<Vec<u8>> {
        let Origins(local, fetched, frames) = origins;
        let origins = (local.into_iter().map(|(table, path)| (table, Origin::Local(path))))
            .chain(fetched.into_iter().map(|table| (table, Origin::Fetched)))
            .chain(frames.into_iter().map(|table| (table, Origin::Frame)))
            .collect();
        match wanted {
            Wanted::Dataset(model, mask) => long(py, &project.0, move |project| {
                project.distribute(
                    Goal::Dataset(&Dataset::of(model).mask(mask)),
                    &origins,
                    task_rows,
                )
            }),
            Wanted::Score(model, raw) => {
                let bundle = model.get().inner.bundle().clone();
                let scale = if raw { Scale::Raw } else { Scale::Prediction };
                long(py, &project.0, move |project| {
                    project.distribute(Goal::Score(&bundle, scale), &origins, task_rows)
                })
            }
        }
    }

    /// Refuses files that Spark listed in a table such as Delta Lake's. `names_in` lists a folder.
    #[staticmethod]
    fn check_files(files: Vec<PathBuf>, names_in: &Bound<'_, PyAny>) -> PyResult<()> {
        let checked = skewless_io::storage::check_unmanaged(&files, |log, sign| {
            let names =
                names_in.call1((log.as_os_str(),)).and_then(|it| it.extract::<Vec<String>>());
            Ok(names.map_err(|error| Error::io("list", log, error))?.iter().any(|name| sign(name)))
        });
        checked.or_raise()
    }

    #[new]
    fn unpack(py: Python<'_>, bytes: &[u8]) -> PyResult<SparkJob> {
        quick(py, || distributed::Job::from_bytes(bytes)).map(|job| SparkJob(Arc::new(job)))
    }

    /// Each table's name, how many local files it has, whether it needs settling, and whether that
    /// needs splits.
    fn tables(&self) -> Vec<(&str, usize, bool, bool)> {
        let tables = self.0.tables().iter();
        tables
            .map(|it| (it.name(), it.local_files(), it.needs_settling(), it.settles_with_splits()))
            .collect()
    }

    fn waves(&self) -> Vec<BTreeSet<usize>> {
        self.0.waves()
    }

    fn columns_read(&self, table: usize, empty: &Bound<'_, PyAny>) -> PyResult<BTreeSet<usize>> {
        self.0.tables()[table].columns_read(Frame::import(empty)?.schema).or_raise()
    }

    fn input_columns(&self, empty: &Bound<'_, PyAny>) -> PyResult<Vec<(String, Vec<usize>)>> {
        Ok(self.0.input_columns(&Frame::import(empty)?.schema))
    }

    /// Each column's name, and either its position in the input or its type. `project` is there
    /// for its way of passing on warnings.
    fn result_columns<'py>(
        &self,
        project: &Project,
        empty: &Bound<'py, PyAny>,
    ) -> PyResult<Vec<(String, Bound<'py, PyAny>)>> {
        let (py, job, schema) = (empty.py(), self.0.clone(), Frame::import(empty)?.schema);
        let columns = long(py, &project.0, move |_| job.result_columns(schema))?;
        let describe = |column| match column {
            ResultColumn::Given(position) => pyo3::types::PyInt::new(py, position).into_any(),
            ResultColumn::Computed(ty) => pyo3::types::PyString::new(py, ty.name()).into_any(),
        };
        Ok(columns.into_iter().map(|(name, column)| (name, describe(column))).collect())
    }

    /// `stage` is JSON, and `batches` an iterator of record batches.
    fn run(&self, stage: &str, partition: usize, batches: Py<PyAny>) -> PyResult<SparkTask> {
        let stage = serde_json::from_str(stage)
            .map_err(|error| PyValueError::new_err(error.to_string()))?;
        let raised = Arc::new(Mutex::new(None));
        let input = pulled(batches, raised.clone());
        Ok(SparkTask { output: Mutex::new(self.0.clone().run(stage, partition, input)), raised })
    }
}

/// An exception that the iterator raises is kept, since Spark may have to see it as it is.
fn pulled(batches: Py<PyAny>, raised: Arc<Mutex<Option<PyErr>>>) -> Stream<RecordBatch> {
    let next = move || {
        Python::attach(|py| {
            let batch = batches.bind(py).try_iter()?.next().transpose()?;
            batch.map(|batch| Frame::import(&batch)).transpose()
        })
        .transpose()
    };
    Box::new(std::iter::from_fn(next).fuse().flat_map(move |frame| match frame {
        Ok(frame) => frame.batches.into_iter().map(Ok).collect(),
        Err(exception) => {
            *raised.lock().unwrap_or_else(PoisonError::into_inner) = Some(exception);
            vec![Err(Error::input("the task's input failed"))]
        }
    }))
}

#[pyclass(frozen, module = "skewless._native")]
pub(crate) struct SparkTask {
    output: Mutex<Stream<RecordBatch>>,
    raised: Arc<Mutex<Option<PyErr>>>,
}

#[pymethods]
impl SparkTask {
    fn __iter__(this: Py<Self>) -> Py<Self> {
        this
    }

    /// Warnings go to stderr, which is the executor's log.
    fn __next__(&self, py: Python<'_>) -> PyResult<Option<Frame>> {
        let next = py.detach(|| {
            let log = tracing_subscriber::fmt().with_writer(std::io::stderr);
            let log = log.with_max_level(tracing::Level::WARN).finish();
            let mut output = self.output.lock().unwrap_or_else(PoisonError::into_inner);
            tracing::subscriber::with_default(log, || output.next()).transpose()
        });
        match self.raised.lock().unwrap_or_else(PoisonError::into_inner).take() {
            Some(exception) => Err(exception),
            None => Ok(next.or_raise()?.map(|batch| Frame::new(vec![batch]))),
        }
    }
}
