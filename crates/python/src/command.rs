//! The `skewless` command, which is the same code as the binary.

use std::ffi::OsString;

use pyo3::prelude::*;

/// Runs the command as this process's whole job, and returns its exit status.
#[pyfunction]
pub(crate) fn run_command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| skewless_cli::main(arguments))
}
