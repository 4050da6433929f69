//! Loading a GGUF file, on the GPU as far as it fits.

use std::{
    ffi::{CString, c_void},
    fs::File,
    io::Read,
    path::Path,
    ptr::NonNull,
    sync::Arc,
};

use anyhow::{Context, Result, ensure};
use llama_cpp_sys_2 as sys;

use super::{Vocab, device, kernel, log};
use crate::settings::Settings;

/// GPU memory left free for the cache, the compute buffers and the desktop.
const GPU_RESERVE: u64 = 1 << 30;

/// Owns a `llama_model`.
pub(super) struct Weights(NonNull<sys::llama_model>);

// SAFETY: llama.cpp only reads a model once it is loaded.
unsafe impl Send for Weights {}
// SAFETY: as above.
unsafe impl Sync for Weights {}

impl Weights {
    pub fn load(
        path: &Path,
        adjust: impl FnOnce(&mut sys::llama_model_params),
        mut progress: &mut dyn FnMut(f32),
    ) -> Result<Arc<Self>> {
        unsafe extern "C" fn report(fraction: f32, data: *mut c_void) -> bool {
            // SAFETY: `data` points at `progress`, which outlives the load.
            unsafe { (*data.cast::<&mut dyn FnMut(f32)>())(fraction) };
            true
        }

        let name = path.display();
        let mut magic = [0; 4];
        File::open(path)
            .and_then(|mut file| file.read_exact(&mut magic))
            .with_context(|| format!("cannot read the model {name}"))?;
        ensure!(&magic == b"GGUF", "{name} is not a GGUF model");
        let c_path = c_path(path)?;

        super::init();
        // SAFETY: takes nothing and returns plain data.
        let mut params = unsafe { sys::llama_model_default_params() };
        params.progress_callback = Some(report);
        params.progress_callback_user_data = (&raw mut progress).cast();
        adjust(&mut params);
        // SAFETY: the path and the callback's data outlive the call.
        let load = || unsafe { sys::llama_model_load_from_file(c_path.as_ptr(), params) };
        let (model, reason) = log::with_reason(load);
        let model = NonNull::new(model).with_context(|| {
            format!("cannot load the model {name}; if it is damaged, download it again ({reason})")
        })?;
        Ok(Arc::new(Self(model)))
    }

    pub fn as_ptr(&self) -> *mut sys::llama_model {
        self.0.as_ptr()
    }
}

impl Drop for Weights {
    fn drop(&mut self) {
        // SAFETY: every context and vocabulary holds an `Arc` of this, so none is left.
        unsafe { sys::llama_model_free(self.as_ptr()) }
    }
}

pub struct Model {
    pub(super) weights: Arc<Weights>,
    pub(super) on_gpu: bool,
    vocab: Arc<Vocab>,
    /// Where it runs, for people to read.
    pub device: String,
    /// Why it does not run wholly on the GPU, in a build that could.
    pub notice: Option<String>,
}

impl Model {
    pub fn load(
        path: &Path,
        settings: &Settings,
        progress: &mut dyn FnMut(f32),
    ) -> Result<Arc<Self>> {
        let (gpus, cpus): (Vec<_>, Vec<_>) = device::devices().into_iter().partition(|d| d.is_gpu);
        let mut notice = None;
        if settings.gpu {
            match gpus.first() {
                Some(gpu) => {
                    let free = gpus.iter().map(|gpu| gpu.free_bytes).sum();
                    match Self::offload(path, &gpu.description, free, progress) {
                        Ok(model) => return Ok(Arc::new(model)),
                        Err(error) => notice = Some(format!("Running on the CPU: {error:#}")),
                    }
                }
                None if GPU_BUILD => notice = Some("Running on the CPU: no GPU was found".into()),
                None => {}
            }
        }
        let in_place = kernel::select(settings.kernel)?.is_some() && kernel::suits(&c_path(path)?);
        let mut no_devices = [std::ptr::null_mut()];
        let cpu_only = |params: &mut sys::llama_model_params| {
            params.n_gpu_layers = 0;
            params.use_extra_bufts = !in_place;
            params.devices = no_devices.as_mut_ptr();
        };
        let weights = Weights::load(path, cpu_only, progress)?;
        let cpu = cpus.last().map_or("", |cpu| &cpu.description);
        Self::new(path, weights, false, format!("CPU ({cpu})"), notice).map(Arc::new)
    }

