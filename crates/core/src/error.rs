//! The one error type. A message names what failed, where, and what to do.
//!
//! Code tells errors apart by their [`Kind`] or the type of their source, never by our own text.

use std::error::Error as StdError;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Another library's error, or plain text.
pub type AnyError = Box<dyn StdError + Send + Sync>;

/// Whose mistake an error is. The server and other fronts map this to their own statuses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// The project's definitions or one of its WASM modules is wrong.
    Definition,
    /// A file or a request is wrong.
    Input,
    /// No model, table or function has this name.
    NotFound,
    /// The input is past a stated limit.
    TooLarge,
    /// The input is in a format that isn't read.
    Unsupported,
    /// The input is well formed but has no result: a sum overflows, or a time is out of range.
    Compute,
    /// A transform returned an error, panicked or ran out of memory.
    Transform,
    /// A fit failed a gate, or can't be compared with the bundle that a gate names.
    Gate,
    /// The caller asked for the step to stop.
    Cancelled,
    /// A transform ran past its time limit.
    Timeout,
    /// An attempt ran out of its budget of time or memory, and should be run where it has more.
    OverBudget,
    /// The online store can't answer.
    Unavailable,
    /// Another writer got in first: a compare-and-swap was lost.
    Conflict,
    /// A push is in the history, and will be online once the store takes it. Don't send it again.
    NotYetOnline,
    /// A push may or may not have been kept. With an idempotency key, it is safe to send again.
    InDoubt,
    /// A bundle or a booster is damaged, or from a newer release.
    Bundle,
    /// The operating system refused.
    Io,
    /// A bug in Skewless.
    Internal,
}

/// A place in a definitions file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    pub file: String,
    pub line: usize,
    pub column: usize,
    /// The whole line, as written.
    pub text: String,
}

impl Location {
    /// Moves along the line to `word`, if it is there.
    pub fn narrowed_to(mut self, word: &str) -> Location {
        let rest: String = self.text.chars().skip(self.column - 1).collect();
        self.column += rest.find(word).map_or(0, |at| rest[..at].chars().count());
        self
    }
}

/// What failed, where, and what to do about it.
///
/// Its text is complete, and already says what its [`source`](StdError::source) does. Print the
/// error alone, and use the source to inspect the cause, such as an [`std::io::Error`]'s kind.
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: Kind,
    message: String,
    origin: Option<String>,
    row: Option<usize>,
    field: Option<String>,
    path: Option<PathBuf>,
    location: Option<Location>,
    hint: Option<String>,
    source: Option<Arc<dyn StdError + Send + Sync>>,
}

impl Error {
    #[cold]
    pub fn new(kind: Kind, message: impl Into<String>) -> Error {
        let message = message.into();
        Error(Box::new(Details {
            kind,
            message,
            origin: None,
            row: None,
            field: None,
            path: None,
            location: None,
            hint: None,
            source: None,
        }))
    }

    /// An error whose message is the text of `cause`, and whose source is `cause`.
    #[cold]
    pub fn wrap(kind: Kind, cause: impl Into<AnyError>) -> Error {
        let cause = cause.into();
        Error::new(kind, cause.to_string()).caused_by(cause)
    }

    pub fn definition(message: impl Into<String>) -> Error {
        Error::new(Kind::Definition, message)
    }

    pub fn input(message: impl Into<String>) -> Error {
        Error::new(Kind::Input, message)
    }

    pub fn compute(message: impl Into<String>) -> Error {
        Error::new(Kind::Compute, message)
    }

    pub fn bundle(message: impl Into<String>) -> Error {
        Error::new(Kind::Bundle, message)
    }

    /// "can't `verb` `path`: `cause`", with `cause` as its source.
    pub fn io(verb: &str, path: &Path, cause: impl Into<AnyError>) -> Error {
        let mut error = Error::wrap(Kind::Io, cause);
        error.0.path = Some(path.to_owned());
        error.context(format_args!("can't {verb} {}", path.display()))
    }

    /// Sets the source, and leaves the message as it is.
    ///
    /// Callers can print a source, so never give one that may quote a password, a token or a URL.
    pub fn caused_by(mut self, cause: impl Into<AnyError>) -> Error {
        self.0.source = Some(cause.into().into());
        self
    }

    /// Says what to do about it.
    pub fn hint(mut self, hint: impl Into<String>) -> Error {
        self.0.hint = Some(hint.into());
        self
    }

    /// Adds a hint after any that it has.
    pub fn and_hint(mut self, hint: impl Into<String>) -> Error {
        let earlier = self.0.hint.take().map(|earlier| earlier + "\nhint: ");
        self.hint(earlier.unwrap_or_default() + &hint.into())
    }

