//! The threads that a model runs on.

use std::{cell::RefCell, ptr::NonNull, rc::Rc};

use anyhow::{Context, Result};
use llama_cpp_sys_2 as sys;

use super::{device, kernel, throttle::Throttle};
use crate::settings::Settings;

/// ggml's worker threads, which sleep between steps, and the kernel that they run.
pub struct Pool {
    raw: NonNull<sys::ggml_threadpool>,
    pub threads: i32,
    pub has_kernel: bool,
    pub throttle: RefCell<Throttle>,
}

impl Pool {
    pub fn new(settings: &Settings) -> Result<Rc<Self>> {
        let isa = kernel::select(settings.kernel)?;
        let threads = device::threads(settings) as i32;
        super::init();
        // SAFETY: the parameters are ggml's defaults for a positive thread count.
        let raw = unsafe {
            let mut params = sys::ggml_threadpool_params_default(threads);
            // Spin for a few milliseconds, which bridges two steps. The default is over a hundred.
            params.poll = 1;
            sys::ggml_threadpool_new(&mut params)
        };
        let raw = NonNull::new(raw).context("cannot start the model's threads")?;
        kernel::assign(raw.as_ptr(), isa);
        Ok(Rc::new(Self {
            raw,
            threads,
            has_kernel: isa.is_some(),
            throttle: Throttle::new(threads as usize).into(),
        }))
    }

    pub fn as_ptr(&self) -> *mut sys::ggml_threadpool {
        self.raw.as_ptr()
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        kernel::assign(self.as_ptr(), None);
        // SAFETY: every context on this pool holds an `Rc` of it, so none is left.
        unsafe { sys::ggml_threadpool_free(self.as_ptr()) }
    }
}
