//! The inner steps of rANS, on eight states at once. Several such sets take turns, so that their steps overlap.
//!
//! Each step exists for AVX2 and as plain code, which defines it.

use super::grid::LANES;
use crate::bytes::{Decoded, Reader, require};

pub const PRECISION: u32 = 11;
pub const TOTAL: u32 = 1 << PRECISION;
pub const LOWEST_STATE: u32 = 1 << 15;

pub type States<const SETS: usize> = [[u32; LANES]; SETS];

/// For the encoder: a symbol's frequency in the low half, and its start in the high one.
pub type Slots = [u32; 1 << 14];

/// For the decoder, by context and slot: the token in the low byte, then the frequency, then the place within it.
pub fn entry(token: usize, frequency: u32, place: u32) -> u32 {
    token as u32 | frequency << 8 | place << 20
}

#[cfg(target_arch = "x86_64")]
fn has_avx2() -> bool {
    is_x86_feature_detected!("avx2") && is_x86_feature_detected!("popcnt")
}

/// Codes the groups from last to first, into the end of `words`. Returns where the words start.
pub fn encode<const SETS: usize>(
    groups: &[[u16; LANES]],
    slots: &Slots,
    states: &mut States<SETS>,
    words: &mut [u16],
) -> usize {
    assert!(words.len() >= (groups.len() + 1) * LANES);
    #[cfg(target_arch = "x86_64")]
    if has_avx2() {
        // SAFETY: the processor has the instructions, and `words` has room for every lane and one store more.
        return unsafe { avx2::encode(groups, slots, states, words) };
    }
    encode_plain(groups, slots, states, words)
}

fn encode_plain<const SETS: usize>(
    groups: &[[u16; LANES]],
    slots: &Slots,
    states: &mut States<SETS>,
    words: &mut [u16],
) -> usize {
    let mut at = words.len();
    for group in groups.iter().rev() {
        states.rotate_right(1);
        for (state, &symbol) in states[0].iter_mut().zip(group).rev() {
            let slot = slots[usize::from(symbol) % slots.len()];
            let (frequency, start) = (slot & 0xffff, slot >> 16);
            if *state >> (31 - PRECISION) >= frequency {
                at -= 1;
                (words[at], *state) = (*state as u16, *state >> 16);
            }
            *state = ((*state / frequency) << PRECISION) + *state % frequency + start;
        }
    }
    at
}

pub struct Input<const SETS: usize> {
    pub states: States<SETS>,
    /// With `LANES` zeros at the end.
    pub words: Vec<u16>,
    pub at: usize,
}

impl<const SETS: usize> Input<SETS> {
    /// The states and the words, which end a stream.
    pub fn read(mut reader: Reader) -> Decoded<Self> {
        let mut states = [[0; LANES]; SETS];
        for state in states.as_flattened_mut() {
            *state = reader.word()?;
        }
        require(reader.0.len().is_multiple_of(2))?;
        let mut words = vec![0; reader.0.len() / 2 + LANES];
        bytemuck::cast_slice_mut(&mut words)[..reader.0.len()].copy_from_slice(reader.0);
        Ok(Self { states, words, at: 0 })
    }

    /// The encoder began with these states, so anything else means that the two went different ways.
    pub fn finish(self) -> Decoded<()> {
        require(self.states == [[LOWEST_STATE; LANES]; SETS] && self.at + LANES == self.words.len())
    }
}

/// Gives a token for each context. `table` has `TOTAL` entries for each context, and a power of two of those.
#[inline(always)]
pub fn decode<const SETS: usize>(
    input: &mut Input<SETS>,
    table: &[u32],
    contexts: &[[i32; LANES]],
    tokens: &mut [[i32; LANES]],
) {
    assert!(table.len().is_power_of_two() && input.words.len() >= LANES);
    #[cfg(target_arch = "x86_64")]
    if has_avx2() {
        // SAFETY: the processor has the instructions, and the lengths are what its masks and clamps assume.
        return unsafe { avx2::decode(input, table, contexts, tokens) };
    }
    decode_plain(input, table, contexts, tokens)
}

