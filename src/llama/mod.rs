//! The only module that knows llama.cpp: models, vocabularies, and lanes on its contexts.

#![allow(unsafe_code)]

mod context;
mod device;
mod kernel;
mod log;
mod model;
mod pool;
mod separate;
mod shared;
#[cfg(test)]
pub mod tests;
mod throttle;
mod vocab;

use std::sync::{Arc, Once};

use anyhow::Result;
use llama_cpp_sys_2 as sys;

pub use self::{
    device::{Hardware, check_cpu, hardware, threads},
    model::Model,
    vocab::{Markers, Vocab},
};
use crate::{
    decode::Lanes,
    settings::{LaneMode, Settings},
};

pub type Token = i32;

/// Starts llama.cpp, once, with its log kept off the terminal.
pub fn init() {
    static STARTED: Once = Once::new();
    STARTED.call_once(|| {
        // SAFETY: the callback is a plain function that uses no user data.
        unsafe {
            sys::llama_log_set(Some(log::receive), std::ptr::null_mut());
            sys::llama_backend_init();
        }
    });
}

/// The lanes that the settings ask for, as far as the model allows.
pub fn open_lanes(model: &Arc<Model>, settings: &Settings) -> Result<Box<dyn Lanes>> {
    let pool = pool::Pool::new(settings)?;
    Ok(if settings.lanes == LaneMode::Shared && model.forks() {
        Box::new(shared::Shared::new(model, pool, settings)?)
    } else {
        Box::new(separate::Separate::new(model, pool, settings)?)
    })
}

/// The name of the CPU kernel that the settings select.
pub fn kernel_name(settings: &Settings) -> Result<String> {
    Ok(kernel::select(settings.kernel)?.map_or("llama.cpp's own".into(), |isa| isa.to_string()))
}
