//! Synthetic training data, awkward inputs, and the comparison with LightGBM.

use std::ops::ControlFlow;

use fastrand::Rng;
use skewless_forest::{Forest, InstructionSet, Scratch, Tuning};
use skewless_train::{Booster, Examples, Params, TrainingTask, fit};

/// LightGBM's `kZeroThreshold`.
pub const ZERO_BAND: f64 = 1e-35_f32 as f64;

pub const NAMES: [&str; 8] =
    ["smooth", "gappy", "sparse", "whole", "flagged", "constant", "few", "many"];
pub const CATEGORICAL: [usize; 2] = [6, 7];

/// Trains on seeded synthetic rows. `settings` are `name=value`, with spaces between.
pub fn train(rows: usize, settings: &str) -> String {
    let pairs = settings.split_whitespace().map(|setting| setting.split_once('=').unwrap());
    let pairs: Vec<_> = pairs.map(|(name, value)| (name.into(), value.into())).collect();
    let mut params = Params::new(&pairs).unwrap();
    for (name, value) in [
        ("num_iterations", 12),
        ("min_data_in_leaf", 3),
        ("min_data_per_group", 2),
        ("cat_smooth", 1),
        ("num_threads", 1),
    ] {
        params.set_default(name, value);
    }

    let mut random = Rng::with_seed(rows as u64);
    let features: Vec<f64> =
        (0..NAMES.len() * rows).map(|cell| feature(cell / rows, &mut random)).collect();
    let objective = params.get("objective").unwrap_or("regression");
    let label = |row: usize| {
        let effect = |column: &[f64]| if column[row].is_nan() { 1.5 } else { column[row].cos() };
        let signal = features.chunks(rows).map(effect).sum::<f64>() + random.f64() - 4.5;
        let share = 1.0 / (1.0 + (-signal).exp());
        (match objective {
            "binary" => share.round(),
            "multiclass" | "multiclassova" | "lambdarank" | "rank_xendcg" => (share * 3.0).floor(),
            "cross_entropy" | "cross_entropy_lambda" | "poisson" | "gamma" | "tweedie" => share,
            _ => signal,
        }) as f32
    };
    let label: Vec<f32> = (0..rows).map(label).collect();
    let groups = vec![10; rows / 10];
    let train = Examples {
        features: &features,
        rows,
        label: &label,
        weight: None,
        group_sizes: Some(&groups),
    };
    let names = NAMES.map(String::from);
    let job = TrainingTask {
        names: &names,
        categorical: &CATEGORICAL,
        params: &params,
        train,
        holdout: None,
    };
    fit(&job, &mut |_| ControlFlow::Continue(())).unwrap().model
}

fn feature(position: usize, random: &mut Rng) -> f64 {
    let number = random.f64() * 8.0 - 4.0;
    match NAMES[position] {
        "gappy" | "flagged" | "few" if random.u8(..5) == 0 => f64::NAN,
        "sparse" if random.bool() => 0.0,
        "whole" => number.round(),
        "flagged" | "constant" => 1.0,
        "few" => f64::from(random.u8(..4)),
        "many" => f64::from(random.u32(..400) * 3),
        _ => number,
    }
}

/// Rows of values on and beside the thresholds, ordinary values, and every kind of odd one.
pub fn awkward_rows(forest: &Forest, rows: usize, random: &mut Rng) -> Vec<f64> {
    const ODD: [f64; 12] = [
        f64::NAN,
        0.0,
        ZERO_BAND,
        1e-36,
        5e-324,
        0.5,
        1.0,
        2_147_483_647.0,
        2_147_483_648.0,
        4_294_967_297.0,
        f64::MAX,
        f64::INFINITY,
    ];
    let mut value = |feature: usize| {
        let value = match (random.u8(..8), random.choice(forest.thresholds(feature))) {
            (0 | 1, _) => random.choice(ODD).unwrap() * if random.bool() { 1.0 } else { -1.0 },
            (2..=5, Some(&threshold)) => threshold,
            _ if forest.is_categorical(feature) => {
                let categories = if random.bool() { 6 } else { 1300 };
                f64::from(random.u32(..categories)) + random.choice([0.0, 0.0, 0.7]).unwrap()
            }
            _ => random.f64() * 10.0 - 5.0,
        };
        random.choice([value, value, value.next_up(), value.next_down()]).unwrap()
    };
    (0..forest.feature_names().len() * rows).map(|cell| value(cell / rows)).collect()
}

