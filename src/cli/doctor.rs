//! `anchor-ls doctor`: what the server would use, and proof that it runs.

use std::io::{self, Write};

use anyhow::{Result, ensure};

use crate::{
    cancel::Cancel,
    complete::{Engine, Request},
    llama, models,
    settings::{self, Settings},
    syntax::Language,
};

pub fn run() -> Result<()> {
    let mut out = io::stdout().lock();
    let mut report = |name: &str, value: &str| writeln!(out, "{name:<22}{value}");
    let resolved = settings::user();
    let settings = &resolved.settings;
    report("anchor-ls", env!("CARGO_PKG_VERSION"))?;
    if let Some(path) = settings::config_path() {
        let absent = if path.exists() { "" } else { " (absent)" };
        report("config file", &format!("{}{absent}", path.display()))?;
    }
    for (key, value) in serde_json::to_value(settings)?
        .as_object()
        .into_iter()
        .flatten()
    {
        let source = resolved
            .sources
            .get(key)
            .map_or("default".into(), ToString::to_string);
        report(
            &format!("  {key}"),
            &format!("{:<12} {source}", value.to_string()),
        )?;
    }
    for problem in &resolved.problems {
        report("problem", problem)?;
    }
    let hardware = llama::hardware();
    let memory = indicatif::HumanBytes(hardware.memory_bytes);
    report("machine", &format!("{} cores, {memory}", hardware.cores))?;
    report("CPU kernel", &llama::kernel_name(settings)?)?;

    models::ensure_local(&settings.model)?;
    let path = super::model_path(settings)?;
    report("model", &path.display().to_string())?;
    let mut engine = Engine::load(&path, settings, &mut |_| {})?;
    let info = engine.info();
    report("device", &info.device)?;
    if let Some(notice) = &info.notice {
        report("", notice)?;
    }
    report("prompt format", &info.format)?;

    let text = "def mean(numbers):\n    \"\"\"Return the arithmetic mean.\"\"\"\n";
    let request = Request::new(text, text.len(), Language::named("python"));
    let brief = Settings {
        max_tokens: 16,
        ..settings.clone()
    };
    let completion = engine.complete(&request, &brief, &Cancel::default(), &mut |_| {})?;
    let speed = completion.stats.tokens_per_second().unwrap_or(0.0);
    report(
        "generated",
        &format!("{:?} at {speed:.0} tokens/s", completion.text.trim()),
    )?;
    ensure!(
        resolved.problems.is_empty(),
        "the settings have problems, listed above"
    );
    Ok(())
}
