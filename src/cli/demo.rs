//! `anchor-ls demo`: the same intents, written plainly and with one word anchored.

use std::io::{self, Write};

use anyhow::Result;
use console::style;

use super::{place::mark, stream::stream};
use crate::{
    anchor::Strength, complete::Request, settings::Settings, syntax::Language, text::LineEnding,
};

#[derive(clap::Args)]
pub struct Args {
    /// The model to use
    #[arg(long, value_name = "M", default_value = "smollm2-360m")]
    model: String,
}

/// Python, and the word to anchor in it.
const INTENTS: &[(&str, &str)] = &[
    (
        "def count_vowels(text):\n    \"\"\"Count the uppercase vowels in the text.\"\"\"\n",
        "uppercase",
    ),
    (
        "def strip_text(text):\n    \"\"\"Remove only the trailing whitespace from text.\"\"\"\n",
        "trailing",
    ),
    (
        "def filter_even(numbers):\n    \"\"\"Remove the even numbers and return what is left.\"\"\"\n",
        "Remove",
    ),
    (
        "def count_lines(text):\n    \"\"\"Count the non-empty lines in text.\"\"\"\n",
        "non-empty",
    ),
];

pub fn run(args: Args) -> Result<()> {
    let anchored = super::settings(Some(&args.model));
    let plain = Settings {
        strength: Strength::PLAIN,
        ..anchored.clone()
    };
    let mut engine = super::engine(&anchored)?;
    let mut out = io::stdout().lock();
    for (text, word) in INTENTS {
        let mut request = Request::new(*text, text.len(), Language::named("python"));
        let range = mark(&mut request, word)?;
        let highlighted = style(word).bold().yellow().underlined();
        write!(
            out,
            "\n{}{highlighted}{}",
            &text[..range.start],
            &text[range.end..]
        )?;

        let title = format!("with \"{word}\" anchored");
        for (title, settings) in [
            (style("plain").red(), &plain),
            (style(title.as_str()).green(), &anchored),
        ] {
            writeln!(out, "  {}", title.bold())?;
            // Neither run may profit from the other.
            engine.clear();
            let completion = stream(&mut engine, &request, settings, LineEnding::Lf, &mut out)?;
            let speed = completion.stats.tokens_per_second().unwrap_or(0.0);
            writeln!(
                out,
                "\n    {}",
                style(format!("({speed:.0} tokens/s)")).dim()
            )?;
        }
    }
    Ok(())
}
