//! Joins rows with history, and writes them with the columns that were added.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Serialize;
use skewless_core::plan::Wanted;
use skewless_core::{Result, time};
use skewless_io::{Columns, Encoded, Encoder, Output, RecordBatch, Rows};
use skewless_model::bundle::Shares;
use skewless_model::{Bundle, Run};
use skewless_tables::Erased;

use super::join_rows::join;
use super::{AddedColumns, Dataset, Mask, OutFile, ResultLayout, Scale};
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
    /// The rows that have no label yet, since an outcome of theirs may still change.
    #[serde(skip_serializing_if = "is_zero")]
    pub immature: usize,
    /// Each lookup's table.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub tables: BTreeMap<String, String>,
    /// The cells of a CSV that were given a leading `'`, so that a spreadsheet won't run them.
    pub escaped: usize,
}

fn is_zero(rows: &usize) -> bool {
    *rows == 0
}

pub enum Destination<'a> {
    File(&'a OutFile),
    /// There is at least one, so that it has a schema.
    Frames(&'a mut Vec<RecordBatch>),
    /// The same, with only the columns that the input doesn't hold already under their exact names.
    NewColumns(&'a mut Vec<RecordBatch>),
}

/// Gives the input's columns, then each feature that isn't one of them, and a label that is computed.
pub fn dataset(
    offline: &OfflineStore,
    dataset: &Dataset,
    rows: &Rows,
    destination: Destination<'_>,
) -> Result<Written> {
    let registry = offline.registry();
    let mut executor = registry.executor_for(Wanted::Both { now: time::now() }, dataset.model())?;
    if executor.plan().lookups.iter().any(|lookup| lookup.ahead.is_some()) {
        executor = Erased::read(&registry.paths)?.hide_outcomes(executor);
    }
    let mask = Mask::of(dataset, &registry.paths)?;
    add_columns(offline, AddedColumns::Features(&executor), mask, rows, destination)
}

/// Gives the input's columns, then `prediction`, or `prediction_CLASS` for each of several classes.
pub fn score(
    offline: &OfflineStore,
    bundle: &Bundle,
    scale: Scale,
    rows: &Rows,
    destination: Destination<'_>,
) -> Result<Written> {
    add_columns(offline, AddedColumns::Scores(bundle, scale), None, rows, destination)
}

fn add_columns(
    offline: &OfflineStore,
    added: AddedColumns<'_>,
    mask: Option<Mask>,
    rows: &Rows,
    destination: Destination<'_>,
) -> Result<Written> {
    let file = if let Destination::File(file) = destination { Some(file) } else { None };
    let path = file.map(OutFile::path);
    let is_typed = !path.map_or(Ok(false), Output::is_csv)?;
    let open = || rows.open(&added.executor().plan().fields, Columns::All);
    let reader = open()?;
    let mut layout = ResultLayout::new(added, mask, &reader.binder, is_typed)?;
    if let Destination::NewColumns(_) = destination {
        layout.keep_new_features(added, &reader.binder);
    }
    let schema = layout.schema();
    let columns = schema.fields().len();
    let create = |file: &OutFile| Output::create_with(file.path(), schema.clone(), file.formulas);
    let mut output = file.map(create).transpose()?;
    let encoder =
        output.as_ref().map_or_else(|| Encoder::for_frames(schema.clone()), Output::encoder);

    let encode = |Converted { chunk, fields, .. }: &Converted, run: &Run| {
        layout.encode(chunk, fields, &added.compute(run), |cells| {
            // A frame can't be made of no columns, and then has nothing to add.
            (!cells.is_empty()).then(|| encoder.encode(fields.rows, cells)).transpose()
        })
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
    let (rows, joined) = join(offline, added, (reader, open), encode, sink)?;
    let escaped = output.as_ref().map_or(0, Output::escaped);
    output.map(Output::commit).transpose()?;
    if let Destination::Frames(out) | Destination::NewColumns(out) = destination {
        *out = if frames.is_empty() { vec![RecordBatch::new_empty(schema)] } else { frames };
    }
    let plan = added.executor().plan();
    Ok(Written {
        lookups: joined.by_alias(plan),
        immature: joined.immature(plan),
        tables: plan.tables_by_alias(),
        path: path.map(Path::to_owned).unwrap_or_default(),
        rows,
        columns,
        escaped,
    })
}
