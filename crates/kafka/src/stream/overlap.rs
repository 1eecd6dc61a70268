//! Keeps a table's files and its topic's backlog apart, where an event in both would count twice.

use skewless_core::defs::{Start, Table};
use skewless_core::{Column, Error, Field, Result, Value, time};
use skewless_io::{Columns, Rows};
use skewless_tables::Tables;

/// Shows the files of a table's source to a function. A query's result lasts no longer than that call.
pub type SourceOf<'a> = &'a dyn Fn(&Tables, &str, VisitRows<'_>) -> Result<()>;
pub type VisitRows<'a> = &'a mut dyn FnMut(&Rows) -> Result<()>;

/// The field of a table's time, and the earliest time that its topic supplies.
#[derive(Clone, Copy)]
pub(super) struct Cut {
    field: usize,
    start: i64,
}

impl Cut {
    pub fn of(table: &Table, fields: &[Field]) -> Option<Cut> {
        let Start::Time(start) = table.topic.as_ref()?.start? else { return None };
        let field = fields.iter().position(|field| table.time.as_ref() == Some(&field.name))?;
        Some(Cut { field, start })
    }

    /// Whether a row is left to the files.
    pub fn is_after(self, row: &[Column]) -> bool {
        instant(row[self.field].at(0)).is_some_and(|time| time < self.start)
    }
}

pub(super) fn check_files_end(
    tables: &Tables,
    source_of: SourceOf<'_>,
    name: &str,
    fields: &[Field],
) -> Result<()> {
    let definitions = &tables.registry.definitions;
    let cut = Cut::of(definitions.table(name)?, fields);
    let Some(Cut { field, start }) = cut.filter(|_| definitions.may_count_backlog_twice(name))
    else {
        return Ok(());
    };
    let mut newest = i64::MIN;
    source_of(tables, name, &mut |rows| {
        for batch in rows.open(&fields[field..=field], Columns::Bound)?.converted() {
            newest = batch?.columns[0].iter().filter_map(instant).fold(newest, i64::max);
        }
        Ok(())
    })?;
    if newest < start {
        return Ok(());
    }
    let (newest, start) = (time::display(newest), time::display(start));
    Err(Error::definition(format!(
        "its files run to {newest}, but its topic's backfill starts at {start}, so events would count twice"
    ))
    .hint("end the files before the topic's `start`, or give the table an `id`; or, before the first run, give the topic backfill = false"))
}

fn instant(value: Value<'_>) -> Option<i64> {
    if let Value::Timestamp(micros) = value { Some(micros) } else { None }
}
