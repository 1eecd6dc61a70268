//! The result's columns, laid out as on one machine.

use std::sync::Arc;

use skewless_core::{Result, Type};
use skewless_io::{Binder, Columns, Encoder, RecordBatch, Rows, Schema, SchemaRef};
use skewless_offline::dataset::{Addition, Origin, lay_out};

use crate::Job;
use crate::blocks::Replayed;

/// One column of the result.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ResultColumn {
    /// The input's column at this position.
    Given(usize),
    Added(Type),
}

pub(crate) struct Layout {
    schema: SchemaRef,
    sources: Vec<Origin>,
}

impl Job {
    /// The result's columns by name, for input rows of this schema.
    pub fn result_columns(&self, schema: SchemaRef) -> Result<Vec<(String, ResultColumn)>> {
        let binder = self.bind(schema)?;
        self.addition().say_if_as_of_now(&binder);
        let Layout { schema, sources } = self.lay_out(&binder);
        let (fields, added) = (&self.executor.plan().fields, self.addition().columns());
        let column = |source: Origin| match source {
            Origin::Given(position) => ResultColumn::Given(position),
            Origin::Field(field) => ResultColumn::Added(fields[field].ty),
            Origin::Added(index) => ResultColumn::Added(added[index].1),
        };
        let names = schema.fields().iter().map(|field| field.name().clone());
        Ok(names.zip(sources.into_iter().map(column)).collect())
    }

    pub(crate) fn bind(&self, schema: SchemaRef) -> Result<Arc<Binder>> {
        let fields = &self.executor.plan().fields;
        Ok(Rows::Frame(schema, Vec::new()).open(fields, Columns::All)?.binder)
    }

    pub(crate) fn lay_out(&self, binder: &Binder) -> Layout {
        let (fields, sources): (Vec<_>, _) =
            lay_out(self.addition(), binder, true).into_iter().unzip();
        Layout { schema: Arc::new(Schema::new(fields)), sources }
    }

    /// The result's rows for a block that has all its answers.
    pub(crate) fn result(&self, layout: &Layout, block: &Replayed) -> Result<RecordBatch> {
        let added = self.addition().compute(&block.run);
        let sources = layout.sources.iter();
        let cells: Vec<_> =
            sources.map(|source| source.cells(&block.chunk, &block.fields, &added)).collect();
        Encoder::for_frames(layout.schema.clone()).frame(block.fields.rows, &cells)
    }

    pub(crate) fn addition(&self) -> Addition<'_> {
        match &self.scoring {
            Some(scoring) => Addition::Scores(&scoring.bundle, scoring.scale),
            None => Addition::Features(&self.executor),
        }
    }
}
