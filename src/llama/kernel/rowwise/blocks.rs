//! The formats that have a scale for each block.
//!
//! A column is rounded under one scale, so that a block costs only the weights' scale.

use std::arch::x86_64::*;

use super::{Units, half};
use crate::llama::kernel::{
    activations::{BLOCK, largest, round, to_bytes},
    dot::Dot,
};

/// A scale, then a signed byte for each value. The column gets sixteen bits, which is finer than
/// ggml's eight with a scale for each block.
pub struct Q8_0;

impl Units for Q8_0 {
    const BYTES: usize = 34;
    const VALUES: usize = BLOCK;
    type Part = [__m256i; 2];

    #[inline(always)]
    unsafe fn round(column: &[f32], mut keep: impl FnMut(usize, Self::Part)) -> f32 {
        let scale = largest(column) / f32::from(i16::MAX);
        for (index, block) in column.as_chunks().0.iter().enumerate() {
            keep(index, round(block, scale));
        }
        scale
    }

    #[inline(always)]
    unsafe fn add<D: Dot, const COLUMNS: usize>(
        weights: *const u8,
        parts: &[Self::Part; COLUMNS],
        totals: &mut [__m256; COLUMNS],
    ) {
        let scale = half(weights);
        let low = _mm256_cvtepi8_epi16(_mm_loadu_si128(weights.add(2).cast()));
        let high = _mm256_cvtepi8_epi16(_mm_loadu_si128(weights.add(18).cast()));
        for (total, [first, second]) in totals.iter_mut().zip(parts) {
            let sums = D::add_words(_mm256_madd_epi16(low, *first), high, *second);
            *total = _mm256_fmadd_ps(_mm256_cvtepi32_ps(sums), scale, *total);
        }
    }
}

/// A scale, then sixteen bytes with the first half's values in their low bits. Eight stands for
/// zero. A unit is two blocks, one in each half of a vector.
pub struct Q4_0;

/// Two blocks of a column, in eight bits.
pub struct Pair {
    /// Their first halves, and their second.
    values: [__m256i; 2],
    /// What weights of zero would sum to.
    zeros: __m256i,
    /// Each block's scale, in multiples of the column's.
    scales: __m256i,
}

impl Pair {
    #[inline(always)]
    unsafe fn times(values: [__m256i; 2], low: __m256i, high: __m256i) -> __m256i {
        _mm256_add_epi16(
            _mm256_maddubs_epi16(low, values[0]),
            _mm256_maddubs_epi16(high, values[1]),
        )
    }
}

impl Units for Q4_0 {
    const BYTES: usize = 2 * 18;
    const VALUES: usize = 2 * BLOCK;
    type Part = Pair;

    #[inline(always)]
    unsafe fn round(column: &[f32], mut keep: impl FnMut(usize, Pair)) -> f32 {
        // Short of the largest multiple, which leaves room to round up.
        let unit = largest(column) / (127.0 * 32_000.0);
        let pairs = column.as_chunks::<BLOCK>().0.as_chunks::<2>().0;
        for (index, blocks) in pairs.iter().enumerate() {
            let (mut bytes, mut scales) = ([_mm256_setzero_si256(); 2], [0; 2]);
            for (side, block) in blocks.iter().enumerate() {
                scales[side] = (largest(block) / (127.0 * unit)).ceil() as i16;
                bytes[side] = to_bytes(round(block, unit * f32::from(scales[side])));
            }
            let values = [
                _mm256_permute2x128_si256(bytes[0], bytes[1], 0x20),
                _mm256_permute2x128_si256(bytes[0], bytes[1], 0x31),
            ];
            let pair = Pair {
                values,
                zeros: Pair::times(values, _mm256_set1_epi8(8), _mm256_set1_epi8(8)),
                scales: _mm256_setr_m128i(_mm_set1_epi16(scales[0]), _mm_set1_epi16(scales[1])),
            };
            keep(index, pair);
        }
        unit
    }

    #[inline(always)]
    unsafe fn add<D: Dot, const COLUMNS: usize>(
        weights: *const u8,
        parts: &[Pair; COLUMNS],
        totals: &mut [__m256; COLUMNS],
    ) {
        let scales = _mm256_blend_ps(half(weights), half(weights.add(18)), 0xF0);
        let both = _mm256_loadu2_m128i(weights.add(20).cast(), weights.add(2).cast());
        let low = _mm256_and_si256(both, _mm256_set1_epi8(0x0F));
        let high = _mm256_and_si256(_mm256_srli_epi16(both, 4), _mm256_set1_epi8(0x0F));
        for (total, pair) in totals.iter_mut().zip(parts) {
            let sums = _mm256_sub_epi16(Pair::times(pair.values, low, high), pair.zeros);
            let sums = _mm256_cvtepi32_ps(_mm256_madd_epi16(sums, pair.scales));
            *total = _mm256_fmadd_ps(sums, scales, *total);
        }
    }
}
