//! A model for tests, whose words are scripted.

use std::{cell::RefCell, rc::Rc, sync::Arc};

use anyhow::Result;

use super::{Lane, Lanes, MAX_OUTPUTS};
use crate::{
    cancel::Cancel,
    llama::{Token, Vocab},
};

/// The logits that follow a sequence.
type Script = Box<dyn Fn(&[Token]) -> Result<Vec<f32>>>;

pub struct Scripted {
    script: Script,
    rows: Vec<Vec<Vec<f32>>>,
    /// The lanes of every call so far.
    pub calls: Rc<RefCell<Vec<Vec<Vec<Token>>>>>,
}

impl Scripted {
    pub fn new(script: impl Fn(&[Token]) -> Result<Vec<f32>> + 'static) -> Self {
        Self {
            script: Box::new(script),
            rows: Vec::new(),
            calls: Rc::default(),
        }
    }

    /// A model that, after the last `cue` in any prompt, says `words` and then a special token.
    pub fn saying(vocab: &Arc<Vocab>, cue: &str, words: &str) -> Self {
        let (vocab, cue, words) = (vocab.clone(), cue.to_owned(), words.to_owned());
        Self::new(move |tokens| {
            let whole = format!("{cue}{words}").into_bytes();
            let seen = vocab.bytes(tokens);
            let said = (0..=whole.len().min(seen.len())).rfind(|&n| seen.ends_with(&whole[..n]));
            let rest = &whole[said.unwrap_or(0)..];
            let stop = (0..).find(|&token| vocab.is_special(token));
            let next = vocab.longest_prefix(&rest[..rest.len().min(16)]).or(stop);
            let logit = |token| if Some(token) == next { 20.0 } else { 0.0 };
            Ok((0..vocab.len() as Token).map(logit).collect())
        })
    }
}

impl Lanes for Scripted {
    fn eval(&mut self, lanes: &[Lane], cancel: &Cancel) -> Result<Vec<Vec<&[f32]>>> {
        cancel.check()?;
        assert!(lanes.iter().map(|lane| lane.outputs).sum::<usize>() <= MAX_OUTPUTS);
        let call = lanes.iter().map(|lane| lane.tokens.to_vec()).collect();
        self.calls.borrow_mut().push(call);
        let rows = |lane: &Lane| {
            let ends = lane.split().0.len() + 1..=lane.tokens.len();
            ends.map(|end| (self.script)(&lane.tokens[..end])).collect()
        };
        self.rows = lanes.iter().map(rows).collect::<Result<_>>()?;
        Ok(self
            .rows
            .iter()
            .map(|rows| rows.iter().map(Vec::as_slice).collect())
            .collect())
    }

    fn width(&self) -> usize {
        MAX_OUTPUTS
    }

    fn rewinds(&self) -> bool {
        true
    }

    fn computed(&self) -> usize {
        self.calls.borrow().iter().map(Vec::len).sum()
    }

    fn clear(&mut self) {}
}
