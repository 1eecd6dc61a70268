//! Rows with their features or their predictions added, by a point-in-time join with history.

use skewless_offline::dataset::{self, Destination};

use crate::report::Written;
use crate::{Dataset, Matrix, Model, OutFile, Project, RecordBatch, Result, Rows, Scale};

impl Project {
    /// Writes the input's columns, then each feature that isn't one of them.
    ///
    /// ```
    /// use skewless::Dataset;
    /// # let folder = tempfile::tempdir()?;
    /// # skewless::init(folder.path())?;
    /// # let project = skewless::Project::open(&folder)?;
    /// # let bookings = &project.root().join("data/bookings.csv");
    ///
    /// let out = project.root().join("train.parquet");
    /// let written = project.dataset("travel", bookings, &out)?;
    ///
    /// let masked = Dataset::of("travel").mask(["user_id"]);
    /// assert_eq!(project.dataset(masked, bookings, &out)?.rows, written.rows);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn dataset(
        &self,
        model: impl Into<Dataset>,
        rows: impl Into<Rows>,
        out: impl Into<OutFile>,
    ) -> Result<Written> {
        dataset::dataset(&self.offline, &model.into(), &rows.into(), Destination::File(&out.into()))
    }

    /// The same in memory, as Arrow record batches. There is at least one, so that it has a schema.
    pub fn dataset_frames(
        &self,
        model: impl Into<Dataset>,
        rows: impl Into<Rows>,
    ) -> Result<Vec<RecordBatch>> {
        frames(|out| {
            dataset::dataset(&self.offline, &model.into(), &rows.into(), Destination::Frames(out))
        })
    }

    /// Only the columns to put beside the input's own, for a caller that keeps those: every feature
    /// but the request fields that the input holds under their exact names.
    pub fn new_columns(&self, model: &str, rows: impl Into<Rows>) -> Result<Vec<RecordBatch>> {
        frames(|out| {
            dataset::dataset(
                &self.offline,
                &model.into(),
                &rows.into(),
                Destination::NewColumns(out),
            )
        })
    }

    /// Only the features, to train on elsewhere. It fails if one of them is text, a list or an int of 2^53 or more.
    ///
    /// ```
    /// # let folder = tempfile::tempdir()?;
    /// # skewless::init(folder.path())?;
    /// # let project = skewless::Project::open(&folder)?;
    /// # let bookings = &project.root().join("data/bookings.csv");
    /// let features = project.feature_matrix("ranking", bookings)?;
    /// let prices = features.column("stock.price")?;
    /// assert_eq!(prices.len(), features.values().nrows());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn feature_matrix(&self, model: &str, rows: impl Into<Rows>) -> Result<Matrix> {
        dataset::feature_matrix(&self.offline, model, &rows.into())
    }

    /// Writes the input's columns, then `prediction`, or `prediction_CLASS` for each of several classes.
    pub fn score(
        &self,
        model: &Model,
        rows: impl Into<Rows>,
        scale: Scale,
        out: impl Into<OutFile>,
    ) -> Result<Written> {
        dataset::score(
            &self.offline,
            model.bundle(),
            scale,
            &rows.into(),
            Destination::File(&out.into()),
        )
    }

    /// The same in memory, as Arrow record batches. There is at least one, so that it has a schema.
    pub fn score_frames(
        &self,
        model: &Model,
        rows: impl Into<Rows>,
        scale: Scale,
    ) -> Result<Vec<RecordBatch>> {
        frames(|out| {
            dataset::score(
                &self.offline,
                model.bundle(),
                scale,
                &rows.into(),
                Destination::Frames(out),
            )
        })
    }
}

fn frames(
    write: impl FnOnce(&mut Vec<RecordBatch>) -> Result<Written>,
) -> Result<Vec<RecordBatch>> {
    let mut frames = Vec::new();
    write(&mut frames).map(|_| frames)
}
