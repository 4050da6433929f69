//! The built binary, driven over stdio.

mod anchors;
mod buffer;
mod client;
mod faults;
mod generation;
#[cfg(target_os = "linux")]
mod latency;
mod models;
#[cfg(target_os = "linux")]
mod process;
mod settings;
#[cfg(target_os = "linux")]
mod soak;
mod story;
