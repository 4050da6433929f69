//! Our kernels against ggml's, on the same graphs.

use std::rc::Rc;

use llama_cpp_sys_2 as sys;

use super::{hook::TAKEN, select};
use crate::{
    cancel::Cancel,
    decode::Lane,
    llama::{self, pool::Pool},
    models::synthetic::Family,
    settings::{Kernel, Settings},
};

fn pool(kernel: Kernel, threads: usize) -> Rc<Pool> {
    Pool::new(&Settings {
        kernel,
        threads,
        ..Settings::default()
    })
    .unwrap()
}

/// Those that this CPU can run.
fn kernels() -> Vec<Kernel> {
    let all = [Kernel::Avx2, Kernel::AvxVnni, Kernel::Avx512Vnni];
    let runnable: Vec<Kernel> = all
        .into_iter()
        .filter(|&kernel| select(kernel).is_ok())
        .collect();
    assert!(!runnable.is_empty());
    runnable
}

struct Graph(*mut sys::ggml_context);

impl Graph {
    fn new() -> Self {
        llama::init();
        let params = sys::ggml_init_params {
            mem_size: 64 << 20,
            mem_buffer: std::ptr::null_mut(),
            no_alloc: false,
        };
        // SAFETY: ggml allocates the memory itself.
        Self(unsafe { sys::ggml_init(params) })
    }

    fn tensor(
        &self,
        kind: sys::ggml_type,
        shape: [usize; 3],
        value: impl FnMut(usize) -> f32,
    ) -> *mut sys::ggml_tensor {
        let values: Vec<f32> = (0..shape.iter().product()).map(value).collect();
        let [width, height, depth] = shape.map(|n| n as i64);
        // SAFETY: the tensor has room for exactly these values.
        unsafe {
            let tensor = sys::ggml_new_tensor_3d(self.0, kind, width, height, depth);
            sys::ggml_quantize_chunk(
                kind,
                values.as_ptr(),
                (*tensor).data,
                0,
                height * depth,
                width,
                std::ptr::null(),
            );
            tensor
        }
    }

    /// The operation's result, and whether our kernel produced it.
    fn compute(
        &self,
        op: *mut sys::ggml_tensor,
        kernel: Kernel,
        threads: usize,
    ) -> (Vec<f32>, bool) {
        let (pool, before) = (pool(kernel, threads), TAKEN.get());
        // SAFETY: the graph's tensors belong to this context, and the work buffer has the planned size.
        let result = unsafe {
            let result = std::slice::from_raw_parts_mut(
                (*op).data.cast::<f32>(),
                sys::ggml_nelements(op) as usize,
            );
            result.fill(f32::NAN);
            let graph = sys::ggml_new_graph(self.0);
            sys::ggml_build_forward_expand(graph, op);
            let mut plan =
                sys::ggml_graph_plan(graph, threads.min(num_cpus::get()) as i32, pool.as_ptr());
            let mut work = vec![0u64; plan.work_size / 8 + 1];
            plan.work_data = work.as_mut_ptr().cast();
            assert_eq!(
                sys::ggml_graph_compute(graph, &mut plan),
                sys::GGML_STATUS_SUCCESS
            );
            std::slice::from_raw_parts((*op).data.cast::<f32>(), result.len()).to_vec()
        };
        (result, TAKEN.get() != before)
    }

    /// Checks every kernel against ggml, relative to the largest result.
    fn check(&self, op: *mut sys::ggml_tensor, threads: usize, tolerance: f32, case: &str) {
        let (expected, taken) = self.compute(op, Kernel::Off, threads);
        assert!(!taken);
        let limit = tolerance
            * expected
                .iter()
                .fold(0.0f32, |largest, x| largest.max(x.abs()));
        for kernel in kernels() {
            let (actual, taken) = self.compute(op, kernel, threads);
            assert!(taken, "{kernel:?} declined {case}");
            for (actual, expected) in actual.iter().zip(&expected) {
                assert!(
                    (actual - expected).abs() <= limit,
                    "{kernel:?}, {case}: {actual} for {expected}"
                );
            }
        }
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        // SAFETY: the context is live, and its tensors are no longer used.
        unsafe { sys::ggml_free(self.0) }
    }
}

