//! A product's columns, rounded and laid out to meet a format's weights.

use std::arch::x86_64::*;

use super::Format;
use crate::llama::kernel::{
    activations::{BLOCK, MIDDLE_SWAPPED, largest, round, to_bytes},
    dot::Dot,
};

/// A block of one column.
#[repr(C)]
pub struct Activations {
    /// A word for each vector of weights: four bytes, or two 16-bit values paired as (0, 2), (1, 3).
    pub words: [i32; BLOCK / 2],
    scale: f32,
    /// Of the scaled values, for a format with offsets.
    sum: f32,
}

impl Activations {
    #[inline(always)]
    pub unsafe fn write<F: Format>(block: &[f32; BLOCK], out: *mut Self) {
        // Sixteen bits cost no more where the weights need them, and keep the text from depending
        // on the shape of a batch.
        let scale = largest(block) / if F::NIBBLES { 127.0 } else { 32_767.0 };
        let (halves, words) = (round(block, scale), out.cast::<__m256i>());
        (*out).scale = scale;
        if F::NIBBLES {
            _mm256_storeu_si256(words, to_bytes(halves));
            let values = std::mem::transmute::<[__m256i; 2], [i16; BLOCK]>(halves);
            (*out).sum = scale * f32::from(values.into_iter().fold(0, i16::wrapping_add));
        } else {
            for (index, half) in halves.into_iter().enumerate() {
                let low = _mm256_shufflelo_epi16(half, MIDDLE_SWAPPED);
                _mm256_storeu_si256(
                    words.add(index),
                    _mm256_shufflehi_epi16(low, MIDDLE_SWAPPED),
                );
            }
            (*out).sum = 0.0;
        }
    }

    /// Adds this block's finished sums to each row's total.
    #[inline(always)]
    pub unsafe fn settle<F: Format, D: Dot>(
        &self,
        totals: __m256,
        sums: __m256i,
        factors: [__m256; 2],
    ) -> __m256 {
        let scales = _mm256_mul_ps(factors[0], _mm256_set1_ps(self.scale));
        if F::NIBBLES {
            let totals = _mm256_fmadd_ps(_mm256_cvtepi32_ps(D::widen(sums)), scales, totals);
            _mm256_fnmadd_ps(factors[1], _mm256_set1_ps(self.sum), totals)
        } else {
            _mm256_fmadd_ps(_mm256_cvtepi32_ps(sums), scales, totals)
        }
    }
}
