//! From a place in a document to the code that belongs there.
//!
//! The editor, the command line and the evaluation all come through [`Engine`].

mod alternatives;
mod engine;
mod explain;
mod memory;
mod scene;
#[cfg(test)]
mod tests;

use std::{ops::Range, sync::Arc};

use serde::Serialize;

pub use self::{
    alternatives::{Round, candidates, further_candidates, rank},
    engine::{Engine, Info},
    explain::{Explanation, WordScore},
};
use crate::{
    anchor::{Anchor, Strength},
    settings::{Blend, Settings},
    syntax::{Intent, Language},
};
pub use crate::{decode::Finish, prompt::Neighbour};

/// A snapshot of a document with LF line endings, and a place in it.
#[derive(Clone, Debug)]
pub struct Request {
    pub text: Arc<str>,
    pub cursor: usize,
    pub language: Language,
    /// A short name to show the model, or empty.
    pub path: String,
    /// The user's marks. Tags are read from the text.
    pub anchors: Vec<Anchor>,
    pub neighbours: Vec<Neighbour>,
    /// Write all the code of the intent at the cursor, in place of any that it has.
    pub regenerate: bool,
}

impl Request {
    pub fn new(text: impl Into<Arc<str>>, cursor: usize, language: Language) -> Self {
        Self {
            text: text.into(),
            cursor,
            language,
            path: String::new(),
            anchors: Vec::new(),
            neighbours: Vec::new(),
            regenerate: false,
        }
    }

    /// The intent that the code is for.
    pub fn intent(&self) -> Option<Intent> {
        scene::Scene::new(self).ok()?.intent().cloned()
    }
}

/// An edit: `text` replaces `range`. If the model wrote nothing, both are empty.
#[derive(Clone, Debug)]
pub struct Completion {
    pub range: Range<usize>,
    pub text: String,
    pub finish: Finish,
    /// The mean log-probability of its tokens under the full prompt.
    pub score: f64,
    pub stats: Stats,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Stats {
    pub prompt_tokens: usize,
    /// Tokens evaluated in all lanes; 0 if the model was not called.
    pub computed_tokens: usize,
    pub generated_tokens: usize,
    pub prefill_ms: f64,
    pub decode_ms: f64,
}

impl Stats {
    /// The speed after the first token, which prefill yields.
    pub fn tokens_per_second(&self) -> Option<f64> {
        (self.generated_tokens > 1 && self.decode_ms > 0.0)
            .then(|| (self.generated_tokens - 1) as f64 * 1000.0 / self.decode_ms)
    }
}

/// One way to decode a request.
#[derive(Clone, Debug, PartialEq)]
pub struct Variant {
    pub strength: Strength,
    pub blend: Blend,
    pub focus: Focus,
    pub temperature: f64,
    pub seed: u64,
}

impl Variant {
    pub fn of(settings: &Settings) -> Self {
        Self {
            strength: settings.strength,
            blend: settings.blend,
            focus: Focus::Marked,
            temperature: settings.temperature,
            seed: settings.seed,
        }
    }

    /// This variant sampled, with one seed after another.
    pub fn samples(&self) -> impl Iterator<Item = Self> {
        (1..).map(|draw| Self {
            temperature: 0.6,
            seed: self.seed.wrapping_add(draw),
            ..self.clone()
        })
    }
}

/// Which words a variant anchors.
#[derive(Clone, Debug, PartialEq)]
pub enum Focus {
    /// The marks and tags, or the prose if there are none.
    Marked,
    Prose,
    Spans(Vec<Range<usize>>),
}
