//! Small parts of the compression crate that stand by themselves.

use numpy::{PyReadonlyArray1, PyReadwriteArray1};
use postmoore_compress::simplex;
use pyo3::prelude::*;

#[pyfunction]
fn simplex_noise(
    mut out: PyReadwriteArray1<f64>,
    shape: [usize; 3],
    frequency: f32,
    octaves: i32,
    seed: i32,
) -> PyResult<()> {
    simplex::fill(out.as_slice_mut()?, shape, frequency, octaves, seed);
    Ok(())
}

#[pyfunction]
fn crc32(py: Python, bytes: PyReadonlyArray1<u8>, start: u32) -> PyResult<u32> {
    let bytes = bytes.as_slice()?;
    Ok(py.detach(|| postmoore_compress::crc32(bytes, start)))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(simplex_noise, module)?)?;
    module.add_function(wrap_pyfunction!(crc32, module)?)
}
