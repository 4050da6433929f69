//! What this machine offers to run a model on.

use std::ffi::CStr;

use anyhow::Result;
use llama_cpp_sys_2 as sys;

use crate::settings::Settings;

#[derive(Clone, Copy, Debug)]
pub struct Hardware {
    pub memory_bytes: u64,
    /// Of the largest GPU that this build can use, or 0.
    pub gpu_memory_bytes: u64,
    /// Physical cores that this process may use.
    pub cores: usize,
}

pub(super) struct Device {
    pub description: String,
    pub is_gpu: bool,
    pub free_bytes: u64,
    total_bytes: u64,
}

pub(super) fn devices() -> Vec<Device> {
    super::init();
    // SAFETY: the registry is initialised, each index is below its count, and descriptions are static strings.
    unsafe {
        (0..sys::ggml_backend_dev_count())
            .map(|index| {
                let device = sys::ggml_backend_dev_get(index);
                let (mut free, mut total) = (0, 0);
                sys::ggml_backend_dev_memory(device, &mut free, &mut total);
                let description = CStr::from_ptr(sys::ggml_backend_dev_description(device));
                Device {
                    description: description.to_string_lossy().trim().to_owned(),
                    is_gpu: matches!(
                        sys::ggml_backend_dev_type(device),
                        sys::GGML_BACKEND_DEVICE_TYPE_GPU | sys::GGML_BACKEND_DEVICE_TYPE_IGPU
                    ),
                    free_bytes: free as u64,
                    total_bytes: total as u64,
                }
            })
            .collect()
    }
}

fn cores() -> usize {
    num_cpus::get_physical().min(num_cpus::get())
}

/// How many threads the model runs on.
pub fn threads(settings: &Settings) -> usize {
    match settings.threads {
        // More only compete for memory bandwidth.
        0 => cores().min(8),
        // Threads spin while they wait for each other, so more than the CPUs would crawl.
        asked => asked.min(num_cpus::get()),
    }
}

pub fn hardware() -> Hardware {
    let devices = devices();
    let largest = |gpu: bool| {
        let matching = devices.iter().filter(|device| device.is_gpu == gpu);
        matching.map(|device| device.total_bytes).max().unwrap_or(0)
    };
    Hardware {
        memory_bytes: largest(false),
        gpu_memory_bytes: largest(true),
        cores: cores(),
    }
}

/// Fails on a CPU below the baseline that llama.cpp is built for. Call it before anything else here.
pub fn check_cpu() -> Result<()> {
    #[cfg(target_arch = "x86_64")]
    anyhow::ensure!(
        is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("fma")
            && is_x86_feature_detected!("f16c")
            && is_x86_feature_detected!("bmi2"),
        "this CPU is too old for anchor-ls, which needs AVX2, FMA, F16C and BMI2 (Intel since 2013, AMD since 2015). \
         You can run the server on another machine as `ssh HOST anchor-ls`"
    );
    Ok(())
}
