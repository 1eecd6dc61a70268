//! What only the server can tell of a PostgreSQL query: its columns' types, and how it reads a string.

use skewless_core::{Result, Type};

use super::parameters::Filled;
use super::postgres_views;
use super::session::Session;
use crate::repeatable::{Unrepeatable, relative_time};
use crate::{QueryText, Values};

/// The types whose values the driver hands over as they are.
const FAITHFUL: [&str; 18] = [
    "boolean",
    "smallint",
    "integer",
    "bigint",
    "real",
    "double precision",
    "numeric",
    "text",
    "character varying",
    "character",
    "name",
    "bytea",
    "date",
    "timestamp with time zone",
    "timestamp without time zone",
    "time without time zone",
    "interval",
    "json",
];
const INVALID_DATETIME_FORMAT: [u8; 5] = *b"22007";

pub(super) fn prepare(
    session: &mut Session<'_>,
    text: &QueryText,
    values: &Values,
) -> Result<Filled> {
    // A bare string takes the type that its place calls for, but some places call for none.
    let mut describe = |text: QueryText| {
        let sql = Filled::new(&text, values).sql;
        session.describe(&sql).map(|schema| (text, sql, schema))
    };
    let typed = with_typed_strings(text, values)?;
    let (text, sql, schema) = describe(text.clone())
        .or_else(|error| describe(typed).map_err(|_| error))
        .map_err(|error| session.refused(&error.message))?;
    check_relative_times(session, &text, values)?;
    postgres_views::check(session, &sql)?;

    // By position, since two columns may share a name.
    let columns: Vec<_> = (1..=schema.fields().len()).map(|at| format!("c{at}")).collect();
    let from = format!("FROM ({sql}) AS result ({})", columns.join(", "));
    let types = column_types(session, &columns, &from)?;
    let casts: Vec<_> = types.iter().map(|ty| cast_for(ty)).collect();
    if casts.iter().all(String::is_empty) {
        return Ok(Filled::plain(sql));
    }
    let selected =
        columns.iter().zip(&casts).zip(schema.fields()).map(|((column, cast), field)| {
            format!("{column}{cast} AS \"{}\"", field.name().replace('"', "\"\""))
        });
    Ok(Filled::plain(format!("SELECT {} {from}", selected.collect::<Vec<_>>().join(", "))))
}

fn with_typed_strings(text: &QueryText, values: &Values) -> Result<QueryText> {
    let written = text.replaced(|place| {
        let name = place.parameter().filter(|_| !place.previous().is_any(&["interval"]))?;
        (values.get(name)?.ty() == Type::String).then(|| format!("CAST(${name} AS TEXT)"))
    });
    QueryText::read(&written, text.dialect())
}

/// In `day = 'today'`, the string is the clock if `day` is a date, and mere text if it is text.
/// So other text is tried in its place, to see whether the server wants a time there.
fn check_relative_times(
    session: &mut Session<'_>,
    text: &QueryText,
    values: &Values,
) -> Result<()> {
    for suspect in text.cursors() {
        let Some(spelling) = relative_time(suspect, values) else { continue };
        // Of a range or an array, the brackets stay.
        let other = spelling.replace(|c: char| !"[](){},".contains(c), "x");
        let probe = Filled::overriding(text, values, |place| {
            (place.at == suspect.at).then(|| format!("'{other}'"))
        });
        let state = session.describe(&probe.sql).err().map(|error| error.sqlstate.map(|c| c as u8));
        if state == Some(INVALID_DATETIME_FORMAT) {
            return Err(Unrepeatable::of_relative_time(spelling).refusal());
        }
    }
    Ok(())
}

/// No row is read. `coalesce` turns a domain into the type that it rests on.
fn column_types(session: &mut Session<'_>, columns: &[String], from: &str) -> Result<Vec<String>> {
    let type_of = |column| format!("pg_typeof(coalesce({column}, NULL))::text");
    let sql = format!(
        "SELECT {} FROM (SELECT 1) AS one LEFT JOIN (SELECT * {from} LIMIT 0) AS empty ON true",
        columns.iter().map(type_of).collect::<Vec<_>>().join(", ")
    );
    Ok(session.texts(&sql)?.concat())
}

/// Uncast, `money` would come as a count of cents, and `uuid` and the rest as the server's own bytes.
fn cast_for(ty: &str) -> String {
    let item = ty.trim_end_matches("[]");
    let brackets = &ty[item.len()..];
    match item {
        _ if FAITHFUL.contains(&item) => String::new(),
        "money" => format!("::numeric{brackets}"),
        _ => format!("::text{brackets}"),
    }
}
