//! What a query reads by name. Our own readers feed it, so SQL sees the values that lookups do.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{Schema, SchemaRef};
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::error::Result as DataFusionResult;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::{Expr, TableType};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::stream::RecordBatchReceiverStreamBuilder;
use datafusion::physical_plan::streaming::{PartitionStream, StreamingTableExec};
use skewless_core::{Batch, Column, Error, Field, Result, Type, Value};
use skewless_io::{
    Binder, Chunk, Columns, RowFilter, Rows, arrow_field, first_rounded, record_batch, to_arrow,
    to_column,
};

use crate::errors::to_datafusion;

#[derive(Clone, Default)]
pub struct Relation {
    pub parts: Vec<Rows>,
    pub fields: Vec<Field>,
    /// The fields whose types come from the file, and not from its definition.
    pub undeclared: BTreeSet<String>,
    /// Without one, a snapshot sees every row.
    pub clock: Option<Clock>,
    /// No query sees the rows that this drops.
    pub filter: Option<Filter>,
}

#[derive(Clone)]
pub struct Filter {
    /// What it must read.
    pub fields: Vec<Field>,
    pub rows: Arc<dyn RowFilter + Send + Sync>,
}

/// When a row happened, and when it was known.
#[derive(Clone)]
pub struct Clock {
    pub time: Field,
    /// The time again, if the rows have no column for it.
    pub known: Field,
    pub delay: i64,
    /// When it was revised or deleted, if rows can be. A query sees one version of each event.
    pub until: Option<Field>,
}

/// Hears how many rows of a relation have been read, and what share that is. An error stops the query.
pub type Watcher = Arc<dyn Fn(&str, usize, f64) -> Result<()> + Send + Sync>;

#[derive(Clone)]
pub(crate) struct Scan {
    name: String,
    relation: Relation,
    schema: SchemaRef,
    as_of: Option<i64>,
    watcher: Watcher,
}

pub(crate) fn schema_of(fields: &[Field]) -> SchemaRef {
    Arc::new(Schema::new(
        fields.iter().map(|field| arrow_field(&field.name, field.ty)).collect::<Vec<_>>(),
    ))
}

pub(crate) fn frame(schema: &SchemaRef, batch: &Batch) -> RecordBatch {
    let array = |column: &Column| match column.len() == batch.rows {
        true => to_arrow(column),
        false => to_arrow(&column.take(&vec![0; batch.rows])),
    };
    let arrays = batch.columns[..schema.fields().len()].iter().map(array).collect();
    record_batch(schema, arrays, batch.rows).expect("the columns are the schema's")
}

impl Scan {
    pub fn new(name: &str, relation: Relation, as_of: Option<i64>, watcher: Watcher) -> Scan {
        Scan {
            name: name.to_owned(),
            schema: schema_of(&relation.fields),
            relation,
            as_of,
            watcher,
        }
    }

    /// Refuses to round long numbers where nobody has asked for floats.
    fn convert(&self, binder: &Binder, chunk: &Chunk) -> Result<Batch> {
        let mut guessed = self.relation.fields.iter().enumerate().filter_map(|(at, field)| {
            let given = chunk.given.column(binder.position(at)?);
            self.relation.undeclared.contains(&field.name).then_some((at, field, given))
        });
        let advise = |error: Error, field: &Field, exact: &str| {
            let (file, name) = (&self.name, &field.name);
            let list = if field.ty.item().is_some() { "[]" } else { "" };
            error.hint(format!(
                "under [files.{file}], declare columns.{name} = \"{exact}{list}\" to keep every digit of whole numbers, or \"float{list}\" to round them"
            ))
        };
        let batch = binder.convert_with(chunk, |index, error| {
            let too_long = guessed.clone().find(|(at, field, given)| {
                *at == index && field.ty == Type::Int && to_column(given, Type::Int).is_err()
            });
            match too_long {
                Some((_, field, _)) => advise(error, field, "string"),
                None => error,
            }
        })?;
        let rounded = guessed.find_map(|(at, field, given)| {
            Some((field, first_rounded(given.data_type(), &batch.columns[at])?))
        });
        let Some((field, row)) = rounded else { return Ok(batch) };
        let error = Error::input(format!("`{}` has more digits than a float holds", field.name));
        Err(binder.locate(chunk, advise(error, field, "int").in_row(row)))
    }

