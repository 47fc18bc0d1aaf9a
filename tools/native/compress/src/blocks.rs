//! Abstol and Sigbits (Kunkel, Novikova and Betke, 2017): every value of a block in the same number of bits.
//!
//! A block fits the cache, so it is scanned, packed, decoded again and verified on one trip from memory.

use bitpacking::{BitPacker, BitPacker8x};

use crate::bytes::{Decoded, Reader, put_float, put_varint, require};
use crate::float::{Float, spacing, vectorised, widest};
use crate::guard::{Guard, Patches};

const BLOCK: usize = 8192;
const GROUP: usize = BitPacker8x::BLOCK_LEN;
/// In place of a width: the block's values follow as they are.
const RAW: u8 = 255;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Abstol,
    Sigbits,
}

/// The codec's output, and the patches.
pub fn encode<T: Float>(kind: Kind, values: &[T], guard: &Guard) -> (Vec<u8>, Vec<u8>) {
    let (mut patches, mut out) = (Patches::default(), Vec::new());
    let (mut codes, mut cleaned, mut decoded) = (Codes::new(), Vec::new(), vec![T::default(); BLOCK]);
    widest(
        #[inline(always)]
        || {
            for (index, original) in values.chunks(BLOCK).enumerate() {
                let (block, ends) = without_specials(original, guard, &mut cleaned);
                let (start, decoded) = (out.len(), &mut decoded[..block.len()]);
                out.push(RAW);
                let width = match kind {
                    Kind::Abstol => quantise(block, ends, guard, &mut out, &mut codes),
                    Kind::Sigbits => round(block, ends, guard, &mut out, &mut codes),
                };
                let coded_from = out.len();
                if let Some(width) = width
                    && usize::from(width) < 8 * T::BYTES
                    && codes.fit(block.len(), width)
                {
                    out[start] = width;
                    // Packing keeps codes that fit their width, so they need not be unpacked again.
                    codes.pack(block.len(), width, &mut out);
                    decode_block(kind, &mut Reader(&out[start..coded_from]), &mut codes, false, decoded)
                        .expect("it was just written");
                } else {
                    out.truncate(start + 1);
                    out.extend_from_slice(bytemuck::cast_slice(block));
                    decoded.copy_from_slice(block);
                }
                guard.verify(original, decoded, index * BLOCK, &mut patches);
                if index == 0 {
                    out.reserve(out.len() * values.len().div_ceil(BLOCK) * 5 / 4);
                }
            }
        },
    );
    (out, patches.into_bytes())
}

pub fn decode<T: Float>(kind: Kind, bytes: &[u8], out: &mut [T]) -> Decoded<()> {
    let (mut reader, mut codes) = (Reader(bytes), Codes::new());
    vectorised(
        #[inline(always)]
        || {
            for block in out.chunks_mut(BLOCK) {
                decode_block(kind, &mut reader, &mut codes, true, block)?;
            }
            require(reader.0.is_empty())
        },
    )
}

/// Each special value takes that of its left neighbour, so that it widens nothing. Also gives the extremes.
#[inline(always)]
fn without_specials<'a, T: Float>(block: &'a [T], guard: &Guard, cleaned: &'a mut Vec<T>) -> (&'a [T], (T, T)) {
    // NaN counts as an extreme, so only fill values can lie between two that are valid.
    let ends = T::extremes(block);
    if !guard.has_special(&[ends.0, ends.1]) && !guard.has_fill(block) {
        return (block, ends);
    }
    let mut last = block.iter().copied().find(|&value| !guard.is_special(value)).unwrap_or_default();
    cleaned.clear();
    cleaned.extend(block.iter().map(|&value| {
        last = if guard.is_special(value) { last } else { value };
        last
    }));
    (cleaned, T::extremes(cleaned))
}

/// Abstol: steps of two tolerances from the block's minimum. Returns the width of a code.
#[inline(always)]
fn quantise<T: Float>(
    block: &[T],
    (low, high): (T, T),
    guard: &Guard,
    head: &mut Vec<u8>,
    codes: &mut Codes,
) -> Option<u8> {
    let (low, high) = (low.wide(), high.wide());
    let tolerance = guard.tolerance(block);
    // Rounding the decoded value to `T` must fit within the tolerance too.
    let step = 2.0 * (tolerance - spacing::<T>(low.abs().max(high.abs()) + tolerance) * 0.51).min(f64::MAX / 4.0);
    let levels = if low == high { 0.0 } else { (high - low) / step };
    if !(low == high || (step >= f64::MIN_POSITIVE && levels < f64::MOST_STEPS)) {
        return None;
    }
    let (step, inverse) = if low == high { (0.0, 0.0) } else { (step, 1.0 / step) };
    put_float(head, T::of(low));
    put_float(head, step);
    for (code, value) in codes.low.iter_mut().zip(block) {
        *code = ((value.wide() - low) * inverse).nearest() as u32;
    }
    Some(width_of(((high - low) * inverse).nearest() as u64))
}

