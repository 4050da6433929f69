//! `anchor-ls complete`: the code for a place in a file.

use std::io::{self, Write};

use anyhow::Result;
use serde::Serialize;
use serde_json::json;

use super::{place::Place, stream::stream};
use crate::{
    cancel::Cancel,
    check::{self, Trial},
    complete::{Completion, Engine, Finish, Request, Round, Stats},
    settings::Settings,
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    place: Place,
    /// Run the alternatives against the comment's examples in a sandbox, and print the first that passes
    #[arg(long)]
    check: bool,
    /// Print all the alternatives, the first suggestion first
    #[arg(long, conflicts_with = "check")]
    alternatives: bool,
    /// Print a JSON object with the text, token counts and times (a line each, with --alternatives)
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Report {
    text: String,
    finish: Finish,
    #[serde(flatten)]
    stats: Stats,
}

pub fn run(args: Args) -> Result<()> {
    let (request, line_ending) = args.place.request()?;
    let settings = args.place.settings()?;
    if args.check {
        let intent = request.intent();
        check::ensure_available(&request.text, request.language, intent.as_ref(), &settings)?;
    }
    let mut engine = super::engine(&settings)?;
    let (cancel, mut out) = (Cancel::default(), io::stdout().lock());

    let completions = if args.check {
        vec![checked(&mut engine, &request, &settings)?]
    } else if args.alternatives {
        engine.alternatives(&request, &settings, &cancel)?
    } else if args.json {
        vec![engine.complete(&request, &settings, &cancel, &mut |_| {})?]
    } else {
        return stream(&mut engine, &request, &settings, line_ending, &mut out).map(drop);
    };

    for (index, completion) in completions.iter().enumerate() {
        let text = line_ending.restore(&completion.text);
        if args.json {
            let (finish, stats) = (completion.finish, completion.stats);
            writeln!(
                out,
                "{}",
                json!(Report {
                    text,
                    finish,
                    stats
                })
            )?;
        } else if args.alternatives {
            writeln!(out, "── {} of {} ──\n{text}", index + 1, completions.len())?;
        } else {
            write!(out, "{text}")?;
        }
    }
    Ok(out.flush()?)
}

fn checked(engine: &mut Engine, request: &Request, settings: &Settings) -> Result<Completion> {
    let (mut trial, cancel) = (Trial::default(), Cancel::default());
    for round in Round::ALL {
        let candidates = engine.round(round, request, settings, &cancel)?;
        if let Some(passed) = trial.first_passing(request, candidates, settings, &cancel)? {
            return Ok(passed);
        }
    }
    Err(trial.give_up())
}