/// Every kernel on every instruction set of this processor, and the mixture that users get.
fn tunings() -> Vec<Tuning> {
    let kernels = |instruction_set| {
        let usual = Tuning { instruction_set, ..Tuning::default() };
        let by_row = Tuning { smallest_block: Some(usize::MAX), ..usual };
        [Tuning { smallest_block: Some(1), ..usual }, by_row]
    };
    let by_row = Tuning { smallest_block: Some(usize::MAX), ..Tuning::default() };
    let budgets = [0, 40_000, 150_000].map(|mask_budget| Tuning { mask_budget, ..by_row });
    let each = InstructionSet::available().into_iter().flat_map(kernels);
    each.chain(budgets).chain([Tuning::default()]).collect()
}

/// Raw scores must equal LightGBM's bit for bit, and predictions within 1e-12, however the rows
/// are cut into batches. `case` names the model in a failure.
pub fn assert_agrees(case: &str, model: &str) -> Forest {
    const BATCHES: [usize; 9] = [1, 0, 2, 17, 63, 65, 129, 257, 600];
    let rows = BATCHES.iter().sum();
    let forest = Forest::parse(model).unwrap();
    let features = awkward_rows(&forest, rows, &mut Rng::with_seed(model.len() as u64));
    let booster = Booster::from_text(model).unwrap();
    let expected = booster.predict(&features, rows, true, 1).unwrap();

    let mut scratch = Scratch::default();
    let mut scores = Vec::new();
    for tuning in tunings() {
        let forest = Forest::parse_with(model, tuning).unwrap();
        scores.clear();
        for size in BATCHES {
            let first = scores.len() / forest.outputs();
            let batch: Vec<f64> = features
                .chunks(rows)
                .flat_map(|column| &column[first..][..size])
                .copied()
                .collect();
            let mut out = vec![f64::NAN; size * forest.outputs()];
            forest.predict_raw(&batch, size, &mut out, &mut scratch);
            scores.extend(out);
        }
        assert_eq!(scores.len(), expected.len());
        for (cell, (ours, theirs)) in scores.iter().zip(&expected).enumerate() {
            let row = || features.iter().skip(cell / forest.outputs()).step_by(rows);
            assert!(
                ours.to_bits() == theirs.to_bits() || (ours.is_nan() && theirs.is_nan()),
                "{case}, {tuning:?}: {ours} is not {theirs} for {:?}",
                row().collect::<Vec<_>>()
            );
        }
    }

    forest.link(&mut scores);
    for (ours, theirs) in scores.iter().zip(booster.predict(&features, rows, false, 1).unwrap()) {
        let is_close = (ours - theirs).abs() <= 1e-12 * theirs.abs().max(1.0);
        let is_same = *ours == theirs || (ours.is_nan() && theirs.is_nan());
        assert!(is_close || is_same, "{case}: the prediction {ours} is not {theirs}");
    }
    forest
}

/// Contributions must be LightGBM's within 1e-9, and the same bits alone, in a batch and on every
/// instruction set. What LightGBM refuses must be refused.
pub fn assert_explains(case: &str, model: &str) {
    const ROWS: usize = 40;
    let forest = Forest::parse(model).unwrap();
    let features = awkward_rows(&forest, ROWS, &mut Rng::with_seed(model.len() as u64));
    let width = forest.outputs() * (forest.feature_names().len() + 1);
    let mut batch = vec![f64::NAN; ROWS * width];
    let explained = forest.contributions(&features, ROWS, &mut batch);
    let Ok(expected) = Booster::from_text(model).unwrap().contributions(&features, ROWS, 1) else {
        return assert!(explained.unwrap_err().message().contains("linear trees"), "{case}");
    };
    explained.unwrap();
    assert_eq!(batch.len(), expected.len());
    for (ours, theirs) in batch.iter().zip(expected) {
        let is_close = (ours - theirs).abs() <= 1e-9 * theirs.abs().max(1.0);
        assert!(is_close, "{case}: the contribution {ours} is not {theirs}");
    }
    for instruction_set in InstructionSet::available() {
        let tuning = Tuning { instruction_set, mask_budget: 0, ..Tuning::default() };
        let (forest, mut alone) = (Forest::parse_with(model, tuning).unwrap(), vec![0.0; width]);
        for (row, in_batch) in batch.chunks(width).enumerate() {
            let values: Vec<f64> = features[row..].iter().step_by(ROWS).copied().collect();
            forest.contributions(&values, 1, &mut alone).unwrap();
            assert_eq!(alone, in_batch, "{case}, {instruction_set}");
        }
    }
}

/// The values of a field, for each tree that has it.
pub fn field<'a>(model: &'a str, key: &str) -> Vec<Vec<&'a str>> {
    let values = model.lines().filter_map(|line| line.strip_prefix(key)?.strip_prefix('='));
    values.map(|values| values.split_whitespace().collect()).collect()
}
