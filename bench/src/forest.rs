//! The forest beside LightGBM's own predict, on one thread and on synthetic models.

use std::hint::black_box;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use skewless_core::{Error, Kind, Result};
use skewless_forest::{Forest, Scratch};
use skewless_train::{Booster, Examples, Params, TrainingTask, fit};

const FEATURES: usize = 20;
/// How many categories each of the first features has.
const CATEGORIES: [usize; 4] = [7, 16, 60, 200];
const TRAINING_ROWS: usize = 100_000;
const SCORED_ROWS: usize = 20_000;
const EXPLAINED_ROWS: usize = 100;
/// Trees, and leaves in each.
const MODELS: [(usize, usize); 2] = [(100, 31), (500, 127)];

pub fn run() -> Result<()> {
    let (training, label) = synthetic(TRAINING_ROWS, 1);
    let (batch, _) = synthetic(SCORED_ROWS, 2);
    println!("Forest: ns a row on one thread; synthetic, {FEATURES} features, 4 categorical");
    for (trees, leaves) in MODELS {
        let model = train(&training, &label, trees, leaves)?;
        let started = Instant::now();
        let forest = Forest::parse(&model)?;
        let load_ms = started.elapsed().as_secs_f64() * 1e3;
        println!(
            "{trees} trees of {leaves} leaves: {}, loaded in {load_ms:.0} ms",
            forest.kernel()
        );
        let booster = Booster::from_text(&model)?;
        compare(&booster, &forest, &batch)?;
        compare_contributions(&booster, &forest)?;
    }
    Ok(())
}

/// Prints the ns a row of a model on a file of column-major matrices, each of `rows` rows, and writes
/// the predictions to `out`. Both files hold little-endian floats.
pub fn time_file(model: &str, matrices: &str, rows: usize, out: &str) -> crate::Result {
    let forest = Forest::parse(&std::fs::read_to_string(model)?)?;
    let bytes = std::fs::read(matrices)?;
    let calls: Vec<f64> =
        bytes.as_chunks::<8>().0.iter().copied().map(f64::from_le_bytes).collect();
    let (inputs, outputs) = (forest.feature_names().len(), forest.outputs());
    let all_rows = calls.len() / inputs;
    let (mut scores, mut scratch) = (vec![f64::NAN; all_rows * outputs], Scratch::default());
    let ns = ns_a_row(all_rows, || {
        for (features, out) in calls.chunks(rows * inputs).zip(scores.chunks_mut(rows * outputs)) {
            forest.predict_raw(black_box(features), rows, out, &mut scratch);
            forest.link(out);
        }
    });
    println!("{ns}");
    let written: Vec<u8> = scores.iter().flat_map(|score| score.to_le_bytes()).collect();
    Ok(std::fs::write(out, written)?)
}

fn compare(booster: &Booster, forest: &Forest, batch: &[f64]) -> Result<()> {
    let expected = booster.predict(batch, SCORED_ROWS, true, 1)?;
    let lightgbm =
        ns_a_row(SCORED_ROWS, || drop(black_box(booster.predict(batch, SCORED_ROWS, true, 1))));
    println!("  {:<28}{lightgbm:>8.0}", "LightGBM, large batch");

    let mut scratch = Scratch::default();
    for (name, rows) in
        [("large batch", SCORED_ROWS), ("100 rows a call", 100), ("one row a call", 1)]
    {
        let calls = cut(batch, rows);
        let mut scores = vec![f64::NAN; SCORED_ROWS];
        let ours = ns_a_row(SCORED_ROWS, || {
            for (features, out) in calls.chunks(rows * FEATURES).zip(scores.chunks_mut(rows)) {
                forest.predict_raw(black_box(features), rows, out, &mut scratch);
            }
        });
        if !scores.iter().zip(&expected).all(|(ours, theirs)| ours.to_bits() == theirs.to_bits()) {
            return Err(Error::new(
                Kind::Internal,
                format!("{name}: scores differ from LightGBM's"),
            ));
        }
        println!("  {:<28}{ours:>8.0}{:>7.1}x", format!("Skewless, {name}"), lightgbm / ours);
    }
    Ok(())
}

