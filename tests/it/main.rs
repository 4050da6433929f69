//! Tests of the built binary and of real models, in one executable so that llama.cpp links once.

#[cfg(target_os = "linux")]
mod check;
#[cfg(target_os = "linux")]
mod engine;
mod eval;
mod hub;

mod import;

mod paper;

mod lsp;
mod regenerate;
mod support;
