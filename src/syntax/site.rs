//! Which intent describes the code at a cursor.

use super::{
    comment::{Comment, Form, Intent},
    function::{Function, MAX_DEPTH},
    language::Language,
    scan::{Scanner, track},
    window::{TAB, Window, width},
};

/// What a cursor is in the middle of.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Site {
    /// The intent that describes the code at the cursor, or that the cursor is in.
    pub intent: Option<Intent>,
    /// What the user types next goes into a comment or a docstring.
    pub typing_comment: bool,
}

pub fn site(text: &str, language: Language, cursor: usize) -> Site {
    let window = Window::around(text, language, cursor);
    let scanner = window.scanner_at_offset();
    Site {
        intent: window.described().map(|described| described.intent),
        typing_comment: scanner.in_comment()
            || !scanner.in_code() && window.comment(window.row).is_some(),
    }
}

/// An intent, and the function that it describes the whole of, if it does.
pub(super) struct Described {
    pub comment: Comment,
    pub intent: Intent,
    pub function: Option<Function>,
}

/// How deep code written at the offset stands.
pub(super) struct Level {
    pub indent: usize,
    pub basis: Basis,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Basis {
    /// A comment or a statement of the same block shows it.
    Known,
    /// It is the first line of a block: any depth beyond the header's would do.
    Opened,
    /// In a language of indentation, the line may as well close blocks.
    Free,
}

/// How many blank lines may stand between a comment and a cursor that it still describes.
const MAX_GAP: usize = 2;

impl Window<'_> {
    pub fn scanner_at_offset(&self) -> Scanner {
        let mut scanner = self.scanner.clone();
        scanner.scan(self.halves().0, |_, _| {});
        scanner
    }

    /// The width of one level. A tab on the offset's line outweighs the rest of the file.
    pub fn unit_width(&self) -> usize {
        if self.halves().0.starts_with('\t') {
            return TAB;
        }
        width(self.unit().unwrap_or(self.spec.indent))
    }

    pub fn level(&self) -> Level {
        let known = |row: usize| Level {
            indent: self.lines[row].indent,
            basis: Basis::Known,
        };
        let (lead, rest) = self.halves();
        if !lead.trim().is_empty() || self.lines[self.row].inside {
            let comment = self.comment(self.row).map(|comment| comment.first);
            return known(comment.or(self.lines[self.row].head).unwrap_or(self.row));
        }
        let typed = width(lead);
        let Some(above) = (0..self.row).rfind(|row| !self.is_blank(*row)) else {
            return Level {
                indent: typed,
                basis: Basis::Known,
            };
        };
        let line = &self.lines[above];
        let adjacent = above + 1 == self.row;
        if let Some(comment) = self.comment(above) {
            // Blank lines below a docstring, a function at the margin is a new one.
            let left = !adjacent
                && typed < self.lines[comment.first].indent
                && (above + MAX_GAP < self.row || !rest.is_empty());
            if !left {
                return known(comment.first);
            }
        }
        let head = line.head.unwrap_or(above);
        let outer = self.lines[head].indent;
        let label = line.head.is_none() && self.code(above).ends_with(':');
        if line.opens.is_some() || label {
            let sibling = self
                .statements(self.row)
                .next()
                .filter(|row| self.lines[*row].indent > outer);
            let indent = if typed > outer && lead.starts_with(' ') {
                typed
            } else {
                outer + self.unit_width()
            };
            return sibling.map_or(
                Level {
                    indent,
                    basis: Basis::Opened,
                },
                known,
            );
        }
        let by_indentation = !self.spec.open_last.is_empty() && self.spec.end_words.is_empty();
        if by_indentation || line.head.is_none() {
            let indent = if typed == 0 && adjacent {
                outer
            } else {
                typed.min(outer)
            };
            return Level {
                indent,
                basis: Basis::Free,
            };
        }
        let unfinished = !self.open_brackets(head).is_empty()
            || typed > outer && !self.code(above).ends_with([';', '}']);
        Level {
            indent: outer,
            basis: if unfinished {
                Basis::Free
            } else {
                Basis::Known
            },
        }
    }

