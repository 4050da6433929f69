//! Q8_0 weights times a batch of columns, in one body for every instruction set.
//!
//! Each result is summed in the same order whatever the batch, so drafts and lanes change no logit.

#![allow(unsafe_op_in_unsafe_fn)]

use std::{arch::x86_64::*, mem::MaybeUninit, ops::Range};

use llama_cpp_sys_2 as sys;

use super::{
    Isa,
    hook::Thread,
    quant::{self, Activations, BLOCK, ROWS, WEIGHT_BYTES},
};

/// Up to this many columns, weights go from memory straight into the products.
const MAX_DIRECT: usize = 6;
/// For more, they are first unpacked, a panel of rows at a time, and as many blocks as fit the L1 cache.
const PANEL: usize = 2 * ROWS;
const PANEL_BLOCKS: usize = 16;
const TILE: usize = 4;
const LINE: usize = 64;

/// Adds to each 32-bit sum the products of its two 16-bit pairs.
trait Dot {
    unsafe fn add(sum: __m256i, weights: __m256i, activations: __m256i) -> __m256i;
}

macro_rules! instruction_sets {
    ($($isa:ident, $features:literal, |$sum:ident, $a:ident, $b:ident| $add:expr;)*) => {
        $(struct $isa;
        impl Dot for $isa {
            #[inline(always)]
            unsafe fn add($sum: __m256i, $a: __m256i, $b: __m256i) -> __m256i {
                $add
            }
        })*

        impl Product {
            /// # Safety
            /// The CPU must have `isa`, the tensors must be allocated, and the scratch large enough.
            pub unsafe fn compute(&self, thread: &Thread, isa: Isa) {
                match isa {
                    $(Isa::$isa => {
                        #[target_feature(enable = $features)]
                        unsafe fn compiled(product: &Product, thread: &Thread) {
                            product.run::<$isa>(thread);
                        }
                        compiled(self, thread);
                    })*
                }
            }
        }
    };
}

instruction_sets! {
    Avx2, "avx2,fma,f16c", |sum, a, b| in_order(_mm256_add_epi32(sum, _mm256_madd_epi16(a, b)));
    AvxVnni, "avx2,fma,f16c,avxvnni", |sum, a, b| _mm256_dpwssd_avx_epi32(sum, a, b);
    Avx512Vnni, "avx2,fma,f16c,avx512vnni,avx512vl", |sum, a, b| _mm256_dpwssd_epi32(sum, a, b);
}

/// Stops the compiler from regrouping a chain of additions, which spills every register.
#[inline]
#[target_feature(enable = "avx2")]
unsafe fn in_order(mut sum: __m256i) -> __m256i {
    std::arch::asm!("/* {0} */", inout(ymm_reg) sum, options(nomem, nostack, preserves_flags));
    sum
}

#[derive(Clone, Copy)]
pub struct Product {
    weights: *const u8,
    rows: usize,
    blocks: usize,
    input: *const f32,
    columns: usize,
    output: *mut f32,
}

/// A panel's block, unpacked.
struct Unpacked {
    pairs: [[__m256i; 2]; BLOCK / 2],
    scales: [__m256; 2],
}

impl Product {
    /// The operation as a product that we can compute, if it is one.
    ///
    /// # Safety
    /// `op` must be a node of a ggml graph.
    pub unsafe fn of(op: &sys::ggml_tensor) -> Option<Self> {
        if op.op != sys::GGML_OP_MUL_MAT || op.op_params[1] != 0 {
            return None;
        }
        let (weights, input) = (&*op.src[0], &*op.src[1]);
        (weights.type_ == sys::GGML_TYPE_Q8_0
            && input.type_ == sys::GGML_TYPE_F32
            // Set when ggml has repacked the weights.
            && weights.extra.is_null()
            && weights.ne[2..] == [1, 1]
            && (weights.ne[1] as usize).is_multiple_of(PANEL)
            && [weights, input, op].into_iter().all(|tensor| sys::ggml_is_contiguous(tensor)))
        .then(|| Self {
            weights: weights.data.cast(),
            rows: weights.ne[1] as usize,
            blocks: weights.ne[0] as usize / BLOCK,
            input: input.data.cast(),
            columns: input.ne[1..].iter().product::<i64>() as usize,
            output: op.data.cast(),
        })
    }

