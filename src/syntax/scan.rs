//! Tells code from comments and strings, a line at a time, in text that need not parse.

use std::{borrow::Cow, ops::Range};

use super::language::{Quirk, Quote, Spec, first_word, is_word};

/// Carries what is open from one line to the next.
#[derive(Clone)]
pub(super) struct Scanner {
    spec: &'static Spec,
    /// Innermost last. Empty in plain code.
    open: Vec<Mode>,
    /// The terminator of a heredoc that starts on the next line.
    heredoc: Option<String>,
    /// Bytes at which something other than plain code may start.
    special: [bool; 256],
}

#[derive(Clone)]
enum Mode {
    LineComment,
    Comment(Cow<'static, str>),
    Text(Text),
    Heredoc(String),
    /// A bracket opened in a string's interpolation.
    Interpolation,
}

#[derive(Clone)]
struct Text {
    close: Cow<'static, str>,
    /// A bracket that nests in this string, as in Ruby's `%w(a (b))`.
    nests: Option<u8>,
    quote: Quote,
}

/// One line's parts, in bytes from its start. Strings count as code.
#[derive(Default)]
pub(super) struct Parts {
    /// From the first byte of code to the last.
    pub code: Option<Range<usize>>,
    /// Where the first comment starts, or 0 if one runs on from above.
    pub comment: Option<usize>,
}

const RAW: Quote = Quote {
    open: "",
    close: "",
    escapes: false,
    multiline: true,
    interpolation: None,
};

pub(super) fn closer_of(bracket: u8) -> Option<u8> {
    match bracket {
        b'(' => Some(b')'),
        b'[' => Some(b']'),
        b'{' => Some(b'}'),
        _ => None,
    }
}

/// Updates the positions of the open brackets with the one at `at`. A stray closer is ignored.
pub(super) fn track(open: &mut Vec<usize>, text: &[u8], at: usize) {
    if closer_of(text[at]).is_some() {
        open.push(at);
    } else {
        open.pop_if(|top| closer_of(text[*top]) == Some(text[at]));
    }
}

impl Scanner {
    pub fn new(spec: &'static Spec) -> Self {
        let mut special = [false; 256];
        let markers = (spec.line_comments.iter().copied())
            .chain(spec.block_comment.map(|(open, _)| open))
            .chain(spec.quotes.iter().map(|quote| quote.open));
        for byte in markers
            .map(|marker| marker.as_bytes()[0])
            .chain(*b"()[]{}\\/<%")
        {
            special[usize::from(byte)] = true;
        }
        Self {
            spec,
            open: Vec::new(),
            heredoc: None,
            special,
        }
    }

    pub fn in_code(&self) -> bool {
        self.open.is_empty()
    }

    pub fn in_comment(&self) -> bool {
        matches!(
            self.open.first(),
            Some(Mode::LineComment | Mode::Comment(_))
        )
    }

    pub fn in_line_comment(&self) -> bool {
        matches!(self.open.first(), Some(Mode::LineComment))
    }

    /// Scans a line, or the start of one, and reports the brackets of its code.
    pub fn scan(&mut self, line: &str, mut bracket: impl FnMut(usize, u8)) -> Parts {
        let mut parts = Parts::default();
        if self.spec.has(Quirk::Sigils) && self.in_code() && line.starts_with("=begin") {
            self.open.push(Mode::Comment("=end".into()));
        }
        let mut at = 0;
        while at < line.len() {
            let (start, was_comment) = (at, self.in_comment());
            at = match self.open.last() {
                None | Some(Mode::Interpolation) => self.code(line, at, &mut bracket),
                Some(Mode::LineComment) => line.len(),
                Some(Mode::Comment(_)) => self.comment(line, at),
                Some(Mode::Text(_)) => self.text(line, at),
                Some(Mode::Heredoc(end)) => {
                    let word = line.trim_start();
                    if first_word(word) == end
                        && (word.trim_end() == end
                            || !self.spec.has(Quirk::Sigils)
                                && word[end.len()..].starts_with([';', ',', ')']))
                    {
                        let end = line.len() - word.len() + end.len();
                        self.open.pop();
                        end
                    } else {
                        line.len()
                    }
                }
            };
            let piece = &line[start..at];
            if was_comment || self.in_comment() {
                parts.comment.get_or_insert(start);
            } else if !piece.trim_ascii().is_empty() {
                let first = at - piece.trim_ascii_start().len();
                parts.code.get_or_insert(first..first).end = start + piece.trim_ascii_end().len();
            }
        }
        parts
    }

