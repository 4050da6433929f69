//! What the file around the cursor demands of a completion, worked out once.

use super::indent::Style;
use crate::syntax::{
    function::MAX_DEPTH,
    language::{Quirk, Spec},
    scan::{Scanner, closer_of},
    site::{Basis, Described, Level},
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
        let (lead, rest) = window.halves();
        let rest = rest.trim_end();
        let scanner = window.scanner_at_offset();
        let described = window.described().filter(|_| has_intent);
        let blank = lead.trim().is_empty();
        let ends_intent = !blank
            && rest.is_empty()
            && described
                .as_ref()
                .is_some_and(|it| it.comment.last == window.row);
        let start = match () {
            () if ends_intent && scanner.in_line_comment() => Start::AfterComment,
            () if ends_intent && scanner.in_code() => Start::AfterQuotes,
            () if blank && scanner.in_code() => Start::Fresh,
            () => Start::Inline,
        };
        let in_text = start == Start::Inline && !scanner.in_code();
        let nesting = Nesting::new(window, start, in_text);
        // With an intent, a cursor before a line of code asks for lines above it.
        let inserts_lines = start == Start::Fresh
            && (described.is_some() || window.spec.is_closer(rest.trim_start()));
        let mid_line = !rest.is_empty() && !nesting.hugged && !inserts_lines;
        Self {
            spec: window.spec,
            scanner: window.scanner.clone(),
            lead: lead.to_owned(),
            rest: rest.to_owned(),
            in_text,
            start,
            reach: if mid_line || in_text {
                Reach::Line
            } else {
                nesting.reach(window, start, described.as_ref())
            },
            style: Style::of(window),
            below: lines_below(window, nesting.level.indent),
            level: nesting.level,
            open: nesting.open,
        }
    }
}

/// The blocks and brackets around the cursor.
struct Nesting {
    /// The headers of the blocks, outermost first, which are also the first entries of `open`.
    parents: Vec<usize>,
    open: Vec<Open>,
    level: Level,
    /// The header that ends at the cursor, whose block is the last of `open`.
    opener: Option<usize>,
    /// The cursor is between `{` and `}` on one line.
    hugged: bool,
}

impl Nesting {
    fn new(window: &Window, start: Start, in_text: bool) -> Self {
        let (row, line) = (window.row, &window.lines[window.row]);
        let (lead, rest) = window.halves();
        let mut level = window.level();
        let own = line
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

        let blocks = open.len();
        let above = || {
            window.lines[window.code_above(row)?]
                .head
                .filter(|head| window.block(*head).is_none())
        };
        if let Some(head) = own.or_else(above) {
            let brackets = window.open_brackets(head);
            let innermost = &brackets[brackets.len().saturating_sub(MAX_DEPTH)..];
            // A bracket that a half-written line above never closes holds only what is indented into it.
            let holds = |open: &Open| {
                own.is_some()
                    || open.closed
                    || width(lead) > open.indent()
                    || window.lines[row - 1].head == Some(head)
            };
            open.extend(
                innermost
                    .iter()
                    .map(|at| bracket(window, *at, head, false))
                    .filter(holds),
            );
        }
        if start == Start::Inline || open.len() > blocks {
            level.basis = Basis::Free;
        }

        let hugged = lead.trim_end().ends_with('{')
            && rest.trim_start().starts_with('}')
            && !window.spec.has(Quirk::Docstrings);
        let opens = hugged || rest.trim().is_empty() && line.opens.is_some();
        let opener = own.filter(|_| opens && start == Start::Inline && !in_text);
        if let Some(head) = opener {
            if line.opens == Some(Block::Indented) && !hugged {
                open.extend(block_of(window, head));
            } else if let Some(brace) = open.last_mut() {
                brace.block = true;
            }
            let next = window
                .statements(row + 1)
                .next()
                .map(|row| window.lines[row].indent);
            level = match next.filter(|indent| !hugged && *indent > level.indent) {
                Some(indent) => Level {
                    indent,
                    basis: Basis::Known,
                },
                None => Level {
                    indent: level.indent + window.unit_width(),
                    basis: Basis::Opened,
                },
            };
        }
        Self {
            parents,
            open,
            level,
            opener,
            hugged,
        }
    }

    /// How much to write when the rest of the line is not in the way.
    fn reach(&self, window: &Window, start: Start, described: Option<&Described>) -> Reach {
        let nothing_below = |head: usize| !window.has_more(head, first_below(window));
        let function = described
            .and_then(|it| it.function.as_ref())
            .map(|function| function.head);
        let step = described.is_some() && function.is_none();
        if let Some(index) = self
            .parents
            .iter()
            .position(|head| Some(*head) == function && nothing_below(*head))
        {
            return Reach::Block(index);
        }
        if let Some(head) = self.opener {
            let empty = self.hugged || nothing_below(head);
            return self
                .open
                .len()
                .checked_sub(1)
                .filter(|_| empty)
                .map_or(Reach::Paragraph, Reach::Block);
        }
        if start == Start::Inline && !step {
            return Reach::Statement;
        }
        // A block with no code yet is written whole, unless a comment in it asks for one part.
        let empty = !step
            && self.parents.last().is_some_and(|&head| {
                let first = window
                    .statements(head + 1)
                    .find(|row| window.comment(*row).is_none());
                first.is_none_or(|first| first >= window.row) && nothing_below(head)
            });
        if empty {
            Reach::Block(self.parents.len() - 1)
        } else {
            Reach::Paragraph
        }
    }
}

/// The first line that is wholly after the cursor.
fn first_below(window: &Window) -> usize {
    window.row + usize::from(!window.halves().0.trim().is_empty())
}

/// The next lines at this depth and the first one above it, as far as the next definition. Further
/// on lie other functions, whose lines the new code may well share.
fn lines_below(window: &Window, level: usize) -> Vec<(usize, String)> {
    let mut below = Vec::new();
    for row in (first_below(window)..window.lines.len())
        .filter(|row| !window.is_blank(*row))
        .take(MAX_BELOW)
    {
        let (line, text) = (&window.lines[row], window.line(row).trim());
        let starts = line.head == Some(row);
        // Any definition may start with the same decorator or `/**`.
        let generic = !text.contains(char::is_alphanumeric) || starts && window.is_prefix(row);
        if !generic && !window.is_closer(row) && !line.inside {
            below.push((line.indent, text.to_owned()));
        }
        if line.indent < level || starts && window.is_definition(row) {
            break;
        }
    }
    below
}

impl Open {
    pub fn indent(&self) -> usize {
        width(&self.indentation)
    }
}

/// Whether code below the cursor is in the block of `head`, or closes it.
fn goes_on(window: &Window, head: usize) -> bool {
    match window.statements(first_below(window)).next() {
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
