//! The decode loop, written once against [`Lanes`].

pub mod blend;
mod lanes;
pub mod logits;

pub use lanes::{Lane, Lanes, MAX_OUTPUTS, NoRoom};
