//! `anchor-ls explain`: which words of a comment the code heeds, and where their hold fades.

use std::io::{self, Write};

use anyhow::Result;
use console::{Alignment, pad_str, style};
use serde_json::json;

use super::place::Place;
use crate::cancel::Cancel;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    place: Place,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

/// From cold to hot: a background of the 256-colour palette, and a stand-in where there is no colour.
const HEAT: [(u8, char); 5] = [(236, ' '), (52, '░'), (124, '▒'), (166, '▓'), (208, '█')];
const BAR: f64 = 20.0;

pub fn run(args: Args) -> Result<()> {
    let (request, _) = args.place.request()?;
    let settings = args.place.settings()?;
    let explanation = super::engine(&settings)?.explain(&request, &settings, &Cancel::default())?;
    let words = explanation
        .words
        .iter()
        .map(|word| (&request.text[word.range.clone()], word));
    let mut out = io::stdout().lock();
    if args.json {
        let words = words.map(
            |(text, w)| json!({ "text": text, "influence": w.influence, "ignored": w.ignored }),
        );
        let pieces = explanation
            .pieces
            .iter()
            .map(|(text, influence)| json!({ "text": text, "influence": influence }));
        let report =
            json!({ "words": words.collect::<Vec<_>>(), "pieces": pieces.collect::<Vec<_>>() });
        return Ok(writeln!(out, "{report}")?);
    }

    writeln!(out, "{}", style("Each word's influence on the code").bold())?;
    let width = words
        .clone()
        .map(|(text, _)| console::measure_text_width(text))
        .max()
        .unwrap_or(0);
    for (text, word) in words {
        let bar = "█".repeat((word.influence * BAR).round() as usize);
        let note = if word.ignored {
            "seems ignored: try --anchor"
        } else {
            ""
        };
        let text = pad_str(text, width, Alignment::Left, None);
        let line = format!(
            "  {text} {:.2} {bar:<20} {}",
            word.influence,
            style(note).yellow()
        );
        writeln!(out, "{}", line.trim_end())?;
    }

    writeln!(
        out,
        "\n{}",
        style("The comment's influence along the code").bold()
    )?;
    let heated = explanation.pieces.iter().flat_map(|(text, influence)| {
        let heat = HEAT[((influence.sqrt() * HEAT.len() as f64) as usize).min(HEAT.len() - 1)];
        text.chars().map(move |c| (c, heat))
    });
    let heated: Vec<_> = heated.collect();
    for line in heated
        .split(|(c, _)| *c == '\n')
        .filter(|line| !line.is_empty())
    {
        let paint = |&(c, (colour, _)): &(char, (u8, char))| {
            style(c).white().on_color256(colour).to_string()
        };
        writeln!(out, "  {}", line.iter().map(paint).collect::<String>())?;
        if !console::colors_enabled() {
            let shades = line
                .iter()
                .map(|&(c, (_, shade))| if c.is_whitespace() { c } else { shade });
            writeln!(out, "  {}", shades.collect::<String>().trim_end())?;
        }
    }
    Ok(())
}
