//! Numbers with named columns, as they go in and out of a model.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array};
use ndarray::{Array2, ArrayView1};
use skewless_core::format::count;
use skewless_core::{Error, Result, Type};

use crate::bind::absent;
use crate::rows::CALLED;
use crate::{Rows, Schema, arrow_field, record_batch};

/// An [`ndarray`] array of rows, with a name for each column. NaN stands for null.
///
/// It converts to [`Rows`], where its columns bind to a model's request by name.
#[derive(Clone, Debug)]
pub struct Matrix {
    names: Vec<String>,
    values: Array2<f64>,
}

impl Matrix {
    /// What errors call a matrix.
    pub const NAME: &str = "matrix";

    /// It fails unless each column has a name of its own.
    pub fn new(
        names: impl IntoIterator<Item = impl Into<String>>,
        values: Array2<f64>,
    ) -> Result<Matrix> {
        let names: Vec<_> = names.into_iter().map(Into::into).collect();
        if names.len() != values.ncols() {
            let (columns, names) = (count(values.ncols(), "column"), count(names.len(), "name"));
            return Err(Error::input(format!("the matrix has {columns}, but {names}")));
        }
        let mut seen = HashSet::new();
        if let Some(name) = names.iter().find(|name| !seen.insert(*name)) {
            return Err(Error::input(format!("the matrix has two columns called `{name}`")));
        }
        Ok(Matrix { names, values })
    }

    /// `values` holds a row after another.
    #[doc(hidden)]
    pub fn of_rows(names: Vec<String>, values: Vec<f64>) -> Matrix {
        Matrix { values: in_rows(values, names.len()), names }
    }

    /// The columns' names, in order.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The numbers.
    pub fn values(&self) -> &Array2<f64> {
        &self.values
    }

    /// The same, to keep.
    pub fn into_values(self) -> Array2<f64> {
        self.values
    }

    /// The column of this name.
    pub fn column(&self, name: &str) -> Result<ArrayView1<'_, f64>> {
        let at = self.names.iter().position(|own| own == name);
        let names = || self.names.iter().map(String::as_str).collect::<Vec<_>>();
        Ok(self.values.column(at.ok_or_else(|| absent(name, &names()).within(Matrix::NAME))?))
    }
}

impl From<&Matrix> for Rows {
    fn from(Matrix { names, values }: &Matrix) -> Rows {
        let fields: Vec<_> = names.iter().map(|name| arrow_field(name, Type::Float)).collect();
        let column = |numbers: ArrayView1<'_, f64>| -> ArrayRef {
            Arc::new(Float64Array::from_iter(numbers.iter().map(|x| (!x.is_nan()).then_some(*x))))
        };
        let columns = values.columns().into_iter().map(column).collect();
        let schema = Schema::new_with_metadata(
            fields,
            [(CALLED.to_owned(), Matrix::NAME.to_owned())].into_iter().collect::<HashMap<_, _>>(),
        );
        let frame = record_batch(&Arc::new(schema), columns, values.nrows());
        frame.expect("each column is of floats, and has every row").into()
    }
}

impl From<Matrix> for Rows {
    fn from(matrix: Matrix) -> Rows {
        Rows::from(&matrix)
    }
}

/// `values` holds a row after another.
pub fn in_rows(values: Vec<f64>, columns: usize) -> Array2<f64> {
    let shape = (values.len() / columns.max(1), columns);
    Array2::from_shape_vec(shape, values).expect("it holds whole rows")
}
