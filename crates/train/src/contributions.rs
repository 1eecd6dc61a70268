//! LightGBM's own TreeSHAP: the reference for tests and benchmarks.

use lightgbm3_sys as sys;
use skewless_core::Result;

use crate::Booster;

impl Booster {
    /// `pred_contrib`: for each row and then each class, every feature's part and then the base value.
    pub fn contributions(&self, features: &[f64], rows: usize, threads: usize) -> Result<Vec<f64>> {
        self.predict_as(sys::C_API_PREDICT_CONTRIB, features, rows, threads)
    }
}
