//! Scores and features as plain numbers, a row after another.

use skewless_core::convert::{self, LARGEST_EXACT};
use skewless_core::plan::Feature;
use skewless_core::{Column, Error, Result, Type, Value, format};
use skewless_io::{Columns, Matrix, Rows};
use skewless_model::{Bundle, Encoder, Encoding, Input, Run, Scores};

use super::join_rows::join;
use super::{AddedColumns, Scale};
use crate::OfflineStore;

/// A row has one number, or one for each class if there are several.
pub fn scores(
    offline: &OfflineStore,
    bundle: &Bundle,
    scale: Scale,
    rows: &Rows,
) -> Result<Vec<f64>> {
    collect(offline, AddedColumns::Scores(bundle, scale), rows, |run| {
        let mut scores = Scores::default();
        bundle.scorer().score(run, scale == Scale::Raw, &mut scores);
        scores.values
    })
}

/// The features that a bundle's booster reads, in its order. Text is its code, and all else its value.
pub fn bundle_features(offline: &OfflineStore, bundle: &Bundle, rows: &Rows) -> Result<Matrix> {
    let inputs = booster_inputs(bundle).map(|(input, feature)| Input {
        feature: feature.name.clone(),
        vocabulary: input.vocabulary.clone().filter(|_| feature.ty == Type::String),
    });
    matrix(offline, AddedColumns::Scores(bundle, Scale::default()), inputs.collect(), rows)
}

/// The predictions for features as [`bundle_features`] or [`feature_matrix`] gives them.
pub fn predict_features(bundle: &Bundle, features: &Matrix) -> Result<Vec<f64>> {
    let mut encoded = Vec::with_capacity(features.values().len());
    for (index, (input, feature)) in booster_inputs(bundle).enumerate() {
        let start = encoded.len();
        encoded.extend(features.column(&feature.name)?);
        let numbers = &mut encoded[start..];
        let checked = match &input.vocabulary {
            Some(words) if feature.ty == Type::String => check_codes(numbers, words.len()),
            None if !feature.categorical || feature.ty != Type::Int => Ok(()),
            _ => categories(numbers, feature.ty)
                .map(|column| bundle.scorer().encoder().encode(index, &column, numbers)),
        };
        let name = &feature.name;
        checked.map_err(|error| error.context(format!("column `{name}`")).within(Matrix::NAME))?;
    }
    Ok(bundle.scorer().predict(&encoded))
}

fn booster_inputs(bundle: &Bundle) -> impl Iterator<Item = (&Input, &Feature)> {
    let features = bundle.scorer().encoder().features().map(|at| &bundle.plan().features[at]);
    bundle.encoding.inputs.iter().zip(features)
}

fn check_codes(numbers: &[f64], words: usize) -> Result<()> {
    let is_code = |x: &f64| x.is_nan() || (x.fract() == 0.0 && (0.0..words as f64).contains(x));
    let Some(row) = numbers.iter().position(|x| !is_code(x)) else { return Ok(()) };
    Err(Error::input(format!("{} is not the code of a category", numbers[row]))
        .hint(format!("a code is a whole number from 0 and below {words}, or NaN for none"))
        .in_row(row))
}

fn categories(numbers: &[f64], ty: Type) -> Result<Column> {
    let mut column = Column::new(ty);
    for (row, &x) in numbers.iter().enumerate() {
        let value = if x.is_nan() { Value::Null } else { Value::Float(x) };
        convert::push_value(&mut column, value).map_err(|error| error.in_row(row))?;
    }
    Ok(column)
}

/// A model's features as it is defined now.
pub fn feature_matrix(offline: &OfflineStore, model: &str, rows: &Rows) -> Result<Matrix> {
    let executor = &offline.registry().executor(model)?;
    let (plan, added) = (executor.plan(), AddedColumns::Features(executor));
    let unfit = plan.features.iter().filter(|it| it.ty == Type::String || it.ty.item().is_some());
    let unfit: Vec<_> = unfit.map(|feature| &feature.name).collect();
    if !unfit.is_empty() {
        let message =
            format!("model `{model}` has features that aren't numbers: {}", format::names(unfit));
        return Err(Error::definition(message).hint(
            "`dataset_frames` gives them as they are, and a fitted model's `features` gives text as codes",
        ));
    }
    let inputs =
        plan.features.iter().map(|it| Input { feature: it.name.clone(), vocabulary: None });
    matrix(offline, added, inputs.collect(), rows)
}

/// It refuses an int that a float may not hold.
fn matrix(
    offline: &OfflineStore,
    added: AddedColumns<'_>,
    inputs: Vec<Input>,
    rows: &Rows,
) -> Result<Matrix> {
    let plan = added.executor().plan();
    let names = inputs.iter().map(|input| input.feature.clone()).collect();
    let encoder = Encoder::new(&Encoding { inputs, ..Encoding::default() }, plan)?;
    let values = collect(offline, added, rows, |run| encode(&encoder, added, run))?;
    let matrix = Matrix::of_rows(names, values);
    let features = encoder.features().map(|at| &plan.features[at]);
    for Feature { name, .. } in features.filter(|feature| feature.ty == Type::Int) {
        if let Some(row) = matrix.column(name)?.iter().position(|x| x.abs() >= LARGEST_EXACT) {
            let message = format!(
                "the feature `{name}` is an int of 2^53 or more, which a matrix would round"
            );
            let error = Error::input(message).in_row(row).within(rows.name());
            return Err(error.hint("`dataset_frames` keeps every digit"));
        }
    }
    Ok(matrix)
}

fn encode(encoder: &Encoder, added: AddedColumns<'_>, run: &Run) -> Vec<f64> {
    let (features, width) = (&added.executor().plan().features, encoder.inputs());
    let (mut matrix, mut column) = (vec![0.0; run.rows() * width], vec![0.0; run.rows()]);
    for (input, feature) in encoder.features().enumerate() {
        encoder.encode(input, run.column(features[feature].slot), &mut column);
        matrix.chunks_mut(width).zip(&column).for_each(|(row, number)| row[input] = *number);
    }
    matrix
}

fn collect(
    offline: &OfflineStore,
    added: AddedColumns<'_>,
    rows: &Rows,
    numbers: impl Fn(&Run) -> Vec<f64> + Sync,
) -> Result<Vec<f64>> {
    let open = || rows.open(&added.executor().plan().fields, Columns::Bound);
    let mut all = Vec::new();
    join(
        offline,
        added,
        (open()?, open),
        |_, run| Ok(numbers(run)),
        |numbers| {
            all.extend(numbers);
            Ok(())
        },
    )?;
    Ok(all)
}
