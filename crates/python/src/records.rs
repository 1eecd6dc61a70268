//! Dicts as rows: each Python value goes through the library's one conversion.

use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};
use skewless::{Batch, Column, Error, Field, Type, Value};
use skewless_core::convert::{check_not_bare_date, push_digits, push_text, push_value};

use crate::errors::raise;

/// Reads dicts for one list of fields.
pub(crate) struct Records(Vec<(Py<PyString>, Field)>);

enum Failure {
    Refused(Error),
    Raised(PyErr),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Failure {
        Failure::Refused(error)
    }
}

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Failure {
        Failure::Raised(error)
    }
}

impl Records {
    pub fn new(py: Python<'_>, fields: &[Field]) -> Records {
        let keyed = |field: &Field| (PyString::intern(py, &field.name).unbind(), field.clone());
        Records(fields.iter().map(keyed).collect())
    }

    /// Adds one row. After an error, clear the batch before reusing it.
    pub fn push(&self, row: &Bound<'_, PyDict>, batch: &mut Batch) -> PyResult<()> {
        let number = batch.rows;
        let refuse = |error: Error| raise(error.in_row(number).within("rows"));
        for ((key, field), column) in self.0.iter().zip(&mut batch.columns) {
            let pushed = match row.get_item(key.bind(row.py()))? {
                Some(value) => push(column, &value, field.takes_bare_dates),
                None if field.optional => {
                    column.push_null();
                    Ok(())
                }
                None => {
                    let error = Error::input(format!("the field `{}` is missing", field.name));
                    return Err(refuse(error.hint("give None if it has no value")));
                }
            };
            pushed.map_err(|failure| match failure {
                Failure::Refused(error) => {
                    refuse(error.context(format!("column `{}`", field.name)))
                }
                Failure::Raised(error) => error,
            })?;
        }
        batch.rows += 1;
        Ok(())
    }
}

#[inline]
fn push(column: &mut Column, value: &Bound<'_, PyAny>, takes_dates: bool) -> Result<(), Failure> {
    if let Ok(number) = value.cast_exact::<PyFloat>() {
        push_value(column, Value::Float(number.value()))?;
    } else if let Ok(truth) = value.cast::<PyBool>() {
        push_value(column, Value::Bool(truth.is_true()))?;
    } else if value.is_exact_instance_of::<PyInt>() {
        match value.extract() {
            Ok(number) => push_value(column, Value::Int(number))?,
            Err(_) => push_digits(column, value.str()?.to_str()?)?,
        }
    } else if let Ok(text) = value.cast::<PyString>() {
        let text = text.to_str().map_err(|_| Error::input("the text isn't valid Unicode"))?;
        push_text(column, text)?;
        if !takes_dates {
            check_not_bare_date(column, text)?;
        }
    } else if value.is_none() {
        column.push_null();
    } else {
        return push_other(column, value, takes_dates);
    }
    Ok(())
}

/// Lists, times, decimals, and the scalars of NumPy and pandas, none of which is imported for this.
fn push_other(
    column: &mut Column,
    value: &Bound<'_, PyAny>,
    takes_dates: bool,
) -> Result<(), Failure> {
    let (py, ty, class) = (value.py(), column.ty(), value.get_type().name()?);
    let refusal = || Error::input(format!("a Python `{class}` is not {}", ty.a()));
    let is_list = value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>();
    let simpler = match class.to_str()? {
        _ if is_list && ty.item().is_some() => {
            return column.push_list(|items| {
                value.try_iter()?.try_for_each(|item| push(items, &item?, true))
            });
        }
        _ if is_list => {
            return Err(refusal()
                .hint("a dict is one row: give several as a list of dicts")
                .into());
        }
        "NAType" | "NaTType" => py.None().into_bound(py),
        "datetime64" if value.str()? == "NaT" => py.None().into_bound(py),
        "datetime64" if ty == Type::Timestamp => value.str()?.into_any(),
        "datetime64" | "timedelta64" => return Err(refusal().into()),
        "Decimal" => return Ok(push_digits(column, value.str()?.to_str()?)?),
        _ if value.is_instance_of::<PyInt>() => py.get_type::<PyInt>().call1((value,))?,
        "longdouble" => py.get_type::<PyFloat>().call1((value,))?,
        _ if value.is_instance_of::<PyFloat>() => py.get_type::<PyFloat>().call1((value,))?,
        _ if ty == Type::Timestamp && value.hasattr("isoformat")? => {
            value.call_method0("isoformat")?
        }
        _ if value.hasattr("tolist")? => value.call_method0("tolist")?,
        _ => return Err(refusal().into()),
    };
    if simpler.get_type().is(value.get_type()) {
        return Err(refusal().into());
    }
    push(column, &simpler, takes_dates)
}

/// For a column with no declared type: the narrowest that holds all its values. Text stays text.
pub(crate) fn natural_type(values: &[Bound<'_, PyAny>]) -> Type {
    let holds_all = |ty: &Type| {
        let mut column = Column::new(*ty);
        values.iter().all(|value| push(&mut column, value, true).is_ok())
    };
    let has_text = values.iter().any(|value| value.is_instance_of::<PyString>());
    let types = [Type::Int, Type::Float, Type::Bool, Type::Timestamp];
    types.into_iter().filter(|_| !has_text).find(holds_all).unwrap_or(Type::String)
}