    pub fn scratch_size(&self) -> usize {
        self.columns * self.blocks * size_of::<Activations>()
    }

    fn stride(&self) -> usize {
        self.blocks * WEIGHT_BYTES
    }

    #[inline(always)]
    unsafe fn run<D: Dot>(self, thread: &Thread) {
        let part =
            |index: usize, parts: usize, of: usize| index * of / parts..(index + 1) * of / parts;
        // A small batch waits on memory, where one long stream for each thread is fastest.
        let tasks = thread.count() * if self.columns <= MAX_DIRECT { 1 } else { 8 };
        let rows = |task: usize| {
            let panels = part(task, tasks, self.rows / PANEL);
            panels.start * PANEL..panels.end * PANEL
        };
        let first = self
            .weights
            .wrapping_add(rows(thread.index()).start * self.stride());
        prefetch(first, (ROWS * self.stride() / LINE).min(32));

        let packed = thread.scratch.cast::<Activations>();
        for block in part(thread.index(), thread.count(), self.columns * self.blocks) {
            quant::quantize(self.input.add(block * BLOCK), packed.add(block));
        }
        for rows in thread.share(tasks).map(rows) {
            match self.columns {
                1 => self.direct::<D, 1>(packed, rows),
                2 => self.direct::<D, 2>(packed, rows),
                3 => self.direct::<D, 3>(packed, rows),
                4 => self.direct::<D, 4>(packed, rows),
                5 => self.direct::<D, 5>(packed, rows),
                MAX_DIRECT => self.direct::<D, MAX_DIRECT>(packed, rows),
                _ => self.panels::<D>(packed, rows),
            }
        }
    }

    #[inline(always)]
    unsafe fn direct<D: Dot, const COLUMNS: usize>(
        self,
        packed: *const Activations,
        rows: Range<usize>,
    ) {
        let stride = self.stride();
        for row in rows.step_by(ROWS) {
            let top = self.weights.add(row * stride);
            let mut totals = [_mm256_setzero_ps(); COLUMNS];
            for index in 0..self.blocks {
                // The rows are read across, so the next eight are fetched along, as memory prefers.
                let ahead = top.wrapping_add(ROWS * (stride + index * WEIGHT_BYTES));
                prefetch(ahead, (ROWS * WEIGHT_BYTES).div_ceil(LINE));

                let block = top.add(index * WEIGHT_BYTES);
                let mut sums = [_mm256_setzero_si256(); COLUMNS];
                for half in 0..2 {
                    for (pair, weights) in quant::pairs(block, stride, half).into_iter().enumerate()
                    {
                        for (column, sum) in sums.iter_mut().enumerate() {
                            let activations = &*packed.add(column * self.blocks + index);
                            *sum = D::add(
                                *sum,
                                weights,
                                _mm256_set1_epi32(activations.pairs[8 * half + pair]),
                            );
                        }
                    }
                }
                let scales = quant::scales(block, stride);
                for (column, total) in totals.iter_mut().enumerate() {
                    let scale = (*packed.add(column * self.blocks + index)).scale;
                    *total = scaled(*total, sums[column], scales, scale);
                }
            }
            for (column, total) in totals.into_iter().enumerate() {
                _mm256_storeu_ps(self.output.add(column * self.rows + row), total);
            }
        }
    }

