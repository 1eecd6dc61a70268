//! Tells the library of each fork.

use pyo3::prelude::*;
use pyo3::types::IntoPyDict;
use skewless_core::fork;

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    let py = module.py();
    let hooks = [
        ("before", wrap_pyfunction!(prepare, module)?),
        ("after_in_parent", wrap_pyfunction!(resume_parent, module)?),
    ];
    py.import("os")?.call_method("register_at_fork", (), Some(&hooks.into_py_dict(py)?))?;
    // The child hears from the C library, since some servers fork without telling Python.
    extern "C" fn resume_child() {
        fork::resume_child();
    }
    // SAFETY: the handler only stores atomics, and Python never unloads an extension module.
    #[allow(unsafe_code)]
    match unsafe { libc::pthread_atfork(None, None, Some(resume_child)) } {
        0 => Ok(()),
        code => Err(std::io::Error::from_raw_os_error(code).into()),
    }
}

/// It lets go of the GIL, which a busy thread may need to release a frame.
#[pyfunction]
fn prepare(py: Python<'_>) {
    py.detach(fork::prepare);
}

#[pyfunction]
fn resume_parent() {
    fork::resume_parent();
}
