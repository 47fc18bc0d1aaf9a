use numpy::{PyArray1, PyReadonlyArray1};
use postmoore_compress::{quality, tally};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

#[pyclass(frozen)]
pub struct Limits(pub quality::Quality);

#[pymethods]
impl Limits {
    #[new]
    #[pyo3(signature = (*, absolute=None, relative=None, relative_finest=None, digits=None, bits=None))]
    fn new(
        absolute: Option<f64>,
        relative: Option<f64>,
        relative_finest: Option<f64>,
        digits: Option<i32>,
        bits: Option<i32>,
    ) -> Self {
        Self(quality::Quality { absolute, relative, relative_finest, digits, bits })
    }

    fn allowed_error(&self, value: f64) -> f64 {
        self.0.allowed_error(value)
    }

    fn allowed_errors<'py>(&self, values: PyReadonlyArray1<'py, f64>) -> PyResult<Bound<'py, PyArray1<f64>>> {
        Ok(PyArray1::from_iter(values.py(), values.as_slice()?.iter().map(|&value| self.0.allowed_error(value))))
    }

    fn tightest(&self, values: PyReadonlyArray1<f64>) -> PyResult<(f64, f64)> {
        Ok(self.0.tightest(values.as_slice()?))
    }
}

#[pyclass]
struct Tally(tally::Tally);

#[pymethods]
impl Tally {
    #[new]
    fn new(limits: &Limits) -> Self {
        Self(tally::Tally::new(limits.0))
    }

    fn add(
        &mut self,
        values: PyReadonlyArray1<f64>,
        errors: PyReadonlyArray1<f64>,
        missing: PyReadonlyArray1<bool>,
    ) -> PyResult<()> {
        let (values, errors, missing) = (values.as_slice()?, errors.as_slice()?, missing.as_slice()?);
        if errors.len() != values.len() || missing.len() != values.len() {
            return Err(PyValueError::new_err("values, errors and missing differ in length"));
        }
        self.0.add(values, errors, missing);
        Ok(())
    }

    fn summary(&self) -> Summary {
        let tally = &self.0;
        Summary {
            points: tally.points,
            violations: tally.violations,
            lost: tally.lost,
            worst_position: tally.worst.map(|worst| worst.position),
            max_abs_error: tally.max_abs_error,
            max_rel_error: tally.max_rel_error,
            rmse: tally.rmse(),
            bias: tally.bias(),
        }
    }
}

#[pyclass(frozen, get_all)]
struct Summary {
    points: usize,
    violations: usize,
    lost: usize,
    worst_position: Option<usize>,
    max_abs_error: f64,
    max_rel_error: Option<f64>,
    rmse: f64,
    bias: f64,
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Limits>()?;
    module.add_class::<Tally>()?;
    module.add_class::<Summary>()
}
