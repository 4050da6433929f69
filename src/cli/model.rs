//! `anchor-ls model`: list, download and delete models.

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
};

use anyhow::Result;
use indicatif::{DecimalBytes, ProgressBar, ProgressStyle};

use crate::{
    cancel::Cancel,
    llama,
    models::{self, Precision, Progress},
};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show the catalog, and which of its models are installed
    List,
    /// Download and import a model if need be, and print the path of its GGUF
    Pull {
        /// A catalog name, a Hugging Face repository (OWNER/NAME[:QUANT]) or a safetensors folder
        /// [default: the model recommended for this machine]
        model: Option<String>,
        /// Import safetensors as F32 instead of Q8_0: four times the size, for comparing logits
        #[arg(long, requires = "model")]
        unquantized: bool,
    },
    /// Delete what `pull` stored for a model
    Remove {
        /// The name that was given to `pull`
        model: String,
    },
}

pub fn run(args: Args) -> Result<()> {
    match args.action {
        Action::List => list(),
        Action::Pull { model, unquantized } => {
            let spec = model.unwrap_or_else(|| models::recommended().name.clone());
            let path = pull(
                &spec,
                if unquantized {
                    Precision::F32
                } else {
                    Precision::Q8_0
                },
            )?;
            // Nothing has looked inside a file of the user's own.
            if Path::new(&spec).is_file() {
                llama::Vocab::load(&path)?;
            }
            Ok(writeln!(io::stdout(), "{}", path.display())?)
        }
        Action::Remove { model } => {
            models::remove(&model)?;
            eprintln!("Removed {model}");
            Ok(())
        }
    }
}

fn list() -> Result<()> {
    let recommended = models::recommended();
    let mut out = io::stdout().lock();
    let mut row = |name: &str, size: &str, status: &str, license: &str, description: &str| {
        writeln!(
            out,
            "{name:<20}{size:>10}  {status:<13}{license:<12}{description}"
        )
    };
    row("NAME", "DOWNLOAD", "STATUS", "LICENSE", "DESCRIPTION")?;
    for entry in models::catalog() {
        let status = match models::installed(&entry.name)? {
            Some(_) => "installed",
            None if entry.name == recommended.name => "recommended",
            None => "",
        };
        let size = DecimalBytes(entry.size_bytes).to_string();
        row(
            &entry.name,
            &size,
            status,
            &entry.license,
            &entry.description,
        )?;
    }
    Ok(())
}

/// [`models::pull`], showing its progress on stderr.
pub fn pull(spec: &str, precision: Precision) -> Result<PathBuf> {
    let working = ProgressStyle::with_template(
        "{msg} {wide_bar} {decimal_bytes}/{decimal_total_bytes} {eta}",
    )?;
    let waiting = ProgressStyle::with_template("{msg} {spinner}")?;
    let bar = ProgressBar::no_length();
    let mut show = |Progress { label, done, total }| {
        if label != bar.message() {
            // A log gets a line for each step instead.
            if bar.is_hidden() {
                eprintln!("{label}");
            }
            bar.set_style(if total == 0 { &waiting } else { &working }.clone());
            bar.set_message(label);
            bar.set_length(total);
            bar.set_position(done);
            bar.reset_eta();
        }
        bar.set_position(done);
    };
    let result = models::pull_as(spec, precision, &mut show, &Cancel::default());
    bar.finish_and_clear();
    result
}
