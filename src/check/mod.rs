//! Runs candidates in the sandbox, against their intent's examples or the user's own command.

mod examples;
mod trial;

use std::{path::Path, time::Duration};

use anyhow::{Error, Result, anyhow, bail, ensure};
use serde_json::json;

pub use self::trial::Trial;
use crate::{
    cancel::Cancel,
    complete::{Completion, Request},
    sandbox::{self, Job, Tool},
    settings::Settings,
    syntax::{Intent, Language},
};

/// One candidate's limits for all its examples.
const EXAMPLES_CPU_SECONDS: u64 = 2;
const EXAMPLES_WALL_SECONDS: u64 = 10;
/// A command may have to compile first.
const COMMAND_SECONDS: u64 = 60;

/// Fails, saying why, if this intent's code cannot be checked. Runs nothing.
pub fn ensure_available(
    text: &str,
    language: Language,
    intent: Option<&Intent>,
    settings: &Settings,
) -> Result<()> {
    sandbox::ensure_supported()?;
    ensure!(
        command(language, settings).is_some() || !examples_of(text, language, intent).is_empty(),
        unavailable(language)
    );
    Ok(())
}

/// The error for code that there is nothing to check with.
fn unavailable(language: Language) -> Error {
    let remedy = if is_python(language) {
        "Add an example such as `f(1) == 2` to the comment, or set"
    } else {
        "Set"
    };
    let id = language.id();
    anyhow!(
        "There is nothing to check the code with. {remedy} `checkCommands.{id}` in your config file."
    )
}

/// Whether each candidate passes, or `None` if there is nothing to check them with.
pub fn each(
    request: &Request,
    candidates: &[Completion],
    settings: &Settings,
    cancel: &Cancel,
) -> Result<Option<Vec<bool>>> {
    let sources = sources(request, candidates);
    let failures = run(request, &sources, settings, false, cancel)?;
    Ok(failures.map(|failures| failures.iter().map(Option::is_none).collect()))
}

/// The whole file as each candidate would leave it.
fn sources(request: &Request, candidates: &[Completion]) -> Vec<String> {
    let edited = |candidate: &Completion| {
        let mut text = request.text.to_string();
        text.replace_range(candidate.range.clone(), &candidate.text);
        text
    };
    candidates.iter().map(edited).collect()
}

/// Why each source failed, if it did. With `first_only`, the list ends at the first pass.
fn run(
    request: &Request,
    sources: &[String],
    settings: &Settings,
    first_only: bool,
    cancel: &Cancel,
) -> Result<Option<Vec<Option<String>>>> {
    let language = request.language;
    if let Some(command) = command(language, settings) {
        let mut failures = Vec::new();
        for source in sources {
            failures.push(run_command(command, request, source, cancel)?);
            if first_only && failures.last() == Some(&None) {
                break;
            }
        }
        return Ok(Some(failures));
    }
    let examples = examples_of(&request.text, language, request.intent().as_ref());
    if examples.is_empty() {
        return Ok(None);
    }
    run_examples(&examples, sources, first_only, cancel).map(Some)
}

fn is_python(language: Language) -> bool {
    language.id() == "python"
}

fn examples_of(text: &str, language: Language, intent: Option<&Intent>) -> Vec<examples::Example> {
    let intent = intent.filter(|_| is_python(language));
    intent.map_or(Vec::new(), |it| examples::parse(&text[it.range.clone()]))
}

fn command(language: Language, settings: &Settings) -> Option<&[String]> {
    let command = settings.check_commands.get(language.id())?;
    (!command.is_empty()).then_some(command.as_slice())
}

fn run_examples(
    examples: &[examples::Example],
    sources: &[String],
    first_only: bool,
    cancel: &Cancel,
) -> Result<Vec<Option<String>>> {
    let python = Tool::find("python3")?;
    let input = json!({
        "examples": examples,
        "sources": sources,
        "firstOnly": first_only,
        "cpuSeconds": EXAMPLES_CPU_SECONDS,
        "wallSeconds": EXAMPLES_WALL_SECONDS,
    });
    let job = Job {
        command: vec![python.program(), "-Wignore".into(), "driver.py".into()],
        files: vec![
            ("driver.py".into(), include_str!("driver.py").into()),
            ("job.json".into(), input.to_string()),
        ],
        tools: vec![python],
        env: vec![("PYTHONHASHSEED", "0".into())],
        cpu_seconds: EXAMPLES_WALL_SECONDS,
        wall_time: Duration::from_secs(EXAMPLES_WALL_SECONDS * (sources.len() as u64 + 1)),
        ..Job::default()
    };
    let outcome = sandbox::run(&job, cancel)?;
    if let Some(failure) = outcome.failure() {
        bail!("the examples could not be run (they need Python 3.9 or later): it {failure}");
    }
    let verdicts = outcome.stdout.lines().map(serde_json::from_str);
    Ok(verdicts.collect::<Result<_, _>>()?)
}

fn run_command(
    command: &[String],
    request: &Request,
    source: &str,
    cancel: &Cancel,
) -> Result<Option<String>> {
    let language = request.language.id();
    let name = file_name(&request.path, language);
    let program = Tool::find(&command[0])?;
    let arguments = command[1..].iter().map(|arg| arg.replace("{file}", &name));
    // A shell line or a script is likely to call the language's usual toolchain, if there is one.
    let toolchain = Tool::name_for(language).and_then(|name| Tool::find(name).ok());
    let job = Job {
        command: [program.program()].into_iter().chain(arguments).collect(),
        files: vec![(name.clone(), source.to_owned())],
        tools: toolchain.into_iter().chain([program]).collect(),
        cpu_seconds: COMMAND_SECONDS,
        wall_time: Duration::from_secs(COMMAND_SECONDS),
        ..Job::default()
    };
    let outcome = sandbox::run(&job, cancel)?;
    // The shell's codes for a program that is missing or not executable.
    ensure!(
        !matches!(outcome.exit, sandbox::Exit::Code(126 | 127)),
        "`checkCommands.{language}` could not start in the sandbox: {}",
        outcome.stderr.trim()
    );
    let failure = outcome.failure();
    Ok(failure.map(|failure| format!("`{}` {failure}", command[0])))
}

/// The document's own name, which compilers care about, made safe to put in a shell line.
fn file_name(path: &str, language: &str) -> String {
    let Some(name) = Path::new(path).file_name() else {
        return format!("main.{language}");
    };
    let name = name.to_string_lossy();
    let safe = |c: char| c.is_alphanumeric() || c == '.';
    name.replace(|c| !safe(c), "_")
}

#[cfg(all(test, target_os = "linux"))]
mod tests;
