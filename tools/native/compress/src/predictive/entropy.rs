//! Codes whole numbers as tokens, with a table of frequencies for each context.

use super::grid::LANES;
use super::rans::{self, Input, LOWEST_STATE, TOTAL};
use crate::bytes::{Decoded, Reader, put_section, put_varint, require};

/// The last context pads a row to whole groups. Its one token is certain, and so costs nothing.
pub const CONTEXTS: usize = 32;
pub const PADDING: i32 = CONTEXTS as i32 - 1;
const TOKENS: usize = 256;

/// Sizes below this are tokens of their own. Larger ones keep their top three bits, and the rest go uncoded.
const DIRECT: u32 = 32;
const SIZE_CLASSES: usize = 128;

/// A token is twice the class of the size, less one if the number is negative.
#[inline(always)]
fn token_of(number: i32) -> u32 {
    let size = number.unsigned_abs();
    // The top bits of a float are its exponent and leading bits. Sizes that a float would round are shortened first.
    let top = if size < 1 << 24 { size } else { size & !0xff };
    let class = if size < DIRECT { size } else { ((top as i32 as f32).to_bits() >> 21) - ((127 + 5) << 2) + DIRECT };
    2 * class - u32::from(number < 0)
}

#[inline(always)]
fn has_large(numbers: &[i32]) -> bool {
    numbers.iter().fold(0, |all, number| all | number.unsigned_abs()) >= DIRECT
}

#[derive(Default)]
pub struct Encoder {
    /// Context in the high byte, token in the low one.
    groups: Vec<[u16; LANES]>,
    extra: Vec<u8>,
    pending: u64,
    pending_bits: u32,
}

impl Encoder {
    pub fn with_capacity(count: usize) -> Self {
        Self { groups: Vec::with_capacity(count / LANES * 5 / 4), ..Self::default() }
    }

    /// Whole groups, padded with zeros in the context `PADDING`.
    #[inline(always)]
    pub fn push(&mut self, numbers: &[i32], contexts: &[i32]) {
        let groups = numbers.as_chunks::<LANES>().0;
        for (numbers, contexts) in groups.iter().zip(contexts.as_chunks::<LANES>().0) {
            let mut symbols = [0; LANES];
            for lane in 0..LANES {
                symbols[lane] = ((contexts[lane] as u32) << 8 | token_of(numbers[lane])) as u16;
            }
            self.groups.push(symbols);
        }
        if !has_large(numbers) {
            return;
        }
        for size in groups.iter().filter(|group| has_large(*group)).flatten().map(|number| number.unsigned_abs()) {
            let extra = std::hint::select_unpredictable(size < DIRECT, 0, (size | DIRECT).ilog2() - 2);
            self.pending |= u64::from(size & ((1 << extra) - 1)) << self.pending_bits;
            self.pending_bits += extra;
            if self.pending_bits >= 32 {
                self.extra.extend_from_slice(&(self.pending as u32).to_le_bytes());
                (self.pending, self.pending_bits) = (self.pending >> 32, self.pending_bits - 32);
            }
        }
    }

    pub fn finish(mut self, out: &mut Vec<u8>) {
        // Four sets of counters, since neighbours are often equal and would wait for each other.
        let mut counts = vec![[0u32; 4]; CONTEXTS * TOKENS];
        let counters = &mut counts[..CONTEXTS * TOKENS];
        for group in &self.groups {
            for lane in 0..LANES {
                counters[usize::from(group[lane]) % (CONTEXTS * TOKENS)][lane % 4] += 1;
            }
        }
        let mut slots = Box::new([TOTAL; 1 << 14]);
        for (counts, slots) in counts.chunks(TOKENS).zip(slots.chunks_mut(TOKENS)).take(CONTEXTS - 1) {
            let of = |token: usize| counts[token].iter().sum::<u32>();
            // A square root is as precise as a count deserves, and mostly fits one byte.
            let mut roots: Vec<u8> = Vec::new();
            let by_class = (0..SIZE_CLASSES).map(|class| of(2 * class) + if class > 0 { of(2 * class - 1) } else { 0 });
            let used = by_class.clone().rposition(|count| count > 0).map_or(0, |last| last + 1);
            by_class.take(used).for_each(|count| put_varint(&mut roots, f64::from(count).sqrt().round() as u64));
            put_section(out, &roots);
            let mut start = 0;
            for (slot, frequency) in slots.iter_mut().zip(frequencies(&roots).expect("they were just written")) {
                *slot = frequency | start << 16;
                start += frequency;
            }
        }
        let (mut states, mut words) = ([[LOWEST_STATE; LANES]; 2], vec![0; (self.groups.len() + 1) * LANES]);
        let at = rans::encode(&self.groups, &slots, &mut states, &mut words);
        self.extra.extend_from_slice(&self.pending.to_le_bytes()[..self.pending_bits.div_ceil(8) as usize]);
        put_section(out, &self.extra);
        out.extend(states.iter().flatten().flat_map(|state| state.to_le_bytes()));
        out.extend(words[at..].iter().flat_map(|word| word.to_le_bytes()));
    }
}

