//! Byte planes, 32 values at a time. Each value is held as its upper and its lower 32 bits.

use std::arch::x86_64::*;

use super::{Plane, Word};

const GROUP: usize = 32;
/// Groups that go to one plane before the next, so that each cache line is filled at one go.
const BLOCK: usize = 8;
/// In bytes. The processor's own prefetcher loses track of this many streams.
const AHEAD: usize = 2048;

#[inline]
#[target_feature(enable = "avx2")]
fn load<T: Copy, const N: usize>(items: &[T]) -> [__m256i; N] {
    assert!(size_of_val(items) >= 32 * N);
    // SAFETY: there are that many bytes, and any bits are a vector.
    unsafe { items.as_ptr().cast::<[__m256i; N]>().read_unaligned() }
}

#[inline]
#[target_feature(enable = "avx2")]
fn store<T: Copy, const N: usize>(items: &mut [T], vectors: [__m256i; N]) {
    assert!(size_of_val(items) >= 32 * N);
    // SAFETY: there is room, and the callers' items are integers, for which any bits will do.
    unsafe { items.as_mut_ptr().cast::<[__m256i; N]>().write_unaligned(vectors) }
}

/// Only a hint, so it may point beyond the items.
#[inline]
#[target_feature(enable = "avx2")]
fn fetch_ahead<T>(items: &[T], bytes: usize) {
    _mm_prefetch::<_MM_HINT_T0>(items.as_ptr().cast::<i8>().wrapping_add(bytes));
}

/// Both shifts give zero for a count that is negative, or 32 and more.
#[inline]
#[target_feature(enable = "avx2")]
fn up(vector: __m256i, bits: i32) -> __m256i {
    _mm256_sllv_epi32(vector, _mm256_set1_epi32(bits))
}

#[inline]
#[target_feature(enable = "avx2")]
fn down(vector: __m256i, bits: i32) -> __m256i {
    _mm256_srlv_epi32(vector, _mm256_set1_epi32(bits))
}

/// Packing and unpacking work within each half of a vector. This swaps the two middle quarters to make up for it.
#[inline]
#[target_feature(enable = "avx2")]
fn across(vector: __m256i) -> __m256i {
    _mm256_permute4x64_epi64::<0b11_01_10_00>(vector)
}

#[inline]
#[target_feature(enable = "avx2")]
fn is_not_normal<W: Word>(upper: __m256i) -> __m256i {
    let all = _mm256_set1_epi32((W::EXPONENT >> 32) as i32);
    let exponent = _mm256_and_si256(upper, all);
    _mm256_or_si256(_mm256_cmpeq_epi32(exponent, all), _mm256_cmpeq_epi32(exponent, _mm256_setzero_si256()))
}

