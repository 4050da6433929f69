//! Routes ggml's CPU operations through `src/llama/kernel`, where the linker can do that.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(own_kernel)");
    let target_is = |key: &str, value: &str| {
        env::var(format!("CARGO_CFG_TARGET_{key}")).is_ok_and(|v| v == value)
    };
    if target_is("OS", "linux") && target_is("ARCH", "x86_64") {
        println!("cargo::rustc-cfg=own_kernel");
        println!("cargo::rustc-link-arg=-Wl,--wrap=ggml_cpu_extra_compute_forward");
        println!("cargo::rustc-link-arg=-Wl,--wrap=ggml_cpu_extra_work_size");
    }
}
