//! Floats as byte planes, most significant first. docs/byte-planes.md specifies them.

#[cfg(target_arch = "x86_64")]
mod avx2;

/// A float's bits. Here they stand at the top of 64, whatever its width.
pub trait Word: Copy {
    const EXPONENT: u64;
    fn widened(self) -> u64;
    fn narrowed(bits: u64) -> Self;
}

impl Word for u32 {
    const EXPONENT: u64 = (f32::INFINITY.to_bits() as u64) << 32;
    fn widened(self) -> u64 {
        u64::from(self) << 32
    }
    fn narrowed(bits: u64) -> Self {
        (bits >> 32) as u32
    }
}

impl Word for u64 {
    const EXPONENT: u64 = f64::INFINITY.to_bits();
    fn widened(self) -> u64 {
        self
    }
    fn narrowed(bits: u64) -> Self {
        bits
    }
}

#[derive(Clone, Copy)]
struct Plane {
    /// Its place among the bytes of all planes.
    start: usize,
    width: usize,
    /// The bits of a value that lie above it.
    above: i32,
}

/// Whether planes of these widths, with `bytes` in all, can be those of `count` values.
pub fn fits<W: Word>(widths: &[usize], count: usize, bytes: usize) -> bool {
    let kept: usize = widths.iter().sum();
    widths.iter().all(|width| [1, 2, 4].contains(width))
        && (1..=size_of::<W>()).contains(&kept)
        && kept * count == bytes
}

fn lay_out(widths: &[usize], count: usize) -> Vec<Plane> {
    let aboves = widths.iter().scan(0, |sum, width| Some(std::mem::replace(sum, *sum + width)));
    aboves.zip(widths).map(|(above, &width)| Plane { start: above * count, width, above: 8 * above as i32 }).collect()
}

fn is_normal<W: Word>(bits: u64) -> bool {
    bits & W::EXPONENT != 0 && bits & W::EXPONENT != W::EXPONENT
}

/// Writes the planes one after another. Tells whether a value is subnormal or NaN, which a prefix may not keep.
pub fn split<W: Word>(words: &[W], widths: &[usize], bytes: &mut [u8]) -> bool {
    let planes = lay_out(widths, words.len());
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        // SAFETY: the processor was just seen to have it.
        let (done, is_odd) = unsafe { avx2::split(words, &planes, bytes) };
        return split_from(done, words, &planes, bytes) | is_odd;
    }
    split_from(0, words, &planes, bytes)
}

fn split_from<W: Word>(first: usize, words: &[W], planes: &[Plane], bytes: &mut [u8]) -> bool {
    for plane in planes {
        let places = bytes[plane.start + first * plane.width..].chunks_exact_mut(plane.width);
        for (place, word) in places.zip(&words[first..]) {
            place.copy_from_slice(&(word.widened() << plane.above).to_le_bytes()[8 - plane.width..]);
        }
    }
    words[first..].iter().any(|word| !is_normal::<W>(word.widened()) && (word.widened() & !W::EXPONENT) << 1 != 0)
}

/// Reassembles from the first planes. What is left out is set to its midpoint, but only in normal numbers:
/// it would turn zero into a subnormal number, and infinity into NaN.
pub fn join<W: Word>(bytes: &[u8], widths: &[usize], words: &mut [W]) {
    let (planes, kept) = (lay_out(widths, words.len()), widths.iter().sum::<usize>());
    let midpoint = if kept < size_of::<W>() { 1 << (63 - 8 * kept) } else { 0 };
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        // SAFETY: the processor was just seen to have it.
        let done = unsafe { avx2::join(bytes, &planes, midpoint, words) };
        return join_from(done, bytes, &planes, midpoint, words);
    }
    join_from(0, bytes, &planes, midpoint, words);
}

fn join_from<W: Word>(first: usize, bytes: &[u8], planes: &[Plane], midpoint: u64, words: &mut [W]) {
    for (at, word) in words.iter_mut().enumerate().skip(first) {
        let bits = planes.iter().fold(0, |bits, plane| {
            let mut part = [0; 8];
            part[8 - plane.width..].copy_from_slice(&bytes[plane.start + at * plane.width..][..plane.width]);
            bits | u64::from_le_bytes(part) >> plane.above
        });
        *word = W::narrowed(if is_normal::<W>(bits) { bits | midpoint } else { bits });
    }
}
