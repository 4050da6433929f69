//! Quantised weights times a few columns, along the rows as they are stored.
//!
//! Transposing weights, as `panel` does, costs more than multiplying them by two columns. Here a
//! vector holds values of one row, and is summed across only at the row's end.

#![allow(unsafe_op_in_unsafe_fn)]

mod blocks;
mod groups;

use std::{arch::x86_64::*, ops::Range};

pub use self::{
    blocks::{Q4_0, Q8_0},
    groups::{Groups, Q4K, Q5K, Q6K},
};
use super::{
    activations::BLOCK,
    dot::Dot,
    memory::{LINE, prefetch},
    product::Product,
};

/// Beyond this many columns, transposing pays.
pub const MAX_COLUMNS: usize = 4;
/// Runs of rows that are read side by side: memory serves several long streams faster than one.
pub const STREAMS: usize = 4;
/// How far ahead of itself a stream is fetched.
const AHEAD: usize = 12 * LINE;

/// A format of weights, which a row holds in units.
pub trait Units {
    const BYTES: usize;
    const VALUES: usize;
    /// The part of a column that meets one unit. It has at most two bytes for each value.
    type Part;

    /// Rounds a column, passing on each part, and returns what its results must be multiplied by.
    unsafe fn round(column: &[f32], keep: impl FnMut(usize, Self::Part)) -> f32;

    /// Adds the products of the unit at `weights` to each column's total.
    unsafe fn add<D: Dot, const COLUMNS: usize>(
        weights: *const u8,
        parts: &[Self::Part; COLUMNS],
        totals: &mut [__m256; COLUMNS],
    );
}

/// The bytes that each thread needs for its rounded columns.
pub fn scratch_size(product: &Product) -> usize {
    2 * product.columns * product.blocks * BLOCK + LINE
}

/// Computes `rows` of the product, a multiple of `STREAMS`.
#[inline(always)]
pub unsafe fn multiply<U: Units, D: Dot>(product: &Product, rows: Range<usize>, scratch: *mut u8) {
    let scratch = scratch.add(scratch.align_offset(LINE));
    match product.columns {
        1 => walk::<U, D, 1>(product, rows, scratch.cast()),
        2 => walk::<U, D, 2>(product, rows, scratch.cast()),
        3 => walk::<U, D, 3>(product, rows, scratch.cast()),
        _ => walk::<U, D, MAX_COLUMNS>(product, rows, scratch.cast()),
    }
}

#[inline(always)]
unsafe fn walk<U: Units, D: Dot, const COLUMNS: usize>(
    product: &Product,
    rows: Range<usize>,
    parts: *mut [U::Part; COLUMNS],
) {
    const { assert!(size_of::<U::Part>() <= 2 * U::VALUES) };
    let width = product.blocks * BLOCK;
    let (units, apart) = (width / U::VALUES, rows.len() / STREAMS);
    let stride = apart * units * U::BYTES;
    let mut weights = product.weights.add(rows.start * units * U::BYTES);
    for stream in 0..STREAMS {
        prefetch(weights.add(stream * stride), AHEAD / LINE);
    }
    // Rounding so little is quicker than waiting for another thread's share of it.
    let mut scales = [0.0; COLUMNS];
    for (column, scale) in scales.iter_mut().enumerate() {
        let values = std::slice::from_raw_parts(product.input.add(column * width), width);
        *scale = U::round(values, |unit, part| {
            (&raw mut (*parts.add(unit))[column]).write(part)
        });
    }

    for row in rows.start..rows.start + apart {
        let mut totals = [[_mm256_setzero_ps(); COLUMNS]; STREAMS];
        for unit in 0..units {
            for (stream, totals) in totals.iter_mut().enumerate() {
                let at = weights.add(stream * stride);
                prefetch(at.wrapping_add(AHEAD), U::BYTES.div_ceil(LINE));
                U::add::<D, COLUMNS>(at, &*parts.add(unit), totals);
            }
            weights = weights.add(U::BYTES);
        }
        for (stream, totals) in totals.into_iter().enumerate() {
            for (column, total) in totals.into_iter().enumerate() {
                let out = column * product.rows + stream * apart + row;
                *product.output.add(out) = sum(total) * scales[column];
            }
        }
    }
}

#[inline(always)]
unsafe fn sum(values: __m256) -> f32 {
    let four = _mm_add_ps(
        _mm256_castps256_ps128(values),
        _mm256_extractf128_ps(values, 1),
    );
    let two = _mm_add_ps(four, _mm_movehl_ps(four, four));
    _mm_cvtss_f32(_mm_add_ss(two, _mm_movehdup_ps(two)))
}

/// The half-precision number at `at`, in every place. Looking it up leaves the vector units free.
#[inline(always)]
unsafe fn half(at: *const u8) -> __m256 {
    static HALVES: [f32; 1 << 16] = {
        let (mut all, mut bits) = ([0.0; 1 << 16], 0);
        while bits < all.len() {
            all[bits] = half::f16::from_bits(bits as u16).to_f32_const();
            bits += 1;
        }
        all
    };
    _mm256_set1_ps(HALVES[usize::from(at.cast::<u16>().read_unaligned())])
}
