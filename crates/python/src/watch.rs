//! A project that follows the edits of its definitions.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use pyo3::prelude::*;
use skewless::internal::registry::{DefinitionsWatch, Registry};

use crate::calls::quick;
use crate::project::Project;
use crate::transforms;

#[pyclass(frozen, module = "skewless._native")]
pub(crate) struct Watch(Mutex<(skewless::Project, DefinitionsWatch)>);

#[pymethods]
impl Watch {
    /// `files` and `difference` are of the program's own transforms.
    #[new]
    fn open(
        py: Python<'_>,
        folder: PathBuf,
        files: Vec<(String, String)>,
        difference: Py<PyAny>,
    ) -> PyResult<Watch> {
        let project = quick(py, || {
            let given = transforms::modules(files, difference)?;
            skewless::Project::of(Registry::open(&folder, &given, |_| Ok(()))?)
        })?;
        // Each call has one project from start to end, so every section may change.
        let watch = DefinitionsWatch::new(project.registry().clone(), &[]);
        Ok(Watch(Mutex::new((project, watch))))
    }

    /// The project in force, the edits taken up so far, why the last was refused, and whether
    /// another has been seen.
    fn look(&self, py: Python<'_>) -> PyResult<(Project, u64, Option<String>, bool)> {
        quick(py, || {
            let (project, watch) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
            watch.look(|registry| project.redefined(registry).map(|next| *project = next));
            let state = watch.state();
            let refusal = state.refusal.as_ref().map(ToString::to_string);
            Ok((Project(project.clone()), state.reloads, refusal, watch.is_settling()))
        })
    }
}
