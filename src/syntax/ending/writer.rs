//! Reads a model's output a line at a time, and keeps what belongs in the scope.
//!
//! The last line may be unfinished. Nothing is written for it until no continuation could change
//! the verdict, which is why the text only grows.

use std::ops::ControlFlow::{self, Break, Continue};

use super::{
    bounds::{Bounds, Verdict},
    chat,
    indent::Margins,
    overlap::{Overlap, overlap},
    scope::{Reach, Scope, Start},
};
use crate::syntax::{
    scan::Scanner,
    site::Basis,
    window::{indentation, width},
};

/// More blank lines in a row than any style has mean that the model has nothing left to say.
const MAX_BLANKS: usize = 3;

pub(super) struct Writer<'a> {
    scope: &'a Scope,
    scanner: Scanner,
    bounds: Bounds<'a>,
    margins: Margins<'a>,
    text: String,
    /// White space that is written only if more code follows.
    space: String,
    /// The next line is the cursor's own.
    first: bool,
    blanks: usize,
    fenced: bool,
    /// The last line written ends in a comment, which would swallow a closer.
    ends_in_comment: bool,
}

impl<'a> Writer<'a> {
    pub fn new(scope: &'a Scope) -> Self {
        let on_code = matches!(scope.start, Start::Fresh | Start::Inline);
        Self {
            scope,
            scanner: if on_code {
                scope.scanner.clone()
            } else {
                Scanner::new(scope.spec)
            },
            bounds: Bounds::new(scope),
            margins: Margins::new(scope),
            text: String::new(),
            space: String::new(),
            first: true,
            blanks: 0,
            fenced: false,
            ends_in_comment: false,
        }
    }

    /// Takes the next line, and breaks where the scope ends. Only the last may not be `whole`.
    pub fn line(&mut self, line: &str, whole: bool) -> ControlFlow<()> {
        let first = std::mem::take(&mut self.first);
        match self.scope.start {
            Start::Inline if first => self.rest_of_line(line, whole),
            Start::AfterComment if first => Continue(()),
            _ if self.scanner.in_code() => self.new_line(line, whole, first),
            _ => {
                self.space.push('\n');
                self.code("", line, whole)
            }
        }
    }

    fn rest_of_line(&mut self, line: &str, whole: bool) -> ControlFlow<()> {
        let scope = self.scope;
        match chat::is_fence(line.trim_start(), whole) {
            Some(true) if !scope.in_text => (self.first, self.fenced) = (true, true),
            None if !scope.in_text => {}
            _ => {
                if let Some(line) = chat::without_echo(&scope.lead, line, whole) {
                    return self.code(&scope.lead, line, whole);
                }
            }
        }
        Continue(())
    }

    fn new_line(&mut self, line: &str, whole: bool, first: bool) -> ControlFlow<()> {
        let (scope, content) = (self.scope, line.trim_start());
        if content.is_empty() {
            self.blanks += usize::from(whole);
            return if self.blanks > MAX_BLANKS {
                Break(())
            } else {
                Continue(())
            };
        }
        match self.is_chat(line, whole) {
            None => return Continue(()),
            Some(true) if self.text.is_empty() && !self.fenced => {
                (self.fenced, self.blanks) = (content.starts_with("```"), 0);
                return Continue(());
            }
            Some(true) => return Break(()),
            Some(false) => {}
        }
        let (depth, margin) = self
            .margins
            .place(line, first, self.fenced, &mut self.bounds);
        match self
            .bounds
            .judge(depth, &margin, content, whole, self.blanks > 0)
        {
            Verdict::Keep => {}
            Verdict::Wait => return Continue(()),
            Verdict::Stop => return Break(()),
        }
        let margin = self.bounds.closer_margin(content).unwrap_or(&margin);
        let blanks = std::mem::take(&mut self.blanks);
        self.space = if !self.text.is_empty()
            || scope.start == Start::Inline && scope.level.basis == Basis::Free
        {
            "\n".repeat(blanks + 1) + margin
        } else if scope.start != Start::Fresh {
            format!("\n{margin}")
        } else if let Some(missing) = margin.strip_prefix(&scope.lead) {
            missing.to_owned()
        } else {
            scope
                .style
                .render(width(margin).saturating_sub(width(&scope.lead)))
        };
        self.code("", content, whole)
    }

