//! A llama.cpp context that knows which tokens each of its sequences holds.

use std::{
    ffi::c_void,
    ptr::NonNull,
    rc::Rc,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context as _, Result, bail, ensure};
use llama_cpp_sys_2 as sys;

use super::{Model, Token, log, pool::Pool};
use crate::{
    cancel::{Cancel, Cancelled},
    decode::{MAX_OUTPUTS, NoRoom},
};

/// One token to append to a sequence.
#[derive(Clone, Copy)]
pub struct Row {
    pub sequence: usize,
    pub token: Token,
}

impl Row {
    pub fn all(sequence: usize, tokens: &[Token]) -> impl Iterator<Item = Self> {
        tokens.iter().map(move |&token| Self { sequence, token })
    }
}

pub struct Context {
    raw: NonNull<sys::llama_context>,
    model: Arc<Model>,
    pool: Rc<Pool>,
    sequences: Vec<Vec<Token>>,
    max_batch: usize,
    /// Cancelling loses the running batch, so batches restart small: work that every keystroke
    /// cancels still advances.
    batch: usize,
    /// Where the outputs start in the last batch.
    first_output: usize,
}

impl Context {
    const SMALL_BATCH: usize = 16;

    pub fn new(
        model: &Arc<Model>,
        pool: &Rc<Pool>,
        cells: usize,
        sequences: usize,
    ) -> Result<Self> {
        // Our kernel is at full speed in batches whose activations stay in the CPU's cache.
        let max_batch = if pool.has_kernel && !model.on_gpu {
            128
        } else {
            512
        };
        // SAFETY: takes nothing and returns plain data.
        let mut params = unsafe { sys::llama_context_default_params() };
        params.n_ctx = cells as u32;
        params.n_batch = max_batch as u32;
        params.n_ubatch = max_batch as u32;
        params.n_seq_max = sequences as u32;
        params.n_outputs_max = MAX_OUTPUTS.max(sequences) as u32;
        params.n_threads = pool.threads;
        params.n_threads_batch = pool.threads;
        params.kv_unified = true;
        params.swa_full = true;
        params.no_perf = true;
        // SAFETY: the model is live, and this context keeps it so.
        let open = || unsafe { sys::llama_init_from_model(model.weights.as_ptr(), params) };
        let (raw, reason) = log::with_reason(open);
        let raw = NonNull::new(raw).with_context(|| {
            format!("no memory for the model's cache; lower `contextTokens` ({reason})")
        })?;
        let context = Self {
            raw,
            model: model.clone(),
            pool: pool.clone(),
            sequences: vec![Vec::new(); sequences],
            max_batch,
            batch: max_batch,
            first_output: 0,
        };
        ensure!(
            !context.memory().is_null(),
            "this model cannot continue text"
        );
        // SAFETY: both are live, and the pool outlives the context.
        unsafe { sys::llama_attach_threadpool(raw.as_ptr(), pool.as_ptr(), pool.as_ptr()) };
        Ok(context)
    }

    fn memory(&self) -> sys::llama_memory_t {
        // SAFETY: the context is live.
        unsafe { sys::llama_get_memory(self.raw.as_ptr()) }
    }

    pub fn tokens(&self, sequence: usize) -> &[Token] {
        &self.sequences[sequence]
    }

    /// Shortens a sequence to `length`, or empties it if the cache cannot go back there.
    pub fn truncate(&mut self, sequence: usize, length: usize) {
        let (memory, id) = (self.memory(), sequence as i32);
        // SAFETY: the context and the model are live, and the sequence is in range.
        let kept = unsafe {
            // A sliding-window cache may have dropped cells that the shorter sequence would see.
            let window = sys::llama_model_n_swa(self.model.weights.as_ptr()) as usize;
            let whole = window == 0
                || sys::llama_memory_seq_pos_min(memory, id)
                    <= length.saturating_sub(window) as i32;
            whole
                && (length == self.sequences[sequence].len()
                    || sys::llama_memory_seq_rm(memory, id, length as i32, -1))
        };
        if !kept {
            // SAFETY: as above.
            unsafe { sys::llama_memory_seq_rm(memory, id, -1, -1) };
        }
        self.sequences[sequence].truncate(if kept { length } else { 0 });
    }

    /// Makes `target` the first `length` tokens of `source`, sharing their cells.
    pub fn fork(&mut self, source: usize, target: usize, length: usize) {
        self.truncate(target, 0);
        let (from, to) = (source as i32, target as i32);
        // SAFETY: the context is live, and both sequences are in range.
        unsafe { sys::llama_memory_seq_cp(self.memory(), from, to, 0, length as i32) };
        self.sequences[target] = self.sequences[source][..length].to_vec();
        self.truncate(target, length);
    }

