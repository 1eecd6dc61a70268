//! Fits on synthetic rows. Expected metrics are worked out here, from LightGBM's predictions.

use std::ops::ControlFlow;
use std::process::Command;

use skewless_core::{Kind, Result};
use skewless_train::{Booster, Examples, Fitted, Round, TrainingTask, fit, measure};

use crate::params;

const NAMES: [&str; 4] = ["stock.rooms", "two words", "größe[0]", "kind"];

struct Rows {
    features: Vec<f64>,
    label: Vec<f32>,
    weight: Option<Vec<f32>>,
    group_sizes: Option<Vec<i32>>,
}

impl Rows {
    /// `label` is given a noisy signal between 0 and 1.
    fn new(rows: usize, label: fn(f64) -> f64) -> Rows {
        let mut random = fastrand::Rng::with_seed(rows as u64);
        let mut features: Vec<f64> = (0..3 * rows).map(|_| random.f64()).collect();
        features[2 * rows..].iter_mut().filter(|value| **value < 0.95).for_each(|v| *v = 0.0);
        features.extend((0..rows).map(|_| f64::from(random.u8(..6))));
        let signal = |row| (features[row] + features[3 * rows + row] % 2.0 + random.f64()) / 3.0;
        let label = (0..rows).map(signal).map(|signal| label(signal) as f32).collect();
        Rows { features, label, weight: None, group_sizes: None }
    }

    fn examples(&self) -> Examples<'_> {
        Examples {
            features: &self.features,
            rows: self.label.len(),
            label: &self.label,
            weight: self.weight.as_deref(),
            group_sizes: self.group_sizes.as_deref(),
        }
    }

    fn predict(&self, fitted: &Fitted) -> Vec<f64> {
        let booster = Booster::from_text(&fitted.model).unwrap();
        booster.predict(&self.features, self.label.len(), false, 1).unwrap()
    }
}

fn fit_watching(
    settings: &str,
    train: &Rows,
    holdout: Option<&Rows>,
    progress: &mut dyn FnMut(Round) -> ControlFlow<()>,
) -> Result<Fitted> {
    let mut params = params(settings)?;
    params.set_default("num_threads", 1);
    let (train, holdout) = (train.examples(), holdout.map(Rows::examples));
    let names = NAMES.map(String::from);
    fit(
        &TrainingTask { names: &names, categorical: &[3], params: &params, train, holdout },
        progress,
    )
}

/// The fit, and the first metric after each round.
fn run(settings: &str, train: &Rows, holdout: Option<&Rows>) -> Result<(Fitted, Vec<f64>)> {
    let mut history = Vec::new();
    let fitted = fit_watching(settings, train, holdout, &mut |round| {
        history.extend(round.metric.map(|(_, value)| value));
        ControlFlow::Continue(())
    })?;
    Ok((fitted, history))
}

fn split(label: fn(f64) -> f64) -> (Rows, Rows) {
    (Rows::new(600, label), Rows::new(300, label))
}

fn metric_names(fitted: &Fitted) -> Vec<&str> {
    fitted.metrics.iter().map(|(name, _)| name.as_str()).collect()
}

fn tree_count(fitted: &Fitted) -> usize {
    fitted.model.matches("\nTree=").count()
}

#[test]
fn the_model_is_cut_at_the_best_round_and_measured_there() {
    let (train, holdout) = split(|signal| signal);
    let (fitted, history) = run("learning_rate=0.3", &train, Some(&holdout)).unwrap();
    assert!(fitted.stopped_early);
    assert_eq!((history.len(), tree_count(&fitted)), (fitted.rounds + 20, fitted.rounds));
    assert!(history.iter().all(|&rmse| rmse >= history[fitted.rounds - 1]));

    let predictions = holdout.predict(&fitted);
    let errors = || predictions.iter().zip(&holdout.label).map(|(p, &l)| p - f64::from(l));
    let rmse = (errors().map(|error| error * error).sum::<f64>() / 300.0).sqrt();
    let l1 = errors().map(f64::abs).sum::<f64>() / 300.0;
    assert_eq!(metric_names(&fitted), ["rmse", "l1"]);
    assert!((fitted.metrics[0].1 - rmse).abs() < 1e-9 && (fitted.metrics[1].1 - l1).abs() < 1e-9);
}

#[test]
fn a_metric_for_which_higher_is_better_is_maximised() {
    let (train, holdout) = split(f64::round);
    let settings = "objective=binary metric=auc early_stopping=5";
    let (fitted, history) = run(settings, &train, Some(&holdout)).unwrap();
    assert_eq!(history.len(), fitted.rounds + 5);
    assert!(history.iter().all(|&auc| auc <= fitted.metrics[0].1));
}

