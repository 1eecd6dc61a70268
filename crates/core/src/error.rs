//! The one error type. A message names what failed, where, and what to do.

use std::fmt;
use std::path::Path;

pub type Result<T, E = Error> = std::result::Result<T, E>;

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
    /// The input is well formed but has no result: a transform failed, or a time is out of range.
    Compute,
    /// A transform ran past its time limit.
    Timeout,
    /// A quick attempt ran out of its budget, and should be run where it may take longer.
    OverBudget,
    /// The online store can't answer.
    Unavailable,
    /// Another writer got in first: a compare-and-swap was lost.
    Conflict,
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

#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: Kind,
    message: String,
    origin: Option<String>,
    row: Option<usize>,
    location: Option<Location>,
    hint: Option<String>,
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
            location: None,
            hint: None,
        }))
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

    /// "can't `verb` `path`: `cause`".
    pub fn io(verb: &str, path: &Path, cause: impl fmt::Display) -> Error {
        Error::new(Kind::Io, format!("can't {verb} {}: {cause}", path.display()))
    }

    /// Says what to do about it.
    pub fn hint(mut self, hint: impl Into<String>) -> Error {
        self.0.hint = Some(hint.into());
        self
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

impl std::error::Error for Error {}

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