    /// Hints at the known name nearest to a misspelt one, if any is near.
    pub fn suggest<'a>(self, name: &str, known: impl IntoIterator<Item = &'a str>) -> Error {
        match nearest(name, known) {
            Some(near) => self.hint(format!("did you mean `{near}`?")),
            None => self,
        }
    }

    /// Points at a definition, unless the error already points at a more exact place.
    pub fn at(mut self, location: Option<Location>) -> Error {
        self.0.location = self.0.location.take().or(location);
        self
    }

    /// Names the row of the batch, counted from zero. Messages count from one.
    pub fn in_row(mut self, row: usize) -> Error {
        self.0.row = Some(row);
        self
    }

    /// Notes which field of a row is wrong, for a program to act on. The message must name it too.
    pub fn in_field(mut self, field: &str) -> Error {
        self.0.field = Some(field.to_owned());
        self
    }

    /// Renumbers the row, for a batch that was cut from a larger one.
    pub fn map_row(mut self, renumber: impl FnOnce(usize) -> usize) -> Error {
        if self.0.origin.is_none() {
            self.0.row = self.0.row.map(renumber);
        }
        self
    }

    /// Names the file or request that was being read, unless one is named already.
    pub fn within(mut self, origin: impl fmt::Display) -> Error {
        self.0.origin.get_or_insert_with(|| origin.to_string());
        self
    }

    /// Gives another name to the file that was being read, if one is named.
    pub fn renamed(mut self, origin: &str) -> Error {
        self.0.origin = self.0.origin.map(|_| origin.to_owned());
        self
    }

    /// Puts "`context`: " before the message.
    pub fn context(mut self, context: impl fmt::Display) -> Error {
        self.0.message = format!("{context}: {}", self.0.message);
        self
    }

    pub fn with_kind(mut self, kind: Kind) -> Error {
        self.0.kind = kind;
        self
    }

    /// Drops the file, the row, the location and the hint, where they would mislead the reader.
    pub fn bare(mut self) -> Error {
        (self.0.origin, self.0.row, self.0.location, self.0.hint) = (None, None, None, None);
        self
    }

    pub fn kind(&self) -> Kind {
        self.0.kind
    }

    /// What failed, without the place or the hint.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    pub fn row(&self) -> Option<usize> {
        self.0.row
    }

    pub fn field(&self) -> Option<&str> {
        self.0.field.as_deref()
    }

    /// The file that couldn't be read or written.
    pub fn path(&self) -> Option<&Path> {
        self.0.path.as_deref()
    }

    /// The first error of type `T` in the chain of sources.
    pub fn find_source<T: StdError + 'static>(&self) -> Option<&T> {
        std::iter::successors(self.source(), |&cause| cause.source())
            .find_map(|cause| cause.downcast_ref())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details { message, origin, row, location, hint, .. } = &*self.0;
        match (origin, row) {
            (Some(origin), Some(row)) => write!(f, "{origin}, row {}: ", row + 1)?,
            (Some(origin), None) => write!(f, "{origin}: ")?,
            (None, Some(row)) => write!(f, "row {}: ", row + 1)?,
            (None, None) => {}
        }
        f.write_str(message)?;
        if let Some(Location { file, line, column, text }) = location {
            write!(f, "\n  --> {file}:{line}:{column}\n   | {text}\n   | {:>column$}", "^")?;
        }
        hint.iter().try_for_each(|hint| write!(f, "\nhint: {hint}"))
    }
}

// `main` and `unwrap` print this form, so it is the readable one.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl StdError for Error {
    fn source(&self) -> Option<&(dyn StdError + 'static)> {
        Some(self.0.source.as_deref()?)
    }
}

/// The known name that `name` is most likely a misspelling of.
pub fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    const LONGEST_NAME: usize = 256;
    if name.len() > LONGEST_NAME {
        return None;
    }
    let name = name.to_lowercase();
    let likeness = |known: &str| {
        let known = known.to_lowercase();
        let edits = strsim::osa_distance(&name, &known);
        let near = edits <= name.len().max(known.len()) / 3
            || (name.len().min(known.len()) >= 3
                && (known.contains(&name) || name.contains(&known)));
        near.then_some(edits)
    };
    let near = known.into_iter().filter_map(|known| Some((likeness(known)?, known)));
    near.min_by_key(|(edits, _)| *edits).map(|(_, known)| known)
}

#[cfg(test)]
mod tests {
    use std::io;

    use super::*;

    fn refused() -> Error {
        Error::io("read", Path::new("a.csv"), io::Error::from(io::ErrorKind::PermissionDenied))
    }

    #[test]
    fn the_source_outlives_every_change_to_an_error() {
        let error = refused().context("table `t`").hint("ask").with_kind(Kind::Input).in_row(2);
        for error in [error.clone(), error.within("b.csv").bare()] {
            let source = error.source().unwrap().downcast_ref::<io::Error>().unwrap();
            assert_eq!(source.kind(), io::ErrorKind::PermissionDenied);
        }
    }

    #[test]
    fn the_cause_is_printed_once() {
        let printed = "can't read a.csv: permission denied";
        assert_eq!(format!("{0} | {0:?}", refused()), format!("{printed} | {printed}"));
    }

    #[test]
    fn a_bare_error_has_its_message_alone() {
        let error = Error::input("too long").within("a.csv").in_row(2).hint("cut it").bare();
        assert_eq!((error.kind(), error.to_string()), (Kind::Input, "too long".into()));
    }

    #[test]
    fn a_source_is_found_by_its_type_at_any_depth() {
        let error = Error::bundle("it is missing").caused_by(refused());
        assert_eq!(error.to_string(), "it is missing");
        let source = error.find_source::<io::Error>().unwrap();
        assert_eq!(source.kind(), io::ErrorKind::PermissionDenied);
        assert!(error.find_source::<fmt::Error>().is_none());
    }
}