#[test]
fn early_stopping_follows_its_parameters() {
    let (train, holdout) = split(f64::round);
    let rounds = |settings: &str| {
        let settings = format!("objective=binary num_iterations=90 {settings}");
        let (fitted, history) = run(&settings, &train, Some(&holdout)).unwrap();
        assert_eq!(tree_count(&fitted), fitted.rounds);
        (fitted.rounds, history.len())
    };
    assert_eq!(rounds("early_stopping_round=0"), (90, 90));
    assert_eq!(rounds("boosting=dart early_stopping_round=1"), (90, 90));
    assert_eq!(rounds("early_stopping_min_delta=10"), (1, 21));
    let (by_loss, by_auc) = (rounds(""), rounds("metric=auc"));
    assert!(by_auc < by_loss && by_loss.0 < 90);
    assert_eq!(rounds("first_metric_only=false"), by_auc);
    assert_eq!(rounds("early_stopping_round=500"), (by_loss.0, 90));
}

#[test]
fn without_a_holdout_every_round_is_kept() {
    let (fitted, history) = run("num_trees=7", &Rows::new(300, |signal| signal), None).unwrap();
    assert_eq!((fitted.rounds, tree_count(&fitted), fitted.stopped_early), (7, 7, false));
    assert!(fitted.metrics.is_empty() && history.is_empty());
    let names = "\nfeature_names=stock.rooms two%20words größe%5B0%5D kind\n";
    assert!(fitted.model.contains(names) && fitted.model.contains("\ncat_threshold="));
}

#[test]
fn rows_too_few_to_split_give_their_mean() {
    let mut train = Rows::new(2, |_| 0.0);
    (train.label, train.weight) = (vec![1.0, 5.0], Some(vec![3.0, 1.0]));
    let (fitted, _) = run("", &train, Some(&Rows::new(1, |_| 0.0))).unwrap();
    assert_eq!((fitted.rounds, train.predict(&fitted)), (1, vec![2.0, 2.0]));
}

#[test]
fn each_objective_has_default_metrics() {
    for (settings, expected) in [
        ("binary", &["binary_logloss", "auc"][..]),
        ("multiclass num_class=2", &["multi_logloss", "multi_error"]),
        ("ova num_class=2", &["multi_logloss", "multi_error"]),
        ("mae", &["l1", "rmse"]),
        ("huber", &["huber", "rmse"]),
        ("tweedie", &["tweedie", "rmse"]),
        ("xentropy", &["cross_entropy"]),
        ("lambdarank", &["ndcg@10"]),
        ("xendcg eval_at=1,3", &["ndcg@1", "ndcg@3"]),
        ("binary metric=none", &[]),
    ] {
        let (mut train, mut holdout) = split(f64::round);
        (train.group_sizes, holdout.group_sizes) = (Some(vec![20; 30]), Some(vec![20; 15]));
        let settings = format!("num_iterations=3 objective={settings}");
        assert_eq!(metric_names(&run(&settings, &train, Some(&holdout)).unwrap().0), expected);
    }
}

#[test]
fn lambdarank_learns_the_order_within_groups() {
    let (mut train, mut holdout) = split(|signal| (signal * 4.0).floor());
    (train.group_sizes, holdout.group_sizes) = (Some(vec![10; 60]), Some(vec![10; 30]));
    let (fitted, _) = run("objective=lambdarank", &train, Some(&holdout)).unwrap();
    let scores = holdout.predict(&fitted);
    let top_label = |group: usize| {
        let top = (group * 10..group * 10 + 10).max_by(|&a, &b| scores[a].total_cmp(&scores[b]));
        holdout.label[top.unwrap()]
    };
    // Labels average 1.5, which is what a random order would put on top.
    assert!((0..30).map(top_label).sum::<f32>() / 30.0 > 2.2);
}

#[test]
fn the_fit_is_the_same_at_any_thread_count() {
    let (mut train, holdout) = (Rows::new(20_000, f64::round), Rows::new(5000, f64::round));
    // Weights of very different sizes make a sum depend on its order.
    let spread = (0..20_000).map(|row| (row as f32 / -700.0).exp()).collect();
    for weight in [None, Some(spread)] {
        train.weight = weight;
        for settings in ["objective=binary", "bagging_freq=1 subsample=0.7 feature_fraction=0.8"] {
            let with = |threads: usize| {
                let settings = format!("{settings} num_iterations=4 num_threads={threads}");
                run(&settings, &train, Some(&holdout)).unwrap().0
            };
            let alone = with(1);
            assert!(alone == with(2) && alone == with(5), "{settings}");
        }
    }
}

#[test]
fn a_metric_that_is_nan_cannot_choose_a_round() {
    let (train, holdout) = split(|signal| signal);
    let error = run("objective=gamma learning_rate=1e6", &train, Some(&holdout)).unwrap_err();
    assert_eq!(error.message(), "`gamma` is NaN on the held-out rows");
}

