//! Removing rows from the Parquet and Arrow files that Skewless itself has written.

use std::collections::BTreeMap;
use std::path::Path;

use arrow_array::{RecordBatch, UInt32Array};
use arrow_schema::Schema;
use skewless_core::{Batch, Error, Field, Kind, Result};

use crate::arrow::natural_type;
use crate::bind::Columns;
use crate::output::Output;
use crate::rows::Rows;

/// Says which rows stay. It may be asked about a file more than once.
pub trait RowFilter {
    /// What it must read of a file that has these columns. `None` leaves the file alone.
    fn fields(&self, file: &Path, columns: &[Field]) -> Result<Option<Vec<Field>>>;

    /// Whether it may drop any row of a file whose timestamp columns have these bounds.
    fn may_drop(&self, _: &BTreeMap<String, (i64, i64)>) -> bool {
        true
    }

    /// The rows that stay, unless that is all of them.
    fn kept(&self, fields: &[Field], rows: &Batch) -> Option<Vec<u32>>;
}

/// A field for each column, of the column's own type.
pub fn own_fields(schema: &Schema) -> Vec<Field> {
    let columns = schema.fields().iter();
    columns.filter_map(|it| Some(Field::new(it.name(), natural_type(it.data_type())?))).collect()
}

/// These rows of a frame, or all of them.
pub fn take_rows(frame: RecordBatch, rows: Option<Vec<u32>>) -> Result<RecordBatch> {
    let Some(rows) = rows else { return Ok(frame) };
    arrow_select::take::take_record_batch(&frame, &UInt32Array::from(rows))
        .map_err(|error| Error::wrap(Kind::Internal, error))
}

/// Replaces a file, in one step, by one with only the rows that stay. Returns how many went.
pub fn remove_rows(path: &Path, filter: &dyn RowFilter) -> Result<usize> {
    let open = |fields: &[Field], columns| Rows::from(path).open(fields, columns);
    let schema = open(&[], Columns::All)?.binder.schema().clone();
    let Some(fields) = filter.fields(path, &own_fields(&schema))? else { return Ok(0) };
    let mut removed = 0;
    for rows in open(&fields, Columns::Bound)?.converted() {
        let rows = rows?;
        removed += filter.kept(&fields, &rows).map_or(0, |kept| rows.rows - kept.len());
    }
    if removed == 0 {
        return Ok(0);
    }
    let (reader, mut output) = (open(&fields, Columns::All)?, Output::create(path, schema)?);
    let binder = reader.binder.clone();
    for chunk in reader {
        let chunk = chunk?;
        let kept = filter.kept(&fields, &binder.convert(&chunk)?);
        let rows = take_rows(chunk.given, kept)?;
        output.write_arrays(rows.num_rows(), rows.columns())?;
    }
    output.commit().map(|()| removed)
}
