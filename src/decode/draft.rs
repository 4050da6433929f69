//! Guesses the next tokens by finding the last few somewhere earlier, and decides how many guesses pay.
//!
//! It learns how often each kind of match comes true, also when it drafts nothing, and what a row
//! adds to the cost of a step.

use std::{collections::VecDeque, time::Duration};

use crate::llama::Token;

/// Longer matches than this are trusted alike.
const MAX_MATCH: usize = 8;
const MAX_DRAFT: usize = 11;
const REMEMBERED: usize = 4;
/// A draft must promise this much more speed, which covers rebuilding llama.cpp's graph.
const MARGIN: f64 = 1.15;

#[derive(Clone, Copy)]
enum Source {
    Prompt,
    Output,
    /// An earlier suggestion, which after a changed anchor is usually nearly right.
    Earlier,
}

#[derive(Default)]
pub struct Drafter {
    earlier: VecDeque<Vec<Token>>,
    /// Decaying counts of (hits, guesses), by source and length of match.
    record: [[(f64, f64); MAX_MATCH]; 3],
    cost: StepCost,
}

struct Match<'a> {
    source: Source,
    length: usize,
    following: &'a [Token],
}

impl Drafter {
    /// The guesses worth verifying, at most `room`, in a step that has `lanes` rows without them.
    pub fn draft(
        &self,
        prompt: &[Token],
        output: &[Token],
        lanes: usize,
        room: usize,
    ) -> Vec<Token> {
        let Some(found) = self.find(prompt, output) else {
            return Vec::new();
        };
        let price = self.cost.of_doubling(lanes);
        let (mut all_hold, mut tokens) = (1.0, 1.0);
        let (mut best_speed, mut best_count) = (MARGIN, 0);
        for count in 1..=found.following.len().min(room).min(MAX_DRAFT) {
            all_hold *= self.odds(found.source, found.length + count - 1);
            tokens += all_hold;
            let speed = tokens / (1.0 + price * count as f64);
            if speed > best_speed {
                (best_speed, best_count) = (speed, count);
            }
        }
        found.following[..best_count].to_vec()
    }

    /// Notes whether the guess after `output` would have been right.
    pub fn learn(&mut self, prompt: &[Token], output: &[Token], actual: Token) {
        if let Some(found) = self.find(prompt, output) {
            let hit = f64::from(found.following[0] == actual);
            let (source, length) = (found.source, found.length);
            let (hits, guesses) = &mut self.record[source as usize][length - 1];
            (*hits, *guesses) = (*hits * 0.98 + hit, *guesses * 0.98 + 1.0);
        }
    }

    pub fn time(&mut self, rows: usize, elapsed: Duration) {
        self.cost.observe(rows as f64, elapsed.as_secs_f64());
    }

    pub fn remember(&mut self, prompt: &[Token], output: &[Token]) {
        if !output.is_empty() {
            self.earlier.truncate(REMEMBERED - 1);
            self.earlier.push_front([tail(prompt), output].concat());
        }
    }

    pub fn forget(&mut self) {
        self.earlier.clear();
    }

    fn odds(&self, source: Source, length: usize) -> f64 {
        const PRIOR_WEIGHT: f64 = 6.0;
        let length = length.min(MAX_MATCH);
        let prior = length as f64 / (length as f64 + 2.0);
        let (hits, guesses) = self.record[source as usize][length - 1];
        (hits + prior * PRIOR_WEIGHT) / (guesses + PRIOR_WEIGHT)
    }

