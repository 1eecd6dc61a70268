//! How each feature was distributed in training, for comparing live rows with.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// By feature name.
pub type Profile = BTreeMap<String, Distribution>;

/// A histogram of a feature's encoded numbers.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Distribution {
    pub rows: usize,
    pub nulls: usize,
    /// For a categorical feature, its commonest codes. Otherwise, the edges between its bins.
    pub marks: Vec<f64>,
    /// For each code or bin. The last is for all other codes, or for what is above the last edge.
    pub counts: Vec<usize>,
}

impl Distribution {
    pub fn of(numbers: &[f64], is_categorical: bool) -> Distribution {
        const SAMPLE: usize = 100_000;
        const BINS: usize = 10;
        const CODES: usize = 32;
        let sample = numbers.iter().copied().step_by(numbers.len().div_ceil(SAMPLE).max(1));
        let mut sorted: Vec<_> = sample.clone().filter(|x| !x.is_nan()).collect();
        sorted.sort_unstable_by(f64::total_cmp);
        let (marks, mut counts): (Vec<_>, Vec<_>) = if is_categorical {
            let mut codes: Vec<_> =
                sorted.chunk_by(|a, b| a == b).map(|run| (run[0], run.len())).collect();
            codes.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
            codes.into_iter().take(CODES).unzip()
        } else {
            // An edge lies between two values, so that it is no row's own.
            let end_of = |bin: usize| {
                sorted.get(bin * sorted.len() / BINS).map(|x| sorted.partition_point(|y| y <= x))
            };
            // The least value has a bin of its own only if it is common, as zero may be.
            let inner = sorted.len() / 200 + 1..sorted.len();
            let mut ends: Vec<_> =
                (0..BINS).filter_map(end_of).filter(|end| inner.contains(end)).collect();
            ends.dedup();
            let edges = ends
                .into_iter()
                .map(|end| (sorted[end - 1].midpoint(sorted[end]), end))
                .filter(|(edge, _)| edge.is_finite());
            edges
                .scan(0, |start, (edge, end)| Some((edge, end - std::mem::replace(start, end))))
                .unzip()
        };
        counts.push(sorted.len() - counts.iter().sum::<usize>());
        let rows = sample.count();
        Distribution { rows, nulls: rows - sorted.len(), marks, counts }
    }
}