    #[inline(always)]
    unsafe fn panels<D: Dot>(self, packed: *const Activations, rows: Range<usize>) {
        let stride = self.stride();
        let mut buffer = MaybeUninit::<[Unpacked; PANEL_BLOCKS]>::uninit();
        let unpacked = buffer.as_mut_ptr().cast::<Unpacked>();
        let tiles = self.columns.div_ceil(TILE);
        for row in rows.step_by(PANEL) {
            let top = self.weights.add(row * stride);
            for start in (0..self.blocks).step_by(PANEL_BLOCKS) {
                let blocks = start..self.blocks.min(start + PANEL_BLOCKS);
                for index in blocks.clone() {
                    let out = unpacked.add(index - start);
                    for side in 0..2 {
                        let block = top.add(side * ROWS * stride + index * WEIGHT_BYTES);
                        (&raw mut (*out).scales[side]).write(quant::scales(block, stride));
                        for half in 0..2 {
                            for (pair, weights) in
                                quant::pairs(block, stride, half).into_iter().enumerate()
                            {
                                (&raw mut (*out).pairs[8 * half + pair][side]).write(weights);
                            }
                        }
                    }
                }
                // The tiles share the fetching of the next panel, so that it overlaps their arithmetic.
                let step = (PANEL * WEIGHT_BYTES).div_ceil(tiles);
                let mut tile = Tile {
                    weights: std::slice::from_raw_parts(unpacked, blocks.len()),
                    activations: packed.add(start),
                    output: self.output.add(row),
                    is_first: start == 0,
                    ahead: top.wrapping_add(PANEL * (stride + start * WEIGHT_BYTES)),
                    step,
                };
                for column in (0..self.columns).step_by(TILE) {
                    match self.columns - column {
                        1 => tile.multiply::<D, 1>(&self),
                        2 => tile.multiply::<D, 2>(&self),
                        3 => tile.multiply::<D, 3>(&self),
                        _ => tile.multiply::<D, TILE>(&self),
                    }
                }
            }
        }
    }
}

/// A place in a panel's walk across the columns.
struct Tile<'a> {
    weights: &'a [Unpacked],
    activations: *const Activations,
    output: *mut f32,
    /// Whether these are the rows' first blocks, so that the output holds nothing yet.
    is_first: bool,
    ahead: *const u8,
    /// Bytes to prefetch for each block.
    step: usize,
}

impl Tile<'_> {
    #[inline(always)]
    unsafe fn multiply<D: Dot, const COLUMNS: usize>(&mut self, product: &Product) {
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
        for (index, block) in self.weights.iter().enumerate() {
            prefetch(self.ahead, self.step.div_ceil(LINE));
            self.ahead = self.ahead.wrapping_add(self.step);

            let activations =
                |column: usize| &*self.activations.add(column * product.blocks + index);
            let mut sums = [[_mm256_setzero_si256(); 2]; COLUMNS];
            for (pair, [top, bottom]) in block.pairs.iter().enumerate() {
                for (column, sums) in sums.iter_mut().enumerate() {
                    let pair = _mm256_set1_epi32(activations(column).pairs[pair]);
                    *sums = [D::add(sums[0], *top, pair), D::add(sums[1], *bottom, pair)];
                }
            }
            for (column, totals) in totals.iter_mut().enumerate() {
                for (side, total) in totals.iter_mut().enumerate() {
                    *total = scaled(
                        *total,
                        sums[column][side],
                        block.scales[side],
                        activations(column).scale,
                    );
                }
            }
        }
        for (column, [top, bottom]) in totals.into_iter().enumerate() {
            _mm256_storeu_ps(output(column, 0), top);
            _mm256_storeu_ps(output(column, 1), bottom);
        }
        self.activations = self.activations.wrapping_add(COLUMNS * product.blocks);
        self.output = self.output.wrapping_add(COLUMNS * product.rows);
    }
}

#[inline(always)]
unsafe fn scaled(total: __m256, sum: __m256i, weight_scales: __m256, scale: f32) -> __m256 {
    let scales = _mm256_mul_ps(weight_scales, _mm256_set1_ps(scale));
    _mm256_fmadd_ps(_mm256_cvtepi32_ps(sum), scales, total)
}

/// Any address will do: a prefetch never faults.
#[inline(always)]
pub unsafe fn prefetch(start: *const u8, lines: usize) {
    for line in 0..lines {
        _mm_prefetch(start.wrapping_add(line * LINE).cast(), _MM_HINT_T0);
    }
}
