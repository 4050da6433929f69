//! Follows the model through brackets, blocks and statements, to see where it leaves the scope.

use std::ops::ControlFlow::{self, Break, Continue};

use super::scope::{Closer, Open, Reach, Scope, Start};
use crate::syntax::{
    language::{CLAUSES, Quirk, starts_with_any},
    scan::closer_of,
    site::Basis,
    window::{indentation, runs_on},
};

/// Tokens that carry on the statement above from the start of a line.
const CONTINUATIONS: &[&str] = &[".", "?", ":", "{", "&&", "||", ")", "]", ">"];

pub(super) struct Bounds<'a> {
    scope: &'a Scope,
    reach: Reach,
    /// The depth of the scope's own statements.
    pub level: usize,
    /// The file's blocks and brackets that are still open.
    pub open: &'a [Open],
    /// The brackets that the model has opened.
    owed: Vec<Owed>,
    written: Written,
    /// The indentation of the current line, and whether it starts one of the scope's own statements.
    margin: String,
    at_level: bool,
    /// The indentation of the last line of code that has ended, and how it ended.
    last_margin: String,
    last_line: LastLine,
    /// No line of the model's own has been kept yet.
    untouched: bool,
}

struct Owed {
    closer: u8,
    /// The indentation of its line, once that line has ended.
    margin: Option<String>,
}

/// What the model has written at the scope's own level.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Written {
    /// At most comments, imports and decorators.
    Nothing,
    Statement,
    Definition,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum LastLine {
    Finished,
    RunsOn,
    Opens,
}

pub(super) enum Verdict {
    Keep,
    /// Too little of the line is there to tell.
    Wait,
    Stop,
}

impl<'a> Bounds<'a> {
    pub fn new(scope: &'a Scope) -> Self {
        Self {
            scope,
            reach: scope.reach,
            level: scope.level.indent,
            open: &scope.open,
            owed: Vec::new(),
            written: Written::Nothing,
            margin: indentation(&scope.lead).to_owned(),
            at_level: true,
            last_margin: String::new(),
            last_line: LastLine::Finished,
            untouched: true,
        }
    }

    /// How many of its own brackets the model is inside.
    pub fn depth(&self) -> usize {
        self.owed.len()
    }

    pub fn between_statements(&self) -> bool {
        self.owed.is_empty() && self.open.last().is_none_or(|open| open.block)
    }

    /// Whether the next line should stand deeper than the last.
    pub fn nests(&self) -> bool {
        self.last_line != LastLine::Finished || !self.owed.is_empty()
    }

    /// Whether a line that starts at this depth, after a blank line or not, is still in the scope.
    pub fn judge(
        &mut self,
        depth: usize,
        margin: &str,
        content: &str,
        whole: bool,
        blank: bool,
    ) -> Verdict {
        let spec = self.scope.spec;
        margin.clone_into(&mut self.margin);
        self.at_level = self.owed.is_empty() && depth <= self.level;
        let untouched = std::mem::take(&mut self.untouched);
        if !self.owed.is_empty() {
            return Verdict::Keep;
        }
        let mut below = self
            .scope
            .below
            .iter()
            .filter(|(indent, _)| *indent == depth)
            .map(|(_, line)| line);
        match whole {
            true if below.any(|line| line == content.trim_end()) => return Verdict::Stop,
            false if below.any(|line| line.starts_with(content.trim_end())) => {
                return Verdict::Wait;
            }
            _ => {}
        }
        let directive =
            content.starts_with('#') && spec.has(Quirk::Preprocessor) && depth < self.level;
        if depth > self.level || directive {
            return Verdict::Keep;
        }
        let block_comment = spec.block_comment.map(|(open, _)| open);
        let mut comments = spec.line_comments.iter().chain(&block_comment);
        if !self.between_statements() {
            // The members of a literal come in paragraphs too.
            let may_end = self.reach == Reach::Paragraph
                && self.written != Written::Nothing
                && self.open.last().is_some_and(|open| open.closed);
            return match () {
                () if !may_end => Verdict::Keep,
                () if blank || comments.clone().any(|it| content.starts_with(it)) => Verdict::Stop,
                () if !whole && comments.any(|it| it.starts_with(content)) => Verdict::Wait,
                () => Verdict::Keep,
            };
        }
        let mut tokens = (comments.clone())
            .chain(CLAUSES)
            .chain(CONTINUATIONS)
            .chain(spec.end_words)
            .chain(spec.decorators);
        let may_end = depth < self.level
            || !matches!(self.reach, Reach::Block(_)) && self.written != Written::Nothing;
        if !whole && may_end && tokens.any(|token| token.starts_with(content)) {
            return Verdict::Wait;
        }
        if let Reach::Block(outermost) = self.reach {
            return self.dedent(depth, content, outermost);
        }
        if depth < self.level {
            // At the margin after a line of Python, the model chooses which blocks to stay in.
            let free = untouched
                && self.scope.level.basis == Basis::Free
                && self.scope.start == Start::Fresh;
            if !free
                || self
                    .open
                    .iter()
                    .any(|open| open.closed && depth <= open.indent())
            {
                return Verdict::Stop;
            }
            self.level = depth;
        }
        let carries_on = self.last_line == LastLine::RunsOn
            || [CLAUSES, CONTINUATIONS, spec.end_words]
                .iter()
                .any(|tokens| starts_with_any(content, tokens));
        let comment = comments.any(|marker| content.starts_with(marker))
            && !starts_with_any(content, spec.decorators);
        match self.written {
            Written::Nothing => Verdict::Keep,
            _ if carries_on => Verdict::Keep,
            Written::Statement if self.reach == Reach::Paragraph && !blank && !comment => {
                Verdict::Keep
            }
            _ => Verdict::Stop,
        }
    }

