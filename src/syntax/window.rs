//! The lines around an offset, grouped into statements and blocks.
//!
//! Structure comes from indentation first and brackets second, so that a bracket left open spoils
//! only its own statement.

use std::ops::Range;

use super::{
    language::{CLAUSES, Language, Quirk, Spec, starts_with_any},
    scan::{Scanner, closer_of, track},
};

/// How many bytes are read on each side of the offset.
pub(super) const REACH: usize = 32 * 1024;
/// The width of a tab. Only the order of widths matters, and GNU style mixes tabs of 8 with spaces.
pub(super) const TAB: usize = 8;

pub(super) struct Window<'a> {
    pub text: &'a str,
    pub spec: &'static Spec,
    pub lines: Vec<Line>,
    /// The position of each bracket in code.
    pub brackets: Vec<usize>,
    /// The offset, moved onto a character boundary in the text.
    pub offset: usize,
    /// The offset's line, and the scanner as it reached that line.
    pub row: usize,
    pub scanner: Scanner,
}

pub(super) struct Line {
    /// Without the newline.
    pub span: Range<usize>,
    pub indent: usize,
    pub code: Option<Range<usize>>,
    /// Where its first comment starts.
    pub comment: Option<usize>,
    /// It starts inside a string or a block comment.
    pub inside: bool,
    /// The first line of its statement, up to the block that the statement opens. `None` for
    /// comments, blank lines, labels and preprocessor lines.
    pub head: Option<usize>,
    /// The block that starts after it.
    pub opens: Option<Block>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Block {
    /// With the position of its `{`.
    Braces(usize),
    Indented,
}

pub(super) fn indentation(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

pub(super) fn width(indentation: &str) -> usize {
    (indentation.bytes()).fold(0, |width, byte| {
        if byte == b'\t' {
            (width / TAB + 1) * TAB
        } else {
            width + 1
        }
    })
}

/// Whether a line that ends like this needs another to finish its statement.
pub(super) fn runs_on(code: &str) -> bool {
    code.ends_with([',', '\\', '(', '[', '=', '+', '&', '|', '.'])
        && !code.ends_with("++")
        && !code.ends_with("...")
}

/// Whether a `{` after this text starts an object, a pattern or a type, rather than a block.
fn is_literal(before: &str) -> bool {
    let before = before.trim_end();
    before.ends_with(['(', '[', ',', '=', ':', '<', '&']) && !before.ends_with("&&")
}

/// Where to start scanning: the file's start if it is in reach, else the header of a definition,
/// which is hardly ever inside a string or a comment.
fn restart(text: &str, spec: &Spec, offset: usize, reach: usize) -> usize {
    let Some(earliest) = offset.checked_sub(reach) else {
        return 0;
    };
    let earliest = text.ceil_char_boundary(earliest);
    let candidates = &text[earliest..text.ceil_char_boundary(offset - reach / 2)];
    let mut starts = candidates.match_indices('\n').map(|(at, _)| at + 1);
    let first = starts.clone().next().unwrap_or(0);
    let header = starts.find(|start| {
        let line = candidates[*start..].lines().next().unwrap_or("").trim();
        let opens = line.ends_with('{') || spec.opens_block(line, line);
        opens && line.starts_with(char::is_alphabetic) && spec.defines(line).is_some()
    });
    earliest + header.unwrap_or(first)
}

impl<'a> Window<'a> {
    pub fn around(text: &'a str, language: Language, offset: usize) -> Self {
        Self::new(text, language, offset, REACH, REACH)
    }

    pub fn new(
        text: &'a str,
        language: Language,
        offset: usize,
        back: usize,
        ahead: usize,
    ) -> Self {
        let spec = language.0;
        let offset = text.floor_char_boundary(offset);
        let mut start = restart(text, spec, offset, back);
        let end = text.floor_char_boundary(offset + ahead);
        let mut scanner = Scanner::new(spec);
        let mut window = Self {
            text,
            spec,
            lines: Vec::new(),
            brackets: Vec::new(),
            offset,
            row: 0,
            scanner: scanner.clone(),
        };
        // The brackets that the current statement has left open.
        let mut open = Vec::new();
        let mut previous = None;
        for line in text[start..end].split('\n') {
            let row = window.lines.len();
            if (start..=start + line.len()).contains(&offset) {
                (window.row, window.scanner) = (row, scanner.clone());
            }
            let (inside, in_string) = (
                !scanner.in_code(),
                !scanner.in_code() && !scanner.in_comment(),
            );
            let first_bracket = window.brackets.len();
            let in_comment = scanner.in_comment();
            let parts = scanner.scan(line, |at, _| window.brackets.push(start + at));
            scanner.end_line(line);
            window.lines.push(Line {
                span: start..start + line.len(),
                indent: width(indentation(line)),
                code: parts.code.map(|code| start + code.start..start + code.end),
                comment: parts
                    .comment
                    .or(in_comment.then_some(0))
                    .map(|at| start + at),
                inside,
                head: None,
                opens: None,
            });
            start += line.len() + 1;

            let code = window.code(row);
            let in_macro = row > 0
                && window.lines[row - 1].head.is_none()
                && window.code(row - 1).ends_with('\\');
            if !in_string && (code.is_empty() || in_macro || spec.is_aside(code)) {
                continue;
            }
            let head = previous
                .filter(|previous| in_string || window.continues(*previous, row, &open))
                .and_then(|previous: usize| window.lines[previous].head)
                .unwrap_or(row);
            if head == row {
                open.clear();
            }
            for &at in &window.brackets[first_bracket..] {
                track(&mut open, text.as_bytes(), at);
            }
            window.lines[row].head = Some(head);
            window.lines[row].opens = window
                .block_after(head, row, &open)
                .filter(|_| scanner.in_code() || scanner.in_comment());
            previous = Some(row);
        }
        window
    }

    /// Whether `row` carries on the statement that line `previous` is in.
    fn continues(&self, previous: usize, row: usize, open: &[usize]) -> bool {
        let (Some(head), None) = (self.lines[previous].head, self.lines[previous].opens) else {
            return false;
        };
        let (above, code) = (self.code(previous), self.code(row));
        let python = self.spec.has(Quirk::Docstrings);
        let depth = self.lines[row].indent.cmp(&self.lines[head].indent);
        match open.last().map(|at| self.text.as_bytes()[*at]) {
            Some(_) if code.starts_with([')', ']', '}']) => return depth.is_ge() || python,
            Some(_) if python && runs_on(above) => return self.spec.defines(code).is_none(),
            // A method in an object literal is a statement of its own.
            Some(b'{')
                if !python
                    && (code.ends_with('{') && !is_literal(&code[..code.len() - 1])
                        || self.spec.opens_block(code, code)) =>
            {
                return false;
            }
            Some(_) => {}
            None if above.ends_with('\\') => return true,
            // Ruby's methods are often indented below `private`.
            None if above.ends_with([';', '}'])
                || matches!(above, "private" | "protected" | "public") =>
            {
                return false;
            }
            None => {}
        }
        let joins = starts_with_any(code, &["{", ">", "where", "then"])
            && (!above.ends_with(',') || head != previous);
        depth.is_gt() || depth.is_eq() && joins
    }

    fn block_after(&self, head: usize, row: usize, open: &[usize]) -> Option<Block> {
        let first = match open.last() {
            Some(_) if self.spec.has(Quirk::Docstrings) => return None,
            Some(&at) if self.text.as_bytes()[at] == b'{' => {
                let before = &self.text[self.lines[head].span.start..at];
                // In a `where` clause, a comma comes before the block.
                let bound = open.len() == 1 && before.trim_end().ends_with(',');
                let literal = is_literal(before)
                    && !bound
                    && self.spec.grammar.is_some()
                    && !starts_with_any(self.code(head), &["case", "default"]);
                return (!literal).then_some(Block::Braces(at));
            }
            // In an unfinished parameter list, only the last token can open a block.
            Some(_) => "",
            None => self.code(head),
        };
        self.spec
            .opens_block(first, self.code(row))
            .then_some(Block::Indented)
    }

    /// A line's code, without indentation or trailing comment.
    pub fn code(&self, row: usize) -> &'a str {
        self.lines[row]
            .code
            .clone()
            .map_or("", |code| &self.text[code])
    }

    pub fn line(&self, row: usize) -> &'a str {
        &self.text[self.lines[row].span.clone()]
    }

