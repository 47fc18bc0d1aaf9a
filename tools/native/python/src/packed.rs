//! The packed format, a piece at a time, so that Python can stream files through it. Long calls let other threads run.

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, PyReadwriteArray1};
use postmoore_compress::packed::asked::Asked;
use postmoore_compress::packed::chain::Chain;
use postmoore_compress::packed::values::{Dtype, Values};
use postmoore_compress::packed::{self, Error, chunk, filter, frames, grid, header, promise, select};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PySlice, PyTuple};

type Bytes<'py> = PyReadonlyArray1<'py, u8>;
type Ends = (f64, f64);

/// Lets `?` take errors of either side.
struct Failure(PyErr);
type Outcome<T> = Result<T, Failure>;

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self(PyValueError::new_err(error.cause().to_owned()))
    }
}

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Self {
        Self(error)
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        failure.0
    }
}

fn slice<'a>(bytes: &'a Bytes) -> &'a [u8] {
    bytes.as_slice().expect("`as_bytes` gives contiguous arrays")
}

fn dtype_of(text: &str) -> Outcome<Dtype> {
    Ok(Dtype::parse(text).ok_or_else(|| Error::Refused(format!("an array of {text} cannot be packed")))?)
}

/// A module with `encode` and `decode`. What it raises is kept, and raised again in place of the error that follows.
struct Outside {
    module: Py<PyAny>,
    raised: std::sync::OnceLock<PyErr>,
}

impl Outside {
    fn call(&self, method: &str, name: &str, values: Values, bounds: Ends) -> packed::Result<Option<Vec<u8>>> {
        Python::attach(|py| {
            let arguments =
                (name, PyArray1::from_slice(py, values.bytes), values.dtype.to_string(), values.shape, bounds);
            let result = self.module.bind(py).call_method1(method, arguments)?;
            Ok(result.extract::<Option<PyBackedBytes>>()?.map(|bytes| bytes.to_vec()))
        })
        .map_err(|error: PyErr| Error::Refused(self.raised.get_or_init(|| error).to_string()))
    }

    fn during<T, E: Into<Failure>>(module: Py<PyAny>, work: impl FnOnce(&Self) -> Result<T, E>) -> Outcome<T> {
        let outside = Self { module, raised: Default::default() };
        work(&outside).map_err(|error| outside.raised.into_inner().map_or_else(|| error.into(), Failure))
    }
}

impl chunk::Outside for Outside {
    fn encode(&self, name: &str, values: Values, bounds: Ends) -> packed::Result<Option<Vec<u8>>> {
        self.call("encode", name, values, bounds)
    }

    fn decode(&self, name: &str, payload: Values, tolerance: f64) -> packed::Result<Vec<u8>> {
        Ok(self.call("decode", name, payload, (tolerance, 0.0))?.unwrap_or_default())
    }
}

#[pyclass]
#[derive(Default)]
struct Frames(frames::Frames);

#[pymethods]
impl Frames {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    fn seal(&mut self, py: Python, pieces: Vec<Bytes>) -> (frames::Word, frames::Word) {
        let pieces: Vec<&[u8]> = pieces.iter().map(slice).collect();
        py.detach(|| self.0.seal(&pieces))
    }

    #[staticmethod]
    fn length(word: frames::Word) -> Outcome<usize> {
        Ok(frames::Frames::length(word)?)
    }

    fn check(&mut self, py: Python, body: Bytes, checksum: frames::Word) -> Outcome<()> {
        let body = slice(&body);
        Ok(py.detach(|| self.0.check(body, checksum))?)
    }
}

#[pyclass(frozen)]
struct Header(header::Header);

#[pymethods]
impl Header {
    #[new]
    fn new(json: &str, room: Option<usize>) -> Outcome<Self> {
        Ok(Self(header::Header::parse(json.as_bytes(), room)?))
    }

    fn decode(
        &self,
        py: Python,
        body: Bytes,
        shape: Vec<usize>,
        mut out: PyReadwriteArray1<u8>,
        outside: Py<PyAny>,
    ) -> Outcome<()> {
        let (body, out) = (slice(&body), out.as_slice_mut().map_err(PyErr::from)?);
        Outside::during(outside, |outside| py.detach(|| chunk::decode(body, &self.0, &shape, out, outside)))
    }
}

#[pyclass(frozen)]
struct Promise {
    promise: promise::Promise,
    asked: Asked,
    stored: promise::Stored,
    is_big_endian: bool,
}

#[pymethods]
impl Promise {
    /// `slabs` gives all the values' bytes, and is read only if the limits depend on their range.
    #[new]
    fn new(
        options: &str,
        dtype: &str,
        fills: Vec<f64>,
        valid: Ends,
        scaled: Option<Ends>,
        slabs: Bound<PyAny>,
    ) -> Outcome<Self> {
        let (asked, stored) =
            (Asked::parse(options)?, promise::Stored { dtype: dtype_of(dtype)?, fills, valid, scaled });
        let promise = promise::Promise::of(&asked, &stored, || {
            let mut ranges = Vec::new();
            for slab in slabs.try_iter()? {
                ranges.extend(stored.range_of(slice(&slab?.extract()?)));
            }
            PyResult::Ok(ranges.into_iter().reduce(|all, one| (all.0.min(one.0), all.1.max(one.1))))
        })?;
        Ok(Self { promise, asked, stored, is_big_endian: dtype.starts_with('>') })
    }

    #[getter]
    fn is_exact(&self) -> bool {
        self.promise.is_exact
    }

