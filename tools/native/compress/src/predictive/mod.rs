//! The predictive codec: multi-level interpolation, Lorenzo prediction of its errors, and rANS.
//!
//! The grid is halved, always along its smoothest axis, until one value is left. Each pass then undoes one halving.

mod entropy;
mod fast;
mod fit;
mod grid;
mod pass;
mod rans;

use std::borrow::Cow;

use crate::bytes::{Decoded, Reader, put_float, require};
use crate::float::{Float, spacing, vectorised};
use entropy::{Decoder, Encoder};
use grid::{LANES, Split};
use pass::{Setting, Side, WEIGHTS};

/// Passes this small use plain cubic interpolation, since weights would cost more than they save.
const SMALLEST_FITTED: usize = 512;
const CUBIC: [i8; WEIGHTS] = [-16, 0, 0, 0, 0, 0, 0];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Level {
    Strong,
    Fast,
}

/// The coder of either level.
enum Either<S, F> {
    Strong(S),
    Fast(F),
}

/// All values must be finite. `decoded` gets what the decoder will give, which may miss the tolerance at a few points.
pub fn encode<T: Float>(level: Level, values: &[T], shape: &[usize], tolerance: f64, decoded: &mut [T]) -> Vec<u8> {
    let mut out = Vec::with_capacity(values.len() * 2);
    vectorised(
        #[inline(always)]
        || {
            let (low, high) = T::extremes(values);
            let margin = 0.5 * spacing::<T>(low.wide().abs().max(high.wide().abs()));
            let step = (2.0 * (tolerance - margin).max(0.75 * tolerance)).min(T::MAX.wide() / 4.0);
            let picked = values.iter().step_by(values.len() / 1000 + 1);
            let mean = T::of(picked.clone().map(|value| value.wide() / picked.len() as f64).sum());
            let (mut levels, mut grid, mut shape) = (Vec::new(), Cow::from(values), shape.to_vec());
            let mut share: f64 = 1.0;
            while grid.len() > 1 {
                let (axis, bits) = fit::best_axis(&grid, &shape, step);
                let evens = Split::of(&shape, axis).even_layers(&grid);
                levels.push((std::mem::replace(&mut grid, evens.into()), shape.clone(), axis, share));
                shape[axis] = shape[axis].div_ceil(2);
                // Where nearly all errors round to zero, more exact coarse values pay for themselves in the passes after them.
                share = (share * (0.8 + 2.0 * bits).min(1.0)).max(0.4);
            }
            put_float(&mut out, step);
            put_float(&mut out, mean);
            put_float(&mut out, grid[0]);
            out.push(levels.len() as u8);
            let (mut known, mut errors) = (vec![grid[0]; 1 + LANES], Vec::new());
            let mut coder = match level {
                Level::Strong => Either::Strong(Encoder::with_capacity(values.len())),
                Level::Fast => Either::Fast(fast::entropy::Encoder::with_capacity(values.len())),
            };
            decoded[0] = grid[0];
            while let Some((original, shape, axis, share)) = levels.pop() {
                let mut setting = Setting { axis, step_share: (share * 256.0 - 1.0) as u8, weights: CUBIC };
                out.extend([axis as u8, setting.step_share]);
                if original.len() >= SMALLEST_FITTED {
                    setting.weights = fit::weights(&original, &known, &shape, axis, setting.step(step), mean);
                    out.extend(setting.weights.map(i8::cast_unsigned));
                }
                let mut finer = vec![T::default(); if levels.is_empty() { 0 } else { original.len() + LANES }];
                let destination = if levels.is_empty() { &mut *decoded } else { &mut finer };
                let original = &*original;
                match &mut coder {
                    Either::Strong(coder) => {
                        pass::run(&shape, setting, step, mean, &known, destination, Side::Encode { original, coder });
                    }
                    Either::Fast(coder) => {
                        let side = fast::pass::Side::Encode { original, coder };
                        fast::pass::run(&shape, setting, step, mean, &known, destination, &mut errors, side);
                    }
                }
                known = finer;
            }
            match coder {
                Either::Strong(coder) => coder.finish(&mut out),
                Either::Fast(coder) => coder.finish(&mut out),
            }
        },
    );
    out
}

pub fn decode<T: Float>(level: Level, bytes: &[u8], shape: &[usize], out: &mut [T]) -> Decoded<()> {
    let mut reader = Reader(bytes);
    let (step, mean, first) = (reader.float::<f64>()?, reader.float::<T>()?, reader.float::<T>()?);
    let count = usize::from(reader.byte()?);
    // A pass along an axis undoes the last halving that is left of it.
    let mut halvings: Vec<u32> = shape.iter().map(|length| length.next_power_of_two().ilog2()).collect();
    require(count == halvings.iter().sum::<u32>() as usize)?;
    let mut passes = Vec::new();
    for _ in 0..count {
        let mut setting = Setting { axis: usize::from(reader.byte()?), step_share: reader.byte()?, weights: CUBIC };
        require(halvings.get(setting.axis).is_some_and(|&left| left > 0))?;
        halvings[setting.axis] -= 1;
        let grid: Vec<usize> =
            shape.iter().zip(&halvings).map(|(length, &times)| length.div_ceil(1 << times)).collect();
        if grid.iter().product::<usize>() >= SMALLEST_FITTED {
            let weights = reader.take(WEIGHTS)?;
            setting.weights = std::array::from_fn(|k| weights[k].cast_signed());
        }
        passes.push((setting, grid));
    }
    let (mut known, mut errors) = (vec![first; 1 + LANES], Vec::new());
    out[0] = first;
    vectorised(
        #[inline(always)]
        || {
            let mut coder = match level {
                Level::Strong => Either::Strong(Decoder::new(reader)?),
                Level::Fast => Either::Fast(fast::entropy::Decoder::new(reader, out.len() - 1)?),
            };
            for (number, (setting, grid)) in passes.iter().enumerate() {
                let is_last = number + 1 == count;
                let mut finer = vec![T::default(); if is_last { 0 } else { grid.iter().product::<usize>() + LANES }];
                let destination = if is_last { &mut *out } else { &mut finer };
                match &mut coder {
                    Either::Strong(coder) => {
                        pass::run(grid, *setting, step, mean, &known, destination, Side::Decode(coder))
                    }
                    Either::Fast(coder) => {
                        let side = fast::pass::Side::Decode(coder);
                        fast::pass::run(grid, *setting, step, mean, &known, destination, &mut errors, side);
                    }
                }
                known = finer;
            }
            match coder {
                Either::Strong(coder) => coder.finish(),
                Either::Fast(coder) => coder.finish(),
            }
        },
    )
}