/// How many values it has done, and whether one of them is subnormal or NaN.
#[target_feature(enable = "avx2")]
pub(super) fn split<W: Word>(words: &[W], planes: &[Plane], bytes: &mut [u8]) -> (usize, bool) {
    let (zero, mantissa) = (_mm256_setzero_si256(), _mm256_set1_epi32(!(W::EXPONENT >> 32) as i32 & i32::MAX));
    let mut odd = zero;
    let (mut uppers, mut lowers) = ([[zero; 4]; BLOCK], [[zero; 4]; BLOCK]);
    for (number, block) in words.as_chunks::<GROUP>().0.chunks(BLOCK).enumerate() {
        for ((group, upper), lower) in block.iter().zip(&mut uppers).zip(&mut lowers) {
            for line in (0..size_of_val(group)).step_by(64) {
                fetch_ahead(group, line + AHEAD);
            }
            *upper = load(group);
            for at in 0..4 {
                if size_of::<W>() == 8 {
                    let [first, second] = load(&group[8 * at..]);
                    let (first, second) = (_mm256_castsi256_ps(first), _mm256_castsi256_ps(second));
                    upper[at] = across(_mm256_castps_si256(_mm256_shuffle_ps::<0b11_01_11_01>(first, second)));
                    lower[at] = across(_mm256_castps_si256(_mm256_shuffle_ps::<0b10_00_10_00>(first, second)));
                }
                let fraction = _mm256_or_si256(_mm256_and_si256(upper[at], mantissa), lower[at]);
                odd = _mm256_or_si256(odd, _mm256_and_si256(is_not_normal::<W>(upper[at]), fraction));
            }
        }
        for &Plane { start, width, above } in planes {
            let places = &mut bytes[start + number * BLOCK * GROUP * width..][..block.len() * GROUP * width];
            for ((place, upper), lower) in places.chunks_exact_mut(GROUP * width).zip(&uppers).zip(&lowers) {
                fetch_ahead(place, AHEAD / 4);
                let mut parts = [zero; 4];
                for at in 0..4 {
                    let top = if above >= 32 {
                        up(lower[at], above - 32)
                    } else {
                        _mm256_or_si256(up(upper[at], above), down(lower[at], 32 - above))
                    };
                    parts[at] = down(top, 32 - 8 * width as i32);
                }
                let [a, b, c, d] = parts;
                match width {
                    1 => {
                        let packed = _mm256_packus_epi16(_mm256_packus_epi32(a, b), _mm256_packus_epi32(c, d));
                        store(place, [_mm256_permutevar8x32_epi32(packed, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7))]);
                    }
                    2 => store(place, [across(_mm256_packus_epi32(a, b)), across(_mm256_packus_epi32(c, d))]),
                    _ => store(place, [a, b, c, d]),
                }
            }
        }
    }
    (words.len() / GROUP * GROUP, _mm256_testz_si256(odd, odd) == 0)
}

/// A plane's bytes of a group, each value's at the top of 32 bits.
#[inline]
#[target_feature(enable = "avx2")]
fn tops(place: &[u8], width: usize) -> [__m256i; 4] {
    let zero = _mm256_setzero_si256();
    let [first, second] = match width {
        1 => {
            let [all] = load(place);
            let all = _mm256_permutevar8x32_epi32(all, _mm256_setr_epi32(0, 2, 4, 6, 1, 3, 5, 7));
            [_mm256_unpacklo_epi8(zero, all), _mm256_unpackhi_epi8(zero, all)]
        }
        2 => {
            let [first, second] = load(place);
            [across(first), across(second)]
        }
        _ => return load(place),
    };
    [
        _mm256_unpacklo_epi16(zero, first),
        _mm256_unpackhi_epi16(zero, first),
        _mm256_unpacklo_epi16(zero, second),
        _mm256_unpackhi_epi16(zero, second),
    ]
}

/// How many values it has done.
#[target_feature(enable = "avx2")]
pub(super) fn join<W: Word>(bytes: &[u8], planes: &[Plane], midpoint: u64, words: &mut [W]) -> usize {
    for (number, group) in words.as_chunks_mut::<GROUP>().0.iter_mut().enumerate() {
        let (mut upper, mut lower) = ([_mm256_setzero_si256(); 4], [_mm256_setzero_si256(); 4]);
        for &Plane { start, width, above } in planes {
            let place = &bytes[start + number * GROUP * width..];
            fetch_ahead(place, AHEAD / 4);
            let own = tops(place, width);
            for at in 0..4 {
                if above >= 32 {
                    lower[at] = _mm256_or_si256(lower[at], down(own[at], above - 32));
                } else {
                    upper[at] = _mm256_or_si256(upper[at], down(own[at], above));
                    lower[at] = _mm256_or_si256(lower[at], up(own[at], 32 - above));
                }
            }
        }
        for at in 0..4 {
            let keeps = is_not_normal::<W>(upper[at]);
            let upper =
                _mm256_or_si256(upper[at], _mm256_andnot_si256(keeps, _mm256_set1_epi32((midpoint >> 32) as i32)));
            let lower = _mm256_or_si256(lower[at], _mm256_andnot_si256(keeps, _mm256_set1_epi32(midpoint as i32)));
            if size_of::<W>() == 8 {
                let (upper, lower) = (across(upper), across(lower));
                store(&mut group[8 * at..], [_mm256_unpacklo_epi32(lower, upper), _mm256_unpackhi_epi32(lower, upper)]);
            } else {
                store(&mut group[8 * at..], [upper]);
            }
        }
    }
    words.len() / GROUP * GROUP
}
