//! `skewless._native`: it carries values between Python and the library, and decides nothing.

mod calls;
mod command;
mod errors;
mod fork;
mod frames;
mod inputs;
mod model;
mod objects;
mod project;
mod records;
mod spark;
mod transforms;
mod watch;

use pyo3::prelude::*;

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_function(wrap_pyfunction!(command::run_command, module)?)?;
    module.add_function(wrap_pyfunction!(objects::convert_objects, module)?)?;
    module.add_function(wrap_pyfunction!(objects::convert_dicts, module)?)?;
    module.add_function(wrap_pyfunction!(transforms::standard_functions, module)?)?;
    module.add_function(wrap_pyfunction!(transforms::call_standard, module)?)?;
    module.add_class::<frames::Frame>()?;
    module.add_class::<inputs::Inputs>()?;
    module.add_class::<inputs::Rows>()?;
    module.add_class::<model::Model>()?;
    module.add_class::<model::OnlineModel>()?;
    module.add_class::<project::Project>()?;
    module.add_class::<spark::SparkJob>()?;
    module.add_class::<spark::SparkTask>()?;
    module.add_class::<watch::Watch>()?;
    fork::register(module)
}
