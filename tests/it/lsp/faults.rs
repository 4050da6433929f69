//! Bad input, limits, and the ways a session ends.

use std::{io::Write, time::Duration};

use serde_json::{Value, json};

use super::{
    client::{Client, INVOKED, URI, plugin},
    models::{filler, slow, tiny},
};

/// Far less than the work that is interrupted would take.
const EXIT_LIMIT: Duration = Duration::from_secs(3);
const INTENT: &str = "# Sum the daily sales.\n";

fn assert_works(client: &mut Client, uri: &str) {
    client.open(uri, INTENT);
    assert!(!client.actions(uri, "daily").is_empty(), "{uri}");
    assert!(client.suggest(uri).is_some(), "{uri}");
}

fn range(start: (u32, u32), end: (u32, u32)) -> Value {
    let position = |(line, character)| json!({ "line": line, "character": character });
    json!({ "start": position(start), "end": position(end) })
}

#[test]
fn any_uri_works() {
    let mut client = Client::start(json!({}), tiny());
    for uri in [
        "untitled:Untitled-1",
        "file:///c%3A/My%20Code/é.py",
        "file:///a [id].py",
        "a [id].py",
    ] {
        assert_works(&mut client, uri);
    }
}

#[test]
fn positions_are_clamped_and_an_unopened_document_is_an_error() {
    let mut client = Client::start(plugin(), tiny());
    let ask = |client: &mut Client, line: u32, character: u32| {
        let position = json!({ "line": line, "character": character });
        let params = json!({ "textDocument": { "uri": URI }, "position": position });
        client.call("textDocument/inlineCompletion", params)
    };
    assert!(ask(&mut client, 0, 0).unwrap_err().contains("is not open"));
    client.open(URI, "");
    ask(&mut client, 5, 5).unwrap();

    client.changed(
        URI,
        json!({ "range": range((9, 9), (u32::MAX, u32::MAX)), "text": "# Sum all rows\nx = " }),
    );
    client.changed(
        URI,
        json!({ "range": range((0, 999), (0, 6)), "text": "odd rows" }),
    );
    client.buffers.get_mut(URI).unwrap().text = "# Sum odd rows\nx = ".into();
    client.pick("odd", "Anchor \"odd\"").unwrap();
    assert_eq!(
        ask(&mut client, 1, 999).unwrap()["items"][0]["range"],
        range((1, 4), (1, 4))
    );

    for (command, argument) in [("anchorLs.mark", json!(7)), ("anchorLs.nothing", json!({}))] {
        let params = json!({ "command": command, "arguments": [argument] });
        client.call("workspace/executeCommand", params).unwrap_err();
    }
    assert_eq!(client.log(), "");
}

#[test]
fn unreadable_messages_are_refused_and_survived() {
    let mut client = Client::start(plugin(), tiny());
    client.write(b"{ canary");
    assert_eq!(
        client.take(|it| it["error"].is_object())["error"]["code"],
        -32700
    );
    let deep = (0..200).fold(json!("canary"), |inner, _| json!([inner]));
    let error = client
        .call("anchorLs/models", json!({ "deep": deep }))
        .unwrap_err();
    assert!(error.contains("nested"), "{error}");

    client.open(URI, INTENT);
    let change = format!(
        r#"{{"jsonrpc":"2.0","method":"textDocument/didChange","params":{{"contentChanges":[{{"text":"canary \ud83d"}}],"textDocument":{{"uri":"{URI}","version":2}}}}}}"#
    );
    client.write(change.as_bytes());
    assert_eq!(client.suggest(URI), None);
    client.shown("open it again");
    client.close(URI);
    assert_works(&mut client, URI);
    assert!(!client.log().contains("canary"));
}

#[test]
fn an_oversized_message_is_refused_before_it_ends() {
    let mut client = Client::start(plugin(), tiny());
    let start = "Content-Length: 99999999999\r\n\r\n{\"method\":\"textDocument/didOpen\"}";
    client
        .stdin
        .as_ref()
        .unwrap()
        .write_all(start.as_bytes())
        .unwrap();
    client.shown("larger than 64 MiB");
}

#[test]
fn oversized_documents_and_lines_are_refused_by_name() {
    let mut client = Client::start(plugin(), tiny());
    client.open(URI, &format!("x = [{}", "1, ".repeat(6000)));
    assert_eq!(client.suggest(URI), None);
    client.shown("lines of up to 16 KiB");

    client.open(URI, &format!("{}\n", "x".repeat(1023)).repeat(16_385));
    assert_eq!(client.suggest(URI), None);
    client.shown("files of up to 16 MiB");

    client.open(URI, &format!("{INTENT}x = {}", "([\n".repeat(20_000)));
    client.suggest(URI);
    assert_works(&mut client, URI);
}

#[test]
fn thirty_requests_are_each_answered_once_and_the_cpu_goes_idle() {
    let mut client = Client::start(plugin(), slow());
    client.open(URI, &filler(3000));
    let mut ids = vec![client.ask_at_end(URI, INVOKED)];
    client.status("generating");
    for _ in 0..28 {
        client.cancel(*ids.last().unwrap());
        ids.push(client.ask_at_end(URI, INVOKED));
    }
    client.cancel(ids[28]);
    client.open("untitled:1", INTENT);
    assert!(client.suggest("untitled:1").is_some());
    for id in ids {
        assert_eq!(client.answer(id).unwrap_err(), "Canceled");
    }
    #[cfg(target_os = "linux")]
    assert!(
        super::process::cpu_over(&client, Duration::from_millis(500)) < Duration::from_millis(50)
    );
}

#[test]
fn a_newer_request_ends_one_that_was_never_cancelled() {
    let mut client = Client::start(plugin(), slow());
    client.open(URI, &(INTENT.to_owned() + &filler(3000)));
    let old = client.ask_at_end(URI, INVOKED);
    client.status("generating");
    let new = client.ask(URI, INTENT.len(), INVOKED);
    assert_eq!(client.answer(old).unwrap(), json!({ "items": [] }));
    client.answer(new).unwrap();
}

fn busy(mut client: Client) -> Client {
    client.open(URI, &filler(3000));
    client.ask_at_end(URI, INVOKED);
    client.status("generating");
    client
}

#[test]
fn closing_stdin_ends_the_process_mid_generation() {
    let mut client = busy(Client::start(plugin(), slow()));
    client.stdin = None;
    assert!(client.exit_status(EXIT_LIMIT).unwrap().success());
}

#[test]
fn shutdown_and_exit_end_the_process_with_stdin_open() {
    let mut client = busy(Client::start(plugin(), slow()));
    client.call("shutdown", Value::Null).unwrap();
    client.notify("exit", Value::Null);
    assert!(client.exit_status(EXIT_LIMIT).unwrap().success());
}

/// A shell plays the editor, while the test keeps the pipes open.
#[cfg(unix)]
#[test]
fn killing_the_editor_ends_the_process_mid_generation() {
    let server = crate::support::command();
    let mut shell = std::process::Command::new("sh");
    shell
        .args(["-c", r#""$0"; true"#])
        .arg(server.get_program());
    shell.envs(
        server
            .get_envs()
            .filter_map(|(name, value)| Some((name, value?))),
    );
    let mut client = busy(Client::spawn(&mut shell).initialize(plugin(), slow()));
    client.child.kill().unwrap();
    client.child.wait().unwrap();

    let has_gone = (0..30).any(|_| {
        std::thread::sleep(EXIT_LIMIT / 30);
        client.stdin.as_ref().unwrap().write_all(b"\r\n").is_err()
    });
    assert!(has_gone);
}
