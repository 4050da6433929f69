//! Quantised weights times many columns: a panel of rows is transposed once, and meets them all.

#![allow(unsafe_op_in_unsafe_fn)]

mod columns;
mod weights;

use std::{arch::x86_64::*, mem::MaybeUninit, ops::Range};

pub use self::weights::{Format, Q4_0, Q4K, Q8_0};
use self::{
    columns::Activations,
    weights::{ROWS, Rows},
};
use super::{
    activations::BLOCK,
    dot::Dot,
    hook::Thread,
    memory::{LINE, prefetch},
    product::{Product, part},
};

/// Rows that are unpacked together, in as many blocks as fit the L1 cache.
pub const PANEL: usize = 2 * ROWS;
const PANEL_BLOCKS: usize = 16;
/// Columns that meet a panel together.
const TILE: usize = 4;

/// A panel's block, unpacked: its upper and its lower rows.
struct Unpacked {
    values: [[__m256i; 2]; BLOCK / 2],
    factors: [[__m256; 2]; 2],
}

/// The bytes that the threads share for the rounded columns.
pub fn scratch_size(product: &Product) -> usize {
    product.columns * product.blocks * size_of::<Activations>()
}

#[inline(always)]
pub unsafe fn multiply<F: Format, D: Dot>(product: &Product, thread: &Thread) {
    let packed = thread.scratch.cast::<Activations>();
    for block in part(
        thread.index(),
        thread.count(),
        product.columns * product.blocks,
    ) {
        Activations::write::<F>(&*product.input.add(block * BLOCK).cast(), packed.add(block));
    }
    // Short tasks keep unequal cores busy, but each starts with nothing fetched.
    let tasks = thread.count() * if product.columns <= 4 * TILE { 1 } else { 8 };
    for task in thread.share(tasks) {
        panels::<F, D>(product, packed, product.rows_of(task, tasks));
    }
}

#[inline(always)]
unsafe fn panels<F: Format, D: Dot>(
    product: &Product,
    packed: *const Activations,
    rows: Range<usize>,
) {
    let stride = product.blocks * F::BYTES;
    let rows_from = |row: usize| Rows {
        top: product.weights.wrapping_add(row * stride),
        stride,
    };
    let mut buffer = MaybeUninit::<[Unpacked; PANEL_BLOCKS]>::uninit();
    let unpacked = buffer.as_mut_ptr().cast::<Unpacked>();
    for row in rows.step_by(PANEL) {
        let next = rows_from(row + PANEL).top;
        for start in (0..product.blocks).step_by(PANEL_BLOCKS) {
            let count = PANEL_BLOCKS.min(product.blocks - start);
            for side in 0..2 {
                let weights = rows_from(row + side * ROWS);
                for block in start..start + count {
                    let out = unpacked.add(block - start);
                    (&raw mut (*out).factors[side]).write(F::factors(weights, block));
                    for half in 0..2 {
                        for (index, values) in F::values(weights, block, half)[..F::VECTORS]
                            .iter()
                            .enumerate()
                        {
                            (&raw mut (*out).values[F::VECTORS * half + index][side])
                                .write(*values);
                        }
                    }
                }
            }
            let mut tile = Tile {
                weights: unpacked..unpacked.add(count),
                activations: packed.add(start),
                output: product.output.add(row),
                is_first: start == 0,
                ahead: next.wrapping_add(start * PANEL * F::BYTES),
                step: (PANEL * F::BYTES).div_ceil(product.columns.div_ceil(TILE)),
            };
            for column in (0..product.columns).step_by(TILE) {
                match product.columns - column {
                    1 => tile.multiply::<F, D, 1>(product),
                    2 => tile.multiply::<F, D, 2>(product),
                    3 => tile.multiply::<F, D, 3>(product),
                    _ => tile.multiply::<F, D, TILE>(product),
                }
            }
        }
    }
}

/// A place in a panel's walk across the columns.
struct Tile {
    weights: Range<*mut Unpacked>,
    activations: *const Activations,
    output: *mut f32,
    /// Whether these are the rows' first blocks, so that the output holds nothing yet.
    is_first: bool,
    /// The tiles share the fetching of the next panel, `step` bytes a block, so that it overlaps their arithmetic.
    ahead: *const u8,
    step: usize,
}

impl Tile {
    #[inline(always)]
    unsafe fn multiply<F: Format, D: Dot, const COLUMNS: usize>(&mut self, product: &Product) {
        let output =
            |column: usize, side: usize| self.output.add(column * product.rows + side * ROWS);
        let mut totals = [[_mm256_setzero_ps(); 2]; COLUMNS];
        if !self.is_first {
            for (column, totals) in totals.iter_mut().enumerate() {
                *totals = [
                    _mm256_loadu_ps(output(column, 0)),
                    _mm256_loadu_ps(output(column, 1)),
                ];
            }
        }
        for block in 0..self.weights.end.offset_from_unsigned(self.weights.start) {
            prefetch(self.ahead, self.step.div_ceil(LINE));
            self.ahead = self.ahead.wrapping_add(self.step);

            let weights = self.weights.start.add(block);
            let activations =
                |column: usize| &*self.activations.add(column * product.blocks + block);
            let mut sums = [[_mm256_setzero_si256(); 2]; COLUMNS];
            // Two short loops, because the compiler unrolls those and not one long one.
            for four in 0..F::VECTORS / 2 {
                for index in 4 * four..4 * four + 4 {
                    let [upper, lower] = (*weights).values[index];
                    for (column, sums) in sums.iter_mut().enumerate() {
                        let word = _mm256_set1_epi32(activations(column).words[index]);
                        *sums = [
                            add::<F, D>(sums[0], upper, word),
                            add::<F, D>(sums[1], lower, word),
                        ];
                    }
                }
            }
            for (column, totals) in totals.iter_mut().enumerate() {
                for (side, totals) in totals.iter_mut().enumerate() {
                    let (sums, factors) = (sums[column][side], (*weights).factors[side]);
                    *totals = activations(column).settle::<F, D>(*totals, sums, factors);
                }
            }
        }
        for (column, [upper, lower]) in totals.into_iter().enumerate() {
            _mm256_storeu_ps(output(column, 0), upper);
            _mm256_storeu_ps(output(column, 1), lower);
        }
        self.activations = self.activations.wrapping_add(COLUMNS * product.blocks);
        self.output = self.output.wrapping_add(COLUMNS * product.rows);
    }
}

/// Adds to each row's sum its weights times a word of activations.
#[inline(always)]
unsafe fn add<F: Format, D: Dot>(sums: __m256i, weights: __m256i, word: __m256i) -> __m256i {
    if F::NIBBLES {
        D::add_nibbles(sums, weights, word)
    } else {
        D::add_words(sums, weights, word)
    }
}
