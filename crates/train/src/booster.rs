//! LightGBM's booster, as it is trained and as it predicts.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_int};
use std::marker::PhantomData;
use std::ptr;

use lightgbm3_sys as sys;
use skewless_core::{Error, Kind, Result};

use crate::dataset::Dataset;
use crate::ffi::{COLUMN_MAJOR, FLOAT64, Library, c_count, c_string, until_nul};
use crate::model_text::checked_model;

/// LightGBM's own predictor: the reference for tests and benchmarks.
pub struct Booster(sys::BoosterHandle);

impl Booster {
    /// Loads a text model. Damaged text is an error.
    pub fn from_text(text: &str) -> Result<Booster> {
        let text = c_string(&checked_model(text)?)?;
        let (mut handle, mut rounds) = (ptr::null_mut(), 0);
        // SAFETY: the text is terminated, and holds nothing that LightGBM would wrongly trust.
        Library::lock().call(Kind::Bundle, || unsafe {
            sys::LGBM_BoosterLoadModelFromString(text.as_ptr(), &mut rounds, &mut handle)
        })?;
        Ok(Booster(handle))
    }

    /// Row-major predictions or raw scores for a column-major matrix. Zero `threads` means all.
    pub fn predict(
        &self,
        features: &[f64],
        rows: usize,
        raw: bool,
        threads: usize,
    ) -> Result<Vec<f64>> {
        let mode = if raw { sys::C_API_PREDICT_RAW_SCORE } else { sys::C_API_PREDICT_NORMAL };
        self.predict_as(mode, features, rows, threads)
    }

    /// `pred_contrib`: for each row and then each class, every feature's part and then the base value.
    pub fn contributions(&self, features: &[f64], rows: usize, threads: usize) -> Result<Vec<f64>> {
        self.predict_as(sys::C_API_PREDICT_CONTRIB, features, rows, threads)
    }

    /// `mode` asks for predictions, raw scores or contributions.
    fn predict_as(
        &self,
        mode: u32,
        features: &[f64],
        rows: usize,
        threads: usize,
    ) -> Result<Vec<f64>> {
        if rows == 0 {
            return Ok(Vec::new());
        }
        let library = Library::lock();
        let columns = self.count(&library, sys::LGBM_BoosterGetNumFeature)?;
        let outputs = self.count(&library, sys::LGBM_BoosterGetNumClasses)?;
        if rows.checked_mul(columns) != Some(features.len()) {
            let message = format!("{} values are not {rows} rows of {columns}", features.len());
            return Err(Error::input(message));
        }
        let row_count = c_count(rows, "rows")?;
        let params = c_string(&format!("num_threads={threads} verbosity=-1"))?;
        let width = if mode == sys::C_API_PREDICT_CONTRIB { columns + 1 } else { 1 };
        let (mut out, mut written) = (vec![0.0; rows * outputs * width], 0);
        // SAFETY: the matrix is `rows` by `columns`, and `out` has room for every class of each row.
        library.call(Kind::Input, || unsafe {
            sys::LGBM_BoosterPredictForMat(
                self.0,
                features.as_ptr().cast(),
                FLOAT64,
                row_count,
                columns as c_int,
                COLUMN_MAJOR,
                mode as c_int,
                0,
                0,
                params.as_ptr(),
                &mut written,
                out.as_mut_ptr(),
            )
        })?;
        Ok(out)
    }

    fn count(
        &self,
        library: &Library,
        getter: unsafe extern "C" fn(sys::BoosterHandle, *mut c_int) -> c_int,
    ) -> Result<usize> {
        let mut count = 0;
        // SAFETY: the handle is live, and each getter writes one int.
        library.call(Kind::Internal, || unsafe { getter(self.0, &mut count) })?;
        Ok(count as usize)
    }
}

impl Drop for Booster {
    fn drop(&mut self) {
        // SAFETY: the handle is live, and this is its only owner.
        unsafe { sys::LGBM_BoosterFree(self.0) };
    }
}

/// A booster in training, which points into its datasets.
pub struct Trainer<'a> {
    library: &'a Library,
    booster: Booster,
    /// Those measured on the holdout; none without one.
    metric_names: Vec<String>,
    datasets: PhantomData<&'a Dataset>,
}

