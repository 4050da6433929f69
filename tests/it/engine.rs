//! The engine and the command line, on the real model.

use std::{fs, path::Path, process::Command};

use anchor_ls::{
    cancel::Cancel,
    decode::{Lane, logits},
    llama::{self, Model},
    settings::{Kernel, LaneMode, Settings},
};
use serde_json::Value;

use crate::support;

const VOWELS: &str =
    "def count_vowels(text):\n    \"\"\"Count the uppercase vowels in the text.\"\"\"\n";

fn anchor_ls(subcommand: &str, folder: &Path, source: &str) -> Command {
    let file = folder.join("my file é.py");
    fs::write(&file, source).unwrap();
    let mut command = support::command();
    command
        .arg(subcommand)
        .arg(file)
        .arg("--model")
        .arg(support::model());
    command
}

fn run(subcommand: &str, source: &str, arguments: &[&str]) -> String {
    let folder = tempfile::tempdir().unwrap();
    support::stdout(anchor_ls(subcommand, folder.path(), source).args(arguments))
}

#[test]
fn shared_lanes_on_our_kernels_agree_with_separate_contexts_on_stock_ones() {
    /// In any token's probability. Rounding activations to 8 bits turns the last bit of a sum into this much.
    const TOLERANCE: f32 = 0.05;
    let model = Model::load(&support::model(), &Settings::default(), &mut |_| {}).unwrap();
    let prompts = [VOWELS, &VOWELS.replace(" uppercase", "")].map(|text| {
        model
            .vocab()
            .tokenize(&format!("{text}    return sum(1 for"))
    });
    let probabilities = |lanes, kernel| -> Vec<f32> {
        let settings = Settings {
            lanes,
            kernel,
            threads: 1,
            ..Settings::default()
        };
        let mut lanes = llama::open_lanes(&model, &settings).unwrap();
        let wanted = prompts.each_ref().map(|tokens| Lane { tokens, outputs: 6 });
        let rows = lanes.eval(&wanted, &Cancel::default()).unwrap().concat();
        let soften = |row: &[f32]| {
            let normalizer = logits::normalizer(row);
            row.iter()
                .map(|logit| (logit - normalizer).exp())
                .collect::<Vec<_>>()
        };
        rows.into_iter().flat_map(soften).collect()
    };
    let (ours, stock) = (
        probabilities(LaneMode::Shared, Kernel::Auto),
        probabilities(LaneMode::Separate, Kernel::Off),
    );
    assert_eq!(ours.len(), 12 * model.vocab().len());
    let worst = ours
        .iter()
        .zip(stock)
        .map(|(a, b)| (a - b).abs())
        .max_by(f32::total_cmp)
        .unwrap();
    assert!(worst < TOLERANCE, "{worst}");
}

#[test]
fn strength_one_is_the_plain_text_and_zero_the_masked_prompts() {
    let source = "def order(names):\n    \"\"\"Return the names sorted descending.\"\"\"\n";
    let plain = run("complete", source, &["--strength", "1"]);
    assert!(plain.contains("reverse=True"), "{plain}");
    assert_eq!(
        run(
            "complete",
            source,
            &["--anchor", "descending", "--strength", "1"]
        ),
        plain
    );
    let ignored = run(
        "complete",
        source,
        &["--anchor", "descending", "--strength", "0"],
    );
    assert_eq!(
        ignored,
        run(
            "complete",
            &source.replace(" descending", ""),
            &["--strength", "1"]
        )
    );
    assert_ne!(ignored, plain);
}

#[test]
fn a_crlf_file_with_a_bom_gets_the_same_tokens_and_a_crlf_answer() {
    let json = |source: &str| -> Value {
        serde_json::from_str(&run(
            "complete",
            source,
            &["--anchor", "uppercase", "--json"],
        ))
        .unwrap()
    };
    let (clean, saved) = (
        json(VOWELS),
        json(&format!("\u{feff}{}", VOWELS.replace('\n', "\r\n"))),
    );
    let text = clean["text"].as_str().unwrap();
    assert!(text.contains('\n'), "{text}");
    assert_eq!(saved["text"], text.replace('\n', "\r\n"));
    for key in ["prompt_tokens", "generated_tokens"] {
        assert!(clean[key].as_u64().unwrap() > 0 && clean[key] == saved[key]);
    }
    assert!(clean["prefill_ms"].is_f64() && clean["decode_ms"].is_f64());
}

#[test]
fn alternatives_are_distinct_and_start_with_the_first_suggestion() {
    let source = "def last(xs):\n    \"\"\"Return the last odd number.\"\"\"\n";
    let text = |line: &str| {
        serde_json::from_str::<Value>(line).unwrap()["text"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    let mut texts: Vec<String> = run(
        "complete",
        source,
        &["--alternatives", "--json", "--max-tokens", "40"],
    )
    .lines()
    .map(text)
    .collect();
    assert_eq!(texts[0], run("complete", source, &["--max-tokens", "40"]));
    let count = texts.len();
    texts.sort();
    texts.dedup();
    assert!(count > 1 && texts.len() == count, "{texts:?}");
}

#[test]
fn explain_offers_the_word_that_the_code_ignores() {
    let source = "def order(names):\n    \"\"\"Return the names sorted in descending order.\"\"\"\n    return sorted(names)\n";
    let report: Value =
        serde_json::from_str(&run("explain", source, &["--line", "2", "--json"])).unwrap();
    let words = report["words"].as_array().unwrap();
    assert_eq!(words.len(), 7);
    assert!(
        words
            .iter()
            .any(|word| word["text"] == "descending" && word["ignored"] == true),
        "{report}"
    );
    assert!(run("explain", source, &["--line", "2"]).contains("return sorted(names)"));
}

#[test]
fn bad_arguments_are_named() {
    let folder = tempfile::tempdir().unwrap();
    for (arguments, message) in [
        (
            &["--anchor", "lowercase"][..],
            "\"lowercase\" is not in the comment",
        ),
        (&["--line", "9"], "there is no line 9"),
        (&["--strength", "NaN"], "a strength is a number"),
        (&["--max-tokens", "0"], "maxTokens"),
    ] {
        let output = anchor_ls("complete", folder.path(), VOWELS)
            .args(arguments)
            .output()
            .unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(
            !output.status.success() && stderr.contains(message),
            "{stderr}"
        );
    }
}

#[test]
fn doctor_reports_the_setup_and_generates() {
    let report = support::stdout(
        support::command()
            .arg("doctor")
            .env("ANCHOR_LS_MODEL", support::model()),
    );
    for part in [
        "CPU kernel",
        "device",
        "plain continuation",
        "ANCHOR_LS_MODEL",
        "return",
    ] {
        assert!(report.contains(part), "{report}");
    }
}
