//! From a place in a file to the tokens of each lane: budget, format, masking and token healing.

mod format;
mod neighbours;
#[cfg(test)]
mod tests;
mod window;

use std::ops::Range;

pub use self::{format::Format, neighbours::Neighbour};
use crate::{
    llama::{Token, Vocab},
    syntax::{self, Intent, Language},
};

/// Every lane pays for the text after the cursor again whenever the intent changes, so it is short.
const SUFFIX_TOKENS: usize = 96;
/// Room for the format's markers and the file's name.
const FRAME_TOKENS: usize = 32;
const MAX_NAME_BYTES: usize = 80;
const MAX_HEALED_TOKENS: usize = 4;

pub struct Source<'a> {
    pub text: &'a str,
    pub cursor: usize,
    pub language: Language,
    pub path: &'a str,
    pub intent: Option<&'a Intent>,
    /// Spans that must survive when even the intent is too long.
    pub anchored: Vec<Range<usize>>,
    pub neighbours: &'a [Neighbour],
}

/// The part of a file that the model sees, the same in every lane but for the masks.
pub struct Prompt<'a> {
    vocab: &'a Vocab,
    text: &'a str,
    head: String,
    ranges: Vec<Range<usize>>,
    /// The markup of `<anchor>` tags.
    hidden: Vec<Range<usize>>,
    opening: Vec<Token>,
    closing: Vec<Token>,
    /// The end of the text, left out for the model to write again. A prompt that stops inside what
    /// would be one token, such as between a newline and its indent, misleads the model.
    pub healed: Vec<u8>,
}

impl<'a> Prompt<'a> {
    pub fn new(vocab: &'a Vocab, source: &Source<'a>, budget: usize) -> Self {
        let Source {
            text,
            cursor,
            language,
            ..
        } = *source;
        let format = Format::of(vocab);
        let suffix_budget = if format == Format::Plain {
            0
        } else {
            SUFFIX_TOKENS.min(budget / 8)
        };
        let neighbour_budget = budget / 8;
        let file_budget = budget - suffix_budget - neighbour_budget - FRAME_TOKENS.min(budget / 8);

        let outline = syntax::outline(text, language, cursor);
        let ranges = window::before_cursor(vocab, source, &outline, file_budget);
        let after = window::after_cursor(vocab, source, suffix_budget);
        let hidden = tag_markup(source, ranges.iter().chain([&after]));
        let suffix = vocab.tokenize_within(&without(text, after, &hidden));
        let (opening, closing) = format.frame(vocab, &suffix);
        let mut prompt = Self {
            vocab,
            text,
            head: head(vocab, source, &outline.imports, &ranges, neighbour_budget),
            ranges,
            hidden,
            opening,
            closing,
            healed: Vec::new(),
        };
        prompt.healed = prompt.healable(source);
        prompt
    }

    /// A lane's tokens, with the `masks` left out.
    pub fn tokens(&self, masks: &[Range<usize>]) -> Vec<Token> {
        let mut tokens = self.up_to_cursor(masks);
        tokens.extend(&self.closing);
        if tokens.is_empty() {
            tokens = self.vocab.tokenize("\n");
        }
        tokens
    }

    /// The start of a lane's tokens, which further typing leaves as it is.
    pub fn up_to_cursor(&self, masks: &[Range<usize>]) -> Vec<Token> {
        let mut tokens = self.vocab.tokenize(&self.render(masks));
        let mut removed = Vec::new();
        while removed.len() < self.healed.len()
            && let Some(token) = tokens.pop()
        {
            removed.splice(..0, self.vocab.piece(token).iter().copied());
        }
        tokens.extend(
            self.vocab
                .spell(&removed[..removed.len().saturating_sub(self.healed.len())]),
        );
        [self.opening.as_slice(), &tokens].concat()
    }