    /// Moves past the newline after `line`.
    pub fn end_line(&mut self, line: &str) {
        match self.open.last() {
            Some(Mode::LineComment) => drop(self.open.pop()),
            Some(Mode::Text(text)) if !text.quote.multiline && !line.ends_with('\\') => {
                drop(self.open.pop())
            }
            _ => {}
        }
        self.open.extend(self.heredoc.take().map(Mode::Heredoc));
    }

    /// Each of these three steps over one piece, and returns where the next starts.
    fn code(&mut self, line: &str, at: usize, bracket: &mut impl FnMut(usize, u8)) -> usize {
        let bytes = line.as_bytes();
        let plain = bytes[at..]
            .iter()
            .position(|byte| self.special[usize::from(*byte)]);
        match plain {
            None => return line.len(),
            Some(0) => {}
            Some(plain) => return at + plain,
        }
        let (before, rest) = line.split_at(at);
        if let Some((length, mode)) = self.opening(before, rest) {
            self.open.push(mode);
            return at + length;
        }
        match bytes[at] {
            b'\\' => return line.ceil_char_boundary(at + 2),
            b'<' if self.spec.has(Quirk::Heredocs) && rest.starts_with("<<") => {
                self.heredoc = self
                    .heredoc
                    .take()
                    .or_else(|| self.heredoc_word(before, rest));
                return line.len() - rest.trim_start_matches('<').len();
            }
            byte @ (b'(' | b'[' | b'{' | b')' | b']' | b'}') if self.in_code() => bracket(at, byte),
            b'(' | b'[' | b'{' => self.open.push(Mode::Interpolation),
            b')' | b']' | b'}' => drop(self.open.pop()),
            _ => {}
        }
        at + 1
    }

    fn comment(&mut self, line: &str, at: usize) -> usize {
        let Some(Mode::Comment(close)) = self.open.last() else {
            return line.len();
        };
        let nested = self.spec.has(Quirk::NestedComments);
        for (next, _) in line[at..].match_indices([char::from(close.as_bytes()[0]), '/']) {
            let rest = &line[at + next..];
            if rest.starts_with(&**close) {
                let end = at + next + close.len();
                self.open.pop();
                return end;
            }
            if nested && rest.starts_with("/*") {
                self.open.push(Mode::Comment(close.clone()));
                return at + next + 2;
            }
        }
        line.len()
    }

    fn text(&mut self, line: &str, mut at: usize) -> usize {
        let Some(Mode::Text(text)) = self.open.last() else {
            return line.len();
        };
        let bytes = line.as_bytes();
        let starts = |at: usize, mark: &str| {
            bytes[at] == mark.as_bytes()[0] && bytes[at..].starts_with(mark.as_bytes())
        };
        while at < bytes.len() {
            if starts(at, &text.close) {
                let end = at + text.close.len();
                self.open.pop();
                return end;
            }
            if let Some(mark) = text.quote.interpolation.filter(|mark| starts(at, mark)) {
                self.open.push(Mode::Interpolation);
                return at + mark.len();
            }
            if text.nests == Some(bytes[at]) {
                // A regex's character class may hold the slash that would end it.
                let close = if bytes[at] == b'[' {
                    "]".into()
                } else {
                    text.close.clone()
                };
                let nests = text
                    .nests
                    .filter(|_| close == text.close && text.quote.multiline);
                self.open.push(Mode::Text(Text {
                    close,
                    nests,
                    quote: text.quote,
                }));
                return at + 1;
            }
            at += if text.quote.escapes && bytes[at] == b'\\' {
                2
            } else {
                1
            };
        }
        line.len()
    }

