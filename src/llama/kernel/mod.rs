//! Our CPU kernels, which take over ggml's matrix products and attention.
//!
//! ggml's own are slow for a batch of two to sixteen tokens, which is what lanes and drafts make.
//! They are reached through the linker's `--wrap` (see `build.rs`), so they exist on x86-64 Linux
//! only; elsewhere, and for any operation they do not know, ggml's run.

#[cfg(own_kernel)]
mod activations;
#[cfg(own_kernel)]
mod attention;
#[cfg(own_kernel)]
mod dot;
#[cfg(own_kernel)]
mod hook;
#[cfg(own_kernel)]
mod memory;
#[cfg(own_kernel)]
mod panel;
#[cfg(own_kernel)]
mod product;
#[cfg(own_kernel)]
mod rowwise;
#[cfg(all(test, own_kernel))]
mod tests;

use std::{
    ffi::CStr,
    fmt,
    sync::{PoisonError, RwLock},
};

use anyhow::{Result, ensure};
use llama_cpp_sys_2 as sys;

use crate::settings::Kernel;

/// The formats of weights that the kernels multiply.
const FORMATS: [sys::ggml_type; 5] = [
    sys::GGML_TYPE_Q8_0,
    sys::GGML_TYPE_Q4_0,
    sys::GGML_TYPE_Q4_K,
    sys::GGML_TYPE_Q5_K,
    sys::GGML_TYPE_Q6_K,
];

/// An instruction set that the kernels are compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Isa {
    Avx512Vnni,
    AvxVnni,
    Avx2,
}

impl Isa {
    const BEST_FIRST: [Self; 3] = [Self::Avx512Vnni, Self::AvxVnni, Self::Avx2];

    #[cfg(own_kernel)]
    fn is_supported(self) -> bool {
        super::check_cpu().is_ok()
            && match self {
                Self::Avx512Vnni => {
                    is_x86_feature_detected!("avx512vnni") && is_x86_feature_detected!("avx512vl")
                }
                Self::AvxVnni => is_x86_feature_detected!("avxvnni"),
                Self::Avx2 => true,
            }
    }

    #[cfg(not(own_kernel))]
    fn is_supported(self) -> bool {
        false
    }
}

impl fmt::Display for Isa {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Avx512Vnni => "AVX-512 VNNI",
            Self::AvxVnni => "AVX-VNNI",
            Self::Avx2 => "AVX2",
        })
    }
}

/// The instruction set for a setting, or `None` for ggml's own kernels.
pub fn select(setting: Kernel) -> Result<Option<Isa>> {
    let isa = match setting {
        Kernel::Auto => return Ok(Isa::BEST_FIRST.into_iter().find(|isa| isa.is_supported())),
        Kernel::Off => return Ok(None),
        Kernel::Avx2 => Isa::Avx2,
        Kernel::AvxVnni => Isa::AvxVnni,
        Kernel::Avx512Vnni => Isa::Avx512Vnni,
    };
    ensure!(
        isa.is_supported(),
        "the {isa} kernel cannot run on this machine; set `kernel` to \"auto\""
    );
    Ok(Some(isa))
}

/// Whether the kernels would multiply most of a model's weights. Then ggml must not repack them,
/// which would also copy them into private memory.
pub fn suits(path: &CStr) -> bool {
    let params = sys::gguf_init_params {
        no_alloc: true,
        ctx: std::ptr::null_mut(),
    };
    // SAFETY: the header is checked for null, read within its count, and freed once.
    unsafe {
        let header = sys::gguf_init_from_file(path.as_ptr(), params);
        if header.is_null() {
            return false;
        }
        let (mut ours, mut others) = (0, 0);
        for tensor in 0..sys::gguf_get_n_tensors(header) {
            let name = CStr::from_ptr(sys::gguf_get_tensor_name(header, tensor));
            let is_ours = FORMATS.contains(&sys::gguf_get_tensor_type(header, tensor))
                && !name.to_string_lossy().contains("_exps");
            // The embeddings are often in a finer format, and would outweigh a small model's layers.
            if name.to_bytes().starts_with(b"blk.") {
                *if is_ours { &mut ours } else { &mut others } +=
                    sys::gguf_get_tensor_size(header, tensor);
            }
        }
        sys::gguf_free(header);
        ours > others
    }
}

/// The thread pools that run our kernels, by address. A pool is all that ggml tells an operation
/// about its caller.
static POOLS: RwLock<Vec<(usize, Isa)>> = RwLock::new(Vec::new());

pub fn assign(pool: *mut sys::ggml_threadpool, isa: Option<Isa>) {
    let mut pools = POOLS.write().unwrap_or_else(PoisonError::into_inner);
    pools.retain(|(address, _)| *address != pool.addr());
    pools.extend(isa.map(|isa| (pool.addr(), isa)));
}

#[cfg(own_kernel)]
fn assigned(pool: *mut sys::ggml_threadpool) -> Option<Isa> {
    let pools = POOLS.read().unwrap_or_else(PoisonError::into_inner);
    pools
        .iter()
        .find(|(address, _)| *address == pool.addr())
        .map(|(_, isa)| *isa)
}