    /// The offset's line, before and after the offset.
    pub fn halves(&self) -> (&'a str, &'a str) {
        self.line(self.row)
            .split_at(self.offset - self.lines[self.row].span.start)
    }

    pub fn is_blank(&self, row: usize) -> bool {
        !self.lines[row].inside && self.line(row).trim().is_empty()
    }

    pub fn row_of(&self, offset: usize) -> usize {
        self.lines
            .partition_point(|line| line.span.start <= offset)
            .saturating_sub(1)
    }

    /// Whether the file goes on below the window.
    pub fn is_cut(&self) -> bool {
        self.lines
            .last()
            .is_some_and(|line| line.span.end < self.text.len())
    }

    /// The first lines of the statements that start at `row` or below.
    pub fn statements(&self, row: usize) -> impl Iterator<Item = usize> + Clone {
        (row..self.lines.len()).filter(|row| self.lines[*row].head == Some(*row))
    }

    /// The last line above `row` that is part of a statement.
    pub fn code_above(&self, row: usize) -> Option<usize> {
        (0..row).rfind(|row| self.lines[*row].head.is_some())
    }

    /// A statement's last line, before any block that it opens.
    pub fn header_end(&self, head: usize) -> usize {
        let next = self.statements(head + 1).next().unwrap_or(self.lines.len());
        self.code_above(next).unwrap_or(head)
    }

