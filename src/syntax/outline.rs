//! The lines of a file that are worth a place in a prompt when the whole file is not.

use std::ops::Range;

use super::{
    function::MAX_DEPTH,
    language::{Defines, Language},
    window::{REACH, Window},
};

/// How far above the cursor enclosing headers are looked for, and how much of a file is searched
/// for definitions, in bytes.
const FAR: usize = 256 * 1024;

/// Whole lines, each range with its last newline.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outline {
    /// The imports above the cursor.
    pub imports: Vec<Range<usize>>,
    /// The headers of the blocks around the cursor, outermost first.
    pub enclosing: Vec<Range<usize>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Definition {
    pub name: Range<usize>,
    /// The whole lines of the signature, with the last newline.
    pub header: Range<usize>,
}

pub fn outline(text: &str, language: Language, cursor: usize) -> Outline {
    let window = Window::new(text, language, cursor, FAR, REACH);
    let row = window.lines[window.row].head.unwrap_or(window.row);
    let mut enclosing: Vec<_> = (window.parents(row, window.level().indent).take(MAX_DEPTH))
        .map(|head| window.whole_lines(head, window.header_end(head)))
        .collect();
    enclosing.reverse();

    let top = Window::new(
        text,
        language,
        0,
        0,
        window.lines[row].span.start.min(REACH),
    );
    let is_import = |row: &usize| {
        let (line, code) = (&top.lines[*row], top.code(*row));
        let required =
            top.spec.import_words.contains(&"require") || top.spec.function_words == ["function"];
        let assigned = required && (code.contains("= require(") || code.contains("= require "));
        line.indent == 0
            && !line.inside
            && line.head.is_none_or(|head| head == *row)
            && (top.spec.is_import(code) || assigned)
    };
    let imports = (0..top.lines.len() - 1).filter(is_import).map(|row| {
        let last = if top.lines[row].head.is_some() {
            top.statement_end(row)
        } else {
            row
        };
        top.whole_lines(row, last)
    });
    Outline {
        imports: imports.collect(),
        enclosing,
    }
}

/// The functions and types at the top level, and those inside types.
pub fn definitions(text: &str, language: Language) -> Vec<Definition> {
    let window = Window::new(text, language, 0, 0, FAR);
    let mut found = Vec::new();
    // The indentation of the block being skipped, which is not a type's.
    let mut skipped = None;
    for head in window.statements(0) {
        let indent = window.lines[head].indent;
        if skipped.is_some_and(|skipped| indent > skipped) {
            continue;
        }
        let code = window.code(head);
        let defined = window.spec.defines(code);
        let holds_items =
            matches!(defined, Some((Defines::Type, _))) || code.starts_with("extern \"C\" {");
        skipped = (!holds_items).then_some(indent);
        if let Some((_, name)) = defined.filter(|(_, name)| !name.is_empty()) {
            let start = name.as_ptr().addr() - text.as_ptr().addr();
            found.push(Definition {
                name: start..start + name.len(),
                header: window.whole_lines(head, window.header_end(head)),
            });
        }
    }
    found
}

impl Window<'_> {
    fn whole_lines(&self, first: usize, last: usize) -> Range<usize> {
        let end = self.lines[last].span.end;
        self.lines[first].span.start..end + usize::from(self.text[end..].starts_with('\n'))
    }
}
