//! The JSON parser's numbers and errors, in the forms that conversion needs.

use jiter::{Jiter, JiterError, Peek};

use crate::{Error, Kind, Result};

#[inline]
pub(super) fn digits<'j>(json: &'j mut Jiter<'_>, peek: Peek) -> Result<&'j str> {
    let digits = json.known_number_bytes(peek).map_err(json_error)?;
    str::from_utf8(digits).map_err(|error| Error::wrap(Kind::Input, error))
}

#[cold]
pub fn json_error(error: JiterError) -> Error {
    Error::input(format!("invalid JSON: {} at byte {}", error.error_type, error.index))
        .caused_by(error)
}