    pub fn block(&self, head: usize) -> Option<Block> {
        self.lines[self.header_end(head)].opens
    }

    /// The statements whose blocks hold a statement at `row` with this indentation, innermost first.
    pub fn parents(&self, row: usize, mut indent: usize) -> impl Iterator<Item = usize> {
        (0..row).rev().filter(move |&above| {
            let line = &self.lines[above];
            let outer = line.head == Some(above) && line.indent < indent;
            if outer {
                indent = line.indent;
            }
            outer && self.block(above).is_some()
        })
    }

    /// Whether a line starts by closing a block.
    pub fn is_closer(&self, row: usize) -> bool {
        self.spec.is_closer(self.code(row))
    }

    /// The first statement after `head` that is not inside its block.
    pub fn after_block(&self, head: usize) -> Option<usize> {
        self.statements(head + 1)
            .find(|row| self.lines[*row].indent <= self.lines[head].indent)
    }

    /// Whether the block of `head` has a statement or a comment at `row` or below. Closers aside.
    pub fn has_more(&self, head: usize, row: usize) -> bool {
        let is_inside = |row: usize| self.lines[row].indent > self.lines[head].indent;
        let starts = |row: usize| self.lines[row].head == Some(row);
        let is_comment =
            |row: usize| self.lines[row].comment.is_some() && self.code(row).is_empty();
        (row..self.lines.len())
            .take_while(|row| is_inside(*row) || !starts(*row))
            .any(|row| is_inside(row) && (is_comment(row) || starts(row) && !self.is_closer(row)))
    }

    /// Whether the statement at `row` closes the block of `head`, or adds a clause to it.
    pub fn resumes(&self, head: usize, row: usize) -> bool {
        self.lines[row].indent == self.lines[head].indent
            && (self.is_closer(row) || starts_with_any(self.code(row), CLAUSES))
    }

    /// The last line of a statement with its blocks and clauses.
    pub fn statement_end(&self, head: usize) -> usize {
        let indent = self.lines[head].indent;
        let next = (self.statements(head + 1))
            .find(|row| self.lines[*row].indent <= indent && !self.resumes(head, *row));
        self.code_above(next.unwrap_or(self.lines.len()))
            .unwrap_or(head)
    }

    /// Where the bracket at `open` is closed, if it is. Counting alone would hand an unclosed
    /// bracket the closer of the block around it.
    pub fn closer(&self, open: usize) -> Option<usize> {
        let bytes = self.text.as_bytes();
        let close = closer_of(bytes[open])?;
        let mut depth = 0;
        let counted = self.brackets[self.brackets.partition_point(|at| *at < open)..]
            .iter()
            .copied()
            .find(|at| {
                depth += i32::from(bytes[*at] == bytes[open]) - i32::from(bytes[*at] == close);
                depth == 0
            });
        let row = self.row_of(open);
        let head = self.lines[row].head.unwrap_or(row);
        let indent = self.lines[head].indent;
        let mut outside = self
            .statements(row + 1)
            .filter(|row| self.lines[*row].indent <= indent);
        let Some(boundary) = outside.clone().next() else {
            return counted;
        };
        let start = self.lines[boundary].code.as_ref()?.start;
        if counted.is_some_and(|at| at < start) {
            return counted;
        }
        if bytes[start] == close && self.lines[boundary].indent == indent {
            return Some(start);
        }
        // Something in the block is indented too little, or the closer ends another block's last line.
        let last = self.row_of(counted?);
        let stray = outside.find(|row| {
            *row >= last
                || self.spec.defines(self.code(*row)).is_some() && self.block(*row).is_some()
        });
        counted.filter(|_| stray == Some(last) && self.lines[last].indent == indent)
    }

    /// One level of the file's indentation: the commonest among the blocks nearest the offset.
    pub fn unit(&self) -> Option<&'a str> {
        const VOTES: usize = 15;
        let (above, below) = ((0..=self.row).rev(), self.row + 1..self.lines.len());
        let steps = above.chain(below).filter_map(|row| {
            let head = self.lines[row].opens.and(self.lines[row].head)?;
            let inner = (row + 1..self.lines.len()).find(|row| !self.is_blank(*row))?;
            let step = indentation(self.line(inner)).strip_prefix(indentation(self.line(head)))?;
            match step.as_bytes().first()? {
                b'\t' => Some("\t"),
                _ => (step.len() > 1 && !self.spec.is_aside(self.code(inner))).then_some(step),
            }
        });
        let steps: Vec<_> = steps.take(VOTES).collect();
        steps
            .iter()
            .rev()
            .copied()
            .max_by_key(|step| steps.iter().filter(|other| *other == step).count())
    }
}
