//! Floats as byte planes, most significant first. docs/byte-planes.md specifies them.

use crate::float::{Float, vectorised};

/// Values at a time: they stay in the first cache while each plane passes over them.
const BLOCK: usize = 512;

/// A float's bits, in an integer of its own width, so that vectors hold as many as can be.
pub trait Word: Copy + Default + Eq + std::ops::BitOr<Output = Self> + std::ops::BitAnd<Output = Self> {
    type Value: Float;
    const EXPONENT: Self;
    const MANTISSA: Self;
    fn part<const WIDTH: usize>(self, shift: u32) -> [u8; WIDTH];
    fn placed<const WIDTH: usize>(bytes: [u8; WIDTH], shift: u32) -> Self;
}

macro_rules! word {
    ($word:ty, $float:ty) => {
        impl Word for $word {
            type Value = $float;
            const EXPONENT: Self = <$float>::INFINITY.to_bits();
            const MANTISSA: Self = <$float>::MIN_POSITIVE.to_bits() - 1;
            #[inline(always)]
            fn part<const WIDTH: usize>(self, shift: u32) -> [u8; WIDTH] {
                let mut bytes = [0; WIDTH];
                match WIDTH {
                    1 => bytes.copy_from_slice(&[(self >> shift) as u8]),
                    2 => bytes.copy_from_slice(&((self >> shift) as u16).to_le_bytes()),
                    _ => bytes.copy_from_slice(&((self >> shift) as u32).to_le_bytes()),
                }
                bytes
            }
            #[inline(always)]
            fn placed<const WIDTH: usize>(bytes: [u8; WIDTH], shift: u32) -> Self {
                let mut wide = [0; 4];
                wide[..WIDTH].copy_from_slice(&bytes);
                (u32::from_le_bytes(wide) as $word) << shift
            }
        }
    };
}
word!(u32, f32);
word!(u64, f64);

/// Whether planes of these widths, with `bytes` in all, can be those of `count` values.
pub fn fits<W: Word>(widths: &[usize], count: usize, bytes: usize) -> bool {
    let kept: usize = widths.iter().sum();
    widths.iter().all(|width| [1, 2, 4].contains(width))
        && (1..=W::Value::BYTES).contains(&kept)
        && kept * count == bytes
}

#[inline(always)]
fn take<W: Word, const WIDTH: usize>(block: &[W], shift: u32, plane: &mut [u8]) {
    for (bytes, word) in plane.as_chunks_mut::<WIDTH>().0.iter_mut().zip(block) {
        *bytes = word.part(shift);
    }
}

#[inline(always)]
fn put<W: Word, const WIDTH: usize>(plane: &[u8], shift: u32, block: &mut [W]) {
    for (word, bytes) in block.iter_mut().zip(plane.as_chunks::<WIDTH>().0) {
        *word = *word | W::placed(*bytes, shift);
    }
}

#[inline(always)]
fn is_normal<W: Word>(word: W) -> bool {
    (word & W::EXPONENT != W::default()) & (word & W::EXPONENT != W::EXPONENT)
}

/// Writes the planes one after another. Tells whether a value is subnormal or NaN, which a prefix may not keep.
pub fn split<W: Word>(words: &[W], widths: &[usize], planes: &mut [u8]) -> bool {
    vectorised(
        #[inline(always)]
        || {
            let mut odd = W::default();
            for (number, block) in words.chunks(BLOCK).enumerate() {
                odd = block.iter().fold(odd, |odd, &word| odd | if is_normal(word) { W::default() } else { word });
                let mut above = 0;
                for &width in widths {
                    let plane = &mut planes[above * words.len() + number * BLOCK * width..][..block.len() * width];
                    above += width;
                    let shift = 8 * (W::Value::BYTES - above) as u32;
                    match width {
                        1 => take::<W, 1>(block, shift, plane),
                        2 => take::<W, 2>(block, shift, plane),
                        _ => take::<W, 4>(block, shift, plane),
                    }
                }
            }
            odd & W::MANTISSA != W::default()
        },
    )
}

/// Reassembles from the first planes. What is left out is set to its midpoint, but only in normal numbers:
/// it would turn zero into a subnormal number, and infinity into NaN.
pub fn join<W: Word>(planes: &[u8], widths: &[usize], words: &mut [W]) {
    let (count, dropped) = (words.len(), W::Value::BYTES - widths.iter().sum::<usize>());
    vectorised(
        #[inline(always)]
        || {
            for (number, block) in words.chunks_mut(BLOCK).enumerate() {
                block.fill(W::default());
                let mut above = 0;
                for &width in widths {
                    let plane = &planes[above * count + number * BLOCK * width..][..block.len() * width];
                    above += width;
                    let shift = 8 * (W::Value::BYTES - above) as u32;
                    match width {
                        1 => put::<W, 1>(plane, shift, block),
                        2 => put::<W, 2>(plane, shift, block),
                        _ => put::<W, 4>(plane, shift, block),
                    }
                }
                if dropped > 0 {
                    let midpoint = W::placed([0x80], 8 * (dropped as u32 - 1));
                    for word in block {
                        *word = *word | if is_normal(*word) { midpoint } else { W::default() };
                    }
                }
            }
        },
    )
}
