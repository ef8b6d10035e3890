//! Eight elements at a time, on whichever instructions the processor has.
//!
//! Kernels are written for any number of [`Lanes`]. They use only correctly rounded operations and no
//! fused multiply-add, so every instruction set gives the same numbers. Whatever a kernel calls must
//! be `#[inline(always)]`: code that is not inlined is compiled without the chosen instructions.

mod lanes;
mod storage;
mod vec3;

pub use lanes::{Lanes, Narrow, Wide};
pub use storage::{Packs, Rows};
pub use vec3::{Matrix, Vec3};

pub const LANES: usize = 8;

/// One value of eight elements.
pub type Pack = [f64; LANES];

/// One index for each of eight elements.
pub type Indices = [u32; LANES];

/// The x, y and z of one node, and a spare.
pub type Row = [f64; 4];

/// The instructions that kernels run on.
#[derive(Clone, Copy)]
pub enum Isa {
    #[cfg(target_arch = "x86_64")]
    Avx512(fearless_simd::Avx512),
    #[cfg(target_arch = "x86_64")]
    Avx2(fearless_simd::Avx2),
    #[cfg(target_arch = "aarch64")]
    Neon(fearless_simd::Neon),
    Portable,
}

impl Isa {
    /// Those that this processor has, the widest first.
    pub fn available() -> impl Iterator<Item = Self> {
        let all: [Option<Self>; _] = [
            #[cfg(target_arch = "x86_64")]
            fearless_simd::Level::new().as_avx512().map(Self::Avx512),
            #[cfg(target_arch = "x86_64")]
            fearless_simd::Level::new().as_avx2().map(Self::Avx2),
            #[cfg(target_arch = "aarch64")]
            fearless_simd::Level::new().as_neon().map(Self::Neon),
        ];
        all.into_iter().flatten().chain([Self::Portable])
    }

    pub fn name(self) -> &'static str {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(_) => "avx512",
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(_) => "avx2",
            #[cfg(target_arch = "aarch64")]
            Self::Neon(_) => "neon",
            Self::Portable => "portable",
        }
    }
}

/// Compiles `$body` once for each [`Isa`] and runs one; `fearless_simd::dispatch!` would compile
/// more copies than differ in speed. The portable copy is as wide as that for AVX-512, so that every
/// machine tests both widths.
macro_rules! vectorized {
    ($isa:expr, |$unit:ident| $body:expr) => {
        match $isa {
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Isa::Avx512(simd) => $crate::simd::vectorized!(@run Wide, simd, $unit, $body),
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Isa::Avx2(simd) => $crate::simd::vectorized!(@run Narrow, simd, $unit, $body),
            #[cfg(target_arch = "aarch64")]
            $crate::simd::Isa::Neon(simd) => $crate::simd::vectorized!(@run Narrow, simd, $unit, $body),
            $crate::simd::Isa::Portable => {
                $crate::simd::vectorized!(@run Wide, fearless_simd::Fallback::new(), $unit, $body)
            }
        }
    };
    (@run $width:ident, $simd:expr, $unit:ident, $body:expr) => {{
        let $unit = $crate::simd::$width::new($simd);
        fearless_simd::Simd::vectorize($simd, #[inline(always)] || $body)
    }};
}
pub(crate) use vectorized;

/// Asks for the cache line of an item, which may lie past the end. Processors do not foresee loads
/// through a list.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
pub fn prefetch<T>(items: &[T], index: usize) {
    #[cfg(target_arch = "x86_64")]
    if let Some(sse) = fearless_simd::Level::baseline().as_sse2() {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        fearless_simd::kernel!(
            #[inline(always)]
            fn ask(sse: Sse2, address: *const i8) {
                _mm_prefetch::<_MM_HINT_T0>(address);
            }
        );
        ask(sse, items.as_ptr().wrapping_add(index).cast());
    }
}
