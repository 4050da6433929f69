//! `anchor-ls bench`: our speed beside stock llama.cpp's, taking turns in one run.

mod latency;
mod runner;
mod throughput;

use std::sync::Arc;

use anyhow::{Result, ensure};

use self::runner::{Runner, Server, Stepper};
use crate::{
    anchor::Strength,
    eval::median,
    llama::{self, Model, Token},
    models::synthetic::{self, Family, Shape},
    settings::{Kernel, LaneMode, Settings},
};

#[derive(clap::Args)]
pub struct Args {
    /// The model to time
    #[arg(long, value_name = "M")]
    model: Option<String>,
    /// Time a model of Qwen2.5-Coder-1.5B's shape with random weights, kept in this file (1.6 GB)
    #[arg(long, value_name = "GGUF", conflicts_with = "model")]
    synthetic: Option<std::path::PathBuf>,
    /// Tokens of context to time at
    #[arg(long, value_name = "N,…", value_delimiter = ',', default_value = "100,1000", value_parser = clap::value_parser!(u16).range(32..=16000))]
    context: Vec<u16>,
    /// Also time a running llama-server that has the same model and threads
    #[arg(long, value_name = "URL")]
    peer: Option<url::Url>,
    /// Python to use as the context, in place of a built-in sample
    #[arg(long, value_name = "FILE")]
    source: Option<std::path::PathBuf>,
    /// What to time
    #[arg(
        long,
        value_delimiter = ',',
        default_value = "steps,completions,latency"
    )]
    only: Vec<Part>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Part {
    /// Prefill and bare decoding steps
    Steps,
    /// Whole completions, as users get them
    Completions,
    /// The time to first text
    Latency,
}

struct Bench {
    model: Arc<Model>,
    /// The same file as stock llama.cpp loads it, repacked where it would be.
    stock: Arc<Model>,
    settings: Settings,
    source: String,
    /// Stock llama.cpp decoding plainly: in this process, then as a server if there is one.
    peers: Vec<(&'static str, Box<dyn Runner>)>,
}

impl Bench {
    /// Whole definitions from the source, repeated if need be, of about this many tokens.
    fn context(&self, tokens: usize) -> String {
        let (mut text, mut count) = (String::new(), 0);
        for part in self.source.split_inclusive("\n\n").cycle() {
            let size = self.tokens(part).len();
            if count + size / 2 >= tokens {
                break;
            }
            (text, count) = (text + part, count + size);
        }
        text + "\n"
    }

    fn tokens(&self, text: &str) -> Vec<Token> {
        self.model.vocab().tokenize(text)
    }

    fn stepper(
        &self,
        kernel: Kernel,
        lanes: LaneMode,
        strength: Strength,
    ) -> Result<Box<dyn Runner>> {
        let settings = Settings {
            kernel,
            lanes,
            strength,
            ..self.settings.clone()
        };
        let model = if kernel == Kernel::Off {
            &self.stock
        } else {
            &self.model
        };
        Ok(Box::new(Stepper::open(model, settings)?))
    }
}

pub fn run(mut args: Args) -> Result<()> {
    let mut settings = super::settings(args.model.as_deref());
    let path = match &args.synthetic {
        Some(path) if path.exists() => path.clone(),
        Some(path) => {
            synthetic::write(path, &Shape::QWEN_1_5B, Family::Qwen).map(|()| path.clone())?
        }
        None => super::model_path(&settings)?,
    };
    let source = match &args.source {
        Some(path) => crate::text::normalize(&std::fs::read_to_string(path)?).0,
        None => include_str!("sample.py").to_owned(),
    };
    ensure!(!source.trim().is_empty(), "the source is empty");
    args.context.sort_unstable();
    let contexts: Vec<usize> = args.context.iter().map(|&tokens| tokens.into()).collect();
    // Room for the longest context to be seen whole.
    let default_context = settings.context_tokens;
    settings.context_tokens =
        default_context.max(contexts.last().map_or(0, |longest| longest * 7 / 4));

    let model = Model::load(&path, &settings, &mut |_| {})?;
    println!(
        "{}\n{}, {} kernel",
        path.display(),
        model.device,
        llama::kernel_name(&settings)?
    );
    let without_kernel = Settings {
        kernel: Kernel::Off,
        ..settings.clone()
    };
    let mut bench = Bench {
        model,
        stock: Model::load(&path, &without_kernel, &mut |_| {})?,
        settings,
        source,
        peers: Vec::new(),
    };
    let stock = bench.stepper(Kernel::Off, LaneMode::Separate, Strength::PLAIN)?;
    bench.peers.push(("stock, plain", stock));
    if let Some(url) = args.peer {
        bench
            .peers
            .push(("llama-server, plain", Box::new(Server(url))));
    }
    // Random weights write no code, so whole completions would mean nothing.
    let completions = args.only.contains(&Part::Completions) && args.synthetic.is_none();
    throughput::report(
        &mut bench,
        &contexts,
        args.only.contains(&Part::Steps),
        completions,
    )?;
    if args.only.contains(&Part::Latency) {
        bench.settings.context_tokens = default_context;
        latency::report(&mut bench)?;
    }
    Ok(())
}

/// Prints figures, each with how many times better it is than the first.
fn table(title: &str, unit: &str, rows: impl IntoIterator<Item = (impl AsRef<str>, f64)>) {
    println!("\n{title}");
    let mut peer = None;
    for (name, value) in rows {
        let ratio = value / *peer.get_or_insert(value);
        let ratio = if unit == "ms" { 1.0 / ratio } else { ratio };
        println!("  {:<44}{value:>9.1} {unit:<9}{ratio:>6.2}×", name.as_ref());
    }
}
