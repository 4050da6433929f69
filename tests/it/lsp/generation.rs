//! How suggestions and generated code reach the editor.

use serde_json::{Value, json};

use super::{
    client::{AUTOMATIC, Client, INVOKED, URI, helix, plugin},
    models::{filler, slow, tiny},
};

const STUB: &str = "def total(rows):\n    \"\"\"Sum the daily sales.\"\"\"\n";

fn start(capabilities: Value, settings: Value, text: &str) -> Client {
    let mut client = Client::start(capabilities, settings);
    client.open(URI, text);
    client
}

/// The document after `generate`, with nothing else going on.
fn generated(settings: Value, text: &str) -> String {
    let mut client = start(helix(), settings, text);
    client.run("generate", "daily", json!({})).unwrap();
    assert_eq!(client.drain("workspace/applyEdit").len(), 1);
    assert_ne!(client.text(URI), text);
    client.close(URI)
}

#[test]
fn streamed_text_grows_into_the_answer() {
    let mut client = start(plugin(), tiny(), &format!("{STUB}    return "));
    let text = client.suggest(URI).unwrap();
    let streamed = client.drain("anchorLs/completion");
    let (last, earlier) = streamed.split_last().unwrap();
    let position = json!({ "line": 2, "character": 11 });
    let done = json!({ "id": last["id"], "uri": URI, "version": 1, "position": position, "text": text, "done": true });
    assert_eq!(*last, done);
    assert!(!earlier.is_empty());
    for update in earlier {
        assert!(text.starts_with(update["text"].as_str().unwrap()) && update["done"] == false);
    }
    assert!(client.capabilities["completionProvider"].is_null());
}

#[test]
fn a_stock_client_gets_progress_the_menu_and_no_extensions() {
    let mut client = start(helix(), tiny(), &format!("{STUB}    retu"));
    let title = |it: &Value| it["value"]["title"] == "Loading lsp-tiny.gguf";
    let token = client.expect("$/progress", title)["token"].take();
    client.expect("$/progress", |it| {
        it["token"] == token && it["value"]["kind"] == "end"
    });

    assert!(client.capabilities["completionProvider"].is_object());
    let rest = client.suggest(URI).unwrap();
    let place = client.place(URI, client.text(URI).len());
    let edit =
        client.call("textDocument/completion", place).unwrap()["items"][0]["textEdit"].take();
    let buffer = &client.buffers[URI];
    assert_eq!(
        edit,
        json!({ "range": buffer.range(buffer.find("retu")), "newText": format!("retu{rest}") })
    );
    let is_extension = |it: &Value| it["method"].as_str().unwrap().starts_with("anchorLs/");
    assert!(!client.inbox.iter().any(is_extension));
}

#[test]
fn only_an_invoked_request_is_answered_inside_a_comment() {
    let mut client = start(plugin(), tiny(), "# Sum the");
    let id = client.ask_at_end(URI, AUTOMATIC);
    assert_eq!(client.suggestion(id), None);
    assert_eq!(client.drain("anchorLs/completion"), [""; 0]);
    let id = client.ask_at_end(URI, INVOKED);
    client.answer(id).unwrap();
    assert_ne!(client.drain("anchorLs/completion"), [""; 0]);
}

#[test]
fn a_file_with_crlf_and_a_bom_gets_its_twins_code() {
    let saved = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    assert_eq!(
        generated(tiny(), &saved(STUB)),
        saved(&generated(tiny(), STUB))
    );
}

#[test]
fn generated_code_follows_a_line_inserted_above() {
    let text = filler(80) + STUB;
    let mut client = start(helix(), slow(), &text);
    let id = client.begin("generate", URI, "daily", json!({}));
    client.edit(URI, 0..0, "import os\n");
    client.answer(id).unwrap();
    assert_eq!(
        client.text(URI),
        format!("import os\n{}", generated(slow(), &text))
    );
}

#[test]
fn an_edit_ends_a_suggestion_and_one_in_its_intent_ends_generate() {
    let mut client = start(plugin(), slow(), &(filler(3000) + STUB));
    let id = client.ask_at_end(URI, INVOKED);
    client.status("generating");
    client.edit(URI, 0..0, "import os\n");
    assert_eq!(client.answer(id).unwrap(), json!({ "items": [] }));

    let id = client.begin("generate", URI, "daily", json!({}));
    client.replace(URI, "daily", "weekly");
    assert!(client.answer(id).unwrap_err().contains("the text changed"));
    assert_eq!(client.drain("workspace/applyEdit"), [""; 0]);
}

#[test]
fn unfinished_code_never_replaces_old_code() {
    let text = format!("{STUB}    return 1\n");
    let settings = json!({ "model": crate::support::small_model(), "maxTokens": 1 });
    let mut client = start(helix(), settings, &text);
    assert!(client.pick("daily", "Regenerate").is_err());
    client.shown("`maxTokens`");
    assert_eq!(client.text(URI), text);
}

#[test]
fn streamed_edits_add_up_to_the_single_edit() {
    let text = STUB.replace('\n', "\r\n");
    let mut settings = tiny();
    settings["streamEdits"] = true.into();
    let mut client = start(helix(), settings, &text);
    client.pick("daily", "Generate").unwrap();
    assert_eq!(client.text(URI), generated(tiny(), &text));
}

#[test]
fn streamed_edits_stop_when_the_user_types() {
    let mut settings = tiny();
    settings["streamEdits"] = true.into();
    settings["maxTokens"] = 200.into();
    let mut client = start(helix(), settings, STUB);
    let id = client.begin("generate", URI, "daily", json!({}));
    client.expect("workspace/applyEdit", |it| it["applied"] == true);
    client.edit(URI, 0..0, "import os\n");
    let text = client.text(URI).to_owned();
    // It succeeds only if the first edit was the last.
    let _ = client.answer(id);
    assert_eq!(client.text(URI), text);
}