#[test]
fn products_are_as_near_the_truth_as_ggmls() {
    let mut random = fastrand::Rng::with_seed(1);
    for (format, unit, widest) in [
        (sys::GGML_TYPE_Q8_0, 32, 128),
        (sys::GGML_TYPE_Q4_0, 32, 128),
        (sys::GGML_TYPE_Q4_K, 256, 128),
        (sys::GGML_TYPE_Q5_K, 256, 4),
        (sys::GGML_TYPE_Q6_K, 256, 4),
    ] {
        let batches = [1, 2, 3, 4].into_iter().chain(1..=20).chain([33, 128]);
        for (round, columns) in batches.filter(|columns| *columns <= widest).enumerate() {
            let (width, rows) = (unit * random.usize(1..2560 / unit), 16 * random.usize(1..7));
            let graph = Graph::new();
            let weight = |at: usize| (random.f32() - 0.5) * (1 + at / 16 % 5) as f32;
            let weights = graph.tensor(format, [width, rows, 1], weight);
            // Some blocks are all zero and others have an outlier, in real models a huge one.
            let outlier = [5.0, 1.0, 3000.0][round % 3];
            let size = |at: usize| match at % width {
                3 => outlier,
                at => [1.0, 0.0, 1.0 + 5.0 * f32::from(at % 32 == 3)][at / 32 % 3],
            };
            let input = graph.tensor(sys::GGML_TYPE_F32, [width, columns, 1], |at| {
                (random.f32() - 0.5) * size(at)
            });
            // SAFETY: the shapes agree.
            let (op, unrounded) = unsafe {
                let floats = sys::ggml_cast(graph.0, weights, sys::GGML_TYPE_F32);
                let product = |weights| sys::ggml_mul_mat(graph.0, weights, input);
                (product(weights), product(floats))
            };
            let (truth, _) = graph.compute(unrounded, Kernel::Off, 1);
            let error = |result: &[f32]| {
                let squares = result.iter().zip(&truth).map(|(a, b)| (a - b).powi(2));
                squares.sum::<f32>().sqrt()
            };
            // For Q8_0 we round the columns to sixteen bits, where ggml takes eight.
            let share = if format == sys::GGML_TYPE_Q8_0 {
                0.25
            } else {
                1.25
            };
            let allowed = share * error(&graph.compute(op, Kernel::Off, 1).0);
            for kernel in kernels() {
                let (result, taken) = graph.compute(op, kernel, 1 + round / 2 % 2);
                let case = format!("{kernel:?}, format {format}, {rows}×{width} by {columns}");
                assert!(taken, "{case}");
                assert!(
                    error(&result) <= allowed,
                    "{case}: {} > {allowed}",
                    error(&result)
                );
            }
        }
    }
}

#[test]
fn other_products_fall_through_to_ggml() {
    let graph = Graph::new();
    for (kind, rows) in [(sys::GGML_TYPE_F16, 16), (sys::GGML_TYPE_Q8_0, 17)] {
        let weights = graph.tensor(kind, [32, rows, 1], |_| 127.0);
        let input = graph.tensor(sys::GGML_TYPE_F32, [32, 2, 1], |_| 127.0);
        // SAFETY: the shapes agree.
        let op = unsafe { sys::ggml_mul_mat(graph.0, weights, input) };
        assert_eq!(
            graph.compute(op, Kernel::Auto, 1),
            (vec![32.0 * 127.0 * 127.0; 2 * rows], false)
        );
    }
}

#[test]
fn attention_matches_ggml() {
    let mut random = fastrand::Rng::with_seed(2);
    for tokens in [1, 2, 3, 4, 7, 8, 13, 30] {
        let (size, heads, group) = (
            [64, 80, 128][tokens % 3],
            random.usize(1..4),
            random.usize(1..8),
        );
        let (cells, graph) = (16 * random.usize(3..12), Graph::new());
        let mut noise = |kind, shape| graph.tensor(kind, shape, |_| 4.0 * random.f32() - 2.0);
        let queries = noise(sys::GGML_TYPE_F32, [size, tokens, heads * group]);
        let [keys, values] = [0, 1].map(|_| noise(sys::GGML_TYPE_F16, [size, cells, heads]));
        // A prefix that all see, a stretch that none does, then cells that only some do.
        let mask = graph.tensor(sys::GGML_TYPE_F16, [cells, tokens, 1], |at| {
            match at % cells {
                0..20 => 0.0,
                20..48 => f32::NEG_INFINITY,
                _ => [0.0, -1.5, f32::NEG_INFINITY][random.usize(0..3)],
            }
        });
        // SAFETY: the shapes agree.
        let op = unsafe {
            sys::ggml_flash_attn_ext(graph.0, queries, keys, values, mask, 0.125, 0.0, 0.0)
        };
        // ggml sums the values in half precision.
        graph.check(
            op,
            1 + tokens % 2,
            1e-2,
            &format!("{tokens} tokens, {heads}×{group} heads of {size}"),
        );
    }
}

#[test]
fn a_model_reaches_both_kernels_unless_they_are_off() {
    let taken = |kernel| {
        let settings = Settings {
            kernel,
            threads: 1,
            gpu: false,
            ..Settings::default()
        };
        let mut lanes = llama::open_lanes(
            &llama::tests::tiny_with(Family::Plain, &settings),
            &settings,
        )
        .unwrap();
        TAKEN.set([0, 0]);
        lanes
            .eval(
                &[Lane {
                    tokens: &[70, 71],
                    outputs: 1,
                }],
                &Cancel::default(),
            )
            .unwrap();
        TAKEN.get()
    };
    let [products, attentions] = taken(Kernel::Auto);
    assert!(attentions > 0);
    assert_eq!(
        products,
        7 * attentions + 1,
        "seven in each layer, and the output"
    );
    assert_eq!(taken(Kernel::Off), [0, 0]);
}