fn compare_contributions(booster: &Booster, forest: &Forest) -> Result<()> {
    let (rows, (batch, _)) = (EXPLAINED_ROWS, synthetic(EXPLAINED_ROWS, 3));
    let expected = booster.contributions(&batch, rows, 1)?;
    let mut found = vec![f64::NAN; expected.len()];
    forest.contributions(&batch, rows, &mut found)?;
    if !found.iter().zip(&expected).all(|(ours, theirs)| (ours - theirs).abs() < 1e-9) {
        return Err(Error::new(Kind::Internal, "contributions differ from LightGBM's"));
    }
    let lightgbm = ns_a_row(rows, || drop(black_box(booster.contributions(&batch, rows, 1))));
    let ours = ns_a_row(rows, || drop(forest.contributions(black_box(&batch), rows, &mut found)));
    println!("  {:<28}{lightgbm:>8.0}", "LightGBM, contributions");
    println!("  {:<28}{ours:>8.0}{:>7.1}x", "Skewless, contributions", lightgbm / ours);
    Ok(())
}

/// The median of at least three passes over the rows, and of a second's worth.
fn ns_a_row(rows: usize, mut pass: impl FnMut()) -> f64 {
    let mut times = Vec::new();
    while times.len() < 3 || times.iter().sum::<Duration>() < Duration::from_secs(1) {
        let started = Instant::now();
        pass();
        times.push(started.elapsed());
    }
    times.sort();
    times[times.len() / 2].as_nanos() as f64 / rows as f64
}

/// The batch as matrices of `rows` rows, one after another.
fn cut(batch: &[f64], rows: usize) -> Vec<f64> {
    let matrix = |first| batch.chunks(SCORED_ROWS).flat_map(move |column| &column[first..][..rows]);
    (0..SCORED_ROWS).step_by(rows).flat_map(matrix).copied().collect()
}

fn train(features: &[f64], label: &[f32], trees: usize, leaves: usize) -> Result<String> {
    let mut params = Params::default();
    params.set_default("objective", "binary");
    params.set_default("num_iterations", trees);
    params.set_default("num_leaves", leaves);
    let names: Vec<_> = (0..FEATURES).map(|feature| format!("f{feature}")).collect();
    let categorical: Vec<_> = (0..CATEGORIES.len()).collect();
    let train = Examples { features, rows: label.len(), label, weight: None, group_sizes: None };
    let job = TrainingTask {
        names: &names,
        categorical: &categorical,
        params: &params,
        train,
        holdout: None,
    };
    Ok(fit(&job, &mut |_| ControlFlow::Continue(()))?.model)
}

/// Features, some of them missing, and a noisy label that depends on them all and on their pairs.
fn synthetic(rows: usize, seed: u64) -> (Vec<f64>, Vec<f32>) {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut value = |feature: usize| match CATEGORIES.get(feature) {
        Some(&categories) => random.usize(..categories) as f64,
        None if feature.is_multiple_of(3) && random.f64() < 0.05 => f64::NAN,
        None => random.f64() * 6.0 - 3.0,
    };
    let features: Vec<f64> = (0..FEATURES * rows).map(|cell| value(cell / rows)).collect();
    let label = |row: usize| {
        let effect = |feature: usize| match features[feature % FEATURES * rows + row] {
            missing if missing.is_nan() => 0.5,
            value => (value * (1.0 + feature as f64 / 10.0)).sin(),
        };
        let signal: f64 = (0..FEATURES).map(|f| effect(f) * (0.5 + effect(f + 7))).sum();
        f32::from(signal + random.f64() * 4.0 > 2.0)
    };
    let labels = (0..rows).map(label).collect();
    (features, labels)
}
