//! Why a request has no answer.

use std::time::Duration;

use skewless_core::Error;

pub enum Refusal {
    /// Too many large or slow requests are in progress.
    Overloaded,
    /// It took longer than this, with its wait in a queue.
    Overdue(Duration),
    Failed(Error),
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Refusal {
        Refusal::Failed(error)
    }
}
