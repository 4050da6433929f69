//! Where the generate action writes an intent's code, and which old code that replaces.

use std::ops::Range;

use super::{
    comment::{Comment, Form, Intent},
    function::{Body, Function},
    language::{Language, Quirk, starts_with_any},
    site::Described,
    window::{Window, indentation},
};

/// The new code is `before`, a completion, then `after`, and it goes in place of `replace`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hole {
    pub intent: Intent,
    /// The old code, or an empty range. It never starts before the intent's end.
    pub replace: Range<usize>,
    pub before: String,
    pub after: String,
}

/// Statements that stand in for code not yet written.
const PLACEHOLDERS: &[&str] = &[
    "pass",
    "...",
    "todo!",
    "unimplemented!",
    "raise NotImplementedError",
    "throw new NotImplementedException",
    "throw new UnsupportedOperationException",
];

/// The hole of the intent that `offset` is in, or whose signature or code it is in.
///
/// `None` also where new code could only go in place of something that the intent may not
/// describe, such as a type, a prototype or imports.
pub fn hole(text: &str, language: Language, offset: usize) -> Option<Hole> {
    let window = Window::around(text, language, offset);
    let own = window
        .comment(window.row)
        .and_then(|comment| window.describe(comment));
    let header = || {
        let head = window.statement_at(window.lines[window.row].head?)?;
        window.documentation(&window.function(head)?)
    };
    let described = own.or_else(header).or_else(|| window.described())?;
    let Described {
        comment,
        intent,
        function,
    } = &described;
    let todo = intent.prose.first().is_some_and(|line| {
        starts_with_any(
            &text[line.clone()].to_uppercase(),
            &["TODO", "FIXME", "XXX", "@TODO"],
        )
    });
    let (replace, before, after) = match function {
        Some(function) if !todo || window.lines[function.head].span.start > comment.range.start => {
            let edit = window.body_hole(function, comment)?;
            // A TODO asks for more, and doesn't describe the code that is there.
            let old = text[edit.0.clone()].trim();
            (!todo || old.is_empty() || starts_with_any(old, PLACEHOLDERS)).then_some(edit)?
        }
        _ => window.step_hole(comment, todo)?,
    };
    Some(Hole {
        intent: described.intent,
        replace,
        before,
        after,
    })
}

type Edit = (Range<usize>, String, String);

impl Window<'_> {
    fn body_hole(&self, function: &Function, comment: &Comment) -> Option<Edit> {
        let head = function.head;
        let outer = indentation(self.line(head));
        let opener = self.row_of(function.signature.end);
        // The intent stays, and so does a docstring when the intent is the comment above.
        let kept = [
            Some(comment.clone()),
            self.documentation(function)
                .map(|described| described.comment),
        ];
        let kept = kept
            .into_iter()
            .flatten()
            .map(|comment| comment.last)
            .filter(|last| *last > opener)
            .max();
        let inside =
            |row: &usize| !self.is_blank(*row) && self.lines[*row].indent > self.lines[head].indent;
        let first = (opener + 1..self.lines.len())
            .find(|row| !self.is_blank(*row) && !self.spec.is_aside(self.code(*row)))
            .filter(inside);
        let inner = match first {
            Some(row) => indentation(self.line(row)).to_owned(),
            None => format!("{outer}{}", self.unit().unwrap_or(self.spec.indent)),
        };
        let header_alone = self.lines[opener].code.as_ref()?.end == function.signature.end;
        let start = match kept {
            Some(row) => self.lines[row].span.end,
            None if header_alone => self.lines[opener].span.end,
            None => function.signature.end,
        };
        let before = format!("\n{inner}");
        let closing = |closer: &str| format!("\n{outer}{closer}");
        // Where the body ends by indentation, comments that are indented like it are part of it.
        let next = self.after_block(head);
        let limit = next.or((!self.is_cut()).then_some(self.lines.len()));
        let indented_end = || {
            let code = self.code_above(limit?)?;
            let comments = (code + 1..limit?)
                .take_while(|row| inside(row) || self.is_blank(*row))
                .filter(inside);
            Some(
                self.lines[comments.last().unwrap_or(code)]
                    .span
                    .end
                    .max(start),
            )
        };
        match function.body {
            Body::None => None,
            // The body would open above its own comment, and so leave it outside.
            Body::Unopened(_) if comment.last > opener => None,
            Body::Unopened(opener) => {
                let after = if opener == ":" {
                    String::new()
                } else {
                    closing("}")
                };
                let at = function.signature.end;
                Some((at..at, format!("{opener}{before}"), after))
            }
            Body::Braces(open) => match self.closer(open).filter(|close| *close >= start) {
                Some(close)
                    if self.text[self.lines[self.row_of(close)].span.start..close]
                        .trim()
                        .is_empty() =>
                {
                    let above = self.lines[self.row_of(close)].span.start - 1;
                    Some((start..above.max(start), before, String::new()))
                }
                Some(close) => Some((start..close, before, closing(""))),
                None => Some((start..indented_end()?, before, closing("}"))),
            },
            Body::Indented => {
                // Ruby's `rescue` is part of the body.
                let last = self.statement_end(head);
                let ended = last > opener && self.resumes(head, last) && self.is_closer(last);
                match self.spec.end_words.first() {
                    Some(_) if ended => Some((
                        start..(self.lines[last].span.start - 1).max(start),
                        before,
                        String::new(),
                    )),
                    word => Some((
                        start..indented_end()?,
                        before,
                        word.map(|word| closing(word)).unwrap_or_default(),
                    )),
                }
            }
        }
    }

    fn step_hole(&self, comment: &Comment, todo: bool) -> Option<Edit> {
        let first = comment.last + 1;
        let indent = self.lines[comment.first].indent;
        let start = self.lines[comment.last].span.end;
        let before = format!("\n{}", indentation(self.line(comment.first)));
        let up_to = |row: usize| {
            Some((
                start..self.lines[row].span.end,
                before.clone(),
                String::new(),
            ))
        };
        let below = self.lines.get(first).filter(|line| {
            line.code.is_some() && line.indent >= indent && !self.resumes(first, first)
        });
        if below.is_none() {
            // A module's or a class's docstring describes what follows it, after a blank line too.
            let more = self
                .statements(first)
                .next()
                .is_some_and(|row| self.lines[row].indent >= indent);
            let summary = comment.form == Form::Docstring
                || self.text[comment.range.clone()].starts_with("//!");
            return up_to(comment.last).filter(|_| !(summary && more));
        }
        if starts_with_any(self.code(first), PLACEHOLDERS) && !self.code(first).starts_with("...")
            || self.code(first) == "..."
        {
            return up_to(self.header_end(first));
        }
        if todo {
            return up_to(comment.last);
        }
        let in_function = self.function_around(comment.first, indent).is_some();
        let in_type = self
            .parents(comment.first, indent)
            .next()
            .is_some_and(|parent| self.is_type(parent));
        let script = self.spec.has(Quirk::Script)
            && !self.is_documentation(comment)
            && !self.spec.is_import(self.code(first));
        if in_type || !in_function && !script {
            return None;
        }
        // Lines that end in commas are the members of a literal, and the comment is only the first one's.
        let (tail, last) = self
            .paragraph(comment)
            .filter(|_| !self.code(self.statement_end(first)).ends_with(','))?;
        if self.is_cut() && self.statements(last + 1).next().is_none() {
            return None;
        }
        // A `return` after a step hands back the work of every step.
        let returns = tail > first && starts_with_any(self.code(tail), &["return"]);
        up_to(if returns { tail - 1 } else { last })
    }
}