    /// Whether a line is a fence, or a sentence where a statement should be.
    fn is_chat(&self, line: &str, whole: bool) -> Option<bool> {
        let (spec, content) = (self.scope.spec, line.trim_start());
        if spec.ids[0] == "markdown" {
            return Some(false);
        }
        // Deeper than a statement, a sentence may be the text of JSX.
        let statement = spec.grammar.is_some()
            && self.bounds.between_statements()
            && width(indentation(line)) <= self.bounds.level;
        match chat::is_fence(content, whole) {
            Some(false) if statement => chat::is_prose(content, whole),
            fence => fence,
        }
    }

    /// Writes `line`, which follows `lead` on its line, up to whatever the file already has.
    fn code(&mut self, lead: &str, line: &str, whole: bool) -> ControlFlow<()> {
        let joined = format!("{lead}{line}");
        let before =
            (self.scope.reach == Reach::Line).then(|| (self.scanner.clone(), self.bounds.depth()));
        let mut closer = None;
        let parts = self.scanner.scan(&joined, |at, bracket| {
            if at >= lead.len() && closer.is_none() && self.bounds.bracket(bracket).is_break() {
                closer = Some(at);
            }
        });
        let kept = &joined[..closer.unwrap_or(joined.len())];
        if !kept.trim().is_empty() {
            self.ends_in_comment = closer.is_none() && self.scanner.in_line_comment();
        }
        let settled = whole || closer.is_some();
        let repeat = before.and_then(|(scanner, depth)| {
            overlap(self.scope, &scanner, depth, kept, lead.len(), settled)
        });
        self.push(&kept[lead.len()..repeat.map_or(kept.len(), |repeat| repeat.start)]);
        match repeat {
            Some(Overlap { certain: true, .. }) => return Break(()),
            _ if closer.is_some() => return Break(()),
            _ if !whole => return Continue(()),
            _ => {}
        }
        self.scanner.end_line(&joined);
        if self.scanner.in_code() {
            self.space.clear();
        }
        let code = parts.code.map_or("", |code| &joined[code]);
        self.bounds.end_line(
            code,
            !self.text.is_empty(),
            self.scanner.in_code() || self.scope.in_text,
        )
    }

    fn push(&mut self, code: &str) {
        let visible = code.trim_end();
        if !visible.is_empty() {
            self.text.push_str(&self.space);
            self.text.push_str(visible);
            self.space.clear();
        }
        self.space.push_str(&code[visible.len()..]);
    }

    pub fn text(self) -> String {
        self.text
    }

    /// The final text. With `close`, it closes what the model and the file leave open.
    pub fn finish(mut self, close: bool) -> String {
        let scope = self.scope;
        if self.text.is_empty() {
            return self.text;
        }
        if close && (self.scanner.in_code() || self.scanner.in_line_comment()) {
            self.bounds.close(&mut self.text, self.ends_in_comment);
        }
        let rest = scope.rest.trim_start();
        if rest.is_empty() {
            return self.text;
        }
        let gap = &scope.rest[..scope.rest.len() - rest.len()];
        let closer = scope.spec.is_closer(rest);
        let lines =
            scope.reach != Reach::Line && (scope.start == Start::Fresh || self.text.contains('\n'));
        if lines || closer && self.space.starts_with('\n') {
            // What followed the cursor moves to a line of its own, at the depth it had or needs.
            let margin = match scope.open.last() {
                Some(open) if closer => open
                    .indentation
                    .strip_suffix(gap)
                    .unwrap_or(&open.indentation),
                _ => indentation(&scope.lead),
            };
            self.text = self.text + "\n" + margin;
        } else if gap.is_empty() && !self.space.contains('\n') {
            self.text += &self.space;
        }
        self.text
    }
}
