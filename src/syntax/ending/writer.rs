//! Reads a model's output a line at a time, and keeps what belongs in the scope.
//!
//! The last line may be unfinished. Nothing is written for it until no continuation could change
//! the verdict, which is why the text only grows.

use std::ops::ControlFlow::{self, Break, Continue};

use super::{
    chat,
    scope::{Closer, Open, Reach, Scope, Start},
};
use crate::syntax::{
    language::{CLAUSES, Quirk, is_word, starts_with_any},
    scan::{Scanner, closer_of},
    site::Basis,
    window::{indentation, runs_on, width},
};

/// More blank lines in a row than any style has mean that the model has nothing left to say.
const MAX_BLANKS: usize = 3;

/// Tokens that carry on the statement above from the start of a line.
const CONTINUATIONS: &[&str] = &[".", "?", ":", "{", "&&", "||", ")", "]", ">"];

pub(super) struct Writer<'a> {
    scope: &'a Scope,
    scanner: Scanner,
    reach: Reach,
    /// The file's blocks and brackets that are still open.
    open: &'a [Open],
    /// The closers of the brackets that the model has opened.
    owed: Vec<u8>,
    text: String,
    /// White space that is written only if more code follows.
    space: String,
    rows: usize,
    blanks: usize,
    fenced: bool,
    level: usize,
    shift: Shift,
    /// How many of the model's spaces make a level, in a file of tabs.
    spaces: Option<usize>,
    /// What the model has written at the scope's own level.
    written: Written,
    /// The last line of code opened a block, or left its statement unfinished.
    unfinished: bool,
    /// The last line of code opened a block that a word closes.
    opened: bool,
}

/// How far the model's idea of the indentation is from the file's.
#[derive(Clone, Copy)]
enum Shift {
    Unknown,
    /// The first line was moved from this depth. The second shows whether the rest must follow.
    Moved(usize),
    By(isize),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Written {
    /// At most comments, imports and decorators.
    Nothing,
    Statement,
    Definition,
}

enum Verdict {
    Keep,
    Wait,
    Stop,
}

impl<'a> Writer<'a> {
    pub fn new(scope: &'a Scope) -> Self {
        Self {
            scope,
            scanner: scope.scanner.clone(),
            reach: scope.reach,
            open: &scope.open,
            owed: Vec::new(),
            text: String::new(),
            space: String::new(),
            rows: 0,
            blanks: 0,
            fenced: false,
            level: scope.level.indent,
            shift: if scope.level.basis == Basis::Free {
                Shift::By(0)
            } else {
                Shift::Unknown
            },
            spaces: None,
            written: Written::Nothing,
            unfinished: false,
            opened: false,
        }
    }

    /// Takes the next line, and breaks where the scope ends. Only the last may not be `whole`.
    pub fn line(&mut self, line: &str, whole: bool) -> ControlFlow<()> {
        let scope = self.scope;
        let first = self.rows == 0;
        self.rows += 1;
        if first && scope.start == Start::Inline {
            let fence = chat::is_fence(line.trim_start(), whole)
                .filter(|_| scope.spec.grammar.is_some() && scope.scanner.in_code());
            match fence {
                Some(true) => (self.rows, self.fenced) = (0, true),
                None if scope.spec.grammar.is_some() && scope.scanner.in_code() => {}
                _ => {
                    if let Some(line) = chat::without_echo(&scope.lead, line, whole) {
                        return self.code(&scope.lead, line, whole, true);
                    }
                }
            }
            return Continue(());
        }
        if first && scope.start != Start::Fresh {
            // The cursor's line is a comment, so whatever it left open is closed.
            self.scanner = Scanner::new(scope.spec);
            if scope.start == Start::AfterComment {
                return Continue(());
            }
        }
        if !self.scanner.in_code() {
            self.space.push('\n');
            return self.code("", line, whole, false);
        }
        let content = line.trim_start();
        if content.is_empty() {
            self.blanks += usize::from(whole);
            return if self.blanks > MAX_BLANKS {
                Break(())
            } else {
                Continue(())
            };
        }
        if scope.spec.ids[0] != "markdown" {
            let statement = self.owed.is_empty()
                && self.open.iter().all(|open| open.block)
                && scope.spec.grammar.is_some();
            let fence = chat::is_fence(content, whole);
            match if statement && fence == Some(false) {
                chat::is_prose(content, whole)
            } else {
                fence
            } {
                None => return Continue(()),
                Some(true) if self.text.is_empty() && !self.fenced => {
                    self.fenced = fence == Some(true);
                    (self.rows, self.blanks) = (usize::from(scope.start != Start::Fresh), 0);
                    return Continue(());
                }
                Some(true) => return Break(()),
                Some(false) => {}
            }
        }
        let (depth, mut margin) = self.place(indentation(line), content, first);
        match self.judge(depth, content, whole) {
            Verdict::Keep => {}
            Verdict::Wait => return Continue(()),
            Verdict::Stop => return Break(()),
        }
        if let Some(open) = self.open.last().filter(|open| {
            self.owed.is_empty() && open.closer == Closer::Bracket(content.as_bytes()[0])
        }) {
            margin.clone_from(&open.indentation);
        }
        if self.text.is_empty() && scope.start == Start::Fresh {
            self.space = match margin.strip_prefix(&scope.lead) {
                Some(missing) => missing.to_owned(),
                None => scope
                    .style
                    .render(width(&margin).saturating_sub(width(&scope.lead))),
            };
        } else {
            let blanks = if self.text.is_empty() && scope.level.basis != Basis::Free {
                0
            } else {
                self.blanks
            };
            self.space = "\n".repeat(blanks + 1) + &margin;
        }
        self.blanks = 0;
        self.code("", content, whole, depth <= self.level)
    }

