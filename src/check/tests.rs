use std::net::{TcpListener, TcpStream};

use super::*;
use crate::complete::{Finish, Stats};

fn request(text: &str, language: &str) -> Request {
    Request::new(text, text.len(), Language::named(language))
}

/// What each body makes of `f`'s examples, in a file that starts with `head`.
fn verdicts(head: &str, examples: &str, bodies: &[&str]) -> Vec<String> {
    let text = format!("{head}\ndef f(n):\n    \"\"\"Does it.\n\n    {examples}\n    \"\"\"\n");
    let source = |body| format!("{text}    {body}\n");
    let sources: Vec<_> = bodies.iter().map(source).collect();
    let (settings, cancel) = (Settings::default(), Cancel::default());
    let failures = run(
        &request(&text, "python"),
        &sources,
        &settings,
        false,
        &cancel,
    );
    let failures = failures.unwrap().unwrap().into_iter();
    failures.map(|why| why.unwrap_or("ok".into())).collect()
}

#[test]
fn says_which_example_failed_and_how() {
    let bodies = [
        "return n * 2",
        "return n + 2",
        "return 1 / 0",
        "return (",
        "raise SystemExit(0)",
        "import os; os._exit(0)",
    ];
    let expected = [
        "ok",
        "`f(3)` gave 5, expected 6",
        "`f(2)` raised ZeroDivisionError: division by zero",
        "the file does not parse (line 8: '(' was never closed)",
        "`f(2)` raised SystemExit: 0",
        "`f(2)` ended the process",
    ];
    assert_eq!(verdicts("", "f(2) == 4\n    f(3) -> 6", &bodies), expected);
}

#[test]
fn each_form_of_example_tells_right_from_wrong() {
    for (examples, right, wrong) in [
        (">>> f(1)\n    \"a b\"", "'a b'", "'a  b'"),
        (">>> x = f(1)\n    >>> x\n    [1,2]", "[1, 2]", "[2, 1]"),
        (">>> f(1)\n    a\n    b", "print('a\\nb')", "print('a')"),
        (">>> f(1)\n\n    >>> f(1) == None", "None", "1"),
        (
            ">>> f(0)\n    Traceback:\n    KeyError: 0",
            "{}[n]",
            "[][n]",
        ),
        ("f(0) raises a `LookupError`.", "{}[n]", "0"),
        ("f(1) should return true, as it is odd.", "True", "False"),
        ("f(1) => 2, and f(n) = n + 1", "2", "(2,)"),
        ("f(1) -> 5 - 2 = 3 (by subtraction)", "3", "5"),
        (
            "f(1) returns list of floats: f(1) ➞ [0.3]",
            "[.1 + .2]",
            "[.31]",
        ),
        ("O(1) is 1 if ord('a') = 0. f(1) == 2", "2", "1"),
        ("assert set(f(1)) == {1}\n    assert n > 0", "[1, 1]", "[2]"),
    ] {
        let [right, wrong] = [right, wrong].map(|value| format!("return {value}"));
        let verdicts = verdicts("", examples, &[&right, &wrong]);
        assert_eq!(verdicts[0], "ok", "{examples}");
        assert_ne!(verdicts[1], "ok", "{examples}");
    }
}

#[test]
fn a_trial_runs_no_candidate_twice_and_reports_its_first_failure() {
    let request = request("def f(n):\n    \"\"\"f(3) == 6\"\"\"\n", "python");
    let candidate = |value: &&str| Completion {
        range: request.cursor..request.cursor,
        text: format!("    return {value}"),
        finish: Finish::Scope,
        score: 0.0,
        stats: Stats::default(),
    };
    let (mut trial, settings) = (Trial::default(), Settings::default());
    let mut round = |values: &[&str]| {
        let candidates = values.iter().map(candidate).collect();
        let passed = trial.first_passing(&request, candidates, &settings, &Cancel::default());
        passed.unwrap().map(|it| it.text)
    };
    assert_eq!(round(&["n", "n + 1"]), None);
    assert_eq!(round(&["n"]), None);
    assert_eq!(
        round(&["n", "0", "n * 2", "6"]).unwrap(),
        "    return n * 2"
    );
    assert_eq!(
        trial.give_up().to_string(),
        "None of 3 candidates passed. In the first, `f(3)` gave 3, expected 6"
    );
}

#[test]
fn a_formula_alone_passes_nothing() {
    let verdicts = verdicts("", "f(n) = n * f(n - 1)", &["return 1"]);
    assert!(verdicts[0].starts_with("no example can be run"));
}

#[test]
fn runs_imports_and_definitions_but_no_other_statement() {
    let head = "import os, re
import missing_module
WORD = re.compile('a+')
def count(text):
    result = len(WORD.findall(text))
    return result
os._exit(9)
result = os._exit(9)
if __name__ != '': os._exit(9)";
    let bodies = ["return count(n)", "return missing_module.x"];
    let verdicts = verdicts(head, "f('a aa') == 2", &bodies);
    assert_eq!(verdicts[0], "ok");
    assert!(verdicts[1].contains("line 2 raised ModuleNotFoundError"));
}

#[test]
fn checked_code_is_confined() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("written");
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let port = address.port();
    let bodies = [
        &format!("open({file:?}, 'w'); return 1"),
        &format!("socket.create_connection(('127.0.0.1', {port})); return 1"),
        "while True: pass",
        "print('x' * 9999999); return 1",
    ];
    let verdicts = verdicts("import socket", "f(1) == 1", &bodies);
    assert!(verdicts[0].contains("FileNotFoundError") && !file.exists());
    assert!(verdicts[1].contains("ConnectionRefusedError"));
    assert_eq!(verdicts[2..], ["`f(1)` ran past its time limit", "ok"]);
    let ours = TcpStream::connect(address).unwrap();
    assert_eq!(listener.accept().unwrap().1, ours.local_addr().unwrap());
}

#[test]
fn other_languages_use_the_configured_command() {
    let mut request = request("// Throws nothing.\n", "javascript");
    request.path = "src/-a b;$(x).js".into();
    let sources = ["throw 'wrong'", "1", "2"].map(String::from);
    let mut settings = Settings::default();
    let attempt = |settings: &Settings| run(&request, &sources, settings, true, &Cancel::default());
    assert_eq!(attempt(&settings).unwrap(), None);

    let command = ["sh", "-c", "node {file}"].map(String::from).into();
    settings.check_commands.insert("javascript".into(), command);
    let failures = attempt(&settings).unwrap().unwrap();
    assert!(failures[0].as_ref().unwrap().contains("wrong"));
    assert_eq!(failures[1..], [None]);
}
