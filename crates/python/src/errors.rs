//! The library's errors as the exceptions of `skewless._errors`.

use std::io;
use std::path::Path;

use pyo3::prelude::*;
use pyo3::types::PyType;
use skewless::{Error, Kind};

/// `?` for the library's results.
pub(crate) trait OrRaise<T> {
    fn or_raise(self) -> PyResult<T>;
}

impl<T> OrRaise<T> for skewless::Result<T> {
    fn or_raise(self) -> PyResult<T> {
        self.map_err(raise)
    }
}

#[cold]
pub(crate) fn raise(error: Error) -> PyErr {
    let name = match error.kind() {
        Kind::Definition => "DefinitionError",
        Kind::Input | Kind::TooLarge | Kind::Unsupported => "InputError",
        Kind::NotFound => "NotFoundError",
        Kind::Compute | Kind::Transform | Kind::Timeout | Kind::Gate | Kind::Cancelled => {
            "ComputeError"
        }
        Kind::Unavailable | Kind::Conflict => "StoreError",
        Kind::NotYetOnline => "NotYetOnlineError",
        Kind::InDoubt => "InDoubtError",
        Kind::Bundle => "BundleError",
        Kind::Io => "FileError",
        _ => "SkewlessError",
    };
    Python::attach(|py| {
        exception(py, name, &error).map_or_else(|failure| failure, PyErr::from_value)
    })
}

fn exception<'py>(py: Python<'py>, name: &str, error: &Error) -> PyResult<Bound<'py, PyAny>> {
    let exception = class(py, name)?.call1((error.to_string(),))?;
    if error.kind() == Kind::Io {
        exception.setattr("filename", error.path().map(Path::as_os_str))?;
        if let Some(errno) = error.find_source().and_then(errno) {
            exception.setattr("errno", errno)?;
            exception.setattr("strerror", py.import("os")?.call_method1("strerror", (errno,))?)?;
        }
    }
    Ok(exception)
}

/// A glob with no match, or a missing object, has no number from the system.
fn errno(cause: &io::Error) -> Option<i32> {
    const ENOENT: i32 = 2;
    cause.raw_os_error().or((cause.kind() == io::ErrorKind::NotFound).then_some(ENOENT))
}

pub(crate) fn class<'py>(py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyType>> {
    Ok(py.import("skewless._errors")?.getattr(name)?.cast_into()?)
}
