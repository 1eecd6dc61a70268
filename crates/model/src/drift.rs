//! Counts live rows into the bins of a bundle's training profile, and compares the two.

use std::collections::BTreeSet;

use serde::Serialize;
use skewless_core::plan::{Plan, Slot};
use skewless_core::{Column, Type};

use crate::bin_labels::{categories, ranges};
use crate::{Bundle, Distribution, Run, Scorer, Scores};

/// With fewer rows, an index is mostly noise.
pub const FEWEST_ROWS: u64 = 100;
/// From here on, an index is commonly taken to show a shift.
const SHIFTED: f64 = 0.1;

/// The bins of each feature, and then of each score. Their counts are kept apart, in one flat list.
pub struct Bins {
    series: Vec<Series>,
    inputs: usize,
    size: usize,
}

/// Its counts are those of its bins, then of nulls, then of unseen categories.
struct Series {
    name: String,
    start: usize,
    training: Distribution,
    follows_clock: bool,
    labels: Vec<String>,
    /// For a categorical feature, each code's bin.
    codes: Option<Vec<u32>>,
}

/// One feature or score, live against training.
#[derive(Clone, Debug, Serialize)]
pub struct Drift {
    pub name: String,
    pub is_score: bool,
    pub is_categorical: bool,
    /// Whether it tells only the time. It then has no index, since an hour is never like a month.
    pub follows_clock: bool,
    pub rows: u64,
    /// The population stability index. `None` while the rows are too few to tell a shift from chance.
    pub psi: Option<f64>,
    pub null_share: f64,
    pub training_null_share: f64,
    /// Of the rows whose category training never saw.
    pub unseen_share: f64,
    /// Shares of all rows, in the bins that hold any. The last bin is for nulls.
    pub bins: Vec<Bin>,
}

impl Drift {
    pub fn has_shifted(&self) -> bool {
        self.psi.is_some_and(|psi| psi >= SHIFTED)
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Bin {
    pub label: String,
    pub training: f64,
    pub live: f64,
}

impl Bins {
    pub fn new(bundle: &Bundle) -> Bins {
        let of_clock = features_of_the_clock(bundle.plan());
        let inputs = bundle.encoding.inputs.iter().map(|input| {
            (input.feature.clone(), bundle.profile.get(&input.feature), input.vocabulary.as_deref())
        });
        let scores = bundle.encoding.prediction_names().into_iter().map(|name| {
            let training = bundle.score_profile.get(&name);
            (name, training, None)
        });
        let (mut series, mut size) = (Vec::new(), 0);
        for (name, training, vocabulary) in inputs.chain(scores) {
            let is_whole =
                |training: &&Distribution| training.counts.len() == training.bins.len() + 1;
            let unknown = Distribution { counts: vec![0], ..Distribution::default() };
            let training = training.filter(is_whole).cloned().unwrap_or(unknown);
            let is_feature = series.len() < bundle.encoding.inputs.len();
            let feature = bundle.plan().features.iter().find(|it| is_feature && it.name == name);
            let (labels, codes) = match vocabulary {
                Some(vocabulary) => categories(&training.bins, vocabulary),
                None => (ranges(&training, feature.map_or(Type::Float, |it| it.ty)), None),
            };
            let start = size;
            size += labels.len() + 2;
            let follows_clock = is_feature && of_clock.contains(&&*name);
            series.push(Series { name, start, training, follows_clock, labels, codes });
        }
        Bins { series, inputs: bundle.encoding.inputs.len(), size }
    }

    pub fn no_counts(&self) -> Vec<u64> {
        vec![0; self.size]
    }

    pub fn rows(&self, counts: &[u64]) -> u64 {
        self.series.first().map_or(0, |series| series.of(counts).iter().sum())
    }

    /// Counts the run that was last scored into `scores`.
    #[inline]
    pub fn count_run(&self, counts: &mut [u64], scorer: &Scorer, run: &Run, scores: &Scores) {
        let predictions =
            &scores.values[scores.values.len() - run.rows() * (self.series.len() - self.inputs)..];
        self.count(
            counts,
            run.rows(),
            &scores.matrix,
            |input| run.column(scorer.slots[input]),
            predictions,
        );
    }

    /// Counts features, in their plan's order, with their predictions.
    pub fn count_features(
        &self,
        counts: &mut [u64],
        scorer: &Scorer,
        features: &[Column],
        predictions: &[f64],
    ) {
        let rows = predictions.len() / (self.series.len() - self.inputs);
        let (places, mut matrix) =
            (scorer.encoder().features().collect::<Vec<_>>(), vec![0.0; rows * self.inputs]);
        for (input, numbers) in matrix.chunks_exact_mut(rows).enumerate() {
            scorer.encoder().encode(input, &features[places[input]], numbers);
        }
        self.count(counts, rows, &matrix, |input| &features[places[input]], predictions);
    }

    #[inline]
    fn count<'c>(
        &self,
        counts: &mut [u64],
        rows: usize,
        matrix: &[f64],
        column: impl Fn(usize) -> &'c Column,
        predictions: &[f64],
    ) {
        let (features, scores) = self.series.split_at(self.inputs);
        for (input, series) in features.iter().enumerate() {
            for (row, &x) in matrix[input * rows..][..rows].iter().enumerate() {
                // An unseen category is encoded as a null is.
                let is_unseen = x.is_nan() && !column(input).at(row).is_null();
                counts[series.bin_of(x) + usize::from(is_unseen)] += 1;
            }
        }
        predictions
            .iter()
            .zip(scores.iter().cycle())
            .for_each(|(&x, series)| counts[series.bin_of(x)] += 1);
    }

    pub fn compare(&self, counts: &[u64]) -> Vec<Drift> {
        let compare =
            |(index, series): (usize, &Series)| series.compare(counts, index >= self.inputs);
        self.series.iter().enumerate().map(compare).collect()
    }
}

impl Series {
    #[inline]
    fn bin_of(&self, x: f64) -> usize {
        self.start
            + match &self.codes {
                _ if x.is_nan() => self.labels.len(),
                Some(codes) => codes[x as usize] as usize,
                None => self.training.bins.iter().filter(|edge| **edge < x).count(),
            }
    }

