//! Any text, any offset and any model output are safe.

use proptest::{
    prelude::*,
    sample::{Index, select},
};

use super::{ending, fixtures::fixtures, stream};
use crate::syntax::{Language, definitions, fits, hole, intent_at, outline, site};

const PIECES: &[&str] = &[
    "\n",
    "\n",
    "\n    ",
    "\n  ",
    "\n\t",
    "\n        ",
    " ",
    "\r",
    "\u{a0}",
    "\u{2028}",
    "é",
    "🧭",
    "x",
    "r",
    "R",
    "(",
    ")",
    "{",
    "}",
    "[",
    "]",
    "[[",
    "]]",
    "\"",
    "'",
    "\"\"\"",
    "`",
    "```",
    "${",
    "#{",
    "\\",
    "#",
    "//",
    "/",
    "/*",
    "*/",
    "--",
    "<<A",
    "A",
    "%w",
    "=begin",
    "?>",
    "<?",
    ":",
    ";",
    ",",
    ".",
    "|",
    " = ",
    "=>",
    "<",
    "<|fim_",
    "pad|>",
    "def f",
    "fn f()",
    "function",
    "class A",
    "if x",
    "else",
    "end",
    "do",
    "return total",
    "Here is the",
    ">>> ",
    "<anchor>",
    "</anchor>",
    "@",
    "TODO",
];

fn noise(pieces: usize) -> impl Strategy<Value = String> {
    prop::collection::vec(select(PIECES), 0..pieces).prop_map(|pieces| pieces.concat())
}

/// A fixture with a stretch replaced by noise, and an offset that is often in that noise.
fn damaged() -> impl Strategy<Value = (Language, String, usize)> {
    let parts = (
        select(fixtures().collect::<Vec<_>>()),
        any::<[Index; 2]>(),
        0..400_usize,
        noise(12),
        any::<bool>(),
    );
    parts.prop_map(
        |((language, mut text), [start, offset], length, noise, near)| {
            let start = start.index(text.len());
            text.replace_range(start..text.len().min(start + length * length / 400), &noise);
            let offset = if near {
                start + offset.index(noise.len() + 1)
            } else {
                offset.index(text.len() + 3)
            };
            (language, text, offset)
        },
    )
}

/// Calls everything, and slices the text with each range that comes back.
fn exercise(text: &str, language: Language, offset: usize) {
    let hole = hole(text, language, offset);
    let mut ranges = Vec::new();
    if let Some(hole) = &hole {
        assert!(hole.intent.range.end <= hole.replace.start);
        ranges.push(hole.replace.clone());
    }
    let intents = [
        intent_at(text, language, offset),
        site(text, language, offset).intent,
        hole.map(|hole| hole.intent),
    ];
    for intent in intents.into_iter().flatten() {
        for part in intent
            .prose
            .iter()
            .chain(&intent.examples)
            .chain(&intent.words(text))
        {
            assert!(intent.range.start <= part.start && part.end <= intent.range.end);
            assert!(!text[part.clone()].contains('\n'));
        }
        ranges.extend(intent.signature.into_iter().chain([intent.range]));
    }
    let outline = outline(text, language, offset);
    ranges.extend(outline.imports.into_iter().chain(outline.enclosing));
    ranges.extend(
        definitions(text, language)
            .into_iter()
            .flat_map(|found| [found.name, found.header]),
    );
    assert!(ranges.into_iter().all(|range| text.get(range).is_some()));
    assert!(fits(text, language, offset..offset, ""));
    ending(text, language, offset).fit("a)\n}\nend\n", true);
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn any_offset_in_any_text_is_safe((language, text, offset) in damaged()) {
        exercise(&text, language, offset);
    }

    #[test]
    fn streamed_text_only_grows((language, text, offset) in damaged(), noise in noise(30), truth in 0..40_usize) {
        let rest = &text[text.floor_char_boundary(offset)..];
        let raw = format!("{}{noise}", &rest[..rest.floor_char_boundary(truth)]);
        let (fit, _) = stream(&ending(&text, language, offset), &raw);
        prop_assert!(!fit.text.contains("<|fim_pad|>"));
    }
}

#[test]
fn huge_lines_and_deep_nesting_are_safe() {
    let stairs: String = (0..600)
        .map(|depth| format!("{}if (a) {{\n", " ".repeat(depth)))
        .collect();
    for piece in [
        "(", "{\n", "`${", "/*", "# a\n", "'", "a.b(c), ", "\n", "@a\n", &stairs,
    ] {
        let text = piece.repeat(300_000 / piece.len());
        for id in ["javascript", "python"] {
            exercise(&text, Language::named(id), text.len() / 2);
        }
    }
}
