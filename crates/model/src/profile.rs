//! How each feature was distributed in training, for comparing live rows with.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use skewless_core::Column;

const SAMPLE: usize = 100_000;

/// By feature name.
pub type Profile = BTreeMap<String, Distribution>;

/// A histogram of a feature's encoded numbers.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Distribution {
    pub rows: usize,
    pub nulls: usize,
    /// For a categorical feature, its commonest codes. Otherwise, the edges between its bins.
    #[serde(rename = "marks")]
    pub bins: Vec<f64>,
    /// For each code or bin. The last is for all other codes, or for what is above the last edge.
    pub counts: Vec<usize>,
}

impl Distribution {
    pub fn of(numbers: &[f64], is_categorical: bool) -> Distribution {
        const CODES: usize = 32;
        const FEWEST_OF_A_CODE: usize = 10;
        let mut sorted: Vec<_> =
            Distribution::sample_rows(numbers.len(), SAMPLE).map(|row| numbers[row]).collect();
        let rows = sorted.len();
        sorted.retain(|x| !x.is_nan());
        sorted.sort_unstable_by(f64::total_cmp);
        let (bins, mut counts): (Vec<_>, Vec<_>) = if is_categorical {
            let mut codes: Vec<_> =
                sorted.chunk_by(|a, b| a == b).map(|run| (run[0], run.len())).collect();
            // The commonest of many rare codes were only lucky, and would seem to fall in live rows.
            if codes.len() > CODES {
                codes.retain(|(_, count)| *count >= FEWEST_OF_A_CODE);
            }
            codes.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
            codes.into_iter().take(CODES).unzip()
        } else {
            let count = |start: &mut usize, edge: f64| {
                let end = sorted.partition_point(|x| *x <= edge);
                Some((edge, end - std::mem::replace(start, end)))
            };
            edges(&sorted).into_iter().scan(0, count).unzip()
        };
        counts.push(sorted.len() - counts.iter().sum::<usize>());
        Distribution { rows, nulls: rows - sorted.len(), bins, counts }
    }

    /// Counts the unseen categories of the column that was encoded among the other codes, as those
    /// of live rows are. Their numbers are those of nulls.
    pub fn count_unseen_apart(&mut self, column: &Column) {
        let sample = Distribution::sample_rows(column.len(), SAMPLE);
        let nulls = sample.filter(|&row| !column.valid()[row]).count();
        if let Some(others) = self.counts.last_mut() {
            *others += std::mem::replace(&mut self.nulls, nulls) - nulls;
        }
    }

    /// At most so many row numbers, evenly spread, and the same each time. A fixed stride would
    /// take rows that alternate for a constant.
    pub fn sample_rows(rows: usize, most: usize) -> impl Iterator<Item = usize> {
        let (stride, mut rng) = (rows.div_ceil(most).max(1), fastrand::Rng::with_seed(0));
        (0..rows).step_by(stride).map(move |start| rng.usize(start..rows.min(start + stride)))
    }
}

/// The commonest of some numbers, and the greatest of those if they tie. Of none, it is NaN.
pub fn mode(numbers: &[f64]) -> f64 {
    let mut sorted = numbers.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    sorted.chunk_by(|a, b| a == b).max_by_key(|run| run.len()).map_or(f64::NAN, |run| run[0])
}

/// Deciles. A value that is common has a bin to itself, and so has what lies beyond either end,
/// or a constant could change without leaving its bin. A bin includes its upper edge.
fn edges(sorted: &[f64]) -> Vec<f64> {
    const BINS: usize = 10;
    let (Some(least), Some(&greatest)) = (sorted.first(), sorted.last()) else { return Vec::new() };
    let mut edges = vec![least.next_down(), greatest];
    for value in (0..BINS).map(|bin| sorted[bin * sorted.len() / BINS]) {
        let (start, end) =
            (sorted.partition_point(|x| *x < value), sorted.partition_point(|x| *x <= value));
        if 5 * (end - start) >= sorted.len() {
            edges.extend([value.next_down(), value]);
        } else if end > sorted.len() / 200 && end < sorted.len() {
            // Between adjacent floats, the middle may round to the upper one.
            let middle = value.midpoint(sorted[end]);
            edges.push(if middle < sorted[end] { middle } else { value });
        }
    }
    // JSON has no infinity.
    edges.iter_mut().for_each(|edge| *edge = edge.clamp(f64::MIN, f64::MAX));
    edges.sort_unstable_by(f64::total_cmp);
    edges.dedup();
    edges
}