impl<'a> Trainer<'a> {
    pub fn new(
        library: &'a Library,
        train: &'a Dataset,
        holdout: Option<&'a Dataset>,
        params: &CStr,
    ) -> Result<Trainer<'a>> {
        let mut handle = ptr::null_mut();
        // SAFETY: the dataset outlives the booster, and the parameters are terminated.
        library.call_with(kind_of_refusal, || unsafe {
            sys::LGBM_BoosterCreate(train.handle(), params.as_ptr(), &mut handle)
        })?;
        let booster = Booster(handle);
        let mut metric_names = Vec::new();
        if let Some(holdout) = holdout {
            // SAFETY: both handles are live, and the dataset outlives the booster.
            library.call(Kind::Input, || unsafe {
                sys::LGBM_BoosterAddValidData(booster.0, holdout.handle())
            })?;
            metric_names = read_metric_names(library, &booster)?;
        }
        Ok(Trainer { library, booster, metric_names, datasets: PhantomData })
    }

    pub fn metric_names(&self) -> &[String] {
        &self.metric_names
    }

    /// Adds a round of trees, unless no split helps. The first round is always added.
    pub fn boost(&mut self) -> Result<()> {
        let mut found_no_split = 0;
        // SAFETY: the handle is live, and so are its datasets.
        self.library.call(Kind::Compute, || unsafe {
            sys::LGBM_BoosterUpdateOneIter(self.booster.0, &mut found_no_split)
        })
    }

    /// How many rounds the model has.
    pub fn rounds(&self) -> Result<usize> {
        self.booster.count(self.library, sys::LGBM_BoosterGetCurrentIteration)
    }

    /// Each metric on the holdout.
    pub fn measure(&self) -> Result<Vec<f64>> {
        const HOLDOUT: c_int = 1;
        let (mut values, mut written) = (vec![0.0; self.metric_names.len()], 0);
        if !values.is_empty() {
            // SAFETY: LightGBM writes one value for each metric that it named.
            self.library.call(Kind::Compute, || unsafe {
                sys::LGBM_BoosterGetEval(self.booster.0, HOLDOUT, &mut written, values.as_mut_ptr())
            })?;
        }
        Ok(values)
    }

    /// The text model of the first `rounds` rounds.
    pub fn save(&self, rounds: usize) -> Result<String> {
        let rounds = c_count(rounds, "rounds")?;
        let importance = sys::C_API_FEATURE_IMPORTANCE_SPLIT as c_int;
        let handle = self.booster.0;
        // SAFETY: LightGBM writes at most `capacity` bytes, which is the buffer's size.
        self.library.text(1 << 24, |capacity, needed, buffer| unsafe {
            sys::LGBM_BoosterSaveModelToString(
                handle, 0, rounds, importance, capacity, needed, buffer,
            )
        })
    }
}

/// Creating a booster checks both parameters and labels. LightGBM gives no code for a failure, so
/// its text is read here.
fn kind_of_refusal(message: &str) -> Kind {
    let message = message.to_lowercase();
    let is_about_rows = ["label", "number of rows"].iter().any(|words| message.contains(words));
    if is_about_rows { Kind::Input } else { Kind::Definition }
}

fn read_metric_names(library: &Library, booster: &Booster) -> Result<Vec<String>> {
    const NAME_SIZE: usize = 128;
    let count = booster.count(library, sys::LGBM_BoosterGetEvalCounts)?;
    let mut names = vec![[0u8; NAME_SIZE]; count];
    let mut pointers: Vec<*mut c_char> = names.iter_mut().map(|n| n.as_mut_ptr().cast()).collect();
    let (mut written, mut longest) = (0, 0);
    // SAFETY: there are `count` buffers of `NAME_SIZE` bytes, and LightGBM cuts names to fit.
    library.call(Kind::Internal, || unsafe {
        sys::LGBM_BoosterGetEvalNames(
            booster.0,
            count as c_int,
            &mut written,
            NAME_SIZE,
            &mut longest,
            pointers.as_mut_ptr(),
        )
    })?;
    Ok(names.iter().map(|name| until_nul(name)).collect())
}
