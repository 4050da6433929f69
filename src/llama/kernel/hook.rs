//! Where ggml calls in. It offers every operation to its "extra" kernels first, on each of its threads.

use std::ffi::{c_int, c_void};

use llama_cpp_sys_2::{ggml_tensor, ggml_threadpool};

use super::{attention::Attention, product::Product};

/// ggml's private `ggml_compute_params`, which the exact pin on the sys crate keeps true.
#[repr(C)]
pub struct Thread {
    index: c_int,
    count: c_int,
    pub scratch_size: usize,
    /// Memory that the threads of one operation share.
    pub scratch: *mut c_void,
    pool: *mut ggml_threadpool,
}

unsafe extern "C" {
    fn __real_ggml_cpu_extra_compute_forward(thread: &Thread, op: &ggml_tensor) -> bool;
    fn __real_ggml_cpu_extra_work_size(threads: c_int, op: &ggml_tensor, size: &mut usize) -> bool;
    fn ggml_tiled_wdata_size(threads: c_int, op: &ggml_tensor) -> usize;
    fn ggml_barrier(pool: *mut ggml_threadpool);
    fn ggml_threadpool_chunk_set(pool: *mut ggml_threadpool, value: c_int);
    fn ggml_threadpool_chunk_add(pool: *mut ggml_threadpool, value: c_int) -> c_int;
}

impl Thread {
    pub fn index(&self) -> usize {
        self.index as usize
    }

    pub fn count(&self) -> usize {
        self.count as usize
    }

    /// Waits for the other threads, then yields this one's share of `0..tasks`: its own index
    /// first, and after that whichever is next, so that a slow core holds nobody up.
    pub fn share(&self, tasks: usize) -> impl Iterator<Item = usize> {
        // SAFETY: ggml hands out a `Thread` only while its pool runs this operation on all threads.
        unsafe {
            if self.index == 0 {
                ggml_threadpool_chunk_set(self.pool, self.count);
            }
            ggml_barrier(self.pool);
        }
        // SAFETY: as above.
        let next = || unsafe { ggml_threadpool_chunk_add(self.pool, 1) } as usize;
        let own = std::iter::once(self.index()).chain(std::iter::repeat_with(next));
        own.take_while(move |&task| task < tasks)
    }
}

#[cfg(test)]
thread_local! {
    /// The products and attentions that this thread has taken over.
    pub static TAKEN: std::cell::Cell<[usize; 2]> = const { std::cell::Cell::new([0; 2]) };
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap_ggml_cpu_extra_compute_forward(
    thread: &Thread,
    op: &ggml_tensor,
) -> bool {
    // SAFETY: ggml passes an operation whose tensors are allocated, and `assigned` gives only an
    // instruction set that this CPU has. All threads see the same facts, so they decide alike.
    unsafe {
        if let Some(product) = Product::of(op)
            && product.scratch_size(thread.count()) <= thread.scratch_size
            && let Some(isa) = super::assigned(thread.pool)
        {
            #[cfg(test)]
            TAKEN.set([TAKEN.get()[0] + 1, TAKEN.get()[1]]);
            product.compute(thread, isa);
            true
        } else if let Some(attention) = Attention::of(op)
            && super::assigned(thread.pool).is_some()
        {
            #[cfg(test)]
            TAKEN.set([TAKEN.get()[0], TAKEN.get()[1] + 1]);
            attention.compute(thread);
            true
        } else {
            __real_ggml_cpu_extra_compute_forward(thread, op)
        }
    }
}

/// Asks for scratch memory for our products. ggml does not say which pool will run them, so this
/// must also cover its own, which for some formats keep tiles there.
#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap_ggml_cpu_extra_work_size(
    threads: c_int,
    op: &ggml_tensor,
    size: &mut usize,
) -> bool {
    // SAFETY: ggml passes a valid operation.
    unsafe {
        match Product::of(op) {
            Some(product) => {
                *size = product.scratch_size(threads as usize)
                    + ggml_tiled_wdata_size(threads, op)
                    + 64;
                true
            }
            None => __real_ggml_cpu_extra_work_size(threads, op, size),
        }
    }
}
