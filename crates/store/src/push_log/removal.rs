//! Removes rows from a file of a push log. The file that replaces it has the same pushes and offsets,
//! even if it has no rows, so a gap between files always means that one was lost.

use skewless_core::{Batch, Column, Field, Result, Type, Value};
use skewless_io::{Columns, RowFilter, own_fields, take_rows};

use super::file_name::{FileName, Tag};
use super::log_file::{LogFile, in_history};
use super::summary::{KIND, PUSH, RECEIPTS, Summary};
use super::write::{rewrite, with_column};

/// Writes the next revision of a file, unless every row stays, and counts the rows that it lacks.
/// `tick` is called for each chunk.
pub(super) fn without_rows(
    file: &LogFile,
    filter: &dyn RowFilter,
    tag: Option<Tag>,
    mut tick: impl FnMut() -> Result<()>,
) -> Result<Option<(LogFile, usize)>> {
    if file.is_emptied()? || !filter.may_drop(&file.summary()?.times) {
        return Ok(None);
    }
    let mut summarised = own_fields(&*file.schema()?);
    let Some(fields) = filter.fields(&file.path, &summarised)? else { return Ok(None) };
    summarised.retain(|field| field.ty == Type::Timestamp || field.name == KIND);

    let mut summary = Summary { times: Default::default(), kinds: 0, ..file.summary()? };
    let mut removed = 0;
    // One column may have two fields, so each reading has a binder of its own.
    let mut times = file.open(&summarised, Columns::All)?;
    let of_times = times.binder.clone();
    let of_filter = file.open(&fields, Columns::All)?.binder;
    times.try_for_each(|chunk| {
        let chunk = chunk.map_err(in_history)?;
        let mut rows: Batch = of_times.convert(&chunk).map_err(in_history)?;
        if let Some(kept) = filter.kept(&fields, &of_filter.convert(&chunk).map_err(in_history)?) {
            removed += rows.rows - kept.len();
            rows = rows.take(&kept);
        }
        let columns = summarised.iter().zip(&rows.columns);
        columns.for_each(|(Field { name, .. }, column)| summary.add(name, column));
        tick()
    })?;
    if removed == 0 {
        return Ok(None);
    }
    let name = FileName { is_segment: false, tag, revision: file.name.revision + 1, ..file.name };
    let has_receipts = summary.receipts > 0;
    let of_receipts = [Field::new(PUSH, Type::Int), Field::new(RECEIPTS, Type::String)];
    let read = [&fields[..], if has_receipts { &of_receipts } else { &[] }].concat();
    let mut orphaned = None;
    let revised =
        rewrite(std::slice::from_ref(file), name, summary, &read, |mut all, mut read| {
            tick()?;
            let receipts = read.columns.split_off(fields.len());
            let kept = filter.kept(&fields, &read);
            if let [pushes, receipts] = &receipts[..] {
                let moved = move_receipts((pushes, receipts), kept.as_deref(), &mut orphaned);
                all = with_column(&all, RECEIPTS, &moved)?;
            }
            take_rows(all, kept)
        })?;
    Ok(Some((revised, removed)))
}

/// Puts each push's receipts in the first of its rows that is `kept`, which may be in a later chunk.
fn move_receipts(
    (pushes, receipts): (&Column, &Column),
    kept: Option<&[u32]>,
    orphaned: &mut Option<(i64, String)>,
) -> Column {
    let mut moved = Column::new(Type::String);
    for row in 0..pushes.len() {
        if let (Value::Int(push), Value::String(text)) = (pushes.at(row), receipts.at(row)) {
            *orphaned = Some((push, text.to_owned()));
        }
        let is_kept = kept.is_none_or(|kept| kept.binary_search(&(row as u32)).is_ok());
        let own = orphaned.take_if(|(push, _)| is_kept && pushes.at(row) == Value::Int(*push));
        moved.push(own.as_ref().map_or(Value::Null, |(_, text)| Value::String(text)));
    }
    moved
}
