//! A language, and what its row in the table says about one line of code.

use std::{fmt, path::Path};

use super::table::{LANGUAGES, UNKNOWN};

/// A document's language.
#[derive(Clone, Copy)]
pub struct Language(pub(super) &'static Spec);

impl Language {
    /// Goes by the editor's language id, else by the file's name. Either may be empty.
    pub fn detect(id: &str, path: &Path) -> Self {
        let find = |name: &str, names: fn(&Spec) -> Words| {
            let name = name.to_ascii_lowercase();
            LANGUAGES.iter().find(|spec| names(spec).contains(&&*name))
        };
        let suffix = path.extension().or(path.file_name()).unwrap_or_default();
        let spec = find(id, |spec| spec.ids)
            .or_else(|| find(id, |spec| spec.suffixes))
            .or_else(|| find(&suffix.to_string_lossy(), |spec| spec.suffixes));
        Self(spec.unwrap_or(&UNKNOWN))
    }

    /// Goes by the id alone.
    pub fn named(id: &str) -> Self {
        Self::detect(id, Path::new(""))
    }

    /// The language's id in LSP.
    pub fn id(self) -> &'static str {
        self.0.ids[0]
    }

    /// `line` as a comment, with no newline.
    pub fn comment(self, line: &str) -> String {
        let line = line.replace(['\n', '\r'], " ");
        match (self.0.line_comments, self.0.block_comment) {
            ([], Some((open, close))) => format!("{open} {} {close}", line.replace(close, " ")),
            (markers, _) => format!("{} {line}", markers.first().unwrap_or(&"#")),
        }
    }
}

impl PartialEq for Language {
    fn eq(&self, other: &Self) -> bool {
        self.id() == other.id()
    }
}

impl Eq for Language {}

impl fmt::Debug for Language {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.id())
    }
}

pub(super) type Words = &'static [&'static str];

/// One row of the table.
pub(super) struct Spec {
    /// Editors' names for the language, LSP's first.
    pub ids: Words,
    /// Extensions, and whole names of files that have none.
    pub suffixes: Words,
    pub grammar: Option<Grammar>,
    pub line_comments: Words,
    pub block_comment: Option<(&'static str, &'static str)>,
    /// Longer openers come first.
    pub quotes: &'static [Quote],
    pub quirks: &'static [Quirk],
    /// Last tokens that open a block which no bracket closes.
    pub open_last: Words,
    /// First words that do.
    pub open_first: Words,
    /// Words that close such a block. With none, indentation alone does.
    pub end_words: Words,
    pub function_words: Words,
    pub type_words: Words,
    pub import_words: Words,
    /// How decorators and attributes begin.
    pub decorators: Words,
    /// One level of indentation, in a file that shows none yet.
    pub indent: &'static str,
}

pub(super) struct Grammar {
    pub load: fn() -> tree_sitter::Language,
    /// The node kinds of functions and methods.
    pub functions: Words,
    /// Text to put before a method so that it parses. A `}` goes after it.
    pub class: Option<&'static str>,
}

#[derive(Clone, Copy)]
pub(super) struct Quote {
    pub open: &'static str,
    pub close: &'static str,
    pub escapes: bool,
    pub multiline: bool,
    /// What opens code inside the string. It ends with a bracket.
    pub interpolation: Option<&'static str>,
}

/// Syntax that a list of markers cannot describe.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Quirk {
    /// Python: a bare string documents, and braces are never blocks.
    Docstrings,
    /// Statements may stand outside any function.
    Script,
    /// A function's header has no keyword, only a type or a name.
    BareFunctions,
    /// `#if` lines, which ignore indentation.
    Preprocessor,
    NestedComments,
    /// Rust: `'a` and `r#"…"#`.
    Lifetimes,
    /// C++: `R"x(…)x"`.
    DelimitedStrings,
    /// Lua: `[==[…]==]`, also as a comment.
    LongBrackets,
    Regexes,
    Heredocs,
    /// Ruby: `%w(…)`, `$'`, `?"` and `=begin`.
    Sigils,
    /// Shell: `#` only starts a comment at the start of a word, and `case` patterns end in `)`.
    ShellWords,
}

