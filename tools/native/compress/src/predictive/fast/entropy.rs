//! Codes whole numbers in blocks. A block's class says how large they are, and so picks a table and how many low bits
//! go uncoded. A block of zeros costs nothing else. The differences of the classes are coded in the same way.

use bitpacking::{BitPacker, BitPacker1x};

use super::tables::{ENTRIES, SHAPES, SHIFTED, SLOTS};
use crate::bytes::{Decoded, Reader, put_section, require};
use crate::predictive::grid::LANES;
use crate::predictive::rans::{self, Input, LOWEST_STATE};

const BLOCK: usize = BitPacker1x::BLOCK_LEN;
const GROUPS: usize = BLOCK / LANES;
/// So few classes are stored as bytes.
const FEW: usize = 16;
/// Numbers are coded this many at a time, while they are in the cache.
const BATCH: usize = 4096;
const MOST_CLASS: u8 = 36;

/// The table of a class above zero, and how many low bits it leaves uncoded.
#[inline(always)]
fn table_and_shift(class: u8) -> (usize, u8) {
    ((usize::from(class) - 1).min(SHIFTED), class.saturating_sub(SHIFTED as u8))
}

/// The numbers, or the differences of the classes of the tier before.
#[derive(Default)]
struct Tier {
    classes: Vec<u8>,
    symbols: Vec<[u16; LANES]>,
    low_bits: Vec<u8>,
}

impl Tier {
    #[inline(always)]
    fn push(&mut self, blocks: &[[i32; BLOCK]]) {
        for block in blocks {
            let (mut folded, mut sum, mut largest) = ([0u32; BLOCK], 0, 0);
            for (folded, &number) in folded.iter_mut().zip(block) {
                *folded = (number << 1 ^ number >> 31) as u32;
                sum += number.unsigned_abs().min(1 << 26);
                largest = largest.max(*folded);
            }
            let mut class = (32 - sum.leading_zeros()) as u8;
            if class == 0 {
                self.classes.push(0);
                continue;
            }
            while largest >> table_and_shift(class).1 > SHAPES[table_and_shift(class).0].1 {
                class += 1;
            }
            self.classes.push(class);
            let (table, shift) = table_and_shift(class);
            let mut symbols = [[0; LANES]; GROUPS];
            for (symbol, folded) in symbols.as_flattened_mut().iter_mut().zip(&mut folded) {
                *symbol = ((table as u32) << 8 | *folded >> shift) as u16;
                *folded &= (1 << shift) - 1;
            }
            self.symbols.extend_from_slice(&symbols);
            if shift > 0 {
                let start = self.low_bits.len();
                self.low_bits.extend_from_slice(&[0; 4 * BLOCK]);
                let length = BitPacker1x::new().compress(&folded, &mut self.low_bits[start..], shift);
                self.low_bits.truncate(start + length);
            }
        }
    }
}

pub struct Encoder {
    tier: Tier,
    numbers: Vec<i32>,
    waiting: usize,
}

impl Encoder {
    pub fn with_capacity(count: usize) -> Self {
        let (classes, symbols) = (Vec::with_capacity(count / BLOCK + 1), Vec::with_capacity(count / LANES + GROUPS));
        Self {
            tier: Tier { classes, symbols, low_bits: Vec::with_capacity(count) },
            numbers: vec![0; 2 * BATCH],
            waiting: 0,
        }
    }

    /// Where the next `count` numbers go, with `LANES` more that do not count.
    #[inline(always)]
    pub fn room(&mut self, count: usize) -> &mut [i32] {
        if self.waiting >= BATCH {
            let whole = self.waiting / BLOCK * BLOCK;
            self.tier.push(self.numbers[..whole].as_chunks().0);
            self.numbers.copy_within(whole..self.waiting, 0);
            self.waiting -= whole;
        }
        self.waiting += count;
        if self.numbers.len() < self.waiting + LANES {
            self.numbers.resize(self.waiting + LANES, 0);
        }
        &mut self.numbers[self.waiting - count..self.waiting + LANES]
    }

    #[inline(always)]
    pub fn finish(self, out: &mut Vec<u8>) {
        let (mut tiers, mut tier, mut numbers) = (Vec::new(), self.tier, self.numbers);
        numbers.truncate(self.waiting);
        loop {
            numbers.resize(numbers.len().next_multiple_of(BLOCK), 0);
            tier.push(numbers.as_chunks().0);
            if tier.classes.len() <= FEW {
                out.extend_from_slice(&tier.classes);
                tiers.push(tier);
                break;
            }
            let before = [0].iter().chain(&tier.classes);
            numbers =
                tier.classes.iter().zip(before).map(|(&class, &before)| i32::from(class) - i32::from(before)).collect();
            tiers.push(std::mem::take(&mut tier));
        }
        tiers.iter().rev().for_each(|tier| put_section(out, &tier.low_bits));
        let mut words = vec![0; tiers.iter().map(|tier| (tier.symbols.len() + 1) * LANES).sum()];
        let (mut states, mut at) = ([[LOWEST_STATE; LANES]; GROUPS], words.len());
        for tier in &tiers {
            at = rans::encode(&tier.symbols, &SLOTS, &mut states, &mut words[..at]);
        }
        out.extend_from_slice(bytemuck::cast_slice(&states));
        out.extend_from_slice(bytemuck::cast_slice(&words[at..]));
    }
}

