//! What a cursor or a selection means in an intent: some words, and the anchors that it touches.

use std::ops::Range;

use super::workspace::Open;
use crate::{
    anchor::Strength,
    syntax::{self, Intent},
    text::{Snapshot, View, overlaps},
};

/// A mark or a tag.
#[derive(Clone)]
pub struct Placed {
    pub range: Range<usize>,
    pub strength: Option<Strength>,
    /// A tag's opening and closing markup.
    pub tag: Option<(Range<usize>, Range<usize>)>,
}

impl Placed {
    fn extent(&self) -> Range<usize> {
        (self.tag.as_ref()).map_or(self.range.clone(), |(open, close)| open.start..close.end)
    }
}

/// Its offsets are in `view`.
pub struct Selection {
    pub snapshot: Snapshot,
    pub view: View,
    pub intent: Intent,
    /// All of the intent's.
    pub anchors: Vec<Placed>,
    /// The `strength` setting.
    pub default: Strength,
    range: Range<usize>,
    /// The selected text, a span for each line, without comment markers.
    spans: Vec<Range<usize>>,
}

impl Selection {
    /// `None` away from an intent.
    pub fn new(open: &Open, stored: &Range<usize>, default: Strength) -> Option<Self> {
        let view = open.nearby(stored.start);
        let text = &*view.text;
        let range = trim(text, view.local_range(stored));
        let intent = syntax::intent_at(text, open.identity.language, range.start)?;

        let marks = open.document.marks().iter().map(|mark| Placed {
            range: view.local_range(&mark.range),
            strength: mark.strength,
            tag: None,
        });
        let tags = syntax::tags(text, intent.range.clone())
            .into_iter()
            .map(|tag| Placed {
                range: tag.inner,
                strength: tag.strength,
                tag: Some((tag.open, tag.close)),
            });
        let marks = marks.filter(|it| overlaps(&it.range, &intent.range));
        Some(Self {
            snapshot: open.document.snapshot().clone(),
            anchors: marks.chain(tags).collect(),
            spans: spans(text, &intent, &range),
            view,
            intent,
            default,
            range,
        })
    }

    /// As a stored offset.
    pub fn cursor(&self) -> usize {
        self.view.stored(self.range.start)
    }

    pub fn strength(&self, anchor: &Placed) -> Strength {
        anchor.strength.unwrap_or(self.default)
    }

    /// The marks that anchoring the selection would make.
    pub fn words(&self) -> Vec<Placed> {
        let place = |range: &Range<usize>| Placed {
            range: range.clone(),
            strength: None,
            tag: None,
        };
        self.spans.iter().map(place).collect()
    }

    pub fn touched(&self) -> impl Iterator<Item = &Placed> {
        self.anchors.iter().filter(|anchor| {
            let extent = anchor.extent();
            extent.contains(&self.range.start) || self.spans.iter().any(|it| overlaps(it, &extent))
        })
    }

    /// How many masked lanes the intent would need if `changed` had `strength`.
    pub fn strengths_after(&self, changed: &[Placed], strength: Strength) -> usize {
        let is_kept = |old: &&Placed| !changed.iter().any(|it| overlaps(&it.range, &old.range));
        let kept = self
            .anchors
            .iter()
            .filter(is_kept)
            .map(|it| self.strength(it));
        let mut distinct = vec![Strength::PLAIN];
        for strength in kept.chain([strength]) {
            if !distinct.contains(&strength) {
                distinct.push(strength);
            }
        }
        distinct.len() - 1
    }
}

/// Leaves a range that is all whitespace as it is.
fn trim(text: &str, range: Range<usize>) -> Range<usize> {
    let selected = &text[range.clone()];
    match selected.trim().len() {
        0 => range,
        length => {
            let start = range.end - selected.trim_start().len();
            start..start + length
        }
    }
}

fn spans(text: &str, intent: &Intent, range: &Range<usize>) -> Vec<Range<usize>> {
    // A block cursor, as in Helix, is sent as a selection of one character.
    if text[range.clone()].chars().nth(1).is_none() {
        let words = intent.words(text);
        let under = words.iter().find(|it| it.contains(&range.start));
        let word = under.or_else(|| words.iter().find(|it| it.end == range.start));
        return word.cloned().into_iter().collect();
    }
    let lines = intent.prose.iter().chain(&intent.examples);
    let mut spans: Vec<_> = (lines.filter(|line| overlaps(line, range)))
        .map(|line| trim(text, line.start.max(range.start)..line.end.min(range.end)))
        .filter(|span| !text[span.clone()].trim().is_empty())
        .collect();
    spans.sort_by_key(|span| span.start);
    spans
}
