//! One pass of the fast level. The odd layers count as one sequence, in which the neighbours above and behind lie a
//! fixed way back. So a run is a whole layer, or all layers of a block where they are thin.

use super::entropy::{Decoder, Encoder};
use crate::float::{Float, clamp};
use crate::predictive::grid::{LANES, Split, copy_ahead, every_other};
use crate::predictive::pass::{Rows, Setting, WEIGHT_UNIT, WEIGHTS, lanes, put};

const THIN: usize = 16;
/// A neighbour must lie before the group that is being worked on.
const NEAREST: usize = LANES + 1;

pub enum Side<'a, 'b, T> {
    Encode { original: &'a [T], coder: &'a mut Encoder },
    Decode(&'a mut Decoder<'b>),
}

struct Predictor<'a, T> {
    weights: [T; WEIGHTS],
    mean: T,
    step: T,
    inverse: T,
    /// How far back the neighbours lie: above on the left, above, above on the right, behind, and above that.
    lags: [usize; 5],
    /// Value minus interpolation, for all odd values so far, after enough zeros.
    errors: &'a mut [T],
    at: usize,
}

impl<T: Float> Predictor<'_, T> {
    /// `number` gives a group's numbers from its place and its guesses. `values` gets what they decode to.
    #[inline(always)]
    fn run(
        &mut self,
        source: &[T],
        taps: [usize; 6],
        values: &mut [T],
        count: usize,
        mut number: impl FnMut(usize, &[T], [T; LANES]) -> [i32; LANES],
    ) {
        let [near, far, level, above, beside, behind, corner] = self.weights;
        let (mean, step, errors, lags) = (self.mean, self.step, &mut *self.errors, self.lags);
        let padded = count.next_multiple_of(LANES);
        assert!(taps.iter().all(|tap| tap + padded <= source.len()) && self.at + padded <= errors.len());
        assert!(lags.iter().all(|&lag| lag <= self.at));
        // SAFETY: the assertions cover every group that is read. A check of each would take as long as the sums.
        let read = |values: &[T], at: usize| unsafe { values.as_ptr().add(at).cast::<[T; LANES]>().read() };
        for at in (0..padded).step_by(LANES) {
            let (a, b, c) = (read(source, taps[0] + at), read(source, taps[1] + at), read(source, taps[2] + at));
            let (d, e, f) = (read(source, taps[3] + at), read(source, taps[4] + at), read(source, taps[5] + at));
            let here = self.at + at;
            let (left, over) = (read(errors, here - lags[0]), read(errors, here - lags[1]));
            let (right, rear) = (read(errors, here - lags[2]), read(errors, here - lags[3]));
            let rear_over = read(errors, here - lags[4]);
            let (mut first, mut guess) = ([T::default(); LANES], [T::default(); LANES]);
            for i in 0..LANES {
                // Only differences: the compiler swaps the sides of a sum in some lanes, and then loads value by value.
                let middle = c[i] - (c[i] - d[i]) * T::of(0.5);
                let (bend, wide) = ((b[i] - c[i]) - (d[i] - e[i]), (a[i] - c[i]) - (d[i] - f[i]));
                first[i] = middle - ((middle - mean) * level - bend * near - wide * far);
                let from_behind = first[i] - rear[i] * behind - rear_over[i] * corner;
                guess[i] = from_behind - left[i] * beside - right[i] * beside - over[i] * above;
            }
            let numbers = number(at, values, guess);
            let (mut value, mut error) = ([T::default(); LANES], [T::default(); LANES]);
            for i in 0..LANES {
                value[i] = clamp(guess[i] + T::of_i32(numbers[i]) * step, T::default() - T::MAX, T::MAX);
                error[i] = value[i] - first[i];
            }
            put(values, at, value);
            put(errors, here, error);
        }
        self.at += count;
    }

    /// To encode, `values` holds the original values at first.
    #[inline(always)]
    fn code(&mut self, source: &[T], taps: [usize; 6], values: &mut [T], count: usize, side: &mut Side<T>) {
        match side {
            Side::Encode { coder, .. } => {
                let (room, inverse) = (coder.room(count), self.inverse);
                self.run(
                    source,
                    taps,
                    values,
                    count,
                    #[inline(always)]
                    |at, values, guess| {
                        let (value, mut numbers) = (lanes(values, at), [0; LANES]);
                        for i in 0..LANES {
                            let steps = (value[i] - guess[i]) * inverse;
                            numbers[i] = clamp(steps, T::default() - T::MOST_STEPS, T::MOST_STEPS).nearest();
                        }
                        put(room, at, numbers);
                        numbers
                    },
                );
            }
            Side::Decode(coder) => {
                let numbers = coder.take(count);
                self.run(
                    source,
                    taps,
                    values,
                    count,
                    #[inline(always)]
                    |at, _, _| lanes(numbers, at),
                );
            }
        }
    }
}

