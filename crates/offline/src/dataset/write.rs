//! Joins rows with history, and writes them with the columns that were added.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;
use skewless_core::Result;
use skewless_core::plan::Plan;
use skewless_io::{Binder, Cells, Columns, Encoded, Encoder, Output, RecordBatch, Rows, Schema};
use skewless_model::bundle::Shares;
use skewless_model::{Bundle, Run};

use super::columns::{Addition, Origin, lay_out};
use super::joined::join;
use super::mask::Mask;
use super::{Dataset, OutFile, Scale};
use crate::OfflineStore;
use crate::join::Converted;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Written {
    pub path: PathBuf,
    pub rows: usize,
    pub columns: usize,
    /// How each lookup fared, by its alias.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub lookups: BTreeMap<String, Shares>,
    /// Each lookup's table.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub tables: BTreeMap<String, String>,
    /// The cells of a CSV that were given a leading `'`, so that a spreadsheet won't run them.
    pub escaped: usize,
}

pub enum Destination<'a> {
    File(&'a OutFile),
    /// There is at least one, so that it has a schema.
    Frames(&'a mut Vec<RecordBatch>),
    /// The same, with only the columns that the input doesn't hold already under their exact names.
    NewColumns(&'a mut Vec<RecordBatch>),
}

/// Gives the input's columns, then each feature that isn't one of them.
pub fn dataset(
    offline: &OfflineStore,
    dataset: &Dataset,
    rows: &Rows,
    destination: Destination<'_>,
) -> Result<Written> {
    offline.registry().warn_of_stale_builds();
    let executor = &offline.registry().executor(&dataset.model)?;
    add_columns(offline, Addition::Features(executor), &dataset.mask, rows, destination)
}

/// Gives the input's columns, then `prediction`, or `prediction_CLASS` for each of several classes.
pub fn score(
    offline: &OfflineStore,
    bundle: &Bundle,
    scale: Scale,
    rows: &Rows,
    destination: Destination<'_>,
) -> Result<Written> {
    add_columns(offline, Addition::Scores(bundle, scale), &[], rows, destination)
}

fn add_columns(
    offline: &OfflineStore,
    addition: Addition<'_>,
    masked: &[String],
    rows: &Rows,
    destination: Destination<'_>,
) -> Result<Written> {
    let file = if let Destination::File(file) = destination { Some(file) } else { None };
    let path = file.map(OutFile::path);
    let is_typed = !path.map_or(Ok(false), Output::is_csv)?;
    let open = || rows.open(&addition.executor().plan().fields, Columns::All);
    let reader = open()?;
    let mut columns = lay_out(addition, &reader.binder, is_typed);
    let mask =
        Mask::new(masked, &offline.registry().paths, addition, &reader.binder, &mut columns)?;
    if let Destination::NewColumns(_) = destination {
        columns.retain(|(_, origin)| is_new(*origin, addition.executor().plan(), &reader.binder));
    }
    let (schema, layout): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
    let schema = Arc::new(Schema::new(schema));
    let create = |file: &OutFile| Output::create_with(file.path(), schema.clone(), file.formulas);
    let mut output = file.map(create).transpose()?;
    let encoder =
        output.as_ref().map_or_else(|| Encoder::for_frames(schema.clone()), Output::encoder);

    let encode = |Converted { chunk, fields: batch, .. }: &Converted, run: &Run| {
        let added = addition.compute(run);
        let mut cells: Vec<_> =
            layout.iter().map(|origin| origin.cells(chunk, batch, &added)).collect();
        let masked = mask.apply(&layout, &cells)?;
        masked.iter().for_each(|(at, column)| cells[*at] = Cells::Computed(column));
        // A frame can't be made of no columns, and then has nothing to add.
        (!cells.is_empty()).then(|| encoder.encode(batch.rows, &cells)).transpose()
    };
    let mut frames = Vec::new();
    let sink = |encoded| {
        match (&mut output, encoded) {
            (_, None) => {}
            (Some(output), Some(encoded)) => output.write(encoded)?,
            (None, Some(Encoded::Frame(frame))) => frames.push(frame),
            _ => unreachable!("without a file, chunks are encoded as frames"),
        }
        Ok(())
    };
    let (rows, joined) = join(offline, addition, (reader, open), encode, sink)?;
    let escaped = output.as_ref().map_or(0, Output::escaped);
    output.map(Output::commit).transpose()?;
    if let Destination::Frames(out) | Destination::NewColumns(out) = destination {
        *out = if frames.is_empty() { vec![RecordBatch::new_empty(schema)] } else { frames };
    }
    let plan = addition.executor().plan();
    Ok(Written {
        lookups: joined.by_alias(plan),
        tables: plan.tables_by_alias(),
        path: path.map(Path::to_owned).unwrap_or_default(),
        rows,
        columns: layout.len(),
        escaped,
    })
}

/// Whether a column of a dataset is a feature that the input doesn't hold already.
fn is_new(origin: Origin, plan: &Plan, binder: &Binder) -> bool {
    let Origin::Added(index) = origin else { return false };
    let feature = &plan.features[index];
    let position = (feature.slot < plan.fields.len()).then(|| binder.position(feature.slot));
    position.flatten().is_none_or(|at| *binder.schema().field(at).name() != feature.name)
}
