//! One chunk through one chain of codecs, under the guarantee: fill the holes, encode, decode, check, patch.

use std::borrow::Cow;

use super::chain::{BITROUND, Chain, Codec, PCODEC, Stage};
use super::grid::snap;
use super::header::Header;
use super::promise::Promise;
use super::values::{Dtype, Values, as_working};
use super::{Error, Result, damaged};
use crate::blocks::{self, Kind};
use crate::bytes::{Reader, put_float, require};
use crate::float::{Float, vectorised};
use crate::guard::{Finish, Patches};
use crate::predictive::{self, Level};
use crate::quality::power_of_two_below;
use crate::{companding, crc32, delta, holes};

const COMPANDED: u8 = 1;
const PACKED_PATCHES: u8 = 2;
const CHECKED: u8 = 4;
const ON_GRID: u8 = 8;

/// Runs other projects' codecs.
pub trait Outside {
    /// None where the codec does not take such values. The bounds are an absolute one, and one per leading bit.
    fn encode(&self, name: &str, values: Values, bounds: (f64, f64)) -> Result<Option<Vec<u8>>>;
    fn decode(&self, name: &str, payload: Values, tolerance: f64) -> Result<Vec<u8>>;
}

pub struct NoOutside;

pub fn needs_python(name: &str) -> Error {
    Error::Unsupported(format!("the codec {name} is another project's, and only postmoore's Python package runs it"))
}

impl Outside for NoOutside {
    fn encode(&self, name: &str, _: Values, _: (f64, f64)) -> Result<Option<Vec<u8>>> {
        Err(needs_python(name))
    }

    fn decode(&self, name: &str, _: Values, _: f64) -> Result<Vec<u8>> {
        Err(needs_python(name))
    }
}

/// A frame's body, in two pieces so that the large one is not copied.
pub struct Body {
    pub head: Vec<u8>,
    pub payload: Vec<u8>,
}

impl Body {
    pub fn size(&self) -> usize {
        self.head.len() + self.payload.len()
    }

    fn new(chain: Chain, mut flags: u8, extra: &[u8], mut patches: Vec<u8>, payload: Vec<u8>) -> Self {
        if patches.len() > 64
            && let smaller = Stage::Zstd.encode(patches.clone())
            && smaller.len() < patches.len()
        {
            (flags, patches) = (flags | PACKED_PATCHES, smaller);
        }
        let length = (patches.len() as u32).to_le_bytes();
        let head = [&chain.number().to_le_bytes()[..], &[flags], &length, extra, &patches].concat();
        Self { head, payload: chain.stage.encode(payload) }
    }
}

/// What stands in for a codec where no value may change. Ours never fall back on another project's.
pub fn exact_for(codec: Codec) -> Chain {
    if codec.is_ours() { Codec::Delta } else { PCODEC }.alone()
}

pub fn encode(values: Values, chain: Chain, promise: &Promise, outside: &dyn Outside) -> Result<Body> {
    let exactly = |chain: Chain| {
        let payload = match chain.codec {
            Codec::Outside { name, .. } => outside.encode(name, values, (0.0, 0.0))?,
            Codec::Delta => None,
            _ => Some(values.bytes.to_vec()),
        };
        let (codec, payload) = match payload {
            Some(payload) => (chain.codec, payload),
            None => (Codec::Delta, delta::encode(values.bytes, values.dtype.bytes, values.shape)),
        };
        Ok(Body::new(Chain { codec, ..chain }, 0, &[], Vec::new(), payload))
    };
    if chain.codec.is_exact() {
        return exactly(chain);
    }
    if !promise.suits(chain.codec) {
        return exactly(exact_for(chain.codec));
    }
    let lossy = as_working!(values.dtype, T => {
        let working = values.dtype.working::<T>(values.bytes);
        if let Some(kind) = block_kind(chain.codec) {
            let (payload, patches) = blocks::encode(kind, &working, &promise.guard);
            return Ok(Body::new(chain, 0, &[], patches, payload));
        }
        encode_smooth(&working, values.shape, chain, promise, outside)?
    });
    // A tolerance near the data's own precision is cheaper to keep by keeping everything.
    if lossy.size() * 10 > values.bytes.len() * 6 {
        return Ok(std::cmp::min_by_key(lossy, exactly(exact_for(chain.codec))?, Body::size));
    }
    Ok(lossy)
}

fn block_kind(codec: Codec) -> Option<Kind> {
    match codec {
        Codec::Abstol => Some(Kind::Abstol),
        Codec::Sigbits => Some(Kind::Sigbits),
        _ => None,
    }
}

fn level_of(codec: Codec) -> Level {
    if codec == Codec::PredictiveFast { Level::Fast } else { Level::Strong }
}

