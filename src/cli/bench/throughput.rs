//! Tokens per second: in prefill, in bare steps, and in whole completions.

use std::{hint::black_box, time::Instant};

use anyhow::Result;

use super::{Bench, Runner, median, table};
use crate::{
    anchor::Strength,
    cancel::Cancel,
    cli::place::mark,
    complete::{Engine, Request, Stats},
    llama::Token,
    settings::{Kernel, LaneMode, Settings},
    syntax::Language,
};

const ROUNDS: usize = 5;
const STEPS: usize = 8;
/// The runners take turns at prefill after this many tokens.
const STRETCH: usize = 512;

/// A function to write, and two words to anchor in turn.
const TASKS: [(&str, &str, [&str; 2]); 6] = [
    (
        "merge(left, right)",
        "Merge two sorted lists into one sorted list, without calling sort.",
        ["without", "two"],
    ),
    (
        "daily_totals(path)",
        "Read a CSV with Date and Price columns and return the daily total sales.",
        ["daily", "Price"],
    ),
    (
        "find(items, target)",
        "Return the last index of target in a sorted list, by binary search.",
        ["binary", "last"],
    ),
    (
        "encode(text)",
        "Compress text by run-length encoding, writing each count before its letter.",
        ["before", "each"],
    ),
    (
        "is_balanced(text)",
        "Check with a stack that the round, square and curly brackets match.",
        ["curly", "stack"],
    ),
    (
        "primes(limit)",
        "List the primes below limit with the sieve of Eratosthenes.",
        ["below", "sieve"],
    ),
];

type Named<'a> = (&'static str, &'a mut Box<dyn Runner>);

pub fn report(bench: &mut Bench, contexts: &[usize], steps: bool, completions: bool) -> Result<()> {
    let Settings {
        kernel,
        lanes,
        strength,
        ..
    } = bench.settings;
    let mut engine = Engine::open(&bench.model, &bench.settings)?;
    let mut ours = vec![(
        "anchor-ls, anchored",
        bench.stepper(kernel, lanes, strength)?,
    )];
    // These would pay for a long prefill too, so they run at the first context only.
    let mut others = vec![
        (
            "anchor-ls, plain",
            bench.stepper(kernel, lanes, Strength::PLAIN)?,
        ),
        (
            "stock, anchored, separate contexts",
            bench.stepper(Kernel::Off, LaneMode::Separate, strength)?,
        ),
        (
            "stock, anchored, shared context",
            bench.stepper(Kernel::Off, LaneMode::Shared, strength)?,
        ),
    ];
    let longest = contexts.last().copied().unwrap_or(0);
    let tokens = bench.tokens(&bench.context(longest + STRETCH));
    let mut filler = Filler {
        done: 0,
        seconds: Vec::new(),
    };
    for &context in contexts {
        if steps {
            let prompt = &tokens[..context.min(tokens.len())];
            let compared = bench.peers.len() + ours.len();
            let all = bench.peers.iter_mut().chain(&mut ours).chain(&mut others);
            let mut runners: Vec<Named> = all.map(|(name, runner)| (*name, runner)).collect();
            let prefill = filler.fill(&mut runners[..compared], prompt)?;
            table(
                &format!("Prefill of {} tokens", prompt.len()),
                "tokens/s",
                prefill,
            );
            table(
                &format!("Steps without drafts, after {} tokens", prompt.len()),
                "tokens/s",
                step(&mut runners, prompt)?,
            );
            others.clear();
        }
        if completions {
            complete(bench, &mut engine, context)?;
        }
    }
    if steps {
        let (bytes, speed) = (bench.model.bytes() as f64, read_speed(&bench.settings));
        println!(
            "\nMemory reads at {:.1} GB/s, which allows {:.1} steps/s",
            speed / 1e9,
            speed / bytes
        );
    }
    Ok(())
}

/// The prefill so far, which longer contexts build on.
struct Filler {
    done: usize,
    seconds: Vec<f64>,
}

