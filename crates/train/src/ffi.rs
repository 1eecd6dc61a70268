//! The way into LightGBM's C API: one caller at a time, in silence, with failures as errors.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_int};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use lightgbm3_sys as sys;
use skewless_core::fork::{self, PerProcess};
use skewless_core::{Error, Kind, Result};

pub const FLOAT64: c_int = sys::C_API_DTYPE_FLOAT64 as c_int;
pub const COLUMN_MAJOR: c_int = 0;

static KEEPS_C_STREAMS: AtomicBool = AtomicBool::new(false);

/// A fit quiets LightGBM by pointing C's `stdout` and `stderr` nowhere. A host whose other threads
/// use those streams turns that off here, and then sees LightGBM print its fatal errors.
pub fn keep_c_streams(keep: bool) {
    KEEPS_C_STREAMS.store(keep, Ordering::Relaxed);
}

/// Sole use of LightGBM. Its thread count is a global that sizes its buffers, so a job that set it
/// while another was running would make that one write out of bounds.
pub struct Library {
    _turn: MutexGuard<'static, ()>,
}

impl Library {
    pub fn lock() -> Library {
        // A process may fork between two rounds of a fit, which then has its turn.
        static TURN: PerProcess<Mutex<()>> = PerProcess::new();
        let turn = TURN.get_or_init(Mutex::default);
        Library {
            _turn: fork::allow_during(|| turn.lock()).unwrap_or_else(PoisonError::into_inner),
        }
    }

    /// Makes one call, whose failure is an error of this kind.
    pub fn call(&self, kind: Kind, function: impl FnOnce() -> c_int) -> Result<()> {
        let keeps_streams = KEEPS_C_STREAMS.load(Ordering::Relaxed);
        let status = if keeps_streams { function() } else { silently(function) };
        if status == 0 {
            return Ok(());
        }
        // SAFETY: LightGBM returns this thread's error buffer, which is always terminated.
        let message = unsafe { CStr::from_ptr(sys::LGBM_GetLastError()) }.to_string_lossy();
        Err(Error::new(kind, format!("LightGBM: {}", readable(&message))))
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

/// Runs `function` with C's `stdout` and `stderr` pointing nowhere. No setting quiets LightGBM: it
/// always prints fatal errors, and its worker threads ignore the log level and the log callback.
/// File descriptors are untouched, so whatever Rust prints meanwhile still shows.
#[cfg(any(all(target_os = "linux", target_env = "gnu"), target_os = "macos"))]
fn silently(function: impl FnOnce() -> c_int) -> c_int {
    use std::ffi::c_void;
    use std::sync::LazyLock;
    use std::sync::atomic::{AtomicPtr, Ordering::SeqCst};

    // SAFETY: these C libraries define both streams as assignable pointers, whose layout
    // `AtomicPtr` shares.
    unsafe extern "C" {
        #[cfg_attr(target_os = "macos", link_name = "__stdoutp")]
        safe static stdout: AtomicPtr<c_void>;
        #[cfg_attr(target_os = "macos", link_name = "__stderrp")]
        safe static stderr: AtomicPtr<c_void>;
        fn fopen(path: *const c_char, mode: *const c_char) -> *mut c_void;
    }
    static NOWHERE: LazyLock<AtomicPtr<c_void>> = LazyLock::new(|| {
        // SAFETY: both arguments are terminated strings. The stream is never closed.
        AtomicPtr::new(unsafe { fopen(c"/dev/null".as_ptr(), c"we".as_ptr()) })
    });

    let nowhere = NOWHERE.load(SeqCst);
    if nowhere.is_null() {
        return function();
    }
    let streams = [&stdout, &stderr].map(|stream| (stream, stream.swap(nowhere, SeqCst)));
    let status = function();
    for (stream, original) in streams {
        stream.store(original, SeqCst);
    }
    status
}

#[cfg(not(any(all(target_os = "linux", target_env = "gnu"), target_os = "macos")))]
fn silently(function: impl FnOnce() -> c_int) -> c_int {
    function()
}

/// LightGBM's parameters as JSON: each name with the list of its aliases.
pub fn parameter_aliases(library: &Library) -> Result<String> {
    // SAFETY: LightGBM writes at most `capacity` bytes, which is the buffer's size.
    library.text(1 << 14, |capacity, needed, buffer| unsafe {
        sys::LGBM_DumpParamAliases(capacity, needed, buffer)
    })
}
