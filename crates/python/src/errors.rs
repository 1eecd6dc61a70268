//! The library's errors as the exceptions of `skewless._errors`.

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
        Kind::Compute | Kind::Timeout => "ComputeError",
        Kind::Unavailable | Kind::Conflict => "StoreError",
        Kind::Bundle => "BundleError",
        Kind::Io => "FileError",
        _ => "SkewlessError",
    };
    Python::attach(|py| match class(py, name) {
        Ok(class) => PyErr::from_type(class, error.to_string()),
        Err(failure) => failure,
    })
}

pub(crate) fn class<'py>(py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyType>> {
    Ok(py.import("skewless._errors")?.getattr(name)?.cast_into()?)
}