    /// Leaves the blocks that a line at this depth is outside of, other than those with brackets.
    fn dedent(&mut self, depth: usize, content: &str, outermost: usize) -> Verdict {
        while let [outer @ .., open] = self.open
            && depth <= open.indent()
        {
            let last = outer.len() <= outermost;
            match open.closer {
                Closer::Bracket(_) => break,
                _ if depth == open.indent() && starts_with_any(content, CLAUSES) => break,
                _ if open.closed => return Verdict::Stop,
                Closer::Dedent if !last => self.open = outer,
                Closer::Word(_) if starts_with_any(content, self.scope.spec.end_words) => {
                    self.leave();
                    break;
                }
                _ => return Verdict::Stop,
            }
        }
        Verdict::Keep
    }

    /// The model has closed the innermost of the file's blocks. After the scope's own, only the
    /// rest of that line is wanted.
    fn leave(&mut self) {
        self.open = &self.open[..self.open.len() - 1];
        if matches!(self.reach, Reach::Block(outermost) if self.open.len() <= outermost) {
            self.reach = Reach::Line;
        }
    }

    /// The indentation for a line that starts by closing one of the file's brackets.
    pub fn closer_margin(&self, content: &str) -> Option<&'a str> {
        let open = self.open.last().filter(|_| self.owed.is_empty())?;
        (open.closer == Closer::Bracket(*content.as_bytes().first()?)).then_some(&open.indentation)
    }

    /// Takes the model's next bracket, and breaks if it must not be written.
    pub fn bracket(&mut self, bracket: u8) -> ControlFlow<()> {
        if let Some(closer) = closer_of(bracket) {
            self.owed.push(Owed {
                closer,
                margin: None,
            });
            return Continue(());
        }
        let pattern = bracket == b')'
            && self.scope.spec.has(Quirk::ShellWords)
            && self.open.last().is_none_or(|open| open.block);
        if self.owed.pop_if(|owed| owed.closer == bracket).is_some() || pattern {
            return Continue(());
        }
        if !self.owed.is_empty() {
            return Break(());
        }
        if self
            .open
            .last()
            .is_some_and(|open| open.closer == Closer::Bracket(bracket) && !open.closed)
        {
            self.leave();
            return Continue(());
        }
        // Having closed a callback that the file left open, the model may close the call too.
        let left = self.scope.open.get(self.open.len());
        if bracket != b'}' && self.scope.rest.is_empty() && left.is_some_and(|open| open.block) {
            Continue(())
        } else {
            Break(())
        }
    }

    /// Takes the code of a line that has ended, and breaks if that line was all that is wanted.
    pub fn end_line(&mut self, code: &str, wrote: bool, may_end: bool) -> ControlFlow<()> {
        let spec = self.scope.spec;
        for owed in self
            .owed
            .iter_mut()
            .rev()
            .take_while(|owed| owed.margin.is_none())
        {
            owed.margin = Some(self.margin.clone());
        }
        let at_level = std::mem::take(&mut self.at_level);
        if !code.is_empty() {
            self.last_margin.clone_from(&self.margin);
            self.last_line = match () {
                () if spec.opens_block(code, code) || code.ends_with('{') => LastLine::Opens,
                () if runs_on(code) => LastLine::RunsOn,
                () => LastLine::Finished,
            };
            let preamble = spec.is_import(code) || spec.is_prefix(code);
            if at_level
                && wrote
                && !preamble
                && !spec.is_closer(code)
                && self.written != Written::Definition
            {
                self.written = if spec.is_definition(code, code) {
                    Written::Definition
                } else {
                    Written::Statement
                };
            }
        }
        if self.reach == Reach::Line && self.owed.is_empty() && may_end {
            Break(())
        } else {
            Continue(())
        }
    }

    /// Closes the brackets that the model stopped inside, then the blocks that the file leaves open.
    pub fn close(&self, text: &mut String, ends_in_comment: bool) {
        // The rest of the cursor's line may be what closes them.
        if self.scope.reach == Reach::Line && !self.scope.rest.is_empty() {
            return;
        }
        let mut last_line =
            (!ends_in_comment && !text.ends_with('{')).then_some(&*self.last_margin);
        for owed in self.owed.iter().rev() {
            // A closer goes on the last line if that is indented like its opener's, else on a new one.
            let own = owed.margin.as_deref().unwrap_or(&self.margin);
            if last_line != Some(own) && (owed.margin.is_some() || ends_in_comment) {
                text.extend(["\n", own]);
                last_line = Some(own);
            }
            text.push(char::from(owed.closer));
        }
        let whole_block = matches!(self.scope.reach, Reach::Block(_) | Reach::Paragraph);
        for open in self
            .open
            .iter()
            .rev()
            .take_while(|open| whole_block && open.block && !open.closed)
        {
            match open.closer {
                Closer::Bracket(closer) => text.extend([
                    "\n",
                    &open.indentation,
                    char::from(closer).encode_utf8(&mut [0; 4]),
                ]),
                Closer::Word(word) => text.extend(["\n", &open.indentation, word]),
                Closer::Dedent => {}
            }
        }
    }
}
