//! One version of a document, and the conversions between its three kinds of place: the editor's
//! positions, stored offsets (bytes of the editor's text) and offsets in a normalised view.

use std::{
    ops::Range,
    sync::{Arc, OnceLock},
};

use ropey::Rope;

use super::line_ending::{BOM, LineEnding, to_lf};

/// The unit of a position's column.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Encoding {
    Utf8,
    #[default]
    Utf16,
    Utf32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

/// Immutable and cheap to clone. Its offsets are stored offsets.
#[derive(Clone)]
pub struct Snapshot {
    pub version: i32,
    pub(super) rope: Rope,
    pub(super) encoding: Encoding,
    whole: Arc<OnceLock<Arc<View>>>,
}

impl Snapshot {
    pub(super) fn new(rope: Rope, version: i32, encoding: Encoding) -> Self {
        Self {
            version,
            rope,
            encoding,
            whole: Arc::default(),
        }
    }

    pub fn size(&self) -> usize {
        self.rope.len_bytes()
    }

    pub fn slice(&self, range: Range<usize>) -> String {
        self.rope.byte_slice(range).into()
    }

    pub fn line_ending(&self) -> LineEnding {
        let second_line = self.rope.line_to_byte(1);
        LineEnding::of(self.rope.bytes_at(second_line.saturating_sub(2)))
    }

    /// Clamps to the line's end or the text's, and rounds down to a character.
    pub fn offset(&self, position: Position) -> usize {
        if position.line >= self.rope.len_lines() {
            return self.size();
        }
        let range = self.line(self.rope.line_to_byte(position.line));
        let line = self.rope.byte_slice(range.clone());
        let column = position.column;
        let character = match self.encoding {
            Encoding::Utf8 => line.byte_to_char(column.min(line.len_bytes())),
            Encoding::Utf16 => line.utf16_cu_to_char(column.min(line.len_utf16_cu())),
            Encoding::Utf32 => column.min(line.len_chars()),
        };
        range.start + line.char_to_byte(character)
    }

    /// A reversed range is read as the text between its ends.
    pub fn offsets(&self, range: Range<Position>) -> Range<usize> {
        let (start, end) = (self.offset(range.start), self.offset(range.end));
        start.min(end)..start.max(end)
    }

    pub fn position(&self, offset: usize) -> Position {
        let line = self.rope.byte_to_line(offset);
        let before = self.rope.byte_slice(self.rope.line_to_byte(line)..offset);
        let column = match self.encoding {
            Encoding::Utf8 => before.len_bytes(),
            Encoding::Utf16 => before.len_utf16_cu(),
            Encoding::Utf32 => before.len_chars(),
        };
        Position { line, column }
    }

    /// The line that holds `offset`, without its line break.
    pub fn line(&self, offset: usize) -> Range<usize> {
        let line = self.rope.byte_to_line(offset);
        let start = self.rope.line_to_byte(line);
        let mut end = self.rope.line_to_byte(line + 1);
        while end > start && matches!(self.rope.byte(end - 1), b'\r' | b'\n') {
            end -= 1;
        }
        start..end
    }

    /// `range` with up to `margin` more bytes on each side, in whole lines where they fit.
    pub fn widen(&self, range: Range<usize>, margin: usize) -> Range<usize> {
        let rope = &self.rope;
        let floor = |offset| rope.char_to_byte(rope.byte_to_char(offset));
        let mut start = floor(range.start.saturating_sub(margin));
        let mut end = floor((range.end + margin).min(self.size()));
        let next_line = rope.line_to_byte(rope.byte_to_line(start) + 1);
        if start > 0 && next_line <= range.start {
            start = next_line;
        }
        let last_line = self.line(end).start;
        if end < self.size() && last_line > range.end {
            end = last_line;
        }
        start..end
    }

    /// The whole text. It is copied once per version, by whoever needs it first.
    pub fn whole(&self) -> Arc<View> {
        let copy = || Arc::new(self.view(0..self.size()));
        self.whole.get_or_init(copy).clone()
    }

    pub fn view(&self, range: Range<usize>) -> View {
        let stored = self.slice(range.clone());
        let text = match range.start {
            0 => stored.strip_prefix(BOM).unwrap_or(&stored),
            _ => &stored,
        };
        let start = range.end - text.len();
        let mut crlfs = Vec::new();
        let text = to_lf(text, |at| crlfs.push((at, start + at + crlfs.len())));
        View {
            text: text.into(),
            span: start..range.end,
            crlfs,
        }
    }
}

/// Part or all of a snapshot, LF-only and without a BOM.
pub struct View {
    pub text: Arc<str>,
    span: Range<usize>,
    /// Where each CRLF is: in `text`, and as a stored offset.
    crlfs: Vec<(usize, usize)>,
}

impl View {
    /// The offset in `text` nearest to a stored offset.
    pub fn local(&self, stored: usize) -> usize {
        let stored = stored.clamp(self.span.start, self.span.end);
        stored - self.span.start - self.crlfs.partition_point(|(_, at)| *at < stored)
    }

    pub fn local_range(&self, stored: &Range<usize>) -> Range<usize> {
        self.local(stored.start)..self.local(stored.end)
    }

    pub fn stored(&self, local: usize) -> usize {
        self.span.start + local + self.crlfs.partition_point(|(at, _)| *at < local)
    }

    pub fn stored_range(&self, local: &Range<usize>) -> Range<usize> {
        self.stored(local.start)..self.stored(local.end)
    }
}
