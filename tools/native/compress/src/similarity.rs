//! The statistics behind the four tests of a time step. NaN in `original` marks a missing point.

use crate::float::vectorised;

const WINDOW: usize = 7;

fn valid_pairs<'a>(original: &'a [f64], returned: &'a [f64]) -> impl Iterator<Item = (f64, f64)> + 'a {
    original.iter().zip(returned).map(|(&x, &y)| (x, y)).filter(|(x, _)| !x.is_nan())
}

/// The smallest valid value, and a length by which to divide so that no square overflows or vanishes.
fn origin_and_range(original: &[f64]) -> (f64, f64) {
    let (low, high) = original.iter().fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), &x| {
        (if x < low { x } else { low }, if x > high { x } else { high })
    });
    (low, if high > low { (high - low).min(f64::MAX) } else { low.abs() }.max(f64::MIN_POSITIVE))
}

/// Two constant fields count as 1, and a constant against a varying one as 0.
pub fn pearson(original: &[f64], returned: &[f64]) -> f64 {
    let scale = origin_and_range(original).1.recip();
    let Some((first_x, first_y)) = valid_pairs(original, returned).next() else { return f64::NAN };
    let scaled = || valid_pairs(original, returned).map(|(x, y)| ((x - first_x) * scale, (y - first_y) * scale));
    let (count, sum_x, sum_y) = scaled().fold((0.0, 0.0, 0.0), |(n, a, b), (x, y)| (n + 1.0, a + x, b + y));
    let centred = scaled().map(|(x, y)| (x - sum_x / count, y - sum_y / count));
    let (xx, yy, xy) = centred.fold((0.0, 0.0, 0.0), |(xx, yy, xy), (x, y)| (xx + x * x, yy + y * y, xy + x * y));
    match (xx == 0.0, yy == 0.0) {
        (true, true) => 1.0,
        (false, false) => (xy / (xx * yy).sqrt()).clamp(-1.0, 1.0),
        _ => 0.0,
    }
}

/// The largest gap between the two distribution functions, in points. Both are sorted, and equally long.
pub fn distribution_gap(first: &[f64], second: &[f64]) -> usize {
    // How far one list runs ahead: the least shift at which no value of the other lies above it.
    let lead = |ahead: &[f64], behind: &[f64]| {
        let mut shift = 0;
        for (index, value) in ahead.iter().enumerate() {
            while shift <= index && behind[index - shift] > *value {
                shift += 1;
            }
        }
        shift
    };
    lead(first, second).max(lead(second, first))
}

/// The mean SSIM of one picture, with Wang's constants, a 7x7 window and the picture's own range.
///
/// A window counts if its centre is valid, and takes its valid points only. NaN where there is none.
pub fn ssim(original: &[f64], returned: &[f64], columns: usize) -> f64 {
    let rows = original.len() / columns;
    let (tall, wide) = (WINDOW.min(rows), WINDOW.min(columns));
    let (low, range) = origin_and_range(original);
    let (scale, offset, across) = (range.recip(), low / range, columns - wide + 1);
    let mut down: [Vec<f64>; 5] = std::array::from_fn(|_| vec![0.0; columns]);
    let mut window: [Vec<f64>; 5] = std::array::from_fn(|_| vec![0.0; across]);
    let (mut total, mut centres) = (0.0, 0.0);
    vectorised(
        #[inline(always)]
        || {
            for top in 0..=rows - tall {
                down.iter_mut().chain(&mut window).for_each(|sums| sums.fill(0.0));
                let [counts, xs, ys, squares, products] = down.each_mut().map(|sums| &mut sums[..columns]);
                for row in top..top + tall {
                    let (before, after) =
                        (&original[row * columns..][..columns], &returned[row * columns..][..columns]);
                    for at in 0..columns {
                        let (x, y) = ((before[at] - low) * scale, (after[at] - low) * scale);
                        let (weight, x, y) = if before[at].is_nan() { (0.0, 0.0, 0.0) } else { (1.0, x, y) };
                        counts[at] += weight;
                        xs[at] += x;
                        ys[at] += y;
                        squares[at] += x * x + y * y;
                        products[at] += x * y;
                    }
                }
                for (sums, parts) in window.iter_mut().zip(&down) {
                    for shift in 0..wide {
                        sums.iter_mut().zip(&parts[shift..]).for_each(|(sum, part)| *sum += part);
                    }
                }
                let [counts, xs, ys, squares, products] = window.each_mut().map(|sums| &mut sums[..across]);
                for at in 0..across {
                    let (x, y) = (xs[at] / counts[at], ys[at] / counts[at]);
                    let freedom = if counts[at] > 1.0 { counts[at] - 1.0 } else { 1.0 };
                    let variances = squares[at] - xs[at] * x - ys[at] * y + 9e-4 * freedom;
                    let covariance = 2.0 * (products[at] - xs[at] * y) + 9e-4 * freedom;
                    let (x, y) = (x + offset, y + offset);
                    products[at] = (2.0 * x * y + 1e-4) * covariance / ((x * x + y * y + 1e-4) * variances);
                }
                let middle = &original[(top + tall / 2) * columns + wide / 2..][..across];
                for (_, index) in valid_pairs(middle, products) {
                    // Only an error that is huge against the picture's range overflows.
                    total += if index.is_finite() { index } else { 0.0 };
                    centres += 1.0;
                }
            }
        },
    );
    total / centres
}
