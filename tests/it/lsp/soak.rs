//! A long random session. `SOAK_OPERATIONS` sets its length, and `ANCHOR_LS_MODEL` a GGUF to use.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use super::{
    client::{AUTOMATIC, Client, INVOKED, plugin},
    models::chosen,
    process::private_memory,
};

const DOCUMENTS: usize = 50;
const MAX_HEAD_LINES: usize = 12;
const WORDS: [&str; 4] = ["daily", "größe", "odd", "total"];
const SIGNATURE: &str = "def f(rows):\n";
const DOCSTRING: &str = "    \"\"\"Return the daily größe 🧭 of the odd total.\"\"\"";
const TAIL: &str = "\n\n\nLAST = 0\n";
/// Allocators keep some slack; a leak of 3 kB an operation would pass this.
const MAX_GROWTH_MB: f64 = 30.0;

/// What the test knows of a document, in which the server may write only between `DOCSTRING` and `TAIL`.
#[derive(Default)]
struct Known {
    head: Vec<String>,
    marked: [bool; WORDS.len()],
}

impl Known {
    fn start(&self) -> String {
        self.head.concat() + SIGNATURE + DOCSTRING
    }

    fn anchors(&self) -> Vec<String> {
        let marked = WORDS.iter().zip(self.marked).filter(|(_, marked)| *marked);
        marked.map(|(word, _)| format!("{word}×1.25")).collect()
    }
}

struct Soak {
    client: Client,
    random: fastrand::Rng,
    known: HashMap<String, Known>,
    suggestions: usize,
    edits: usize,
}

impl Soak {
    fn step(&mut self) {
        let Self { client, random, .. } = self;
        let uri = &format!("file:///soak/{}.py", random.usize(..DOCUMENTS));
        let known = self.known.entry(uri.clone()).or_default();
        if !client.buffers.contains_key(uri) {
            client.open(uri, &(known.start() + TAIL));
        }
        let start = known.start();
        let text = client.text(uri).to_owned();
        let line = random.usize(..=known.head.len());
        let offset = known.head[..line].concat().len();
        match random.usize(..100) {
            0..25 if known.head.len() < MAX_HEAD_LINES => {
                known
                    .head
                    .insert(line, format!("é{} = '🧭'\n", random.u16(..)));
                client.edit(uri, offset..offset, &known.head[line]);
            }
            0..40 if line < known.head.len() => {
                let end = offset + known.head.remove(line).len();
                client.edit(uri, offset..end, "");
            }
            0..45 => client.rewrite(uri, &(start + TAIL)),
            45..47 => {
                client.close(uri);
                client.open(uri, &text);
            }
            47..62 => {
                let word = random.usize(..WORDS.len());
                known.marked[word] ^= true;
                let id = client.begin("toggle", uri, WORDS[word], json!({}));
                client.answer(id).unwrap();
                assert_eq!(client.anchors(uri), known.anchors());
            }
            62..68 => assert!(!client.actions(uri, "Return").is_empty()),
            68..82 => {
                let trigger = if random.bool() { INVOKED } else { AUTOMATIC };
                let id = client.ask(uri, start.len() + 1, trigger);
                if random.usize(..60) == 0 {
                    self.suggestions += usize::from(client.suggestion(id).is_some());
                }
            }
            82..85 => {
                let id = client.begin("generate", uri, "Return", json!({}));
                if random.usize(..12) == 0 {
                    known.head.insert(0, "import os\n".into());
                    client.edit(uri, 0..0, "import os\n");
                    self.edits += usize::from(client.answer(id).is_ok());
                }
            }
            _ => {
                for id in client.unanswered.clone() {
                    client.cancel(id);
                }
            }
        }
        // Some requests get far enough to be ended in prefill, or in decoding.
        let pause = Duration::from_millis(if random.usize(..100) == 0 { 150 } else { 0 });
        let until = Instant::now() + pause;
        while client.pump(until.saturating_duration_since(Instant::now())) {}
        self.audit();
    }

    fn audit(&mut self) {
        for message in std::mem::take(&mut self.client.inbox) {
            assert_ne!(message["method"], "window/showMessage", "{message}");
            assert_ne!(message["params"]["state"], "error", "{message}");
        }
        for (uri, known) in &self.known {
            let text = self.client.text(uri);
            let body = text
                .strip_prefix(&known.start())
                .and_then(|it| it.strip_suffix(TAIL));
            let is_placed = body.is_some_and(|it| it.is_empty() || it.starts_with("\n    "));
            assert!(is_placed, "an edit was misplaced:\n{text}");
        }
    }
}

#[test]
#[ignore = "takes minutes"]
fn soak() {
    let operations = std::env::var("SOAK_OPERATIONS").map_or(20_000, |it| it.parse().unwrap());
    let mut settings = chosen();
    settings["maxTokens"] = 32.into();
    let mut soak = Soak {
        client: Client::start(plugin(), settings),
        random: fastrand::Rng::with_seed(7),
        known: HashMap::new(),
        suggestions: 0,
        edits: 0,
    };
    soak.client.status("ready");
    let (began, mut memory) = (Instant::now(), Vec::new());
    for tenth in 1..=10 {
        (0..operations / 10).for_each(|_| soak.step());
        memory.push(private_memory(&soak.client));
        let (done, seconds) = (operations / 10 * tenth, began.elapsed().as_secs());
        println!(
            "{done:>6} operations {seconds:>4} s {:>7.1} MB",
            memory[tenth - 1]
        );
    }
    while let Some(&id) = soak.client.unanswered.iter().next() {
        let _: Result<Value, String> = soak.client.answer(id);
    }
    soak.audit();
    println!(
        "waited for {} suggestions and {} rebased edits",
        soak.suggestions, soak.edits
    );
    assert!(soak.suggestions > 0 && soak.edits > 0);
    assert_eq!(soak.client.log(), "");
    let growth = memory[9] - memory[4];
    assert!(
        growth < MAX_GROWTH_MB,
        "memory grew by {growth:.0} MB in the second half"
    );
}
