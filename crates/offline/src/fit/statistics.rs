//! What the checks of a fit need to compare numbers with a label.

/// What kind of label it is, to judge by its numbers.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Task {
    /// The label is a class's place.
    Classes(usize),
    Number,
}

impl Task {
    pub fn of(label: &[f32], outputs: usize) -> Task {
        match outputs {
            1 if label.iter().all(|label| [0.0, 1.0].contains(label)) => Task::Classes(2),
            1 => Task::Number,
            classes => Task::Classes(classes),
        }
    }

    /// A seeded choice of at most `most` rows, in no order. A rare class keeps all that it has.
    pub fn sample(self, label: &[f32], most: usize) -> Vec<usize> {
        let mut rows: Vec<_> = (0..label.len() as u32).collect();
        fastrand::Rng::with_seed(0).shuffle(&mut rows);
        let rows = rows.into_iter().map(|row| row as usize);
        let Task::Classes(classes) = self else { return rows.take(most).collect() };
        let mut taken = vec![0; classes];
        let has_room = |row: &usize| {
            let taken = &mut taken[label[*row] as usize];
            *taken += 1;
            *taken <= most.div_ceil(classes)
        };
        rows.filter(has_room).collect()
    }
}

/// Each number's place among the sorted numbers, from 0. Equal ones share the mean of their places.
pub(super) fn ranks(numbers: &[f64]) -> Vec<f64> {
    let mut order: Vec<_> = (0..numbers.len()).collect();
    order.sort_unstable_by(|&a, &b| numbers[a].total_cmp(&numbers[b]));
    let (mut ranks, mut below) = (vec![0.0; numbers.len()], 0);
    for run in order.chunk_by(|&a, &b| numbers[a] == numbers[b]) {
        run.iter().for_each(|&at| ranks[at] = below as f64 + (run.len() - 1) as f64 / 2.0);
        below += run.len();
    }
    ranks
}

pub(super) fn mean(numbers: &[f64]) -> f64 {
    numbers.iter().sum::<f64>() / numbers.len() as f64
}

/// Pearson's correlation, or 0 if either side is constant.
pub(super) fn correlation(a: &[f64], b: &[f64]) -> f64 {
    let covariance = |a: &[f64], b: &[f64]| {
        let (mean_a, mean_b) = (mean(a), mean(b));
        a.iter().zip(b).map(|(a, b)| (a - mean_a) * (b - mean_b)).sum::<f64>()
    };
    let scale = (covariance(a, a) * covariance(b, b)).sqrt();
    if scale > 0.0 { covariance(a, b) / scale } else { 0.0 }
}
