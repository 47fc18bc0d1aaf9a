//! The codecs and the guarantee, one chunk at a time. Each call lets other Python threads run.

use numpy::{PyReadonlyArray1, PyReadwriteArray1};
use postmoore_compress::blocks::{self, Kind};
use postmoore_compress::bytes::Corrupt;
use postmoore_compress::float::Float;
use postmoore_compress::guard::{self, Finish, Patches};
use postmoore_compress::{companding, holes, predictive, simplex};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::compress::Limits;

#[derive(FromPyObject)]
enum Floats<'py> {
    Single(PyReadonlyArray1<'py, f32>),
    Double(PyReadonlyArray1<'py, f64>),
}

#[derive(FromPyObject)]
enum FloatsMut<'py> {
    Single(PyReadwriteArray1<'py, f32>),
    Double(PyReadwriteArray1<'py, f64>),
}

/// Evaluates `$body` with `$name` as a slice of whichever type the array has.
macro_rules! either {
    ($array:expr, |$name:ident| $body:expr) => {
        match $array {
            Floats::Single(array) => array.as_slice().map(|$name| $body)?,
            Floats::Double(array) => array.as_slice().map(|$name| $body)?,
        }
    };
    ($array:expr, |mut $name:ident| $body:expr) => {
        match $array {
            FloatsMut::Single(mut array) => array.as_slice_mut().map(|$name| $body)?,
            FloatsMut::Double(mut array) => array.as_slice_mut().map(|$name| $body)?,
        }
    };
    ($array:expr, $other:expr, |$name:ident, mut $out:ident| $body:expr) => {
        match ($array, $other) {
            (Floats::Single(array), FloatsMut::Single(mut other)) if array.len()? == other.len()? => {
                let ($name, $out) = (array.as_slice()?, other.as_slice_mut()?);
                $body
            }
            (Floats::Double(array), FloatsMut::Double(mut other)) if array.len()? == other.len()? => {
                let ($name, $out) = (array.as_slice()?, other.as_slice_mut()?);
                $body
            }
            _ => return Err(PyValueError::new_err("the arrays differ in type or length")),
        }
    };
}

fn corrupt(_: Corrupt) -> PyErr {
    PyValueError::new_err("the bytes are not what this codec writes")
}

fn kind_of(sigbits: bool) -> Kind {
    if sigbits { Kind::Sigbits } else { Kind::Abstol }
}

#[pyclass(frozen)]
struct Guard(guard::Guard);

#[pymethods]
impl Guard {
    #[new]
    fn new(limits: &Limits, fills: Vec<f64>, valid: (f64, f64), range: Option<(f64, f64)>, whole: bool) -> Self {
        Self(guard::Guard { quality: limits.0, fills, valid, finish: Finish { range, whole } })
    }

    fn range(&self, py: Python, values: Floats) -> PyResult<Option<(f64, f64)>> {
        Ok(either!(values, |values| py.detach(|| self.0.range(values))))
    }

    fn has_special(&self, values: Floats) -> PyResult<bool> {
        Ok(either!(values, |values| postmoore_compress::float::vectorised(
            #[inline(always)]
            || self.0.has_special(values)
        )))
    }

    fn special(&self, values: Floats, mut out: PyReadwriteArray1<bool>) -> PyResult<()> {
        let out = out.as_slice_mut()?;
        either!(values, |values| out
            .iter_mut()
            .zip(values)
            .for_each(|(flag, &value)| *flag = self.0.is_special(value)));
        Ok(())
    }

    fn tolerance(&self, py: Python, values: Floats) -> PyResult<f64> {
        Ok(either!(values, |values| py.detach(|| self.0.tolerance(values))))
    }

    fn verify(&self, py: Python, original: Floats, decoded: FloatsMut) -> PyResult<Vec<u8>> {
        let mut patches = Patches::default();
        either!(original, decoded, |original, mut decoded| py.detach(|| {
            postmoore_compress::float::vectorised(
                #[inline(always)]
                || self.0.verify(original, decoded, 0, &mut patches),
            )
        }));
        Ok(patches.into_bytes())
    }

    fn encode_blocks(
        &self,
        py: Python,
        sigbits: bool,
        values: Floats,
        mut out: PyReadwriteArray1<u8>,
    ) -> PyResult<(usize, Vec<u8>)> {
        let out = out.as_slice_mut()?;
        Ok(either!(values, |values| py.detach(|| blocks::encode(kind_of(sigbits), values, &self.0, out))))
    }
}

#[pyfunction]
fn blocks_capacity(count: usize, item_bytes: usize) -> usize {
    if item_bytes == f32::BYTES { blocks::capacity::<f32>(count) } else { blocks::capacity::<f64>(count) }
}

#[pyfunction]
fn decode_blocks(py: Python, sigbits: bool, bytes: PyReadonlyArray1<u8>, out: FloatsMut) -> PyResult<()> {
    let bytes = bytes.as_slice()?;
    either!(out, |mut out| py.detach(|| blocks::decode(kind_of(sigbits), bytes, out))).map_err(corrupt)
}

#[pyfunction]
fn encode_predictive(
    py: Python,
    values: Floats,
    shape: Vec<usize>,
    tolerance: f64,
    decoded: FloatsMut,
) -> PyResult<Vec<u8>> {
    Ok(either!(values, decoded, |values, mut decoded| py
        .detach(|| predictive::encode(values, &shape, tolerance, decoded))))
}

#[pyfunction]
fn decode_predictive(py: Python, bytes: PyReadonlyArray1<u8>, shape: Vec<usize>, out: FloatsMut) -> PyResult<()> {
    let bytes = bytes.as_slice()?;
    either!(out, |mut out| py.detach(|| predictive::decode(bytes, &shape, out))).map_err(corrupt)
}

#[pyfunction]
fn finish(py: Python, decoded: FloatsMut, range: Option<(f64, f64)>, whole: bool, patches: &[u8]) -> PyResult<()> {
    either!(decoded, |mut decoded| py.detach(|| {
        Finish { range, whole }.apply(decoded);
        Patches::apply(patches, decoded)
    }))
    .map_err(corrupt)
}

#[pyfunction]
fn fill_holes(py: Python, mut values: PyReadwriteArray1<f64>, shape: Vec<usize>) -> PyResult<()> {
    let values = values.as_slice_mut()?;
    py.detach(|| holes::fill(values, &shape));
    Ok(())
}

#[pyfunction]
fn compand(py: Python, mut values: PyReadwriteArray1<f64>, floor: f64, back: bool) -> PyResult<()> {
    let (values, map) = (values.as_slice_mut()?, if back { companding::expand } else { companding::compress });
    py.detach(|| values.iter_mut().for_each(|value| *value = map(*value, floor)));
    Ok(())
}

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
    module.add_class::<Guard>()?;
    module.add_function(wrap_pyfunction!(blocks_capacity, module)?)?;
    module.add_function(wrap_pyfunction!(decode_blocks, module)?)?;
    module.add_function(wrap_pyfunction!(encode_predictive, module)?)?;
    module.add_function(wrap_pyfunction!(decode_predictive, module)?)?;
    module.add_function(wrap_pyfunction!(finish, module)?)?;
    module.add_function(wrap_pyfunction!(fill_holes, module)?)?;
    module.add_function(wrap_pyfunction!(compand, module)?)?;
    module.add_function(wrap_pyfunction!(simplex_noise, module)?)?;
    module.add_function(wrap_pyfunction!(crc32, module)?)
}
