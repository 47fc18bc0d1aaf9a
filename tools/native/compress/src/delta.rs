//! Our lossless codec: differences of the values' bits along some axes, in byte planes, through zstd.

use crate::bytes::{Corrupt, Decoded, Reader, require};

/// Adding this and flipping by it writes a number in base -2: small ones of either sign have leading zeros, and the
/// trailing zeros of rounded values stay.
const NEGABINARY: u64 = 0xaaaa_aaaa_aaaa_aaaa;
const SAMPLE_POINTS: usize = 1 << 14;

/// How far back the neighbour lies along each of the last three axes.
fn lags(shape: &[usize]) -> Vec<usize> {
    let lengths = shape.iter().rev().filter(|&&length| length > 1).take(3);
    lengths.scan(1, |stride, length| Some(std::mem::replace(stride, *stride * length))).collect()
}

/// Those of the axes whose bits are set.
fn chosen(lags: &[usize], axes: u8) -> impl Iterator<Item = usize> {
    lags.iter().enumerate().filter(move |(axis, _)| axes >> axis & 1 == 1).map(|(_, &lag)| lag)
}

fn differences(mut words: Vec<u64>, lags: &[usize], axes: u8) -> Vec<u64> {
    for lag in chosen(lags, axes) {
        (lag..words.len()).rev().for_each(|at| words[at] = words[at].wrapping_sub(words[at - lag]));
    }
    words.iter_mut().for_each(|word| *word = word.wrapping_add(NEGABINARY) ^ NEGABINARY);
    words
}

/// A zstd frame for each plane, as each has its own frequencies.
fn squeezed(words: &[u64], width: usize, level: i32) -> Vec<u8> {
    let mut zstd = zstd::bulk::Compressor::new(level).expect("the level exists");
    let plane = |byte: usize| words.iter().map(|word| (word >> (8 * byte)) as u8).collect::<Vec<_>>();
    (0..width).flat_map(|byte| zstd.compress(&plane(byte)).expect("zstd takes any bytes")).collect()
}

/// Each value has `width` bytes.
pub fn encode(bytes: &[u8], width: usize, shape: &[usize]) -> Vec<u8> {
    let word = |item: &[u8]| item.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
    let (words, lags): (Vec<u64>, _) = (bytes.chunks(width).map(word).collect(), lags(shape));
    let end = words.len().min(words.len() / 2 + SAMPLE_POINTS / 2);
    let start = end.saturating_sub(SAMPLE_POINTS);
    let size = |&axes: &u8| {
        let first = start.saturating_sub(chosen(&lags, axes).sum());
        squeezed(&differences(words[first..end].to_vec(), &lags, axes)[start - first..], width, 1).len()
    };
    let axes = [0, 1, 3, 5, 7].into_iter().filter(|axes| axes >> lags.len() == 0).min_by_key(size).unwrap_or(0);
    [vec![axes], squeezed(&differences(words, &lags, axes), width, 3)].concat()
}

pub fn decode(payload: &[u8], width: usize, shape: &[usize], out: &mut [u8]) -> Decoded<()> {
    let mut reader = Reader(payload);
    let axes = reader.byte()?;
    require(zstd::bulk::decompress_to_buffer(reader.0, out).map_err(|_| Corrupt)? == out.len())?;
    let mut words = vec![0u64; out.len() / width];
    for (byte, plane) in out.chunks(words.len()).enumerate() {
        words.iter_mut().zip(plane).for_each(|(word, &part)| *word |= u64::from(part) << (8 * byte));
    }
    words.iter_mut().for_each(|word| *word = (*word ^ NEGABINARY).wrapping_sub(NEGABINARY));
    for lag in chosen(&lags(shape), axes) {
        (lag..words.len()).for_each(|at| words[at] = words[at].wrapping_add(words[at - lag]));
    }
    for (item, word) in out.chunks_mut(width).zip(words) {
        item.iter_mut().zip(word.to_le_bytes()).for_each(|(byte, part)| *byte = part);
    }
    Ok(())
}
