//! Recognises a function from its header, and finds its body.

use std::ops::Range;

use super::{
    grammar,
    language::{Defines, Quirk, starts_with_any},
    scan::closer_of,
    window::{Block, Window},
};

pub(super) struct Function {
    /// The header's first line, after any decorators.
    pub head: usize,
    /// Up to and including the `{` or `:`.
    pub signature: Range<usize>,
    pub body: Body,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Body {
    /// After the `{` at this position.
    Braces(usize),
    /// After the signature, and closed by indentation or a word.
    Indented,
    /// The header is all there is so far: this is what would open the body.
    Unopened(&'static str),
    /// A prototype, or a function that is one expression.
    None,
}

/// First words of statements that parse as functions, or hold one, without defining it.
const IMPOSTORS: &[&str] = &[
    "if", "else", "for", "foreach", "while", "switch", "catch", "with", "using", "lock", "return",
    "go", "defer", "}",
];

impl Window<'_> {
    /// The first of the decorators above a statement, or the statement itself.
    pub fn prefix_start(&self, mut head: usize) -> usize {
        while let Some(above) = head
            .checked_sub(1)
            .and_then(|row| self.lines[row].head)
            .filter(|above| self.is_prefix(*above))
        {
            head = above;
        }
        head
    }

    pub fn is_prefix(&self, head: usize) -> bool {
        self.spec.is_prefix(self.code(head)) && self.block(head).is_none()
    }

    /// The statement that starts at `row`, past decorators and the comments among them.
    pub fn statement_at(&self, row: usize) -> Option<usize> {
        let mut rows = (row..self.lines.len()).take_while(|row| !self.is_blank(*row));
        rows.find(|row| self.lines[*row].head == Some(*row) && !self.is_prefix(*row))
    }

    /// The function that the statement at `head` defines.
    pub fn function(&self, head: usize) -> Option<Function> {
        let code = self.code(head);
        if starts_with_any(code, IMPOSTORS) {
            return None;
        }
        let last = self.header_end(head);
        let start = self.lines[head].code.as_ref()?.start;
        let end = self.lines[last].code.as_ref()?.end;
        let (outer, unclosed) = self.outer_brackets(start..end);
        let brace = outer
            .last()
            .copied()
            .filter(|at| self.text.as_bytes()[*at] == b'{');
        let named = || matches!(self.spec.defines(code), Some((Defines::Function, _)));
        let python = self.spec.has(Quirk::Docstrings);
        let (end, body) = match (self.lines[last].opens, brace) {
            // A callback is part of a call, and a comment above it describes the call.
            (Some(Block::Braces(open)), _) if brace != Some(open) => return None,
            (Some(Block::Indented), _) if unclosed => return None,
            (Some(Block::Braces(open)), _) => (open + 1, Body::Braces(open)),
            (Some(Block::Indented), _) => (end, Body::Indented),
            (None, Some(open))
                if !python && self.text[..end].trim_end_matches([';', ',']).ends_with('}') =>
            {
                (open + 1, Body::Braces(open))
            }
            _ if !named() => return None,
            _ if python && !unclosed => {
                let parameters = outer.iter().find(|at| self.text.as_bytes()[**at] == b'(');
                let after = self.closer(*parameters?)?.min(end);
                match self.text[after..end].find(':') {
                    Some(colon) => (after + colon + 1, Body::Indented),
                    None => (end, Body::Unopened(":")),
                }
            }
            _ => {
                // What follows the parameters may be a return type, but no expression and no `;`.
                let tail = outer
                    .first()
                    .and_then(|open| self.closer(*open))
                    .and_then(|close| self.text.get(close..end));
                let open_ended = tail.is_some_and(|tail| {
                    !tail.ends_with([';', ',']) && !tail.trim_end_matches("=>").contains('=')
                });
                let braces = self.spec.open_last.is_empty();
                (
                    end,
                    if open_ended && braces && !unclosed {
                        Body::Unopened(" {")
                    } else {
                        Body::None
                    },
                )
            }
        };
        let end_word = self.spec.end_words.first().unwrap_or(&"");
        let sample = match body {
            Body::Braces(_) if self.spec.has(Quirk::ShellWords) => "\n:\n}".to_owned(),
            Body::Braces(_) => "\n}".to_owned(),
            Body::Indented => format!("\n x()\n{end_word}"),
            Body::Unopened(_) | Body::None => String::new(),
        };
        // The return type may be on the line above.
        let typed = if self.spec.has(Quirk::BareFunctions) && !self.spec.has(Quirk::Script) {
            self.lines[self.prefix_start(head)].span.start
        } else {
            start
        };
        let function = match &self.spec.grammar {
            Some(grammar) if !sample.is_empty() => {
                let header = &self.text[typed..end];
                (!outer.is_empty() && header.contains(['(', '>']) || named())
                    && grammar::is_function(grammar, header, &sample)
            }
            _ => named(),
        };
        function.then_some(Function {
            head,
            signature: start..end,
            body,
        })
    }

    /// The opening brackets in `range` that no other encloses, and whether the last is left open.
    fn outer_brackets(&self, range: Range<usize>) -> (Vec<usize>, bool) {
        let mut depth = 0_usize;
        let mut outer = Vec::new();
        for &at in self.brackets_in(range) {
            if closer_of(self.text.as_bytes()[at]).is_none() {
                depth = depth.saturating_sub(1);
                continue;
            }
            if depth == 0 {
                outer.push(at);
            }
            depth += 1;
        }
        (outer, depth > 0)
    }

    pub fn brackets_in(&self, range: Range<usize>) -> &[usize] {
        let index = |offset: usize| self.brackets.partition_point(|at| *at < offset);
        &self.brackets[index(range.start)..index(range.end.max(range.start))]
    }

    /// The innermost function around a statement at `row` with this indentation.
    pub fn function_around(&self, row: usize, indent: usize) -> Option<Function> {
        self.parents(row, indent)
            .take(MAX_DEPTH)
            .find_map(|parent| self.function(parent))
    }

    /// Whether the statement at `head` looks like the definition of a function or a type.
    pub fn is_definition(&self, head: usize) -> bool {
        self.spec
            .is_definition(self.code(head), self.code(self.header_end(head)))
    }

    pub fn is_type(&self, head: usize) -> bool {
        matches!(self.spec.defines(self.code(head)), Some((Defines::Type, _)))
    }
}

/// How many enclosing blocks and brackets are looked at.
pub(super) const MAX_DEPTH: usize = 32;