#[test]
fn progress_can_cancel() {
    let mut seen = Vec::new();
    let result = fit_watching("", &Rows::new(300, |signal| signal), None, &mut |round| {
        seen.push((round.done, round.total));
        if round.done == 2 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    assert_eq!(result.unwrap_err().message(), "the fit was cancelled");
    assert_eq!(seen, [(1, 100), (2, 100)]);
}

#[test]
fn bad_parameters_are_definition_errors() {
    let (train, holdout) = split(f64::round);
    for (settings, cause) in [
        ("num_leaves=1", "it needs (num_leaves) > (1)"),
        ("num_leaves=many", "num_leaves should be of type int"),
        ("num_iterations=0", "`num_iterations` must be a positive whole number"),
        ("early_stopping_min_delta=-1", "(early_stopping_min_delta) >= (0.0)"),
        ("objective=multiclass", "Number of classes"),
        ("objective=lambdarank", "query information"),
        ("boosting=rf", "bagging_freq > 0"),
        ("monotone_constraints=1,0", "monotone_constraints"),
        ("monotone_constraints=0,0,0,1", "categorical"),
        ("interaction_constraints=[0,9]", "feature 9"),
        ("device=gpu", "GPU"),
        ("linear_tree=true use_quantized_grad=true", "can't have both"),
    ] {
        let error = run(settings, &train, Some(&holdout)).unwrap_err();
        assert_eq!(error.kind(), Kind::Definition, "{error}");
        assert!(error.message().contains(cause), "{error} doesn't say: {cause}");
    }
}

#[test]
fn bad_rows_are_input_errors() {
    type Damage = fn(&mut Rows);
    let cases: [(&str, Damage, &str); 8] = [
        ("", |rows| rows.label.clear(), "at least one row"),
        ("", |rows| rows.features.truncate(7), "7 values are not 100 rows of 4"),
        ("", |rows| rows.label[3] = f32::NAN, "a label must be a finite number"),
        ("", |rows| rows.weight = Some(vec![-1.0; 100]), "not negative"),
        ("", |rows| rows.weight = Some(vec![1.0; 99]), "weights"),
        ("", |rows| rows.group_sizes = Some(vec![101, -1]), "group sizes"),
        ("objective=poisson", |rows| rows.label[3] = -1.0, "label is negative"),
        ("objective=multiclass num_class=2", |rows| rows.label[3] = 2.0, "must be in [0, 2)"),
    ];
    for (settings, damage, cause) in cases {
        let mut train = Rows::new(100, f64::round);
        damage(&mut train);
        let error = run(settings, &train, None).unwrap_err();
        assert_eq!(error.kind(), Kind::Input, "{error}");
        assert!(error.message().contains(cause), "{error} doesn't say: {cause}");
    }
}

#[test]
fn a_held_out_label_that_is_no_class_is_refused() {
    let (train, mut holdout) = split(f64::round);
    holdout.label[0] = 9.0;
    let error = run("objective=multiclass num_class=2", &train, Some(&holdout)).unwrap_err();
    assert_eq!(error.kind(), Kind::Input);
    assert!(error.message().contains("the held-out rows"), "{error}");
}

#[test]
fn a_metric_never_takes_a_stray_label_for_a_class() {
    let mut rows = Rows::new(100, f64::round);
    rows.label[3] = 1e9;
    let fitted = run("objective=multiclassova num_class=2 metric=auc_mu", &rows, None);
    let classes = params("objective=multiclass num_class=2").unwrap();
    let measured = measure(&classes, &rows.examples(), &[0.5; 200]);
    for error in [fitted.unwrap_err(), measured.unwrap_err()] {
        assert_eq!(error.kind(), Kind::Input);
        assert!(error.message().ends_with("1000000000, which is not one of the 2 classes"));
    }
}

#[test]
fn measuring_needs_a_prediction_for_each_row() {
    let error = measure(&params("").unwrap(), &Rows::new(9, f64::round).examples(), &[]);
    assert_eq!(error.unwrap_err().message(), "0 predictions are not 9 rows of 1");
}

#[test]
fn a_default_is_checked_like_any_parameter() {
    let (train, names) = (Rows::new(100, f64::round), NAMES.map(String::from));
    for (name, value, cause) in [
        ("mc", "1,0", "`monotone_constraints` needs -1, 0 or 1 for each of the 4 features"),
        ("seed=1 interaction_constraints", "[9]", "has no parameter"),
        ("forcedsplits_filename", "splits.json", "can't be set"),
    ] {
        let mut params = params("").unwrap();
        params.set_default(name, value);
        let train = train.examples();
        let task =
            TrainingTask { names: &names, categorical: &[], params: &params, train, holdout: None };
        let error = fit(&task, &mut |_| ControlFlow::Continue(())).unwrap_err();
        assert!(error.message().contains(cause), "{error} doesn't say: {cause}");
    }
}

#[test]
fn a_negative_category_is_missing() {
    let with = |category: f64| {
        let mut train = Rows::new(400, |signal| signal);
        train.features[1200..1240].fill(category);
        train.predict(&run("num_iterations=3 num_threads=2", &train, None).unwrap().0)
    };
    assert_eq!(with(-3.0), with(f64::NAN));
}

#[test]
fn lightgbm_prints_nothing() {
    // The first makes LightGBM print fatal errors, and the second makes a worker thread warn.
    let tests = ["bad_parameters_are_definition_errors", "a_negative_category_is_missing"];
    let output = Command::new(std::env::current_exe().unwrap()).args(tests).output().unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(printed.contains("2 passed") && !printed.contains("[LightGBM]"), "{printed}");
}
