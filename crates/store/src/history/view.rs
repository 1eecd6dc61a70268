//! A view's rows: its parent's versions, through the view's own `where` and `derive`, under its keys.

use rayon::prelude::*;
use skewless_core::plan::Shape;
use skewless_core::plan::Summary;
use skewless_core::{Batch, Error, Field, Kind, Result, key, time};

use super::computed::{Computed, Incoming, Program};
use super::scan::{Chunk, Origin, Versions};
use super::{Gathered, Gatherer, History, MemoryBudget, TableRows};
use crate::rules::Mark;

impl Gathered {
    /// The rows of one of its views. Its own must have marks.
    pub fn view(
        &self,
        view: &dyn Program,
        summarised: &[Summary],
        budget: MemoryBudget,
    ) -> Result<Gathered> {
        let mut rows =
            Gatherer::new(&view.plan().name, view.plan().shape.clone(), summarised, budget);
        self.visit(|_, history| {
            history.visit_view(view, |more| rows.add(|rows| rows.extend(&more)))
        })?;
        rows.finish()
    }
}

impl History {
    /// The same. Each row's mark has the `order` of its parent's.
    pub fn view(&self, view: &dyn Program) -> Result<History> {
        let mut rows = TableRows::new(view.plan().shape.clone());
        self.visit_view(view, |more| {
            rows.extend(&more);
            Ok(())
        })?;
        History::new(&view.plan().name, rows, &[])
    }

    fn visit_view(
        &self,
        view: &dyn Program,
        mut visit: impl FnMut(TableRows) -> Result<()>,
    ) -> Result<()> {
        let origins = view.plan().fields().iter().map(|field| origin(self.shape(), field));
        let (origins, mut chunks) =
            (origins.collect::<Result<Vec<_>>>()?, self.chunks(Versions::All));
        loop {
            let some: Vec<_> = chunks.by_ref().take(2 * rayon::current_num_threads()).collect();
            if some.is_empty() {
                return Ok(());
            }
            let compute = |chunk| self.view_rows(view, &self.fields_of(&origins, chunk), chunk);
            let computed: Vec<_> = some.par_iter().map(compute).collect();
            computed.into_iter().try_for_each(|rows| visit(rows?))?;
        }
    }

    fn view_rows(
        &self,
        view: &dyn Program,
        fields: &Batch,
        chunk: &Chunk<'_>,
    ) -> Result<TableRows> {
        let (name, shape) = (&view.plan().name, &view.plan().shape);
        // A row's number means nothing to the user here, but its key and time do.
        let Computed { stored, kept } = view.run(fields).map_err(|error| match error.row() {
            Some(row) => {
                let (key, at) =
                    (key::describe(chunk[row].0, &self.shape().keys), chunk[row].1.time);
                error.bare().context(format!("table `{name}`, {key} at {}", time::display(at)))
            }
            None => error.context(format!("table `{name}`")),
        })?;
        let parent = |row: usize| chunk[kept.as_ref().map_or(row, |kept| kept[row] as usize)].1;
        let marks = (0..stored.rows).map(|row| Mark { order: row as u64, ..Mark::PLAIN }).collect();
        let mut rows = TableRows::new(shape.clone());
        rows.add(&Incoming { marks: Some(marks), ..stored.into() });
        for (known, mark) in rows.known.iter_mut().zip(&mut rows.marks) {
            let entry = parent(mark.order as usize);
            let Mark { until, order, .. } = *self.mark(entry);
            *known = shape.known_in_view(entry.time, entry.known);
            *mark = Mark { until, order, ..Mark::PLAIN };
        }
        Ok(rows)
    }
}

/// Where a parent's history has one of its declared fields.
fn origin(parent: &Shape, Field { name, ty, .. }: &Field) -> Result<Origin> {
    let column = || parent.column(name).filter(|&at| parent.columns[at].ty == *ty);
    match parent.keys.keys().position(|key| key == name) {
        Some(key) => Ok(Origin::Key(key)),
        None if parent.time.as_ref() == Some(name) => Ok(Origin::Time),
        None if parent.known.as_ref() == Some(name) => Ok(Origin::Stamp),
        None => column().map(Origin::Column).ok_or_else(|| {
            Error::new(Kind::Internal, format!("a view reads `{name}`, which its parent lacks"))
        }),
    }
}
