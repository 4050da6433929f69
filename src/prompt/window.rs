//! Which parts of a file fit in a budget of tokens.

use std::ops::Range;

use super::Source;
use crate::{llama::Vocab, syntax::Outline};

/// Text is tokenised only as far as this many bytes for each token of the budget.
const BYTES_PER_TOKEN: usize = 5;

fn line_start(text: &str, offset: usize) -> usize {
    text[..offset].rfind('\n').map_or(0, |newline| newline + 1)
}

/// The start of the longest end of `text[..end]` that has at most `budget` tokens.
fn fitting_start(vocab: &Vocab, text: &str, end: usize, budget: usize) -> usize {
    let start = text.ceil_char_boundary(end.saturating_sub(budget * BYTES_PER_TOKEN));
    let tokens = vocab.tokenize_within(&text[start..end]);
    let dropped = vocab.bytes(&tokens[..tokens.len().saturating_sub(budget)]);
    text.ceil_char_boundary(start + dropped.len()).min(end)
}

/// The longest start of `range` that has at most `budget` tokens, and how many it has.
fn fitting_head(
    vocab: &Vocab,
    text: &str,
    range: Range<usize>,
    budget: usize,
) -> (Range<usize>, usize) {
    let end = text.floor_char_boundary(range.end.min(range.start + budget * BYTES_PER_TOKEN));
    let tokens = vocab.tokenize_within(&text[range.start..end]);
    let kept = &tokens[..tokens.len().min(budget)];
    let end = text.floor_char_boundary(end.min(range.start + vocab.bytes(kept).len()));
    (range.start..end, kept.len())
}

/// The whole lines after the cursor that fit.
pub fn after_cursor(vocab: &Vocab, source: &Source, budget: usize) -> Range<usize> {
    let (text, cursor) = (source.text, source.cursor);
    let (head, _) = fitting_head(vocab, text, cursor..text.len(), budget);
    match text[head.clone()].rfind('\n') {
        Some(newline) if head.end < text.len() => cursor..cursor + newline + 1,
        _ => head,
    }
}

/// The ranges before the cursor that fit, in order: what must survive from further up, then the
/// window that ends at the cursor.
pub fn before_cursor(
    vocab: &Vocab,
    source: &Source,
    outline: &Outline,
    budget: usize,
) -> Vec<Range<usize>> {
    let Source { text, cursor, .. } = *source;
    // The window's share does not depend on what else is kept, or it would move with it.
    let reserve = budget / 8;
    let mut start = window_start(vocab, source, budget - 2 * reserve);
    if start == 0 {
        return Vec::from_iter(Some(0..cursor));
    }

    let whole_lines = |range: &Range<usize>| {
        let end = text[range.end..]
            .find('\n')
            .map_or(text.len(), |at| range.end + at + 1);
        line_start(text, range.start)..if text[..range.end].ends_with('\n') {
            range.end
        } else {
            end
        }
    };
    // In order of importance, since a very long intent is cut.
    let comment = source.intent.map(|intent| &intent.range);
    let signature = source.intent.and_then(|intent| intent.signature.as_ref());
    let parts = signature
        .into_iter()
        .chain(&source.anchored)
        .chain(outline.enclosing.iter().rev());
    let essential: Vec<Range<usize>> = parts.chain(comment).map(whole_lines).collect();
    let mut essential_budget = reserve;
    if comment
        .into_iter()
        .chain(signature)
        .any(|range| range.start < start)
    {
        essential_budget = budget / 2;
        start = window_start(vocab, source, budget - reserve - essential_budget);
    }

    let mut kept = Vec::new();
    for (ranges, mut budget) in [(&essential, essential_budget), (&outline.imports, reserve)] {
        let lines = ranges
            .iter()
            .flat_map(|range| lines(text, range.start..range.end.min(start)));
        for line in lines {
            if budget < 2 {
                break;
            }
            if !kept
                .iter()
                .any(|other: &Range<usize>| other.start == line.start)
            {
                let (head, tokens) = fitting_head(vocab, text, line.clone(), budget - 1);
                budget -= tokens;
                if head.end < line.end {
                    budget -= 1;
                    kept.push(line.end - 1..line.end);
                }
                kept.push(head);
            }
        }
    }
    kept.retain(|range| text.is_char_boundary(range.start));
    kept.sort_by_key(|range| range.start);
    kept.push(start..cursor);
    kept
}

fn lines(text: &str, range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let lines = text.get(range.clone()).unwrap_or("").split_inclusive('\n');
    lines.scan(range.start, |start, line| {
        *start += line.len();
        Some(*start - line.len()..*start)
    })
}

/// Where the window starts. It moves in big steps, since each move empties the model's cache.
fn window_start(vocab: &Vocab, source: &Source, budget: usize) -> usize {
    let Source { text, cursor, .. } = *source;
    let earliest = fitting_start(vocab, text, cursor, budget);
    let step = 1 << ((cursor - earliest) / 2).max(1).ilog2();
    let start = text
        .ceil_char_boundary(earliest.next_multiple_of(step))
        .min(cursor);
    match text[start..cursor].find('\n') {
        Some(newline) if start > 0 && newline < step => start + newline + 1,
        _ => start,
    }
}
