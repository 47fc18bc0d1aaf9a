//! OpenSimplex noise, for synthetic terrain.

use fastnoise_lite::{FastNoiseLite, FractalType, NoiseType};

/// `frequency` is in periods over each axis. Each further octave doubles it and halves the amplitude.
pub fn fill(out: &mut [f64], shape: [usize; 3], frequency: f32, octaves: i32, seed: i32) {
    let mut noise = FastNoiseLite::with_seed(seed);
    noise.set_noise_type(Some(NoiseType::OpenSimplex2));
    noise.set_fractal_type(Some(FractalType::FBm));
    noise.set_fractal_octaves(Some(octaves));
    noise.set_frequency(Some(frequency));
    let share = |at: usize, axis: usize| (at % shape[axis]) as f32 / shape[axis] as f32;
    for (number, row) in out.chunks_mut(shape[2]).enumerate() {
        let (z, y) = (share(number / shape[1], 0), share(number, 1));
        for (at, value) in row.iter_mut().enumerate() {
            *value = f64::from(noise.get_noise_3d(at as f32 / shape[2] as f32, y, z));
        }
    }
}
