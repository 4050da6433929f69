//! `anchor-ls eval`: pass@1 with and without anchoring.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use etcetera::BaseStrategy;
use indicatif::{ProgressBar, ProgressFinish, ProgressIterator, ProgressStyle};
use serde_json::json;

use crate::{
    anchor::Strength,
    eval::{self, Generator, Harness, Header, Plan, Record, Report, Results, Task},
    models,
    settings::Blend,
};

#[derive(clap::Args)]
pub struct Args {
    /// Tasks as JSON Lines (.jsonl or .jsonl.gz), in the form of HumanEval, HumanEval-X or MBPP
    #[arg(required_unless_present = "report")]
    files: Vec<PathBuf>,
    /// Run this many tasks, chosen by --seed
    #[arg(long, value_name = "N")]
    sample: Option<usize>,
    /// The seed for the order of the tasks, and so for --sample
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// CPU seconds that a program may spend on its tests
    #[arg(long, default_value_t = 10, value_parser = clap::value_parser!(u64).range(1..=3600))]
    timeout: u64,
    #[command(flatten)]
    decoding: Decoding,
    /// Append each task's results to this file, and resume from what it holds
    #[arg(long, value_name = "RESULTS")]
    out: Option<PathBuf>,
    /// Score a base set's results on the stricter tests in FILES, with no model
    #[arg(long, value_name = "RESULTS", conflicts_with = "Decoding")]
    plus: Option<PathBuf>,
    /// Report on a finished or unfinished run, and run nothing
    #[arg(long, value_name = "RESULTS", conflicts_with_all = ["files", "Decoding", "out", "plus", "sample"])]
    report: Option<PathBuf>,
    /// Check that reference solutions pass and empty bodies fail, with no model
    #[arg(long, conflicts_with_all = ["Decoding", "out", "plus", "report", "plot", "json"])]
    verify: bool,
    /// Draw pass@1 against strength
    #[arg(long, value_name = "SVG")]
    plot: Option<PathBuf>,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
struct Decoding {
    /// A catalog name, a GGUF path, a Hugging Face repository or a safetensors folder
    #[arg(long)]
    model: Option<String>,
    /// The strengths to compare with plain decoding [default: the task's own, or the setting]
    #[arg(
        long,
        value_delimiter = ',',
        allow_hyphen_values = true,
        value_name = "W,..."
    )]
    strengths: Vec<Strength>,
    /// The blends to try each strength with [default: the setting]
    #[arg(long, value_delimiter = ',', value_parser = blend, value_name = "NAME,...")]
    blends: Vec<Blend>,
    /// The soft limit on each program's tokens [default: the setting]
    #[arg(long, value_name = "N")]
    max_tokens: Option<usize>,
    /// Also score the alternatives: the first, the top-ranked and the checked one
    #[arg(long)]
    candidates: bool,
    /// Also rank and check as many plain samples as there are candidates
    #[arg(long)]
    control: bool,
    /// Also time each candidate alone or, without --candidates, each setting
    #[arg(long)]
    one_by_one: bool,
    /// Also remove the marks, and anchor the two words that explain offers
    #[arg(long)]
    explain: bool,
}

fn blend(name: &str) -> serde_json::Result<Blend> {
    serde_json::from_value(json!(name))
}

pub fn run(args: Args) -> Result<()> {
    if let Some(path) = &args.report {
        return show(&args, &Results::read(path)?);
    }
    let mut tasks = eval::load(&args.files)?;
    let base = args.plus.as_deref().map(Results::read).transpose()?;
    if let Some(base) = &base {
        tasks.retain(|task| base.get(&task.id).is_some());
    }
    eval::sample(&mut tasks, args.sample, args.seed);
    ensure!(!tasks.is_empty(), "there are no tasks to run");
    let harness = Harness {
        libraries: etcetera::choose_base_strategy()?
            .cache_dir()
            .join("anchor-ls-eval"),
        cpu_seconds: args.timeout,
    };
    if args.verify {
        return verify(&harness, &tasks);
    }
    eval::preflight(&harness, &tasks, base.is_some())?;
    let results = match base {
        Some(base) => {
            let header = Header {
                cpu_seconds: args.timeout,
                plus: true,
                ..base.header.clone()
            };
            resume(args.out.as_deref(), header, &tasks, |task| {
                eval::rescore(
                    &harness,
                    task,
                    base.get(&task.id).expect("only these were kept"),
                )
            })?
        }
        None => {
            let (mut generator, header) = generator(&args)?;
            resume(args.out.as_deref(), header, &tasks, |task| {
                eval::evaluate(&mut generator, &harness, task)
            })?
        }
    };
    show(&args, &results)
}