pub struct Decoder<'a> {
    input: Input<GROUPS>,
    classes: Vec<u8>,
    low_bits: &'a [u8],
    blocks_done: usize,
    tables: Vec<[i32; LANES]>,
    tokens: Vec<[i32; LANES]>,
    numbers: Vec<i32>,
    /// Which of `numbers` are decoded and not yet taken.
    ready: std::ops::Range<usize>,
}

impl<'a> Decoder<'a> {
    #[inline(always)]
    pub fn new(mut reader: Reader<'a>, count: usize) -> Decoded<Self> {
        let mut blocks = vec![count.div_ceil(BLOCK)];
        while let Some(&last) = blocks.last().filter(|&&last| last > FEW) {
            blocks.push(last.div_ceil(BLOCK));
        }
        let classes = reader.take(blocks[blocks.len() - 1])?.to_vec();
        let low_bits = blocks.iter().map(|_| reader.section()).collect::<Decoded<Vec<_>>>()?;
        let (input, numbers) = (Input::read(reader)?, vec![0; 2 * BATCH]);
        let mut decoder = Self {
            input,
            classes,
            low_bits: &[],
            blocks_done: 0,
            tables: vec![],
            tokens: vec![],
            numbers,
            ready: 0..0,
        };
        for low_bits in low_bits {
            let uncoded: usize =
                decoder.classes.iter().map(|class| usize::from(class.saturating_sub(SHIFTED as u8))).sum();
            require(decoder.classes.iter().all(|&class| class <= MOST_CLASS) && low_bits.len() == uncoded * BLOCK / 8)?;
            (decoder.low_bits, decoder.blocks_done, decoder.ready) = (low_bits, 0, 0..0);
            blocks.pop();
            if let Some(&count) = blocks.last() {
                let mut class = 0u8;
                let sums = decoder.take(count)[..count].iter().map(|&difference| {
                    class = class.wrapping_add(difference as u8);
                    class
                });
                decoder.classes = sums.collect();
            }
        }
        Ok(decoder)
    }

    /// The next `count` numbers, and `LANES` more that mean nothing.
    #[inline(always)]
    pub fn take(&mut self, count: usize) -> &[i32] {
        if self.ready.len() < count {
            self.numbers.copy_within(self.ready.clone(), 0);
            self.ready = 0..self.ready.len();
            if self.numbers.len() < count + BATCH + LANES {
                self.numbers.resize(count + BATCH + LANES, 0);
            }
            while self.ready.len() < count {
                self.decode_batch();
            }
        }
        self.ready.start += count;
        &self.numbers[self.ready.start - count..self.ready.start + LANES]
    }

    #[inline(always)]
    fn decode_batch(&mut self) {
        let classes = &self.classes[self.blocks_done..self.classes.len().min(self.blocks_done + BATCH / BLOCK)];
        assert!(!classes.is_empty(), "the shape says how many numbers there are");
        self.tables.clear();
        for &class in classes.iter().filter(|&&class| class > 0) {
            self.tables.extend_from_slice(&[[table_and_shift(class).0 as i32; LANES]; GROUPS]);
        }
        self.tokens.resize(self.tokens.len().max(self.tables.len()), [0; LANES]);
        rans::decode(&mut self.input, &ENTRIES, &self.tables, &mut self.tokens);
        let mut tokens = self.tokens.as_flattened().as_chunks::<BLOCK>().0.iter();
        for (block, &class) in self.numbers[self.ready.end..].as_chunks_mut::<BLOCK>().0.iter_mut().zip(classes) {
            if class == 0 {
                *block = [0; BLOCK];
                continue;
            }
            let (tokens, shift, mut low) = (tokens.next().expect("one for each"), table_and_shift(class).1, [0; BLOCK]);
            if shift > 0 {
                self.low_bits = &self.low_bits[BitPacker1x::new().decompress(self.low_bits, &mut low, shift)..];
            }
            let (tokens, mut numbers) = (*tokens, [0; BLOCK]);
            for at in 0..BLOCK {
                let folded = (tokens[at] as u32) << shift | low[at];
                numbers[at] = (folded >> 1) as i32 ^ -((folded & 1) as i32);
            }
            *block = numbers;
        }
        self.blocks_done += classes.len();
        self.ready.end += classes.len() * BLOCK;
    }

    pub fn finish(self) -> Decoded<()> {
        self.input.finish()
    }
}
