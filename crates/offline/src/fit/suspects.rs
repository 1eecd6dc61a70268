//! Features that tell the model nothing, or too much to be believed.

use rayon::prelude::*;
use skewless_model::Encoding;
use skewless_model::bundle::{Reason, Suspect};
use skewless_model::mode;

use super::statistics::{Task, correlation, mean, ranks};

/// In fewer rows than this, a feature is constant or follows the label by chance.
const FEWEST_ROWS: usize = 20;
/// The share of the way from guessing to never being wrong that counts as predicting the label.
const ALMOST: f64 = 0.9;

/// `matrix` holds the rows' numbers, an input after another.
pub(super) fn find(encoding: &Encoding, matrix: &[f64], label: Option<&[f32]>) -> Vec<Suspect> {
    let rows = matrix.len() / encoding.inputs.len().max(1);
    if rows < FEWEST_ROWS {
        return Vec::new();
    }
    let trial = label.map(|label| Trial::new(label, encoding.classes.len().max(1)));
    let inputs = encoding.inputs.par_iter().zip(matrix.par_chunks(rows));
    let suspects = inputs.filter_map(|(input, numbers)| {
        let reason = if numbers.iter().all(|x| x.is_nan()) {
            Reason::AllNull
        } else if numbers.iter().all(|x| *x == numbers[0]) {
            Reason::Constant
        } else {
            trial.as_ref()?.run(numbers, input.vocabulary.is_some())?
        };
        Some(Suspect { feature: input.feature.clone(), reason })
    });
    suspects.collect()
}

/// Learns the label from one feature on half of the rows, and is measured on the other half. So an
/// id, which can only remember its rows, gains nothing.
struct Trial {
    task: Task,
    /// Each half's rows, and their labels. A number is replaced by its rank, which tames outliers.
    halves: [(Vec<usize>, Vec<f64>); 2],
}

impl Trial {
    fn new(label: &[f32], outputs: usize) -> Trial {
        const MOST_ROWS: usize = 20_000;
        let task = Task::of(label, outputs);
        let rows = task.sample(label, MOST_ROWS);
        let labels: Vec<f64> = rows.iter().map(|&row| label[row].into()).collect();
        let labels = if task == Task::Number { ranks(&labels) } else { labels };
        let half =
            |first| rows.iter().copied().zip(labels.iter().copied()).skip(first).step_by(2).unzip();
        Trial { task, halves: [0, 1].map(half) }
    }

    fn run(&self, numbers: &[f64], is_categorical: bool) -> Option<Reason> {
        let [(learnt, their_labels), (tested, labels)] = &self.halves;
        let examples = learnt.iter().map(|&row| numbers[row]).zip(their_labels.iter().copied());
        let guess = if matches!(self.task, Task::Classes(3..)) { mode } else { mean };
        let table = Table::learn(examples.collect(), is_categorical, guess);
        let guesses: Vec<_> = tested.iter().map(|&row| table.guess(numbers[row])).collect();

        let share = |count: usize| count as f64 / labels.len() as f64;
        let commonest = mode(labels);
        let usual = labels.iter().filter(|label| **label == commonest).count();
        if labels.len() - usual < FEWEST_ROWS / 4 {
            return None;
        }
        let (metric, value, by_chance) = match self.task {
            Task::Classes(2) => ("auc", auc(&guesses, labels), 0.5),
            Task::Classes(_) => {
                let right = guesses.iter().zip(labels).filter(|(guess, label)| guess == label);
                ("accuracy", share(right.count()), share(usual))
            }
            Task::Number => ("r2 of ranks", correlation(&guesses, labels).max(0.0).powi(2), 0.0),
        };
        (value - by_chance >= ALMOST * (1.0 - by_chance))
            .then(|| Reason::PredictsLabel { metric: metric.into(), value })
    }
}

/// A guess at the label for each bin of a feature's values.
struct Table {
    /// Each bin's least value, in order, with its guess.
    bins: Vec<(f64, f64)>,
    is_categorical: bool,
    for_null: f64,
    for_unseen: f64,
}

impl Table {
    /// `examples` are values with their labels.
    fn learn(examples: Vec<(f64, f64)>, is_categorical: bool, guess: fn(&[f64]) -> f64) -> Table {
        const MOST_BINS: usize = 255;
        let guess = |examples: &[(f64, f64)]| {
            guess(&examples.iter().map(|(_, label)| *label).collect::<Vec<_>>())
        };
        let for_unseen = guess(&examples);
        let (nulls, mut examples): (Vec<_>, Vec<_>) =
            examples.into_iter().partition(|(value, _)| value.is_nan());
        examples.sort_by(|a, b| a.0.total_cmp(&b.0));

        // A common value has a bin of its own, so that a rare flag beside it isn't lost.
        let size = if is_categorical { 1 } else { (examples.len() / MOST_BINS).max(3) };
        let (mut starts, mut end) = (Vec::new(), 0);
        for run in examples.chunk_by(|a, b| a.0 == b.0) {
            if run.len() >= size || starts.last().is_none_or(|start| end - start >= size) {
                starts.push(end);
            }
            end += run.len();
        }
        starts.push(end);
        let bin = |ends: &[usize]| (examples[ends[0]].0, guess(&examples[ends[0]..ends[1]]));
        Table {
            bins: starts.windows(2).map(bin).collect(),
            is_categorical,
            for_null: if nulls.is_empty() { for_unseen } else { guess(&nulls) },
            for_unseen,
        }
    }

    fn guess(&self, value: f64) -> f64 {
        if value.is_nan() {
            return self.for_null;
        }
        let bin = self.bins.partition_point(|(least, _)| *least <= value).saturating_sub(1);
        let bin = self.bins.get(bin).filter(|(least, _)| !self.is_categorical || *least == value);
        bin.map_or(self.for_unseen, |(_, guess)| *guess)
    }
}

/// The chance that a positive row scores above a negative one, from the positives' ranks.
fn auc(scores: &[f64], labels: &[f64]) -> f64 {
    let positives: f64 = labels.iter().sum();
    let rank_sum: f64 = ranks(scores).iter().zip(labels).map(|(rank, label)| rank * label).sum();
    let pairs = positives * (labels.len() as f64 - positives);
    (rank_sum - positives * (positives - 1.0) / 2.0) / pairs
}
