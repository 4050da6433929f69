//! One text being written: how it picks each token, and when it ends.

use std::rc::Rc;

use serde::Serialize;

use super::{Job, blend::blend, logits, sample::sample};
use crate::{anchor::Strength, llama::Token, settings::Blend};

/// How far past the token limit a line may run before it is cut anyway.
const LINE_GRACE: usize = 48;

/// The prompts of one branch, and how their logits become a token.
#[derive(Clone, Debug)]
pub struct Recipe {
    pub full: Rc<[Token]>,
    pub masked: Vec<(Strength, Rc<[Token]>)>,
    pub blend: Blend,
    pub temperature: f64,
    pub seed: u64,
}

impl Recipe {
    /// The full prompt, then the masked ones.
    pub(super) fn prompts(&self) -> impl Iterator<Item = &Rc<[Token]>> {
        std::iter::once(&self.full).chain(self.masked.iter().map(|(_, prompt)| prompt))
    }
}

/// Why a completion ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Finish {
    /// The intent's scope ended.
    Scope,
    /// The model stopped.
    Model,
    /// The token limit cut it; asking again continues.
    Limit,
}

#[derive(Clone, Debug)]
pub struct Output {
    pub text: String,
    pub tokens: usize,
    pub finish: Finish,
    /// The mean log-probability of its tokens under the full prompt.
    pub score: f64,
}

pub(super) struct Branch<'a> {
    pub recipe: &'a Recipe,
    job: &'a Job<'a>,
    pub tokens: Vec<Token>,
    /// All that the model wrote, starting with the healed bytes.
    bytes: Vec<u8>,
    /// What may be shown so far.
    pub text: String,
    pub finish: Option<Finish>,
    log_probability: f64,
    random: fastrand::Rng,
}

impl<'a> Branch<'a> {
    pub fn new(recipe: &'a Recipe, job: &'a Job<'a>) -> Self {
        Self {
            recipe,
            job,
            tokens: Vec::new(),
            bytes: Vec::new(),
            text: String::new(),
            finish: None,
            log_probability: 0.0,
            random: fastrand::Rng::with_seed(recipe.seed),
        }
    }

    /// The next token, from a row of logits for each of the recipe's prompts. `None` if the logits are not numbers.
    pub fn choose(&mut self, rows: &[&[f32]], scratch: &mut Vec<f32>) -> Option<Token> {
        let owed = self.job.healed.get(self.bytes.len()..).unwrap_or_default();
        if owed.is_empty() {
            return self.choose_index(rows, scratch).map(|index| index as Token);
        }
        // Any shorter token would spell the owed bytes in a way that the model never saw.
        let shorter = self.job.vocab.longest_prefix(&owed[..owed.len() - 1]);
        let longer = self.job.vocab.starting_with(owed).iter().copied();
        let allowed: Vec<Token> = longer.chain(shorter).collect();
        let pick = |row: &&[f32]| allowed.iter().map(|&token| row[token as usize]).collect();
        let rows: Vec<Vec<f32>> = rows.iter().map(pick).collect();
        let rows: Vec<&[f32]> = rows.iter().map(Vec::as_slice).collect();
        self.choose_index(&rows, scratch)
            .map(|index| allowed[index])
    }

    fn choose_index(&mut self, rows: &[&[f32]], scratch: &mut Vec<f32>) -> Option<usize> {
        let (recipe, full) = (self.recipe, rows[0]);
        let strengths = recipe.masked.iter().map(|(strength, _)| *strength);
        let masked: Vec<_> = strengths.zip(rows[1..].iter().copied()).collect();
        blend(recipe.blend, full, &masked, scratch);
        let index = sample(
            scratch,
            recipe.temperature,
            self.job.top_p,
            &mut self.random,
        )?;
        self.log_probability += f64::from(full[index] - logits::normalizer(full));
        Some(index)
    }

    pub fn push(&mut self, token: Token) {
        self.tokens.push(token);
        if self.job.vocab.is_special(token) {
            return self.stop(Finish::Model);
        }
        let piece = self.job.vocab.piece(token);
        self.bytes.extend(piece);
        let (raw, is_broken) = self.raw();
        let fit = self.job.ending.fit(raw, false);
        let past_limit = self.tokens.len().checked_sub(self.job.max_tokens);
        let ends_line = piece.contains(&b'\n') && !raw.trim().is_empty();
        self.text = fit.text;
        if fit.done {
            self.finish = Some(Finish::Scope);
        } else if is_broken {
            self.stop(Finish::Model);
        } else if past_limit.is_some_and(|past| ends_line || past >= LINE_GRACE) {
            self.stop(Finish::Limit);
        }
    }

    pub fn stop(&mut self, finish: Finish) {
        let (raw, ending) = (self.raw().0, self.job.ending);
        self.text = match finish {
            Finish::Limit => ending.interrupted(raw.trim_end()).text,
            _ => ending.fit(raw, true).text,
        };
        self.finish = Some(finish);
    }

    /// The whole characters written after the cursor, and whether what follows them can never become one.
    fn raw(&self) -> (&str, bool) {
        let bytes = self.bytes.get(self.job.healed.len()..).unwrap_or_default();
        let valid = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        let error = str::from_utf8(&bytes[valid.len()..]).err();
        (
            valid,
            error.is_some_and(|error| error.error_len().is_some()),
        )
    }

    pub fn into_output(self) -> Output {
        Output {
            score: self.log_probability / self.tokens.len().max(1) as f64,
            tokens: self.tokens.len(),
            text: self.text,
            finish: self.finish.unwrap_or(Finish::Limit),
        }
    }
}
