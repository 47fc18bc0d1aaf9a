//! Turns a relative limit into an absolute one, for codecs that know only those.
//!
//! The bits of a float are a piecewise linear logarithm of it. Unlike `ln`, they invert the same on every machine.

const ONE: u64 = 1.0f64.to_bits();
const OCTAVE: f64 = (1u64 << 52) as f64;

/// Linear below `floor`, a power of two, and one unit for each doubling above it.
pub fn compress(value: f64, floor: f64) -> f64 {
    let size = value.abs();
    let image = if size < floor { size / floor } else { 1.0 + (size.to_bits() - floor.to_bits()) as f64 / OCTAVE };
    image.copysign(value)
}

pub fn expand(image: f64, floor: f64) -> f64 {
    let size = image.abs();
    let above =
        || f64::from_bits(floor.to_bits().saturating_add(((size - 1.0) * OCTAVE) as u64).min(f64::MAX.to_bits()));
    (if size.to_bits() < ONE { size * floor } else { above() }).copysign(image)
}
