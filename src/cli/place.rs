//! The arguments that name a place in a file, and the request they make.

use std::{io, ops::Range, path::PathBuf};

use anyhow::{Context, Result, ensure};

use crate::{
    anchor::{Anchor, Strength},
    complete::Request,
    settings::Settings,
    syntax::{self, Language},
    text::{self, LineEnding},
};

#[derive(clap::Args)]
pub struct Place {
    /// The file to read, or - for stdin
    file: PathBuf,
    /// The cursor's line, from 1 [default: the end of the file]
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..))]
    line: Option<u32>,
    /// The cursor's column in characters, from 1 [default: the end of the line]
    #[arg(long, requires = "line", value_parser = clap::value_parser!(u32).range(1..))]
    column: Option<u32>,
    /// Words of the comment to anchor; may be repeated
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    anchor: Vec<String>,
    /// How hard to anchor: above 1 amplifies, 1 is plain, 0 ignores, below 0 reverses
    #[arg(long, value_name = "W", allow_negative_numbers = true)]
    strength: Option<Strength>,
    /// The language [default: from the file's name]
    #[arg(long, value_name = "ID")]
    language: Option<String>,
    /// A catalog name, a GGUF file, a Hugging Face repository or a safetensors folder
    #[arg(long, value_name = "M")]
    model: Option<String>,
    /// After this many tokens, finish the line and stop
    #[arg(long, value_name = "N")]
    max_tokens: Option<usize>,
}

impl Place {
    pub fn settings(&self) -> Result<Settings> {
        let mut settings = super::settings(self.model.as_deref());
        settings.strength = self.strength.unwrap_or(settings.strength);
        settings.max_tokens = self.max_tokens.unwrap_or(settings.max_tokens);
        settings.validate()?;
        Ok(settings)
    }

    pub fn request(&self) -> Result<(Request, LineEnding)> {
        let is_stdin = self.file.as_os_str() == "-";
        let source = if is_stdin {
            io::read_to_string(io::stdin())
        } else {
            std::fs::read_to_string(&self.file)
        };
        let source = source.with_context(|| format!("cannot read {}", self.file.display()))?;
        let (text, line_ending) = text::normalize(&source);
        let language = Language::detect(self.language.as_deref().unwrap_or(""), &self.file);
        let cursor = offset(&text, self.line, self.column)?;
        let mut request = Request::new(text, cursor, language);
        if let Some(name) = self.file.file_name().filter(|_| !is_stdin) {
            request.path = name.to_string_lossy().into_owned();
        }
        for words in &self.anchor {
            mark(&mut request, words)?;
        }
        Ok((request, line_ending))
    }
}

fn offset(text: &str, line: Option<u32>, column: Option<u32>) -> Result<usize> {
    let Some(number) = line else {
        return Ok(text.len());
    };
    let lines: Vec<&str> = text.split('\n').take(number as usize).collect();
    ensure!(
        lines.len() == number as usize,
        "there is no line {number}; the last is {}",
        lines.len()
    );
    let (above, line) = (&lines[..lines.len() - 1], lines[lines.len() - 1]);
    let within = column.and_then(|column| line.char_indices().nth(column as usize - 1));
    Ok(above.iter().map(|line| line.len() + 1).sum::<usize>()
        + within.map_or(line.len(), |(at, _)| at))
}

/// Anchors `words` in the intent at the cursor: as whole words if they occur so, and in its prose before its examples.
pub fn mark(request: &mut Request, words: &str) -> Result<Range<usize>> {
    let Request {
        text,
        cursor,
        language,
        ..
    } = &*request;
    let intent = (syntax::site(text, *language, *cursor).intent)
        .or_else(|| syntax::hole(text, *language, *cursor).map(|hole| hole.intent))
        .context("there is no comment or docstring at the cursor to anchor words in")?;
    let comment = &text[intent.range.clone()];
    let touches = |spans: &[Range<usize>], found: &Range<usize>| {
        spans.iter().any(|span| text::overlaps(span, found))
    };
    let rank = |found: &Range<usize>| {
        let is_part = text[..found.start].ends_with(char::is_alphanumeric)
            || text[found.end..].starts_with(char::is_alphanumeric);
        (is_part, !touches(&intent.prose, found))
    };
    let range = (comment.match_indices(words))
        .map(|(at, _)| intent.range.start + at..intent.range.start + at + words.len())
        .filter(|found| {
            !found.is_empty() && (touches(&intent.prose, found) || touches(&intent.examples, found))
        })
        .min_by_key(rank)
        .with_context(|| format!("{words:?} is not in the comment at the cursor:\n{comment}"))?;
    request.anchors.push(Anchor {
        range: range.clone(),
        strength: None,
    });
    Ok(range)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_and_columns_count_from_one_in_characters() {
        let at = |line, column| offset("é\n🧭ab\n", line, column).ok();
        assert_eq!(at(None, None), Some(10));
        assert_eq!(at(Some(1), None), Some(2));
        assert_eq!(at(Some(2), Some(2)), Some(7));
        assert_eq!(at(Some(2), Some(99)), Some(9));
        assert_eq!(at(Some(3), Some(1)), Some(10));
        assert_eq!(at(Some(4), None), None);
    }

    #[test]
    fn a_mark_prefers_the_whole_word_in_the_comment() {
        let text = "def odd(xs):\n    \"\"\"Sum the oddly odd numbers.\"\"\"\n";
        let mut request = Request::new(text, text.len(), Language::named("python"));
        assert_eq!(
            mark(&mut request, "odd").unwrap().start,
            text.rfind("odd").unwrap()
        );
        assert!(mark(&mut request, "xs").is_err());
        assert!(mark(&mut request, "").is_err());
    }
}
