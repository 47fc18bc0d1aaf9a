//! One pass: from the even layers of a grid along one axis, predicts and codes its odd layers, row by row.
//!
//! A value is first interpolated from six neighbours along the axis. A Lorenzo predictor then guesses the
//! interpolation's error from that of the rows before. Nothing depends on the same row, so rows vectorise.

use std::array::from_fn;

use super::entropy::{Decoder, Encoder, PADDING};
use super::grid::{LANES, Split};
use crate::float::{Float, clamp};

pub const WEIGHTS: usize = 7;
pub const WEIGHT_UNIT: f64 = 1.0 / 64.0;

/// What the encoder chooses for a pass.
#[derive(Clone, Copy, Default)]
pub struct Setting {
    pub axis: usize,
    /// The step is the chunk's, times this many 256ths plus one.
    pub step_share: u8,
    /// Of the near pair, the far pair and the chunk's mean; then of the errors above, beside that, behind, and above that.
    pub weights: [i8; WEIGHTS],
}

impl Setting {
    pub fn step(&self, full: f64) -> f64 {
        full * ((f64::from(self.step_share) + 1.0) / 256.0)
    }
}

pub enum Side<'a, T> {
    Encode { original: &'a [T], coder: &'a mut Encoder },
    Decode(&'a mut Decoder),
}

/// How the odd layers fall into rows and planes.
pub struct Rows {
    pub length: usize,
    pub in_plane: usize,
    pub count: usize,
}

impl Rows {
    pub fn of(shape: &[usize], axis: usize) -> Self {
        let halved = (0..shape.len()).map(|at| if at == axis { shape[at] / 2 } else { shape[at] });
        let mut lengths =
            halved.clone().enumerate().filter(|&(at, length)| length > 1 || at == axis).map(|(_, n)| n).rev();
        let (length, in_plane) = (lengths.next().unwrap_or(1), lengths.next().unwrap_or(1));
        Self { length, in_plane, count: halved.product::<usize>() / length }
    }
}

#[inline(always)]
pub fn lanes<V: Copy>(values: &[V], at: usize) -> [V; LANES] {
    *values[at..].first_chunk().expect("buffers have room for a whole group")
}

#[inline(always)]
pub fn put<V: Copy>(values: &mut [V], at: usize, group: [V; LANES]) {
    values[at..at + LANES].copy_from_slice(&group);
}

