//! Quantised weights times a batch of columns, in one body for every format and instruction set.

#![allow(unsafe_op_in_unsafe_fn)]

use std::{arch::x86_64::*, mem::MaybeUninit, ops::Range};

use llama_cpp_sys_2 as sys;

use super::{
    Isa,
    activations::{Activations, quantize},
    dot::{self, Dot},
    hook::Thread,
    weights::{self, BLOCK, Format, ROWS, Rows},
};

/// Up to this many columns, weights go from memory straight into the products.
const MAX_DIRECT: usize = 4;
/// For more, they are first unpacked, a panel of rows at a time, and as many blocks as fit the L1 cache.
const PANEL: usize = 2 * ROWS;
const PANEL_BLOCKS: usize = 16;
const TILE: usize = 4;
const LINE: usize = 64;
/// How far ahead of itself a stream of weights is fetched.
const AHEAD: usize = 6 * LINE;

#[derive(Clone, Copy)]
pub struct Product {
    format: sys::ggml_type,
    weights: *const u8,
    rows: usize,
    blocks: usize,
    input: *const f32,
    columns: usize,
    output: *mut f32,
}

/// A panel's block, unpacked: its upper and its lower rows.
struct Unpacked {
    values: [[__m256i; 2]; BLOCK / 2],
    factors: [[__m256; 2]; 2],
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
        (super::FORMATS.contains(&weights.type_)
            && input.type_ == sys::GGML_TYPE_F32
            // Set when ggml has repacked the weights.
            && weights.extra.is_null()
            && weights.ne[2..] == [1, 1]
            && (weights.ne[1] as usize).is_multiple_of(PANEL)
            && [weights, input, op].into_iter().all(|tensor| sys::ggml_is_contiguous(tensor)))
        .then(|| Self {
            format: weights.type_,
            weights: weights.data.cast(),
            rows: weights.ne[1] as usize,
            blocks: weights.ne[0] as usize / BLOCK,
            input: input.data.cast(),
            columns: input.ne[1..].iter().product::<i64>() as usize,
            output: op.data.cast(),
        })
    }

    pub fn scratch_size(&self, threads: usize) -> usize {
        let copies = if self.columns <= MAX_DIRECT {
            threads
        } else {
            1
        };
        copies * self.columns * self.blocks * size_of::<Activations>()
    }

    /// # Safety
    /// The CPU must have `isa`, the tensors must be allocated, and the scratch large enough.
    pub unsafe fn compute(&self, thread: &Thread, isa: Isa) {
        macro_rules! compiled_for {
            ($dot:ty, $features:literal) => {{
                #[target_feature(enable = $features)]
                unsafe fn compiled<F: Format>(product: &Product, thread: &Thread) {
                    product.run::<F, $dot>(thread);
                }
                match self.format {
                    sys::GGML_TYPE_Q4_0 => compiled::<weights::Q4_0>(self, thread),
                    sys::GGML_TYPE_Q4_K => compiled::<weights::Q4K>(self, thread),
                    _ => compiled::<weights::Q8_0>(self, thread),
                }
            }};
        }
        match isa {
            Isa::Avx2 => compiled_for!(dot::Avx2, "avx2,fma,f16c"),
            Isa::AvxVnni => compiled_for!(dot::AvxVnni, "avx2,fma,f16c,avxvnni"),
            Isa::Avx512Vnni => compiled_for!(dot::Avx512Vnni, "avx2,fma,f16c,avx512vnni,avx512vl"),
        }
    }

    #[inline(always)]
    fn rows_from<F: Format>(&self, row: usize) -> Rows {
        let stride = self.blocks * F::BYTES;
        Rows {
            top: self.weights.wrapping_add(row * stride),
            stride,
        }
    }

    #[inline(always)]
    unsafe fn run<F: Format, D: Dot>(self, thread: &Thread) {
        match self.columns {
            1 => self.direct::<F, D, 1>(thread),
            2 => self.direct::<F, D, 2>(thread),
            3 => self.direct::<F, D, 3>(thread),
            MAX_DIRECT => self.direct::<F, D, MAX_DIRECT>(thread),
            _ => {
                let packed = thread.scratch.cast();
                self.pack::<F>(
                    part(thread.index(), thread.count(), self.columns * self.blocks),
                    packed,
                );
                // Short tasks keep unequal cores busy, but each starts with nothing fetched.
                let tasks = thread.count() * if self.columns <= 4 * TILE { 1 } else { 8 };
                for task in thread.share(tasks) {
                    self.panels::<F, D>(packed, self.rows_of(task, tasks));
                }
            }
        }
    }

    fn rows_of(&self, task: usize, tasks: usize) -> Range<usize> {
        let panels = part(task, tasks, self.rows / PANEL);
        panels.start * PANEL..panels.end * PANEL
    }

    #[inline(always)]
    unsafe fn pack<F: Format>(&self, blocks: Range<usize>, packed: *mut Activations) {
        for block in blocks {
            quantize::<F>(self.input.add(block * BLOCK), packed.add(block));
        }
    }

    #[inline(always)]
    unsafe fn direct<F: Format, D: Dot, const COLUMNS: usize>(self, thread: &Thread) {
        // Each of a vector's rows walks its own eighth of the range. Memory serves eight long
        // streams a fifth faster than one, and twice as fast as rows that are read across.
        let rows = self.rows_of(thread.index(), thread.count());
        let apart = rows.len() / ROWS;
        let streams = |row: usize| Rows {
            stride: apart * self.blocks * F::BYTES,
            ..self.rows_from::<F>(row)
        };
        for offset in (0..AHEAD).step_by(LINE) {
            streams(rows.start).prefetch(offset);
        }
        // Packing so little is quicker than waiting for another thread's share of it.
        let packed = thread
            .scratch
            .cast::<Activations>()
            .add(thread.index() * COLUMNS * self.blocks);
        self.pack::<F>(0..COLUMNS * self.blocks, packed);

        for row in rows.start..rows.start + apart {
            let weights = streams(row);
            let mut totals = [_mm256_setzero_ps(); COLUMNS];
            for block in 0..self.blocks {
                if block % (LINE / F::BYTES).max(2) == 0 {
                    weights.prefetch(block * F::BYTES + AHEAD);
                }
                let activations = |column: usize| &*packed.add(column * self.blocks + block);
                let mut sums = [_mm256_setzero_si256(); COLUMNS];
                for half in 0..2 {
                    for (index, values) in F::values(weights, block, half)[..F::VECTORS]
                        .iter()
                        .enumerate()
                    {
                        for (column, sums) in sums.iter_mut().enumerate() {
                            let word = activations(column).words[F::VECTORS * half + index];
                            *sums = D::add::<F>(*sums, *values, _mm256_set1_epi32(word));
                        }
                    }
                }
                let factors = F::factors(weights, block);
                for (column, totals) in totals.iter_mut().enumerate() {
                    *totals = D::settle::<F>(*totals, sums[column], factors, activations(column));
                }
            }
            for (column, totals) in totals.into_iter().enumerate() {
                let out = self.output.add(column * self.rows + row);
                for (index, total) in std::mem::transmute::<__m256, [f32; ROWS]>(totals)
                    .into_iter()
                    .enumerate()
                {
                    *out.add(index * apart) = total;
                }
            }
        }
    }

    #[inline(always)]
    unsafe fn panels<F: Format, D: Dot>(self, packed: *const Activations, rows: Range<usize>) {
        let mut buffer = MaybeUninit::<[Unpacked; PANEL_BLOCKS]>::uninit();
        let unpacked = buffer.as_mut_ptr().cast::<Unpacked>();
        for row in rows.step_by(PANEL) {
            let next = self.rows_from::<F>(row + PANEL).top;
            for start in (0..self.blocks).step_by(PANEL_BLOCKS) {
                let count = PANEL_BLOCKS.min(self.blocks - start);
                for side in 0..2 {
                    let weights = self.rows_from::<F>(row + side * ROWS);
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
                    output: self.output.add(row),
                    is_first: start == 0,
                    ahead: next.wrapping_add(start * PANEL * F::BYTES),
                    step: (PANEL * F::BYTES).div_ceil(self.columns.div_ceil(TILE)),
                };
                for column in (0..self.columns).step_by(TILE) {
                    match self.columns - column {
                        1 => tile.multiply::<F, D, 1>(&self),
                        2 => tile.multiply::<F, D, 2>(&self),
                        3 => tile.multiply::<F, D, 3>(&self),
                        _ => tile.multiply::<F, D, TILE>(&self),
                    }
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
                            D::add::<F>(sums[0], upper, word),
                            D::add::<F>(sums[1], lower, word),
                        ];
                    }
                }
            }
            for (column, totals) in totals.iter_mut().enumerate() {
                for (side, totals) in totals.iter_mut().enumerate() {
                    *totals = D::settle::<F>(
                        *totals,
                        sums[column][side],
                        (*weights).factors[side],
                        activations(column),
                    );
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

/// One of `parts` even parts of `0..whole`.
fn part(index: usize, parts: usize, whole: usize) -> Range<usize> {
    index * whole / parts..(index + 1) * whole / parts
}

/// Any address will do: a prefetch never faults.
#[inline(always)]
pub unsafe fn prefetch(start: *const u8, lines: usize) {
    for line in 0..lines {
        _mm_prefetch(start.wrapping_add(line * LINE).cast(), _MM_HINT_T0);
    }
}
