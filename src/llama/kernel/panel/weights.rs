//! The weight formats, read eight rows at a time.
//!
//! A vector holds a few neighbouring values from each of eight rows, so a product needs no sum
//! across a vector. The weights stay where they are mapped, and are transposed in registers.

use std::arch::x86_64::*;

/// Rows in a vector.
pub const ROWS: usize = 8;

/// Eight rows of a matrix.
#[derive(Clone, Copy)]
pub struct Rows {
    pub top: *const u8,
    pub stride: usize,
}

impl Rows {
    /// The half-precision number at this offset in each row.
    #[inline(always)]
    unsafe fn halves(self, offset: usize) -> __m256 {
        // Each load is placed so that its row's number is already where it belongs.
        let at =
            |row: usize| _mm_loadu_si128(self.top.add(offset + row * (self.stride - 2)).cast());
        let (first, second) = (
            _mm_blend_epi16(at(0), at(1), 0x02),
            _mm_blend_epi16(at(2), at(3), 0x08),
        );
        let (third, fourth) = (
            _mm_blend_epi16(at(4), at(5), 0x20),
            _mm_blend_epi16(at(6), at(7), 0x80),
        );
        let (low, high) = (
            _mm_blend_epi32(first, second, 0b0010),
            _mm_blend_epi32(third, fourth, 0b1000),
        );
        _mm256_cvtph_ps(_mm_blend_epi32(low, high, 0b1100))
    }

    /// The sixteen bytes at this offset in each row, as four vectors with four bytes of every row.
    #[inline(always)]
    unsafe fn transposed(self, offset: usize) -> [__m256i; 4] {
        let at = |row: usize| self.top.add(offset + row * self.stride).cast();
        let mut rows = [_mm256_setzero_si256(); 4];
        for (row, both) in rows.iter_mut().enumerate() {
            *both = _mm256_loadu2_m128i(at(row + 4), at(row));
        }
        let (low01, high01) = (
            _mm256_unpacklo_epi32(rows[0], rows[1]),
            _mm256_unpackhi_epi32(rows[0], rows[1]),
        );
        let (low23, high23) = (
            _mm256_unpacklo_epi32(rows[2], rows[3]),
            _mm256_unpackhi_epi32(rows[2], rows[3]),
        );
        [
            _mm256_unpacklo_epi64(low01, low23),
            _mm256_unpackhi_epi64(low01, low23),
            _mm256_unpacklo_epi64(high01, high23),
            _mm256_unpackhi_epi64(high01, high23),
        ]
    }

    /// The low or high four bits of those bytes.
    #[inline(always)]
    unsafe fn nibbles(self, offset: usize, high: usize) -> [__m256i; 8] {
        let mut values = [_mm256_setzero_si256(); 8];
        for (value, bytes) in values.iter_mut().zip(self.transposed(offset)) {
            *value = _mm256_and_si256(shifted(bytes, 4 * high), _mm256_set1_epi8(0x0F));
        }
        values
    }
}

#[inline(always)]
unsafe fn shifted(words: __m256i, bits: usize) -> __m256i {
    _mm256_srlv_epi32(words, _mm256_set1_epi32(bits as i32))
}

/// A weight is `scale · value − offset`, with a scale and an offset for each block.
pub trait Format {
    /// Whether the values are unsigned bytes below 16. If not, they are signed, in 16 bits,
    /// and have no offset.
    const NIBBLES: bool;
    /// Vectors of values in half a block.
    const VECTORS: usize = if Self::NIBBLES { 4 } else { 8 };
    /// Bytes for each block.
    const BYTES: usize;

    /// One half of a block's values, in the first `VECTORS` places.
    unsafe fn values(rows: Rows, block: usize, half: usize) -> [__m256i; 8];

    /// A block's scales and offsets.
    unsafe fn factors(rows: Rows, block: usize) -> [__m256; 2];
}

/// A scale, then a signed byte for each value.
pub struct Q8_0;

impl Format for Q8_0 {
    const NIBBLES: bool = false;
    const BYTES: usize = 34;

    #[inline(always)]
    unsafe fn values(rows: Rows, block: usize, half: usize) -> [__m256i; 8] {
        let mut pairs = [_mm256_setzero_si256(); 8];
        for (index, four) in rows
            .transposed(block * Self::BYTES + 2 + 16 * half)
            .into_iter()
            .enumerate()
        {
            pairs[2 * index] = _mm256_srai_epi16(_mm256_slli_epi16(four, 8), 8);
            pairs[2 * index + 1] = _mm256_srai_epi16(four, 8);
        }
        pairs
    }

    #[inline(always)]
    unsafe fn factors(rows: Rows, block: usize) -> [__m256; 2] {
        [rows.halves(block * Self::BYTES), _mm256_setzero_ps()]
    }
}

/// A scale, then sixteen bytes with the first half's values in their low bits. Eight stands for zero.
pub struct Q4_0;

impl Format for Q4_0 {
    const NIBBLES: bool = true;
    const BYTES: usize = 18;

    #[inline(always)]
    unsafe fn values(rows: Rows, block: usize, half: usize) -> [__m256i; 8] {
        rows.nibbles(block * Self::BYTES + 2, half)
    }

    #[inline(always)]
    unsafe fn factors(rows: Rows, block: usize) -> [__m256; 2] {
        let scales = rows.halves(block * Self::BYTES);
        [scales, _mm256_mul_ps(scales, _mm256_set1_ps(8.0))]
    }
}

/// Eight blocks together: a scale and an offset, a six-bit multiplier of each for every block, then
/// the values, with two blocks sharing 32 bytes.
pub struct Q4K;

impl Format for Q4K {
    const NIBBLES: bool = true;
    const BYTES: usize = 18;

    #[inline(always)]
    unsafe fn values(rows: Rows, block: usize, half: usize) -> [__m256i; 8] {
        rows.nibbles(
            block / 8 * 144 + 16 + block % 8 / 2 * 32 + 16 * half,
            block % 2,
        )
    }

    #[inline(always)]
    unsafe fn factors(rows: Rows, block: usize) -> [__m256; 2] {
        let [common, scales, offsets, extra] = rows.transposed(block / 8 * 144);
        let mut factors = [_mm256_setzero_ps(); 2];
        for (which, own) in [scales, offsets].into_iter().enumerate() {
            let byte = 8 * (block % 4);
            // The last four blocks keep their low bits apart, and their high bits above the first four's.
            let multiplier = if block % 8 < 4 {
                _mm256_and_si256(shifted(own, byte), _mm256_set1_epi32(0x3F))
            } else {
                let low =
                    _mm256_and_si256(shifted(extra, byte + 4 * which), _mm256_set1_epi32(0x0F));
                _mm256_or_si256(
                    low,
                    _mm256_and_si256(shifted(own, byte + 2), _mm256_set1_epi32(0x30)),
                )
            };
            let half = _mm256_and_si256(shifted(common, 16 * which), _mm256_set1_epi32(0xFFFF));
            let halves = _mm_packus_epi32(
                _mm256_castsi256_si128(half),
                _mm256_extracti128_si256(half, 1),
            );
            factors[which] = _mm256_mul_ps(_mm256_cvtph_ps(halves), _mm256_cvtepi32_ps(multiplier));
        }
        factors
    }
}
