//! The widest vector instructions of this processor, picked at run time.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Vectors {
    Avx512,
    Avx2,
    /// What the build target guarantees: SSE2 on x86-64, NEON on AArch64.
    Baseline,
}

impl Vectors {
    pub fn widest() -> Self {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx512f") {
            return Self::Avx512;
        } else if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
            return Self::Avx2;
        }
        Self::Baseline
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Avx512 => "AVX-512",
            Self::Avx2 => "AVX2",
            Self::Baseline if cfg!(target_arch = "x86_64") => "SSE2",
            Self::Baseline if cfg!(target_arch = "aarch64") => "NEON",
            Self::Baseline => "baseline",
        }
    }
}

/// Runs `work` compiled for the widest vectors. It and what it calls must be `#[inline(always)]`.
#[inline(always)]
pub(crate) fn widest<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx512f")]
        fn avx512<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        #[target_feature(enable = "avx2,fma")]
        fn avx2<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        // SAFETY: the processor was just seen to have them.
        match Vectors::widest() {
            Vectors::Avx512 => return unsafe { avx512(work) },
            Vectors::Avx2 => return unsafe { avx2(work) },
            Vectors::Baseline => {}
        }
    }
    work()
}
