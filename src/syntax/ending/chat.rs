//! Habits of models trained on conversation: fences, explanations, and saying the prompt again.
//!
//! Each test takes a line that may be unfinished, and answers `None` while it cannot tell.

use crate::syntax::language::is_word;

pub(super) fn is_fence(content: &str, whole: bool) -> Option<bool> {
    (whole || !"``".starts_with(content) || content.is_empty()).then(|| content.starts_with("```"))
}

/// Whether a line starts like a sentence, which no statement does.
pub(super) fn is_prose(content: &str, whole: bool) -> Option<bool> {
    const ENOUGH: usize = 4;
    let mut words = content.split(' ').peekable();
    let mut count = 0;
    while let Some(word) = words.next() {
        let finished = whole || words.peek().is_some();
        let quoted = count > 0 && word.starts_with('`');
        let bare = word.strip_suffix([',', '.', ':', '!']).unwrap_or(word);
        let mut letters = bare.chars();
        let starts_well = count > 0 || letters.next().is_some_and(char::is_uppercase);
        if !(quoted || starts_well && letters.all(|c| c.is_lowercase() || c == '\''))
            || finished && bare.is_empty()
        {
            return Some(false);
        }
        if !finished {
            return None;
        }
        count += 1;
        let heading = word.ends_with(':')
            && words.peek().is_none()
            && (count > 1 || matches!(bare, "Explanation" | "Output" | "Example" | "Note"));
        if count == ENOUGH || heading {
            return Some(true);
        }
    }
    Some(false)
}

/// `line` without a repeat of the text or the half word before the cursor, or of its last space.
pub(super) fn without_echo<'a>(lead: &str, line: &'a str, whole: bool) -> Option<&'a str> {
    let half_word = &lead[lead.trim_end_matches(is_word).len()..];
    let content = line.trim_start();
    for (echo, text) in [(lead.trim_start(), content), (half_word, line)] {
        if echo.len() < 2 || !echo.starts_with(char::is_alphabetic) {
            continue;
        }
        if let Some(rest) = text.strip_prefix(echo) {
            return Some(rest);
        }
        if !whole && echo.starts_with(text) {
            return None;
        }
    }
    Some(if lead.ends_with([' ', '\t']) {
        content
    } else {
        line
    })
}
