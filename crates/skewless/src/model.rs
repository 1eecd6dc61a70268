//! Fitted models, and the bundles that a project keeps of them.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use ndarray::Array2;
use skewless_io::{in_rows, write_atomically};
use skewless_offline::dataset;

use crate::report::Version;
use crate::serving::{Bundle, Endpoint, load_bundle};
use crate::{Matrix, Project, Result, Rows, Scale, Summary};

/// A fitted bundle, with the project whose tables it reads. It is cheap to clone.
///
/// Its predictions are an array with a row for each row given. There is one column, or with several
/// [classes](Model::classes), one for each.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # skewless::init(folder.path())?;
/// # let project = skewless::Project::open(&folder)?;
/// # let bookings = &project.root().join("data/bookings.csv");
/// let model = project.fit("travel", bookings, &Default::default())?;
/// let scores = model.score(bookings)?;
/// assert!(scores.column(0).iter().all(|chance| (0.0..=1.0).contains(chance)));
///
/// let features = model.features(bookings)?;
/// assert_eq!(model.predict_features(&features)?, scores);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Model {
    project: Project,
    bundle: Arc<Bundle>,
    /// Made by the first prediction, so that offline work never opens the online store.
    endpoint: OnceLock<Arc<Endpoint>>,
}

impl Model {
    /// Predicts from history, each row as of its own event time.
    pub fn score(&self, rows: impl Into<Rows>) -> Result<Array2<f64>> {
        self.score_as(rows, Scale::Prediction)
    }

    /// The same, on either scale.
    pub fn score_as(&self, rows: impl Into<Rows>, scale: Scale) -> Result<Array2<f64>> {
        let scores = dataset::scores(&self.project.offline, &self.bundle, scale, &rows.into())?;
        Ok(self.by_class(scores))
    }

    /// Predicts from the online store, as a server does.
    ///
    /// A row without a time is as of now, if the model's `now` allows that.
    pub fn predict(&self, rows: impl Into<Rows>) -> Result<Array2<f64>> {
        Ok(self.by_class(self.endpoint()?.predict(rows)?))
    }

    /// The features that the booster reads, from history, each row as of its own event time.
    ///
    /// A number is itself, even if it is categorical. Text is its code in the bundle's vocabulary, or
    /// NaN if training never saw it.
    pub fn features(&self, rows: impl Into<Rows>) -> Result<Matrix> {
        dataset::bundle_features(&self.project.offline, &self.bundle, &rows.into())
    }

    /// Predicts from a matrix that [`Model::features`] or [`Project::feature_matrix`] gave, or one
    /// like it, and reads no table. Its columns bind by name.
    pub fn predict_features(&self, features: &Matrix) -> Result<Array2<f64>> {
        Ok(self.by_class(dataset::predict_features(&self.bundle, features)?))
    }

    /// The label's value for each column of the predictions. It is empty if there is one column.
    pub fn classes(&self) -> &[String] {
        &self.bundle.encoding.classes
    }

    /// What the bundle holds, and how its training went.
    pub fn summary(&self) -> Summary {
        Summary::from(self)
    }

    /// Writes the bundle to a file or a URL, whole or not at all.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        write_atomically(path.as_ref(), self.bundle.bytes())
    }

    /// The project whose tables it reads.
    pub fn project(&self) -> &Project {
        &self.project
    }

    /// Its bundle.
    pub fn bundle(&self) -> &Arc<Bundle> {
        &self.bundle
    }

    /// What answers [`Model::predict`], for a caller that wants more of a request than its predictions.
    pub fn endpoint(&self) -> Result<&Endpoint> {
        if let Some(endpoint) = self.endpoint.get() {
            return Ok(endpoint);
        }
        let endpoint = self.project.online(self.bundle.clone())?;
        Ok(self.endpoint.get_or_init(|| endpoint))
    }

    fn by_class(&self, predictions: Vec<f64>) -> Array2<f64> {
        in_rows(predictions, self.classes().len().max(1))
    }
}

impl std::fmt::Debug for Model {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "model `{}`, bundle {:.12}", self.bundle.name(), self.bundle.hash())
    }
}

impl From<&Model> for Summary {
    fn from(model: &Model) -> Summary {
        Summary::from(&*model.bundle)
    }
}

impl From<Model> for Arc<Bundle> {
    fn from(model: Model) -> Arc<Bundle> {
        model.bundle
    }
}

impl Project {
    /// A model as it was last fitted in this project.
    pub fn model(&self, name: &str) -> Result<Model> {
        self.load(self.fitted_path(name)?)
    }

    /// The model in the bundle at this path or URL. It will read this project's tables.
    pub fn load(&self, bundle: impl AsRef<Path>) -> Result<Model> {
        Ok(self.model_of(load_bundle(bundle.as_ref())?))
    }

    /// The same, for a bundle that is loaded already.
    pub fn model_of(&self, bundle: impl Into<Arc<Bundle>>) -> Model {
        Model { project: self.clone(), bundle: bundle.into(), endpoint: OnceLock::new() }
    }

    /// Writes a model's bundle to `out`, or else makes it the current one.
    pub fn write_bundle(&self, model: &Model, out: Option<&Path>) -> Result<()> {
        self.offline.observer.check_not_cancelled()?;
        self.bundles.write(&model.bundle, out)
    }

    /// Where `fit` puts a model's bundle, and `serve` looks for it.
    pub fn bundle_path(&self, model: &str) -> PathBuf {
        self.bundles.path(model)
    }

    /// The same, for a bundle that must be there.
    pub fn fitted_path(&self, model: &str) -> Result<PathBuf> {
        self.bundles.fitted_path(model)
    }

    /// A model's kept bundles, oldest first.
    pub fn versions(&self, model: &str) -> Result<Vec<Version>> {
        self.bundles.versions(model)
    }

    /// Makes an earlier bundle current: the one whose hash starts with `to`, or else the one before.
    pub fn rollback(&self, model: &str, to: Option<&str>) -> Result<Version> {
        self.bundles.rollback(model, to)
    }
}
