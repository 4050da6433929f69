//! Comments and docstrings, and which of them are intents.

use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

use super::{
    function::Function,
    language::{Language, Quirk},
    prose,
    tags::tags,
    window::{Block, Window},
};

/// A comment or docstring that describes code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Intent {
    /// The whole comment or docstring.
    pub range: Range<usize>,
    /// Its sentences, without markers, quotes or examples. No range spans two lines.
    pub prose: Vec<Range<usize>>,
    /// Its examples, without markers, headers or fences. No range spans two lines.
    pub examples: Vec<Range<usize>>,
    /// The header of the function that it documents, or that it is a step of.
    pub signature: Option<Range<usize>>,
}

impl Intent {
    /// Each word of the prose, outside tag markup.
    pub fn words(&self, text: &str) -> Vec<Range<usize>> {
        let tags = tags(text, self.range.clone());
        let markup: Vec<_> = tags
            .into_iter()
            .flat_map(|tag| [tag.open, tag.close])
            .collect();
        let in_markup = |at: usize| {
            markup
                .get(markup.partition_point(|span| span.end <= at))
                .is_some_and(|span| span.start <= at)
        };
        (self.prose.iter())
            .flat_map(|line| {
                let words = text
                    .get(line.clone())
                    .unwrap_or_default()
                    .unicode_word_indices();
                words.map(|(at, word)| line.start + at..line.start + at + word.len())
            })
            .filter(|word| !in_markup(word.start))
            .collect()
    }
}

/// The intent that `offset` is in, or at the edge of.
pub fn intent_at(text: &str, language: Language, offset: usize) -> Option<Intent> {
    let window = Window::around(text, language, offset);
    let comment = window.comment(window.row)?;
    let intent = window.intent(&comment)?;
    (intent.range.start..=intent.range.end)
        .contains(&offset)
        .then_some(intent)
}

/// A docstring, a block comment or a run of line comments, with no code on its lines.
#[derive(Clone)]
pub(super) struct Comment {
    pub first: usize,
    pub last: usize,
    pub range: Range<usize>,
    pub form: Form,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Lines,
    Block,
    Docstring,
}

