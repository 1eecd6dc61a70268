//! What labels can show of an adopted booster: that its classes or its columns are out of order.
//!
//! The refusals compare ranks, so they don't mind how the predictions are scaled or calibrated.

use rayon::prelude::*;
use skewless_core::{Error, Result};
use skewless_forest::Scratch;
use skewless_model::adopt::{interchangeable, swapped};
use skewless_model::{Encoding, Scorer};

use super::statistics::{Task, correlation, mean, ranks};
use super::targets::Targets;

/// How many standard errors from chance a finding must be.
const SURE: f64 = 5.0;

/// A few labelled rows, and the booster that is tried on them.
pub(super) struct Agreement<'a> {
    scorer: &'a Scorer,
    /// Each input's numbers.
    columns: Vec<Vec<f64>>,
    labels: Vec<f64>,
    /// What each output should rise with.
    targets: Vec<Vec<f64>>,
}

impl Agreement<'_> {
    /// `matrix` holds the rows' numbers, an input after another.
    pub fn new<'a>(scorer: &'a Scorer, matrix: &[f64], label: &[f32]) -> Agreement<'a> {
        const MOST_ROWS: usize = 2000;
        let outputs = scorer.forest().outputs();
        let rows = Task::of(label, outputs).sample(label, MOST_ROWS);
        let labels = || rows.iter().map(|&row| f64::from(label[row]));
        let is_class = |class| labels().map(|label| f64::from(label == class as f64)).collect();
        let pick = |numbers: &[f64]| rows.iter().map(|&row| numbers[row]).collect();
        Agreement {
            scorer,
            columns: matrix.chunks(label.len()).map(pick).collect(),
            labels: labels().collect(),
            targets: match outputs {
                1 => vec![ranks(&labels().collect::<Vec<_>>())],
                _ => (0..outputs).map(is_class).collect(),
            },
        }
    }

    /// Refuses a classifier that tells two of its classes apart the wrong way round.
    pub fn check_classes(&self, classes: &[String]) -> Result<()> {
        let (forest, rows) = (self.scorer.forest(), self.labels.len());
        let mut raw = vec![0.0; rows * forest.outputs()];
        forest.predict_raw(&self.columns.concat(), rows, &mut raw, &mut Scratch::default());
        // Raw scores are log-odds, so their difference doesn't depend on the other classes.
        let odds = |row: usize, [one, other]: [usize; 2]| match forest.outputs() {
            1 => raw[row],
            outputs => raw[row * outputs + other] - raw[row * outputs + one],
        };
        let mut members = vec![Vec::new(); classes.len()];
        (0..rows).for_each(|row| members[self.labels[row] as usize].push(row));
        let is_reversed = |&pair: &[usize; 2]| {
            let rows = pair.iter().flat_map(|&class| &members[class]);
            let (odds, labels): (Vec<_>, Vec<_>) =
                rows.map(|&row| (odds(row, pair), self.labels[row])).unzip();
            follows(&odds, &labels) < -SURE
        };
        let mut pairs =
            (0..classes.len()).flat_map(|other| (0..other).map(move |one| [one, other]));
        let Some([one, other]) = pairs.find(is_reversed) else { return Ok(()) };
        Err(Error::input(format!(
            "it favours the class `{}` on the rows of `{}`, and the reverse, so its classes seem \
             to be in another order",
            classes[other], classes[one]
        )))
    }

    /// Refuses a booster that predicts far better with two of its inputs exchanged.
    pub fn check_columns(&self, encoding: &Encoding, drifting: &[String]) -> Result<()> {
        // Each try runs the whole forest, so a large one gets fewer.
        let most_tried = (200_000 / self.scorer.forest().tree_count().max(1)).clamp(20, 200);
        let as_given = mean(&self.scores(self.columns.iter().collect()));
        let exchanged = |&[one, other]: &[usize; 2]| {
            let mut columns: Vec<_> = self.columns.iter().collect();
            columns.swap(one, other);
            (mean(&self.scores(columns)), [one, other])
        };
        let pairs = interchangeable(self.scorer.forest(), encoding, drifting);
        let tried = pairs.par_iter().take(most_tried).map(exchanged);
        // A difference has twice the variance of one score. And to scramble a booster whose classes
        // are reversed improves it too, though only as far as chance.
        let bar = (as_given + SURE * std::f64::consts::SQRT_2).max(SURE).max(-0.8 * as_given);
        match tried.max_by(|a, b| a.0.total_cmp(&b.0)) {
            Some((score, pair)) if score > bar => Err(swapped(
                pair.map(|index| &*encoding.inputs[index].feature),
                "the booster predicts the label far better with each in the other's place",
            )),
            _ => Ok(()),
        }
    }

    /// How well each output follows its target.
    fn scores(&self, columns: Vec<&Vec<f64>>) -> Vec<f64> {
        let matrix: Vec<_> = columns.into_iter().map(Vec::as_slice).collect::<Vec<_>>().concat();
        let (predictions, outputs) = (self.scorer.predict(&matrix), self.targets.len());
        let score = |(output, target): (usize, &Vec<f64>)| {
            let own: Vec<_> = predictions.iter().copied().skip(output).step_by(outputs).collect();
            follows(&own, target)
        };
        self.targets.iter().enumerate().map(score).collect()
    }
}

/// How well the ranks of `scores` follow a target, in standard errors, by Fisher's transformation.
fn follows(scores: &[f64], target: &[f64]) -> f64 {
    // Near 1, the transformation makes much of a few rows.
    let correlation = correlation(&ranks(scores), target).clamp(-0.99, 0.99);
    correlation.atanh() * (target.len().saturating_sub(3) as f64).sqrt()
}

/// The mean prediction and the mean label, if no prediction comes near the latter.
pub(super) fn off_scale(predictions: &[f64], targets: &Targets) -> Option<[f64; 2]> {
    const FEWEST_ROWS: usize = 20;
    let labels: Vec<_> = targets.label.iter().map(|&x| f64::from(x) + targets.offset).collect();
    let (prediction, label) = (mean(predictions), mean(&labels));
    let is_aside = predictions.iter().all(|&x| x < label) || predictions.iter().all(|&x| x > label);
    let is_far = (prediction - label).abs() > prediction.abs().max(label.abs()) / 2.0;
    (labels.len() >= FEWEST_ROWS && is_aside && is_far).then_some([prediction, label])
}
