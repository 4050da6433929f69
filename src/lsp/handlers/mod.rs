//! A file per method or feature.

pub mod alternative;
pub mod check;
pub mod code_action;
pub mod command;
pub mod configuration;
pub mod explain;
pub mod generate;
pub mod highlights;
pub mod initialize;
pub mod marking;
pub mod models;
pub mod refusal;
pub mod subject;
pub mod suggestion;
pub mod sync;
