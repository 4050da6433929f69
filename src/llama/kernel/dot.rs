//! The one step in which the instruction sets differ: multiplying integers and adding them up.

#![allow(unsafe_op_in_unsafe_fn)]

use std::arch::x86_64::*;

pub trait Dot {
    /// Adds the products of each two 16-bit integers to a 32-bit sum.
    unsafe fn add_words(sums: __m256i, a: __m256i, b: __m256i) -> __m256i;

    /// Adds the products of each four bytes below 16 with four signed ones, for at most a block.
    unsafe fn add_nibbles(sums: __m256i, nibbles: __m256i, bytes: __m256i) -> __m256i;

    /// What `add_nibbles` has summed, as 32-bit integers.
    #[inline(always)]
    unsafe fn widen(sums: __m256i) -> __m256i {
        sums
    }
}

pub struct Avx2;

impl Dot for Avx2 {
    #[inline(always)]
    unsafe fn add_words(sums: __m256i, a: __m256i, b: __m256i) -> __m256i {
        in_order(_mm256_add_epi32(sums, _mm256_madd_epi16(a, b)))
    }

    #[inline(always)]
    unsafe fn add_nibbles(sums: __m256i, nibbles: __m256i, bytes: __m256i) -> __m256i {
        // Sixteen bits hold half a block: 16 × 15 × 127.
        in_order(_mm256_add_epi16(sums, _mm256_maddubs_epi16(nibbles, bytes)))
    }

    #[inline(always)]
    unsafe fn widen(sums: __m256i) -> __m256i {
        _mm256_madd_epi16(sums, _mm256_set1_epi16(1))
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
    unsafe fn add_words(sums: __m256i, a: __m256i, b: __m256i) -> __m256i {
        _mm256_dpwssd_avx_epi32(sums, a, b)
    }

    #[inline(always)]
    unsafe fn add_nibbles(sums: __m256i, nibbles: __m256i, bytes: __m256i) -> __m256i {
        _mm256_dpbusd_avx_epi32(sums, nibbles, bytes)
    }
}

pub struct Avx512Vnni;

impl Dot for Avx512Vnni {
    #[inline(always)]
    unsafe fn add_words(sums: __m256i, a: __m256i, b: __m256i) -> __m256i {
        _mm256_dpwssd_epi32(sums, a, b)
    }

    #[inline(always)]
    unsafe fn add_nibbles(sums: __m256i, nibbles: __m256i, bytes: __m256i) -> __m256i {
        _mm256_dpbusd_epi32(sums, nibbles, bytes)
    }
}
