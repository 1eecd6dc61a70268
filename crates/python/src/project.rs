//! A project's commands.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use pyo3::prelude::*;
use serde_json::json;
use skewless::serving::Bundle;
use skewless::sql::{Backfill, Sql};
use skewless::{Arrival, Booster, Dataset, Error, FitOptions, OutFile, time};

use crate::calls::{long, plain, quick};
use crate::errors::OrRaise;
use crate::frames::Frame;
use crate::inputs::{Inputs, Rows};
use crate::model::{Model, OnlineModel};

#[pyclass(frozen, module = "skewless._native")]
pub(crate) struct Project(pub skewless::Project);

impl Project {
    /// A long call has a project of its own, to cancel. What it fitted mustn't keep that one.
    fn model_of(&self, py: Python<'_>, bundle: impl Into<Arc<Bundle>>) -> Model {
        Model::new(py, self.0.model_of(bundle))
    }
}

#[pymethods]
impl Project {
    fn with_table(&self, table: &str, rows: &Rows) -> PyResult<Project> {
        self.0.clone().with_table(table, rows.0.clone()).map(Project).or_raise()
    }

    fn with_memory(&self, bytes: usize) -> Project {
        Project(self.0.clone().with_memory(bytes))
    }

    /// Each parameter is spelt as in TOML.
    fn sql(
        &self,
        py: Python<'_>,
        text: String,
        params: BTreeMap<String, String>,
        as_of: Option<&str>,
    ) -> PyResult<Frame> {
        let param = |(name, value): (String, String)| match value.parse() {
            Ok(value) => Ok((name, value)),
            Err(_) => Err(Error::input(format!("the parameter `{name}` can't be `{value}`"))),
        };
        let params = params.into_iter().map(param).collect::<Result<_, _>>().or_raise()?;
        let sql = Sql { text, params, as_of: instant(as_of)? };
        long(py, &self.0, move |project| project.sql_frames(&sql, None)).map(Frame::new)
    }

