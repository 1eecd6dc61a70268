//! Writes the files of a push log: a push's segment, and new files in place of old ones.

use std::path::Path;
use std::sync::Arc;

use skewless_core::{Batch, Column, Field, Result, Type, Value, time};
use skewless_io::{
    Cells, Columns, Output, RecordBatch, Schema, arrow_field, record_batch, to_arrow,
};

use super::file_name::{FileName, Tag};
use super::log_file::{LogFile, Offsets, fingerprint, with_header};
use super::receipts::Receipt;
use super::summary::{ARRIVAL, FOLLOWS, KIND, PUSH, RECEIPTS, Summary};

/// What one push adds to a push log.
#[derive(Clone, Copy)]
pub struct Push<'a> {
    pub fields: &'a [Field],
    pub rows: &'a Batch,
    /// A constant, or one for each row: the push's one arrival, or null for a backfilled row.
    pub arrivals: &'a Column,
    /// Ints: a constant, or one for each row.
    pub kinds: &'a Column,
    /// Timestamps: a constant, or one for each row.
    pub follows: &'a Column,
    pub receipts: &'a [Receipt],
    pub offsets: &'a Offsets,
}

impl Push<'_> {
    pub(super) fn write(&self, folder: &Path, number: u64, tag: Option<Tag>) -> Result<LogFile> {
        let Push { fields, rows, arrivals, kinds, follows, receipts, offsets } = *self;
        let numbers = Column::of(Type::Int, [Value::Int(number as i64)]);
        let receipts = (!receipts.is_empty()).then(|| serde_json::json!(receipts).to_string());
        let mut in_first_row = Column::of(Type::String, receipts.as_deref().map(Value::String));
        (in_first_row.len()..rows.rows).for_each(|_| in_first_row.push_null());
        let own = [
            (PUSH, &numbers),
            (ARRIVAL, arrivals),
            (KIND, kinds),
            (FOLLOWS, follows),
            (RECEIPTS, &in_first_row),
        ];
        let declared = fields.iter().map(|field| field.name.as_str()).zip(&rows.columns);

        let mut summary = Summary { written: time::now(), ..Summary::default() };
        let (mut schema, mut cells) = (Vec::new(), Vec::new());
        for (name, column) in own.into_iter().chain(declared) {
            if rows.rows > 0 {
                summary.add(name, column);
            }
            schema.push(arrow_field(name, column.ty()));
            cells.push(Cells::Computed(column));
        }
        let name =
            FileName { first: number, last: number, is_segment: true, tag, ..FileName::default() };
        write(folder, name, &Schema::new(schema), offsets, summary, |output| {
            output.write(output.encoder().encode(rows.rows, &cells)?)
        })
    }
}

/// Writes a run of files, whose columns are alike, as one.
pub(super) fn merge(run: &[LogFile], tag: Option<Tag>) -> Result<LogFile> {
    let (first, last) = (run[0].name.first, run[run.len() - 1].name.last);
    let summary =
        run.iter().try_fold(Summary::default(), |all, file| file.summary().map(|s| all.merge(s)));
    rewrite(run, FileName { first, last, tag, ..FileName::default() }, summary?, &[], |rows, _| {
        Ok(rows)
    })
}

/// Writes the next revision of a file, in which its last push has another arrival.
pub(super) fn restamp(file: &LogFile, arrival: i64, tag: Option<Tag>) -> Result<LogFile> {
    let mut summary = file.summary()?;
    if file.name.is_segment {
        summary.times.remove(ARRIVAL);
    }
    summary.widen(ARRIVAL, (arrival, arrival));
    let name = FileName { tag, revision: file.name.revision + 1, ..file.name };
    let read = [Field::new(PUSH, Type::Int), Field::new(ARRIVAL, Type::Timestamp)];
    rewrite(std::slice::from_ref(file), name, summary, &read, |rows, read| {
        let stamp = |(push, old)| match old {
            Value::Timestamp(_) if push == Value::Int(name.last as i64) => {
                Value::Timestamp(arrival)
            }
            _ => old,
        };
        let arrivals = read.columns[0].iter().zip(read.columns[1].iter()).map(stamp);
        with_column(&rows, ARRIVAL, &Column::of(Type::Timestamp, arrivals))
    })
}

/// The same rows, with other values in a column that they have.
pub(super) fn with_column(rows: &RecordBatch, name: &str, values: &Column) -> Result<RecordBatch> {
    let mut columns = rows.columns().to_vec();
    columns[rows.schema().index_of(name).expect("it has just been read")] = to_arrow(values);
    record_batch(&rows.schema(), columns, rows.num_rows())
}

/// Writes the rows of some files, whose columns are alike, as `change` gives them back. It is shown
/// all the columns of each chunk, and its `fields`.
pub(super) fn rewrite(
    run: &[LogFile],
    name: FileName,
    summary: Summary,
    fields: &[Field],
    mut change: impl FnMut(RecordBatch, Batch) -> Result<RecordBatch>,
) -> Result<LogFile> {
    let last = &run[run.len() - 1];
    let folder = last.path.parent().expect("it is in a folder");
    write(folder, name, &*last.schema()?, &last.offsets()?, summary, |output| {
        for file in run {
            let reader = file.open(fields, Columns::All)?;
            let binder = reader.binder.clone();
            for chunk in reader {
                let chunk = chunk?;
                let read = binder.convert(&chunk)?;
                let rows = change(chunk.given, read)?;
                output.write_arrays(rows.num_rows(), rows.columns())?;
            }
        }
        Ok(())
    })
}

fn write(
    folder: &Path,
    name: FileName,
    schema: &Schema,
    offsets: &Offsets,
    summary: Summary,
    fill: impl FnOnce(&mut Output) -> Result<()>,
) -> Result<LogFile> {
    let headed = Arc::new(with_header(schema, offsets, &summary));
    let mut output = Output::create(&folder.join(name.to_string()), headed)?;
    fill(&mut output)?;
    let draft = output.finish()?;
    let (checksum, bytes) = draft.checksum_and_size()?;
    let name = FileName { checksum: Some(checksum), ..name };
    let path = folder.join(name.to_string());
    draft.commit_as(&path)?;
    Ok(LogFile {
        path,
        name,
        known_bytes: Some(bytes),
        known_columns: Some(fingerprint(schema)),
        known_summary: Some(summary),
    })
}