/// Each token's share of `TOTAL`, in whole numbers only. Both signs of a size get the same.
fn frequencies(roots: &[u8]) -> Decoded<Vec<u32>> {
    let (mut reader, mut weights) = (Reader(roots), Vec::new());
    while !reader.0.is_empty() {
        let root = reader.varint()?;
        require(root < 1 << 20 && weights.len() < 2 * SIZE_CLASSES - 1)?;
        if weights.is_empty() { weights.push(2 * root * root) } else { weights.extend([root * root; 2]) }
    }
    let sum: u64 = weights.iter().sum();
    if sum == 0 {
        return Ok(Vec::new());
    }
    // What is too rare for one share gets one all the same, and the others divide the rest.
    let is_rare = |weight: u64| weight > 0 && weight * u64::from(TOTAL) < 2 * sum;
    let spare = u64::from(TOTAL) - weights.iter().filter(|&&weight| is_rare(weight)).count() as u64;
    let common: u64 = weights.iter().filter(|&&weight| !is_rare(weight)).sum();
    let (mut so_far, mut given) = (0, 0);
    let share = |&weight: &u64| {
        if is_rare(weight) {
            return 1;
        }
        so_far += weight;
        let before = std::mem::replace(&mut given, so_far * spare / common);
        (given - before) as u32
    };
    Ok(weights.iter().map(share).collect())
}

pub struct Decoder {
    table: Vec<u32>,
    input: Input<2>,
    extra: Vec<u8>,
    extra_at: usize,
}

impl Decoder {
    pub fn new(mut reader: Reader) -> Decoded<Self> {
        let mut table = Vec::with_capacity(CONTEXTS * TOTAL as usize);
        for context in 0..CONTEXTS {
            let found = if context + 1 < CONTEXTS { frequencies(reader.section()?)? } else { Vec::new() };
            for (token, &frequency) in if found.is_empty() { &[TOTAL] } else { &found[..] }.iter().enumerate() {
                table.extend((0..frequency).map(|place| rans::entry(token, frequency, place)));
            }
        }
        require(table.len() == CONTEXTS * TOTAL as usize)?;
        let extra = [reader.section()?, &[0; 8]].concat();
        Ok(Self { table, input: Input::read(reader)?, extra, extra_at: 0 })
    }

    #[inline(always)]
    pub fn pull(&mut self, numbers: &mut [i32], contexts: &[i32]) {
        let groups = numbers.as_chunks_mut::<LANES>().0;
        rans::decode(&mut self.input, &self.table, contexts.as_chunks().0, groups);
        for group in groups {
            let (tokens, mut classes) = (*group, 0);
            for lane in 0..LANES {
                let (class, sign) = ((tokens[lane] + 1) >> 1, -(tokens[lane] & 1));
                group[lane] = (class ^ sign) - sign;
                classes |= class;
            }
            for number in if classes < DIRECT as i32 { &mut [] } else { &mut group[..] } {
                let class = number.unsigned_abs();
                let extra = std::hint::select_unpredictable(class < DIRECT, 0, (class / 4).wrapping_sub(5));
                let top = std::hint::select_unpredictable(class < DIRECT, class, 4 + class % 4);
                let window = self.extra.get(self.extra_at / 8..).and_then(|rest| rest.first_chunk()).unwrap_or(&[0; 8]);
                let rest = (u64::from_le_bytes(*window) >> (self.extra_at % 8)) as u32 & ((1 << extra) - 1);
                *number = number.signum() * (top << extra | rest) as i32;
                self.extra_at += extra as usize;
            }
        }
    }

    pub fn finish(self) -> Decoded<()> {
        self.input.finish()
    }
}
