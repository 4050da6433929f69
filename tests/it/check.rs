//! `anchor-ls complete --check`, with the real model.

use std::{fs, process::Output};

use crate::support;

fn check(source: &str) -> Output {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("sums.py");
    fs::write(&file, source).unwrap();
    let mut command = support::command();
    command
        .arg("complete")
        .arg(file)
        .args(["--check", "--max-tokens", "16", "--model"]);
    command.arg(support::small_model()).output().unwrap()
}

#[test]
fn prints_code_that_passes_the_examples() {
    let source =
        "def add(a, b):\n    \"\"\"Return the sum of a and b.\n\n    add(2, 3) == 5\n    \"\"\"\n";
    let output = check(source);
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    let body = String::from_utf8(output.stdout).unwrap();
    let program = format!("{source}{body}\nassert add(10, 4) == 14");
    let python = std::process::Command::new("python3")
        .args(["-c", &program])
        .status();
    assert!(python.unwrap().success(), "{program}");
}

#[test]
fn names_the_example_that_no_candidate_passes() {
    // No function gives two answers.
    let output = check(
        "def add(a, b):\n    \"\"\"Return the sum of a and b.\n\n    \
         add(2, 3) == 5\n    add(2, 3) == 6\n    \"\"\"\n",
    );
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(!output.status.success() && output.stdout.is_empty());
    assert!(stderr.contains("`add(2, 3)` gave "), "{stderr}");
}

#[test]
fn says_that_there_is_nothing_to_check_before_it_needs_a_model() {
    let mut command = support::command();
    command.args(["complete", "-", "--check", "--model", "absent.gguf"]);
    let stderr = String::from_utf8(command.output().unwrap().stderr).unwrap();
    assert!(stderr.contains("nothing to check"), "{stderr}");
}