fn generator(args: &Args) -> Result<(Generator, Header)> {
    let options = &args.decoding;
    let mut settings = super::settings(options.model.as_deref());
    let engine = super::engine(&settings)?;
    settings.max_tokens = options.max_tokens.unwrap_or(settings.max_tokens);
    // Candidates are checked on the prompt's own examples and nothing else.
    settings.check_commands.clear();
    settings.validate()?;
    let plan = Plan {
        strengths: options.strengths.clone(),
        blends: if options.blends.is_empty() {
            vec![settings.blend]
        } else {
            options.blends.clone()
        },
        candidates: options.candidates,
        control: options.control,
        one_by_one: options.one_by_one,
        explain: options.explain,
    };
    let header = Header {
        model: models::chosen(&settings.model).to_owned(),
        settings: json!({
            "strength": settings.strength,
            "blend": settings.blend,
            "maxTokens": settings.max_tokens,
            "contextTokens": settings.context_tokens,
            "temperature": settings.temperature,
            "topP": settings.top_p,
            "seed": settings.seed,
        }),
        plan: plan.clone(),
        cpu_seconds: args.timeout,
        plus: false,
    };
    Ok((
        Generator {
            engine,
            settings,
            plan,
        },
        header,
    ))
}

/// Does the tasks that `out` lacks. The results that it returns are of `tasks` alone.
fn resume(
    out: Option<&Path>,
    header: Header,
    tasks: &[Task],
    mut work: impl FnMut(&Task) -> Result<Record>,
) -> Result<Results> {
    let mut results = Results::open(out, header)?;
    let mut left = Vec::new();
    for task in tasks {
        match results.get(&task.id) {
            Some(record) => ensure!(
                record.digest == task.digest(),
                "{} has changed since its results were written: name another file with --out",
                task.id
            ),
            None => left.push(task),
        }
    }
    for task in left.iter().progress_with(bar(left.len())?) {
        results.push(work(task).with_context(|| task.id.clone())?)?;
    }
    results
        .records
        .retain(|record| tasks.iter().any(|task| task.id == record.task_id));
    Ok(results)
}

fn verify(harness: &Harness, tasks: &[Task]) -> Result<()> {
    let bar = bar(tasks.len())?;
    let mut faulty = 0;
    for task in tasks.iter().progress_with(bar.clone()) {
        let faults = eval::verify(harness, task)?;
        faulty += usize::from(!faults.is_empty());
        for fault in faults {
            bar.suspend(|| writeln!(io::stdout(), "{}: {fault}", task.id))?;
        }
    }
    writeln!(
        io::stdout(),
        "{} of {} tasks verified",
        tasks.len() - faulty,
        tasks.len()
    )?;
    ensure!(
        faulty == 0,
        "the tasks listed above cannot be scored fairly here"
    );
    Ok(())
}

fn bar(tasks: usize) -> Result<ProgressBar> {
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} tasks, {eta} left")?;
    Ok(ProgressBar::new(tasks as u64)
        .with_style(style)
        .with_finish(ProgressFinish::AndClear))
}

fn show(args: &Args, results: &Results) -> Result<()> {
    let report = Report::new(&results.header, &results.records);
    if args.json {
        writeln!(io::stdout(), "{}", serde_json::to_string_pretty(&report)?)?;
    } else {
        write!(io::stdout(), "{report}")?;
    }
    if let Some(path) = &args.plot {
        let svg = eval::plot(&report)?;
        fs::write(path, svg).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}
