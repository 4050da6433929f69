//! How much each word of an intent moved the code, found by masking it.

use std::ops::Range;

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use super::{Engine, Request, scene::Scene};
use crate::{
    cancel::Cancel,
    decode::{Lane, MAX_OUTPUTS, logits},
    llama::Token,
    settings::Settings,
};

/// Each word costs a pass over the code, so only this many words and tokens are scored.
const MAX_WORDS: usize = 40;
const MAX_TOKENS: usize = 96;
const MAX_IGNORED: usize = 2;
/// The least probability that a word must move to other tokens to count as ignored.
const MIN_PULL: f32 = 0.05;
/// At each position, only tokens at least this likely under the full prompt are compared.
const MIN_PROBABILITY: f32 = 0.01;

#[derive(Clone, Debug, Serialize)]
pub struct Explanation {
    pub words: Vec<WordScore>,
    /// The code, in pieces, each with the whole intent's influence on it, from 0 to 1.
    pub pieces: Vec<(String, f64)>,
}

#[derive(Clone, Debug, Serialize)]
pub struct WordScore {
    pub range: Range<usize>,
    /// How much likelier the word made this code, from 0 to 1 for the strongest word.
    pub influence: f64,
    /// The word pulled harder towards tokens that were not chosen than towards those that were, so it is worth anchoring.
    pub ignored: bool,
}

/// At one position of the code: the likely tokens, the written one first, with their probabilities.
type Options = Vec<(usize, f32)>;

/// What some words add, at one position, to the written token's probability and to its best rival's.
struct Pull {
    heeded: f32,
    unheeded: f32,
}

impl Engine {
    /// Explains the code that the intent at the cursor has, or else what would be suggested for it.
    pub fn explain(
        &mut self,
        request: &Request,
        settings: &Settings,
        cancel: &Cancel,
    ) -> Result<Explanation> {
        let whole = Request {
            regenerate: true,
            ..request.clone()
        };
        let scene = Scene::new(&whole)?;
        let hole = scene.hole.as_ref().context("there is no comment here")?;
        let mut code = request.text[hole.replace.clone()].to_owned();
        if code.trim().is_empty() {
            code = self.complete(&whole, settings, cancel, &mut |_| {})?.text;
        }
        let code = code.strip_prefix(&hole.before).unwrap_or(code.trim_start());
        let code = code.strip_suffix(&hole.after).unwrap_or(code);
        ensure!(
            !code.trim().is_empty(),
            "the model wrote no code to explain"
        );

        let vocab = self.vocab.clone();
        let prompt = scene.prompt(&vocab, self.budget);
        let code = &code[..code.floor_char_boundary(MAX_TOKENS * 16)];
        let healed = String::from_utf8_lossy(&prompt.healed);
        let mut written = vocab.tokenize_within(&format!("{healed}{code}"));
        written.truncate(MAX_TOKENS);

        let mut options: Vec<Options> = Vec::new();
        self.replay(prompt.tokens(&[]), &written, cancel, |at, row| {
            let (scale, token) = (logits::normalizer(row), written[at] as usize);
            let rivals =
                logits::at_least(row, scale + MIN_PROBABILITY.ln()).filter(|&t| t != token);
            options.push(
                [token]
                    .into_iter()
                    .chain(rivals)
                    .map(|t| (t, (row[t] - scale).exp()))
                    .collect(),
            );
        })?;
        let mut pulls = |masks: &[Range<usize>]| -> Result<Vec<Pull>> {
            let mut pulls = Vec::new();
            self.replay(prompt.tokens(masks), &written, cancel, |at, row| {
                let scale = logits::normalizer(row);
                let mut gains = options[at]
                    .iter()
                    .map(|&(t, p)| (p - (row[t] - scale).exp()).max(0.0));
                pulls.push(Pull {
                    heeded: gains.next().unwrap_or(0.0),
                    unheeded: gains.fold(0.0, f32::max),
                });
            })?;
            Ok(pulls)
        };

        let fading = pulls(&hole.intent.prose)?;
        let mut totals = Vec::new();
        for word in longest(hole.intent.words(&scene.text)) {
            let pulls = pulls(std::slice::from_ref(&word))?;
            let total = |part: fn(&Pull) -> f32| pulls.iter().map(part).sum();
            totals.push((
                word,
                Pull {
                    heeded: total(|p| p.heeded),
                    unheeded: total(|p| p.unheeded),
                },
            ));
        }

        let (mut pieces, mut pending) = (Vec::new(), Vec::new());
        for (&token, pull) in written.iter().zip(fading) {
            pending.extend(vocab.piece(token));
            if let Ok(piece) = str::from_utf8(&pending) {
                pieces.push((piece.to_owned(), f64::from(pull.heeded)));
                pending.clear();
            }
        }
        Ok(Explanation {
            words: scores(&scene.text, totals),
            pieces,
        })
    }

    /// Feeds `written` after `prompt`, and shows `visit` the logits from which each of its tokens was chosen.
    fn replay(
        &mut self,
        mut prompt: Vec<Token>,
        written: &[Token],
        cancel: &Cancel,
        mut visit: impl FnMut(usize, &[f32]),
    ) -> Result<()> {
        for (index, chunk) in written.chunks(MAX_OUTPUTS).enumerate() {
            prompt.extend(chunk);
            let lane = Lane {
                tokens: &prompt[..prompt.len() - 1],
                outputs: chunk.len(),
            };
            for (offset, row) in self.decoder.lanes.eval(&[lane], cancel)?[0]
                .iter()
                .enumerate()
            {
                visit(index * MAX_OUTPUTS + offset, row);
            }
        }
        Ok(())
    }
}

/// The words to score, in order. In a long intent the short ones go: they are mostly glue.
fn longest(mut words: Vec<Range<usize>>) -> Vec<Range<usize>> {
    words.sort_by_key(|word| std::cmp::Reverse(word.len()));
    words.truncate(MAX_WORDS);
    words.sort_by_key(|word| word.start);
    words
}

fn scores(text: &str, totals: Vec<(Range<usize>, Pull)>) -> Vec<WordScore> {
    let strongest = totals
        .iter()
        .map(|(_, pull)| pull.heeded)
        .fold(f32::MIN_POSITIVE, f32::max);
    let mut offered: Vec<_> = (totals.iter())
        .filter(|(word, pull)| {
            pull.unheeded > pull.heeded.max(MIN_PULL) && !is_glue(&text[word.clone()])
        })
        .collect();
    offered.sort_by(|a, b| b.1.unheeded.total_cmp(&a.1.unheeded));
    offered.truncate(MAX_IGNORED);
    let score = |(range, pull): &(Range<usize>, Pull)| WordScore {
        range: range.clone(),
        influence: f64::from(pull.heeded / strongest),
        ignored: offered.iter().any(|(word, _)| word == range),
    };
    totals.iter().map(score).collect()
}

/// Deleting one of these breaks the sentence, which moves the model without meaning anything.
fn is_glue(word: &str) -> bool {
    const GLUE: &str =
        "a an and are as be for in is it its of return returns so that the them this to";
    GLUE.split(' ').any(|glue| glue.eq_ignore_ascii_case(word))
}
