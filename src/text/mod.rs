//! Open documents: their text, positions in it, and anchors that follow edits.

mod line_ending;

pub use self::line_ending::{LineEnding, normalize};
