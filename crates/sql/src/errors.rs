//! DataFusion's errors as ours.

use datafusion::error::DataFusionError;
use skewless_core::{Error, Kind};

pub(crate) fn ours(error: DataFusionError) -> Error {
    match error.find_root() {
        DataFusionError::External(cause) if let Some(own) = cause.downcast_ref::<Error>() => {
            own.clone()
        }
        DataFusionError::SQL(cause, _) => {
            Error::definition(format!("the SQL can't be read: {cause}"))
        }
        DataFusionError::ResourcesExhausted(cause) => Error::new(
            Kind::TooLarge,
            format!("the query needs more memory than it may take: {cause}"),
        )
        .hint("raise --memory"),
        root @ (DataFusionError::Plan(_)
        | DataFusionError::SchemaError(..)
        | DataFusionError::NotImplemented(_)) => Error::definition(root.message()),
        root => Error::compute(root.message()),
    }
}

pub(crate) fn theirs(error: Error) -> DataFusionError {
    DataFusionError::External(Box::new(error))
}
