//! `anchor-ls eval`, on tasks written here.

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Output},
};

use serde_json::{Value, json};

use crate::support;

fn write_tasks(folder: &Path, name: &str, tasks: &[Value]) -> PathBuf {
    let path = folder.join(name);
    let lines: Vec<_> = tasks.iter().map(Value::to_string).collect();
    fs::write(&path, lines.join("\n")).unwrap();
    path
}

fn eval() -> Command {
    let mut command = support::command();
    command.arg("eval");
    command
}

fn verify(tasks: &[Value]) -> Output {
    let folder = tempfile::tempdir().unwrap();
    let file = write_tasks(folder.path(), "tasks.jsonl", tasks);
    eval().arg(file).arg("--verify").output().unwrap()
}

fn report(command: &mut Command) -> Value {
    let output = command.arg("--json").output().unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    serde_json::from_slice(&output.stdout).unwrap()
}

fn add_task(id: &str, test: &str) -> Value {
    json!({
        "task_id": id,
        "prompt": "def add(a, b):\n    \"\"\"Return the sum of a and b.\n\n    add(1, 2) == 3\n    \"\"\"\n",
        "anchor": "sum",
        "test": test,
    })
}

#[test]
fn harnesses_fail_a_wrong_answer_and_an_early_exit() {
    let languages = [
        (
            "python",
            "def f():\n",
            "    return N",
            "    raise SystemExit",
            "assert f() == 1",
        ),
        (
            "javascript",
            "function f() {\n",
            "return N }",
            "process.exit(0) }",
            "console.assert(f() === 1)",
        ),
        (
            "rust",
            "fn f() -> i32 {\n",
            "N }",
            "std::process::exit(0) }",
            "#[test] fn t() { assert_eq!(f(), 1) }",
        ),
        (
            "cpp",
            "int f() {\n",
            "return N; }",
            "exit(0); }",
            "int main() { return f() != 1; }",
        ),
    ];
    let tasks = languages
        .iter()
        .flat_map(|(language, prompt, body, exit, test)| {
            let wrong = [body.replace('N', "2"), (*exit).to_owned()];
            wrong.into_iter().map(move |wrong| {
                json!({
                    "task_id": format!("{language}/{wrong}"), "prompt": prompt, "test": test,
                    "canonical_solution": body.replace('N', "1"), "habitual_solution": wrong,
                })
            })
        });
    let output = verify(&tasks.collect::<Vec<_>>());
    assert_eq!(
        String::from_utf8_lossy(&output.stdout),
        "8 of 8 tasks verified\n"
    );
    assert!(output.status.success());
}

#[test]
fn verify_names_tests_that_cannot_pass_or_cannot_fail() {
    let tasks = [("lax", "pass"), ("harsh", "assert add(1, 1) == 3")].map(|(id, test)| {
        let mut task = add_task(id, test);
        task["canonical_solution"] = json!("    return a + b");
        task
    });
    let output = verify(&tasks);
    let stdout = String::from_utf8_lossy(&output.stdout);
    assert!(stdout.contains("lax: an empty body passes"), "{stdout}");
    assert!(stdout.contains("harsh: the reference fails"), "{stdout}");
    assert!(!output.status.success());
}

#[test]
fn refuses_to_run_code_without_a_sandbox() {
    let folder = tempfile::tempdir().unwrap();
    let task = json!({ "task_id": "CPP/0", "prompt": "//", "test": "", "canonical_solution": "" });
    let file = write_tasks(folder.path(), "tasks.jsonl", &[task]);
    // A PATH that has the compiler but no bubblewrap.
    fs::write(folder.path().join("g++"), "").unwrap();
    let output = eval()
        .arg(file)
        .arg("--verify")
        .env("PATH", folder.path())
        .output()
        .unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("install bubblewrap"));
    assert!(!output.status.success());
}

#[test]
#[ignore = "runs about 800 programs, and needs a JDK"]
fn the_deciding_words_are_sound() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("data/deciding-words");
    let files = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    assert!(
        eval()
            .args(files)
            .arg("--verify")
            .status()
            .unwrap()
            .success()
    );
}

#[test]
fn a_run_resumes_and_is_scored_again_without_the_model() {
    let folder = tempfile::tempdir().unwrap();
    let tasks = [
        add_task("easy", "assert add(2, 3) == 5"),
        add_task("impossible", "assert False"),
    ];
    let file = write_tasks(folder.path(), "tasks.jsonl", &tasks);
    let [out, svg] = ["out.jsonl", "plot.svg"].map(|name| folder.path().join(name));
    let run = |sample: &str| {
        let mut command = eval();
        command
            .arg(&file)
            .arg("--out")
            .arg(&out)
            .arg("--model")
            .arg(support::small_model());
        command.args([
            "--strengths",
            "1.25,1.5",
            "--max-tokens",
            "12",
            "--sample",
            sample,
        ]);
        report(&mut command)
    };
    assert_eq!(run("1")["rows"][0]["tasks"], 1);
    let first = fs::read_to_string(&out).unwrap();
    let whole = run("2");
    let both = fs::read_to_string(&out).unwrap();
    assert!(both.starts_with(&first) && both.lines().count() == 3);
    assert_eq!(whole["rows"].as_array().unwrap().len(), 3);
    assert_eq!(
        (&whole["rows"][0]["tasks"], &whole["rows"][0]["passed"]),
        (&json!(2), &json!(1))
    );

    let again = report(eval().arg("--report").arg(&out).arg("--plot").arg(&svg));
    assert_eq!(again["rows"], whole["rows"]);
    assert!(fs::read_to_string(svg).unwrap().contains("<polyline"));

    // Each task now fails one of its two sets of tests.
    let stricter = [
        add_task("easy", "assert False"),
        add_task("impossible", "pass"),
    ];
    let stricter = write_tasks(folder.path(), "plus.jsonl", &stricter);
    let plus = report(eval().arg(stricter).arg("--plus").arg(&out));
    assert_eq!(
        (&plus["rows"][0]["tasks"], &plus["rows"][0]["passed"]),
        (&json!(2), &json!(0))
    );
}

#[test]
fn candidates_control_and_explain_add_their_rows() {
    let folder = tempfile::tempdir().unwrap();
    let file = write_tasks(
        folder.path(),
        "t.jsonl",
        &[add_task("add", "assert add(2, 3) == 5")],
    );
    let mut command = eval();
    command
        .arg(file)
        .arg("--model")
        .arg(support::small_model())
        .args(["--max-tokens", "8"]);
    let report = report(command.args(["--candidates", "--control", "--explain"]));
    let rows = report["rows"].as_array().unwrap();
    for name in ["checked", "control, checked", "unmarked, whole prose"] {
        let row = rows.iter().find(|row| row["row"] == name).unwrap();
        assert_eq!(row["passed"], 1, "{name}");
    }
    assert_eq!(report["explain"]["refused"], 0);
}
