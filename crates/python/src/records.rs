//! Dicts as rows: each Python value goes through the library's one conversion.

use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};
use skewless::{Batch, Column, Error, Field, Type, Value};
use skewless_core::convert::{Dialect, push_duration};
use skewless_core::names::{Binding, Names, spells};

use crate::errors::raise;

/// Reads dicts for one list of fields.
pub(crate) struct Records {
    names: Names,
    keys: Vec<Py<PyString>>,
}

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
        let key = |field: &Field| PyString::intern(py, field.heading()).unbind();
        Records { names: Names::new(fields), keys: fields.iter().map(key).collect() }
    }

    /// Adds one row. After an error, clear the batch before reusing it.
    pub fn push(&self, row: &Bound<'_, PyDict>, batch: &mut Batch) -> PyResult<()> {
        let (number, fields, row) = (batch.rows, self.names.fields(), &self.flat(row)?);
        let refuse = |error: Error| raise(error.in_row(number).within("rows"));
        let mut exact = 0;
        for ((key, field), column) in self.keys.iter().zip(fields).zip(&mut batch.columns) {
            if let Some(value) = row.get_item(key.bind(row.py()))? {
                push_field(field, column, &value, ("rows", number))?;
                exact += 1;
            }
        }
        // Other keys are looked at only if there are some, and a field is still absent.
        let has_others = exact < fields.len() && exact < row.len();
        let binding = (has_others && self.resembles_absent(row, batch)).then(|| self.bind(row));
        let columns = fields.iter().zip(&mut batch.columns).enumerate();
        for (index, (field, column)) in columns.filter(|(_, (_, column))| column.len() == number) {
            let value = binding.as_ref().map_or(Ok(None), |binding| binding.get(index, "field"));
            match value.map_err(refuse)? {
                Some(value) => push_field(field, column, &value, ("rows", number))?,
                None if field.optional => column.push_null(),
                None => {
                    let error = Error::input(format!("the field `{}` is missing", field.heading()));
                    return Err(refuse(error.hint("give None if it has no value")));
                }
            }
        }
        batch.rows += 1;
        Ok(())
    }

    /// The row, with each dict that holds a field replaced by its items, under their paths.
    #[inline]
    pub fn flat<'py>(&self, row: &Bound<'py, PyDict>) -> PyResult<Bound<'py, PyDict>> {
        let mut flat = row.clone();
        // A parent comes before those inside it.
        for (index, parent) in self.names.parents().iter().enumerate() {
            let is_parent = |(key, value): &(Bound<'py, PyAny>, Bound<'py, PyAny>)| {
                (value.is_none() || value.is_instance_of::<PyDict>())
                    && text(key)
                        .is_some_and(|key| spells(key, parent) && !self.names.is_heading(key))
            };
            let Some((key, value)) = flat.iter().find(is_parent) else { continue };
            flat = flat.copy()?;
            flat.del_item(key)?;
            for (key, item) in value.cast::<PyDict>().into_iter().flatten() {
                flat.set_item(format!("{parent}.{key}"), item)?;
            }
            for field in self.names.inside(index).filter(|_| value.is_none()) {
                if !flat.contains(&self.keys[field])? {
                    flat.set_item(&self.keys[field], &value)?;
                }
            }
        }
        Ok(flat)
    }

    /// A field's values, from the [flat](Records::flat) rows that have it.
    pub fn values<'py>(
        &self,
        rows: &[Bound<'py, PyDict>],
        field: usize,
    ) -> impl Iterator<Item = PyResult<Bound<'py, PyAny>>> {
        let value = move |(number, row): (usize, &Bound<'py, PyDict>)| {
            if let Some(value) = row.get_item(self.keys[field].bind(row.py()))? {
                return Ok(Some(value));
            }
            let loose = self.bind(row).get(field, "field");
            loose.map_err(|error| raise(error.in_row(number).within("rows")))
        };
        rows.iter().enumerate().map(value).filter_map(Result::transpose)
    }

    /// Whether any key of the row in hand resembles a field that it lacks.
    fn resembles_absent(&self, row: &Bound<'_, PyDict>, batch: &Batch) -> bool {
        let lacks = |field: &usize| batch.columns[*field].len() == batch.rows;
        let absent: Vec<_> = (0..self.keys.len()).filter(lacks).collect();
        row.iter().any(|(key, _)| {
            text(&key).is_some_and(|name| self.names.resembles_any(name, absent.iter().copied()))
        })
    }

    fn bind<'py>(&self, row: &Bound<'py, PyDict>) -> Binding<'_, Bound<'py, PyAny>> {
        let mut binding = self.names.binding();
        for (key, value) in row {
            if let Some(name) = text(&key) {
                binding.add(name, value);
            }
        }
        binding
    }
}

fn text<'a>(key: &'a Bound<'_, PyAny>) -> Option<&'a str> {
    key.cast::<PyString>().ok()?.to_str().ok()
}

