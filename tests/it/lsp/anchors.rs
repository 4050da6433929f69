//! Marking, the action menu, and anchors that follow edits.

use expect_test::expect;
use serde_json::{Value, json};

use super::{
    client::{Client, URI, helix, plugin},
    models::tiny,
};

const SALES: &str = "import csv\n\ndef total(rows):\n    \"\"\"Sum the daily sales of every shop.\"\"\"\n    x = sum(rows)\n    return x\n";

fn start(capabilities: Value, text: &str) -> Client {
    let mut client = Client::start(capabilities, tiny());
    client.open(URI, text);
    client
}

fn menu(client: &mut Client, needle: &str) -> String {
    let line = |it: &Value| {
        format!(
            "{} {}\n",
            it["kind"].as_str().unwrap(),
            it["title"].as_str().unwrap()
        )
    };
    client.actions(URI, needle).iter().map(line).collect()
}

#[test]
fn an_anchor_covers_exactly_its_word_in_every_encoding() {
    for encoding in ["utf-8", "utf-16", "utf-32"] {
        let mut capabilities = plugin();
        capabilities["general"] = json!({ "positionEncodings": [encoding] });
        let mut client = start(capabilities, "\u{feff}# 🧭 größe: sort descending\r\n");
        assert_eq!(client.capabilities["positionEncoding"], encoding);
        client.pick("scending", "Anchor \"descending\"").unwrap();
        client.pick("öße", "Anchor").unwrap();
        assert_eq!(client.anchors(URI), ["größe×1.25", "descending×1.25"]);
        client.replace(URI, "🧭", "🧭é🧭");
        client.replace(URI, "sort", "排序 sort");
        assert_eq!(client.anchors(URI), ["größe×1.25", "descending×1.25"]);
    }
}

#[test]
fn only_cr_and_lf_end_a_line() {
    let mut client = start(plugin(), "x = '\u{2028}\x0c\u{85}'\n# sum the rows\n");
    client.replace(URI, "the", "the odd");
    client.pick("odd", "Anchor \"odd\"").unwrap();
    assert_eq!(client.anchors(URI), ["odd×1.25"]);
}

#[test]
fn a_mark_outlives_a_formatter_and_closing_but_not_its_word() {
    let mut client = start(plugin(), SALES);
    client
        .run("mark", "daily", json!({ "strength": 2 }))
        .unwrap();
    client.rewrite(
        URI,
        &SALES
            .replace("    ", "\t")
            .replace("\"\"\"", "'''")
            .replace('\n', "\r\n"),
    );
    assert_eq!(client.anchors(URI), ["daily×2"]);

    let text = client.close(URI);
    client.open(URI, &format!("import os\r\n{text}"));
    assert_eq!(client.anchors(URI), ["daily×2"]);

    client.replace(URI, "daily ", "");
    assert_eq!(client.anchors(URI), [""; 0]);
}

#[test]
fn the_menu_is_short_and_empty_away_from_an_intent() {
    let mut client = start(plugin(), SALES);
    assert_eq!(menu(&mut client, "csv") + &menu(&mut client, "return"), "");
    assert!(menu(&mut client, "    \"\"\"").contains("Regenerate code"));
    expect![[r#"
        refactor.anchor.mark Anchor "daily"
        refactor.anchor.generate Regenerate code
        refactor.anchor.generate Next alternative
        refactor.anchor.explain Explain which words the code heeds
    "#]]
    .assert_eq(&menu(&mut client, "daily"));
    client.pick("daily", "Anchor").unwrap();
    client.pick("shop", "Anchor").unwrap();
    expect![[r#"
        refactor.anchor.unmark Unanchor "daily"
        refactor.anchor.strength Strengthen "daily" (×2)
        refactor.anchor.strength Weaken "daily" (×0.5)
        refactor.anchor.strength Ignore "daily" (×0)
        refactor.anchor.strength Reverse "daily" (×-1)
        refactor.anchor.pin Pin "daily" as a tag
        refactor.anchor.unmark Unanchor all in this comment
        refactor.anchor.generate Regenerate code
    "#]]
    .assert_eq(&menu(&mut client, "daily"));
    assert_eq!(client.text(URI), SALES);
}

#[test]
fn strengths_change_up_to_the_limit() {
    let mut client = start(plugin(), SALES);
    for (word, change) in [
        ("daily", "stronger"),
        ("daily", "stronger"),
        ("sales", "ignore"),
        ("every", "reverse"),
    ] {
        client
            .run("strength", word, json!({ "change": change }))
            .unwrap();
    }
    assert_eq!(client.anchors(URI), ["daily×3", "sales×0", "every×-1"]);
    let error = client.run("mark", "shop", json!({})).unwrap_err();
    assert!(error.contains("at most 3 different strengths"), "{error}");

    client.run("toggle", "sales", json!({})).unwrap();
    client.run("toggle", "shop", json!({})).unwrap();
    assert_eq!(client.anchors(URI), ["daily×3", "every×-1", "shop×1.25"]);
    client.pick("Sum", "Unanchor all").unwrap();
    assert_eq!(client.anchors(URI), [""; 0]);
    assert!(
        client
            .run("mark", "csv", json!({}))
            .unwrap_err()
            .contains("comment or docstring")
    );
}

#[test]
fn a_selection_keeps_to_the_words_and_a_block_cursor_takes_one() {
    let mut client = start(plugin(), "# Keep the odd\n# numbers, squared\n");
    client.run("mark", "odd\n# numbers", json!({})).unwrap();
    client.run("mark", "q", json!({})).unwrap();
    assert_eq!(
        client.anchors(URI),
        ["odd×1.25", "numbers×1.25", "squared×1.25"]
    );

    client.replace(URI, "# numbers", "numbers");
    client.run("toggle", "squared", json!({})).unwrap();
    assert!(!client.anchors(URI).concat().contains("squared"));
}

#[test]
fn a_pinned_mark_is_a_tag_that_can_be_changed_and_removed() {
    let mut client = start(plugin(), SALES);
    client.pick("daily", "Anchor").unwrap();
    client.pick("daily", "Pin").unwrap();
    assert_eq!(
        client.text(URI),
        SALES.replace("daily", "<anchor>daily</anchor>")
    );
    assert_eq!(client.anchors(URI), ["daily×1.25!"]);

    client.pick("daily", "Strengthen").unwrap();
    let tagged = SALES.replace("daily", "<anchor strength=\"2\">daily</anchor>");
    assert_eq!(client.text(URI), tagged);
    client.close(URI);
    client.open(
        URI,
        &format!("{tagged}y = '<anchor>not an intent</anchor>'\n"),
    );
    client.replace(URI, "import csv", "import csv, os");
    assert_eq!(client.anchors(URI), ["daily×2!"]);

    client.pick("daily", "Unanchor").unwrap();
    assert!(client.text(URI).contains("the daily sales"));
    assert_eq!(client.anchors(URI), [""; 0]);
}

#[test]
fn a_stock_client_sees_anchors_as_hints() {
    let mut client = start(helix(), SALES);
    client.pick("daily", "Anchor").unwrap();
    let hint = client.expect("textDocument/publishDiagnostics", |_| true)["diagnostics"][0].take();
    let buffer = &client.buffers[URI];
    assert_eq!(hint["range"], buffer.range(buffer.find("daily")));
    assert_eq!(
        (&hint["severity"], &hint["message"]),
        (&json!(4), &json!("anchor ×1.25"))
    );
    client.close(URI);
    client.expect("textDocument/publishDiagnostics", |it| {
        it["diagnostics"] == json!([])
    });
}
