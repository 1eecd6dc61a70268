//! Why a request has no answer.

use std::time::Duration;

use skewless_core::{Error, Kind};

use crate::monitor::Cause;

pub enum Refusal {
    /// Too many large or slow requests are in progress.
    Overloaded,
    /// It took longer than this, with its wait in a queue.
    Overdue(Duration),
    Failed(Error),
}

impl Refusal {
    #[cold]
    pub(super) fn cause(&self) -> Cause {
        let (why, is_callers) = match self {
            Refusal::Overloaded => {
                ("too many large or slow requests were in progress".into(), false)
            }
            Refusal::Overdue(limit) => (format!("a request took longer than {limit:?}"), false),
            Refusal::Failed(error) => match (error.kind(), error.field()) {
                (Kind::Input, Some(field)) => {
                    (format!("a request's `{field}` was wrong or missing"), true)
                }
                (Kind::Input | Kind::Unsupported, _) => {
                    ("a request was malformed or refused".into(), true)
                }
                (Kind::TooLarge, _) => ("a request was too large".into(), true),
                (Kind::Compute | Kind::Transform, _) => {
                    ("a request's values failed a check or a computation".into(), true)
                }
                _ => (error.to_string(), false),
            },
        };
        Cause { why, is_callers }
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Refusal {
        Refusal::Failed(error)
    }
}
