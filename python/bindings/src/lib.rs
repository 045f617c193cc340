//! `euclase._core`: converts arrays and errors between Python and the core crate, and decides nothing.

mod covariance;
mod crystal;
mod delaunay;
mod errors;
mod regression;
mod runtime;

use pyo3::prelude::*;

#[pymodule]
fn _core(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    errors::register(module)?;
    runtime::register(module)?;
    covariance::register(module)?;
    delaunay::register(module)?;
    crystal::register(module)?;
    regression::register(module)
}
