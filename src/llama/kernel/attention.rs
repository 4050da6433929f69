//! Attention for any number of queries over a half-precision cache.
//!
//! The queries that share a key head sit side by side in vectors, so the cache is read once for all
//! lanes, and cells that none of them sees (other files, other branches) are never touched.

#![allow(unsafe_op_in_unsafe_fn)]

use std::{arch::x86_64::*, cell::RefCell, ops::Range};

use llama_cpp_sys_2 as sys;

use super::{
    hook::Thread,
    memory::{LINE, prefetch},
};

/// Queries in a vector.
const WIDTH: usize = 8;
const MAX_VECTORS: usize = 2;
const MAX_HEAD: usize = 256;
/// Cells converted to single precision at a time.
const RUN: usize = 24;
const HALF_NEG_INFINITY: u16 = 0xFC00;

pub struct Attention<'a> {
    queries: &'a sys::ggml_tensor,
    keys: &'a sys::ggml_tensor,
    values: &'a sys::ggml_tensor,
    mask: &'a sys::ggml_tensor,
    output: &'a sys::ggml_tensor,
    scale: f32,
    head: usize,
    /// Query heads for each key head.
    group: usize,
}

#[derive(Clone, Copy)]
struct Cell {
    index: u32,
    /// Whether the mask treats it differently for any of the queries.
    masked: bool,
}

#[derive(Default)]
struct Scratch {
    cells: Vec<Cell>,
    scores: Vec<__m256>,
    converted: Vec<f32>,
}

thread_local! {
    static SCRATCH: RefCell<Scratch> = RefCell::default();
}

impl<'a> Attention<'a> {
    /// The operation as an attention that we can compute, if it is one.
    ///
    /// # Safety
    /// `op` must be a node of a ggml graph.
    pub unsafe fn of(op: &'a sys::ggml_tensor) -> Option<Self> {
        // The other parameters are ALiBi and soft-capping, and the fifth source is attention sinks.
        if op.op != sys::GGML_OP_FLASH_ATTN_EXT
            || op.op_params[1..3] != [0, 0]
            || !op.src[4].is_null()
        {
            return None;
        }
        let (queries, keys, values, mask) =
            (&*op.src[0], &*op.src[1], &*op.src[2], op.src[3].as_ref()?);
        let head = keys.ne[0] as usize;
        (queries.type_ == sys::GGML_TYPE_F32
            && [keys, values, mask]
                .iter()
                .all(|tensor| tensor.type_ == sys::GGML_TYPE_F16)
            && [queries, keys, values, mask]
                .iter()
                .all(|tensor| tensor.ne[3] == 1)
            && (keys.ne[0], keys.ne[2], mask.ne[2]) == (values.ne[0], values.ne[2], 1)
            && head.is_multiple_of(WIDTH)
            && head <= MAX_HEAD
            && keys.ne[1] % 16 == 0)
            .then(|| Self {
                queries,
                keys,
                values,
                mask,
                output: op,
                scale: f32::from_bits(op.op_params[0] as u32),
                head,
                group: (queries.ne[2] / keys.ne[2]) as usize,
            })
    }

    /// # Safety
    /// The CPU must have AVX2, FMA and F16C, and the tensors must be allocated.
    #[target_feature(enable = "avx2,fma,f16c")]
    pub unsafe fn compute(&self, thread: &Thread) {
        let (rows, heads) = (
            self.queries.ne[1] as usize * self.group,
            self.keys.ne[2] as usize,
        );
        let vectors = rows.div_ceil(WIDTH);
        let tiles = vectors
            .div_ceil(MAX_VECTORS)
            .max(thread.count().div_ceil(heads))
            .min(vectors);
        let mut scratch = SCRATCH.take();
        for task in thread.share(tiles * heads) {
            // Later tokens see more, so they go first and the threads finish together.
            let (tile, head) = (tiles - 1 - task / heads, task % heads);
            let rows =
                tile * vectors / tiles * WIDTH..rows.min((tile + 1) * vectors / tiles * WIDTH);
            match rows.len().div_ceil(WIDTH) {
                1 => self.tile::<1, 8>(head, rows, &mut scratch),
                _ => self.tile::<MAX_VECTORS, 4>(head, rows, &mut scratch),
            }
        }
        SCRATCH.set(scratch);
    }

