//! What decoding needs from a model.

use anyhow::Result;

use crate::{cancel::Cancel, llama::Token};

/// The most rows of logits that one call of [`Lanes::eval`] returns.
pub const MAX_OUTPUTS: usize = 32;

/// A whole token sequence, of which the last `outputs` tokens' logits are wanted.
#[derive(Clone, Copy, Debug)]
pub struct Lane<'a> {
    pub tokens: &'a [Token],
    pub outputs: usize,
}

impl<'a> Lane<'a> {
    /// The tokens that a cache may supply, and those that must be evaluated for their logits.
    pub fn split(&self) -> (&'a [Token], &'a [Token]) {
        self.tokens.split_at(self.tokens.len() - self.outputs)
    }
}

/// The error of lanes that do not fit in the cache together.
#[derive(Debug, thiserror::Error)]
#[error("the model's cache is full; raise `contextTokens` or use fewer strengths")]
pub struct NoRoom;

/// A model with a cache. Callers name whole sequences; what to reuse, fork or rewind is decided here.
pub trait Lanes {
    /// For each lane, the logits after each of its last `outputs` tokens.
    fn eval(&mut self, lanes: &[Lane], cancel: &Cancel) -> Result<Vec<Vec<&[f32]>>>;

    /// The most lanes that one call takes.
    fn width(&self) -> usize;

    /// Whether dropping a lane's last tokens is cheap, as speculation needs.
    fn rewinds(&self) -> bool;

    /// How many tokens have been evaluated so far.
    fn computed(&self) -> usize;

    /// Forgets everything cached.
    fn clear(&mut self);
}