    /// Reads until `send` returns false.
    fn read(&self, send: impl Fn(RecordBatch) -> bool) -> Result<()> {
        let Relation { parts, fields, clock, filter, .. } = &self.relation;
        let cutoff = self.as_of.zip(clock.as_ref());
        let stamps = cutoff.iter().flat_map(|(_, clock)| [&clock.time, &clock.known]);
        let until = clock.as_ref().and_then(|clock| clock.until.as_ref());
        let filtered = filter.iter().flat_map(|filter| &filter.fields);
        let read: Vec<_> =
            fields.iter().chain(stamps).chain(filtered).chain(until).cloned().collect();
        let mut rows = 0;
        for (index, part) in parts.iter().enumerate() {
            let reader = part.open(&read, Columns::Bound)?;
            let (binder, gauge) = (reader.binder.clone(), reader.gauge());
            for chunk in reader {
                let mut batch = self.convert(&binder, &chunk?)?;
                rows += batch.rows;
                if let Some(kept) = filter.as_ref().and_then(|it| it.rows.kept(&read, &batch)) {
                    batch = batch.take(&kept);
                }
                (self.watcher)(
                    &self.name,
                    rows,
                    (index as f64 + gauge.share()) / parts.len() as f64,
                )?;
                let is_by = |column: usize, row: u32, end| matches!(batch.columns[column].at(row as usize), Value::Timestamp(at) if at <= end);
                let ends = until
                    .map(|_| read.len() - 1)
                    .filter(|&at| batch.columns[at].valid().contains(&true));
                let is_seen = |&row: &u32| {
                    let is_known = |(as_of, clock): (i64, &Clock)| {
                        is_by(fields.len(), row, as_of)
                            && is_by(fields.len() + 1, row, as_of - clock.delay)
                    };
                    cutoff.is_none_or(is_known)
                        && !ends.is_some_and(|at| is_by(at, row, self.as_of.unwrap_or(i64::MAX)))
                };
                if cutoff.is_some() || ends.is_some() {
                    batch = batch.take(&(0..batch.rows as u32).filter(is_seen).collect::<Vec<_>>());
                }
                if !send(frame(&self.schema, &batch)) {
                    return Ok(());
                }
            }
        }
        Ok(())
    }
}

#[async_trait]
impl TableProvider for Scan {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    async fn scan(
        &self,
        _: &dyn Session,
        projection: Option<&[usize]>,
        _: &[Expr],
        limit: Option<usize>,
    ) -> DataFusionResult<Arc<dyn ExecutionPlan>> {
        let mut scan = self.clone();
        if let Some(projection) = projection {
            scan.relation.fields =
                projection.iter().map(|&at| self.relation.fields[at].clone()).collect();
            scan.schema = schema_of(&scan.relation.fields);
            // A text file's header is found by its names, so `count(*)` must still ask for one.
            if projection.is_empty() {
                scan.relation.fields.extend(self.relation.fields.first().cloned());
            }
        }
        Ok(Arc::new(StreamingTableExec::try_new(
            scan.schema.clone(),
            vec![Arc::new(scan)],
            None,
            [],
            false,
            limit,
        )?))
    }
}

impl PartitionStream for Scan {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        let mut stream = RecordBatchReceiverStreamBuilder::new(self.schema.clone(), 4);
        let (scan, sender) = (self.clone(), stream.tx());
        stream.spawn_blocking(move || {
            scan.read(|frame| sender.blocking_send(Ok(frame)).is_ok()).map_err(to_datafusion)
        });
        stream.build()
    }
}

impl std::fmt::Debug for Scan {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.name)
    }
}