    /// One key head for `V` vectors of queries. Row `r` is token `r / group` under its `r % group`th
    /// head. `N` is how many sums, times `V`, the registers hold.
    #[target_feature(enable = "avx2,fma,f16c")]
    unsafe fn tile<const V: usize, const N: usize>(
        &self,
        head: usize,
        rows: Range<usize>,
        scratch: &mut Scratch,
    ) {
        let Scratch {
            cells,
            scores,
            converted,
        } = scratch;
        let (size, zeros) = (self.head, [_mm256_setzero_ps(); V]);
        let place = |row: usize| (row / self.group, head * self.group + row % self.group);
        self.find_visible(place(rows.start).0..place(rows.end - 1).0 + 1, cells);
        // From here on, each run fetches the next.
        for (cache, cell) in [self.keys, self.values]
            .into_iter()
            .flat_map(|c| cells.iter().take(RUN).map(move |cell| (c, cell)))
        {
            self.fetch(cache, head, *cell);
        }
        converted.resize(RUN * size, 0.0);
        scores.resize(scores.len().max((cells.len() + N) * V), zeros[0]);
        let scores = scores.as_chunks_mut::<V>().0;

        let mut queries = [zeros; MAX_HEAD];
        let mut masks = [self.mask.data.cast::<u16>().cast_const(); WIDTH * MAX_VECTORS];
        for (lane, (token, query_head)) in rows.clone().map(place).enumerate() {
            let query = row::<f32>(self.queries, token, query_head);
            for (dimension, vectors) in queries[..size].iter_mut().enumerate() {
                *vectors.as_mut_ptr().cast::<f32>().add(lane) = *query.add(dimension) * self.scale;
            }
            masks[lane] = row(self.mask, token, 0);
        }

        for start in (0..cells.len()).step_by(RUN) {
            let count = self.convert(self.keys, head, &cells[start..], converted);
            for first in (0..count).step_by(N) {
                let keys = converted.as_ptr().add(first * size);
                let sums = accumulate([zeros; N], &queries[..size], keys, size, 1);
                scores[start + first..][..N].copy_from_slice(&sums);
            }
        }
        let scores = &mut scores[..cells.len()];
        for (cell, scores) in cells
            .iter()
            .zip(scores.iter_mut())
            .filter(|(cell, _)| cell.masked)
        {
            for (score, masks) in scores.iter_mut().zip(masks.as_chunks::<WIDTH>().0) {
                let halves = masks.map(|mask| *mask.add(cell.index as usize));
                *score = _mm256_add_ps(
                    *score,
                    _mm256_cvtph_ps(_mm_loadu_si128(halves.as_ptr().cast())),
                );
            }
        }
        let totals = exponentiate(scores);

        let mut mixed = [zeros; MAX_HEAD];
        for start in (0..cells.len()).step_by(RUN) {
            let count = self.convert(self.values, head, &cells[start..], converted);
            for (index, sums) in mixed[..size].as_chunks_mut::<N>().0.iter_mut().enumerate() {
                let values = converted.as_ptr().add(index * N);
                *sums = accumulate(*sums, &scores[start..start + count], values, 1, size);
            }
        }

        for (lane, (token, query_head)) in rows.map(place).enumerate() {
            let total = *totals.as_ptr().cast::<f32>().add(lane);
            let factor = if total == 0.0 { 0.0 } else { 1.0 / total };
            let out = row::<f32>(self.output, query_head, token).cast_mut();
            for (dimension, vectors) in mixed[..size].iter().enumerate() {
                *out.add(dimension) = *vectors.as_ptr().cast::<f32>().add(lane) * factor;
            }
        }
    }

    /// Lists the cells that any of these tokens sees.
    #[target_feature(enable = "avx2")]
    unsafe fn find_visible(&self, tokens: Range<usize>, cells: &mut Vec<Cell>) {
        cells.clear();
        let never = _mm256_set1_epi16(HALF_NEG_INFINITY as i16);
        for start in (0..self.keys.ne[1] as usize).step_by(16) {
            let (mut differs, mut any_bits) = (_mm256_setzero_si256(), _mm256_setzero_si256());
            for token in tokens.clone() {
                let mask = _mm256_loadu_si256(row::<u16>(self.mask, token, 0).add(start).cast());
                differs = _mm256_or_si256(differs, _mm256_xor_si256(mask, never));
                any_bits = _mm256_or_si256(any_bits, mask);
            }
            // Two bits for each cell.
            let zero_bits =
                |bits| _mm256_movemask_epi8(_mm256_cmpeq_epi16(bits, _mm256_setzero_si256()));
            let (hidden, unmasked) = (zero_bits(differs), zero_bits(any_bits));
            let cell = |offset: usize| Cell {
                index: (start + offset) as u32,
                masked: unmasked >> (2 * offset) & 1 == 0,
            };
            match hidden {
                0 => cells.extend((0..16).map(cell)),
                -1 => {}
                _ => cells.extend(
                    (0..16)
                        .filter(|offset| hidden >> (2 * offset) & 1 == 0)
                        .map(cell),
                ),
            }
        }
    }