    fn of<'c>(&self, counts: &'c [u64]) -> &'c [u64] {
        &counts[self.start..][..self.labels.len() + 2]
    }

    fn compare(&self, counts: &[u64], is_score: bool) -> Drift {
        // As is usual, an empty bin counts as this share, which keeps the index finite.
        const FLOOR: f64 = 1e-4;
        let [binned @ .., nulls, unseen] = self.of(counts) else {
            unreachable!("there are those two")
        };
        let rows: u64 = self.of(counts).iter().sum();
        let live = |count: u64| count as f64 / rows.max(1) as f64;
        let trained = |count: usize| count as f64 / self.training.rows.max(1) as f64;
        let of_bin = |at: usize| {
            let unseen = if at + 1 == binned.len() { *unseen } else { 0 };
            (self.labels[at].as_str(), self.training.counts[at], binned[at] + unseen)
        };
        let counted: Vec<_> = (0..binned.len())
            .map(of_bin)
            .filter(|(_, training, live)| *training > 0 || *live > 0)
            .chain([("null", self.training.nulls, *nulls)])
            .collect();
        let bin = |&(label, then, now): &(&str, usize, u64)| Bin {
            label: label.into(),
            training: trained(then),
            live: live(now),
        };
        let bins: Vec<_> = counted.iter().map(bin).collect();
        let term = |bin: &Bin| {
            let (live, training) = (bin.live.max(FLOOR), bin.training.max(FLOOR));
            (live - training) * (live / training).ln()
        };
        let pairs = counted.iter().map(|&(_, then, now)| [then as f64, now as f64]);
        let psi = (rows >= FEWEST_ROWS && self.training.rows > 0 && !self.follows_clock)
            .then(|| bins.iter().map(term).sum::<f64>())
            .filter(|psi| *psi < SHIFTED || is_beyond_chance(&pairs.collect::<Vec<_>>()));
        Drift {
            name: self.name.clone(),
            is_score,
            is_categorical: self.codes.is_some(),
            follows_clock: self.follows_clock,
            rows,
            psi,
            null_share: live(*nulls),
            training_null_share: trained(self.training.nulls),
            unseen_share: live(*unseen),
            bins,
        }
    }
}

/// The features that are computed from the model's time and literals alone, in any zone.
fn features_of_the_clock(plan: &Plan) -> Vec<&str> {
    let mut of_clock: BTreeSet<_> = plan.time.into_iter().collect();
    let mut fixed: BTreeSet<_> = plan.literals.iter().map(|(slot, _)| *slot).collect();
    for step in plan.steps() {
        let mut varying = step.args.iter().filter(|arg| !fixed.contains(arg));
        let is_zone = |arg: &Slot| plan.slots[*arg] == Type::String;
        match (varying.next(), varying.next(), varying.next()) {
            (None, ..) => fixed.insert(step.out),
            (Some(time), Some(zone), None) if Some(*time) == plan.time && is_zone(zone) => {
                of_clock.insert(step.out)
            }
            _ if step.args.iter().all(|arg| fixed.contains(arg) || of_clock.contains(arg)) => {
                of_clock.insert(step.out)
            }
            _ => false,
        };
    }
    let features = plan.features.iter().filter(|feature| of_clock.contains(&feature.slot));
    features.map(|feature| feature.name.as_str()).collect()
}

/// Whether two samples, counted by bin, differ more than two draws from one distribution do once
/// in 100,000. It is the G-test, so it allows for the number of bins and for both samples' sizes.
fn is_beyond_chance(bins: &[[f64; 2]]) -> bool {
    /// The normal distribution's quantile for that chance.
    const Z: f64 = 4.265;
    let sizes = [0, 1].map(|sample| bins.iter().map(|bin| bin[sample]).sum::<f64>());
    let terms = bins.iter().flat_map(|bin| {
        let share = (bin[0] + bin[1]) / (sizes[0] + sizes[1]);
        let filled = bin.iter().zip(sizes).filter(|(count, _)| **count > 0.0);
        filled.map(move |(count, size)| 2.0 * count * (count / (share * size)).ln())
    });
    // Wilson and Hilferty's approximation to the chi-squared distribution.
    let freedom = (bins.len() - 1).max(1) as f64;
    let variance = 2.0 / (9.0 * freedom);
    terms.sum::<f64>() > freedom * (1.0 - variance + Z * variance.sqrt()).powi(3)
}
