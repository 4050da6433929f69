//! The time from a request to its first text, in the situations that typing makes.

use std::time::Instant;

use anyhow::Result;

use super::{Bench, median, table};
use crate::{
    cancel::{Cancel, Cancelled},
    cli::place::mark,
    complete::{Engine, Request},
    prompt::Format,
    syntax::Language,
};

const FILE_TOKENS: usize = 1500;
/// llama.vim's default window, before and after the cursor.
const PEER_WINDOW: (usize, usize) = (768, 254);
const COMMENT: &str =
    "def pick(orders):\n    \"\"\"Return the order with the highest price among those that are";
const LAST_WORDS: [&str; 5] = ["paid", "late", "open", "large", "recent"];

pub fn report(bench: &mut Bench) -> Result<()> {
    let mut engine = Engine::open(&bench.model, &bench.settings)?;
    let before = bench.context(FILE_TOKENS) + COMMENT;
    let finished = |word: &str| format!("{before} {word}.\"\"\"\n    ");
    let request = |head: &str, tail: &str| {
        Request::new(
            format!("{head}{tail}"),
            head.len(),
            Language::named("python"),
        )
    };

    // The server prefills between keystrokes, which leaves at most the last word to do.
    let mut rows: Vec<(String, Vec<f64>)> = Vec::new();
    for (round, word) in LAST_WORDS.into_iter().enumerate() {
        let prompt = bench.tokens(&finished(word));
        for (name, peer) in &mut bench.peers {
            let cache = if round == 0 { "cold" } else { "warm" };
            note(
                &mut rows,
                format!("{name}, {cache}"),
                peer.run(&prompt, 0, round > 0)?.first.as_secs_f64(),
            );
        }
        let typed = format!("{before} {word}");
        engine.warm(&request(&typed, "\"\"\"\n"), &Cancel::default())?;
        let mut request = request(&finished(word), "\n");
        note(
            &mut rows,
            "anchor-ls".into(),
            first_text(&mut engine, bench, &request)?,
        );
        mark(
            &mut request,
            ["highest", "price", "among", "those", "that"][round],
        )?;
        note(
            &mut rows,
            "anchor-ls, after marking a word".into(),
            first_text(&mut engine, bench, &request)?,
        );
    }
    show(
        &format!("First text after finishing a comment in a file of {FILE_TOKENS} tokens"),
        rows,
    );

    let vocab = bench.model.vocab().clone();
    let format = Format::of(&vocab);
    if format == Format::Plain {
        return Ok(());
    }
    let after = format!("\n\n\n{}", bench.context(2 * PEER_WINDOW.1));
    let suffix = vocab.tokenize_within(&after);
    let (opening, closing) = format.frame(&vocab, &suffix[..PEER_WINDOW.1.min(suffix.len())]);
    let skipped = bench.tokens(&before).len().saturating_sub(PEER_WINDOW.0);
    let mut rows = Vec::new();
    for (round, word) in LAST_WORDS.into_iter().enumerate() {
        let prompt = [
            &opening,
            &bench.tokens(&finished(word))[skipped..],
            &closing,
        ]
        .concat();
        let mut times = Vec::new();
        for (name, peer) in &mut bench.peers {
            times.push((
                format!("{name}, warm"),
                peer.run(&prompt, 0, true)?.first.as_secs_f64(),
            ));
        }
        times.push((
            "anchor-ls".into(),
            first_text(&mut engine, bench, &request(&finished(word), &after))?,
        ));
        // The first round only fills the caches.
        for (name, seconds) in times.into_iter().filter(|_| round > 0) {
            note(&mut rows, name, seconds);
        }
    }
    show(
        "First text in the middle of that file, after editing the comment",
        rows,
    );
    Ok(())
}

/// Seconds until there is something to show, or until the model stops without it.
fn first_text(engine: &mut Engine, bench: &Bench, request: &Request) -> Result<f64> {
    let (cancel, start) = (Cancel::default(), Instant::now());
    match engine.complete(request, &bench.settings, &cancel, &mut |_| cancel.cancel()) {
        Err(error) if !error.is::<Cancelled>() => Err(error),
        _ => Ok(start.elapsed().as_secs_f64()),
    }
}

fn note(rows: &mut Vec<(String, Vec<f64>)>, name: String, seconds: f64) {
    match rows.iter_mut().find(|(other, _)| *other == name) {
        Some((_, times)) => times.push(seconds),
        None => rows.push((name, vec![seconds])),
    }
}

fn show(title: &str, mut rows: Vec<(String, Vec<f64>)>) {
    rows.sort_by_key(|(name, _)| name.starts_with("anchor-ls"));
    table(
        title,
        "ms",
        rows.into_iter()
            .map(|(name, times)| (name, 1000.0 * median(times))),
    );
}
