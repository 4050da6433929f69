//! Finds a mark again in text that was rewritten around it.
//!
//! Formatters change spacing, quotes and comment markers, and move whole blocks, which defeats a
//! diff. So a mark goes to the occurrence of its text whose surrounding letters agree the longest.

use std::{cmp::Reverse, ops::Range};

use super::{Change, Snapshot};

/// How many letters on each side are compared.
const CONTEXT: usize = 256;
/// Less agreement than this, across several lines, is chance.
const LEAST_AGREEMENT: usize = 4;

/// The lines that an edit touched, before and after.
pub(super) struct Rewrite {
    start: usize,
    old: String,
    new: String,
    /// The change within them.
    least: Change,
}

impl Rewrite {
    pub fn new(before: &Snapshot, after: &Snapshot, span: Range<usize>, least: &Change) -> Self {
        let start = span.start;
        Self {
            start,
            new: after.slice(start..least.shift(span.end)),
            old: before.slice(span),
            least: Change {
                old: least.old.start - start..least.old.end - start,
                new: least.new.start - start..least.new.end - start,
            },
        }
    }

    pub fn follow(&self, mark: &Range<usize>) -> Option<Range<usize>> {
        let mark = mark.start - self.start..mark.end - self.start;
        let found = (self.recognise(&mark))
            .or_else(|| self.least.carry(&mark))
            .or_else(|| self.remainder(&mark))?;
        Some(found.start + self.start..found.end + self.start)
    }

    /// The occurrence that resembles the mark most, unless it resembles one of the mark's twins more.
    fn recognise(&self, mark: &Range<usize>) -> Option<Range<usize>> {
        let (old, new) = (self.old.as_str(), self.new.as_str());
        let twins = occurrences(old, old, mark);
        let candidates = occurrences(new, old, mark);
        let own = twins.iter().position(|twin| twin == mark)?;
        // Between equal surroundings, the nth occurrence stays the nth.
        let rank = |twin: usize, candidate: usize| {
            let agreement = agreement(old, &twins[twin], new, &candidates[candidate]);
            (agreement, Reverse(twin.abs_diff(candidate)))
        };
        let best = (0..candidates.len()).max_by_key(|candidate| rank(own, *candidate))?;
        let owner = (0..twins.len()).max_by_key(|twin| rank(*twin, best))?;
        let available = letters(&old[..mark.start]).chain(letters(&old[mark.end..]));
        let convincing = !old.contains(['\n', '\r'])
            || rank(own, best).0 >= available.take(LEAST_AGREEMENT).count();
        (owner == own && convincing).then(|| candidates[best].clone())
    }

    /// What is left of a mark that was itself edited, unless most of it was replaced.
    fn remainder(&self, mark: &Range<usize>) -> Option<Range<usize>> {
        let Change { old, new } = &self.least;
        let lost = old.end.min(mark.end) - old.start.max(mark.start);
        if lost == mark.len() || (!new.is_empty() && 2 * lost >= mark.len()) {
            return None;
        }
        let start = if old.start < mark.start {
            new.end
        } else {
            mark.start
        };
        let end = if old.end > mark.end {
            old.start
        } else {
            self.least.shift(mark.end)
        };
        let text = &self.new[start..end];
        let start = end - text.trim_start().len();
        Some(start..start + text.trim().len()).filter(|range| !range.is_empty())
    }
}

fn letters(text: &str) -> impl DoubleEndedIterator<Item = char> {
    text.chars().filter(|it| it.is_alphanumeric())
}

/// How many letters agree, outwards from two ranges.
fn agreement(a: &str, in_a: &Range<usize>, b: &str, in_b: &Range<usize>) -> usize {
    fn run(a: impl Iterator<Item = char>, b: impl Iterator<Item = char>) -> usize {
        a.zip(b).take(CONTEXT).take_while(|(a, b)| a == b).count()
    }
    let before = |text, range: &Range<usize>| letters(str::split_at(text, range.start).0).rev();
    run(before(a, in_a), before(b, in_b)) + run(letters(&a[in_a.end..]), letters(&b[in_b.end..]))
}

/// Where `text` has the words of `source[mark]`, whatever now stands between them. A whole word
/// matches only a whole word.
fn occurrences(text: &str, source: &str, mark: &Range<usize>) -> Vec<Range<usize>> {
    let is_gap = |it: char| !it.is_alphanumeric();
    let joined = |text: &str, range: &Range<usize>| {
        let before = text[..range.start].ends_with(char::is_alphanumeric);
        (before, text[range.end..].starts_with(char::is_alphanumeric))
    };
    let marked = &source[mark.clone()];
    let words: Vec<&str> = marked.split(is_gap).filter(|it| !it.is_empty()).collect();
    let first = words.first().copied().unwrap_or(marked);
    let lead = marked.find(first).unwrap_or_default();
    let extent = |at: usize| {
        let exact = at
            .checked_sub(lead)
            .map(|start| start..start + marked.len());
        exact
            .filter(|it| text.get(it.clone()) == Some(marked))
            .or_else(|| {
                let step = |rest: &'_ str, word| {
                    let rest = rest.trim_start_matches(is_gap).strip_prefix(word)?;
                    Some(text.len() - rest.len())
                };
                let end = (words.iter()).try_fold(at, |end, word| step(&text[end..], *word))?;
                Some(at..end)
            })
    };
    (text.match_indices(first))
        .filter_map(|(at, _)| extent(at))
        .filter(|range| joined(text, range) == joined(source, mark))
        .collect()
}
