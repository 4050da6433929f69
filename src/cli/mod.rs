//! The command line: a file per subcommand.

pub mod model;

use std::{io, process::ExitCode};

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

use crate::llama;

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
    /// List, download and delete models
    Model(model::Args),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

fn run(command: Command) -> Result<()> {
    llama::check_cpu()?;
    match command {
        Command::Serve => anyhow::bail!("this build has no server"),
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
