//! Writes code from a comment with a local model, obeying the words that the user anchors.
//!
//! `docs/architecture.md` is the map of these modules.

pub mod anchor;

pub mod cancel;

pub mod check;

pub mod complete;

pub mod eval;

pub mod models;

pub mod sandbox;

pub mod settings;

pub mod text;

pub mod cli;

pub mod decode;

pub mod llama;

pub mod prompt;
pub mod syntax;

pub mod lsp;
