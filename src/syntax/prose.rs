//! Tells a comment's prose from its examples, and from text that describes nothing.

use std::ops::Range;

use super::{
    grammar,
    language::{Spec, first_word, is_word, skip_group, starts_with_any},
};

/// How lines meant for tools begin, in lower case.
const DIRECTIVES: &[&str] = &[
    "#!/",
    "-*-",
    "coding:",
    "coding=",
    "vim:",
    "vi:",
    "noqa",
    "nosec",
    "type:",
    "pylint:",
    "mypy:",
    "pyright:",
    "ruff:",
    "flake8:",
    "fmt:",
    "isort:",
    "pragma",
    "eslint",
    "jshint",
    "tslint:",
    "prettier-ignore",
    "biome-ignore",
    "deno-lint",
    "@ts-",
    "@flow",
    "@jsx",
    "istanbul ignore",
    "c8 ignore",
    "<reference",
    "sourcemappingurl",
    "go:",
    "+build",
    "nolint",
    "nolintnextline",
    "nolintbegin",
    "nolintend",
    "lint:",
    "clang-format",
    "iwyu",
    "cppcheck-suppress",
    "noinspection",
    "checkstyle:",
    "nosonar",
    "resharper",
    "rubocop:",
    "frozen_string_literal:",
    "typed:",
    ":nodoc:",
    "phpcs:",
    "@phpstan-",
    "@psalm-",
    "luacheck:",
    "stylua:",
    "@diagnostic",
    "shellcheck",
    "#region",
    "#endregion",
    "endregion",
    "cspell:",
    "%%",
];

const LICENCES: &[&str] = &[
    "spdx-license-identifier",
    "all rights reserved",
    "licensed under",
    "licensed to the",
    "permission is hereby granted",
    "general public license",
    "this source code",
    "@license",
    "mit license",
    "copyright (c)",
    "copyright ©",
    "copyright 19",
    "copyright 20",
];

/// Headings that start a section of examples, in lower case.
const EXAMPLE_HEADINGS: &[&str] = &[
    "example",
    "examples",
    "for example",
    "for examples",
    "example usage",
    "usage",
    "e.g",
    "doctest",
    "doctests",
    "ejemplo",
    "ejemplos",
    "exemple",
    "exemples",
    "beispiel",
    "beispiele",
    "пример",
    "примеры",
    "示例",
    "例如",
    "例",
];

/// What stands between a call and its result.
const RESULTS: &[&str] = &[
    "=",
    "->",
    "-->",
    "➞",
    "→",
    "⇒",
    "#",
    "//",
    "returns",
    "return",
    "should return",
    "should be",
];

const FENCES: &[&str] = &[
    "```", "~~~", "<pre>", "</pre>", "<code>", "</code>", "@code", "@endcode",
];

type Lines = Vec<Range<usize>>;

#[derive(Clone, Copy, PartialEq)]
enum Section {
    Prose,
    /// After a heading or a doctest's prompt. `true` once it has a line, after which a blank ends it.
    Examples(bool),
    Fence,
}

/// Sorts a comment's lines into prose and examples. `None` if it is not an intent.
pub(super) fn split(
    text: &str,
    lines: &[Range<usize>],
    spec: &Spec,
    documentation: bool,
) -> Option<(Lines, Lines)> {
    let (mut prose, mut examples) = (Vec::new(), Vec::new());
    let mut section = Section::Prose;
    for range in lines {
        let line = &text[range.clone()];
        let lower = line.to_lowercase();
        if is_licence(line, &lower) {
            return None;
        }
        if starts_with_any(line, FENCES) && !line[3..].contains("</") {
            section = if section == Section::Fence {
                Section::Prose
            } else {
                Section::Fence
            };
        } else if line.is_empty() {
            if section == Section::Examples(true) {
                section = Section::Prose;
            }
        } else if section == Section::Fence {
            examples.push(range.clone());
        } else if let Some(rest) = after_heading(line) {
            section = Section::Examples(!rest.is_empty());
            examples.extend((!rest.is_empty()).then(|| range.end - rest.len()..range.end));
        } else if line.starts_with(">>>")
            || matches!(section, Section::Examples(_)) && !starts_section(line)
        {
            section = Section::Examples(true);
            examples.push(range.clone());
        } else if let Some(start) = example_start(line) {
            let said = line[..start].trim_end();
            if said.contains(char::is_alphabetic) {
                prose.push(range.start..range.start + said.len());
            }
            examples.push(range.start + start..range.end);
        } else if line.contains(char::is_alphanumeric) && !is_directive(&lower) {
            section = Section::Prose;
            prose.extend(without_xml(text, range.clone()));
        }
    }
    let says_something = match &*prose {
        // Assertions with no word about them are a test that was commented out.
        [] => examples
            .iter()
            .any(|line| documentation || !text[line.clone()].starts_with("assert")),
        prose => documentation || !is_commented_out(text, prose, spec),
    };
    says_something.then_some((prose, examples))
}

fn is_licence(line: &str, lower: &str) -> bool {
    let holder = line.strip_prefix("Copyright ");
    holder.is_some_and(|holder| !holder.starts_with(char::is_lowercase))
        || LICENCES.iter().any(|phrase| lower.contains(phrase))
}

fn is_directive(lower: &str) -> bool {
    // "type: the kind of file" is a sentence that starts like one.
    let sentence = lower.split_once(": ").is_some_and(|(word, rest)| {
        word.chars().all(is_word) && !rest.contains('#') && plain_words(rest) >= 3
    });
    starts_with_any(lower, DIRECTIVES) && !sentence
}