/// As `predictive::pass::run`. `errors` is only scratch, which the passes share.
#[inline(always)]
#[expect(clippy::too_many_arguments)]
pub fn run<T: Float>(
    shape: &[usize],
    setting: Setting,
    step: f64,
    mean: T,
    known: &[T],
    out: &mut [T],
    errors: &mut Vec<T>,
    mut side: Side<T>,
) {
    let (split, rows) = (Split::of(shape, setting.axis), Rows::of(shape, setting.axis));
    let (evens, odds, inner) = (split.evens(), split.odds(), split.inner);
    let mut weights = setting.weights.map(|weight| f64::from(weight) * WEIGHT_UNIT);
    weights[..2].iter_mut().for_each(|weight| *weight *= 0.25);
    weights[3..].iter_mut().for_each(|weight| *weight = -*weight);
    // A neighbour that does not exist, or is too near, has no weight.
    let (total, plane) = (rows.count * rows.length, rows.in_plane * rows.length);
    let mut lag = |lag: usize, its_weights: &[usize]| {
        if (NEAREST..total).contains(&lag) {
            return lag;
        }
        its_weights.iter().for_each(|&at| weights[at] = 0.0);
        32 * LANES
    };
    let (above, behind) = (lag(rows.length, &[3, 4, 6]), lag(plane, &[5, 6]));
    errors.resize(errors.len().max(above + behind + total + LANES), T::default());
    errors[..above + behind].fill(T::default());
    let (inverse, step) = (T::of(1.0 / setting.step(step)), T::of(setting.step(step)));
    // If the compiler knows that loads overlap, it pieces them together from single values.
    let lags = std::hint::black_box([above + 1, above, above - 1, behind, above + behind]);
    let mut predictor = Predictor {
        weights: std::hint::black_box(weights.map(T::of)),
        mean,
        step,
        inverse,
        lags,
        errors,
        at: above + behind,
    };

    let is_thin = inner < THIN;
    let (runs, layers) = if is_thin { (1, odds) } else { (odds, 1) };
    let count = layers * inner;
    let mut values = vec![T::default(); count + 2 * LANES];
    let mut line = vec![T::default(); if is_thin { (evens + 5) * inner + 2 * LANES } else { 0 }];
    let thin_taps = std::hint::black_box([0, 1, 2, 3, 4, 5].map(|tap| tap * inner));
    // All is written in order, so a copy may run on into what comes next.
    for block in 0..split.outer {
        let (start, own) = (block * split.length * inner, &known[block * evens * inner..]);
        let out = &mut out[start..];
        for run in 0..runs {
            if let Side::Encode { original, .. } = side {
                every_other(&original[start + (2 * run + 1) * inner..], inner, layers, &mut values);
            }
            let mut taps = thin_taps;
            if is_thin {
                pad(own, inner, evens, &mut line);
            } else {
                (0..6).for_each(|tap| taps[tap] = (run + tap).saturating_sub(2).min(evens - 1) * inner);
            }
            predictor.code(if is_thin { &line } else { own }, taps, &mut values, count, &mut side);
            interleave(&own[run * inner..], &values, inner, layers, &mut out[2 * run * inner..]);
        }
        if evens > odds {
            copy_ahead(&own[odds * inner..], &mut out[2 * odds * inner..], inner);
        }
    }
}

/// The layers, with the first twice more before them and the last three times more after them.
#[inline(always)]
fn pad<T: Float>(layers: &[T], inner: usize, count: usize, line: &mut [T]) {
    if inner == 1 {
        copy_ahead(layers, &mut line[2..], count);
        line[..2].fill(layers[0]);
        return line[2 + count..5 + count].fill(layers[count - 1]);
    }
    for before in 0..2 {
        copy_ahead(layers, &mut line[before * inner..], inner);
    }
    copy_ahead(layers, &mut line[2 * inner..], count * inner);
    for after in 0..3 {
        copy_ahead(&layers[(count - 1) * inner..], &mut line[(2 + count + after) * inner..], inner);
    }
}

#[inline(always)]
fn interleave<T: Float>(evens: &[T], odds: &[T], inner: usize, count: usize, out: &mut [T]) {
    let mut done = 0;
    while inner == 1
        && done < count
        && let Some(out) = out[2 * done..].first_chunk_mut::<{ 2 * LANES }>()
    {
        let (even, odd, mut pairs) = (lanes(evens, done), lanes(odds, done), [T::default(); 2 * LANES]);
        for i in 0..LANES {
            (pairs[2 * i], pairs[2 * i + 1]) = (even[i], odd[i]);
        }
        (*out, done) = (pairs, done + LANES);
    }
    for layer in done..count {
        copy_ahead(&evens[layer * inner..], &mut out[2 * layer * inner..], inner);
        copy_ahead(&odds[layer * inner..], &mut out[(2 * layer + 1) * inner..], inner);
    }
}
