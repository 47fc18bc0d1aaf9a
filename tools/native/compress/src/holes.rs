//! Fills missing points smoothly from their neighbours, so that no codec sees an edge or a huge value there.

/// NaN marks a hole. The grid is averaged down until no hole is left, and each finer one takes its holes from that.
pub fn fill(values: &mut [f64], shape: &[usize]) {
    let holes: Vec<usize> = (0..values.len()).filter(|&index| values[index].is_nan()).collect();
    if holes.is_empty() || holes.len() == values.len() {
        holes.iter().for_each(|&index| values[index] = 0.0);
        return;
    }
    let coarse_shape: Vec<usize> = shape.iter().map(|length| length.div_ceil(2)).collect();
    let parents = shape.iter().zip(&coarse_shape).fold(vec![0u32], |above, (&length, &halved)| {
        above.iter().flat_map(|&parent| (0..length).map(move |at| parent * halved as u32 + at as u32 / 2)).collect()
    });
    let size = coarse_shape.iter().product();
    let (mut coarse, mut counts) = (vec![0.0; size], vec![0u32; size]);
    // Each term is scaled first, so that huge values do not overflow.
    let share = 0.5f64.powi(shape.len() as i32);
    for (&value, &parent) in values.iter().zip(&parents).filter(|(value, _)| !value.is_nan()) {
        coarse[parent as usize] += value * share;
        counts[parent as usize] += 1;
    }
    for (sum, &count) in coarse.iter_mut().zip(&counts) {
        *sum = if count == 0 { f64::NAN } else { (*sum / f64::from(count) / share).clamp(f64::MIN, f64::MAX) };
    }
    fill(&mut coarse, &coarse_shape);
    holes.iter().for_each(|&index| values[index] = coarse[parents[index] as usize]);
    for _ in 0..2 {
        let mut stride = 1;
        for &length in shape.iter().rev() {
            for &index in &holes {
                if (1..length.max(1) - 1).contains(&(index / stride % length)) {
                    values[index] = 0.25 * values[index - stride] + 0.5 * values[index] + 0.25 * values[index + stride];
                }
            }
            stride *= length;
        }
    }
}
