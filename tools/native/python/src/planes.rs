//! Byte planes. The floats come as unsigned integers of their width.

use numpy::{PyReadonlyArray1, PyReadwriteArray1};
use postmoore_compress::planes::{self, Word};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

#[derive(FromPyObject)]
enum Words<'py> {
    Single(PyReadonlyArray1<'py, u32>),
    Double(PyReadonlyArray1<'py, u64>),
}

#[derive(FromPyObject)]
enum WordsMut<'py> {
    Single(PyReadwriteArray1<'py, u32>),
    Double(PyReadwriteArray1<'py, u64>),
}

fn check<W: Word>(words: &[W], widths: &[usize], bytes: &[u8]) -> PyResult<()> {
    let fits = planes::fits::<W>(widths, words.len(), bytes.len());
    fits.then_some(()).ok_or_else(|| PyValueError::new_err("the planes do not fit the values"))
}

#[pyfunction]
fn split_planes(words: Words, widths: Vec<usize>, mut out: PyReadwriteArray1<u8>) -> PyResult<bool> {
    fn split<W: Word>(words: &[W], widths: &[usize], out: &mut [u8]) -> PyResult<bool> {
        check(words, widths, out).map(|()| planes::split(words, widths, out))
    }
    match words {
        Words::Single(words) => split(words.as_slice()?, &widths, out.as_slice_mut()?),
        Words::Double(words) => split(words.as_slice()?, &widths, out.as_slice_mut()?),
    }
}

#[pyfunction]
fn join_planes(bytes: PyReadonlyArray1<u8>, widths: Vec<usize>, out: WordsMut) -> PyResult<()> {
    fn join<W: Word>(bytes: &[u8], widths: &[usize], out: &mut [W]) -> PyResult<()> {
        check(out, widths, bytes).map(|()| planes::join(bytes, widths, out))
    }
    match out {
        WordsMut::Single(mut out) => join(bytes.as_slice()?, &widths, out.as_slice_mut()?),
        WordsMut::Double(mut out) => join(bytes.as_slice()?, &widths, out.as_slice_mut()?),
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(split_planes, module)?)?;
    module.add_function(wrap_pyfunction!(join_planes, module)?)
}
