//! Writes code from a comment with a local model, obeying the words that the user anchors.
//!
//! `docs/architecture.md` is the map of these modules.

pub mod anchor;
pub mod cancel;
pub mod check;
pub mod cli;
pub mod complete;
pub mod decode;
pub mod eval;
pub mod llama;
pub mod lsp;
pub mod models;
pub mod prompt;
pub mod sandbox;
pub mod settings;
pub mod syntax;
pub mod text;

/// Property tests try the same cases on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(7),
        failure_persistence: None,
        ..Default::default()
    }
}
