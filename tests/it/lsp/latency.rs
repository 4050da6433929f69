//! Prints the latencies that a user feels. `ANCHOR_LS_MODEL` names a GGUF to use.

use std::{
    thread,
    time::{Duration, Instant},
};

use anchor_ls::llama::Vocab;
use serde_json::json;

use super::{
    client::{AUTOMATIC, Client, INVOKED, URI, plugin},
    models::{chosen, filler},
    process::{cpu, cpu_over, private_memory},
};

const ROUNDS: usize = 5;
const KEYSTROKE: Duration = Duration::from_millis(150);
const FILE_TOKENS: usize = 1500;
const STUB: &str =
    "def report(rows):\n    \"\"\"Write a CSV report of the daily sales, with a header.\"\"\"\n";

fn report(name: &str, mut times: Vec<Duration>) {
    times.sort();
    let ms = |index: usize| times[index].as_secs_f64() * 1e3;
    let (median, worst, runs) = (ms(times.len() / 2), ms(times.len() - 1), times.len());
    println!("{name:<52} median {median:>8.2} ms, worst {worst:>8.2} ms, {runs} runs");
}

fn timed(work: impl FnOnce()) -> Duration {
    let start = Instant::now();
    work();
    start.elapsed()
}

/// How long it is until the server uses no more CPU.
fn until_idle(client: &Client) -> Duration {
    const SAMPLE: Duration = Duration::from_millis(2);
    let start = Instant::now();
    let (mut used, mut last_busy) = (cpu(client), start);
    while last_busy.elapsed() < Duration::from_millis(200) {
        thread::sleep(SAMPLE);
        let before = std::mem::replace(&mut used, cpu(client));
        if used.saturating_sub(before) > SAMPLE / 4 {
            last_busy = Instant::now();
        }
    }
    last_busy - start
}

fn start() -> Client {
    let mut client = Client::start(plugin(), chosen());
    client.status("ready");
    client
}

fn forget(client: &mut Client) {
    while client.pump(Duration::ZERO) {}
    client.inbox.clear();
}

/// Asks at the end and cancels at the first text.
fn first_text(client: &mut Client, trigger: u8) -> Duration {
    forget(client);
    let start = Instant::now();
    let id = client.ask_at_end(URI, trigger);
    let first = client.take(|it| {
        it["method"] == "anchorLs/completion" || it["id"] == id && it["method"].is_null()
    });
    let time = start.elapsed();
    if first["params"]["text"].as_str().unwrap().is_empty() {
        println!("(the model wrote nothing in one run)");
    }
    client.cancel(id);
    let _ = client.answer(id);
    time
}

fn append(client: &mut Client, text: &str) {
    let end = client.text(URI).len();
    client.edit(URI, end..end, text);
}

fn file_of_tokens() -> String {
    let vocab = Vocab::load(chosen()["model"].as_str().unwrap().as_ref()).unwrap();
    let mut files = (4..).step_by(4).map(filler);
    files
        .find(|it| vocab.tokenize(it).len() >= FILE_TOKENS)
        .unwrap()
}

fn initialize() {
    let settings = chosen();
    let once = |_| {
        let start = Instant::now();
        let _client = Client::start(plugin(), settings.clone());
        start.elapsed()
    };
    report(
        "process start and initialize",
        (0..ROUNDS).map(once).collect(),
    );
}

fn large_file() {
    let mut client = start();
    client.open(URI, &filler(50_000));
    client.open("untitled:busy", "");
    let intent = client.buffers[URI].find("by 6000").start;
    let (actions, code) = (
        client.buffers[URI].range(intent..intent),
        client.buffers[URI].find("* 6000").end,
    );
    let actions = json!({ "textDocument": { "uri": URI }, "range": actions });
    let insertion = json!({ "range": client.buffers[URI].range(code..code), "text": "0" });
    let (mut edits, mut lists) = (Vec::new(), Vec::new());
    for round in 0..ROUNDS {
        client.rewrite(
            "untitled:busy",
            &format!("n = {round}\n{}{STUB}", filler(200)),
        );
        forget(&mut client);
        let id = client.ask_at_end("untitled:busy", INVOKED);
        client.status("generating");
        for _ in 0..10 {
            thread::sleep(Duration::from_millis(10));
            // An edit has no answer, so this includes that of a trivial request behind it.
            edits.push(timed(|| {
                client.changed(URI, insertion.clone());
                client.call("anchorLs/nothing", json!({})).unwrap_err();
            }));
            lists.push(timed(|| {
                let list = client
                    .call("textDocument/codeAction", actions.clone())
                    .unwrap();
                assert!(list[0].is_object());
            }));
        }
        if !client.unanswered.contains(&id) {
            println!("(the model finished before round {round} did)");
        }
        client.cancel(id);
    }
    report("an edit in 50,000 lines, while generating", edits);
    report("a code-action list there", lists);
}

fn cancelling() {
    let (mut client, file) = (start(), file_of_tokens());
    let (mut in_prefill, mut in_decode) = (Vec::new(), Vec::new());
    for round in 0..ROUNDS {
        client.open(URI, &format!("a = {round}\n{file}"));
        forget(&mut client);
        let id = client.ask_at_end(URI, INVOKED);
        client.status("generating");
        thread::sleep(Duration::from_millis(200 + 37 * round as u64));
        client.cancel(id);
        in_prefill.push(until_idle(&client));

        client.open(URI, &format!("b = {round}\n{STUB}"));
        forget(&mut client);
        let id = client.ask_at_end(URI, INVOKED);
        client.expect("anchorLs/completion", |_| true);
        client.cancel(id);
        in_decode.push(until_idle(&client));
    }
    report("cancel to idle, in prefill", in_prefill);
    report("cancel to idle, in decoding", in_decode);
}

fn typing() {
    let (mut client, file) = (start(), file_of_tokens());
    client.open(URI, &file);
    let (mut after_comment, mut after_marking) = (Vec::new(), Vec::new());
    for word in ["daily", "weekly", "monthly"] {
        for key in format!("# Return the sum of the {word} sales in a list of rows.").chars() {
            append(&mut client, &key.to_string());
            client.ask_at_end(URI, AUTOMATIC);
            thread::sleep(KEYSTROKE);
        }
        append(&mut client, "\n");
        after_comment.push(first_text(&mut client, AUTOMATIC));
        until_idle(&client);
        let marking = timed(|| drop(client.run("mark", word, json!({})).unwrap()));
        after_marking.push(marking + first_text(&mut client, INVOKED));
        client.edit(URI, file.len()..client.text(URI).len(), "");
    }
    report(
        "first text after a comment, file just opened",
        vec![after_comment.remove(0)],
    );
    report("first text after a later comment", after_comment);
    report("first text after marking", after_marking);

    append(&mut client, STUB);
    client.suggest(URI);
    println!(
        "memory beyond the mapped weights: {:.0} MB",
        private_memory(&client)
    );
    until_idle(&client);
    println!(
        "CPU used in 5 idle seconds: {:.2?}",
        cpu_over(&client, Duration::from_secs(5))
    );
}

#[test]
#[ignore = "a measurement, for a quiet machine"]
fn latency() {
    initialize();
    large_file();
    cancelling();
    typing();
}
