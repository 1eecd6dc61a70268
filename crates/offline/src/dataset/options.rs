//! What `dataset` and `score` can be asked for.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use skewless_io::Formulas;

/// What `score` gives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Scale {
    /// The objective's own: a probability, for a classifier.
    #[default]
    Prediction,
    /// The sum of the trees, before the objective's link.
    Raw,
}

/// Which features a dataset has, and how it shows them. A model's name converts to one.
#[derive(Clone, Debug)]
pub struct Dataset {
    model: String,
    pub(crate) mask: Vec<String>,
}

impl Dataset {
    pub fn of(model: impl Into<String>) -> Dataset {
        Dataset { model: model.into(), mask: Vec::new() }
    }

    pub fn model(&self) -> &str {
        &self.model
    }

    /// Puts a keyed hash in place of these columns' values. Features are computed from the real ones.
    pub fn mask(self, columns: impl IntoIterator<Item = impl Into<String>>) -> Dataset {
        let mask = self.mask.into_iter().chain(columns.into_iter().map(Into::into)).collect();
        Dataset { mask, ..self }
    }
}

impl<S: AsRef<str>> From<S> for Dataset {
    fn from(model: S) -> Dataset {
        Dataset::of(model.as_ref())
    }
}

/// A file to write, in the format of its extension. A path converts to one.
#[derive(Clone, Debug)]
pub struct OutFile {
    path: PathBuf,
    pub(crate) formulas: Formulas,
}

impl OutFile {
    pub fn new(path: impl Into<PathBuf>) -> OutFile {
        OutFile { path: path.into(), formulas: Formulas::Escaped }
    }

    /// If set, a CSV holds text exactly, even text that a spreadsheet would run as a formula.
    pub fn verbatim(self, verbatim: bool) -> OutFile {
        OutFile { formulas: if verbatim { Formulas::Verbatim } else { Formulas::Escaped }, ..self }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl<P: AsRef<Path>> From<P> for OutFile {
    fn from(path: P) -> OutFile {
        OutFile::new(path.as_ref())
    }
}
