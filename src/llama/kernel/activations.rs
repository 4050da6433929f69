//! Rounding a product's columns to integers.

#![allow(unsafe_op_in_unsafe_fn)]

use std::arch::x86_64::*;

/// Values in a block, the least that any format gives a scale of their own.
pub const BLOCK: usize = 32;
pub const MIDDLE_SWAPPED: i32 = 0b11_01_10_00;

/// The largest magnitude in whole blocks.
#[inline(always)]
pub unsafe fn largest(values: &[f32]) -> f32 {
    let mut parts = [_mm256_setzero_ps(); 4];
    for block in values.as_chunks::<BLOCK>().0 {
        for (index, part) in parts.iter_mut().enumerate() {
            let values = _mm256_loadu_ps(block.as_ptr().add(8 * index));
            *part = _mm256_max_ps(*part, _mm256_andnot_ps(_mm256_set1_ps(-0.0), values));
        }
    }
    let eight = _mm256_max_ps(
        _mm256_max_ps(parts[0], parts[1]),
        _mm256_max_ps(parts[2], parts[3]),
    );
    let four = _mm_max_ps(
        _mm256_extractf128_ps(eight, 1),
        _mm256_castps256_ps128(eight),
    );
    let two = _mm_max_ps(four, _mm_movehl_ps(four, four));
    _mm_cvtss_f32(_mm_max_ss(two, _mm_movehdup_ps(two)))
}

/// A block in multiples of `scale`, as 16-bit integers.
#[inline(always)]
pub unsafe fn round(block: &[f32; BLOCK], scale: f32) -> [__m256i; 2] {
    let factor = _mm256_set1_ps(if scale.is_normal() { 1.0 / scale } else { 0.0 });
    let mut parts = [_mm256_setzero_si256(); 4];
    for (index, part) in parts.iter_mut().enumerate() {
        let values = _mm256_loadu_ps(block.as_ptr().add(8 * index));
        *part = _mm256_cvtps_epi32(_mm256_mul_ps(values, factor));
    }
    [
        _mm256_permute4x64_epi64(_mm256_packs_epi32(parts[0], parts[1]), MIDDLE_SWAPPED),
        _mm256_permute4x64_epi64(_mm256_packs_epi32(parts[2], parts[3]), MIDDLE_SWAPPED),
    ]
}

#[inline(always)]
pub unsafe fn to_bytes([first, second]: [__m256i; 2]) -> __m256i {
    _mm256_permute4x64_epi64(_mm256_packs_epi16(first, second), MIDDLE_SWAPPED)
}
