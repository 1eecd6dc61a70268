//! A Parquet file, with the columns that its writer meant.

use std::fs::File;
use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array};
use arrow_schema::{DataType, FieldRef, Schema, SchemaRef};
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::basic::LogicalType;
use serde::Deserialize;
use skewless_core::names::spells;
use skewless_core::{Error, Field, Result, Type};

use super::footer::checked_footer;
use super::groups;
use crate::arrow::{arrow_field, cast, spelt_uuids};
use crate::bind::{Columns, bound_columns};
use crate::chunks::{Batches, in_chunks, record_batch};
use crate::damage::damaged;
use crate::gauge::Gauge;
use crate::limits::DecodeBudget;

pub(crate) struct ParquetFile {
    file: File,
    metadata: ArrowReaderMetadata,
    /// For each stored column whose bytes stand for text, what makes them so.
    spellings: Vec<Option<Spelling>>,
    index: Option<RangeIndex>,
}

type Spelling = fn(&ArrayRef) -> Result<ArrayRef>;

/// pandas stores an index of evenly spaced ints as three numbers in the footer, and no column.
#[derive(Deserialize)]
struct RangeIndex {
    name: String,
    start: i64,
    stop: i64,
    step: i64,
}

impl ParquetFile {
    pub fn open(file: File, fields: &[Field]) -> Result<ParquetFile> {
        let footer = checked_footer(&file, &mut DecodeBudget::new(usize::MAX))?;
        let metadata = groups::load(&footer, ArrowReaderOptions::new())?;
        let is_wanted = |index: &RangeIndex| {
            fields.is_empty() || fields.iter().any(|field| field.is_spelt_by(&index.name))
        };
        let columns = 0..metadata.schema().fields().len();
        let spellings = columns.map(|at| spelling(&metadata, at, fields)).collect();
        let index = RangeIndex::of(&metadata).filter(is_wanted);
        Ok(ParquetFile { file, metadata, spellings, index })
    }

    pub fn schema(&self) -> SchemaRef {
        self.shown(self.metadata.schema().fields().iter().enumerate())
    }

    /// Some stored columns, each with its place, as chunks hold them. Then comes the index.
    fn shown<'a>(&self, stored: impl Iterator<Item = (usize, &'a FieldRef)>) -> SchemaRef {
        let shown = |(at, stored): (usize, &FieldRef)| match self.spellings[at] {
            Some(_) => arrow_field(stored.name(), Type::String).into(),
            None => stored.clone(),
        };
        let index = self.index.iter().map(|index| arrow_field(&index.name, Type::Int).into());
        Arc::new(Schema::new(stored.map(shown).chain(index).collect::<Vec<_>>()))
    }

    pub fn read(
        self,
        fields: &[Field],
        columns: Columns,
        gauge: &Gauge,
    ) -> Result<(SchemaRef, Batches)> {
        let stored = self.metadata.schema();
        let kept = match columns {
            Columns::All => (0..stored.fields().len()).collect(),
            Columns::Bound => bound_columns(stored, fields)?,
        };
        let rows = self.metadata.metadata().file_metadata().num_rows() as u64;
        let file = self.file.try_clone().map_err(damaged)?;
        let copy = move || file.try_clone().map_err(damaged);
        let (read, batches) = groups::read(copy, self.metadata.clone(), stored, &kept)?;
        let schema = self.shown(kept.iter().copied().zip(read.fields()));
        let (shown, mut index) = (schema.clone(), self.index.map(|index| index.values()));
        let spellings: Vec<_> = kept.iter().map(|&at| self.spellings[at]).collect();
        let batches = gauge.count_rows(in_chunks(batches), rows).map(move |batch| {
            let (_, mut columns, rows) = batch?.into_parts();
            for ((column, spell), field) in columns.iter_mut().zip(&spellings).zip(shown.fields()) {
                let Some(spell) = spell else { continue };
                let in_column = |error: Error| error.context(format!("column `{}`", field.name()));
                *column = spell(column).map_err(in_column)?;
            }
            if let Some(values) = &mut index {
                columns.push(Arc::new(values.take(rows).collect::<Int64Array>()));
            }
            record_batch(&shown, columns, rows)
        });
        Ok((schema, Box::new(batches)))
    }
}

fn spelling(metadata: &ArrowReaderMetadata, column: usize, fields: &[Field]) -> Option<Spelling> {
    let stored = &metadata.parquet_schema().root_schema().get_fields()[column];
    if stored.get_basic_info().logical_type_ref() == Some(&LogicalType::Uuid) {
        return Some(spelt_uuids);
    }
    // Impala doesn't mark its strings as text.
    let writer = metadata.metadata().file_metadata().created_by().unwrap_or_default();
    let is_declared = |field: &Field| field.ty == Type::String && field.is_spelt_by(stored.name());
    let given = metadata.schema().field(column);
    let is_text = *given.data_type() == DataType::Binary
        && given.extension_type_name().is_none()
        && (writer.starts_with("impala") || fields.iter().any(is_declared));
    is_text.then_some(decoded)
}

fn decoded(stored: &ArrayRef) -> Result<ArrayRef> {
    cast(stored, &DataType::LargeUtf8).map_err(|_| Error::input("its bytes are not UTF-8 text"))
}

impl RangeIndex {
    /// A named one that still fits the file: other tools keep the footer when they drop rows.
    fn of(metadata: &ArrowReaderMetadata) -> Option<RangeIndex> {
        let schema = metadata.schema();
        let pandas: serde_json::Value =
            serde_json::from_str(schema.metadata().get("pandas")?).ok()?;
        let index = RangeIndex::deserialize(&pandas["index_columns"][0]).ok()?;
        let span = index.stop.checked_sub(index.start)?.checked_mul(index.step.signum())?;
        let rows = u64::try_from(span).ok()?.div_ceil(index.step.unsigned_abs().max(1));
        let fits = rows == metadata.metadata().file_metadata().num_rows() as u64;
        let is_column = schema.fields().iter().any(|field| spells(field.name(), &index.name));
        (fits && !is_column).then_some(index)
    }

    fn values(&self) -> impl Iterator<Item = i64> + use<> {
        let step = self.step;
        std::iter::successors(Some(self.start), move |value| value.checked_add(step))
    }
}
