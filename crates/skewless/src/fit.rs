//! Training a model, or adopting a booster that was trained elsewhere.

use skewless_offline::fit;

use crate::report::Scored;
use crate::{Booster, Error, FitOptions, Model, Project, Result, Rows};

impl Project {
    /// Trains a model on labelled rows, or adopts [`FitOptions::booster`], and writes its bundle.
    ///
    /// ```
    /// use skewless::FitOptions;
    /// # let folder = tempfile::tempdir()?;
    /// # skewless::init(folder.path())?;
    /// # let project = skewless::Project::open(&folder)?;
    /// # let bookings = &project.root().join("data/bookings.csv");
    ///
    /// let strict = FitOptions { gates: vec!["auc >= 0.999".into()], ..FitOptions::default() };
    /// assert!(project.fit("travel", bookings, &strict).is_err());
    /// assert!(project.model("travel").is_err(), "a fit that fails a gate writes no bundle");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn fit(&self, model: &str, rows: impl Into<Rows>, options: &FitOptions) -> Result<Model> {
        let model =
            self.model_of(fit::fit(&self.offline, &self.bundles, model, &rows.into(), options)?);
        self.write_bundle(&model, options.out.as_deref()).map(|()| model)
    }

    /// Adopts a booster that is in memory, and writes nothing yet.
    ///
    /// Some rows' predictions come with it, to compare with the trainer's own. If they agree, call
    /// [`Project::write_bundle`]. Here [`FitOptions::out`] only names a bundle for gates to compare with.
    pub fn prepare_adoption(
        &self,
        model: &str,
        rows: impl Into<Rows>,
        booster: Booster,
        options: &FitOptions,
    ) -> Result<(Model, Scored)> {
        if options.booster.is_some() {
            return Err(Error::input("two boosters are given, one in memory and one as a path"));
        }
        let (bundle, scored) =
            fit::adopt(&self.offline, &self.bundles, model, &rows.into(), booster, options)?;
        Ok((self.model_of(bundle), scored))
    }
}
