//! Finds the clock and randomness in the views and functions that a PostgreSQL query rests on.

use std::collections::BTreeSet;
use std::convert::Infallible;

use datafusion::sql::sqlparser::tokenizer::Token;
use skewless_core::{Column, Result, Type, Value};

use super::parameters::Filled;
use super::session::Session;
use crate::text::{Cursor, Dialect};
use crate::{QueryText, Values};

/// A function that says it is immutable is believed.
const DEFINITIONS: &str = "
    SELECT 'function `' || proname || '`', coalesce(nullif(prosrc, ''), pg_get_functiondef(p.oid))
    FROM pg_proc p JOIN pg_language l ON l.oid = prolang
    WHERE proname IN ($calls) AND lanname IN ('sql', 'plpgsql') AND provolatile <> 'i'
        AND pronamespace <> 'pg_catalog'::regnamespace
    UNION ALL
    SELECT 'view `' || viewname || '`', definition FROM pg_views
    WHERE viewname IN ($names) AND schemaname NOT IN ('pg_catalog', 'information_schema')";

pub(super) fn check(session: &mut Session<'_>, sql: &str) -> Result<()> {
    // The plan has views written out, without those of their columns that the query doesn't use.
    let plan = session.texts(&format!("EXPLAIN (VERBOSE, COSTS OFF) {sql}"))?.concat().join("\n");
    let plan = checked(&plan, "a view or function that it uses")?;

    // It shows only the name of a function, unless that is a simple one.
    let (mut calls, mut names, mut seen) = (words(&plan, is_call), Vec::new(), BTreeSet::new());
    let definitions = QueryText::read(DEFINITIONS, Dialect::Postgres)?;
    while !(calls.is_empty() && names.is_empty()) {
        let values = [("calls", &mut calls), ("names", &mut names)]
            .map(|(name, words)| (name.to_owned(), list_of(std::mem::take(words))));
        for row in session.texts(&Filled::new(&definitions, &values.into()).sql)? {
            if let [owner, body] = &row[..]
                && seen.insert(body.clone())
            {
                let body = checked(body, owner)?;
                calls.extend(words(&body, is_call));
                names.extend(words(&body, |word| !is_call(word)));
            }
        }
    }
    Ok(())
}

fn checked(written: &str, owner: &str) -> Result<QueryText> {
    let text = QueryText::read(written, Dialect::Postgres).and_then(|text| {
        text.check_repeatable(&Values::new())?;
        Ok(text)
    });
    text.map_err(|error| error.context(format!("in {owner}")))
}

fn is_call(word: Cursor<'_>) -> bool {
    *word.next().token() == Token::LParen
}

/// Each as written, in case it was quoted, and as PostgreSQL folds it.
fn words(text: &QueryText, is_wanted: impl Fn(Cursor<'_>) -> bool) -> Vec<String> {
    let wanted = text.cursors().filter(|word| is_wanted(*word)).filter_map(Cursor::word);
    let spellings: BTreeSet<_> =
        wanted.flat_map(|word| [word.to_owned(), word.to_lowercase()]).collect();
    spellings.into_iter().collect()
}

/// With an empty name, since `IN` takes no empty list.
fn list_of(words: Vec<String>) -> Column {
    let mut list = Column::new(Type::StringList);
    let items = words.iter().map(String::as_str).chain([""]);
    let Ok(()) = list.push_list(|to| {
        items.for_each(|word| to.push(Value::String(word)));
        Ok::<_, Infallible>(())
    });
    list
}