/// For codecs that live on neighbours, and so must not see the special values.
fn encode_smooth<T: Float>(
    values: &[T],
    shape: &[usize],
    chain: Chain,
    promise: &Promise,
    outside: &dyn Outside,
) -> Result<Body> {
    let guard = &promise.guard;
    let has_holes = vectorised(
        #[inline(always)]
        || guard.has_special(values),
    );
    let valid: Cow<[T]> = if has_holes && guard.quality.is_pointwise() {
        values.iter().copied().filter(|&value| !guard.is_special(value)).collect()
    } else {
        values.into()
    };
    let per_leading_bit = match chain.codec {
        BITROUND => {
            guard.quality.tightest(&values.iter().copied().filter(|&v| !guard.is_special(v)).collect::<Vec<_>>()).1
        }
        _ => 0.0,
    };
    let tolerance = if promise.step > 0.0 { 0.499 * promise.step } else { guard.tolerance(&valid) };
    let companded = if chain.codec == BITROUND { None } else { share_and_floor(&valid, promise, tolerance) };
    let smoothed = |image: &dyn Fn(f64) -> f64| {
        let mut wide: Vec<f64> =
            values.iter().map(|&value| if guard.is_special(value) { f64::NAN } else { image(value.wide()) }).collect();
        holes::fill(&mut wide, shape);
        wide
    };
    let (mut flags, mut extra) = (0, Vec::new());
    let (coded, mut decoded) = if let Some((share, floor)) = companded {
        flags |= COMPANDED;
        put_float(&mut extra, floor);
        let images = smoothed(&|value| companding::compress(value, floor));
        let (coded, decoded) = run(&images, shape, chain.codec, (share, 0.0), outside)?;
        (coded, decoded.iter().map(|&image| T::of(companding::expand(image, floor))).collect())
    } else {
        let smooth: Cow<[T]> =
            if has_holes { smoothed(&|value| value).into_iter().map(T::of).collect() } else { values.into() };
        run(&smooth, shape, chain.codec, (tolerance, per_leading_bit), outside)?
    };
    if promise.step > 0.0 {
        flags |= ON_GRID;
        put_float(&mut extra, promise.step);
        snap(&mut decoded, promise.step);
    }
    if let Some((tolerance, checksum)) = coded.checked {
        flags |= CHECKED;
        put_float(&mut extra, tolerance);
        extra.extend(checksum.to_le_bytes());
    }
    let patches = promise.patches(values, &mut decoded);
    Ok(Body::new(Chain { codec: coded.codec, ..chain }, flags, &extra, patches, coded.payload))
}

struct Coded {
    codec: Codec,
    payload: Vec<u8>,
    /// Another version of an outside library, or another processor, might decode other values than were verified.
    checked: Option<(f64, u32)>,
}

/// Also gives what the decoder will. Ours steps in where an outside codec cannot, as SPERR on a thin last chunk.
fn run<T: Float>(
    smooth: &[T],
    shape: &[usize],
    codec: Codec,
    bounds: (f64, f64),
    outside: &dyn Outside,
) -> Result<(Coded, Vec<T>)> {
    let values = Values { bytes: bytemuck::cast_slice(smooth), dtype: Dtype::of::<T>(), shape };
    if let Codec::Outside { name, .. } = codec
        && let Some(payload) = outside.encode(name, values, bounds)?
    {
        let decoded = outside.decode(name, Values { bytes: &payload, ..values }, bounds.0)?;
        require(decoded.len() == values.bytes.len())?;
        let checked = Some((bounds.0, crc32(&decoded, 0)));
        return Ok((Coded { codec, payload, checked }, bytemuck::pod_collect_to_vec(&decoded)));
    }
    let codec = if codec.is_ours() { codec } else { Codec::Predictive };
    let mut decoded = vec![T::default(); smooth.len()];
    let payload = predictive::encode(level_of(codec), smooth, shape, bounds.0, &mut decoded);
    Ok((Coded { codec, payload, checked: None }, decoded))
}

/// A bound on the logarithm above a floor, where that needs fewer steps than the one absolute `tolerance`.
fn share_and_floor<T: Float>(valid: &[T], promise: &Promise, tolerance: f64) -> Option<(f64, f64)> {
    let quality = &promise.guard.quality;
    if !quality.is_pointwise() || valid.is_empty() {
        return None;
    }
    let share = quality.tightest(valid).1.min(0.5);
    if !(share >= 1e-12 && tolerance / share > 0.0 && tolerance / share < 1e300) {
        return None;
    }
    let floor = power_of_two_below(tolerance / share).max(f64::MIN_POSITIVE);
    let sample = valid.iter().step_by(valid.len() / 1000 + 1).map(|value| value.wide().abs().max(floor).log2());
    let typical = sample.clone().sum::<f64>() / sample.len() as f64 - 0.5 + share.log2();
    // Rounding the value to its type must fit as well.
    let share = (share - 0.5f64.powi(T::MANTISSA_BITS as i32 + 1)).max(share / 2.0);
    (typical > tolerance.log2() + 0.3).then_some((share, floor))
}