/// Sigbits: the rounded exponent and mantissa, counted from the block's smallest, and a sign where signs differ.
#[inline(always)]
fn round<T: Float>(
    block: &[T],
    (low, high): (T, T),
    guard: &Guard,
    head: &mut Vec<u8>,
    codes: &mut Codes,
) -> Option<u8> {
    let sign_at = 8 * T::BYTES as u32 - 1;
    let kept = guard.quality.mantissa_bits(low.wide().abs().max(high.wide().abs()));
    let dropped = T::MANTISSA_BITS.checked_sub(kept).filter(|&dropped| dropped > 0)?;
    let (signs, zero) =
        (u8::from(low < T::default()) + u8::from(low < T::default() && high < T::default()), T::default());
    // Zero has a code of its own, or it would stretch the range of exponents to the bottom.
    let smallest = T::of_bits(if low > zero {
        low.bits()
    } else if T::BYTES == 4 {
        u64::from(
            block.iter().fold(!0, |least: u32, v| least.min((v.size().bits() as u32).wrapping_sub(1))).wrapping_add(1),
        )
    } else {
        block.iter().fold(!0, |least: u64, value| least.min(value.size().bits().wrapping_sub(1))).wrapping_add(1)
    });
    let rounded = |size: T| (size.bits() + (1 << (dropped - 1))) >> dropped;
    let first = rounded(smallest).max(1) - 1;
    let largest = if low.size() > high.size() { low.size() } else { high.size() };
    let mixed = u32::from(signs == 1);
    let width = width_of(rounded(largest).saturating_sub(first)) + mixed as u8;
    head.extend([dropped as u8, signs]);
    put_varint(head, first);
    if T::BYTES == 4 {
        let (half, first) = (1u32 << (dropped - 1), first as u32);
        for (code, &value) in codes.low.iter_mut().zip(block) {
            let size = ((value.size().bits() as u32 + half) >> dropped).max(first) - first;
            *code = size << mixed | (u32::from(value < zero) & mixed);
        }
    } else {
        for ((low, high), &value) in codes.low.iter_mut().zip(&mut codes.high).zip(block) {
            let code =
                rounded(value.size()).saturating_sub(first) << mixed | (value.bits() >> sign_at & u64::from(mixed));
            (*low, *high) = (code as u32, (code >> 32) as u32);
        }
    }
    Some(width)
}

#[inline(always)]
fn decode_block<T: Float>(
    kind: Kind,
    reader: &mut Reader,
    codes: &mut Codes,
    unpacks: bool,
    out: &mut [T],
) -> Decoded<()> {
    let width = reader.byte()?;
    if width == RAW {
        for value in out {
            *value = reader.float()?;
        }
        return Ok(());
    }
    require(usize::from(width) < 8 * T::BYTES)?;
    if kind == Kind::Abstol {
        let (low, step) = (reader.float::<T>()?.wide(), reader.float::<f64>()?);
        require(width < 32)?;
        if unpacks {
            codes.unpack(out.len(), width, reader)?;
        }
        for (value, &code) in out.iter_mut().zip(&codes.low) {
            *value = T::of(low + f64::from(code as i32) * step);
        }
        return Ok(());
    }
    let (dropped, signs, first) = (u32::from(reader.byte()?), reader.byte()?, reader.varint()?);
    require(dropped <= T::MANTISSA_BITS && signs <= 2)?;
    if unpacks {
        codes.unpack(out.len(), width, reader)?;
    }
    let (mixed, negative, sign_at) = (u32::from(signs == 1), u32::from(signs == 2), 8 * T::BYTES as u32 - 1);
    if T::BYTES == 4 {
        for (value, &code) in out.iter_mut().zip(&codes.low) {
            let size = if code >> mixed == 0 { 0 } else { (code >> mixed).wrapping_add(first as u32) << dropped };
            *value = T::of_bits(u64::from(size | (code & mixed | negative) << 31));
        }
    } else {
        let upper = if width > 32 { u64::MAX } else { 0 };
        for ((value, &low), &high) in out.iter_mut().zip(&codes.low).zip(&codes.high) {
            let code = u64::from(low) | (u64::from(high) << 32 & upper);
            let size = if code >> mixed == 0 { 0 } else { (code >> mixed).wrapping_add(first) << dropped };
            *value = T::of_bits(size | u64::from(low & mixed | negative) << sign_at);
        }
    }
    Ok(())
}

fn width_of(largest: u64) -> u8 {
    (64 - largest.leading_zeros()) as u8
}

/// A block's codes, as their low and high 32 bits.
struct Codes {
    low: Vec<u32>,
    high: Vec<u32>,
    packer: BitPacker8x,
}

impl Codes {
    fn new() -> Self {
        Self { low: vec![0; BLOCK], high: vec![0; BLOCK], packer: BitPacker8x::new() }
    }

    #[inline(always)]
    fn fit(&self, count: usize, width: u8) -> bool {
        let used = |codes: &[u32]| codes[..count].iter().fold(0, |all, code| all | code);
        if width > 32 { used(&self.high) >> (width - 32) == 0 } else { u64::from(used(&self.low)) >> width == 0 }
    }

    fn pack(&mut self, count: usize, width: u8, out: &mut Vec<u8>) {
        for (codes, width) in [(&mut self.low, width.min(32)), (&mut self.high, width.saturating_sub(32))] {
            let (codes, mut written) = (&mut codes[..count.next_multiple_of(GROUP)], out.len());
            codes[count..].fill(0);
            out.resize(written + codes.len() / 8 * usize::from(width), 0);
            for group in codes.chunks(GROUP).filter(|_| width > 0) {
                written += self.packer.compress(group, &mut out[written..], width);
            }
        }
    }

    fn unpack(&mut self, count: usize, width: u8, reader: &mut Reader) -> Decoded<()> {
        let halves = [(&mut self.low, width.min(32)), (&mut self.high, width.saturating_sub(32))];
        for (codes, width) in halves.into_iter().take(1 + usize::from(width > 32)) {
            for group in codes[..count.next_multiple_of(GROUP)].chunks_mut(GROUP) {
                self.packer.decompress(reader.take(GROUP / 8 * usize::from(width))?, group, width);
            }
        }
        Ok(())
    }
}