/// First words of statements that are never definitions.
const CONTROL: Words = &[
    "if", "else", "elif", "elsif", "elseif", "for", "foreach", "while", "until", "unless", "do",
    "switch", "match", "case", "try", "catch", "except", "finally", "with", "return", "yield",
    "await", "throw", "raise", "go", "defer", "using", "lock", "loop", "assert", "select",
];

/// First words that carry on the statement above, at its indentation.
pub(super) const CLAUSES: Words = &[
    "else", "elif", "elsif", "elseif", "except", "catch", "finally", "rescue", "ensure", "when",
    "where", "then",
];

/// Whether a character can be part of an identifier.
pub fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

pub(super) fn first_word(code: &str) -> &str {
    &code[..code.find(|c| !is_word(c)).unwrap_or(code.len())]
}

/// Whether `code` starts with one of `tokens`, and not in the middle of a word.
pub(super) fn starts_with_any(code: &str, tokens: &[&str]) -> bool {
    tokens.iter().any(|token| {
        code.strip_prefix(token)
            .is_some_and(|rest| !(token.ends_with(is_word) && rest.starts_with(is_word)))
    })
}

fn ends_with_any(code: &str, tokens: &[&str]) -> bool {
    tokens.iter().any(|token| {
        code.strip_suffix(token).is_some_and(|rest| {
            !(token.starts_with(is_word) && rest.ends_with(|c| is_word(c) || c == '.'))
        })
    })
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Defines {
    Function,
    Type,
}

/// Each method takes one line's code, without indentation or comments.
impl Spec {
    pub fn has(&self, quirk: Quirk) -> bool {
        self.quirks.contains(&quirk)
    }

    pub fn is_import(&self, code: &str) -> bool {
        // C#'s `using (…)` and `using var` are statements.
        starts_with_any(code, self.import_words)
            && !starts_with_any(code, &["using (", "using var"])
    }

    /// A line that belongs to the definition below it: a decorator, or a return type.
    pub fn is_prefix(&self, code: &str) -> bool {
        let typed = self.has(Quirk::BareFunctions) && !self.has(Quirk::Script);
        let return_type = typed
            && code
                .chars()
                .all(|c| is_word(c) || " \t*&<>[],:?".contains(c))
            && !code.ends_with([',', ':'])
            && !starts_with_any(code, CONTROL)
            && self.defines(code).is_none();
        (starts_with_any(code, self.decorators) || return_type) && !code.ends_with(['{', '}', ';'])
    }

    /// A line that starts by closing a block or a bracket.
    pub fn is_closer(&self, code: &str) -> bool {
        code.starts_with(['}', ')', ']']) || starts_with_any(code, self.end_words)
    }

    /// Whether a header with these first and last lines looks like a function's or a type's.
    pub fn is_definition(&self, first: &str, last: &str) -> bool {
        // C++'s `Foo foo(1);` declares a variable.
        self.defines(first).is_some() && !last.ends_with(");")
    }

    /// A label or a preprocessor line, whose indentation says nothing about scope.
    pub fn is_aside(&self, code: &str) -> bool {
        if code.starts_with('#') {
            return self.has(Quirk::Preprocessor);
        }
        self.open_last.is_empty()
            && code.strip_suffix(':').is_some_and(|label| {
                starts_with_any(label, &["case", "public", "protected", "private"])
                    || label.chars().all(is_word)
            })
    }

    /// Whether a block that no bracket closes starts after a statement with these first and last lines.
    pub fn opens_block(&self, first: &str, last: &str) -> bool {
        // Ruby's `do |x|` and Lua's `function(x)` open one whatever their parameters are.
        let bare = match last.chars().next_back() {
            Some('|') => last[..last.len() - 1]
                .rsplit_once('|')
                .map(|(bare, _)| bare),
            Some(')') if self.has(Quirk::LongBrackets) => {
                last.rsplit_once('(').map(|(bare, _)| bare)
            }
            _ => None,
        };
        if ends_with_any(bare.unwrap_or(last).trim_end(), self.open_last) {
            return true;
        }
        let value = first.split_once("= ").map_or("", |(_, value)| value);
        let opens = starts_with_any(first, self.open_first)
            || self.has(Quirk::Sigils) && starts_with_any(value, &["if", "case", "begin"]);
        let after_name = first
            .strip_prefix("def ")
            .map(|name| name.trim_start_matches(|c| c != ' ' && c != '('));
        let endless = after_name.is_some_and(|rest| skip_group(rest, '(', ')').starts_with(" = "));
        opens && !endless && !ends_with_any(last, self.end_words)
    }

    /// What a statement that starts with this line defines, and where its name is, going by
    /// keywords alone. It is quick, and works without a grammar.
    pub fn defines<'a>(&self, code: &'a str) -> Option<(Defines, &'a str)> {
        if starts_with_any(code, CONTROL) || code.starts_with(['}', ')', ']', '.']) {
            return None;
        }
        let code = &code[..code.floor_char_boundary(300)];
        let mut rest = code;
        while !first_word(rest).is_empty() {
            let word = first_word(rest);
            let after = &rest[word.len()..];
            if self.function_words.contains(&word) && after.starts_with([' ', '(', '*']) {
                return Some((Defines::Function, function_name(after)));
            }
            if self.type_words.contains(&word) && after.starts_with([' ', '<']) {
                // C's `struct point *make(…)` is a function.
                let returned =
                    self.has(Quirk::Preprocessor) && word != "class" && after.contains('(');
                let name = first_word(skip_group(after, '<', '>').trim_start());
                if !returned && !name.is_empty() {
                    return Some((Defines::Type, name));
                }
            }
            // Rust's `pub(crate)` and `extern "C"` stand among the modifiers.
            let after = if word == "pub" {
                skip_group(after, '(', ')')
            } else {
                after
            };
            rest = after.trim_start().trim_start_matches("\"C\" ");
        }
        self.bare_function(code)
            .map(|name| (Defines::Function, name))
    }

    /// The name in `int area(…)`, `area(…) {` or `area = (…) =>`.
    fn bare_function<'a>(&self, code: &'a str) -> Option<&'a str> {
        let last_word = |text: &'a str| text.trim_end().rsplit(|c| !is_word(c)).next();
        if let Some((target, value)) = code
            .split_once(" = ")
            .filter(|(target, _)| !target.contains('('))
        {
            let value = value.trim_start_matches("async ");
            let parameters = skip_group(value, '<', '>');
            let after = if parameters.starts_with('(') {
                skip_group(parameters, '(', ')')
            } else {
                &parameters[first_word(parameters).len()..]
            };
            let arrow = after.starts_with(" =>") || after.starts_with(':') && after.contains("=>");
            let function = arrow || starts_with_any(value, self.function_words);
            return last_word(target.split(':').next()?).filter(|_| function);
        }
        let (head, _) = code.split_once('(')?;
        let typed = head.trim().contains(char::is_whitespace) || head.contains("::");
        let header = code.ends_with('{') || code.ends_with(')') && !self.has(Quirk::Script);
        let block = header && code.matches('(').count() == code.matches(')').count();
        let called = head.contains(['.', '"', '=']) || code.ends_with(';') && !head.contains(' ');
        let function = self.has(Quirk::BareFunctions) && !called && (typed || block);
        last_word(
            head.split('<')
                .next()
                .filter(|_| head.ends_with('>'))
                .unwrap_or(head),
        )
        .filter(|name| function && !name.is_empty())
    }
}

/// The name after a function keyword, past Go's receiver and Lua's or Ruby's table.
fn function_name(after: &str) -> &str {
    let path = skip_group(after.trim_start_matches([' ', '*', '&']), '(', ')').trim_start();
    let end = path.find(|c| !is_word(c) && c != '.' && c != ':');
    let path = &path[..end.unwrap_or(path.len())];
    path.trim_end_matches(':')
        .rsplit(['.', ':'])
        .next()
        .unwrap_or(path)
}

/// What follows the bracketed group that `text` starts with, if it does.
pub(super) fn skip_group(text: &str, open: char, close: char) -> &str {
    if !text.starts_with(open) {
        return text;
    }
    let mut depth = 0;
    let end = text.find(|c| {
        depth += i32::from(c == open) - i32::from(c == close);
        depth == 0
    });
    &text[end.map_or(text.len(), |end| end + 1)..]
}