impl Window<'_> {
    /// The comment that `row` is part of.
    pub fn comment(&self, row: usize) -> Option<Comment> {
        let inside = |row: &usize| self.lines[*row].inside;
        let mut first = (0..=row).rfind(|row| !inside(row))?;
        let mut last = (row + 1..self.lines.len())
            .take_while(inside)
            .last()
            .unwrap_or(row);
        let form = self.form(first).filter(|form| {
            *form != Form::Block || first == last || matches!(self.code(last), "" | "}")
        })?;
        if form == Form::Lines {
            // `//` after `///` is a remark on the code, not more of its documentation.
            let marker = |row: usize| {
                self.line(row)
                    .trim_start()
                    .bytes()
                    .take_while(|byte| b"/!".contains(byte))
                    .count()
                    .min(3)
            };
            let alike = |other: &usize| {
                self.form(*other) == Some(Form::Lines)
                    && self.lines[*other].indent == self.lines[row].indent
                    && marker(*other) == marker(row)
            };
            first = (0..row).rev().take_while(alike).last().unwrap_or(row);
            last = (row + 1..self.lines.len())
                .take_while(alike)
                .last()
                .unwrap_or(row);
        }
        let range = match form {
            Form::Docstring => {
                last = self.lines[first]
                    .head
                    .map_or(last, |head| self.header_end(head));
                let end = self.lines[last]
                    .code
                    .as_ref()
                    .map_or(self.lines[last].span.end, |code| code.end);
                self.lines[first].code.as_ref()?.start..end
            }
            _ => self.lines[first].comment?..self.lines[last].span.end,
        };
        let unfinished = last + 1 == self.lines.len();
        let whole = form != Form::Docstring
            || unfinished
            || self.text[range.clone()].ends_with(['"', '\'']);
        (whole && row <= last).then_some(Comment {
            first,
            last,
            range,
            form,
        })
    }

    /// The form of the comment that starts on `row`.
    fn form(&self, row: usize) -> Option<Form> {
        let line = &self.lines[row];
        let code = self.code(row);
        if line.inside {
            return None;
        }
        if let Some(start) = line.comment {
            let text = &self.text[start..line.span.end];
            let block = text.starts_with("--[[")
                || !self
                    .spec
                    .line_comments
                    .iter()
                    .any(|marker| text.starts_with(marker));
            // JSX wraps a comment in braces.
            let jsx = code.starts_with("{/*") && code.ends_with("*/}")
                || code == "{" && self.line(row).trim_start().starts_with("{/*");
            if code.is_empty() || jsx {
                return Some(if block { Form::Block } else { Form::Lines });
            }
        }
        let literal = code.strip_prefix(['r', 'u', 'R']).unwrap_or(code);
        let docstring = self.spec.has(Quirk::Docstrings)
            && line.head == Some(row)
            && (literal.starts_with("\"\"\"")
                || literal.starts_with("'''")
                || literal.starts_with(['"', '\'']) && self.documented(row).is_some());
        docstring.then_some(Form::Docstring)
    }

    /// The header whose block starts with the statement at `row`.
    pub fn documented(&self, row: usize) -> Option<usize> {
        let above = &self.lines[self.code_above(row)?];
        above.head.filter(|_| above.opens == Some(Block::Indented))
    }

    /// The function that a comment documents: the one below it, or the one a docstring is in.
    pub fn subject(&self, comment: &Comment) -> Option<Function> {
        let indent = self.lines[comment.first].indent;
        if comment.form == Form::Docstring
            && let Some(function) = self.function_around(comment.first, indent)
        {
            return Some(function);
        }
        if comment.form == Form::Docstring || self.text[comment.range.clone()].starts_with("//!") {
            return None;
        }
        let head = self
            .statement_at(comment.last + 1)
            .filter(|head| !self.spec.is_import(self.code(*head)));
        let head = head.or_else(|| self.past_imports(comment))?;
        self.function(head).filter(|_| self.aligned(comment, head))
    }

    /// Whether a comment stands at a statement's depth, give or take a stray space.
    pub fn aligned(&self, comment: &Comment, head: usize) -> bool {
        self.lines[comment.first]
            .indent
            .abs_diff(self.lines[head].indent)
            <= 1
    }

    /// The statement after the imports directly below a comment, as a model writes a function that
    /// needs some. A short comment is the imports' own, and one that heads a file of several
    /// definitions is the file's.
    fn past_imports(&self, comment: &Comment) -> Option<usize> {
        let is_import = |row: usize| row < self.lines.len() && self.spec.is_import(self.code(row));
        let words = self.text[comment.range.clone()]
            .unicode_words()
            .take(4)
            .count();
        if !is_import(comment.last + 1) || words < 4 {
            return None;
        }
        let head = self
            .statements(comment.last + 1)
            .find(|row| !is_import(*row) && !self.is_prefix(*row))?;
        let own_comment = (comment.last + 1..head).any(|row| self.comment(row).is_some());
        let is_item = |row: usize| self.lines[row].indent == 0 && self.is_definition(row);
        let alone = !self.is_cut() && !self.statements(head + 1).any(is_item);
        let mid_file = self
            .statements(0)
            .take_while(|row| *row < comment.first)
            .any(is_item);
        (!own_comment && (alone || mid_file)).then_some(head)
    }

    /// The comment as an intent, unless it is a licence, a directive or commented-out code.
    pub fn intent(&self, comment: &Comment) -> Option<Intent> {
        let lines: Vec<_> = (comment.first..=comment.last)
            .map(|row| self.content(comment, row))
            .collect();
        let (prose, examples) =
            prose::split(self.text, &lines, self.spec, self.is_documentation(comment))?;
        let function = (self.subject(comment))
            .or_else(|| self.function_around(comment.first, self.lines[comment.first].indent));
        Some(Intent {
            range: comment.range.clone(),
            prose,
            examples,
            signature: function.map(|function| function.signature),
        })
    }

    /// One line of a comment, without its markers or quotes.
    fn content(&self, comment: &Comment, row: usize) -> Range<usize> {
        let span = &self.lines[row].span;
        let start = span.start.max(comment.range.start);
        let whole = &self.text[start..span.end.min(comment.range.end)];
        let mut text = whole.trim_start();
        let mut closers: &[&str] = &[];
        match comment.form {
            Form::Docstring => {
                closers = &["\"\"\"", "'''", "\"", "'"];
                if row == comment.first {
                    text = text.trim_start_matches(['r', 'u', 'R']);
                    text = closers
                        .iter()
                        .find_map(|quote| text.strip_prefix(quote))
                        .unwrap_or(text);
                }
            }
            // A shebang keeps its marker, by which it is known.
            Form::Lines if text.starts_with("#!/") => {}
            Form::Lines => {
                let marker = text.chars().next().unwrap_or_default();
                text = text.trim_start_matches(marker);
                text = text.strip_prefix(['!', '|']).unwrap_or(text);
            }
            Form::Block => {
                closers = &["*/}", "*/", "--]]", "]]", "-->", "*)", "=end"];
                if row == comment.first {
                    let openers = ["/*!", "/*", "--[[", "<!--", "(*", "=begin"];
                    text = openers
                        .iter()
                        .find_map(|open| text.strip_prefix(open))
                        .unwrap_or(text);
                }
                if !text.starts_with("*/") {
                    text = text.trim_start_matches('*');
                }
            }
        }
        let text = text.trim_start();
        let start = start + whole.len() - text.len();
        let mut text = text.trim_end();
        if row == comment.last {
            text = closers
                .iter()
                .find_map(|close| text.strip_suffix(close))
                .unwrap_or(text);
        }
        if comment.form == Form::Block {
            text = text.trim_end_matches('*');
        }
        start..start + text.trim_end().len()
    }
}
