//! Weights and activations as pairs of 16-bit integers.
//!
//! A vector of weights holds one pair from each of eight rows, so a product needs no sum across a
//! vector, and costs one multiply-add for each pair of a column. The weights stay where they are
//! mapped, and are transposed in registers.

#![allow(unsafe_op_in_unsafe_fn)]

use std::arch::x86_64::*;

/// Values in a block, all with one scale.
pub const BLOCK: usize = 32;
/// Rows in a vector.
pub const ROWS: usize = 8;
/// A Q8_0 block: a half-precision scale, then a byte for each value.
pub const WEIGHT_BYTES: usize = 2 + BLOCK;

/// A block of one column. Each four values are paired as (0, 2), (1, 3), like the weights.
#[repr(C)]
pub struct Activations {
    pub pairs: [i32; BLOCK / 2],
    pub scale: f32,
}

/// Rounds a block of floats exactly as ggml does for Q8_0.
#[inline(always)]
pub unsafe fn quantize(values: *const f32, out: *mut Activations) {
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

    let stored = _mm_cvtph_ps(_mm_cvtps_ph(
        _mm_set_ss(largest / 127.0),
        _MM_FROUND_TO_NEAREST_INT,
    ));
    // The weights arrive in the high byte of their 16 bits.
    (*out).scale = _mm_cvtss_f32(stored) / 256.0;
    let factor = _mm256_set1_ps(if largest == 0.0 { 0.0 } else { 127.0 / largest });
    for half in 0..2 {
        let first = _mm256_cvtps_epi32(_mm256_mul_ps(parts[2 * half], factor));
        let second = _mm256_cvtps_epi32(_mm256_mul_ps(parts[2 * half + 1], factor));
        const MIDDLE_SWAPPED: i32 = 0b11_01_10_00;
        let ordered = _mm256_permute4x64_epi64(_mm256_packs_epi32(first, second), MIDDLE_SWAPPED);
        let paired = _mm256_shufflehi_epi16(
            _mm256_shufflelo_epi16(ordered, MIDDLE_SWAPPED),
            MIDDLE_SWAPPED,
        );
        _mm256_storeu_si256(out.cast::<__m256i>().add(half), paired);
    }
}

/// The scales of the block at `block` and of those below it, in rows `stride` bytes apart.
#[inline(always)]
pub unsafe fn scales(block: *const u8, stride: usize) -> __m256 {
    let at = |row: usize| block.add(row * stride).cast::<i16>().read_unaligned();
    _mm256_cvtph_ps(_mm_setr_epi16(
        at(0),
        at(1),
        at(2),
        at(3),
        at(4),
        at(5),
        at(6),
        at(7),
    ))
}

/// One half of the same blocks' values, as eight vectors of pairs.
#[inline(always)]
pub unsafe fn pairs(block: *const u8, stride: usize, half: usize) -> [__m256i; 8] {
    let values = block.add(2 + half * BLOCK / 2);
    let mut rows = [_mm256_setzero_si256(); 4];
    for (row, both) in rows.iter_mut().enumerate() {
        *both = _mm256_loadu2_m128i(
            values.add((row + 4) * stride).cast(),
            values.add(row * stride).cast(),
        );
    }
    let (low01, high01) = (
        _mm256_unpacklo_epi32(rows[0], rows[1]),
        _mm256_unpackhi_epi32(rows[0], rows[1]),
    );
    let (low23, high23) = (
        _mm256_unpacklo_epi32(rows[2], rows[3]),
        _mm256_unpackhi_epi32(rows[2], rows[3]),
    );
    let fours = [
        _mm256_unpacklo_epi64(low01, low23),
        _mm256_unpackhi_epi64(low01, low23),
        _mm256_unpacklo_epi64(high01, high23),
        _mm256_unpackhi_epi64(high01, high23),
    ];
    let mut pairs = [_mm256_setzero_si256(); 8];
    for (index, four) in fours.into_iter().enumerate() {
        pairs[2 * index] = _mm256_slli_epi16(four, 8);
        pairs[2 * index + 1] = _mm256_and_si256(four, _mm256_set1_epi16(!0xFF));
    }
    pairs
}
