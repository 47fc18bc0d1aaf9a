//! The statistics of the four tests. Each function takes rows of `length` points, and gives a figure for each.

use numpy::PyReadonlyArray1;
use postmoore_compress::similarity;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

type Values<'py> = PyReadonlyArray1<'py, f64>;

fn each<R>(first: Values, second: Values, length: usize, work: impl Fn(&[f64], &[f64]) -> R) -> PyResult<Vec<R>> {
    let (first, second) = (first.as_slice()?, second.as_slice()?);
    if length == 0 || first.len() != second.len() || !first.len().is_multiple_of(length) {
        return Err(PyValueError::new_err("the arrays are not the same whole number of rows"));
    }
    Ok(first.chunks(length).zip(second.chunks(length)).map(|(x, y)| work(x, y)).collect())
}

#[pyfunction]
fn pearson(original: Values, returned: Values, length: usize) -> PyResult<Vec<f64>> {
    each(original, returned, length, similarity::pearson)
}

/// Each row is sorted, with its missing points last, as NaN.
#[pyfunction]
fn distribution_gaps(original: Values, returned: Values, length: usize) -> PyResult<Vec<usize>> {
    each(original, returned, length, |x, y| {
        let valid = x.partition_point(|value| !value.is_nan());
        similarity::distribution_gap(&x[..valid], &y[..valid])
    })
}

#[pyfunction]
fn ssim(original: Values, returned: Values, rows: usize, columns: usize) -> PyResult<Vec<f64>> {
    each(original, returned, rows * columns, |x, y| similarity::ssim(x, y, columns))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(pearson, module)?)?;
    module.add_function(wrap_pyfunction!(distribution_gaps, module)?)?;
    module.add_function(wrap_pyfunction!(ssim, module)?)
}