    /// The comment or string that `rest` starts with, and its opener's length.
    fn opening(&self, before: &str, rest: &str) -> Option<(usize, Mode)> {
        let spec = self.spec;
        let text = |close: Cow<'static, str>, nests, quote| {
            Mode::Text(Text {
                close,
                nests,
                quote,
            })
        };
        if spec.has(Quirk::LongBrackets) {
            let bracket = rest.strip_prefix("--").unwrap_or(rest);
            if let Some(level) = bracket.strip_prefix('[') {
                let after = level.trim_start_matches('=');
                if after.starts_with('[') {
                    let close = format!("]{}]", &level[..level.len() - after.len()]).into();
                    let comment = rest.starts_with('-');
                    let mode = if comment {
                        Mode::Comment(close)
                    } else {
                        text(close, None, RAW)
                    };
                    return Some((rest.len() - after.len() + 1, mode));
                }
            }
        }
        if let Some((open, close)) = spec
            .block_comment
            .filter(|(open, _)| rest.starts_with(open))
        {
            return Some((open.len(), Mode::Comment(close.into())));
        }
        if spec
            .line_comments
            .iter()
            .any(|marker| rest.starts_with(marker))
        {
            let attribute = rest.starts_with("#[") && spec.decorators.contains(&"#[");
            let in_word = (spec.has(Quirk::ShellWords) || spec.grammar.is_none())
                && before.ends_with(|c: char| !c.is_whitespace());
            return (!attribute && !in_word).then_some((1, Mode::LineComment));
        }
        if let Some(quote) = spec
            .quotes
            .iter()
            .find(|quote| rest.starts_with(quote.open))
        {
            if let Some((length, close)) = self.raw_string(before, rest) {
                return Some((length, text(close.into(), None, RAW)));
            }
            return self
                .is_quote(before, rest)
                .then(|| (quote.open.len(), text(quote.close.into(), None, *quote)));
        }
        let escaping = Quote {
            escapes: true,
            ..RAW
        };
        if rest.starts_with('/')
            && spec.has(Quirk::Regexes)
            && !rest.starts_with("/>")
            && expects_value(before)
            && !(spec.has(Quirk::Sigils) && before.ends_with('?'))
        {
            return Some((
                1,
                text(
                    "/".into(),
                    Some(b'['),
                    Quote {
                        multiline: false,
                        ..escaping
                    },
                ),
            ));
        }
        if spec.has(Quirk::Sigils) && !before.ends_with(|c| is_word(c) || c == ')') {
            let literal = rest.strip_prefix('%')?;
            let literal = literal
                .strip_prefix(['w', 'W', 'i', 'q', 'Q', 'r'])
                .unwrap_or(literal);
            let open = literal
                .bytes()
                .next()
                .filter(|open| b"([{|!/".contains(open))?;
            let close = char::from(closer_of(open).unwrap_or(open)).to_string();
            return Some((
                rest.len() - literal.len() + 1,
                text(close.into(), closer_of(open).map(|_| open), escaping),
            ));
        }
        None
    }

    /// The opener's length and the closer, if the quote that `rest` starts with opens a raw string.
    fn raw_string(&self, before: &str, rest: &str) -> Option<(usize, String)> {
        let inside = rest.strip_prefix('"')?;
        let prefix = before.trim_end_matches('#');
        if self.spec.has(Quirk::Lifetimes) && prefix.ends_with('r') {
            return Some((1, format!("\"{}", &before[prefix.len()..])));
        }
        if self.spec.has(Quirk::DelimitedStrings) && before.ends_with('R') {
            let name = inside.bytes().take(17).position(|byte| byte == b'(')?;
            return Some((name + 2, format!("){}\"", &inside[..name])));
        }
        None
    }

    fn is_quote(&self, before: &str, rest: &str) -> bool {
        if self.spec.has(Quirk::Sigils) && (before.ends_with('$') || before.ends_with(" ?")) {
            return false;
        }
        let Some(inside) = rest.strip_prefix('\'') else {
            return true;
        };
        if self.spec.has(Quirk::Lifetimes) {
            let word = first_word(inside);
            return word.is_empty() || inside[word.len()..].starts_with('\'');
        }
        // An apostrophe in JSX text, or a separator in `1'000`.
        let word = &before[before.trim_end_matches(is_word).len()..];
        let prefix = matches!(word, "" | "L" | "u" | "U" | "u8" | "return" | "case");
        prefix || self.spec.line_comments != ["//"]
    }

    fn heredoc_word(&self, before: &str, rest: &str) -> Option<String> {
        let shell = self.spec.has(Quirk::ShellWords);
        let php = !shell && !self.spec.has(Quirk::Sigils);
        let mut name = rest
            .strip_prefix(if php { "<<<" } else { "<<" })?
            .trim_start_matches(['-', '~']);
        if shell || php {
            name = name.trim_start();
        }
        let word = first_word(name.trim_start_matches(['"', '\'', '\\']));
        let shift = shell && before.contains("((");
        (word.starts_with(|c: char| {
            c.is_uppercase() || c == '_' || (shell || php) && c.is_alphabetic()
        }) && !shift)
            .then(|| word.to_owned())
    }
}

/// Whether a slash after this text starts a regex rather than a division.
fn expects_value(before: &str) -> bool {
    let before = before.trim_end();
    before.is_empty()
        || before.ends_with(['(', ',', '=', ':', '[', '!', '&', '|', '?', '{', ';', '~'])
        || ["return", "when", "=>", " if", " unless"]
            .iter()
            .any(|word| before.ends_with(word))
}