/// What follows an "Example:" heading on its line, if the line is one.
fn after_heading(line: &str) -> Option<&str> {
    if let Some(rest) = line.strip_prefix("@example") {
        return Some(rest.trim_start());
    }
    let (heading, rest) = line.split_once([':', '：']).unwrap_or((line, ""));
    let heading = heading
        .trim_matches(|c: char| !c.is_alphabetic())
        .to_lowercase();
    EXAMPLE_HEADINGS
        .contains(&&*heading)
        .then(|| rest.trim_start_matches([':', ' ']))
}

/// Whether a line among examples goes back to describing: `Note:`, `# Panics`, `@param`.
fn starts_section(line: &str) -> bool {
    let headings = [
        "Note",
        "Notes",
        "Constraints",
        "Args",
        "Arguments",
        "Parameters",
        "Returns",
        "Raises",
        "Variables",
    ];
    line.starts_with(['@', ':']) || line.starts_with("# ") || starts_with_any(line, &headings)
}

/// Where an assertion, or a call with its result, starts in a line.
fn example_start(line: &str) -> Option<usize> {
    if line.starts_with("assert") && line.contains(['(', '=']) {
        return Some(0);
    }
    line.match_indices('(').take(16).find_map(|(open, _)| {
        let start = line[..open]
            .trim_end_matches(|c: char| c.is_ascii_alphanumeric() || "_.".contains(c))
            .len();
        let after = skip_group(&line[open..], '(', ')').trim_start();
        let result = RESULTS
            .iter()
            .filter_map(|mark| after.strip_prefix(mark))
            .next_back()?;
        let said = line[..start]
            .trim_end_matches([' ', '`', ',', ':'])
            .to_lowercase();
        // "such that f(x) = 0" is prose: an example starts its line, or is announced.
        let announced = !said.contains(char::is_alphabetic)
            || ["e.g.", "example", "so"]
                .iter()
                .any(|word| said.ends_with(word));
        let arrow = after.starts_with(['-', '➞', '→', '⇒']) || after.starts_with("=>");
        (start < open && !result.is_empty() && (announced || arrow) && plain_words(result) < 4)
            .then_some(start)
    })
}

/// A line of prose without the XML of C#'s and Java's documentation.
fn without_xml(text: &str, range: Range<usize>) -> Option<Range<usize>> {
    const ELEMENTS: &[&str] = &[
        "summary",
        "param",
        "returns",
        "remarks",
        "typeparam",
        "exception",
        "value",
        "para",
        "p",
    ];
    let mut line = &text[range.clone()];
    let is_element = |tag: &str| ELEMENTS.contains(&first_word(tag.trim_start_matches('/')));
    if let Some((tag, rest)) = line.strip_prefix('<').and_then(|line| line.split_once('>'))
        && is_element(tag)
    {
        line = rest.trim_start();
    }
    let start = range.end - line.len();
    if let Some((rest, tag)) = line
        .strip_suffix('>')
        .and_then(|line| line.rsplit_once("</"))
        && is_element(tag)
    {
        line = rest.trim_end();
    }
    (!line.is_empty()).then_some(start..start + line.len())
}

/// The longest run of bare words outside double quotes. Sentences have long ones; code doesn't.
fn plain_words(line: &str) -> usize {
    let unquoted = line.split(['"']).step_by(2).flat_map(str::split_whitespace);
    let runs = unquoted.scan(0, |run, word| {
        *run = if word.chars().all(char::is_alphabetic) {
            *run + 1
        } else {
            0
        };
        Some(*run)
    });
    runs.max().unwrap_or(0)
}

/// Whether a comment's lines are mostly code, with no sentence to introduce it.
fn is_commented_out(text: &str, prose: &[Range<usize>], spec: &Spec) -> bool {
    const SAMPLE: usize = 8;
    let sample = &prose[..prose.len().min(SAMPLE)];
    let mut code = 0;
    for (index, range) in sample.iter().enumerate() {
        let line = &text[range.clone()];
        if is_code(line, spec) {
            code += 1;
        } else if plain_words(line) >= 4
            || index == 0 && (sample.len() <= 2 || line.starts_with(char::is_uppercase))
        {
            return false;
        }
    }
    code * 2 >= sample.len()
}

fn is_code(line: &str, spec: &Spec) -> bool {
    let ascii = line.split(['"', '\'']).step_by(2).all(str::is_ascii);
    let words = plain_words(line);
    let capitalised = line.starts_with(char::is_uppercase)
        && line
            .split(' ')
            .take(2)
            .all(|word| word.chars().all(char::is_alphabetic));
    if !ascii
        || words >= 5
        || line.contains("</anchor>")
        || starts_with_any(line, &["TODO", "FIXME", "@"])
    {
        return false;
    }
    let call = line
        .match_indices(['(', '['])
        .any(|(at, _)| line[..at].ends_with(|c| is_word(c) || c == '!'));
    let symbols = call || line.contains(['=', '$']) || line.contains(" + ");
    if line.ends_with('{') || line.ends_with(';') && (symbols || words < 3) {
        return true;
    }
    let header = line.starts_with(char::is_lowercase) && spec.opens_block("", line) && words < 4;
    let import = spec.is_import(line) && words < 3 && !line.starts_with("use ")
        || line.starts_with("from ") && line.contains(" import ");
    // Ruby and shell parse nearly any words as a command, so parsing alone proves nothing.
    (header || import || symbols && words < 3 && !capitalised)
        && spec
            .grammar
            .as_ref()
            .map_or(line.ends_with(')'), |grammar| {
                grammar::is_code(grammar, line)
            })
}
