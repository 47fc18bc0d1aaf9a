//! Packing by hand, as a program does that uses no derived datatypes.

/// Blocks of 8-byte words, as (offset, length), that recur `repeats` times, `period` words apart.
#[derive(Clone, Debug)]
pub struct Pattern {
    pub blocks: Vec<(usize, usize)>,
    pub period: usize,
    pub repeats: usize,
}

impl Pattern {
    pub fn packed_words(&self) -> usize {
        self.repeats * self.blocks.iter().map(|&(_, length)| length).sum::<usize>()
    }

    pub fn spread_words(&self) -> usize {
        self.repeats * self.period
    }

    pub fn pack(&self, spread: &[u64], packed: &mut [u64]) {
        self.for_each_block(|from, to, length| copy(&spread[from..from + length], &mut packed[to..to + length]));
    }

    pub fn unpack(&self, packed: &[u64], spread: &mut [u64]) {
        self.for_each_block(|to, from, length| copy(&packed[from..from + length], &mut spread[to..to + length]));
    }

    /// Visits each block's place in the spread and in the packed buffer, and its length.
    #[inline(always)]
    fn for_each_block(&self, mut visit: impl FnMut(usize, usize, usize)) {
        // A plain strided loop, so that the commonest layout is as quick as the one that people write.
        if let [(offset, 1)] = self.blocks[..] {
            (0..self.repeats).for_each(|repeat| visit(repeat * self.period + offset, repeat, 1));
            return;
        }
        let mut packed = 0;
        for repeat in 0..self.repeats {
            for &(offset, length) in &self.blocks {
                visit(repeat * self.period + offset, packed, length);
                packed += length;
            }
        }
    }
}

/// Short blocks are copied in line: a call of `memcpy` would cost more than the copy.
#[inline(always)]
fn copy(from: &[u64], to: &mut [u64]) {
    match from.len() {
        1 => to[0] = from[0],
        2 => to[..2].copy_from_slice(&from[..2]),
        3 => to[..3].copy_from_slice(&from[..3]),
        4 => to[..4].copy_from_slice(&from[..4]),
        _ => to.copy_from_slice(from),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn moves_the_blocks_and_nothing_else(
            gaps_and_lengths in prop::collection::vec((0..4usize, 1..7usize), 1..5),
            repeats in 1..5usize,
        ) {
            let (mut blocks, mut is_sent) = (vec![], vec![]);
            for (gap, length) in gaps_and_lengths {
                blocks.push((is_sent.len() + gap, length));
                is_sent.extend((0..gap + length).map(|index| index >= gap));
            }
            let pattern = Pattern { blocks, period: is_sent.len(), repeats };
            let spread: Vec<u64> = (1..=pattern.spread_words() as u64).collect();
            let masked: Vec<u64> = spread.iter().zip(is_sent.iter().cycle()).map(|(v, &s)| v * s as u64).collect();
            let (mut packed, mut back) = (vec![0; pattern.packed_words()], vec![0; spread.len()]);
            pattern.pack(&spread, &mut packed);
            pattern.unpack(&packed, &mut back);
            prop_assert_eq!(packed, masked.iter().copied().filter(|&v| v != 0).collect::<Vec<_>>());
            prop_assert_eq!(back, masked);
        }
    }
}