    /// The chain itself if it can keep the promise, or else the exact one that stands in for it.
    fn chain_for(&self, chain: &str) -> Outcome<String> {
        let chain = Chain::parse(chain)?;
        Ok(if self.promise.suits(chain.codec) { chain } else { chunk::exact_for(chain.codec) }.to_string())
    }

    /// The array's header, and the shape of its chunks.
    fn header(
        &self,
        shape: Vec<usize>,
        chunk_points: usize,
        name: Option<String>,
        is_scaled: bool,
    ) -> Outcome<(String, Vec<usize>)> {
        let (range, is_big_endian) = (self.promise.guard.finish.range, self.is_big_endian);
        let header = header::Header {
            range,
            is_big_endian,
            name,
            is_scaled,
            ..header::Header::new(self.stored.dtype, &shape, chunk_points)?
        };
        Ok((header.json(&self.asked), header.chunk))
    }

    fn encode<'py>(
        &self,
        values: Bytes<'py>,
        shape: Vec<usize>,
        chain: &str,
        outside: Py<PyAny>,
    ) -> Outcome<[Bound<'py, PyArray1<u8>>; 2]> {
        let (py, chain) = (values.py(), Chain::parse(chain)?);
        let values = Values { bytes: slice(&values), dtype: self.stored.dtype, shape: &shape };
        let body =
            Outside::during(outside, |outside| py.detach(|| chunk::encode(values, chain, &self.promise, outside)))?;
        Ok([body.head, body.payload].map(|piece| piece.into_pyarray(py)))
    }

    /// The chains that stayed in with their sizes, the smallest first, and how many points they were tried on.
    fn rank(
        &self,
        shape: Vec<usize>,
        read: Bound<PyAny>,
        chains: Vec<String>,
        outside: Py<PyAny>,
    ) -> Outcome<(Vec<(String, usize)>, usize)> {
        let chains = chains.iter().map(|chain| Chain::parse(chain)).collect::<packed::Result<Vec<_>>>()?;
        let read = |block: &select::Block| {
            let slices = block.iter().map(|range| PySlice::new(read.py(), range.start as isize, range.end as isize, 1));
            let bytes = read.call1((PyTuple::new(read.py(), slices)?,))?;
            Outcome::Ok(slice(&bytes.extract()?).to_vec())
        };
        let like = Values { bytes: &[], dtype: self.stored.dtype, shape: &shape };
        let ranking = Outside::during(outside, |outside| select::rank(like, read, &chains, &self.promise, outside))?;
        Ok((ranking.sizes.iter().map(|(chain, size)| (chain.to_string(), *size)).collect(), ranking.points))
    }

    fn allowed_errors<'py>(&self, values: PyReadonlyArray1<'py, f64>) -> Bound<'py, PyArray1<f64>> {
        PyArray1::from_iter(
            values.py(),
            values.as_array().iter().map(|&value| self.promise.guard.quality.allowed_error(value)),
        )
    }

    /// The stored values as changed, or else on their coarsest grid, where that keeps the promise.
    fn moved<'py>(
        &self,
        stored: Bytes<'py>,
        changed: Option<PyReadonlyArray1<f64>>,
    ) -> PyResult<Bound<'py, PyArray1<u8>>> {
        let changed = changed.as_ref().map(|changed| changed.as_slice()).transpose()?;
        Ok(grid::rounded(slice(&stored), self.stored.dtype, changed, &self.promise).into_pyarray(stored.py()))
    }
}

/// A whole array in one call, as the C library packs it.
#[pyfunction]
fn pack(values: Bytes, dtype: &str, shape: Vec<usize>, options: &str, outside: Py<PyAny>) -> Outcome<Vec<u8>> {
    let (py, asked) = (values.py(), Asked::parse(options)?);
    let (values, is_big_endian) =
        (Values { bytes: slice(&values), dtype: dtype_of(dtype)?, shape: &shape }, dtype.starts_with('>'));
    Outside::during(outside, |outside| py.detach(|| packed::pack_with(values, is_big_endian, &asked, outside)))
}

#[pyfunction]
fn filter_numbers(options: &str) -> Outcome<Vec<u32>> {
    Ok(filter::numbers_of(options)?)
}

/// The C library and its companions, by their places below a prefix.
#[pyfunction]
fn c_files() -> Vec<(&'static str, &'static [u8])> {
    macro_rules! shared {
        ($name:literal) => {
            ($name, include_bytes!(concat!("../../c/share/", $name)))
        };
    }
    vec![
        ("lib/libpostmoore.so", include_bytes!(concat!(env!("OUT_DIR"), "/libpostmoore.so"))),
        shared!("include/postmoore.h"),
        shared!("include/postmoore.f90"),
        shared!("lib/pkgconfig/postmoore.pc"),
        shared!("lib/cmake/postmoore/postmoore-config.cmake"),
    ]
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("START", frames::START)?;
    module.add("CHUNK_POINTS", header::CHUNK_POINTS)?;
    module.add("OURS", select::OURS.map(|chain| chain.to_string()))?;
    module.add("FILTER", filter::ID)?;
    module.add_class::<Frames>()?;
    module.add_class::<Header>()?;
    module.add_class::<Promise>()?;
    module.add_function(wrap_pyfunction!(c_files, module)?)?;
    module.add_function(wrap_pyfunction!(pack, module)?)?;
    module.add_function(wrap_pyfunction!(filter_numbers, module)?)
}
