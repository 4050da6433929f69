//! The K formats: eight blocks in a group, with whole-number scales under the group's own.
//!
//! A column is rounded as ggml does, to eight bits with a scale for each group.

use std::{arch::x86_64::*, marker::PhantomData};

use super::{Units, half};
use crate::llama::kernel::{
    activations::{BLOCK, largest, round, to_bytes},
    dot::Dot,
};

const BLOCKS: usize = 8;

/// A number for each half block: the first halves' in the low 128 bits, the second halves' above.
type PerHalf = __m256i;

/// A weight is `factors[0] · scale · value − factors[1] · offset`.
pub struct Header {
    factors: [__m256; 2],
    scales: PerHalf,
    offsets: PerHalf,
}

pub trait Group {
    const BYTES: usize;

    unsafe fn header(at: *const u8) -> Header;

    /// One block's values, as bytes below 64.
    unsafe fn values(at: *const u8, block: usize) -> __m256i;
}

pub struct Part {
    values: [__m256i; BLOCKS],
    sums: PerHalf,
    scale: __m256,
}

pub struct Groups<G>(PhantomData<G>);

impl<G: Group> Units for Groups<G> {
    const BYTES: usize = G::BYTES;
    const VALUES: usize = BLOCKS * BLOCK;
    type Part = Part;

    #[inline(always)]
    unsafe fn round(column: &[f32], mut keep: impl FnMut(usize, Part)) -> f32 {
        for (index, group) in column.chunks_exact(Self::VALUES).enumerate() {
            let scale = largest(group) / 127.0;
            let (mut values, mut sums) = ([_mm256_setzero_si256(); BLOCKS], [[0; BLOCKS]; 2]);
            for (block, floats) in group.as_chunks().0.iter().enumerate() {
                let halves = round(floats, scale);
                values[block] = to_bytes(halves);
                for (sums, half) in sums.iter_mut().zip(halves) {
                    let half = std::mem::transmute::<__m256i, [i16; BLOCK / 2]>(half);
                    sums[block] = half.into_iter().fold(0, i16::wrapping_add);
                }
            }
            let part = Part {
                values,
                sums: std::mem::transmute::<[[i16; BLOCKS]; 2], PerHalf>(sums),
                scale: _mm256_set1_ps(scale),
            };
            keep(index, part);
        }
        1.0
    }

    #[inline(always)]
    unsafe fn add<D: Dot, const COLUMNS: usize>(
        weights: *const u8,
        parts: &[Part; COLUMNS],
        totals: &mut [__m256; COLUMNS],
    ) {
        let header = G::header(weights);
        let mut sums = [_mm256_setzero_si256(); COLUMNS];
        // Written out, so that each block's shifts are constants.
        macro_rules! add_blocks {
            ($($block:literal)*) => {$(
                let values = G::values(weights, $block);
                let own = _mm256_set1_epi16(0x0100 + 0x0202 * $block);
                let scales = _mm256_shuffle_epi8(header.scales, own);
                for (sums, part) in sums.iter_mut().zip(parts) {
                    let pairs = _mm256_maddubs_epi16(values, part.values[$block]);
                    *sums = D::add_words(*sums, pairs, scales);
                }
            )*};
        }
        add_blocks!(0 1 2 3 4 5 6 7);
        for ((total, sums), part) in totals.iter_mut().zip(sums).zip(parts) {
            let offsets = _mm256_cvtepi32_ps(_mm256_madd_epi16(header.offsets, part.sums));
            let offsets = _mm256_mul_ps(offsets, header.factors[1]);
            let group = _mm256_fmsub_ps(_mm256_cvtepi32_ps(sums), header.factors[0], offsets);
            *total = _mm256_fmadd_ps(group, part.scale, *total);
        }
    }
}

/// `count` bits of each of 32 bytes, moved from bit `from` to bit `to`.
#[inline(always)]
unsafe fn bits(at: *const u8, count: usize, from: usize, to: usize) -> __m256i {
    let bytes = _mm256_loadu_si256(at.cast());
    let distance = _mm_cvtsi32_si128(from.abs_diff(to) as i32);
    let moved = if from < to {
        _mm256_sll_epi16(bytes, distance)
    } else {
        _mm256_srl_epi16(bytes, distance)
    };
    _mm256_and_si256(moved, _mm256_set1_epi8(((1 << count) - 1) << to))
}

/// Both factors, six bits of scale and of offset for each block, then the values: two blocks share
/// 32 bytes.
pub struct Q4K;

impl Group for Q4K {
    const BYTES: usize = 144;

    #[inline(always)]
    unsafe fn header(at: *const u8) -> Header {
        let [scales, offsets, extra] = at.add(4).cast::<[u32; 3]>().read_unaligned();
        // The last four blocks keep their low bits apart, and their high bits above the first four's.
        let all = |own: u32, low: u32| {
            let last = low & 0x0F0F_0F0F | own >> 2 & 0x3030_3030;
            (u64::from(own & 0x3F3F_3F3F) | u64::from(last) << 32) as i64
        };
        Header {
            factors: [half(at), half(at.add(2))],
            scales: _mm256_cvtepu8_epi16(_mm_set1_epi64x(all(scales, extra))),
            offsets: _mm256_cvtepu8_epi16(_mm_set1_epi64x(all(offsets, extra >> 4))),
        }
    }

    #[inline(always)]
    unsafe fn values(at: *const u8, block: usize) -> __m256i {
        bits(at.add(16 + block / 2 * 32), 4, block % 2 * 4, 0)
    }
}

/// Q4_K, with 32 bytes of fifth bits before the values.
pub struct Q5K;

impl Group for Q5K {
    const BYTES: usize = 176;

    #[inline(always)]
    unsafe fn header(at: *const u8) -> Header {
        Q4K::header(at)
    }

    #[inline(always)]
    unsafe fn values(at: *const u8, block: usize) -> __m256i {
        _mm256_or_si256(
            Q4K::values(at.add(32), block),
            bits(at.add(16), 1, block, 4),
        )
    }
}

/// The values' low four bits, their high two, a signed scale for each half block, then the factor.
/// 32 stands for zero.
pub struct Q6K;

impl Group for Q6K {
    const BYTES: usize = 210;

    #[inline(always)]
    unsafe fn header(at: *const u8) -> Header {
        let by_half = _mm_setr_epi8(0, 2, 4, 6, 8, 10, 12, 14, 1, 3, 5, 7, 9, 11, 13, 15);
        let scales = _mm_shuffle_epi8(_mm_loadu_si128(at.add(192).cast()), by_half);
        let scales = _mm256_cvtepi8_epi16(scales);
        Header {
            factors: [half(at.add(208)); 2],
            scales,
            offsets: _mm256_slli_epi16(scales, 5),
        }
    }

    #[inline(always)]
    unsafe fn values(at: *const u8, block: usize) -> __m256i {
        let (side, block) = (block / 4, block % 4);
        _mm256_or_si256(
            bits(at.add(side * 64 + block % 2 * 32), 4, block / 2 * 4, 0),
            bits(at.add(128 + side * 32), 2, 2 * block, 4),
        )
    }
}
