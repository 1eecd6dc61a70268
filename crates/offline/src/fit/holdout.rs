//! Which rows are held out for early stopping and metrics: the latest, or a seeded share.

use std::collections::HashMap;

use skewless_core::Data;
use skewless_core::key::Keys;
use skewless_core::plan::Plan;

use super::training_rows::TrainingRows;

/// Rows in the input's order, except that a group's rows are brought together.
pub(super) struct Subset {
    pub rows: Vec<u32>,
    pub group_sizes: Option<Vec<i32>>,
}

impl Subset {
    pub fn pick(&self, values: &[f32]) -> Vec<f32> {
        self.rows.iter().map(|&row| values[row as usize]).collect()
    }
}

/// The rows to train on, and those held out. Neither a group nor an instant is split between them.
/// A row whose label rests on the time that is held out is in neither.
pub(super) fn split(given: &TrainingRows, plan: &Plan, share: f64) -> (Subset, Subset) {
    fold(given, plan, share, 0)
}

/// The same, without the rows that so many `later` folds hold out.
pub(super) fn fold(
    given: &TrainingRows,
    plan: &Plan,
    share: f64,
    later: usize,
) -> (Subset, Subset) {
    let units = units(given);
    let count = units.iter().max().map_or(0, |last| last + 1);
    let mut latest = vec![i64::MIN; count];
    if let Some(Data::Int(times)) = plan.time.map(|time| given.fields.columns[time].data()) {
        units.iter().zip(times).for_each(|(&unit, &time)| latest[unit] = latest[unit].max(time));
    }
    let is_by_time = latest.iter().any(|time| *time != latest[0]);
    if !is_by_time {
        latest = (0..count as i64).collect();
        fastrand::Rng::with_seed(0).shuffle(&mut latest);
    }
    let mut sorted = latest.clone();
    sorted.sort_unstable();
    // The time from which the newest so many shares are.
    let start = |shares: usize| {
        let wanted = ((count as f64 * share * shares as f64 + 1e-9) as usize).min(count - 1);
        // Where the cut falls within one instant, it moves to the nearer end that leaves both sides some rows.
        let cuts = sorted.get(count - wanted).map(|at| {
            [sorted.partition_point(|time| time < at), sorted.partition_point(|time| time <= at)]
        });
        let cuts = cuts.into_iter().flatten().filter(|cut| (1..count).contains(cut));
        cuts.min_by_key(|cut| cut.abs_diff(count - wanted)).map_or(i64::MAX, |cut| sorted[cut])
    };
    let (time, from, to) =
        (|row: &u32| latest[units[*row as usize]], start(later + 1), start(later));

    let part = |mut rows: Vec<u32>| {
        rows.sort_by_key(|&row| units[row as usize]);
        let sizes = rows
            .chunk_by(|&a, &b| units[a as usize] == units[b as usize])
            .map(|group| group.len() as i32);
        Subset { group_sizes: given.group.as_ref().map(|_| sizes.collect()), rows }
    };
    let (held_out, mut train): (Vec<_>, Vec<_>) =
        (0..units.len() as u32).filter(|row| time(row) < to).partition(|row| time(row) >= from);
    if is_by_time && !held_out.is_empty() {
        train.retain(|row| given.outcome_spans.iter().all(|span| span.after(time(row)) < from));
    }
    (part(train), part(held_out))
}

/// Numbers each row's group as it first appears. Without groups, each row is its own.
fn units(given: &TrainingRows) -> Vec<usize> {
    let Some(group) = &given.group else { return (0..given.fields.rows).collect() };
    let (mut keys, mut numbers) = (Keys::default(), HashMap::new());
    group.column.iter().for_each(|value| keys.push([value]));
    let number = |key| {
        let next = numbers.len();
        *numbers.entry(key).or_insert(next)
    };
    keys.iter().map(number).collect()
}