/// Converts a frame's column of objects, each by its own class.
pub(crate) fn column_of(values: &[Bound<'_, PyAny>], field: &Field) -> PyResult<Column> {
    let mut column = Column::new(field.ty);
    for (row, value) in values.iter().enumerate() {
        push_field(field, &mut column, value, ("frame", row))?;
    }
    Ok(column)
}

#[inline]
fn push_field(
    field: &Field,
    column: &mut Column,
    value: &Bound<'_, PyAny>,
    (origin, row): (&str, usize),
) -> PyResult<()> {
    push(column, value, Dialect::of(field)).map_err(|failure| match failure {
        Failure::Refused(error) => {
            raise(error.context(format!("column `{}`", field.name)).in_row(row).within(origin))
        }
        Failure::Raised(error) => error,
    })
}

#[inline]
fn push(column: &mut Column, value: &Bound<'_, PyAny>, dialect: Dialect) -> Result<(), Failure> {
    if let Ok(number) = value.cast_exact::<PyFloat>() {
        dialect.push_value(column, Value::Float(number.value()))?;
    } else if let Ok(truth) = value.cast::<PyBool>() {
        dialect.push_value(column, Value::Bool(truth.is_true()))?;
    } else if value.is_exact_instance_of::<PyInt>() {
        match value.extract() {
            Ok(number) => dialect.push_value(column, Value::Int(number))?,
            Err(_) => dialect.push_digits(column, value.str()?.to_str()?)?,
        }
    } else if let Ok(text) = value.cast::<PyString>() {
        let text = text.to_str().map_err(|_| Error::input("the text isn't valid Unicode"))?;
        dialect.push_text(column, text)?;
    } else if value.is_none() {
        column.push_null();
    } else {
        return push_other(column, value, dialect);
    }
    Ok(())
}

/// Lists, times, decimals, and the scalars of NumPy and pandas, none of which is imported for this.
fn push_other(
    column: &mut Column,
    value: &Bound<'_, PyAny>,
    dialect: Dialect,
) -> Result<(), Failure> {
    let (py, ty, class) = (value.py(), column.ty(), value.get_type().name()?);
    let refusal = || Error::input(format!("a Python `{class}` is not {}", ty.a()));
    let is_list = value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>();
    let simpler = match class.to_str()? {
        _ if is_list && ty.item().is_some() => {
            return column.push_list(|items| {
                value.try_iter()?.try_for_each(|item| push(items, &item?, Dialect::PLAIN))
            });
        }
        _ if is_list => {
            return Err(refusal()
                .hint("a dict is one row: give several as a list of dicts")
                .into());
        }
        "NAType" | "NaTType" => py.None().into_bound(py),
        "datetime64" | "timedelta64" if value.str()? == "NaT" => py.None().into_bound(py),
        "datetime64" if ty == Type::Timestamp => value.str()?.into_any(),
        "datetime64" => return Err(refusal().into()),
        "timedelta" | "Timedelta" | "timedelta64" => {
            return Ok(push_duration(column, nanos(value)?.ok_or_else(refusal)?)?);
        }
        "UUID" if ty == Type::String => value.str()?.into_any(),
        "float32" | "float16" => {
            dialect.check_takes_short_floats()?;
            value.call_method0("item")?
        }
        "Decimal" => return Ok(dialect.push_digits(column, value.str()?.to_str()?)?),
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
    push(column, &simpler, dialect)
}

/// A duration's length, unless it is in months or years, or has no unit.
fn nanos(duration: &Bound<'_, PyAny>) -> PyResult<Option<i128>> {
    if let Some(dtype) = duration.getattr_opt("dtype")? {
        // NumPy gives a `timedelta` wherever one can hold it, and otherwise the bare count.
        let plain = duration.call_method0("item")?;
        return match plain.extract::<i64>() {
            Ok(count) => Ok((dtype.str()? == "timedelta64[ns]").then_some(count.into())),
            Err(_) => nanos(&plain),
        };
    }
    let part = |name: &str| -> PyResult<i128> {
        Ok(duration.getattr_opt(name)?.map_or(Ok(0), |part| part.extract::<i64>())?.into())
    };
    let seconds = part("days")? * 86_400 + part("seconds")?;
    Ok(Some((seconds * 1_000_000 + part("microseconds")?) * 1000 + part("nanoseconds")?))
}

/// For a column with no declared type: the narrowest that holds all its values. Text stays text.
pub(crate) fn natural_type(values: &[Bound<'_, PyAny>]) -> Type {
    let holds_all = |ty: &Type| {
        let mut column = Column::new(*ty);
        values.iter().all(|value| push(&mut column, value, Dialect::PLAIN).is_ok())
    };
    let has_text = values.iter().any(|value| value.is_instance_of::<PyString>());
    let mut types =
        Type::NARROWEST_FIRST.into_iter().filter(|ty| !has_text && !ty.varies_in_size());
    types.find(holds_all).unwrap_or(Type::String)
}
