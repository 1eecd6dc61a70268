//! Which columns a result has, and their values. One machine and a cluster both go through here.

use std::sync::Arc;

use skewless_core::{Batch, Column, Result, Type};
use skewless_io::{Binder, Cells, Chunk, Schema, SchemaRef, arrow_field};

use super::columns::{AddedColumns, LaidOut, Provenance};
use super::mask::{Mask, masked_type};

/// One column of a result, for an engine that has types of its own.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ResultColumn {
    /// The input's column at this position, untouched.
    Given(usize),
    /// A feature, a prediction, or the hashes of a masked column.
    Computed(Type),
}

/// The input's columns, and then each added one that isn't among them.
pub struct ResultLayout {
    columns: Vec<LaidOut>,
    mask: Option<Mask>,
}

impl ResultLayout {
    /// If the result `is_typed`, the fields of a CSV input are given as their types, not as text.
    pub fn new(
        added: AddedColumns<'_>,
        mask: Option<Mask>,
        binder: &Binder,
        is_typed: bool,
    ) -> Result<ResultLayout> {
        let mut columns = lay_out(added, binder, is_typed);
        mask.iter().try_for_each(|mask| mask.mark(added, binder, &mut columns))?;
        Ok(ResultLayout { columns, mask })
    }

    /// Leaves only the features that the input doesn't hold already under their exact names.
    pub(super) fn keep_new_features(&mut self, added: AddedColumns<'_>, binder: &Binder) {
        let plan = added.executor().plan();
        self.columns.retain(|column| {
            let Provenance::Added(index) = column.provenance else { return false };
            let feature = &plan.features[index];
            // One with a dot in its name may have come out of a struct.
            let is_field = feature.slot < plan.fields.len() && !feature.name.contains('.');
            let position = is_field.then(|| binder.position(feature.slot));
            position.flatten().is_none_or(|at| *binder.schema().field(at).name() != feature.name)
        });
    }

    pub fn schema(&self) -> SchemaRef {
        Arc::new(Schema::new(Vec::from_iter(
            self.columns.iter().map(|column| column.field.clone()),
        )))
    }

    /// Each column, by name.
    pub fn describe(&self, added: AddedColumns<'_>) -> Vec<(String, ResultColumn)> {
        let (fields, added) = (&added.executor().plan().fields, added.columns());
        let describe = |column: &LaidOut| match (column.masked, column.provenance) {
            (Some(ty), _) => ResultColumn::Computed(masked_type(ty)),
            (None, Provenance::Given(position)) => ResultColumn::Given(position),
            (None, Provenance::Field(field)) => ResultColumn::Computed(fields[field].ty),
            (None, Provenance::Added(index)) => ResultColumn::Computed(added[index].1),
        };
        self.columns.iter().map(|column| (column.field.name().clone(), describe(column))).collect()
    }

    /// Gives `encode` the result's values for one chunk of the input, with the mask applied.
    pub fn encode<T>(
        &self,
        chunk: &Chunk,
        fields: &Batch,
        added: &[Column],
        encode: impl FnOnce(&[Cells<'_>]) -> Result<T>,
    ) -> Result<T> {
        let plain = |column: &LaidOut| match column.provenance {
            Provenance::Given(position) => Cells::Given(chunk.given.column(position)),
            Provenance::Field(field) => Cells::Computed(&fields.columns[field]),
            Provenance::Added(index) => Cells::Computed(&added[index]),
        };
        let hash = |column: &LaidOut| {
            let masked = self.mask.as_ref().zip(column.masked);
            masked.map(|(mask, ty)| mask.apply(&plain(column), ty)).transpose()
        };
        let hashed: Vec<_> = self.columns.iter().map(hash).collect::<Result<_>>()?;
        let cells =
            self.columns.iter().zip(&hashed).map(|(column, hashed)| {
                hashed.as_ref().map_or_else(|| plain(column), Cells::Computed)
            });
        encode(&cells.collect::<Vec<_>>())
    }
}

/// An input column that has a result's name shows that result: the output never disagrees with the model.
fn lay_out(added: AddedColumns<'_>, binder: &Binder, is_typed: bool) -> Vec<LaidOut> {
    let (fields, added) = (&added.executor().plan().fields, added.columns());
    let unmasked = |field, provenance| LaidOut { field, provenance, masked: None };
    let add = |index: usize| {
        unmasked(arrow_field(&added[index].0, added[index].1), Provenance::Added(index))
    };
    let mut columns = Vec::new();
    for (position, given) in binder.schema().fields().iter().enumerate() {
        let field = (0..fields.len()).find(|&field| binder.position(field) == Some(position));
        let name = field.map_or(given.name().as_str(), |field| fields[field].heading());
        columns.push(match (added.iter().position(|(added, _)| added == name), field) {
            (Some(index), Some(_)) => add(index),
            (Some(index), None) => {
                tracing::warn!(
                    "{} already has a column `{name}`: the output holds the newly computed one in its place",
                    binder.origin()
                );
                add(index)
            }
            (None, Some(field)) if is_typed && binder.is_csv() => {
                unmasked(arrow_field(name, fields[field].ty), Provenance::Field(field))
            }
            (None, _) => unmasked(given.as_ref().clone().with_name(name), Provenance::Given(position)),
        });
    }
    let rest: Vec<_> =
        (0..added.len()).map(add).filter(|column| !columns.contains(column)).collect();
    columns.into_iter().chain(rest).collect()
}
