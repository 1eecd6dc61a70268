//! A program's own transforms, and the standard functions as Python calls them.

use std::sync::Arc;

use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use skewless::internal::registry::compile_python;
use skewless::{Column, Error, Field, Result, Value};
use skewless_core::Signature;
use skewless_wasm::{
    Instance, Module, Reference, SourceFile, TIME_LIMIT, default_cache, standard_modules,
};

use crate::errors::OrRaise;
use crate::records::column_of;

/// A time is its microseconds.
fn object_of<'py>(py: Python<'py>, value: Value<'_>) -> PyResult<Bound<'py, PyAny>> {
    match value {
        Value::Null => py.None().into_bound_py_any(py),
        Value::Bool(truth) => truth.into_bound_py_any(py),
        Value::Int(number) | Value::Timestamp(number) => number.into_bound_py_any(py),
        Value::Float(number) => number.into_bound_py_any(py),
        Value::String(text) => text.into_bound_py_any(py),
        Value::List(items) => items
            .iter()
            .map(|it| object_of(py, it))
            .collect::<PyResult<Vec<_>>>()?
            .into_bound_py_any(py),
    }
}

fn types(signature: &Signature) -> Vec<String> {
    signature.parameters.iter().map(|it| it.ty.to_string()).collect()
}

/// Each file is a path and its text. `difference` says how a result differs from CPython's, if it does.
pub(crate) fn modules(files: Vec<(String, String)>, difference: Py<PyAny>) -> Result<Vec<Module>> {
    let reference: Reference = Arc::new(move |signature, arguments, result| {
        let found = Python::attach(|py| {
            let arguments =
                arguments.iter().map(|it| object_of(py, *it)).collect::<PyResult<Vec<_>>>()?;
            let called = (&signature.name, types(signature), arguments, object_of(py, result)?);
            difference.bind(py).call1(called)?.extract::<Option<String>>()
        });
        found.unwrap_or_else(|error| Some(error.to_string())).map_or(Ok(()), |how| {
            Err(Error::definition(format!("transform `{}` differs from CPython: {how}", signature.name))
                .hint("it must depend only on its arguments and constants, and not on the last bits of a float"))
        })
    });
    let files = Vec::from_iter(files.into_iter().map(|(path, text)| SourceFile { path, text }));
    Ok(compile_python(&files)?.into_iter().map(|it| it.with_reference(reference.clone())).collect())
}

fn standard() -> impl Iterator<Item = (&'static Module, usize, &'static Signature)> {
    standard_modules().iter().flat_map(|module| {
        module.functions().iter().enumerate().map(move |(at, it)| (module, at, it))
    })
}

/// Each one's name, its parameters' types and its result's.
#[pyfunction]
pub(crate) fn standard_functions() -> Vec<(String, Vec<String>, String)> {
    standard().map(|(.., it)| (it.name.clone(), types(it), it.returns.to_string())).collect()
}

/// Calls one of those, by its place.
#[pyfunction]
pub(crate) fn call_standard<'py>(
    py: Python<'py>,
    place: usize,
    arguments: Vec<Bound<'py, PyAny>>,
) -> PyResult<Bound<'py, PyAny>> {
    let (module, function, signature) =
        standard().nth(place).ok_or_else(|| PyValueError::new_err("no such function"))?;
    let columns = signature
        .parameters
        .iter()
        .zip(arguments)
        .map(|(it, value)| column_of(&[value], &Field::new(&it.name, it.ty)));
    let (columns, mut result) =
        (columns.collect::<PyResult<Vec<_>>>()?, Column::new(signature.returns));
    let mut instance = Instance::new(&module.compile(default_cache().as_deref()).or_raise()?);
    let called = instance.call(function, columns.iter(), 1, &mut result, TIME_LIMIT);
    called.map_err(|error| PyValueError::new_err(error.bare().to_string()))?;
    object_of(py, result.get(0))
}
