//! The one step in which the instruction sets differ: multiplying integers and adding them up.

#![allow(unsafe_op_in_unsafe_fn)]

use std::arch::x86_64::*;

use super::{activations::Activations, weights::Format};

pub trait Dot {
    /// Adds to each row's sum its weights times a word of activations.
    unsafe fn add<F: Format>(sums: __m256i, weights: __m256i, word: __m256i) -> __m256i;

    /// A block's sums as 32-bit integers.
    #[inline(always)]
    unsafe fn widen<F: Format>(sums: __m256i) -> __m256i {
        sums
    }

    /// Adds a finished block to each row's total.
    #[inline(always)]
    unsafe fn settle<F: Format>(
        totals: __m256,
        sums: __m256i,
        factors: [__m256; 2],
        block: &Activations,
    ) -> __m256 {
        let scales = _mm256_mul_ps(factors[0], _mm256_set1_ps(block.scale));
        let totals = _mm256_fmadd_ps(_mm256_cvtepi32_ps(Self::widen::<F>(sums)), scales, totals);
        if F::NIBBLES {
            _mm256_fnmadd_ps(factors[1], _mm256_set1_ps(block.sum), totals)
        } else {
            totals
        }
    }
}

pub struct Avx2;

impl Dot for Avx2 {
    #[inline(always)]
    unsafe fn add<F: Format>(sums: __m256i, weights: __m256i, word: __m256i) -> __m256i {
        in_order(if F::NIBBLES {
            // Sixteen bits hold half a block: 16 × 15 × 127.
            _mm256_add_epi16(sums, _mm256_maddubs_epi16(weights, word))
        } else {
            _mm256_add_epi32(sums, _mm256_madd_epi16(weights, word))
        })
    }

    #[inline(always)]
    unsafe fn widen<F: Format>(sums: __m256i) -> __m256i {
        if F::NIBBLES {
            _mm256_madd_epi16(sums, _mm256_set1_epi16(1))
        } else {
            sums
        }
    }
}

/// Stops the compiler from regrouping a chain of additions, which spills every register.
#[inline]
#[target_feature(enable = "avx2")]
unsafe fn in_order(mut sums: __m256i) -> __m256i {
    std::arch::asm!("/* {0} */", inout(ymm_reg) sums, options(nomem, nostack, preserves_flags));
    sums
}

pub struct AvxVnni;

impl Dot for AvxVnni {
    #[inline(always)]
    unsafe fn add<F: Format>(sums: __m256i, weights: __m256i, word: __m256i) -> __m256i {
        if F::NIBBLES {
            _mm256_dpbusd_avx_epi32(sums, weights, word)
        } else {
            _mm256_dpwssd_avx_epi32(sums, weights, word)
        }
    }
}

pub struct Avx512Vnni;

impl Dot for Avx512Vnni {
    #[inline(always)]
    unsafe fn add<F: Format>(sums: __m256i, weights: __m256i, word: __m256i) -> __m256i {
        if F::NIBBLES {
            _mm256_dpbusd_epi32(sums, weights, word)
        } else {
            _mm256_dpwssd_epi32(sums, weights, word)
        }
    }
}
