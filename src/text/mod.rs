//! Open documents: their text, positions in it, and marks that follow edits.
//!
//! A [`Document`] keeps the editor's text byte for byte, so that no edit can put the two out of
//! step. A [`View`] is the normalised text that the rest of the crate works on.

mod document;
mod follow;
mod line_ending;
mod snapshot;
#[cfg(test)]
mod tests;

pub use self::{
    document::{Change, Document, MAX_MARKS, overlaps},
    line_ending::{LineEnding, normalize},
    snapshot::{Encoding, Position, Snapshot, View},
};