    fn render(&self, masks: &[Range<usize>]) -> String {
        let text = self.text;
        // A deleted word takes a space with it, so that what is left reads as ordinary text.
        let with_space = |mask: &Range<usize>| {
            let start = self
                .hidden
                .iter()
                .find(|h| h.end == mask.start)
                .map_or(mask.start, |h| h.start);
            let end = self
                .hidden
                .iter()
                .find(|h| h.start == mask.end)
                .map_or(mask.end, |h| h.end);
            let (before, after) = (text[..start].trim_end_matches(' '), &text[end..]);
            if before.len() < start
                && !before.ends_with('\n')
                && !after.starts_with(char::is_alphanumeric)
            {
                start - 1..end
            } else {
                start
                    ..end
                        + usize::from(
                            after.starts_with(' ')
                                && !text[..start].ends_with(char::is_alphanumeric),
                        )
            }
        };
        let mut removed: Vec<_> = masks
            .iter()
            .map(with_space)
            .chain(self.hidden.clone())
            .collect();
        removed.sort_by_key(|range| range.start);
        let parts = self
            .ranges
            .iter()
            .map(|range| without(text, range.clone(), &removed));
        parts.fold(self.head.clone(), |rendered, part| rendered + &part)
    }

    /// The longest run of final tokens that some longer token starts with.
    fn healable(&self, source: &Source) -> Vec<u8> {
        // Never a part of the intent's words, or a masked lane would be handed them.
        let words = source
            .intent
            .into_iter()
            .flat_map(|i| i.prose.iter().chain(&i.examples));
        let fixed = words.chain(&source.anchored).chain(&self.hidden);
        let ends = fixed
            .filter(|range| range.start < source.cursor)
            .map(|range| range.end);
        let window_start = self.ranges.last().map_or(0, |window| window.start);
        let free = source
            .cursor
            .saturating_sub(ends.fold(window_start, usize::max));

        let recent = self
            .text
            .ceil_char_boundary(source.cursor.saturating_sub(256).max(window_start));
        let tokens = self
            .vocab
            .tokenize_within(&self.text[recent..source.cursor]);
        let extends = |bytes: &Vec<u8>| {
            let mut longer = self.vocab.starting_with(bytes).iter();
            longer.any(|&token| self.vocab.piece(token).len() > bytes.len())
        };
        (1..=MAX_HEALED_TOKENS.min(tokens.len()))
            .rev()
            .map(|count| self.vocab.bytes(&tokens[tokens.len() - count..]))
            .find(|bytes| bytes.len() <= free && extends(bytes))
            .unwrap_or_default()
    }
}

/// What goes before the file's own text: other files' signatures, and its name where that helps.
fn head(
    vocab: &Vocab,
    source: &Source,
    imports: &[Range<usize>],
    ranges: &[Range<usize>],
    budget: usize,
) -> String {
    let Source {
        text,
        cursor,
        language,
        ..
    } = *source;
    // The comment's own words choose nothing, or typing it would keep emptying the model's cache.
    let comment = source
        .intent
        .cloned()
        .or_else(|| syntax::intent_at(text, language, cursor));
    let comment = Vec::from_iter(comment.map(|intent| intent.range));
    let code: String = ranges
        .iter()
        .map(|range| without(text, range.clone(), &comment))
        .collect();
    let imports: Vec<&str> = imports.iter().map(|range| &text[range.clone()]).collect();
    let mut head = neighbours::describe(
        vocab,
        source.neighbours,
        language,
        (&imports, &[&code]),
        budget,
    );
    // With no code in sight, only the name tells the model which language to write.
    if !head.is_empty() || code.trim().is_empty() {
        let name = source
            .path
            .lines()
            .next()
            .filter(|name| name.len() <= MAX_NAME_BYTES);
        let gap = if head.is_empty() { "" } else { "\n" };
        head += &format!(
            "{gap}{}\n\n",
            language.comment(name.unwrap_or(language.id()))
        );
    }
    head
}

fn tag_markup<'a>(
    source: &Source,
    ranges: impl Iterator<Item = &'a Range<usize>>,
) -> Vec<Range<usize>> {
    let own = source.intent.map(|intent| intent.range.clone());
    let mut markup: Vec<Range<usize>> = (ranges.cloned().chain(own))
        .flat_map(|range| syntax::tags(source.text, range))
        .filter(|tag| syntax::intent_at(source.text, source.language, tag.inner.start).is_some())
        .flat_map(|tag| [tag.open, tag.close])
        .collect();
    markup.sort_by_key(|range| range.start);
    markup
}

/// The text of `range` without the `removed` spans, which are sorted by their starts.
fn without(text: &str, range: Range<usize>, removed: &[Range<usize>]) -> String {
    let (mut kept, mut at) = (String::new(), range.start);
    for span in removed.iter().take_while(|span| span.start < range.end) {
        kept += &text[at..span.start.max(at)];
        at = span.end.clamp(at, range.end);
    }
    kept + &text[at..range.end]
}
