//! What the file around the cursor demands of a completion, worked out once.

use super::indent::Style;
use crate::syntax::{
    function::MAX_DEPTH,
    language::{Quirk, Spec},
    scan::{Scanner, closer_of},
    site::{Basis, Level},
    window::{Block, Window, indentation, width},
};

/// How many of the lines below the cursor the model is kept from repeating.
const MAX_BELOW: usize = 8;

pub(super) struct Scope {
    pub spec: &'static Spec,
    /// As it reached the cursor's line.
    pub scanner: Scanner,
    /// The cursor's line before the cursor, and after it without trailing space.
    pub lead: String,
    pub rest: String,
    /// The cursor is in a string or a comment.
    pub in_text: bool,
    pub start: Start,
    pub reach: Reach,
    /// The depth of the statements to be written.
    pub level: Level,
    pub style: Style,
    /// The blocks and brackets around the cursor, innermost last.
    pub open: Vec<Open>,
    /// The next lines below the cursor, with their depth.
    pub below: Vec<(usize, String)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Start {
    /// Only indentation precedes the cursor.
    Fresh,
    /// The model carries on the cursor's line.
    Inline,
    /// The cursor ends a line comment: the rest of the model's line would be more comment.
    AfterComment,
    /// The cursor follows a closed comment or docstring: code goes on the next line.
    AfterQuotes,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    /// The rest of the line, with any brackets that it opens.
    Line,
    /// One statement, with its blocks.
    Statement,
    /// Statements up to a blank line or the next comment, or one definition.
    Paragraph,
    /// Up to the end of the block at this index of `open`.
    Block(usize),
}

pub(super) struct Open {
    pub closer: Closer,
    /// The indentation of the statement that opened it.
    pub indentation: String,
    /// Closing it is not the completion's business: the file does, or has more code in it.
    pub closed: bool,
    /// It holds statements rather than an expression.
    pub block: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Closer {
    Bracket(u8),
    Word(&'static str),
    Dedent,
}

impl Scope {
    pub fn new(window: &Window, has_intent: bool) -> Self {
        let (spec, row) = (window.spec, window.row);
        let (lead, rest) = window.halves();
        let rest = rest.trim_end();
        let scanner = window.scanner_at_offset();
        let described = window.described().filter(|_| has_intent);
        let ends_intent = described
            .as_ref()
            .is_some_and(|it| it.comment.last == row && !lead.trim().is_empty() && rest.is_empty());
        let start = match () {
            () if ends_intent && scanner.in_line_comment() => Start::AfterComment,
            () if ends_intent && scanner.in_code() => Start::AfterQuotes,
            () if lead.trim().is_empty() && scanner.in_code() => Start::Fresh,
            () => Start::Inline,
        };

        let mut level = window.level();
        let own = window.lines[row]
            .head
            .filter(|head| start == Start::Inline || *head < row && start == Start::Fresh);
        let mut parents: Vec<_> = window
            .parents(own.unwrap_or(row), level.indent)
            .take(MAX_DEPTH)
            .collect();
        parents.reverse();
        let mut open: Vec<_> = parents
            .iter()
            .filter_map(|head| block_of(window, *head))
            .collect();
        // The statement that the cursor is in the middle of.
        let unfinished = own.or_else(|| {
            window.lines[window.code_above(row)?]
                .head
                .filter(|head| window.block(*head).is_none())
        });
        let brackets = unfinished
            .map(|head| window.open_brackets(head))
            .unwrap_or_default();
        let hugged = lead.trim_end().ends_with('{')
            && rest.trim_start().starts_with('}')
            && !spec.has(Quirk::Docstrings);
        let opens = own.filter(|_| {
            start == Start::Inline
                && scanner.in_code()
                && (hugged || rest.is_empty() && window.lines[row].opens.is_some())
        });
        for &at in &brackets[brackets.len().saturating_sub(MAX_DEPTH)..] {
            open.push(bracket(window, at, unfinished.unwrap_or(row), false));
        }
        if let Some(head) = opens {
            match window.lines[row].opens {
                Some(Block::Indented) if !hugged => open.extend(block_of(window, head)),
                _ => open
                    .last_mut()
                    .into_iter()
                    .for_each(|brace| brace.block = true),
            }
            let sibling = window
                .statements(row + 1)
                .next()
                .map(|row| window.lines[row].indent)
                .filter(|indent| !hugged && *indent > level.indent);
            level = Level {
                indent: sibling.unwrap_or(level.indent + window.unit_width()),
                basis: if sibling.is_some() {
                    Basis::Known
                } else {
                    Basis::Opened
                },
            };
        } else if start == Start::Inline || !brackets.is_empty() {
            level.basis = Basis::Free;
        }

        let first_below = if start == Start::Fresh { row } else { row + 1 };
        let nothing_below = |head: usize| {
            let inner = window
                .statements(first_below)
                .take_while(|row| window.lines[*row].indent > window.lines[head].indent);
            hugged && Some(head) == opens || inner.into_iter().all(|row| window.is_closer(row))
        };
        let whole = described
            .as_ref()
            .and_then(|it| it.function.as_ref())
            .map(|function| function.head);
        let step = described.as_ref().is_some_and(|it| it.function.is_none());
        let function = parents
            .iter()
            .position(|head| Some(*head) == whole && nothing_below(*head));
        // A block with no code yet is written whole, unless a comment in it asks for one member.
        let empty = parents.last().filter(|head| {
            let first = window
                .statements(**head + 1)
                .find(|row| window.comment(*row).is_none());
            first.is_none_or(|first| first >= row)
                && nothing_below(**head)
                && !(step && window.is_type(**head))
        });
        let closes_only = spec.is_closer(rest.trim_start());
        let mid_line = !rest.is_empty()
            && !hugged
            && !(start == Start::Fresh && (closes_only || described.is_some()));
        let reach = if mid_line || start == Start::Inline && !scanner.in_code() {
            Reach::Line
        } else if let Some(index) = function {
            Reach::Block(index)
        } else if opens.is_some_and(nothing_below) && !open.is_empty() {
            Reach::Block(open.len() - 1)
        } else if start == Start::Inline && opens.is_none() && !step {
            Reach::Statement
        } else if empty.is_some() && opens.is_none() {
            Reach::Block(parents.len() - 1)
        } else {
            Reach::Paragraph
        };

        let below = (first_below..window.lines.len()).filter(|row| !window.is_blank(*row));
        // Beyond the block lie other functions, whose lines the new code may well share.
        let near = below.scan(true, |inside, row| {
            std::mem::replace(inside, window.lines[row].indent >= level.indent).then_some(row)
        });
        let mut below = Vec::new();
        for row in near.take(MAX_BELOW) {
            let code = window.code(row);
            let generic = code.is_empty() && !window.line(row).contains(char::is_alphanumeric)
                || spec.is_prefix(code) && !code.is_empty();
            if !generic && !window.is_closer(row) && !window.lines[row].inside {
                below.push((window.lines[row].indent, window.line(row).trim().to_owned()));
            }
            if window.lines[row].head == Some(row) && window.is_definition(row) {
                break;
            }
        }
        Self {
            spec,
            scanner: window.scanner.clone(),
            lead: lead.to_owned(),
            rest: rest.to_owned(),
            in_text: start == Start::Inline && !scanner.in_code(),
            start,
            reach,
            level,
            style: Style::of(window),
            open,
            below,
        }
    }
}

impl Open {
    pub fn indent(&self) -> usize {
        width(&self.indentation)
    }
}

/// Whether code below the cursor is in the block of `head`, or closes it.
fn goes_on(window: &Window, head: usize) -> bool {
    let from = window.row + usize::from(!window.halves().0.trim().is_empty());
    match window.statements(from).next() {
        Some(next) => {
            window.lines[next].indent > window.lines[head].indent || window.resumes(head, next)
        }
        None => window.is_cut(),
    }
}

fn bracket(window: &Window, at: usize, head: usize, block: bool) -> Open {
    let closed = window
        .closer(at)
        .is_some_and(|close| close >= window.offset);
    Open {
        closer: closer_of(window.text.as_bytes()[at]).map_or(Closer::Dedent, Closer::Bracket),
        indentation: indentation(window.line(head)).to_owned(),
        closed: closed || block && goes_on(window, head),
        block,
    }
}

fn block_of(window: &Window, head: usize) -> Option<Open> {
    if let Block::Braces(at) = window.block(head)? {
        return Some(bracket(window, at, head, true));
    }
    let header = window.code(window.header_end(head));
    let word = match window.spec.end_words {
        [] => None,
        [_, done, _] if header.ends_with("do") => Some(*done),
        [_, _, esac] if header.ends_with("in") => Some(*esac),
        // Lua's `until` needs a condition that only the model can write.
        _ if header == "repeat" => None,
        [word, ..] => Some(*word),
    };
    Some(Open {
        closer: word.map_or(Closer::Dedent, Closer::Word),
        indentation: indentation(window.line(head)).to_owned(),
        closed: goes_on(window, head),
        block: true,
    })
}
