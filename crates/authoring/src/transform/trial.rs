//! `transform run`: one expression over a file's columns, timed.

use std::time::{Duration, Instant};

use serde::Serialize;
use skewless_core::plan::Plan;
use skewless_core::{Batch, Column, Error, Field, Result, Type};
use skewless_io::Rows;
use skewless_model::Executor;
use skewless_registry::Registry;

#[derive(Serialize)]
pub struct Trial {
    /// The columns that the expression reads, and their values.
    #[serde(skip)]
    pub fields: Vec<Field>,
    #[serde(skip)]
    pub given: Batch,
    pub results: Column,
    /// In batches, without reading the file or compiling the module.
    pub ns_per_row: f64,
}

/// A column that is an argument of a function is read as that parameter's type.
pub fn try_expression(registry: &Registry, expression: &str, rows: &Rows) -> Result<Trial> {
    const RUN_ROWS: usize = 1024;
    let transforms = registry.transforms()?;
    registry.warn_of_stale_builds();
    let uses = Plan::uses_of(expression, transforms.exports())?;
    let fields =
        uses.iter().map(|(name, types)| field(rows, name, types)).collect::<Result<Vec<_>>>()?;
    let executor = Executor::new(
        Plan::of_expression(expression, fields.clone(), transforms.exports())?,
        transforms,
    )?;
    let given = rows.read(&fields, u32::MAX as usize)?;

    let (mut run, mut results) = (executor.new_run(), Batch::new([executor.plan().features[0].ty]));
    let mut pass = |results: &mut Batch| {
        results.clear();
        given.chunks(RUN_ROWS).try_for_each(|range| {
            let first = range.start;
            executor.start(&mut run, &given, range, None)?;
            executor
                .advance(&mut run)
                .map_err(|error| error.map_row(|row| row + first).within(rows.name()))?;
            results.append(run.rows(), executor.features(&run));
            Result::<(), Error>::Ok(())
        })
    };
    // The first pass also starts the module, so it isn't the one timed.
    pass(&mut results)?;
    let (started, mut passes, mut again) = (Instant::now(), 0, results.clone());
    while passes == 0 || started.elapsed() < Duration::from_millis(20) {
        pass(&mut again)?;
        passes += 1;
    }
    let ns_per_row = started.elapsed().as_nanos() as f64 / (passes * given.rows.max(1)) as f64;
    if given.rows > 0 {
        executor.check_pure(&run)?;
    }
    Ok(Trial { fields, given, results: results.columns.remove(0), ns_per_row })
}

/// No definition declares the column's type. It is the file's own, or else the first that all its values are.
fn field(rows: &Rows, name: &str, taken_as: &[Type]) -> Result<Field> {
    if let [only] = taken_as {
        return Ok(Field::new(name, *only));
    }
    let mut candidates = rows
        .own_type(name)?
        .into_iter()
        .chain(Type::NARROWEST_FIRST)
        .filter(|ty| taken_as.is_empty() || taken_as.contains(ty));
    let fitting = candidates.find(|&ty| rows.read(&[Field::new(name, ty)], usize::MAX).is_ok());
    Ok(Field::new(name, fitting.or(taken_as.first().copied()).unwrap_or(Type::String)))
}
