//! The command line: a file per subcommand.

mod bench;
mod complete;
mod demo;
mod doctor;
mod eval;
mod explain;
mod model;
mod place;
mod stream;

use std::{io, path::PathBuf, process::ExitCode};

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

use crate::{
    complete::Engine,
    llama,
    models::{self, Precision},
    settings::{self, Settings},
};

#[derive(Parser)]
#[command(version, about)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    /// Accepted for editors that pass it; the server always uses stdio
    #[arg(long, global = true, hide = true)]
    stdio: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Run the language server over stdio (the default)
    Serve,
    /// Print the code for a place in a file
    Complete(complete::Args),
    /// Show plain and anchored code for the same comments, generated live
    Demo(demo::Args),
    /// Show how much each word of a comment influenced its code
    Explain(explain::Args),
    /// Measure pass@1 with and without anchoring on a set of tasks
    Eval(Box<eval::Args>),
    /// Time anchor-ls beside stock llama.cpp
    Bench(bench::Args),
    /// Report the settings, hardware and model in use, and generate a few tokens
    Doctor,
    /// List, download and delete models
    Model(model::Args),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

fn run(command: Command) -> Result<()> {
    llama::check_cpu()?;
    match command {
        Command::Serve => crate::lsp::serve(),
        Command::Complete(args) => complete::run(args),
        Command::Demo(args) => demo::run(args),
        Command::Explain(args) => explain::run(args),
        Command::Eval(args) => eval::run(*args),
        Command::Bench(args) => bench::run(args),
        Command::Doctor => doctor::run(),
        Command::Model(args) => model::run(args),
        Command::Completions { shell } => {
            clap_complete::generate(shell, &mut Cli::command(), "anchor-ls", &mut io::stdout());
            Ok(())
        }
    }
}

pub fn main() -> ExitCode {
    match run(Cli::parse().command.unwrap_or(Command::Serve)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            let io_kind = error.downcast_ref::<io::Error>().map(io::Error::kind);
            if io_kind != Some(io::ErrorKind::BrokenPipe) {
                eprintln!("error: {error:#}");
            }
            ExitCode::FAILURE
        }
    }
}

/// The user's settings, with the model that a flag names.
fn settings(model: Option<&str>) -> Settings {
    let mut resolved = settings::user();
    for problem in &resolved.problems {
        eprintln!("warning: {problem}");
    }
    if let Some(model) = model {
        resolved.settings.model = model.to_owned();
    }
    resolved.settings
}

/// The GGUF of the model that the settings stand for. Only a model that they name is downloaded.
fn model_path(settings: &Settings) -> Result<PathBuf> {
    if settings.model.is_empty() {
        models::ensure_local("")?;
    }
    model::pull(models::chosen(&settings.model), Precision::Q8_0)
}

fn engine(settings: &Settings) -> Result<Engine> {
    let engine = Engine::load(&model_path(settings)?, settings, &mut |_| {})?;
    if let Some(notice) = engine.info().notice {
        eprintln!("warning: {notice}");
    }
    Ok(engine)
}
