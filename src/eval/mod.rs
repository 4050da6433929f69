//! Measures the product's own completion path on sets of programming tasks.
//!
//! A task's hidden tests only ever score: `generate`, which picks among candidates, is given a
//! request and never sees them.

mod generate;
mod harness;
mod markdown;
mod plot;
mod report;
mod results;
mod stats;
mod task;

use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, Result, bail};

pub use self::{
    generate::{Generator, Plan},
    harness::Harness,
    plot::plot,
    report::Report,
    results::{Header, Record, Results},
    stats::median,
    task::{Task, load, sample},
};

/// Runs each distinct program of the record that `wanted` selects against `tests`.
fn score(
    harness: &Harness,
    task: &Task,
    tests: &str,
    record: &mut Record,
    wanted: impl Fn(bool) -> bool,
) -> Result<()> {
    let mut seen = HashMap::new();
    for generation in &mut record.generations {
        let body = generation.text.trim_end();
        if !wanted(generation.passed) {
            continue;
        }
        if !seen.contains_key(body) {
            let failure = harness.run(task, &task.with_body(body), tests)?;
            seen.insert(body.to_owned(), failure.is_none());
        }
        generation.passed = seen[body];
    }
    Ok(())
}

/// Generates the task's programs and scores them.
pub fn evaluate(generator: &mut Generator, harness: &Harness, task: &Task) -> Result<Record> {
    let mut record = generator.generate(&task.request(), task.strength)?;
    record.task_id.clone_from(&task.id);
    record.digest = task.digest();
    score(harness, task, &task.tests, &mut record, |_| true)?;
    Ok(record)
}

/// Scores a base set's record on the stricter tests. A program must pass both.
pub fn rescore(harness: &Harness, task: &Task, base: &Record) -> Result<Record> {
    let mut record = base.clone();
    record.digest = task.digest();
    let tests = task.plus_tests.as_ref().unwrap_or(&task.tests);
    score(harness, task, tests, &mut record, |passed| passed)?;
    Ok(record)
}

/// What is wrong with a task: its reference must pass, and an empty or habitual body must fail.
pub fn verify(harness: &Harness, task: &Task) -> Result<Vec<String>> {
    let reference = task.reference.as_ref();
    let reference = reference.with_context(|| format!("{} has no reference solution", task.id))?;
    let empty = task.with_body("");
    let wrong = [
        ("an empty body", Some(&empty)),
        ("the habitual solution", task.habitual.as_ref()),
    ];
    let mut faults = Vec::new();
    for (name, tests) in [
        ("tests", Some(&task.tests)),
        ("+ tests", task.plus_tests.as_ref()),
    ] {
        let Some(tests) = tests else { continue };
        if let Some(why) = harness.run(task, reference, tests)? {
            faults.push(format!("the reference fails the {name}: it {why}"));
        }
        for (what, program) in wrong {
            if let Some(program) = program
                && harness.run(task, program, tests)?.is_none()
            {
                faults.push(format!("{what} passes the {name}"));
            }
        }
    }
    Ok(faults)
}

/// Refuses to start where no program could pass, which would read as a score of zero.
pub fn preflight(harness: &Harness, tasks: &[Task], plus: bool) -> Result<()> {
    // A few, because the public sets have some broken references.
    const TRIES: usize = 3;
    let mut languages: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for task in tasks {
        languages.entry(task.dialect.id()).or_default().push(task);
    }
    for (language, tasks) in languages {
        let solved = tasks
            .iter()
            .filter_map(|task| Some((task, task.reference.as_ref()?)));
        let mut failure = None;
        for (task, reference) in solved.take(TRIES) {
            let tests = task
                .plus_tests
                .as_ref()
                .filter(|_| plus)
                .unwrap_or(&task.tests);
            failure = harness
                .run(task, reference, tests)?
                .map(|why| (&task.id, why));
            if failure.is_none() {
                break;
            }
        }
        if let Some((id, why)) = failure {
            bail!(
                "the {language} reference solutions fail here; docs/evaluation.md lists what they \
                 need. {id} {why}"
            );
        }
    }
    Ok(())
}