/// A chunk's body, taken apart.
struct Parts<'a> {
    codec: Codec,
    floor: f64,
    step: f64,
    checked: Option<(f64, u32)>,
    patches: Cow<'a, [u8]>,
    payload: Cow<'a, [u8]>,
}

impl<'a> Parts<'a> {
    fn of(body: &'a [u8], points: usize) -> Result<Self> {
        let (mut reader, most) = (Reader(body), 32 * points + (1 << 16));
        let chain = Chain::of_number(u16::from_le_bytes([reader.byte()?, reader.byte()?]));
        let chain = chain.ok_or_else(|| Error::Unsupported("its codec is of a later postmoore".into()))?;
        let (flags, patch_bytes) = (reader.byte()?, reader.word()? as usize);
        let floor = if flags & COMPANDED != 0 { reader.float()? } else { 0.0 };
        let step = if flags & ON_GRID != 0 { reader.float()? } else { 0.0 };
        let checked = if flags & CHECKED != 0 { Some((reader.float()?, reader.word()?)) } else { None };
        let patch_stage = if flags & PACKED_PATCHES != 0 { Stage::Zstd } else { Stage::None };
        let patches = patch_stage.decode(reader.take(patch_bytes)?, most)?;
        Ok(Self { codec: chain.codec, floor, step, checked, patches, payload: chain.stage.decode(reader.0, most)? })
    }

    fn decode_lossy<T: Float>(
        &self,
        shape: &[usize],
        finish: Finish,
        out: &mut [T],
        outside: &dyn Outside,
    ) -> Result<()> {
        if self.floor != 0.0 {
            let mut images = vec![0.0; out.len()];
            self.run(shape, &mut images, outside)?;
            out.iter_mut().zip(images).for_each(|(value, image)| *value = T::of(companding::expand(image, self.floor)));
        } else {
            self.run(shape, out, outside)?;
        }
        if self.step != 0.0 {
            snap(out, self.step);
        }
        finish.apply(out);
        Ok(Patches::apply(&self.patches, out)?)
    }

    fn run<T: Float>(&self, shape: &[usize], out: &mut [T], outside: &dyn Outside) -> Result<()> {
        if let Codec::Outside { name, .. } = self.codec {
            let (tolerance, checksum) = self.checked.ok_or(crate::bytes::Corrupt)?;
            let decoded =
                outside.decode(name, Values { bytes: &self.payload, dtype: Dtype::of::<T>(), shape }, tolerance)?;
            if decoded.len() != size_of_val(out) || crc32(&decoded, 0) != checksum {
                return Err(damaged(&format!("this machine's {name} decodes other values than the one that wrote it")));
            }
            bytemuck::cast_slice_mut(out).copy_from_slice(&decoded);
            return Ok(());
        }
        Ok(match block_kind(self.codec) {
            Some(kind) => blocks::decode(kind, &self.payload, out),
            None => predictive::decode(level_of(self.codec), &self.payload, shape, out),
        }?)
    }
}

/// `out` has the bytes of `shape`, which is not empty.
pub fn decode(body: &[u8], header: &Header, shape: &[usize], out: &mut [u8], outside: &dyn Outside) -> Result<()> {
    let (dtype, points) = (header.dtype, out.len() / header.dtype.bytes);
    let parts = Parts::of(body, points)?;
    let exact = match parts.codec {
        Codec::Delta => return Ok(delta::decode(&parts.payload, dtype.bytes, shape, out)?),
        Codec::None => parts.payload,
        Codec::Outside { name, is_exact: true } => {
            outside.decode(name, Values { bytes: &parts.payload, dtype, shape }, 0.0)?.into()
        }
        _ => {
            require(dtype != Dtype::FLOAT16)?;
            let finish = Finish { range: header.range, whole: dtype.is_whole() };
            return as_working!(dtype, T => {
                if !dtype.is_whole() && let Ok(out) = bytemuck::try_cast_slice_mut::<u8, T>(out) {
                    return parts.decode_lossy(shape, finish, out, outside);
                }
                let mut working = vec![T::default(); points];
                parts.decode_lossy(shape, finish, &mut working, outside).map(|()| dtype.store(&working, out))
            });
        }
    };
    require(exact.len() == out.len())?;
    out.copy_from_slice(&exact);
    Ok(())
}
