//! The way into LightGBM's C API: one caller at a time, with failures as errors.
//! `quiet.cpp` keeps it from printing.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_int};
use std::sync::{Mutex, MutexGuard, PoisonError};

use lightgbm3_sys as sys;
use skewless_core::fork::{self, PerProcess};
use skewless_core::{Error, Kind, Result};

pub const FLOAT64: c_int = sys::C_API_DTYPE_FLOAT64 as c_int;
pub const COLUMN_MAJOR: c_int = 0;

/// OpenMP ends the process if it can't start the threads that it is asked for.
const MOST_THREADS: c_int = 1024;

/// Sole use of LightGBM. Its thread count is a global that sizes its buffers, so a job that set it
/// while another was running would make that one write out of bounds.
pub struct Library {
    _guard: MutexGuard<'static, ()>,
}

impl Library {
    pub fn lock() -> Library {
        // A process may fork between two rounds of a fit, while the fit holds the lock.
        static LOCK: PerProcess<Mutex<()>> = PerProcess::new();
        let lock = LOCK.get_or_init(Mutex::default);
        let guard = fork::allow_during(|| lock.lock()).unwrap_or_else(PoisonError::into_inner);
        // SAFETY: it only sets a global, which the lock guards.
        unsafe { sys::LGBM_SetMaxThreads(MOST_THREADS) };
        Library { _guard: guard }
    }

    /// Makes one call, whose failure is an error of this kind.
    pub fn call(&self, kind: Kind, function: impl FnOnce() -> c_int) -> Result<()> {
        self.call_with(|_| kind, function)
    }

    /// The same, where only LightGBM's text tells what kind a failure is.
    pub fn call_with(
        &self,
        kind_of: impl FnOnce(&str) -> Kind,
        function: impl FnOnce() -> c_int,
    ) -> Result<()> {
        if function() == 0 {
            return Ok(());
        }
        // SAFETY: LightGBM returns this thread's error buffer, which is always terminated.
        let message = unsafe { CStr::from_ptr(sys::LGBM_GetLastError()) }.to_string_lossy();
        let message = readable(&message);
        Err(Error::new(kind_of(&message), format!("LightGBM: {message}")))
    }

    /// Reads text from a function that takes a capacity, a place for the size it needs, and a buffer.
    pub fn text(
        &self,
        likely_size: usize,
        mut write: impl FnMut(i64, &mut i64, *mut c_char) -> c_int,
    ) -> Result<String> {
        let mut buffer = vec![0u8; likely_size];
        loop {
            let (capacity, mut needed) = (buffer.len() as i64, 0);
            self.call(Kind::Internal, || write(capacity, &mut needed, buffer.as_mut_ptr().cast()))?;
            buffer.resize(needed as usize, 0);
            if needed <= capacity {
                return Ok(until_nul(&buffer));
            }
        }
    }
}

pub fn until_nul(buffer: &[u8]) -> String {
    CStr::from_bytes_until_nul(buffer).unwrap_or_default().to_string_lossy().into_owned()
}

pub fn c_string(text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| Error::input("LightGBM can't take text that holds a NUL"))
}

/// A count of `things` as the 32 bits that LightGBM keeps it in.
pub fn c_count(count: usize, things: &str) -> Result<c_int> {
    c_int::try_from(count).map_err(|_| {
        Error::new(Kind::TooLarge, format!("{count} {things} are more than LightGBM can take"))
    })
}

/// Puts a message on one line, and a failed assertion without its place in LightGBM's source.
fn readable(message: &str) -> String {
    let message = message.split_whitespace().collect::<Vec<_>>().join(" ");
    match message.strip_prefix("Check failed: ").and_then(|check| check.split_once(" at ")) {
        Some((rule, _)) => {
            format!("it needs {}", rule.replace("config_->", "").replace("config->", ""))
        }
        None => message,
    }
}

/// LightGBM's parameters as JSON: each name with the list of its aliases.
pub fn parameter_aliases(library: &Library) -> Result<String> {
    // SAFETY: LightGBM writes at most `capacity` bytes, which is the buffer's size.
    library.text(1 << 14, |capacity, needed, buffer| unsafe {
        sys::LGBM_DumpParamAliases(capacity, needed, buffer)
    })
}