    /// The intent that the offset is in, else the nearest one above whose reach includes it.
    pub fn described(&self) -> Option<Described> {
        if let Some(comment) = self
            .comment(self.row)
            .filter(|comment| comment.range.start < self.offset)
        {
            return self.describe(comment);
        }
        let mut level = self.level().indent;
        let mut row = self.lines[self.row].head.unwrap_or(self.row);
        let closes = self.is_closer(row) && row == self.row && !self.halves().0.trim().is_empty();
        // A step comment reaches to the end of its paragraph.
        let (mut in_paragraph, mut in_statement, mut seen_code, mut gap) = (true, closes, false, 0);
        let mut looks = 0;
        while row > 0 && looks < MAX_DEPTH {
            row -= 1;
            if self.is_blank(row) {
                gap += usize::from(!in_statement);
                in_paragraph &= in_statement || !seen_code && gap <= MAX_GAP;
            } else if let Some(comment) = self.comment(row) {
                row = comment.first;
                if in_paragraph && !in_statement && self.lines[row].indent == level {
                    looks += 1;
                    if let Some(described) = self.describe(comment) {
                        return Some(described);
                    }
                }
            } else if let Some(head) = self.lines[row].head {
                row = head;
                let indent = self.lines[head].indent;
                if indent >= level {
                    let closed = closes && !seen_code;
                    in_statement = indent > level || self.resumes(head, head);
                    in_paragraph &=
                        gap == 0 && (in_statement || closed || !self.is_definition(head));
                    seen_code |= !in_statement;
                    continue;
                }
                looks += 1;
                let function = self.function(head);
                if let Some(described) = function
                    .as_ref()
                    .and_then(|function| self.documentation(function))
                {
                    return Some(described)
                        .filter(|described| described.intent.range.start < self.offset);
                }
                if !in_paragraph && self.is_type(head) {
                    return None;
                }
                (in_paragraph, in_statement, seen_code, gap) =
                    (function.is_none(), self.resumes(head, head), true, 0);
                level = indent;
            }
        }
        None
    }

    pub fn describe(&self, comment: Comment) -> Option<Described> {
        let intent = self.intent(&comment)?;
        let function = self.subject(&comment).or_else(|| {
            // A comment that opens a function with no other, and no other step, describes all of it.
            let function = self.function(self.lines[self.code_above(comment.first)?].head?)?;
            let inside = self.lines[function.head].indent < self.lines[comment.first].indent;
            let only = self
                .paragraph(&comment)
                .map_or(comment.last, |(_, last)| last);
            let whole = !self.has_more(function.head, only + 1);
            let empty = only == comment.last;
            (inside && whole && (empty || self.comment_above(function.head).is_none()))
                .then_some(function)
        });
        Some(Described {
            comment,
            intent,
            function,
        })
    }

    /// A function's docstring, else the comment above it.
    pub fn documentation(&self, function: &Function) -> Option<Described> {
        let inner = |row: &usize| self.lines[*row].indent > self.lines[function.head].indent;
        // A docstring may follow an import.
        let first = self
            .statements(function.head + 1)
            .take_while(inner)
            .find(|row| !self.spec.is_import(self.code(*row)));
        let docstring = first
            .and_then(|row| self.comment(row))
            .filter(|comment| comment.form == Form::Docstring);
        docstring
            .and_then(|comment| self.describe(comment))
            .or_else(|| self.comment_above(function.head))
    }

    /// The intent above a statement, past its decorators and any directives. Documentation wins
    /// over a remark below it.
    fn comment_above(&self, head: usize) -> Option<Described> {
        let mut row = head;
        let mut found = None;
        for _ in 0..MAX_DEPTH {
            row = self.prefix_start(row);
            let above = row.checked_sub(1).and_then(|above| self.comment(above));
            let Some(comment) = above
                .filter(|comment| comment.form != Form::Docstring && self.aligned(comment, head))
            else {
                break;
            };
            row = comment.first;
            if found.is_none() || self.is_documentation(&comment) {
                found = self.describe(comment).or(found);
            }
        }
        found.or_else(|| {
            let import = |row: usize| {
                self.spec
                    .is_import(self.code(self.lines[row].head.unwrap_or(row)))
            };
            let above = (0..row).rfind(|row| !self.is_blank(*row) && !import(*row))?;
            let comment = self.comment(above).filter(|comment| {
                self.subject(comment)
                    .is_some_and(|function| function.head == head)
            })?;
            self.describe(comment)
        })
    }

    pub fn is_documentation(&self, comment: &Comment) -> bool {
        let text = &self.text[comment.range.clone()];
        comment.form == Form::Docstring
            || ["///", "//!", "/**", "/*!", "---"]
                .iter()
                .any(|marker| text.starts_with(marker))
    }

    /// The first line of the last statement directly below a comment, and that statement's last
    /// line. A blank line, a comment or a definition ends the paragraph.
    pub fn paragraph(&self, comment: &Comment) -> Option<(usize, usize)> {
        let indent = self.lines[comment.first].indent;
        let mut found = None;
        let mut row = comment.last + 1;
        while self
            .lines
            .get(row)
            .is_some_and(|line| line.head == Some(row) && line.indent == indent)
            && !self.resumes(row, row)
            && !self.is_definition(row)
            && !self.is_prefix(row)
            && self.comment(row).is_none()
        {
            let last = self.statement_end(row);
            found = Some((row, last));
            row = last + 1;
        }
        found
    }

    /// The brackets opened from line `head` on that are still open at the offset.
    pub fn open_brackets(&self, head: usize) -> Vec<usize> {
        let mut open = Vec::new();
        for &at in self.brackets_in(self.lines[head].span.start..self.offset) {
            track(&mut open, self.text.as_bytes(), at);
        }
        open
    }
}
