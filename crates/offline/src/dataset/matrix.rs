//! Scores and features as plain numbers, a row after another.

use skewless_core::{Error, Result, Type, format};
use skewless_io::{Columns, Rows};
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

/// What a bundle's booster is given: its inputs in its own order, with categories as their codes.
pub fn booster_inputs(offline: &OfflineStore, bundle: &Bundle, rows: &Rows) -> Result<Vec<f64>> {
    let added = AddedColumns::Scores(bundle, Scale::default());
    collect(offline, added, rows, |run| encode(bundle.scorer().encoder(), added, run))
}

/// A model's features as it is defined now, with their names.
pub fn feature_matrix(
    offline: &OfflineStore,
    model: &str,
    rows: &Rows,
) -> Result<(Vec<String>, Vec<f64>)> {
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
    let names: Vec<_> = plan.features.iter().map(|feature| feature.name.clone()).collect();
    let inputs = names.iter().map(|name| Input { feature: name.clone(), vocabulary: None });
    let encoder =
        Encoder::new(&Encoding { inputs: inputs.collect(), ..Encoding::default() }, plan)?;
    Ok((names, collect(offline, added, rows, |run| encode(&encoder, added, run))?))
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
