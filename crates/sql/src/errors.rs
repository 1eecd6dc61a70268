//! DataFusion's errors as ours.

use std::error::Error as _;

use datafusion::common::SchemaError;
use datafusion::error::DataFusionError;
use skewless_core::{Error, Kind};

pub(crate) fn from_datafusion(error: DataFusionError) -> Error {
    let mut causes = std::iter::successors(error.source(), |&cause| cause.source());
    match causes.find_map(|cause| cause.downcast_ref::<Error>()) {
        Some(own) => own.clone(),
        None => reword(error.find_root()).caused_by(error),
    }
}

fn reword(root: &DataFusionError) -> Error {
    match root {
        DataFusionError::SQL(cause, _) => {
            Error::definition(format!("the SQL can't be read: {cause}"))
        }
        DataFusionError::ResourcesExhausted(cause) => Error::new(
            Kind::TooLarge,
            format!("the query needs more memory than it may take: {cause}"),
        )
        .hint("raise --memory"),
        // Only its text tells this case from others, and that is a dump of the subquery's plan.
        DataFusionError::NotImplemented(cause)
            if cause.starts_with("Physical plan does not support")
                && cause.contains("<subquery>") =>
        {
            unsupported_subquery()
        }
        root @ (DataFusionError::Plan(_)
        | DataFusionError::SchemaError(..)
        | DataFusionError::NotImplemented(_)) => Error::definition(in_our_terms(&root.message())),
        root => Error::compute(root.message()),
    }
}

/// The planner's text, without its list of every signature that it tried, and with our types' names.
fn in_our_terms(message: &str) -> String {
    const TYPES: [(&str, &str); 6] = [
        ("LargeUtf8", "string"),
        ("Utf8View", "string"),
        ("Utf8", "string"),
        ("Int64", "int"),
        ("Float64", "float"),
        ("Boolean", "bool"),
    ];
    let call = message.split_once("No function matches the given name and argument types '");
    let call = call.and_then(|(_, rest)| rest.split_once("'.")).map(|(call, _)| call);
    let message = match call.and_then(|call| call.split_once('(')) {
        Some((function, types)) => format!("`{function}` can't take ({types}"),
        None => message.to_owned(),
    };
    let message = message.replace("Timestamp(µs, \"UTC\")", "timestamp");
    let words = message.split_inclusive(|c: char| !c.is_alphanumeric() && c != '_').map(|piece| {
        let word = piece.trim_end_matches(|c: char| !c.is_alphanumeric() && c != '_');
        let ours = TYPES.iter().find(|(theirs, _)| *theirs == word).map_or(word, |(_, ours)| ours);
        [ours, &piece[word.len()..]].concat()
    });
    words.collect()
}

/// Whether a query failed for naming a column that doesn't exist.
pub fn is_unknown_column(error: &Error) -> bool {
    matches!(
        error.find_source().map(DataFusionError::find_root),
        Some(DataFusionError::SchemaError(cause, _))
            if matches!(**cause, SchemaError::FieldNotFound { .. })
    )
}

pub(crate) fn unsupported_subquery() -> Error {
    Error::definition("a subquery has a form, or stands in a place, that can't be run").hint(
        "compute it in a WITH clause and LEFT JOIN that; where nothing matches, its count is then null, not 0",
    )
}

pub(crate) fn to_datafusion(error: Error) -> DataFusionError {
    DataFusionError::External(Box::new(error))
}