    /// The likeliest place where the text's last tokens occurred before.
    fn find<'a>(&'a self, prompt: &'a [Token], output: &'a [Token]) -> Option<Match<'a>> {
        let end = [tail(prompt), output].concat();
        let earlier = self
            .earlier
            .iter()
            .rev()
            .map(|tokens| (Source::Earlier, &tokens[..]));
        let sources = [(Source::Prompt, prompt), (Source::Output, output)];
        (sources.into_iter().chain(earlier))
            .filter_map(|(source, tokens)| {
                let matching = |at: usize| {
                    let pairs = tokens[..at].iter().rev().zip(end.iter().rev());
                    pairs
                        .take(4 * MAX_MATCH)
                        .take_while(|(a, b)| a == b)
                        .count()
                };
                let (length, at) = (1..tokens.len()).map(|at| (matching(at), at)).max()?;
                (length > 0).then(|| Match {
                    source,
                    length: length.min(MAX_MATCH),
                    following: &tokens[at..],
                })
            })
            .max_by(|a, b| {
                self.odds(a.source, a.length)
                    .total_cmp(&self.odds(b.source, b.length))
            })
    }
}

fn tail(tokens: &[Token]) -> &[Token] {
    &tokens[tokens.len().saturating_sub(MAX_MATCH)..]
}

/// A line fitted to recent steps' times against their rows.
#[derive(Default)]
struct StepCost {
    steps: f64,
    rows: f64,
    seconds: f64,
    variance: f64,
    covariance: f64,
}

impl StepCost {
    /// Until steps of different sizes have been timed, a row is taken to cost this share of a step.
    const PRIOR_SHARE: f64 = 0.2;

    fn observe(&mut self, rows: f64, mut seconds: f64) {
        if self.steps > 0.0 {
            // One stall of the machine must not bend the line.
            seconds = seconds.min(2.0 * self.seconds * (rows / self.rows).max(1.0));
        }
        self.steps = (self.steps + 1.0).min(32.0);
        let (rate, dx, dy) = (1.0 / self.steps, rows - self.rows, seconds - self.seconds);
        self.rows += rate * dx;
        self.seconds += rate * dy;
        self.variance = (1.0 - rate) * (self.variance + rate * dx * dx);
        self.covariance = (1.0 - rate) * (self.covariance + rate * dx * dy);
    }

    /// What `rows` more rows add to a step of `rows`, as a share of it.
    fn of_doubling(&self, rows: usize) -> f64 {
        let rows = rows as f64;
        if self.seconds == 0.0 {
            return (Self::PRIOR_SHARE * rows).min(1.0);
        }
        let prior = self.seconds * Self::PRIOR_SHARE.min(1.0 / self.rows);
        let slope = ((self.covariance + prior) / (self.variance + 1.0)).max(0.0);
        let fixed = (self.seconds - slope * self.rows).max(f64::MIN_POSITIVE);
        slope * rows / (fixed + slope * rows)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A prompt that ends on the start of a long run that it contains.
    fn prompt() -> Vec<Token> {
        (0..40).chain(0..10).collect()
    }

    fn timed(fixed_ms: u64, row_ms: u64) -> Drafter {
        let mut drafter = Drafter::default();
        for rows in [2, 8, 2, 16].repeat(8) {
            drafter.time(rows, Duration::from_millis(fixed_ms + row_ms * rows as u64));
        }
        drafter
    }

    #[test]
    fn drafts_far_when_rows_are_free_and_not_at_all_when_they_are_the_whole_cost() {
        assert_eq!(
            timed(100, 0).draft(&prompt(), &[], 2, 5),
            [10, 11, 12, 13, 14]
        );
        assert_eq!(timed(0, 10).draft(&prompt(), &[], 2, 5), [0; 0]);
    }

    #[test]
    fn stops_drafting_from_a_source_that_keeps_missing() {
        let mut drafter = timed(20, 2);
        assert!(!drafter.draft(&prompt(), &[], 2, 5).is_empty());
        (0..50).for_each(|_| drafter.learn(&prompt(), &[], 99));
        assert!(drafter.draft(&prompt(), &[], 2, 5).is_empty());
    }

    #[test]
    fn drafts_the_previous_suggestion_from_its_first_token() {
        let (mut drafter, prompt) = (timed(100, 0), Vec::from_iter(0..20));
        drafter.remember(&prompt, &[50, 51, 52]);
        assert_eq!(drafter.draft(&prompt, &[], 2, 5), [50, 51, 52]);
    }
}