fn decode_plain<const SETS: usize>(
    input: &mut Input<SETS>,
    table: &[u32],
    contexts: &[[i32; LANES]],
    tokens: &mut [[i32; LANES]],
) {
    for (contexts, tokens) in contexts.iter().zip(tokens) {
        for ((state, &context), token) in input.states[0].iter_mut().zip(contexts).zip(tokens) {
            let entry = table[((context as u32) << PRECISION | (*state % TOTAL)) as usize % table.len()];
            *state = (entry >> 8 & 0xfff).wrapping_mul(*state >> PRECISION).wrapping_add(entry >> 20);
            if *state < LOWEST_STATE {
                *state = *state << 16 | u32::from(*input.words.get(input.at).unwrap_or(&0));
                input.at += 1;
            }
            *token = (entry & 0xff) as i32;
        }
        input.states.rotate_left(1);
    }
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;
    use std::mem::transmute_copy;

    use super::*;

    /// Byte shuffles by mask of lanes: `[0]` spreads words out to those lanes, `[1]` gathers theirs at the end.
    static SHUFFLES: [[[u16; LANES]; 256]; 2] = {
        let mut tables = [[[0x8080; LANES]; 256]; 2];
        let mut index = 0;
        while index < 256 * LANES {
            let (mask, lane) = (index / LANES, index % LANES);
            if mask >> lane & 1 == 1 {
                let below = (mask & ((1 << lane) - 1)).count_ones() as usize;
                tables[0][mask][lane] = 0x0100 + 0x0202 * below as u16;
                tables[1][mask][LANES - mask.count_ones() as usize + below] = 0x0100 + 0x0202 * lane as u16;
            }
            index += 1;
        }
        tables
    };

    #[target_feature(enable = "avx2,popcnt")]
    pub unsafe fn encode<const SETS: usize>(
        groups: &[[u16; LANES]],
        slots: &Slots,
        states: &mut States<SETS>,
        words: &mut [u16],
    ) -> usize {
        let all = |value: u32| _mm256_set1_epi32(value as i32);
        let mut at = words.len();
        // SAFETY: indices are masked to the table, and the caller has checked the room in `words`.
        unsafe {
            let mut sets: [__m256i; SETS] = transmute_copy(states);
            for group in groups.iter().rev() {
                let last = sets[SETS - 1];
                let symbols =
                    _mm256_and_si256(_mm256_cvtepu16_epi32(_mm_loadu_si128(group.as_ptr().cast())), all((1 << 14) - 1));
                let slot = _mm256_i32gather_epi32::<4>(slots.as_ptr().cast(), symbols);
                let (frequency, start) = (_mm256_and_si256(slot, all(0xffff)), _mm256_srli_epi32::<16>(slot));
                let fits = _mm256_cmpgt_epi32(frequency, _mm256_srli_epi32::<{ 31 - PRECISION as i32 }>(last));
                let full = !_mm256_movemask_ps(_mm256_castsi256_ps(fits)) as u8;
                let low = _mm256_and_si256(last, all(0xffff));
                let low = _mm_packus_epi32(_mm256_castsi256_si128(low), _mm256_extracti128_si256::<1>(low));
                let shuffle = _mm_loadu_si128(SHUFFLES[1][usize::from(full)].as_ptr().cast());
                _mm_storeu_si128(words.as_mut_ptr().add(at - LANES).cast(), _mm_shuffle_epi8(low, shuffle));
                at -= full.count_ones() as usize;
                let state = _mm256_blendv_epi8(_mm256_srli_epi32::<16>(last), last, fits);
                // The quotient is below 2^20, so in floats and lowered by a half it is right or one too small.
                let inverse = _mm256_div_ps(_mm256_set1_ps(1.0), _mm256_cvtepi32_ps(frequency));
                let rough = _mm256_sub_ps(_mm256_mul_ps(_mm256_cvtepi32_ps(state), inverse), _mm256_set1_ps(0.5));
                let quotient = _mm256_cvttps_epi32(rough);
                let rest = _mm256_sub_epi32(state, _mm256_mullo_epi32(quotient, frequency));
                let carry =
                    _mm256_andnot_si256(_mm256_cmpgt_epi32(frequency, rest), _mm256_sub_epi32(all(TOTAL), frequency));
                let shifted = _mm256_add_epi32(_mm256_slli_epi32::<{ PRECISION as i32 }>(quotient), start);
                for set in (1..SETS).rev() {
                    sets[set] = sets[set - 1];
                }
                sets[0] = _mm256_add_epi32(_mm256_add_epi32(shifted, rest), carry);
            }
            *states = transmute_copy(&sets);
        }
        at
    }

    #[target_feature(enable = "avx2,popcnt")]
    pub unsafe fn decode<const SETS: usize>(
        input: &mut Input<SETS>,
        table: &[u32],
        contexts: &[[i32; LANES]],
        tokens: &mut [[i32; LANES]],
    ) {
        let all = |value: u32| _mm256_set1_epi32(value as i32);
        let (mut at, last) = (input.at, input.words.len() - LANES);
        // SAFETY: indices are masked to the table, and reads of words are clamped to the zeros at their end.
        unsafe {
            let mut sets: [__m256i; SETS] = transmute_copy(&input.states);
            let mut step = |first: __m256i, contexts: &[i32; LANES], tokens: &mut [i32; LANES]| {
                let base = _mm256_slli_epi32::<{ PRECISION as i32 }>(_mm256_loadu_si256(contexts.as_ptr().cast()));
                let index = _mm256_and_si256(
                    _mm256_or_si256(base, _mm256_and_si256(first, all(TOTAL - 1))),
                    all(table.len() as u32 - 1),
                );
                let entry = _mm256_i32gather_epi32::<4>(table.as_ptr().cast(), index);
                let frequency = _mm256_and_si256(_mm256_srli_epi32::<8>(entry), all(0xfff));
                let scaled = _mm256_mullo_epi32(frequency, _mm256_srli_epi32::<{ PRECISION as i32 }>(first));
                let state = _mm256_add_epi32(scaled, _mm256_srli_epi32::<20>(entry));
                let is_low = _mm256_cmpeq_epi32(_mm256_srli_epi32::<15>(state), all(0));
                let mask = _mm256_movemask_ps(_mm256_castsi256_ps(is_low)) as u8;
                let words = _mm_loadu_si128(input.words.as_ptr().add(at.min(last)).cast());
                let words = _mm_shuffle_epi8(words, _mm_loadu_si128(SHUFFLES[0][usize::from(mask)].as_ptr().cast()));
                at += mask.count_ones() as usize;
                let shifted = _mm256_sllv_epi32(state, _mm256_and_si256(is_low, all(16)));
                _mm256_storeu_si256(tokens.as_mut_ptr().cast(), _mm256_and_si256(entry, all(0xff)));
                _mm256_or_si256(shifted, _mm256_cvtepu16_epi32(words))
            };
            // In whole rounds, each set stays in its register.
            let ((rounds, contexts), (out, tokens)) =
                (contexts.as_chunks::<SETS>(), tokens[..contexts.len()].as_chunks_mut::<SETS>());
            for (contexts, tokens) in rounds.iter().zip(out) {
                for set in 0..SETS {
                    sets[set] = step(sets[set], &contexts[set], &mut tokens[set]);
                }
            }
            for (contexts, tokens) in contexts.iter().zip(tokens) {
                let next = step(sets[0], contexts, tokens);
                sets = std::array::from_fn(|set| if set + 1 < SETS { sets[set + 1] } else { next });
            }
            (input.states, input.at) = (transmute_copy(&sets), at);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_plain_and_the_vector_steps_agree() {
        let (frequencies, starts) = ([1, 3, 500, TOTAL - 504], [0, 1, 4, 504]);
        let (mut slots, mut table) = ([0; 1 << 14], Vec::new());
        for token in 0..4 {
            slots[token] = frequencies[token] | starts[token] << 16;
            table.extend((0..frequencies[token]).map(|place| entry(token, frequencies[token], place)));
        }
        let symbol = |index: usize| ((index as u32).wrapping_mul(2_654_435_761).wrapping_pow(2) >> 30) as u16;
        let groups: Vec<[u16; LANES]> =
            (0..20_001).map(|group| std::array::from_fn(|lane| symbol(group * LANES + lane))).collect();
        let [vector, plain] = [encode, encode_plain].map(|encode| {
            let (mut states, mut words) = ([[LOWEST_STATE; LANES]; 4], vec![0; (groups.len() + 1) * LANES]);
            let at = encode(&groups, &slots, &mut states, &mut words);
            (states, [&words[at..], &[0; LANES]].concat())
        });
        assert!(vector == plain);
        for decode in [decode, decode_plain] {
            let (mut input, mut tokens) =
                (Input { states: plain.0, words: plain.1.clone(), at: 0 }, vec![[0; LANES]; groups.len()]);
            decode(&mut input, &table, &vec![[0; LANES]; groups.len()], &mut tokens);
            assert!(tokens.iter().zip(&groups).all(|(tokens, group)| *tokens == group.map(i32::from)));
        }
    }
}
