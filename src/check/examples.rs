//! Finds the examples in a Python comment or docstring.
//!
//! This only finds where each one starts and ends. Whether it is real Python, and where an
//! expected value gives way to prose, is left to Python's own parser in `driver.py`.

use std::sync::LazyLock;

use regex::Regex;
use serde::Serialize;

#[derive(Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Example {
    /// `>>> source`, and the output under it.
    Doctest { source: String, want: String },
    /// `source == want`, `source -> want` and the like. `want` may run on into prose.
    Returns { source: String, want: String },
    /// `source raises want`.
    Raises { source: String, want: String },
    /// A whole `assert` statement.
    Assert { source: String },
}

static CALL: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[\p{L}_][\w.]*\(").unwrap());
static CHAINED: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^(\.\w+)*[(\[]").unwrap());
static SEPARATOR: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?x) ^ `* [\ \t]* (?: \n? [\ \t]* \# [\ \t]* )?
        (?: ={1,3}> | -{1,2}> | ={1,3} | [➞→⇒⟶]
          | (?i: (?: (?:should|must|will) \ )?
                 (?: (?<raises> raises?) | returns? | gives? | equals? | is | be ) \b :? ) )
        [\ \t]* `*",
    )
    .unwrap()
});

/// `comment` is the whole intent, with its quotes or `#` markers.
pub fn parse(comment: &str) -> Vec<Example> {
    let text = content(comment);
    let mut examples = Vec::new();
    let mut rest = text.as_str();
    while !rest.is_empty() {
        rest = rest.trim_start();
        if rest.starts_with(">>>") {
            rest = doctest(rest, &text, &mut examples);
            continue;
        }
        let (line, after) = rest.split_at(logical_line(rest));
        if line.starts_with("assert ") || line.starts_with("assert(") {
            let source = line.to_owned();
            examples.push(Example::Assert { source });
            rest = after;
        } else {
            rest = &rest[pairs(rest, &mut examples)..];
        }
    }
    examples
}

fn content(comment: &str) -> String {
    let comment = comment.trim();
    if comment.starts_with('#') {
        let lines = comment.lines().map(|line| {
            let line = line.trim_start();
            line.strip_prefix('#').unwrap_or(line)
        });
        return lines.collect::<Vec<_>>().join("\n");
    }
    let quoted = comment.trim_start_matches(char::is_alphabetic);
    let quote = ["\"\"\"", "'''", "\"", "'"]
        .into_iter()
        .find(|quote| quoted.starts_with(quote))
        .unwrap_or_default();
    let inner = &quoted[quote.len()..];
    let inner = inner.strip_suffix(quote).unwrap_or(inner);
    if comment.starts_with(['r', 'R']) {
        inner.to_owned()
    } else {
        // Other escapes stay: people write `\n` in an example meaning what `\\n` would give.
        inner.replace(r"\\", r"\")
    }
}

/// Reads the doctest at the start of `rest`, a tail of `text`, and returns what follows it.
fn doctest<'a>(rest: &'a str, text: &str, examples: &mut Vec<Example>) -> &'a str {
    let before = &text[..text.len() - rest.len()];
    let indent = before.rsplit('\n').next().unwrap_or_default();
    let (mut source, mut want) = (String::new(), String::new());
    let mut read = 0;
    for line in rest.split_inclusive('\n') {
        let trimmed = line.trim_start();
        let continues = want.is_empty() && (trimmed.starts_with("... ") || trimmed == "...\n");
        if read == 0 || continues {
            source.push_str(trimmed[3..].strip_prefix(' ').unwrap_or(&trimmed[3..]));
        } else if trimmed.is_empty() || trimmed.starts_with(">>>") {
            break;
        } else {
            want.push_str(line.strip_prefix(indent).unwrap_or(trimmed));
        }
        read += line.len();
    }
    let (source, want) = (source.trim().to_owned(), want.trim_end().to_owned());
    // `>>> f(1) == 2` with nothing under it is a claim, not a call that must print nothing.
    if want.is_empty() && claim(&source).is_some_and(|claim| claim.start == 0) {
        pairs(&source, examples);
    } else if !source.contains("+SKIP") {
        examples.push(Example::Doctest { source, want });
    }
    &rest[read..]
}

/// A call followed by a separator.
struct Claim {
    start: usize,
    end: usize,
    want: usize,
    raises: bool,
}

/// The first claim that starts on the first line of `text`.
fn claim(text: &str) -> Option<Claim> {
    let line = &text[..text.find('\n').unwrap_or(text.len())];
    let mut from = 0;
    while let Some(call) = line.get(from..).and_then(|_| CALL.find_at(line, from)) {
        let mut end = closing(text, call.end() - 1)?;
        while let Some(link) = CHAINED.find(&text[end..]) {
            end = closing(text, end + link.end() - 1)?;
        }
        if let Some(separator) = SEPARATOR.captures(&text[end..]) {
            return Some(Claim {
                start: call.start(),
                end,
                want: end + separator[0].len(),
                raises: separator.name("raises").is_some(),
            });
        }
        from = end;
    }
    None
}