    #[inline(always)]
    unsafe fn fetch(&self, cache: &sys::ggml_tensor, head: usize, cell: Cell) {
        prefetch(
            row(cache, cell.index as usize, head),
            (2 * self.head).div_ceil(LINE),
        );
    }

    /// Converts the first run of `cells` to single precision, starts fetching the next, and returns its length.
    #[inline]
    #[target_feature(enable = "avx2,f16c")]
    unsafe fn convert(
        &self,
        cache: &sys::ggml_tensor,
        head: usize,
        cells: &[Cell],
        out: &mut [f32],
    ) -> usize {
        for (at, (cell, out)) in cells
            .iter()
            .zip(out.chunks_exact_mut(self.head))
            .enumerate()
        {
            if let Some(next) = cells.get(at + RUN) {
                self.fetch(cache, head, *next);
            }
            let halves = row::<__m128i>(cache, cell.index as usize, head);
            for (index, out) in out.as_chunks_mut::<WIDTH>().0.iter_mut().enumerate() {
                _mm256_storeu_ps(
                    out.as_mut_ptr(),
                    _mm256_cvtph_ps(_mm_loadu_si128(halves.add(index))),
                );
            }
        }
        cells.len().min(RUN)
    }
}

#[inline(always)]
unsafe fn row<T>(tensor: &sys::ggml_tensor, second: usize, third: usize) -> *const T {
    tensor
        .data
        .byte_add(second * tensor.nb[1] + third * tensor.nb[2])
        .cast()
}

/// `sums[n] += Σₖ vectors[k] · scalars[n · across + k · along]`
#[inline]
#[target_feature(enable = "avx2,fma")]
unsafe fn accumulate<const V: usize, const N: usize>(
    mut sums: [[__m256; V]; N],
    vectors: &[[__m256; V]],
    scalars: *const f32,
    across: usize,
    along: usize,
) -> [[__m256; V]; N] {
    for (k, vectors) in vectors.iter().enumerate() {
        for (n, sums) in sums.iter_mut().enumerate() {
            let scalar = _mm256_set1_ps(*scalars.add(n * across + k * along));
            for (sum, vector) in sums.iter_mut().zip(vectors) {
                *sum = _mm256_fmadd_ps(*vector, scalar, *sum);
            }
        }
    }
    sums
}

/// Replaces each score by `exp(score − its query's best)`, and returns each query's total.
#[target_feature(enable = "avx2,fma")]
fn exponentiate<const V: usize>(scores: &mut [[__m256; V]]) -> [__m256; V] {
    let mut best = [_mm256_set1_ps(f32::MIN); V];
    for scores in scores.iter() {
        for (best, score) in best.iter_mut().zip(scores) {
            *best = _mm256_max_ps(*best, *score);
        }
    }
    let mut totals = [_mm256_setzero_ps(); V];
    for scores in scores {
        for (index, score) in scores.iter_mut().enumerate() {
            *score = exp(_mm256_sub_ps(*score, best[index]));
            totals[index] = _mm256_add_ps(totals[index], *score);
        }
    }
    totals
}

/// `exp(x)` for `x ≤ 0`, as `2ⁿ · exp(r)` with a Taylor series for `r`. What is too small to matter
/// becomes 0, since subnormal numbers are slow.
#[inline]
#[target_feature(enable = "avx2,fma")]
fn exp(x: __m256) -> __m256 {
    let n = _mm256_cvtps_epi32(_mm256_mul_ps(x, _mm256_set1_ps(std::f32::consts::LOG2_E)));
    let r = _mm256_fnmadd_ps(
        _mm256_cvtepi32_ps(n),
        _mm256_set1_ps(std::f32::consts::LN_2),
        x,
    );
    let mut series = _mm256_set1_ps(1.0 / 720.0);
    for coefficient in [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0] {
        series = _mm256_fmadd_ps(series, r, _mm256_set1_ps(coefficient));
    }
    let result = _mm256_add_epi32(_mm256_castps_si256(series), _mm256_slli_epi32(n, 23));
    _mm256_and_ps(
        _mm256_castsi256_ps(result),
        _mm256_cmp_ps(x, _mm256_set1_ps(-60.0), _CMP_GT_OQ),
    )
}
