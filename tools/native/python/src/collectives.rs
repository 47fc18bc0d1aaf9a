//! These take raw addresses. `postmoore.collectives.ranks.steps` is their only caller, and keeps the buffers alive.

use std::ffi::c_int;

use numpy::PyArray1;
use postmoore_collectives::packing::Pattern;
use postmoore_collectives::timing::{self, Call, Failure, Function};
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;

#[pyclass(frozen)]
struct Step(timing::Step);

#[pymethods]
impl Step {
    #[staticmethod]
    #[pyo3(signature = (name, address, *, buffer, result, count, counts, datatype, op, peer, comm))]
    #[expect(clippy::too_many_arguments, reason = "they are MPI's")]
    fn call(
        name: &str,
        address: usize,
        buffer: usize,
        result: usize,
        count: c_int,
        counts: usize,
        datatype: usize,
        op: usize,
        peer: c_int,
        comm: usize,
    ) -> PyResult<Self> {
        let function = match name {
            "Barrier" => Function::Barrier,
            "Allreduce" => Function::Allreduce,
            "Iallreduce" => Function::Iallreduce,
            "Reduce" => Function::Reduce,
            "Reduce_scatter" => Function::ReduceScatter,
            "Bcast" => Function::Bcast,
            "Allgather" | "Alltoall" => Function::Exchange,
            "Send" => Function::Send,
            "Recv" => Function::Recv,
            "Isend" | "Irecv" => Function::Start,
            "Waitall" => Function::Waitall,
            _ => return Err(PyValueError::new_err(format!("MPI_{name} cannot be timed"))),
        };
        let call = Call { function, address, buffer, result, count, counts, datatype, op, peer, comm };
        Ok(Self(timing::Step::Call(call)))
    }

    #[staticmethod]
    fn spin(seconds: f64) -> Self {
        Self(timing::Step::Spin(seconds))
    }

    #[staticmethod]
    fn copy(
        blocks: Vec<(usize, usize)>,
        period: usize,
        repeats: usize,
        spread: usize,
        packed: usize,
        unpack: bool,
    ) -> Self {
        Self(timing::Step::Copy { pattern: Pattern { blocks, period, repeats }, spread, packed, unpack })
    }
}

/// The seconds that each of `passes` passes took. An error of MPI is a RuntimeError with its code.
#[pyfunction]
fn time<'py>(
    py: Python<'py>,
    clock: usize,
    handle_bytes: usize,
    before: Vec<PyRef<Step>>,
    timed: Vec<PyRef<Step>>,
    passes: usize,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let [before, timed] = [before, timed].map(|steps| steps.iter().map(|step| step.0.clone()).collect::<Vec<_>>());
    // Not zero, so that its pages are touched before the loop.
    let mut seconds = vec![f64::NAN; passes];
    let run = if handle_bytes == size_of::<c_int>() { timing::time::<c_int> } else { timing::time::<usize> };
    match unsafe { run(clock, &before, &timed, &mut seconds) } {
        Ok(()) => Ok(PyArray1::from_vec(py, seconds)),
        Err(Failure::Mpi(code)) => Err(PyRuntimeError::new_err(code)),
        Err(Failure::TooManyRequests) => Err(PyValueError::new_err("too many requests are open")),
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Step>()?;
    module.add_function(wrap_pyfunction!(time, module)?)
}
