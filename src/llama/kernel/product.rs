//! A product of quantised weights and a batch of columns, and which kernel computes it.

#![allow(unsafe_op_in_unsafe_fn)]

use std::ops::Range;

use llama_cpp_sys_2 as sys;

use super::{
    Isa,
    activations::BLOCK,
    dot,
    hook::Thread,
    panel::{self, PANEL},
    rowwise::{self, Groups},
};

#[derive(Clone, Copy)]
pub struct Product {
    format: sys::ggml_type,
    pub weights: *const u8,
    pub rows: usize,
    /// In a row.
    pub blocks: usize,
    pub input: *const f32,
    pub columns: usize,
    pub output: *mut f32,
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
        let product = Self {
            format: weights.type_,
            weights: weights.data.cast(),
            rows: weights.ne[1] as usize,
            blocks: weights.ne[0] as usize / BLOCK,
            input: input.data.cast(),
            columns: input.ne[1..].iter().product::<i64>() as usize,
            output: op.data.cast(),
        };
        let has_panels = !matches!(product.format, sys::GGML_TYPE_Q5_K | sys::GGML_TYPE_Q6_K);
        (super::FORMATS.contains(&product.format)
            && (product.is_narrow() || has_panels)
            && input.type_ == sys::GGML_TYPE_F32
            // Set when ggml has repacked the weights.
            && weights.extra.is_null()
            && weights.ne[2..] == [1, 1]
            && product.rows.is_multiple_of(PANEL)
            && [weights, input, op].into_iter().all(|tensor| sys::ggml_is_contiguous(tensor)))
        .then_some(product)
    }

    fn is_narrow(&self) -> bool {
        (1..=rowwise::MAX_COLUMNS).contains(&self.columns)
            && (self.format != sys::GGML_TYPE_Q4_0 || self.blocks.is_multiple_of(2))
    }

    pub fn scratch_size(&self, threads: usize) -> usize {
        if self.is_narrow() {
            threads * rowwise::scratch_size(self)
        } else {
            panel::scratch_size(self)
        }
    }

    /// One of `tasks` even shares of the rows, in whole panels.
    pub fn rows_of(&self, task: usize, tasks: usize) -> Range<usize> {
        let panels = part(task, tasks, self.rows / PANEL);
        panels.start * PANEL..panels.end * PANEL
    }

    /// # Safety
    /// The CPU must have `isa`, the tensors must be allocated, and the scratch large enough.
    pub unsafe fn compute(&self, thread: &Thread, isa: Isa) {
        const { assert!(PANEL.is_multiple_of(rowwise::STREAMS)) };
        macro_rules! compiled_for {
            ($dot:ty, $features:literal) => {{
                #[target_feature(enable = $features)]
                unsafe fn narrow<U: rowwise::Units>(product: Product, thread: &Thread) {
                    let own = thread.index() * rowwise::scratch_size(&product);
                    let rows = product.rows_of(thread.index(), thread.count());
                    rowwise::multiply::<U, $dot>(
                        &product,
                        rows,
                        thread.scratch.cast::<u8>().add(own),
                    );
                }
                #[target_feature(enable = $features)]
                unsafe fn wide<F: panel::Format>(product: Product, thread: &Thread) {
                    panel::multiply::<F, $dot>(&product, thread);
                }
                match (self.format, self.is_narrow()) {
                    (sys::GGML_TYPE_Q4_0, true) => narrow::<rowwise::Q4_0>,
                    (sys::GGML_TYPE_Q4_0, false) => wide::<panel::Q4_0>,
                    (sys::GGML_TYPE_Q4_K, true) => narrow::<Groups<rowwise::Q4K>>,
                    (sys::GGML_TYPE_Q4_K, false) => wide::<panel::Q4K>,
                    (sys::GGML_TYPE_Q5_K, _) => narrow::<Groups<rowwise::Q5K>>,
                    (sys::GGML_TYPE_Q6_K, _) => narrow::<Groups<rowwise::Q6K>>,
                    (_, true) => narrow::<rowwise::Q8_0>,
                    (_, false) => wide::<panel::Q8_0>,
                }
            }};
        }
        let kernel: unsafe fn(Self, &Thread) = match isa {
            Isa::Avx2 => compiled_for!(dot::Avx2, "avx2,fma,f16c"),
            Isa::AvxVnni => compiled_for!(dot::AvxVnni, "avx2,fma,f16c,avxvnni"),
            Isa::Avx512Vnni => compiled_for!(dot::Avx512Vnni, "avx2,fma,f16c,avx512vnni,avx512vl"),
        };
        kernel(*self, thread);
    }
}

/// One of `parts` even parts of `0..whole`.
pub fn part(index: usize, parts: usize, whole: usize) -> Range<usize> {
    index * whole / parts..(index + 1) * whole / parts
}
