//! The features of the rows given to `fit`, joined from history.

use std::collections::BTreeMap;
use std::ops::Range;

use skewless_core::{Batch, Error, Result};
use skewless_model::Run;
use skewless_model::bundle::Shares;

use super::options::Fit;
use super::training_rows::TrainingRows;
use crate::join::{Join, Piece, Purpose, Unconverted};
use crate::{Loader, OnFailure};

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
    const CHUNK_ROWS: usize = 8192;
    let (executor, plan) = (&fit.executor, fit.executor.plan());
    let piece = |rows| Ok(Box::new(move || Ok(SomeRows(given, rows))) as Unconverted<'_, _>);
    let read = || given.fields.chunks(CHUNK_ROWS).map(piece);
    let loader = Loader::new(fit.offline).with_data_checks(OnFailure::Stop);
    let mut join = Join::new(&loader, executor, Purpose::Fit, || Ok(read()))?;
    let finish = |_: &SomeRows<'_>, _, run: &Run| {
        Ok(Batch { rows: run.rows(), columns: executor.features(run).cloned().collect() })
    };
    let mut features = Batch::new(plan.features.iter().map(|feature| feature.ty));
    join.run(read(), finish, |batch| {
        features.append(batch.rows, &batch.columns);
        Ok(())
    })?;
    Ok((features, join.end()?.by_alias(plan)))
}
