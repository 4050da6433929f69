//! The decode loop, written once against [`Lanes`].
//!
//! It writes any number of branches together. Branches with the same prompt and the same text so
//! far share a lane, and each step may verify a draft of several tokens in all of them.

pub mod blend;
mod branch;
mod draft;
mod lanes;
pub mod logits;
mod sample;
#[cfg(test)]
pub mod scripted;

use std::{
    rc::Rc,
    time::{Duration, Instant},
};

use anyhow::Result;

use self::{branch::Branch, draft::Drafter};
pub use self::{
    branch::{Finish, Output, Recipe},
    lanes::{Lane, Lanes, MAX_OUTPUTS, NoRoom},
};
use crate::{
    cancel::Cancel,
    llama::{Token, Vocab},
    syntax::Ending,
};

/// What all the branches of one run have in common.
pub struct Job<'a> {
    pub vocab: &'a Vocab,
    /// The bytes cut from the end of the prompt, which the model must write again first.
    pub healed: &'a [u8],
    pub ending: &'a Ending,
    pub max_tokens: usize,
    pub top_p: f64,
    pub speculate: bool,
}

pub struct Run {
    pub outputs: Vec<Output>,
    pub computed_tokens: usize,
    /// The first step, which evaluates the prompts.
    pub prefill: Duration,
    pub decode: Duration,
}

pub struct Decoder {
    pub lanes: Box<dyn Lanes>,
    drafter: Drafter,
}

/// One lane of a step: a prompt, continued by a branch's tokens and its draft.
struct Thread {
    prompt: Rc<[Token]>,
    branch: usize,
    draft: Vec<Token>,
}

impl Decoder {
    pub fn new(lanes: Box<dyn Lanes>) -> Self {
        Self {
            lanes,
            drafter: Drafter::default(),
        }
    }

    /// Forgets the cached prompts and the earlier suggestions that drafts come from.
    pub fn clear(&mut self) {
        self.lanes.clear();
        self.drafter.forget();
    }

    /// Writes one output for each recipe. `on_text` follows the first.
    pub fn run(
        &mut self,
        job: &Job,
        recipes: &[Recipe],
        cancel: &Cancel,
        on_text: &mut dyn FnMut(&str),
    ) -> Result<Run> {
        let (start, computed) = (Instant::now(), self.lanes.computed());
        let mut branches: Vec<Branch> = recipes.iter().map(|r| Branch::new(r, job)).collect();
        let mut prefill = None;
        let mut width = self.lanes.width();
        let mut shown = String::new();
        let result = loop {
            let (mut threads, members) = gather(&branches, width);
            let Some((first, _)) = members.first() else {
                break Ok(());
            };
            if job.speculate && self.lanes.rewinds() {
                self.add_drafts(&branches, &mut threads);
            }
            match self.step(job, &mut branches, &threads, &members, cancel) {
                Ok(()) => {}
                // Waiting branches lose nothing but their place in the cache.
                Err(error) if error.is::<NoRoom>() && members.len() > 1 => {
                    width = threads.len() / 2
                }
                Err(error) if error.is::<NoRoom>() && !branches[*first].tokens.is_empty() => {
                    branches[*first].stop(Finish::Limit);
                }
                Err(error) => break Err(error),
            }
            prefill.get_or_insert_with(|| start.elapsed());
            if branches[0].text != shown {
                shown.clone_from(&branches[0].text);
                on_text(&shown);
            }
        };
        // Even a cancelled suggestion is a good draft for the next.
        if let Some(branch) = branches.first() {
            self.drafter.remember(&branch.recipe.full, &branch.tokens);
        }
        result?;
        let prefill = prefill.unwrap_or_default();
        Ok(Run {
            outputs: branches.into_iter().map(Branch::into_output).collect(),
            computed_tokens: self.lanes.computed() - computed,
            prefill,
            decode: start.elapsed() - prefill,
        })
    }

    fn add_drafts(&self, branches: &[Branch], threads: &mut [Thread]) {
        let (lanes, room) = (threads.len(), MAX_OUTPUTS / threads.len() - 1);
        let mut drafts: Vec<Option<Vec<Token>>> = vec![None; branches.len()];
        for thread in threads {
            // Branches with the same text may share any lane, so they need the same draft.
            let tokens = &branches[thread.branch].tokens;
            let owner = branches
                .iter()
                .position(|b| b.tokens == *tokens)
                .unwrap_or(thread.branch);
            let prompt = &branches[owner].recipe.full;
            let draft = || self.drafter.draft(prompt, tokens, lanes, room);
            thread
                .draft
                .clone_from(drafts[owner].get_or_insert_with(draft));
        }
    }

    fn step(
        &mut self,
        job: &Job,
        branches: &mut [Branch],
        threads: &[Thread],
        members: &[(usize, Vec<usize>)],
        cancel: &Cancel,
    ) -> Result<()> {
        let sequences: Vec<Vec<Token>> = (threads.iter())
            .map(|t| [&t.prompt[..], &branches[t.branch].tokens, &t.draft].concat())
            .collect();
        let lanes: Vec<Lane> = (sequences.iter().zip(threads))
            .map(|(tokens, thread)| Lane {
                tokens,
                outputs: 1 + thread.draft.len(),
            })
            .collect();
        let (start, computed) = (Instant::now(), self.lanes.computed());
        let logits = self.lanes.eval(&lanes, cancel)?;

        let mut scratch = Vec::with_capacity(job.vocab.len());
        for (index, own) in members {
            let (branch, draft) = (&mut branches[*index], &threads[own[0]].draft);
            for (row, guess) in draft.iter().map(Some).chain([None]).enumerate() {
                let rows: Vec<&[f32]> = own.iter().map(|&thread| logits[thread][row]).collect();
                let Some(token) = branch.choose(&rows, &mut scratch) else {
                    branch.stop(Finish::Model);
                    break;
                };
                if job.speculate {
                    self.drafter
                        .learn(&branch.recipe.full, &branch.tokens, token);
                }
                branch.push(token);
                if branch.finish.is_some() || guess != Some(&token) {
                    break;
                }
            }
        }
        let rows = lanes.iter().map(|lane| lane.outputs).sum();
        if self.lanes.computed() - computed == rows {
            self.drafter.time(rows, start.elapsed());
        }
        Ok(())
    }
}

/// The lanes of as many unfinished branches as fit in `width` (at least one branch), and for each
/// of those branches, which lanes are its own.
fn gather(branches: &[Branch], width: usize) -> (Vec<Thread>, Vec<(usize, Vec<usize>)>) {
    let (mut threads, mut members) = (Vec::<Thread>::new(), Vec::new());
    for (index, branch) in branches
        .iter()
        .enumerate()
        .filter(|(_, b)| b.finish.is_none())
    {
        let before = threads.len();
        let mut find_or_add = |prompt: &Rc<[Token]>| {
            let same =
                |t: &Thread| branches[t.branch].tokens == branch.tokens && t.prompt == *prompt;
            threads.iter().position(same).unwrap_or_else(|| {
                threads.push(Thread {
                    prompt: prompt.clone(),
                    branch: index,
                    draft: Vec::new(),
                });
                threads.len() - 1
            })
        };
        let own = branch.recipe.prompts().map(&mut find_or_add).collect();
        if before > 0 && threads.len() > width.max(before) {
            threads.truncate(before);
        } else {
            members.push((index, own));
        }
    }
    (threads, members)
}
