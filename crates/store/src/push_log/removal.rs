//! Removes rows from a file of a push log. The file that replaces it has the same pushes and offsets,
//! even if it has no rows, so a gap between files always means that one was lost.

use skewless_core::{Batch, Field, Result, Type};
use skewless_io::{Columns, RowFilter, own_fields, take_rows};

use super::file_name::{FileName, Tag};
use super::log_file::{LogFile, in_history};
use super::summary::{KIND, Summary};
use super::write::rewrite;

/// Writes the next revision of a file, unless every row stays, and counts the rows that it lacks.
/// `tick` is called for each chunk.
pub(super) fn without_rows(
    file: &LogFile,
    filter: &dyn RowFilter,
    tag: Option<Tag>,
    mut tick: impl FnMut() -> Result<()>,
) -> Result<Option<(LogFile, usize)>> {
    let times = file.summary()?.times;
    if !times.iter().any(|(column, (least, _))| filter.may_drop(column, *least)) {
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
    let revised = rewrite(std::slice::from_ref(file), name, summary, &fields, |all, read| {
        tick().and_then(|()| take_rows(all, filter.kept(&fields, &read)))
    })?;
    Ok(Some((revised, removed)))
}
