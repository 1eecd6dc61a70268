//! `Frame`, `LocalFiles` and `FetchedFiles`: read a table's rows, through its `where` and `derive`.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use skewless_core::key::Keys;
use skewless_core::{Batch, Error, Field, Result, Type, Value};
use skewless_io::storage::is_url;
use skewless_io::{Chunk, Columns, Part, RecordBatch, Rows, natural_type};
use skewless_store::push_log::{ARRIVAL, FOLLOWS, KIND};
use skewless_store::{Computed, Incoming, PushedAs};

use super::settle;
use crate::error::unreadable;
use crate::job::{Job, JobTable, LocalFile};
use crate::shuffle::{
    Content, Message, ShuffledRow, Stream, address, binary, flat_map, listed, post, wire,
};

pub(super) fn frame(
    job: Arc<Job>,
    table: usize,
    order: usize,
    partition: usize,
    frames: Stream<RecordBatch>,
) -> Stream<Message> {
    let mut rows = 0;
    flat_map(frames, move |frame| {
        let (of, first_row) = (&job.tables[table], rows);
        rows += frame.num_rows();
        let read = || {
            let own =
                frame.num_columns().checked_sub(order).ok_or_else(|| unreadable("no order"))?;
            let mut fields = of.fields.clone();
            for column in &frame.schema().fields()[own..] {
                let ty = natural_type(column.data_type())
                    .filter(|ty| matches!(ty, Type::Int | Type::Timestamp | Type::String))
                    .ok_or_else(|| unfit_order(&format!("holds {}", column.data_type())))?;
                fields.push(Field::new(column.name(), ty));
            }
            let binder =
                Rows::Frame(frame.schema(), Vec::new()).open(&fields, Columns::All)?.binder;
            let chunk = Chunk { first_row, given: frame.clone() };
            let mut given = binder.convert(&chunk)?;
            let by = given.columns.split_off(fields.len() - order);
            let order = |row, out: &mut Vec<u8>| {
                by.iter().try_for_each(|column| write_order(column.at(row), out))
            };
            to_messages(&job, table, given, first_row == 0, None, order)
                .map_err(|error| binder.locate(&chunk, error))
        };
        let context = format!("table `{}`, partition {partition}", of.name());
        read().map(listed).map_err(|error| error.context(context))
    })
}

/// Adds bytes that sort as the value does.
fn write_order(value: Value<'_>, out: &mut Vec<u8>) -> Result<()> {
    match value {
        Value::Int(x) | Value::Timestamp(x) => out.extend((x ^ i64::MIN).to_be_bytes()),
        // UTF-8 never holds 0xff, so adding one frees zero to end the string.
        Value::String(text) => out.extend(text.bytes().map(|byte| byte + 1).chain([0])),
        _ => return Err(unfit_order("is null")),
    }
    Ok(())
}

fn unfit_order(why: &str) -> Error {
    Error::input(format!("what orders the rows {why}"))
        .hint("order by ints, timestamps or strings that every row has")
}

pub(super) fn local_files(
    job: Arc<Job>,
    table: usize,
    numbers: Stream<RecordBatch>,
) -> Stream<Message> {
    flat_map(numbered(numbers), move |(number, ..)| {
        let LocalFile { part, is_pushed, content } =
            job.tables[table].files.get(number).ok_or_else(|| unreadable("no such file"))?;
        let content = content.as_ref().map(|content| &content.0[..]);
        let path = part.path();
        if content.is_none() && !is_url(path) && !path.exists() {
            let error = Error::io("read", path, "this executor has no such file").hint(
                "it is too large to travel with the job, so keep it where every executor can read it",
            );
            return Err(job.tables[table].in_table(error));
        }
        file(
            job.clone(),
            table,
            File { number, part: part.clone(), is_pushed: *is_pushed, content },
        )
    })
}

pub(super) fn fetched_files(
    job: Arc<Job>,
    table: usize,
    files: Stream<RecordBatch>,
) -> Stream<Message> {
    flat_map(numbered(files), move |(number, files, row)| {
        let cell = |column| {
            let cell = files.columns().get(column).and_then(|column| binary(column, row));
            cell.ok_or_else(|| unreadable("a file has no path or content"))
        };
        let path = Path::new(str::from_utf8(cell(1)?).map_err(unreadable)?);
        let part = Part::new(path, &job.tables[table].csv)?;
        file(job.clone(), table, File { number, part, is_pushed: false, content: Some(cell(2)?) })
    })
}

/// Each row of the batches, with the number in its first column.
fn numbered(batches: Stream<RecordBatch>) -> Stream<(usize, RecordBatch, usize)> {
    flat_map(batches, |batch| {
        let field = Field::new(batch.schema().field(0).name(), Type::Int);
        let numbers = Rows::from(batch.clone()).read(&[field], usize::MAX)?;
        let row = |(row, number)| match number {
            Value::Int(number) => Ok((number as usize, batch.clone(), row)),
            _ => Err(unreadable("a file has no number")),
        };
        numbers.columns[0].iter().enumerate().map(row).collect::<Result<_>>().map(listed)
    })
}

struct File<'a> {
    /// Its place among the table's files.
    number: usize,
    part: Part,
    is_pushed: bool,
    content: Option<&'a [u8]>,
}

