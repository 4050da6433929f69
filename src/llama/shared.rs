//! Lanes as sequences of one context: a prefix is computed once, and a step is one batch.

use std::{cmp::Reverse, rc::Rc, sync::Arc};

use anyhow::Result;

use super::{
    Model, Token,
    context::{Context, Row, common_prefix},
    pool::Pool,
};
use crate::{
    cancel::Cancel,
    decode::{Lane, Lanes, MAX_OUTPUTS, NoRoom},
    settings::Settings,
};

/// Those not in use cache earlier prompts, of this file and of others.
const SEQUENCES: usize = MAX_OUTPUTS + 8;
/// Cells beside the prompt's, at least: for masked tails, output and other files.
const MIN_SPARE_CELLS: usize = 2048;
/// A sequence is rewound in place if that loses no more than a rejected draft; else it is forked.
const MAX_REWIND: usize = 16;
/// A pass over the weights costs about as much as this many tokens do, so fewer are not worth sharing.
const MIN_TRUNK: usize = 8;

pub struct Shared {
    context: Context,
    /// For each sequence, the call of `eval` that last used it.
    last_used: [u64; SEQUENCES],
    now: u64,
    computed: usize,
}

impl Shared {
    pub fn new(model: &Arc<Model>, pool: Rc<Pool>, settings: &Settings) -> Result<Self> {
        let cells = settings.context_tokens + MIN_SPARE_CELLS.max(settings.context_tokens / 2);
        Ok(Self {
            context: Context::new(model, &pool, cells, SEQUENCES)?,
            last_used: [0; SEQUENCES],
            now: 0,
            computed: 0,
        })
    }

    /// The sequence that holds most of these tokens, and how many.
    fn nearest(&self, tokens: &[Token]) -> (usize, usize) {
        let shared = |sequence| {
            (
                sequence,
                common_prefix(self.context.tokens(sequence), tokens),
            )
        };
        let rank = |&(sequence, length): &(usize, usize)| {
            let excess = self.context.tokens(sequence).len() - length;
            (length, self.is_idle(sequence), Reverse(excess))
        };
        (0..SEQUENCES)
            .map(shared)
            .max_by_key(rank)
            .unwrap_or((0, 0))
    }

    fn is_idle(&self, sequence: usize) -> bool {
        self.last_used[sequence] < self.now
    }

    /// The idle sequence whose loss costs least: the oldest that a newer one mostly repeats, else the oldest.
    fn least_useful(&self) -> Option<usize> {
        let mut idle: Vec<usize> = (0..SEQUENCES)
            .filter(|&s| self.is_idle(s) && !self.context.tokens(s).is_empty())
            .collect();
        idle.sort_by_key(|&sequence| self.last_used[sequence]);
        let repeated = |&sequence: &usize| {
            let tokens = self.context.tokens(sequence);
            (0..SEQUENCES).any(|other| {
                (self.last_used[other], other) > (self.last_used[sequence], sequence)
                    && self
                        .context
                        .tokens(other)
                        .starts_with(&tokens[..tokens.len() / 2])
            })
        };
        idle.iter()
            .copied()
            .find(repeated)
            .or(idle.first().copied())
    }

    /// Takes a sequence that holds as much of these tokens as is cached anywhere, and nothing else.
    fn claim(&mut self, tokens: &[Token]) -> usize {
        let (source, length) = self.nearest(tokens);
        let rewinds = self.context.tokens(source).len() - length <= MAX_REWIND;
        let target = if self.is_idle(source) && rewinds {
            source
        } else {
            (0..SEQUENCES)
                .find(|&s| self.is_idle(s) && self.context.tokens(s).is_empty())
                .or_else(|| self.least_useful())
                .expect("there are more sequences than lanes")
        };
        if target == source {
            self.context.truncate(target, length);
        } else {
            self.context.fork(source, target, length);
        }
        self.last_used[target] = self.now;
        target
    }

    /// Extends each sequence to its tokens, evicting idle ones as the cache fills.
    fn extend(&mut self, wanted: &[(usize, Lane)], cancel: &Cancel) -> Result<()> {
        let held = |context: &Context| -> usize {
            wanted.iter().map(|(s, _)| context.tokens(*s).len()).sum()
        };
        loop {
            let (mut rows, mut outputs) = (Vec::new(), Vec::new());
            for (sequence, lane) in wanted {
                let (input, output) = lane.split();
                let cached = self.context.tokens(*sequence).len();
                rows.extend(Row::all(*sequence, &input[cached..]));
                outputs.extend(Row::all(*sequence, output));
            }
            rows.extend(&outputs);
            let before = held(&self.context);
            let result = self.context.append(&rows, outputs.len(), cancel);
            self.computed += held(&self.context) - before;
            match result {
                Err(error) if error.is::<NoRoom>() => {
                    let victim = self.least_useful().ok_or(error)?;
                    self.context.truncate(victim, 0);
                }
                result => return result,
            }
        }
    }
}

impl Lanes for Shared {
    fn eval(&mut self, lanes: &[Lane], cancel: &Cancel) -> Result<Vec<Vec<&[f32]>>> {
        self.now += 1;
        // Best cached first, so that no lane rewinds a sequence that another could use whole.
        let mut order: Vec<usize> = (0..lanes.len()).collect();
        order.sort_by_cached_key(|&lane| Reverse(self.nearest(lanes[lane].split().0).1));

        let mut wanted: Vec<(usize, Lane)> = lanes.iter().map(|&lane| (0, lane)).collect();
        for (turn, &lane) in order.iter().enumerate() {
            let input = lanes[lane].split().0;
            let sequence = self.claim(input);
            wanted[lane].0 = sequence;
            let later = order[turn + 1..]
                .iter()
                .map(|&other| lanes[other].split().0);
            let trunk = later
                .map(|other| common_prefix(input, other))
                .max()
                .unwrap_or(0);
            if trunk >= self.context.tokens(sequence).len() + MIN_TRUNK {
                let tokens = &input[..trunk];
                self.extend(&[(sequence, Lane { tokens, outputs: 0 })], cancel)?;
            }
        }
        self.extend(&wanted, cancel)?;

        let mut rows = (0..).map(|output| self.context.logits(output));
        let of_lane = |lane: &Lane| rows.by_ref().take(lane.outputs).collect();
        Ok(lanes.iter().map(of_lane).collect())
    }

    fn width(&self) -> usize {
        MAX_OUTPUTS
    }

    fn rewinds(&self) -> bool {
        true
    }

    fn computed(&self) -> usize {
        self.computed
    }

    fn clear(&mut self) {
        (0..SEQUENCES).for_each(|sequence| self.context.truncate(sequence, 0));
    }
}
