//! Labelled rows, and LightGBM's binned copy of them.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_int};
use std::ptr;

use lightgbm3_sys as sys;
use skewless_core::{Error, Kind, Result};

use crate::ffi::{COLUMN_MAJOR, FLOAT64, Library, c_count, c_string};
use crate::names::booster_name;

/// Rows with their labels.
#[derive(Clone, Copy, Debug)]
pub struct Examples<'a> {
    /// Column-major, with NaN for a missing value.
    pub features: &'a [f64],
    pub rows: usize,
    pub label: &'a [f32],
    pub weight: Option<&'a [f32]>,
    /// For ranking: how many consecutive rows each group has.
    pub group_sizes: Option<&'a [i32]>,
}

impl Examples<'_> {
    /// LightGBM trusts the matrix's size, and quietly turns a NaN label into zero.
    fn check(&self, columns: usize) -> Result<()> {
        let Examples { features, rows, label, weight, group_sizes } = *self;
        if rows == 0 || columns == 0 {
            return Err(Error::input("a fit needs at least one row and one feature"));
        }
        if rows.checked_mul(columns) != Some(features.len()) {
            let message = format!("{} values are not {rows} rows of {columns}", features.len());
            return Err(Error::input(message));
        }
        if let Some(bad) = label.iter().find(|label| !label.is_finite()) {
            return Err(Error::input(format!("a label must be a finite number, not {bad}")));
        }
        if let Some(bad) = weight.into_iter().flatten().find(|w| !(0.0..=f32::MAX).contains(*w)) {
            let message = format!("a weight must be finite and not negative, not {bad}");
            return Err(Error::input(message));
        }
        if weight.is_some_and(|weight| weight.iter().all(|&weight| weight == 0.0)) {
            return Err(Error::input("every weight is zero"));
        }
        if let Some(sizes) = group_sizes {
            let total: i64 = sizes.iter().copied().map(i64::from).sum();
            if total != rows as i64 || sizes.iter().any(|&size| size <= 0) {
                let message = format!("group sizes must be positive and add up to the {rows} rows");
                return Err(Error::input(message));
            }
        }
        Ok(())
    }
}

pub struct Dataset(sys::DatasetHandle);

impl Dataset {
    /// Bins `examples`, with the bins of `reference` if there is one.
    pub fn new(
        library: &Library,
        examples: &Examples,
        names: &[String],
        params: &CStr,
        reference: Option<&Dataset>,
    ) -> Result<Dataset> {
        examples.check(names.len())?;
        let rows = c_count(examples.rows, "rows")?;
        let columns = c_count(names.len(), "features")?;
        let mut handle = ptr::null_mut();
        // SAFETY: `check` found the matrix to be `rows` by `columns`. LightGBM copies from it.
        library.call(Kind::Definition, || unsafe {
            sys::LGBM_DatasetCreateFromMat(
                examples.features.as_ptr().cast(),
                FLOAT64,
                rows,
                columns,
                COLUMN_MAJOR,
                params.as_ptr(),
                reference.map_or(ptr::null_mut(), Dataset::handle),
                &mut handle,
            )
        })?;
        let dataset = Dataset(handle);
        dataset.set_names(library, names)?;
        dataset.set_field(library, c"label", examples.label)?;
        if let Some(weight) = examples.weight {
            dataset.set_field(library, c"weight", weight)?;
        }
        if let Some(sizes) = examples.group_sizes {
            dataset.set_field(library, c"group", sizes)?;
        }
        Ok(dataset)
    }

    pub fn handle(&self) -> sys::DatasetHandle {
        self.0
    }

    /// Makes these, an output after another, the scores of a booster that has no trees.
    pub fn set_scores(&self, library: &Library, scores: &[f64]) -> Result<()> {
        self.set_field(library, c"init_score", scores)
    }

    fn set_names(&self, library: &Library, names: &[String]) -> Result<()> {
        let names: Vec<_> =
            names.iter().map(|name| c_string(&booster_name(name))).collect::<Result<_>>()?;
        let mut pointers: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
        let count = c_count(names.len(), "features")?;
        // SAFETY: there are `count` terminated strings, which outlive the call and are copied.
        library.call(Kind::Definition, || unsafe {
            sys::LGBM_DatasetSetFeatureNames(self.0, pointers.as_mut_ptr(), count)
        })
    }

    fn set_field<T: Element>(&self, library: &Library, name: &CStr, values: &[T]) -> Result<()> {
        let count = c_count(values.len(), "rows")?;
        // SAFETY: there are `count` values of the type that `T::CODE` names. LightGBM copies them.
        library.call(Kind::Input, || unsafe {
            sys::LGBM_DatasetSetField(self.0, name.as_ptr(), values.as_ptr().cast(), count, T::CODE)
        })
    }
}

impl Drop for Dataset {
    fn drop(&mut self) {
        // SAFETY: the handle is live, and a `Trainer` that uses it borrows `self`.
        unsafe { sys::LGBM_DatasetFree(self.0) };
    }
}

/// A type that LightGBM has a code for.
trait Element {
    const CODE: c_int;
}

impl Element for f32 {
    const CODE: c_int = sys::C_API_DTYPE_FLOAT32 as c_int;
}

impl Element for i32 {
    const CODE: c_int = sys::C_API_DTYPE_INT32 as c_int;
}

impl Element for f64 {
    const CODE: c_int = FLOAT64;
}