    fn backfill<'py>(
        &self,
        py: Python<'py>,
        table: String,
        times: (Option<String>, Option<String>),
        force: bool,
    ) -> PyResult<Bound<'py, PyAny>> {
        let range = Backfill {
            from: instant(times.0.as_deref())?,
            to: instant(times.1.as_deref())?,
            force,
        };
        plain(py, &long(py, &self.0, move |project| project.backfill(&table, range))?)
    }

    /// Each feature's name, and whether it is categorical.
    fn features(&self, py: Python<'_>, model: &str) -> PyResult<Vec<(String, bool)>> {
        let features = quick(py, || self.0.plan(model))?.features.into_iter();
        Ok(features.map(|feature| (feature.name, feature.categorical)).collect())
    }

    /// What a model reads of its rows: the request, and to train, the label, weight and group.
    fn model_inputs(&self, py: Python<'_>, model: &str, to_train: bool) -> PyResult<Inputs> {
        let mut inputs = Inputs::new(&quick(py, || self.0.plan(model))?.fields);
        let model = self.0.definitions().resolve(model).or_raise()?.model;
        for name in [&model.label, &model.weight, &model.group].into_iter().flatten().cloned() {
            let is_new = inputs.fields.iter().all(|field| field.name != name);
            if to_train && is_new && !model.computes(&name) && !inputs.untyped.contains(&name) {
                inputs.untyped.push(name);
            }
        }
        Ok(inputs)
    }

    fn table_inputs(&self, py: Python<'_>, table: &str) -> PyResult<Inputs> {
        Ok(Inputs::new(&quick(py, || self.0.table_fields(table))?))
    }

    fn push_inputs(&self, py: Python<'_>, table: &str) -> PyResult<Inputs> {
        let fields = quick(py, || self.0.push_fields(table))?;
        Ok(Inputs { of_deletion: Some(fields.lenient().to_vec()), ..Inputs::new(fields.all()) })
    }

    fn dataset(
        &self,
        py: Python<'_>,
        model: String,
        rows: &Rows,
        mask: Vec<String>,
    ) -> PyResult<Frame> {
        let (dataset, rows) = (Dataset::of(model).mask(mask), rows.0.clone());
        long(py, &self.0, move |project| project.dataset_frames(dataset, rows)).map(Frame::new)
    }

    fn new_features(&self, py: Python<'_>, model: String, rows: &Rows) -> PyResult<Frame> {
        let rows = rows.0.clone();
        long(py, &self.0, move |project| project.new_columns(&model, rows)).map(Frame::new)
    }

    fn online_model(&self, py: Python<'_>, model: &str) -> PyResult<OnlineModel> {
        quick(py, || self.0.endpoint(model)).map(OnlineModel)
    }

    fn write_dataset(
        &self,
        py: Python<'_>,
        model: String,
        rows: &Rows,
        mask: Vec<String>,
        out: PathBuf,
        verbatim: bool,
    ) -> PyResult<()> {
        let (dataset, rows) = (Dataset::of(model).mask(mask), rows.0.clone());
        let out = OutFile::new(out).verbatim(verbatim);
        long(py, &self.0, move |project| project.dataset(dataset, rows, out).map(drop))
    }

    fn fit(
        &self,
        py: Python<'_>,
        model: String,
        rows: &Rows,
        booster: Option<PathBuf>,
        out: Option<PathBuf>,
        params: Vec<(String, String)>,
    ) -> PyResult<Model> {
        let (rows, options) =
            (rows.0.clone(), FitOptions { out, booster, params, ..FitOptions::default() });
        let fitted = long(py, &self.0, move |project| project.fit(&model, rows, &options))?;
        Ok(self.model_of(py, fitted))
    }

    /// `booster` is LightGBM's text model, with the labels of its classes if they are known. The
    /// bundle isn't written yet: it comes with some rows' inputs and predictions, to compare first.
    fn prepare_adoption<'py>(
        &self,
        py: Python<'py>,
        model: String,
        rows: &Rows,
        booster: (String, Vec<String>),
        out: Option<PathBuf>,
        params: Vec<(String, String)>,
    ) -> PyResult<(Model, Bound<'py, PyAny>)> {
        let (rows, booster) = (rows.0.clone(), Booster { text: booster.0, classes: booster.1 });
        let (adopted, scored) = long(py, &self.0, move |project| {
            project.prepare_adoption(
                &model,
                rows,
                booster,
                &FitOptions { out, params, ..FitOptions::default() },
            )
        })?;
        let inputs =
            adopted.bundle().encoding.inputs.iter().zip(&scored.inputs).map(|(input, column)| {
                json!({
                    "name": input.feature,
                    "type": column.ty(),
                    "categories": input.vocabulary,
                    "values": column.iter().collect::<Vec<_>>(),
                })
            });
        let inputs: Vec<_> = inputs.collect();
        let scored =
            json!({ "rows": scored.rows, "inputs": inputs, "predictions": scored.predictions });
        Ok((self.model_of(py, adopted), plain(py, &scored)?))
    }

    fn write_bundle(&self, py: Python<'_>, model: &Model, out: Option<PathBuf>) -> PyResult<()> {
        let model = model.inner.clone();
        long(py, &self.0, move |project| project.write_bundle(&model, out.as_deref()))
    }

    fn fitted(&self, py: Python<'_>, model: &str) -> PyResult<Model> {
        Ok(Model::new(py, quick(py, || self.0.model(model))?))
    }

    /// The same bundle, reading this project's tables.
    fn rebind(&self, py: Python<'_>, model: &Model) -> Model {
        self.model_of(py, model.inner.clone())
    }

    fn load(&self, py: Python<'_>, path: PathBuf) -> PyResult<Model> {
        Ok(Model::new(py, quick(py, || self.0.load(path))?))
    }

    fn load_bytes(&self, py: Python<'_>, bytes: &[u8]) -> PyResult<Model> {
        Ok(self.model_of(py, quick(py, || Bundle::from_bytes(bytes.to_vec()))?))
    }

    fn publish<'py>(
        &self,
        py: Python<'py>,
        tables: Vec<String>,
        force: bool,
        prune: bool,
    ) -> PyResult<Bound<'py, PyAny>> {
        let publish = move |project: &skewless::Project| {
            let tables: Vec<_> = tables.iter().map(String::as_str).collect();
            match prune {
                true => Ok(project.publish_and_prune(&tables, force)?.0),
                false => project.publish(&tables, force),
            }
        };
        plain(py, &long(py, &self.0, publish)?)
    }

    fn erase<'py>(
        &self,
        py: Python<'py>,
        values: Vec<(String, String)>,
    ) -> PyResult<Bound<'py, PyAny>> {
        plain(py, &long(py, &self.0, move |project| project.erase(&values))?)
    }

    fn push<'py>(
        &self,
        py: Python<'py>,
        table: String,
        rows: &Rows,
        backfill: bool,
        correct: bool,
        idempotency_key: Option<String>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (rows, arrival) = (rows.0.clone(), Arrival::chosen(backfill, correct).or_raise()?);
        let options = skewless::PushOptions { arrival, idempotency_key };
        plain(py, &long(py, &self.0, move |project| project.push(&table, rows, options))?)
    }

    fn check<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        plain(py, &long(py, &self.0, skewless::Project::check)?)
    }
}

fn instant(text: Option<&str>) -> PyResult<Option<i64>> {
    let parse = |text| {
        time::parse(text).map_err(|why| Error::input(format!("`{text}` is not a time: {why}")))
    };
    text.map(parse).transpose().or_raise()
}
