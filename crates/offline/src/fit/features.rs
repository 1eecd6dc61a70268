//! The features of the rows given to `fit`, joined from history.

use std::collections::BTreeMap;
use std::ops::Range;

use skewless_core::plan::{Feature, Wanted};
use skewless_core::{Batch, Error, Result, Type, time};
use skewless_model::bundle::Shares;
use skewless_model::{Executor, Run};
use skewless_tables::Erased;

use super::options::Fit;
use super::training_rows::{NamedColumn, TrainingRows};
use crate::join::{Join, Piece, Purpose, Unconverted};
use crate::{Loader, LookupCounts, OnFailure};

struct SomeRows<'g>(&'g TrainingRows, Range<usize>);

impl Piece for SomeRows<'_> {
    fn fields(&self) -> &Batch {
        &self.0.fields
    }

    fn rows(&self) -> Range<usize> {
        self.1.clone()
    }

    fn first_number(&self) -> usize {
        0
    }

    fn share(&self) -> f64 {
        self.1.end as f64 / self.0.fields.rows as f64
    }

    fn locate(&self, error: Error) -> Error {
        self.0.locate(error)
    }
}

/// Every row's features, and how each lookup fared.
pub(super) fn features(
    fit: &Fit<'_>,
    given: &TrainingRows,
) -> Result<(Batch, BTreeMap<String, Shares>)> {
    let (features, counts) = join(fit, &fit.executor, given)?;
    Ok((features, counts.by_alias(fit.executor.plan())))
}

/// The rows, with the label and the weight that their model computes, if it does.
pub(super) fn with_targets(fit: &Fit<'_>, mut given: TrainingRows) -> Result<TrainingRows> {
    let (wanted, model) = (Wanted::Targets { now: time::now() }, &fit.resolved.model);
    let registry = fit.offline.registry();
    let executor = registry.executor_for(wanted, fit.resolved.name)?;
    if executor.plan().features.is_empty() || given.fields.rows == 0 {
        return Ok(given);
    }
    let executor = Erased::read(&registry.paths)?.hide_outcomes(executor);
    let (targets, counts) = join(fit, &executor, &given)?;
    given.immature = counts.immature(executor.plan());
    let outcomes = executor.plan().lookups.iter().filter_map(|lookup| lookup.ahead);
    given.outcome_spans = outcomes.map(|ahead| ahead.within).collect();
    for (Feature { name, ty, .. }, column) in executor.plan().features.iter().zip(targets.columns) {
        let is_label = model.label.as_ref() == Some(name);
        given.is_label_text |= is_label && *ty == Type::String;
        let target = if is_label { &mut given.label } else { &mut given.weight };
        *target = Some(NamedColumn { name: name.clone(), column });
    }
    Ok(given)
}

fn join(fit: &Fit<'_>, executor: &Executor, given: &TrainingRows) -> Result<(Batch, LookupCounts)> {
    const CHUNK_ROWS: usize = 8192;
    let piece = |rows| Ok(Box::new(move || Ok(SomeRows(given, rows))) as Unconverted<'_, _>);
    let read = || given.fields.chunks(CHUNK_ROWS).map(piece);
    let loader = Loader::new(fit.offline).with_data_checks(OnFailure::Stop);
    let mut join = Join::new(&loader, executor, Purpose::Fit, || Ok(read()))?;
    let finish = |_: &SomeRows<'_>, _, run: &Run| {
        Ok(Batch { rows: run.rows(), columns: executor.features(run).cloned().collect() })
    };
    let mut features = Batch::new(executor.plan().features.iter().map(|feature| feature.ty));
    join.run(read(), finish, |batch| {
        features.append(batch.rows, &batch.columns);
        Ok(())
    })?;
    Ok((features, join.end()?))
}
