//! Cases for the whole of `syntax`. In each text, `▮` is the cursor.

mod cuts;
mod endings;
mod fixtures;
mod holes;
mod intents;
mod properties;

use super::{Ending, Fit, Language, site, without_repeat};

const STOPS: [&str; 3] = ["<|file_sep|>", "<|fim_pad|>", "[PREFIX]"];

fn cursor(marked: &str) -> (String, usize) {
    (marked.replace('▮', ""), marked.find('▮').expect("a cursor"))
}

fn ending(text: &str, language: Language, cursor: usize) -> Ending {
    Ending::new(
        text,
        language,
        cursor,
        &site(text, language, cursor),
        &STOPS.map(String::from),
    )
}

/// Streams `raw` a character at a time and checks that the text only grows, or loses only a repeat. Returns the last fit,
/// and how much of `raw` was read.
fn stream(ending: &Ending, raw: &str) -> (Fit, usize) {
    let (mut shown, mut settled) = (String::new(), String::new());
    let steps = raw.char_indices().map(|(at, _)| (at, false));
    for (end, last) in steps.chain([(raw.len(), false), (raw.len(), true)]) {
        let fit = ending.fit(&raw[..end], last);
        let looped = super::ending::repetition(&raw[..end]).is_some();
        assert!(
            looped || fit.text.starts_with(&shown),
            "{shown:?} became {:?} after {:?}",
            fit.text,
            &raw[..end]
        );
        assert!(
            fit.text.starts_with(&settled),
            "{settled:?} was cut to {:?}",
            fit.text
        );
        settled = settled.max(without_repeat(&fit.text).to_owned());
        if fit.done || last {
            return (fit, end);
        }
        shown = fit.text;
    }
    unreachable!("the last step returns")
}

/// Fails with every case that came out wrong, not only the first.
#[track_caller]
fn check<'a>(cases: impl IntoIterator<Item = (&'a str, String, &'a str)>) {
    let wrong: Vec<_> = (cases.into_iter())
        .filter(|(_, got, expected)| got != expected)
        .map(|(case, got, expected)| {
            format!("{case:?}\n       got {got:?}\n  expected {expected:?}")
        })
        .collect();
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}
