//! An open document and its marks.

use std::ops::Range;

use anyhow::{Result, ensure};
use ropey::Rope;

use super::{Encoding, Position, Snapshot, follow::Rewrite};
use crate::anchor::Anchor;

/// The most marks in one document.
pub const MAX_MARKS: usize = 256;
/// How much of the lines around an edit helps to recognise a mark in it.
const MARGIN: usize = 1024;

pub fn overlaps(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start < b.end && b.start < a.end
}

/// What an edit really changed: `old` became `new`. Both start at the same offset.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

impl Change {
    /// The least change that turns `old` into `new`, which both start at `offset`.
    pub fn between(old: &str, new: &str, offset: usize) -> Self {
        fn common(a: impl Iterator<Item = char>, b: impl Iterator<Item = char>) -> usize {
            let same = a.zip(b).take_while(|(a, b)| a == b);
            same.map(|(it, _)| it.len_utf8()).sum()
        }
        let head = common(old.chars(), new.chars());
        let tail = common(old[head..].chars().rev(), new[head..].chars().rev());
        Self {
            old: offset + head..offset + old.len() - tail,
            new: offset + head..offset + new.len() - tail,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.old.is_empty() && self.new.is_empty()
    }

    /// Where `range` is now, unless its text changed. Text added at either end stays outside it.
    pub fn carry(&self, range: &Range<usize>) -> Option<Range<usize>> {
        if range.end <= self.old.start || self.is_empty() {
            Some(range.clone())
        } else if range.start >= self.old.end {
            Some(self.shift(range.start)..self.shift(range.end))
        } else {
            None
        }
    }

    /// Moves an offset that follows the change.
    pub(super) fn shift(&self, offset: usize) -> usize {
        offset - self.old.end + self.new.end
    }
}

/// Its offsets are stored offsets.
pub struct Document {
    snapshot: Snapshot,
    /// In order, and never overlapping.
    marks: Vec<Anchor>,
}

impl Document {
    pub fn new(text: &str, version: i32, encoding: Encoding) -> Self {
        Self {
            snapshot: Snapshot::new(Rope::from_str(text), version, encoding),
            marks: Vec::new(),
        }
    }

    pub fn snapshot(&self) -> &Snapshot {
        &self.snapshot
    }

    pub fn set_version(&mut self, version: i32) {
        self.snapshot.version = version;
    }

    pub fn marks(&self) -> &[Anchor] {
        &self.marks
    }

    /// Adds a mark in place of any that it overlaps.
    pub fn mark(&mut self, mark: Anchor) -> Result<()> {
        self.unmark(&mark.range);
        ensure!(
            self.marks.len() < MAX_MARKS,
            "A document holds at most {MAX_MARKS} marks. Remove some, or pin them as tags."
        );
        let starts_earlier = |it: &Anchor| it.range.start < mark.range.start;
        let index = self.marks.partition_point(starts_earlier);
        self.marks.insert(index, mark);
        Ok(())
    }

    pub fn unmark(&mut self, range: &Range<usize>) {
        self.marks.retain(|mark| !overlaps(&mark.range, range));
    }

    /// Replaces `range`, or else the whole text.
    pub fn edit(&mut self, range: Option<Range<Position>>, text: &str) -> Change {
        let before = &self.snapshot;
        let range = range.map_or(0..before.size(), |range| before.offsets(range));
        let least = Change::between(&before.slice(range.clone()), text, range.start);

        let mut rope = before.rope.clone();
        let start = rope.byte_to_char(least.old.start);
        rope.remove(start..rope.byte_to_char(least.old.end));
        let added = least.new.start - range.start..least.new.end - range.start;
        rope.insert(start, &text[added]);
        let after = Snapshot::new(rope, before.version, before.encoding);

        self.marks = self.follow(&after, &range, &least);
        self.snapshot = after;
        least
    }

    /// The marks, once the editor has replaced `sent` to the effect of `least`.
    fn follow(&self, after: &Snapshot, sent: &Range<usize>, least: &Change) -> Vec<Anchor> {
        let before = &self.snapshot;
        // The least change is only one reading of what was sent: "data " typed before "daily"
        // also reads as "ta da" typed inside it. So marks on its lines are looked for afresh.
        let lines = before.line(least.old.start).start..before.line(least.old.end).end;
        let near = before.widen(least.old.clone(), MARGIN);
        let lines = lines.start.max(near.start)..lines.end.min(near.end).max(least.old.end);
        let doubtful = |mark: &Range<usize>| overlaps(mark, sent) && overlaps(mark, &lines);

        let marks = self.marks.iter().map(|mark| &mark.range);
        let rewrite = marks
            .filter(|mark| doubtful(mark))
            .fold(None, |hull, mark| {
                let hull: Range<usize> = hull.unwrap_or(lines.clone());
                Some(hull.start.min(mark.start)..hull.end.max(mark.end))
            });
        let rewrite = rewrite.map(|span| Rewrite::new(before, after, span, least));

        let mut marks: Vec<Anchor> = Vec::new();
        for mark in &self.marks {
            let range = match &rewrite {
                Some(rewrite) if doubtful(&mark.range) => rewrite.follow(&mark.range),
                _ => least.carry(&mark.range),
            };
            let is_free = |range: &Range<usize>| !marks.iter().any(|it| overlaps(&it.range, range));
            if let Some(range) = range.filter(|range| rewrite.is_none() || is_free(range)) {
                marks.push(Anchor { range, ..*mark });
            }
        }
        marks.sort_by_key(|mark| mark.range.start);
        marks
    }
}
