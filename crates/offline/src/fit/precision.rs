//! LightGBM holds labels in 32 bits, so 1,700,000,000 and 1,700,000,030 would be one label.
//!
//! Such labels are centred for training, and the centre is added back to the trees.

use skewless_core::{Error, Result};
use skewless_train::Params;

/// What to take off each label so that 32 bits can tell them apart. Usually nothing.
pub(super) fn offset(name: &str, labels: &[f64], params: &Params) -> Result<f64> {
    // Rounding errors, as shares of the labels' spread.
    const NOTICEABLE: f64 = 1e-4;
    const HARMFUL: f64 = 1e-2;
    let mean_of = |of: &dyn Fn(f64) -> f64| {
        labels.iter().map(|&label| of(label).abs()).sum::<f64>() / labels.len() as f64
    };
    let error = |offset: f64| mean_of(&|x| f64::from((x - offset) as f32) - (x - offset));
    let median = *labels.to_vec().select_nth_unstable_by(labels.len() / 2, f64::total_cmp).1;
    let spread = mean_of(&|label| label - median);
    let is_centred = can_centre(params) && error(0.0) > NOTICEABLE * spread;
    let offset = if is_centred { median } else { 0.0 };
    if spread == 0.0 || error(offset) <= HARMFUL * spread {
        return Ok(offset);
    }
    Err(Error::input(format!(
        "the label `{name}` varies by only about {spread:.1e} around {median:e}, which LightGBM's \
         32-bit labels can't hold"
    ))
    .hint("train on the label's difference from a baseline, in units that make it about 1 or more"))
}

/// Whether the objective and the metrics depend only on how far a prediction is from its label.
fn can_centre(params: &Params) -> bool {
    const OBJECTIVES: [&str; 5] = ["regression", "regression_l1", "huber", "fair", "quantile"];
    const METRICS: [&str; 8] = ["l2", "rmse", "l1", "huber", "fair", "quantile", "r2", "none"];
    params.get("objective").is_some_and(|objective| OBJECTIVES.contains(&objective))
        && params.metrics().all(|metric| METRICS.contains(&metric))
        && !params.is_on("reg_sqrt")
}