impl Filler {
    fn fill(
        &mut self,
        runners: &mut [Named],
        prompt: &[Token],
    ) -> Result<Vec<(&'static str, f64)>> {
        self.seconds.resize(runners.len(), 0.0);
        while self.done < prompt.len() {
            let (warm, end) = (self.done > 0, prompt.len().min(self.done + STRETCH));
            // The first stretch is short and pages the weights in, so it is repeated.
            let mut times = vec![Vec::new(); runners.len()];
            for _ in 0..if warm { 1 } else { 3 } {
                for ((_, runner), times) in runners.iter_mut().zip(&mut times) {
                    times.push(runner.run(&prompt[..end], 0, warm)?.first.as_secs_f64());
                }
            }
            self.seconds
                .iter_mut()
                .zip(times)
                .for_each(|(total, times)| *total += median(times));
            self.done = end;
        }
        let speeds = self
            .seconds
            .iter()
            .map(|seconds| self.done as f64 / seconds);
        Ok(runners.iter().map(|(name, _)| *name).zip(speeds).collect())
    }
}

fn step(runners: &mut [Named], prompt: &[Token]) -> Result<Vec<(&'static str, f64)>> {
    let mut speeds = vec![Vec::new(); runners.len()];
    for _ in 0..ROUNDS {
        for ((_, runner), speeds) in runners.iter_mut().zip(&mut speeds) {
            speeds.push(1.0 / runner.run(prompt, STEPS, true)?.step.as_secs_f64());
        }
    }
    Ok(runners
        .iter()
        .map(|(name, _)| *name)
        .zip(speeds.into_iter().map(median))
        .collect())
}

fn complete(bench: &mut Bench, engine: &mut Engine, context: usize) -> Result<()> {
    let ours = [
        "anchor-ls, anchored",
        "anchor-ls, after moving the anchor",
        "anchor-ls, anchored, without drafts",
    ];
    let names: Vec<&str> = bench
        .peers
        .iter()
        .map(|(name, _)| *name)
        .chain(ours)
        .collect();
    let mut totals = vec![(0.0, 0.0); names.len()];
    let undrafted = Settings {
        speculate: false,
        ..bench.settings.clone()
    };
    // No draft may come from an answer to the same task at a shorter context.
    engine.clear();
    for (signature, intent, [first, second]) in TASKS {
        let task = format!("def {signature}:\n    \"\"\"{intent}\"\"\"\n");
        let text = bench.context(context.saturating_sub(30)) + &task;
        let mut runs = Vec::new();
        for (word, settings) in [
            (first, &bench.settings),
            (second, &bench.settings),
            (first, &undrafted),
        ] {
            let mut request = Request::new(text.as_str(), text.len(), Language::named("python"));
            mark(&mut request, word)?;
            let Stats {
                generated_tokens,
                decode_ms,
                ..
            } = engine
                .complete(&request, settings, &Cancel::default(), &mut |_| {})?
                .stats;
            runs.push((generated_tokens - 1, decode_ms / 1000.0));
        }
        let (prompt, steps) = (bench.tokens(text.trim_end()), runs[0].0);
        for (index, (_, peer)) in bench.peers.iter_mut().enumerate() {
            runs.insert(
                index,
                (
                    steps,
                    peer.run(&prompt, steps, true)?.step.as_secs_f64() * steps as f64,
                ),
            );
        }
        for (total, (tokens, seconds)) in totals.iter_mut().zip(runs) {
            *total = (total.0 + tokens as f64, total.1 + seconds);
        }
    }
    let title = format!(
        "Decoding {} functions ({} tokens), after about {context} tokens",
        TASKS.len(),
        totals[0].0
    );
    table(
        &title,
        "tokens/s",
        names
            .into_iter()
            .zip(totals.iter().map(|(tokens, seconds)| tokens / seconds)),
    );
    Ok(())
}

/// Bytes per second that the model's threads get from a buffer far larger than any cache.
fn read_speed(settings: &Settings) -> f64 {
    let buffer = vec![1u64; 64 << 20];
    let threads = crate::llama::threads(settings);
    let pass = |_| {
        let start = Instant::now();
        std::thread::scope(|scope| {
            for part in buffer.chunks(buffer.len().div_ceil(threads)) {
                // One word of each cache line, so that memory is the only limit.
                scope.spawn(|| black_box(part.iter().step_by(8).sum::<u64>()));
            }
        });
        size_of_val(buffer.as_slice()) as f64 / start.elapsed().as_secs_f64()
    };
    (0..ROUNDS).map(pass).fold(0.0, f64::max)
}