    /// A line's depth in the file, and the indentation to write for it.
    fn place(&mut self, given: &str, content: &str, first: bool) -> (usize, String) {
        let (scope, style) = (self.scope, self.scope.style);
        if style.is_foreign(given) {
            self.spaces
                .get_or_insert(if given.len().is_multiple_of(4) { 4 } else { 2 });
        }
        let typed = if first && scope.start == Start::Fresh {
            &*scope.lead
        } else {
            ""
        };
        let measured = style.measure(given, self.spaces.unwrap_or(4));
        let natural = if first && scope.start == Start::AfterQuotes {
            self.level
        } else {
            width(typed) + measured
        };
        let outer = self.open.last().map(|open| (open.closer, open.indent()));
        let depth = match self.shift {
            // A preprocessor line keeps its place at the margin.
            _ if content.starts_with('#') && scope.spec.has(Quirk::Preprocessor) => natural,
            Shift::Unknown => {
                let leaves = outer.is_some_and(|(closer, indent)| {
                    natural <= indent && !matches!(closer, Closer::Bracket(_))
                });
                let inside = outer.is_some_and(|(_, indent)| natural > indent);
                if scope.level.basis == Basis::Opened
                    && !style.settled
                    && inside
                    && typed.is_empty()
                {
                    self.level = natural;
                }
                if leaves && !self.fenced {
                    natural
                } else {
                    self.shift = if natural == self.level {
                        Shift::By(0)
                    } else {
                        Shift::Moved(natural)
                    };
                    self.level
                }
            }
            Shift::Moved(from) => {
                let nested = if self.unfinished || !self.owed.is_empty() {
                    style.unit
                } else {
                    0
                };
                let follows = if from < self.level {
                    natural <= from + nested
                } else {
                    natural >= from + nested
                };
                let by = if follows {
                    self.level as isize - from as isize
                } else {
                    0
                };
                self.shift = Shift::By(by);
                natural.saturating_add_signed(by)
            }
            // The model's own dedent out of a body that it indented too far stays one.
            Shift::By(by) if by < 0 && natural.saturating_add_signed(by) < self.level => natural,
            Shift::By(by) => natural.saturating_add_signed(by),
        };
        let unchanged =
            depth == natural && width(typed) + measured == depth && !style.is_foreign(given);
        (
            depth,
            if unchanged {
                format!("{typed}{given}")
            } else {
                style.render(depth)
            },
        )
    }

