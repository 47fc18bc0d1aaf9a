//! The choice of a codec: the chain with the smallest output on a sample.

use std::ops::Range;

use super::chain::{Chain, Codec, Stage};
use super::chunk::{self, NoOutside, Outside};
use super::promise::Promise;
use super::values::Values;
use super::{Error, Result};

const BLOCK_POINTS: usize = 1 << 15;
/// Up to this many points, the chains that are still in are tried on the whole array.
const WHOLE_POINTS: usize = 1 << 20;
/// After a block, only chains within this factor of the best go on. Those of other projects are far slower to try.
const STILL_IN: f64 = 1.3;
const OUTSIDE_STILL_IN: f64 = 1.08;

/// A tie goes to the earlier chain.
pub const OURS: [Chain; 9] = [
    Chain { codec: Codec::PredictiveFast, stage: Stage::None },
    Chain { codec: Codec::Predictive, stage: Stage::None },
    Chain { codec: Codec::Abstol, stage: Stage::None },
    Chain { codec: Codec::Abstol, stage: Stage::Lz4 },
    Chain { codec: Codec::Abstol, stage: Stage::Zstd },
    Chain { codec: Codec::Sigbits, stage: Stage::None },
    Chain { codec: Codec::Sigbits, stage: Stage::Zstd },
    Chain { codec: Codec::Delta, stage: Stage::None },
    Chain { codec: Codec::None, stage: Stage::None },
];

pub type Block = Vec<Range<usize>>;

pub struct Ranking {
    /// The chains that stayed in, with their sizes, the smallest first.
    pub sizes: Vec<(Chain, usize)>,
    pub points: usize,
}

/// Blocks, not scattered points, since codecs live on neighbours. They lie along the diagonal.
fn sample(shape: &[usize]) -> Vec<Block> {
    let mut edges = shape.to_vec();
    while edges.iter().product::<usize>() > BLOCK_POINTS * 3 / 2 {
        let longest = edges.iter_mut().rev().max().expect("an array without axes has one point");
        *longest = *longest * 3 / 4;
    }
    let at = |percent: usize| -> Block {
        let starts = shape.iter().zip(&edges).map(|(length, edge)| (length - edge) * percent / 100);
        starts.zip(&edges).map(|(start, edge)| start..start + edge).collect()
    };
    let whole = shape.iter().map(|&length| 0..length).collect();
    match shape.iter().product::<usize>() {
        _ if edges == shape => vec![whole],
        ..=WHOLE_POINTS => vec![at(50), whole],
        _ => vec![at(50), at(15), at(85)],
    }
}

/// `read` gives a block's values. The array is not empty, and neither is `chains`.
pub fn rank<E: From<Error>>(
    like: Values,
    mut read: impl FnMut(&Block) -> std::result::Result<Vec<u8>, E>,
    chains: &[Chain],
    promise: &Promise,
    outside: &dyn Outside,
) -> std::result::Result<Ranking, E> {
    let mut ranking = Ranking { sizes: chains.iter().map(|&chain| (chain, 0)).collect(), points: 0 };
    for block in sample(like.shape) {
        let best = ranking.sizes.iter().map(|&(_, size)| size).min().unwrap_or(0);
        let margin = |chain: Chain| if chain.codec.is_ours() { STILL_IN } else { OUTSIDE_STILL_IN };
        // A blank block tells nothing.
        ranking.sizes.retain(|&(chain, size)| best <= 200 || size as f64 <= margin(chain) * best as f64);
        let shape: Vec<usize> = block.iter().map(Range::len).collect();
        if shape == like.shape {
            if ranking.sizes.len() == 1 {
                break;
            }
            ranking.sizes.iter_mut().for_each(|(_, size)| *size = 0);
            ranking.points = 0;
        }
        let values = Values { bytes: &read(&block)?, shape: &shape, ..like };
        ranking.points += shape.iter().product::<usize>();
        for (chain, size) in &mut ranking.sizes {
            *size += chunk::encode(values, *chain, promise, outside)?.size();
        }
    }
    ranking.sizes.sort_by_key(|&(_, size)| size);
    Ok(ranking)
}

pub fn among_ours(values: Values, promise: &Promise) -> Result<Chain> {
    let chains: Vec<Chain> = OURS.into_iter().filter(|chain| promise.suits(chain.codec)).collect();
    if values.bytes.is_empty() {
        return Ok(chains[0]);
    }
    let read = |block: &Block| {
        let mut bytes = Vec::new();
        gather(values.bytes, values.shape, block, &mut bytes);
        Ok::<_, Error>(bytes)
    };
    Ok(rank(values, read, &chains, promise, &NoOutside)?.sizes[0].0)
}

fn gather(bytes: &[u8], shape: &[usize], block: &[Range<usize>], out: &mut Vec<u8>) {
    let Some((first, inner)) = block.split_first() else { return out.extend_from_slice(bytes) };
    let layer = bytes.len() / shape[0];
    let layers = &bytes[first.start * layer..first.end * layer];
    if inner.is_empty() {
        return out.extend_from_slice(layers);
    }
    layers.chunks(layer).for_each(|layer| gather(layer, &shape[1..], inner, out));
}
