//! What the codecs need of `f32` and `f64`, and the choice of vector instructions at run time.
//!
//! Decoding uses only IEEE operations, unfused and in a fixed order, so every processor gives the same bits.

use std::ops::{Add, Mul, Sub};

pub trait Float:
    bytemuck::Pod
    + Default
    + PartialOrd
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Send
    + Sync
    + 'static
{
    const BYTES: usize;
    const MANTISSA_BITS: u32;
    const MAX: Self;
    /// The largest size that `nearest` takes.
    const MOST_STEPS: Self;
    fn of(value: f64) -> Self;
    fn of_i32(value: i32) -> Self;
    fn of_bits(bits: u64) -> Self;
    fn wide(self) -> f64;
    fn narrow(self) -> f32;
    fn bits(self) -> u64;
    fn size(self) -> Self;
    /// Rounds by adding a large constant, which vectorises where a cast does not.
    fn nearest(self) -> i32;
    /// The smallest and largest of some values. A NaN lies beyond the infinity of its sign.
    fn extremes(values: &[Self]) -> (Self, Self);
}

macro_rules! float {
    ($float:ty, $bits:ty, $signed:ty, $most:expr) => {
        impl Float for $float {
            const BYTES: usize = size_of::<$float>();
            const MANTISSA_BITS: u32 = <$float>::MANTISSA_DIGITS - 1;
            const MAX: Self = <$float>::MAX;
            const MOST_STEPS: Self = $most;
            #[inline(always)]
            fn of(value: f64) -> Self {
                value as _
            }
            #[inline(always)]
            fn of_i32(value: i32) -> Self {
                value as _
            }
            #[inline(always)]
            fn of_bits(bits: u64) -> Self {
                <$float>::from_bits(bits as $bits)
            }
            #[inline(always)]
            fn wide(self) -> f64 {
                self as _
            }
            #[inline(always)]
            fn narrow(self) -> f32 {
                self as _
            }
            #[inline(always)]
            fn bits(self) -> u64 {
                self.to_bits() as _
            }
            #[inline(always)]
            fn size(self) -> Self {
                self.abs()
            }
            #[inline(always)]
            fn nearest(self) -> i32 {
                let shift = 1.5 * (1u64 << Self::MANTISSA_BITS) as $float;
                (self + shift).to_bits().wrapping_sub(shift.to_bits()) as i32
            }
            #[inline(always)]
            fn extremes(values: &[Self]) -> (Self, Self) {
                // As integers in the same order, since the compiler vectorises no minimum of floats.
                let flip = |bits: $signed| bits ^ (bits >> (<$signed>::BITS - 1) & <$signed>::MAX);
                let keys = values.iter().map(|value| flip(value.to_bits() as $signed));
                let (low, high) =
                    keys.fold((<$signed>::MAX, <$signed>::MIN), |(low, high), key| (low.min(key), high.max(key)));
                (<$float>::from_bits(flip(low) as $bits), <$float>::from_bits(flip(high) as $bits))
            }
        }
    };
}
float!(f32, u32, i32, 4_194_303.0);
float!(f64, u64, i64, 536_870_911.0);

/// NaN becomes `low`.
#[inline(always)]
pub fn clamp<T: PartialOrd>(value: T, low: T, high: T) -> T {
    let raised = if value > low { value } else { low };
    if raised < high { raised } else { high }
}

/// The distance between neighbouring values of `T` around `size`.
pub fn spacing<T: Float>(size: f64) -> f64 {
    let leading = crate::quality::power_of_two_below(size);
    (leading * 0.5f64.powi(T::MANTISSA_BITS as i32)).max(T::of_bits(1).wide())
}

/// Runs `work` compiled for AVX2 where the processor has it. What it calls must be `#[inline(always)]`.
#[inline(always)]
pub fn vectorised<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("bmi2") {
        #[target_feature(enable = "avx2,bmi2")]
        fn with_avx2<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        // SAFETY: the processor was just seen to have both.
        return unsafe { with_avx2(work) };
    }
    work()
}

/// As `vectorised`, and with AVX-512 where there is that. It pays only for long, plain loops.
#[inline(always)]
pub fn widest<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx512bw")
        && is_x86_feature_detected!("avx512dq")
        && is_x86_feature_detected!("avx512vl")
    {
        #[target_feature(enable = "avx512bw,avx512dq,avx512vl")]
        fn with_avx512<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        // SAFETY: the processor was just seen to have all three.
        return unsafe { with_avx512(work) };
    }
    vectorised(work)
}