    /// Evaluates the rows, keeping logits for the last `outputs`. After an error, the sequences
    /// hold what was finished.
    pub fn append(&mut self, mut rows: &[Row], outputs: usize, cancel: &Cancel) -> Result<()> {
        assert!(outputs <= MAX_OUTPUTS.min(rows.len()));
        while rows.len() > self.batch.max(outputs) {
            let (now, later) = rows.split_at(self.batch.min(rows.len() - outputs));
            self.decode(now, 0, cancel)?;
            rows = later;
        }
        self.first_output = rows.len() - outputs;
        if rows.is_empty() {
            return Ok(());
        }
        self.decode(rows, outputs, cancel)
    }

    fn decode(&mut self, rows: &[Row], outputs: usize, cancel: &Cancel) -> Result<()> {
        unsafe extern "C" fn is_cancelled(data: *mut c_void) -> bool {
            // SAFETY: `data` is the `Cancel` that the running call borrows.
            unsafe { &*data.cast::<Cancel>() }.is_cancelled()
        }

        cancel.check()?;
        let mut lengths: Vec<i32> = self.sequences.iter().map(|s| s.len() as i32).collect();
        let mut next_position = |row: &Row| {
            lengths[row.sequence] += 1;
            lengths[row.sequence] - 1
        };
        let mut positions: Vec<i32> = rows.iter().map(&mut next_position).collect();
        let mut tokens: Vec<Token> = rows.iter().map(|row| row.token).collect();
        let mut ids: Vec<i32> = rows.iter().map(|row| row.sequence as i32).collect();
        let mut id_lists: Vec<*mut i32> = ids.iter_mut().map(std::ptr::from_mut).collect();
        let mut id_counts = vec![1; rows.len()];
        let mut wanted = vec![0i8; rows.len()];
        wanted[rows.len() - outputs..].fill(1);
        let batch = sys::llama_batch {
            n_tokens: rows.len() as i32,
            token: tokens.as_mut_ptr(),
            embd: std::ptr::null_mut(),
            pos: positions.as_mut_ptr(),
            n_seq_id: id_counts.as_mut_ptr(),
            seq_id: id_lists.as_mut_ptr(),
            logits: wanted.as_mut_ptr(),
        };
        let (raw, start, cpu_before) = (self.raw.as_ptr(), Instant::now(), cpu_time());
        let threads = self.pool.throttle.borrow_mut().threads(start) as i32;
        // SAFETY: the batch's arrays and `cancel` outlive the call, after which the callback is unset.
        let (status, reason) = log::with_reason(|| unsafe {
            let data = std::ptr::from_ref(cancel).cast_mut().cast();
            sys::llama_set_abort_callback(raw, Some(is_cancelled), data);
            sys::llama_set_n_threads(raw, threads, threads);
            let status = sys::llama_decode(raw, batch);
            sys::llama_set_abort_callback(raw, None, std::ptr::null_mut());
            status
        });
        // Windows's clock is not CPU time, and a thread that waits for a GPU uses none.
        if cfg!(unix) && !self.model.on_gpu {
            let (now, cpu) = (Instant::now(), cpu_time().saturating_sub(cpu_before));
            self.pool
                .throttle
                .borrow_mut()
                .observe(now, now - start, cpu);
        }
        match status {
            0 => {}
            1 => bail!(NoRoom),
            2 => {
                self.batch = Self::SMALL_BATCH;
                if !self.model.forks() {
                    // A recurrent state is left half updated.
                    (0..self.sequences.len()).for_each(|sequence| self.truncate(sequence, 0));
                }
                bail!(Cancelled);
            }
            _ => bail!("llama.cpp could not run the model ({reason})"),
        }
        for row in rows {
            self.sequences[row.sequence].push(row.token);
        }
        if rows.len() >= self.batch {
            self.batch = self.max_batch.min(2 * self.batch);
        }
        Ok(())
    }

    /// The logits of one output of the last `append`.
    pub fn logits(&self, output: usize) -> &[f32] {
        let row = (self.first_output + output) as i32;
        // SAFETY: the context is live.
        let start = unsafe { sys::llama_get_logits_ith(self.raw.as_ptr(), row) };
        assert!(!start.is_null(), "no such output");
        // SAFETY: a row has a logit per token, and lasts until the next decode, which needs `&mut self`.
        unsafe { std::slice::from_raw_parts(start, self.model.vocab().len()) }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: the context is live, and its model and pool are dropped after it.
        unsafe { sys::llama_free(self.raw.as_ptr()) }
    }
}

fn cpu_time() -> Duration {
    // SAFETY: both only read the C library's `clock`.
    let (ticks, per_ms) = unsafe { (sys::ggml_cycles(), sys::ggml_cycles_per_ms()) };
    Duration::from_micros((ticks * 1000 / per_ms) as u64)
}

pub fn common_prefix(a: &[Token], b: &[Token]) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}
