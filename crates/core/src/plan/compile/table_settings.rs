//! Which of a table's settings go together.

use super::subject::Subject;
use crate::defs::{Definitions, Keep, Table, Window};
use crate::time::{ALL_TIME, Duration};
use crate::{Kind, Result};

/// The table that a view is of. `None` if it is no view.
pub(super) fn parent_of<'d>(
    definitions: &'d Definitions,
    view: &Table,
    subject: &Subject<'_>,
) -> Result<Option<&'d Table>> {
    let Some(from) = &view.from else { return Ok(None) };
    let parent = definitions.table(from);
    let parent =
        parent.map_err(|error| subject.blame(&["from"], error.with_kind(Kind::Definition)))?;
    if let Some(grandparent) = &parent.from {
        let error = subject.refuse(&["from"], format!("`{from}` is a view itself"));
        return Err(error.hint(format!("write from = \"{grandparent}\"")));
    }
    // A key that leaves the snapshots gets a row of nulls, which has no place under other keys.
    if parent.is_snapshot {
        let error =
            subject.refuse(&["from"], format!("`{from}` is a snapshot table, which has no views"));
        return Err(error.hint("give this table a query of its own"));
    }
    let of_parents = [
        ("source", view.source.is_some()),
        ("sql", view.sql.is_some()),
        ("sql_file", view.sql_file.is_some()),
        ("topic", view.topic.is_some()),
        ("columns", !view.columns.is_empty()),
        ("time", view.time.is_some()),
        ("known", view.known.is_some()),
        ("every", view.every.is_some()),
        ("epoch", view.epoch.is_some()),
        ("id", view.id.is_some()),
        ("retain", view.retain.is_some()),
    ];
    match of_parents.iter().find(|(_, given)| *given) {
        Some((key, _)) => Err(subject
            .refuse(&[key], format!("a view has the `{key}` of the table that it is from"))
            .hint(format!("state it in table `{from}` alone"))),
        None => Ok(Some(parent)),
    }
}

pub(super) fn check_keys(table: &Table, subject: &Subject<'_>) -> Result<()> {
    if table.keys.is_empty() {
        let error = subject.refuse(&["keys"], "there are no `keys`");
        return Err(error.hint("write keys = { NAME = \"int\" }"));
    }
    match table.keys.iter().find(|(_, key)| key.is_optional() || key.ty().item().is_some()) {
        Some((name, _)) => Err(subject.refuse(
            &["keys", name],
            format!("the key `{name}` can be neither a list nor optional"),
        )),
        None => Ok(()),
    }
}

pub(super) fn check_source(table: &Table, subject: &Subject<'_>) -> Result<()> {
    let sources = [("source", &table.source), ("sql", &table.sql), ("sql_file", &table.sql_file)];
    let mut given = sources.iter().filter(|(_, text)| text.is_some()).map(|(key, _)| *key);
    if let (Some(first), Some(second)) = (given.next(), given.next()) {
        let both = format!("`{first}` and `{second}` both say where its rows come from");
        return Err(subject.refuse(&[second], both).hint("keep one of them"));
    }
    let of_queries =
        [("params", !table.params.is_empty()), ("connection", table.connection.is_some())];
    if let Some((key, _)) = of_queries.iter().find(|(_, given)| *given && !table.has_query()) {
        // At the table's own line, since a connection's may hold a password.
        return Err(subject.refuse(&[], format!("`{key}` needs `sql` or `sql_file`")));
    }
    if !table.is_snapshot {
        return Ok(());
    }
    // A key that leaves the snapshots gets a row of nulls, which these would drop or count.
    if table.filter.is_some() {
        let error = subject.refuse(&["where"], "a snapshot table takes no `where`");
        return Err(error.hint("put the condition in its query"));
    }
    let counts_it = |it: &Window| {
        let is_column =
            |value| table.columns.contains_key(value) || table.derive.contains_key(value);
        let (function, value) = it.function().unwrap_or_default();
        it.rows.is_some() || it.keep_nulls || (!function.is_empty() && !is_column(value))
    };
    match table.windows.iter().find(|(_, window)| counts_it(window)) {
        Some((name, _)) => Err(subject
            .refuse(
                &["windows", name],
                "a window of a snapshot table can't count \"*\", or its rows in any other way",
            )
            .hint(
                "give it one of the table's columns as its value, and no `rows` or `keep_nulls`",
            )),
        None => Ok(()),
    }
}

pub(super) fn check_time_rules(table: &Table, has_time: bool, subject: &Subject<'_>) -> Result<()> {
    let timed = [
        ("known", table.known.is_some()),
        ("delay", table.delay.is_some()),
        ("every", table.every.is_some()),
        ("ttl", table.ttl.is_some()),
        ("id", table.id.is_some()),
        ("retain", table.retain.is_some()),
        ("windows", !table.windows.is_empty()),
    ];
    if let (false, Some((key, _))) = (has_time, timed.iter().find(|(_, given)| *given)) {
        return Err(subject.refuse(&[key], format!("`{key}` needs a `time`")));
    }
    if table.known.is_some() && table.delay.is_some() {
        return Err(subject
            .refuse(&["delay"], "`known` and `delay` both say when a row is known")
            .hint("keep one of them"));
    }
    if table.every.is_some_and(|every| every.longest() == 0) {
        return Err(subject.refuse(&["every"], "`every` can't be zero"));
    }
    if table.ttl.is_some_and(|ttl| ttl.0 == 0) {
        return Err(subject
            .refuse(&["ttl"], "`ttl` can't be zero")
            .hint("leave it out for rows that never expire"));
    }
    if !has_time && table.from.is_none() && !table.has_source() && subject.is_written() {
        return Err(subject.refuse(
            &[],
            "there is no `source` or `sql`, and rows can be pushed only to a table with a `time`",
        ));
    }
    match &table.id {
        Some(id) if table.columns.get(id).is_none_or(|id| id.ty().item().is_some()) => {
            let error = subject.refuse(
                &["id"],
                format!("the `id` must be one of `columns`, and not a list, but is `{id}`"),
            );
            Err(error
                .suggest(id, table.columns.keys().map(String::as_str).filter(|name| name != id)))
        }
        _ => Ok(()),
    }
}

/// The online table is made from history, so it can't go further back. `rows` is a view's parent.
pub(super) fn check_retain(table: &Table, rows: &Table, subject: &Subject<'_>) -> Result<()> {
    let Some(retain) = rows.retain else { return Ok(()) };
    if let Some((name, _)) = table.windows.iter().find(|(_, window)| window.reach() >= ALL_TIME) {
        let message =
            format!("the window `{name}` may need a row of any age, and `retain` removes old rows");
        return Err(subject
            .refuse(&["retain"], message)
            .hint("give the window a duration as its `over`"));
    }
    let reach = Duration(table.reach());
    let message = match table.keep.or(rows.keep) {
        Some(Keep::All) => format!("keep = \"all\" needs more than retain = \"{retain}\""),
        Some(Keep::Last(keep)) if keep.0 + reach.0 > retain.0 => format!(
            "retain = \"{retain}\" must cover keep = \"{keep}\", and the {reach} before that which its windows or `ttl` look back"
        ),
        None if reach.0 >= retain.0 => format!(
            "retain = \"{retain}\" must be longer than the {reach} that its windows or `ttl` look back"
        ),
        _ => return Ok(()),
    };
    Err(subject.refuse(&["retain"], message).hint("raise `retain`"))
}
