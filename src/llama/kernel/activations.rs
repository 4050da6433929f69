//! A product's columns, rounded to eight bits and laid out to meet a format's weights.

#![allow(unsafe_op_in_unsafe_fn)]

use std::arch::x86_64::*;

use super::weights::{BLOCK, Format};

/// A block of one column.
#[repr(C)]
pub struct Activations {
    /// A word for each vector of weights: four bytes, or two 16-bit values paired as (0, 2), (1, 3).
    pub words: [i32; BLOCK / 2],
    pub scale: f32,
    /// Of the scaled values, for a format with offsets.
    pub sum: f32,
}

/// Rounds a block of floats exactly as ggml does for Q8_0.
#[inline(always)]
pub unsafe fn quantize<F: Format>(values: *const f32, out: *mut Activations) {
    let mut parts = [_mm256_setzero_ps(); 4];
    let mut largest = _mm256_setzero_ps();
    for (index, part) in parts.iter_mut().enumerate() {
        *part = _mm256_loadu_ps(values.add(8 * index));
        largest = _mm256_max_ps(largest, _mm256_andnot_ps(_mm256_set1_ps(-0.0), *part));
    }
    let largest = _mm_max_ps(
        _mm256_extractf128_ps(largest, 1),
        _mm256_castps256_ps128(largest),
    );
    let largest = _mm_max_ps(largest, _mm_movehl_ps(largest, largest));
    let largest = _mm_cvtss_f32(_mm_max_ss(largest, _mm_movehdup_ps(largest)));
    let scale = _mm_cvtps_ph(_mm_set_ss(largest / 127.0), _MM_FROUND_TO_NEAREST_INT);
    let scale = _mm_cvtss_f32(_mm_cvtph_ps(scale));

    const MIDDLE_SWAPPED: i32 = 0b11_01_10_00;
    let factor = _mm256_set1_ps(if largest == 0.0 { 0.0 } else { 127.0 / largest });
    let mut halves = [_mm256_setzero_si256(); 2];
    for (index, half) in halves.iter_mut().enumerate() {
        let first = _mm256_cvtps_epi32(_mm256_mul_ps(parts[2 * index], factor));
        let second = _mm256_cvtps_epi32(_mm256_mul_ps(parts[2 * index + 1], factor));
        *half = _mm256_permute4x64_epi64(_mm256_packs_epi32(first, second), MIDDLE_SWAPPED);
    }
    let words = out.cast::<__m256i>();
    if F::NIBBLES {
        let bytes = _mm256_packs_epi16(halves[0], halves[1]);
        _mm256_storeu_si256(words, _mm256_permute4x64_epi64(bytes, MIDDLE_SWAPPED));
        let values = std::mem::transmute::<[__m256i; 2], [i16; BLOCK]>(halves);
        (*out).sum = scale * f32::from(values.into_iter().fold(0, i16::wrapping_add));
        (*out).scale = scale;
    } else {
        for (index, half) in halves.into_iter().enumerate() {
            let paired = _mm256_shufflehi_epi16(
                _mm256_shufflelo_epi16(half, MIDDLE_SWAPPED),
                MIDDLE_SWAPPED,
            );
            _mm256_storeu_si256(words.add(index), paired);
        }
        (*out).sum = 0.0;
        // The weights arrive in the high byte of their 16 bits.
        (*out).scale = scale / 256.0;
    }
}