    /// Whether a line that starts at this depth is still in the scope.
    fn judge(&mut self, depth: usize, content: &str, whole: bool) -> Verdict {
        let spec = self.scope.spec;
        if !self.owed.is_empty() {
            return Verdict::Keep;
        }
        let content = if whole { content.trim_end() } else { content };
        for (_, below) in self
            .scope
            .below
            .iter()
            .filter(|(indent, _)| *indent == depth)
        {
            match whole {
                true if below == content => return Verdict::Stop,
                false if below.starts_with(content.trim_end()) => return Verdict::Wait,
                _ => {}
            }
        }
        if depth > self.level || self.open.last().is_some_and(|open| !open.block) {
            return Verdict::Keep;
        }
        let block_comment = spec.block_comment.map(|(open, _)| open);
        let comments = || spec.line_comments.iter().chain(&block_comment);
        let mut tokens = comments()
            .chain(CLAUSES)
            .chain(CONTINUATIONS)
            .chain(spec.end_words)
            .chain(spec.decorators);
        let decides = depth < self.level
            || !matches!(self.reach, Reach::Block(_)) && self.written != Written::Nothing;
        if !whole && decides && tokens.any(|token| token.starts_with(content)) {
            return Verdict::Wait;
        }
        if content.starts_with('#') && spec.has(Quirk::Preprocessor) && depth < self.level {
            return Verdict::Keep;
        }
        let (clause, end) = (
            starts_with_any(content, CLAUSES),
            starts_with_any(content, spec.end_words),
        );
        if let Reach::Block(outermost) = self.reach {
            // A line of a bracketed expression or a continued one may stand anywhere.
            while let [outer @ .., open] = self.open
                && depth <= open.indent()
                && !matches!(open.closer, Closer::Bracket(_))
            {
                if clause && depth == open.indent() {
                    break;
                }
                let last = outer.len() <= outermost;
                if open.closed
                    || if open.closer == Closer::Dedent {
                        last
                    } else {
                        !end
                    }
                {
                    return Verdict::Stop;
                }
                self.open = outer;
                if open.closer != Closer::Dedent {
                    self.reach = if last { Reach::Line } else { self.reach };
                    break;
                }
            }
            return Verdict::Keep;
        }
        if depth < self.level {
            let free = self.scope.level.basis == Basis::Free
                && self.text.is_empty()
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
        let carries_on = self.unfinished && !self.opened
            || end
            || clause
            || starts_with_any(content, CONTINUATIONS) && !content.starts_with("::");
        let comment = comments().any(|marker| content.starts_with(marker))
            && !starts_with_any(content, spec.decorators);
        match self.written {
            Written::Nothing => Verdict::Keep,
            _ if carries_on => Verdict::Keep,
            Written::Statement
                if self.reach == Reach::Paragraph && self.blanks == 0 && !comment =>
            {
                Verdict::Keep
            }
            _ => Verdict::Stop,
        }
    }

    /// Writes `line`, which follows `lead` on its line, up to a closer that the file already has.
    fn code(&mut self, lead: &str, line: &str, whole: bool, at_level: bool) -> ControlFlow<()> {
        let spec = self.scope.spec;
        let joined = format!("{lead}{line}");
        let overlap = self.overlap(lead, line);
        let mut end = None;
        let mut brackets = Vec::new();
        let parts = self.scanner.scan(&joined, |at, bracket| {
            brackets.extend(at.checked_sub(lead.len()).map(|at| (at, bracket)))
        });
        for &(at, bracket) in &brackets {
            if let Some(closer) = closer_of(bracket) {
                self.owed.push(closer);
            } else if self.owed.last() == Some(&bracket) {
                self.owed.pop();
            } else if self.closes(bracket).is_break() {
                end = Some(at);
                break;
            }
        }
        // The rest of the cursor's line is not written twice, nor begun while it might be.
        let rest = self.scope.rest.trim_start();
        let visible = line[..end.unwrap_or(line.len())].trim_end();
        let settled = whole || end.is_some();
        let repeat = overlap
            .into_iter()
            .filter(|at| *at < visible.len())
            .find_map(|at| {
                let tail = &visible[at..];
                let all = starts_with_any(tail, &[rest])
                    && (tail.len() > rest.len() || !rest.ends_with(is_word));
                let begun = if settled {
                    starts_with_any(rest, &[tail])
                } else {
                    rest.starts_with(tail)
                };
                (all || begun).then_some((at, all || settled))
            });
        if let Some((at, certain)) = repeat {
            self.push(&line[..at]);
            self.owed.clear();
            return if certain { Break(()) } else { Continue(()) };
        }
        self.push(&line[..end.unwrap_or(line.len())]);
        if end.is_some() {
            return Break(());
        }
        if !whole {
            return Continue(());
        }
        self.scanner.end_line(&joined);
        let in_code = self.scanner.in_code();
        if in_code {
            self.space.clear();
        }
        let code = parts.code.map_or("", |code| &joined[code]);
        if !code.is_empty() {
            self.opened = spec.opens_block(code, code);
            self.unfinished = self.opened || runs_on(code) || code.ends_with('{');
            let preamble = spec.is_import(code) || spec.is_prefix(code) || self.text.is_empty();
            if at_level
                && self.written != Written::Definition
                && !preamble
                && !code.starts_with([')', ']', '}'])
            {
                let defines = spec.defines(code).is_some() && !code.ends_with(");");
                self.written = if defines {
                    Written::Definition
                } else {
                    Written::Statement
                };
            }
        }
        let in_given_text =
            !lead.is_empty() && self.text_at_cursor() || !self.scope.scanner.in_code();
        let line_over =
            self.reach == Reach::Line && self.owed.is_empty() && (in_code || in_given_text);
        if line_over { Break(()) } else { Continue(()) }
    }

    /// Takes a closing bracket that matches none of the model's own. Breaks if it must not be written.
    fn closes(&mut self, bracket: u8) -> ControlFlow<()> {
        if bracket == b')'
            && self.scope.spec.has(Quirk::ShellWords)
            && self.open.last().is_none_or(|open| open.block)
        {
            return Continue(());
        }
        match self.open {
            [outer @ .., open]
                if self.owed.is_empty()
                    && open.closer == Closer::Bracket(bracket)
                    && !open.closed =>
            {
                self.open = outer;
                if matches!(self.reach, Reach::Block(outermost) if outer.len() <= outermost) {
                    self.reach = Reach::Line;
                }
                Continue(())
            }
            // The `)` of a call whose callback the model has just closed.
            _ if self.owed.is_empty()
                && bracket != b'}'
                && self.open.len() < self.scope.open.len()
                && self.scope.rest.is_empty()
                && self.scope.open[self.open.len()].block =>
            {
                Continue(())
            }
            _ => Break(()),
        }
    }

    fn text_at_cursor(&self) -> bool {
        let mut scanner = self.scope.scanner.clone();
        scanner.scan(&self.scope.lead, |_, _| {});
        !scanner.in_code()
    }

    /// The places in `line` where the rest of the cursor's line could start: outside the model's
    /// own brackets and strings, and not inside a word.
    fn overlap(&self, lead: &str, line: &str) -> Vec<usize> {
        let Some(first) = self
            .scope
            .rest
            .trim_start()
            .chars()
            .next()
            .filter(|_| self.scope.reach == Reach::Line)
        else {
            return Vec::new();
        };
        let in_text = self.text_at_cursor();
        let starts = line
            .match_indices(first)
            .map(|(at, _)| at)
            .filter(|at| !(is_word(first) && line[..*at].ends_with(is_word)));
        let outside = starts.take(64).filter(|at| {
            let mut scanner = self.scanner.clone();
            let mut depth = self.owed.len();
            scanner.scan(
                &format!("{lead}{}", &line[..*at]),
                |at, bracket| match closer_of(bracket) {
                    _ if at < lead.len() => {}
                    Some(_) => depth += 1,
                    None => depth = depth.saturating_sub(1),
                },
            );
            depth == 0 && scanner.in_code() != in_text
        });
        outside.collect()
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

    /// The final text. With `close`, it closes the blocks that the file leaves open.
    pub fn finish(mut self, close: bool) -> String {
        let scope = self.scope;
        if self.text.is_empty() {
            return self.text;
        }
        let block = matches!(scope.reach, Reach::Block(_) | Reach::Paragraph);
        if close
            && block
            && self.owed.is_empty()
            && (self.scanner.in_code() || self.scanner.in_line_comment())
        {
            for open in self
                .open
                .iter()
                .rev()
                .take_while(|open| !open.closed && open.block)
            {
                match open.closer {
                    Closer::Bracket(closer) => {
                        self.text += &format!("\n{}{}", open.indentation, char::from(closer))
                    }
                    Closer::Word(word) => self.text += &format!("\n{}{word}", open.indentation),
                    Closer::Dedent => {}
                }
            }
        }
        let rest = scope.rest.trim_start();
        if rest.is_empty() {
            return self.text;
        }
        let closer =
            rest.starts_with(['}', ')', ']']) || starts_with_any(rest, scope.spec.end_words);
        let own_line = block && (scope.start == Start::Fresh || self.text.contains('\n'))
            || closer && self.space.starts_with('\n');
        let gap = &scope.rest[..scope.rest.len() - rest.len()];
        if own_line {
            // What followed the cursor moves to a line of its own, at the depth it had or needs.
            let margin = match self.open.last() {
                Some(open) if closer => open
                    .indentation
                    .strip_suffix(gap)
                    .unwrap_or(&open.indentation),
                _ => indentation(&scope.lead),
            };
            self.text += &format!("\n{margin}");
        } else if gap.is_empty() && !self.space.contains('\n') {
            self.text += &self.space;
        }
        self.text
    }
}