/// `known` holds the even layers, with `LANES` values to spare. All of the grid is written to `out`.
#[inline(always)]
pub fn run<T: Float>(
    shape: &[usize],
    setting: Setting,
    step: f64,
    mean: T,
    known: &[T],
    out: &mut [T],
    mut side: Side<T>,
) {
    let (split, rows) = (Split::of(shape, setting.axis), Rows::of(shape, setting.axis));
    let (length, evens, odds) = (rows.length, split.evens(), split.odds());
    let (inverse, step) = (T::of(1.0 / setting.step(step)), T::of(setting.step(step)));
    let [near, far, level, above, beside, behind, corner] =
        setting.weights.map(|weight| T::of(f64::from(weight) * WEIGHT_UNIT));
    let (half, near, far) = (T::of(0.5), near * T::of(0.25), far * T::of(0.25));
    let padded = length.next_multiple_of(LANES);
    // Errors and sizes of earlier rows: this plane and the one before, or two rows where there is one plane.
    // A row of zeros comes first, for neighbours that do not exist, and zeros lie between the rows.
    let (stride, has_planes) = (padded + LANES, rows.count > rows.in_plane);
    let kept = if has_planes { rows.in_plane + 2 } else { 2 };
    let mut errors = vec![T::default(); (kept + 2) * stride];
    let mut sizes = vec![0f32; (kept + 2) * stride];
    let buffer = || vec![T::default(); padded + LANES];
    let (mut line, mut interpolated, mut predicted, mut values) = (buffer(), buffer(), buffer(), buffer());
    line.resize(padded + 3 * LANES, T::default());
    let (mut numbers, mut contexts) = (vec![0; padded], vec![0; padded]);
    let padding: Vec<i32> = (0..padded).map(|at| if at < length { 0 } else { PADDING }).collect();
    // If the compiler knows that loads overlap, it pieces them together from single values.
    let one = std::hint::black_box(1);
    let (mut in_plane, mut slot) = (0, 0);
    let (mut block, mut layer, mut offset) = (0, 0, 0);
    for row in 0..rows.count {
        let back = |rows_back: usize| {
            LANES + stride * (1 + if slot >= rows_back { slot - rows_back } else { slot + kept - rows_back })
        };
        let (has_above, has_behind) = (in_plane > 0, row >= rows.in_plane);
        let up = if has_above { back(1) } else { LANES };
        let before = if has_behind { back(rows.in_plane) } else { LANES };
        let diagonal = if has_above && has_behind { back(rows.in_plane + 1) } else { LANES };
        // Missing neighbours must not make a row look calm.
        let spread = if has_above && has_behind {
            1.0
        } else if has_above {
            1.7
        } else {
            2.4
        };

        let (even_start, start) = (block * evens * split.inner, block * split.length * split.inner);
        let (source, taps): (&[T], [usize; 6]) = if split.inner == 1 {
            let own = &known[even_start..][..evens];
            line[2..2 + evens].copy_from_slice(own);
            line[..2].fill(own[0]);
            line[2 + evens..5 + evens].fill(own[evens - 1]);
            (&line, from_fn(|tap| tap))
        } else {
            (known, from_fn(|tap| even_start + (layer + tap).saturating_sub(2).min(evens - 1) * split.inner + offset))
        };
        for at in (0..padded).step_by(LANES) {
            let (a, b, c) = (lanes(source, taps[0] + at), lanes(source, taps[1] + at), lanes(source, taps[2] + at));
            let (d, e, f) = (lanes(source, taps[3] + at), lanes(source, taps[4] + at), lanes(source, taps[5] + at));
            let (left, over, right) =
                (lanes(&errors, up + at - one), lanes(&errors, up + at), lanes(&errors, up + at + one));
            let (rear, rear_over) = (lanes(&errors, before + at), lanes(&errors, diagonal + at));
            let (size_left, size_over, size_right) =
                (lanes(&sizes, up + at - one), lanes(&sizes, up + at), lanes(&sizes, up + at + one));
            let (rear_left, rear_size, rear_right) =
                (lanes(&sizes, before + at - one), lanes(&sizes, before + at), lanes(&sizes, before + at + one));
            let (mut first, mut second, mut context) = ([T::default(); LANES], [T::default(); LANES], [0; LANES]);
            for i in 0..LANES {
                let inner = c[i] + d[i];
                let (bend, middle) = (b[i] + e[i] - inner, inner * half);
                first[i] = middle + (bend * near + (a[i] + f[i] - inner) * far + (mean - middle) * level);
                second[i] = first[i]
                    + (over[i] * above + (left[i] + right[i]) * beside + (rear[i] * behind + rear_over[i] * corner));
                let around = (size_left[i] + size_right[i])
                    + (size_over[i] + rear_size[i]) * 1.5
                    + (rear_left[i] + rear_right[i]) * 0.5;
                let shape = ((bend.size() + (d[i] - c[i]).size() * T::of(SLOPE)) * inverse).narrow();
                let activity = clamp(around * spread + shape * SHAPE + 0.0625, 0.0625, 1e9);
                // Two contexts for each doubling.
                context[i] = ((activity.to_bits() >> 22) as i32 - 2 * (127 - 4)).min(PADDING - 1);
            }
            put(&mut interpolated, at, first);
            put(&mut predicted, at, second);
            let padding = lanes(&padding, at);
            put(&mut contexts, at, from_fn(|i| context[i] | padding[i]));
        }

        let place = start + (2 * layer + 1) * split.inner + offset;
        match &mut side {
            Side::Encode { original, coder } => {
                if split.inner == 1 {
                    let pairs = original[start..][..split.length].as_chunks::<2>().0;
                    values.iter_mut().zip(pairs).for_each(|(value, pair)| *value = pair[1]);
                } else {
                    values[..length].copy_from_slice(&original[place..][..length]);
                }
                for at in (0..padded).step_by(LANES) {
                    let (value, guess, mut number) = (lanes(&values, at), lanes(&predicted, at), [0; LANES]);
                    for i in 0..LANES {
                        number[i] = clamp((value[i] - guess[i]) * inverse, T::default() - T::MOST_STEPS, T::MOST_STEPS)
                            .nearest();
                    }
                    let padding = lanes(&padding, at);
                    put(&mut numbers, at, from_fn(|i| if padding[i] == 0 { number[i] } else { 0 }));
                }
                coder.push(&numbers, &contexts);
            }
            Side::Decode(coder) => coder.pull(&mut numbers, &contexts),
        }

        let own = LANES + stride * (1 + slot);
        for at in (0..padded).step_by(LANES) {
            let (number, guess, first) = (lanes(&numbers, at), lanes(&predicted, at), lanes(&interpolated, at));
            let (mut value, mut error, mut size) = ([T::default(); LANES], [T::default(); LANES], [0.0; LANES]);
            for i in 0..LANES {
                value[i] = clamp(guess[i] + T::of_i32(number[i]) * step, T::default() - T::MAX, T::MAX);
                (error[i], size[i]) = (value[i] - first[i], (number[i] as f32).abs());
            }
            put(&mut values, at, value);
            put(&mut errors, own + at, error);
            put(&mut sizes, own + at, size);
        }
        put(&mut errors, own + length, [T::default(); LANES]);
        put(&mut sizes, own + length, [0.0; LANES]);

        if split.inner == 1 {
            let (pairs, last) = out[start..][..split.length].as_chunks_mut::<2>();
            let own = &known[even_start..][..evens];
            let (wide, rest) = pairs.as_chunks_mut::<LANES>();
            for ((pairs, even), odd) in
                wide.iter_mut().zip(own.as_chunks::<LANES>().0).zip(values.as_chunks::<LANES>().0)
            {
                let (even, odd) = (*even, *odd);
                *pairs = from_fn(|i| [even[i], odd[i]]);
            }
            let done = wide.len() * LANES;
            rest.iter_mut()
                .zip(&own[done..])
                .zip(&values[done..])
                .for_each(|((pair, &even), &odd)| *pair = [even, odd]);
            last.fill(own[evens - 1]);
            block += 1;
        } else {
            out[place..][..length].copy_from_slice(&values[..length]);
            offset += length;
            if offset == split.inner {
                (layer, offset) = (layer + 1, 0);
                (block, layer) = if layer == odds { (block + 1, 0) } else { (block, layer) };
            }
        }
        in_plane = if in_plane + 1 == rows.in_plane { 0 } else { in_plane + 1 };
        slot = if slot + 1 == kept { 0 } else { slot + 1 };
    }
    for (index, even) in
        known.chunks_exact(split.inner).take(if split.inner > 1 { split.outer * evens } else { 0 }).enumerate()
    {
        out[(index / evens * split.length + index % evens * 2) * split.inner..][..split.inner].copy_from_slice(even);
    }
}

// How much the bend and the slope of the known neighbours count in a value's context.
const SHAPE: f32 = 0.5;
const SLOPE: f64 = 0.25;
