//! Keeps a model from writing the rest of the cursor's line a second time.

use super::scope::Scope;
use crate::syntax::{
    language::{is_word, starts_with_any},
    scan::{Scanner, closer_of},
};

/// How many places in one line are tried.
const MAX_PLACES: usize = 64;

#[derive(Clone, Copy)]
pub(super) struct Overlap {
    pub start: usize,
    /// If not, the line has only begun to look like a repeat.
    pub certain: bool,
}

/// Where `line`, of which the model wrote the part after `from`, runs into the text after the
/// cursor. `scanner` and `depth` are as the line began, and `settled` says that it will not grow.
pub(super) fn overlap(
    scope: &Scope,
    scanner: &Scanner,
    depth: usize,
    line: &str,
    from: usize,
    settled: bool,
) -> Option<Overlap> {
    let (rest, line) = (scope.rest.trim_start(), line.trim_end());
    let first = rest.chars().next()?;
    // The model's own brackets and strings may hold anything.
    let is_outside = |start: usize| {
        let (mut scanner, mut depth) = (scanner.clone(), depth);
        scanner.scan(&line[..start], |at, bracket| match closer_of(bracket) {
            _ if at < from => {}
            Some(_) => depth += 1,
            None => depth = depth.saturating_sub(1),
        });
        depth == 0 && scanner.in_code() != scope.in_text
    };
    let places = line
        .get(from..)?
        .match_indices(first)
        .map(|(at, _)| from + at);
    places.take(MAX_PLACES).find_map(|start| {
        let tail = &line[start..];
        let in_word = is_word(first) && line[from..start].ends_with(is_word);
        let all =
            starts_with_any(tail, &[rest]) && (tail.len() > rest.len() || !rest.ends_with(is_word));
        let begun = if settled {
            starts_with_any(rest, &[tail])
        } else {
            rest.starts_with(tail)
        };
        ((all || begun) && !in_word && is_outside(start)).then_some(Overlap {
            start,
            certain: all || settled,
        })
    })
}