    fn offload(path: &Path, gpu: &str, free: u64, progress: &mut dyn FnMut(f32)) -> Result<Self> {
        let header_only = |params: &mut sys::llama_model_params| {
            params.no_alloc = true;
            params.load_mode = sys::LLAMA_LOAD_MODE_NONE;
        };
        let header = Weights::load(path, header_only, &mut |_| {})?;
        // SAFETY: the model is live. llama.cpp counts the output as one more layer.
        let (bytes, layers) = unsafe {
            let layers = sys::llama_model_n_layer(header.as_ptr()) as u64 + 1;
            (sys::llama_model_size(header.as_ptr()), layers)
        };
        let fitting = layers_that_fit(free, bytes, layers);
        ensure!(fitting > 0, "{gpu} has too little free memory");
        let weights = Weights::load(path, |p| p.n_gpu_layers = fitting as i32, progress)?;
        let notice = (fitting < layers).then(|| {
            format!("Only {fitting} of {layers} layers fit on {gpu}; the rest run on the CPU")
        });
        let device = format!("GPU ({gpu}), {fitting} of {layers} layers");
        Self::new(path, weights, true, device, notice)
    }

    fn new(
        path: &Path,
        weights: Arc<Weights>,
        on_gpu: bool,
        device: String,
        notice: Option<String>,
    ) -> Result<Self> {
        // SAFETY: the model is live.
        let generates = unsafe {
            let model = weights.as_ptr();
            !sys::llama_model_has_encoder(model) && !sys::llama_model_is_diffusion(model)
        };
        ensure!(
            generates,
            "{} is not a model that continues text",
            path.display()
        );
        Ok(Self {
            vocab: Arc::new(Vocab::of(weights.clone(), path)?),
            weights,
            on_gpu,
            device,
            notice,
        })
    }

    pub fn vocab(&self) -> &Arc<Vocab> {
        &self.vocab
    }

    /// The longest sequence that it was trained on.
    pub fn trained_context(&self) -> usize {
        // SAFETY: the model is live.
        unsafe { sys::llama_model_n_ctx_train(self.weights.as_ptr()) as usize }
    }

    /// The size of its weights.
    pub fn bytes(&self) -> u64 {
        // SAFETY: the model is live.
        unsafe { sys::llama_model_size(self.weights.as_ptr()) }
    }

    /// Whether its cache can be forked and rewound at any position.
    pub(super) fn forks(&self) -> bool {
        let model = self.weights.as_ptr();
        // SAFETY: the model is live.
        unsafe { !sys::llama_model_is_recurrent(model) && !sys::llama_model_is_hybrid(model) }
    }
}

fn c_path(path: &Path) -> Result<CString> {
    Ok(CString::new(path.as_os_str().as_encoded_bytes())?)
}

const GPU_BUILD: bool = cfg!(any(
    feature = "cuda",
    feature = "metal",
    feature = "rocm",
    feature = "vulkan",
    all(target_os = "macos", target_arch = "aarch64")
));

fn layers_that_fit(free_bytes: u64, model_bytes: u64, layers: u64) -> u64 {
    (free_bytes.saturating_sub(GPU_RESERVE) / model_bytes.div_ceil(layers).max(1)).min(layers)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn offloads_what_fits_beside_the_reserve() {
        let gib = 1 << 30;
        assert_eq!(layers_that_fit(24 * gib, 8 * gib, 32), 32);
        assert_eq!(layers_that_fit(5 * gib, 8 * gib, 32), 16);
        assert_eq!(layers_that_fit(gib / 2, 8 * gib, 32), 0);
    }
}