/// Reads the claims on the first line of `text`, and returns how much of it they took.
fn pairs(text: &str, examples: &mut Vec<Example>) -> usize {
    let mut read = 0;
    while let Some(found) = claim(&text[read..]) {
        let source = text[read + found.start..read + found.end].to_owned();
        read += found.want;
        let line = &text[read..read + logical_line(&text[read..])];
        let next = claim(line).filter(|next| next.start > 0);
        let want = &line[..next.map_or(line.len(), |next| next.start)];
        read += want.len();
        let want = want.trim().to_owned();
        examples.push(if found.raises {
            Example::Raises { source, want }
        } else {
            Example::Returns { source, want }
        });
    }
    text[read..].find('\n').map_or(text.len(), |end| read + end)
}

/// The length of the first line, and of those that the brackets it leaves open carry it on to.
fn logical_line(text: &str) -> usize {
    let line_end = |from: usize| text[from..].find('\n').map_or(text.len(), |n| from + n);
    let end = line_end(0);
    let mut from = 0;
    while let Some(open) = text[from..end].find(['(', '[', '{']) {
        match closing(text, from + open) {
            Some(close) if close > end => return line_end(close),
            Some(close) => from = close,
            None => break,
        }
    }
    end
}

/// The offset just past the bracket that closes the one at `open`.
fn closing(text: &str, open: usize) -> Option<usize> {
    // Keeps a comment full of unclosed brackets from taking quadratic time.
    const LONGEST: usize = 4096;
    let (mut depth, mut quote) = (0, None);
    let mut bytes = text.bytes().enumerate().skip(open).take(LONGEST);
    while let Some((at, byte)) = bytes.next() {
        match (quote, byte) {
            (Some(_), b'\\') => drop(bytes.next()),
            (Some(_), b'\n') => return None,
            (Some(opened), _) if byte == opened => quote = None,
            (None, b'"' | b'\'') => quote = Some(byte),
            (None, b'(' | b'[' | b'{') => depth += 1,
            (None, b')' | b']' | b'}') if depth == 1 => return Some(at + 1),
            (None, b')' | b']' | b'}') => depth -= 1,
            _ => {}
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn found(comment: &str) -> Vec<String> {
        let show = |example| match example {
            Example::Doctest { source, want } => format!("{source} prints {want}"),
            Example::Returns { source, want } => format!("{source} | {want}"),
            Example::Raises { source, want } => format!("{source} ! {want}"),
            Example::Assert { source } => source,
        };
        parse(comment).into_iter().map(show).collect()
    }

    #[test]
    fn reads_every_separator() {
        let separators = "==,=,->,=>,==>,➞,→,returns,should return,# =>,# returns,\n  # =>,is";
        for separator in separators.split(',') {
            let docstring = format!("'''Doubles.\n  * f(2, ')') {separator} 4\n'''");
            assert_eq!(found(&docstring), ["f(2, ')') | 4"], "{separator}");
        }
    }

    #[test]
    fn reads_examples_in_prose_and_over_lines() {
        assert_eq!(
            found("# So `größe(1)` returns `2` and A().b(3)[0] == 4.\n# f(0) raises KeyError"),
            ["größe(1) | 2` and", "A().b(3)[0] | 4.", "f(0) ! KeyError"]
        );
        assert_eq!(
            found("# f([\n# 1]) -> [\n# 2]\n# assert not f(\n# 3)"),
            ["f([\n 1]) | [\n 2]", "assert not f(\n 3)"]
        );
        assert!(found("# Calls f(x), which isn't g(y) island (or not").is_empty());
    }

    #[test]
    fn reads_doctests() {
        let docstring = r#""""Sums.
    >>> for n in f('\\n'):
    ...     print(n)
    1
      2

    Prose.
    >>> f(1) == 2
    >>> f(3)  # doctest: +SKIP
    >>> f(4)
    "x"""""#;
        let expected = [
            "for n in f('\\n'):\n    print(n) prints 1\n  2",
            "f(1) | 2",
            "f(4) prints \"x\"",
        ];
        assert_eq!(found(docstring), expected);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_comment_gives_only_its_own_text(
            body in r#"(f\(|é|\)|\[|'|"|\n| |#|>>> |\.\.\.|==|➞|assert |1){0,30}"#
        ) {
            for example in parse(&format!("r'''{body}'''")) {
                if let Example::Assert { source } = example {
                    prop_assert!(body.contains(&source));
                }
            }
        }
    }
}
