//! Keeps llama.cpp's first error, which says why a call failed. The rest of its log is dropped.

use std::{
    cell::RefCell,
    ffi::{CStr, c_char, c_void},
};

use llama_cpp_sys_2 as sys;

thread_local! {
    static ERROR: RefCell<Option<String>> = const { RefCell::new(None) };
}

pub unsafe extern "C" fn receive(level: sys::ggml_log_level, text: *const c_char, _: *mut c_void) {
    if level == sys::GGML_LOG_LEVEL_ERROR {
        // SAFETY: llama.cpp passes a NUL-terminated message.
        let text = unsafe { CStr::from_ptr(text) }.to_string_lossy();
        ERROR.with_borrow_mut(|error| {
            error.get_or_insert_with(|| text.trim().to_owned());
        });
    }
}

/// Runs a llama.cpp call, and gives the reason to report should it have failed.
pub fn with_reason<T>(call: impl FnOnce() -> T) -> (T, String) {
    ERROR.take();
    let result = call();
    let reason = ERROR.take();
    (result, reason.unwrap_or_else(|| "no reason given".into()))
}