fn file(job: Arc<Job>, table: usize, file: File<'_>) -> Result<Stream<Message>> {
    let File { number, part, is_pushed, content } = file;
    let path = part.path();
    let of = &job.tables[table];
    let in_table = {
        let copied = content.map(|_| format!(", copied from {}", path.display()));
        let context = format!("table `{}`{}", of.name(), copied.unwrap_or_default());
        move |error: Error| error.context(&context)
    };
    let fields = match is_pushed {
        true => {
            let kinds = Field::new(KIND, Type::Int).optional(true);
            let follows = Field::new(FOLLOWS, Type::Timestamp).optional(true);
            let how = vec![Field::new(ARRIVAL, Type::Timestamp), kinds, follows];
            [of.program.pushed_fields(), how].concat()
        }
        false => of.fields.clone(),
    };
    // The readers take paths. A copy keeps the file's name, for its format and for errors.
    let copy = content.map(|content| copy(path, content)).transpose()?;
    let path = copy.as_ref().map_or(path, |copy| copy.path()).to_owned();
    let reader = Rows::Part(part.at(path)).open(&fields, Columns::Bound).map_err(&in_table)?;
    let binder = reader.binder.clone();
    let messages = flat_map(reader, move |chunk| {
        let _still_read = &copy;
        let mut given = binder.convert(&chunk)?;
        let how = is_pushed.then(|| given.columns.split_off(given.columns.len() - 3));
        let pushed =
            how.as_ref().map(|how| PushedAs { times: &how[0], kinds: &how[1], follows: &how[2] });
        let order = |row: usize, out: &mut Vec<u8>| {
            out.extend((number as u32).to_be_bytes());
            out.extend(((chunk.first_row + row) as u64).to_be_bytes());
            Ok(())
        };
        let is_first = !is_pushed && number == 0 && chunk.first_row == 0;
        to_messages(&job, table, given, is_first, pushed, order)
            .map(listed)
            .map_err(|error| binder.locate(&chunk, error))
    });
    Ok(Box::new(messages.map(move |message| message.map_err(&in_table))))
}

fn copy(path: &Path, content: &[u8]) -> Result<tempfile::NamedTempFile> {
    let suffix = format!("-{}", path.file_name().unwrap_or_default().display());
    let write = || {
        let mut copy = tempfile::Builder::new().prefix("skewless-").suffix(&suffix).tempfile()?;
        copy.write_all(content).map(|()| copy)
    };
    write().map_err(|error| Error::io("make a temporary copy of", path, error))
}

/// `order` writes the order of one of the given rows.
fn to_messages(
    job: &Job,
    table: usize,
    given: Batch,
    check_pure: bool,
    pushed: Option<PushedAs<'_>>,
    order: impl Fn(usize, &mut Vec<u8>) -> Result<()>,
) -> Result<Vec<Message>> {
    let of = &job.tables[table];
    let shape = &of.program.plan.shape;
    let (incoming, places) = incoming(job, table, given, check_pure, pushed)?;
    let stored = &incoming.stored;
    let key_parts = &stored.columns[..shape.keys.len()];
    let columns = &stored.columns[stored.columns.len() - shape.columns.len()..];

    let (mut bodies, mut usable) = (BTreeMap::new(), Vec::with_capacity(stored.rows));
    let (mut keys, mut values, mut written) = (Keys::default(), Vec::new(), Vec::new());
    for (row, time, known) in incoming.stamps(shape) {
        usable.push(row as u32);
        keys.push(key_parts.iter().map(|part| part.at(row)));
        let key = keys.get(keys.len() - 1).unwrap_or_default();
        wire::write_row(&mut values, columns, row);
        let given_row = places.as_ref().map_or(row, |places| places[row] as usize);
        written.clear();
        order(given_row, &mut written).map_err(|error| error.in_row(given_row))?;
        let (is_pushed, order, values) = (pushed.is_some(), &written[..], &values[..]);
        let shuffled = ShuffledRow { key, time, known, until: None, is_pushed, order, values };
        let Some(marks) = &incoming.marks else {
            wire::write(bodies.entry(address(table, 0)).or_default(), &shuffled);
            continue;
        };
        for group in settle::groups(of, &shuffled, &marks[row]) {
            wire::write(bodies.entry(address(table, group)).or_default(), &(shuffled, marks[row]));
        }
    }
    of.program.warn_of_skipped(incoming.skipped(&usable));
    Ok(post(if of.needs_settling() { Content::MarkedRows } else { Content::TableRows }, bodies))
}

/// The rows as the table takes them, and the place of each among those given, if some were left out.
fn incoming(
    job: &Job,
    table: usize,
    mut given: Batch,
    check_pure: bool,
    pushed: Option<PushedAs<'_>>,
) -> Result<(Incoming, Option<Vec<u32>>)> {
    let JobTable { program, identity, fields, .. } = &job.tables[table];
    let compute = |given: &Batch| -> Result<(Incoming, Option<Vec<u32>>)> {
        let Some(identity) = identity else {
            let Computed { stored, kept } = program.compute(given, check_pure)?;
            return Ok((stored.into(), kept));
        };
        let incoming = program.incoming(identity, given, pushed, check_pure)?;
        let places = incoming.marks.iter().flatten().map(|mark| mark.order as u32).collect();
        Ok((incoming, Some(places)))
    };
    // `erase` removes pushed rows from their files.
    let kept = pushed.is_none().then(|| job.erased.kept(fields, &given)).flatten();
    given.columns.truncate(program.plan.fields().len());
    let Some(kept) = kept else { return compute(&given) };
    let (incoming, places) =
        compute(&given.take(&kept)).map_err(|error| error.map_row(|row| kept[row] as usize))?;
    let places = places.map(|places| places.iter().map(|&row| kept[row as usize]).collect());
    Ok((incoming, places.or(Some(kept))))
}
