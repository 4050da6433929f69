//! What a user does, with the real model, judged by running the code.

use std::process::Command;

use serde_json::{Value, json};

use super::client::{Client, URI, helix, plugin};
use crate::support;

const VOWELS: &str =
    "def count_vowels(text):\n    \"\"\"Count the uppercase vowels in text.\"\"\"\n";

fn start(capabilities: Value, text: &str) -> Client {
    let mut client = Client::start(
        capabilities,
        json!({ "model": support::model(), "maxTokens": 96 }),
    );
    client.open(URI, text);
    client
}

fn evaluate(code: &str, expression: &str) -> String {
    let program = format!("{code}\nprint({expression})");
    support::stdout(Command::new("python3").args(["-I", "-c", &program]))
        .trim()
        .into()
}

#[test]
fn marking_a_word_gives_code_that_obeys_it() {
    let stub = "def largest(numbers):\n    \"\"\"Return the second largest number.\"\"\"\n";
    let result = |code: &str| evaluate(code, "largest([4, 9, 1, 7])");
    let mut client = start(plugin(), stub);
    // A strength with a wide margin, since CPUs differ in rounding.
    client.configure(json!({ "strength": 2 }));
    let before = client.suggest(URI).unwrap();
    assert_ne!(result(&format!("{stub}{before}")), "7", "{before}");

    client.pick("second", "Anchor \"second\"").unwrap();
    assert_eq!(client.anchors(URI), ["second×2"]);
    let after = client.suggest(URI).unwrap();
    assert_eq!(result(&format!("{stub}{after}")), "7", "{after}");

    // Code that was accepted before marking is put right by one action.
    client.edit(URI, stub.len()..stub.len(), &before);
    client.pick("second", "Regenerate").unwrap();
    assert_eq!(client.drain("workspace/applyEdit").len(), 1);
    assert_eq!(result(client.text(URI)), "7");
}

#[test]
fn alternatives_start_with_the_suggestion_and_can_be_cycled() {
    let mut client = start(helix(), VOWELS);
    let first = client.suggest(URI).unwrap();
    let place = client.place(URI, VOWELS.len());
    let items = client.call("anchorLs/alternatives", place).unwrap()["items"].take();
    assert_eq!(items[0]["insertText"], first);
    assert!(
        items[1]["insertText"].is_string() && items[1] != items[0],
        "{items}"
    );

    client.pick("Count", "Generate").unwrap();
    let mut seen = vec![client.text(URI).to_owned()];
    loop {
        client.pick("Count", "Next alternative").unwrap();
        let text = client.text(URI).to_owned();
        if text == seen[0] {
            break;
        }
        assert!(text.starts_with(VOWELS) && !seen.contains(&text), "{text}");
        assert_eq!(evaluate(&text, "callable(count_vowels)"), "True");
        seen.push(text);
    }
    assert!(seen.len() > 1);
}

#[test]
#[cfg(target_os = "linux")]
fn check_writes_code_that_passes_or_names_the_example() {
    let stub =
        "def double(n):\n    \"\"\"Return twice n.\n\n    >>> double(4)\n    8\n    \"\"\"\n";
    let mut client = start(helix(), stub);
    client.pick("twice", "Generate and check").unwrap();
    client.shown("passed");
    assert_eq!(evaluate(client.text(URI), "double(21)"), "42");

    client.replace(URI, "    8\n", "    8\n    >>> double(4)\n    9\n");
    let text = client.text(URI).to_owned();
    let error = client.pick("twice", "Generate and check").unwrap_err();
    assert!(error.contains("double(4)"), "{error}");
    assert_eq!(client.text(URI), text);
}

#[test]
fn explain_offers_the_ignored_word_as_an_anchor() {
    let code = "    return sum(1 for char in text if char in 'aeiou')\n";
    let mut client = start(plugin(), &format!("{VOWELS}{code}"));
    client.pick("Count", "Explain").unwrap();
    let words = client.expect("anchorLs/explanation", |_| true)["words"].take();
    let word = |text: &str| {
        words
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["text"] == text)
            .unwrap()
    };
    assert_eq!(word("uppercase")["ignored"], true, "{words}");
    assert_eq!(word("vowels")["ignored"], false, "{words}");

    client
        .pick("Count", "\"uppercase\", which the code seems to ignore")
        .unwrap();
    assert_eq!(client.anchors(URI), ["uppercase×1.25"]);
}
