//! The ways in which a call fails, and how they are put to the user.

use std::fmt;
use std::time::Duration;

use skewless_core::{Error, Kind};
use wasmtime::Trap;

use crate::limits::MEMORY_BYTES;

pub(crate) struct Failure {
    pub cause: Cause,
    pub row: usize,
}

#[derive(Debug)]
pub(crate) enum Cause {
    /// The function returned an error. This alone leaves the instance fit for more calls.
    Refused(String),
    /// The function left a message and trapped, as a panic does.
    Aborted(String),
    Trapped(Trap),
    Memory,
    Timeout(Duration),
    WildPointer,
    BadOffsets,
    BadCount(u32),
    InvalidUtf8,
    TimeOutOfRange,
    /// Wasmtime failed, not the guest's code.
    Engine(wasmtime::Error),
}

impl Cause {
    #[cold]
    pub fn in_row(self, row: usize) -> Failure {
        Failure { cause: self, row }
    }
}

/// What spoils a whole slice is blamed on its first row.
impl From<Cause> for Failure {
    fn from(cause: Cause) -> Failure {
        cause.in_row(0)
    }
}

/// The host's own limits stop a guest with a `Cause`, which comes back through wasmtime.
impl From<wasmtime::Error> for Cause {
    #[cold]
    fn from(error: wasmtime::Error) -> Cause {
        error
            .downcast()
            .or_else(|error| error.downcast().map(Cause::Trapped))
            .unwrap_or_else(Cause::Engine)
    }
}

impl Failure {
    #[cold]
    pub fn into_error(self, function: &str) -> Error {
        let kind = if let Cause::Timeout(_) = self.cause { Kind::Timeout } else { Kind::Transform };
        let error = Error::new(kind, format!("transform `{function}` {}", self.cause));
        match self.cause {
            Cause::Trapped(trap) => error.caused_by(trap),
            Cause::Engine(cause) => error.caused_by(cause),
            _ => error,
        }
        .in_row(self.row)
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Cause::Refused(message) if message.is_empty() => f.write_str("failed"),
            Cause::Refused(message) => write!(f, "failed: {message}"),
            // A guest leaves only text, and that of a Rust panic already says what happened.
            Cause::Aborted(message) if message.starts_with("panicked") => f.write_str(message),
            Cause::Aborted(message) => write!(f, "aborted: {message}"),
            Cause::Trapped(Trap::StackOverflow) => f.write_str("overflowed its stack"),
            Cause::Trapped(Trap::MemoryOutOfBounds) => {
                f.write_str("reached outside its memory, by a wild pointer or a stack overflow")
            }
            Cause::Trapped(trap) => write!(f, "stopped on a {trap}"),
            Cause::Memory => {
                write!(f, "ran out of memory (the limit is {} MiB)", MEMORY_BYTES >> 20)
            }
            Cause::Timeout(limit) => write!(f, "ran past its time limit of {limit:?}"),
            Cause::WildPointer => f.write_str("returned a wild pointer"),
            Cause::BadOffsets => f.write_str("returned offsets that fall, or a null with contents"),
            Cause::BadCount(rows) => write!(f, "returned {rows} rows, more than it was given"),
            Cause::InvalidUtf8 => f.write_str("returned a string that is invalid UTF-8"),
            Cause::TimeOutOfRange => {
                f.write_str("returned a timestamp outside the years 1 to 9999")
            }
            Cause::Engine(cause) => write!(f, "couldn't be run: {cause:#}"),
        }
    }
}

impl std::error::Error for Cause {}
