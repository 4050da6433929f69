//! `anchor-ls complete`: the code for a place in a file.

use std::io::{self, Write};

use anyhow::{Result, bail};
use serde::Serialize;

use super::place::Place;
use crate::{
    cancel::Cancel,
    check::{self, Verdict},
    complete::{Completion, Finish, Stats},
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
    let mut engine = super::engine(&settings)?;
    let (cancel, mut out) = (Cancel::default(), io::stdout().lock());

    let completions = if args.check {
        let mut all = engine.alternatives(&request, &settings, &cancel)?;
        match check::first_passing(&request, &all, &settings, &cancel)? {
            Verdict::Passed(index) => vec![all.swap_remove(index)],
            Verdict::Failed(message) => bail!(message),
        }
    } else if args.alternatives {
        engine.alternatives(&request, &settings, &cancel)?
    } else if args.json {
        vec![engine.complete(&request, &settings, &cancel, &mut |_| {})?]
    } else {
        let mut stream = Stream::new(&cancel, |text| {
            write!(out, "{}", line_ending.restore(text)).and_then(|()| out.flush())
        });
        let result = engine.complete(&request, &settings, &cancel, &mut |text| stream.show(text));
        stream.finish()?;
        return result.map(drop);
    };

    let count = completions.len();
    for (
        index,
        Completion {
            text,
            finish,
            stats,
            ..
        },
    ) in completions.into_iter().enumerate()
    {
        let text = line_ending.restore(&text);
        if args.json {
            writeln!(
                out,
                "{}",
                serde_json::to_string(&Report {
                    text,
                    finish,
                    stats
                })?
            )?;
        } else if args.alternatives {
            writeln!(out, "── {} of {count} ──\n{text}", index + 1)?;
        } else {
            write!(out, "{text}")?;
        }
    }
    Ok(out.flush()?)
}

/// Writes a growing text a piece at a time, and stops the model if the reader goes away.
pub struct Stream<'a, W> {
    cancel: &'a Cancel,
    write: W,
    written: usize,
    result: io::Result<()>,
}

impl<'a, W: FnMut(&str) -> io::Result<()>> Stream<'a, W> {
    pub fn new(cancel: &'a Cancel, write: W) -> Self {
        Self {
            cancel,
            write,
            written: 0,
            result: Ok(()),
        }
    }

    pub fn show(&mut self, text: &str) {
        if let Some(new) = text.get(self.written..) {
            self.written = text.len();
            if let Err(error) = (self.write)(new) {
                self.result = Err(error);
                self.cancel.cancel();
            }
        }
    }

    pub fn finish(self) -> io::Result<()> {
        self.result
    }
}
