//! The input of a fit.

use crate::dataset::Examples;
use crate::params::Params;

/// What to fit.
#[derive(Clone, Copy, Debug)]
pub struct TrainingTask<'a> {
    pub names: &'a [String],
    /// The positions in `names` of the categorical features.
    pub categorical: &'a [usize],
    pub params: &'a Params,
    pub train: Examples<'a>,
    /// Rows for metrics and early stopping.
    pub holdout: Option<Examples<'a>>,
}
