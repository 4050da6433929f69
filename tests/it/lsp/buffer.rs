//! An editor's copy of a document, with position arithmetic of its own.

use std::ops::Range;

use serde_json::{Value, json};

pub struct Buffer {
    pub text: String,
    pub version: i64,
    pub encoding: String,
}

impl Buffer {
    fn width(&self, character: char) -> usize {
        match self.encoding.as_str() {
            "utf-8" => character.len_utf8(),
            "utf-16" => character.len_utf16(),
            _ => 1,
        }
    }

    pub fn position(&self, offset: usize) -> Value {
        let before = &self.text[..offset];
        let line = before.rsplit('\n').next().unwrap();
        let character: usize = line.chars().map(|it| self.width(it)).sum();
        json!({ "line": before.matches('\n').count(), "character": character })
    }

    pub fn range(&self, range: Range<usize>) -> Value {
        json!({ "start": self.position(range.start), "end": self.position(range.end) })
    }

    /// Panics at a position that the text does not have.
    pub fn offset(&self, position: &Value) -> usize {
        let number = |key: &str| position[key].as_u64().unwrap() as usize;
        let lines = self.text.split_inclusive('\n').take(number("line"));
        let (mut offset, mut left) = (lines.map(str::len).sum(), number("character"));
        while left > 0 {
            let character = self.text[offset..].chars().next().unwrap();
            assert!(
                !matches!(character, '\r' | '\n'),
                "{position} is past its line"
            );
            left = left.checked_sub(self.width(character)).unwrap();
            offset += character.len_utf8();
        }
        offset
    }

    pub fn offsets(&self, range: &Value) -> Range<usize> {
        self.offset(&range["start"])..self.offset(&range["end"])
    }

    pub fn find(&self, needle: &str) -> Range<usize> {
        let start = self
            .text
            .find(needle)
            .unwrap_or_else(|| panic!("no {needle:?} in {:?}", self.text));
        start..start + needle.len()
    }

    /// Returns the change as LSP describes it. Versions jump, as they do in Neovim.
    pub fn replace(&mut self, range: Range<usize>, text: &str) -> Value {
        let change = json!({ "range": self.range(range.clone()), "text": text });
        self.text.replace_range(range, text);
        self.version += 3;
        change
    }
}
