//! A small editor. It fails the test on anything but LSP on stdout, and on a second answer.

use std::{
    collections::{HashMap, HashSet},
    fs,
    io::{BufRead, BufReader, Read, Write},
    ops::Range,
    process::{Child, ChildStdin, ChildStdout, Command, ExitStatus, Stdio},
    sync::mpsc::{self, Receiver},
    thread,
    time::Duration,
};

use serde_json::{Value, json};
use tempfile::NamedTempFile;
use wait_timeout::ChildExt;

use super::buffer::Buffer;
use crate::support;

const PATIENCE: Duration = Duration::from_secs(120);
pub const INVOKED: u8 = 1;
pub const AUTOMATIC: u8 = 2;
pub const URI: &str = "file:///no/such/folder/main.py";

/// The capabilities of an editor with no inline completion and no plugin.
pub fn helix() -> Value {
    json!({
        "window": { "workDoneProgress": true },
        "workspace": { "workspaceEdit": { "documentChanges": true } },
    })
}

/// The capabilities of an editor with our plugin.
pub fn plugin() -> Value {
    let mut capabilities = helix();
    capabilities["textDocument"] = json!({ "inlineCompletion": {} });
    capabilities["experimental"] = json!({ "anchorLs": { "streaming": true } });
    capabilities
}

pub struct Client {
    pub child: Child,
    pub stdin: Option<ChildStdin>,
    messages: Receiver<Value>,
    stderr: NamedTempFile,
    last_id: i64,
    pub unanswered: HashSet<i64>,
    /// Answers and the server's own messages, until a test takes them.
    pub inbox: Vec<Value>,
    pub capabilities: Value,
    pub buffers: HashMap<String, Buffer>,
}

fn read_message(stdout: &mut BufReader<ChildStdout>) -> Option<Value> {
    let mut header = String::new();
    for _ in 0..2 {
        stdout
            .read_line(&mut header)
            .ok()
            .filter(|read| *read > 0)?;
    }
    let length = header
        .strip_prefix("Content-Length: ")
        .expect("only LSP on stdout");
    let mut body = vec![0; length.trim().parse().unwrap()];
    stdout.read_exact(&mut body).ok()?;
    Some(serde_json::from_slice(&body).unwrap())
}

impl Client {
    pub fn start(capabilities: Value, settings: Value) -> Self {
        Self::spawn(&mut support::command()).initialize(capabilities, settings)
    }

    pub fn spawn(command: &mut Command) -> Self {
        let stderr = NamedTempFile::new().unwrap();
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.stderr(stderr.reopen().unwrap()).spawn().unwrap();
        let mut stdout = BufReader::new(child.stdout.take().unwrap());
        let (sender, messages) = mpsc::channel();
        thread::spawn(move || {
            std::iter::from_fn(|| read_message(&mut stdout)).try_for_each(|it| sender.send(it))
        });
        Self {
            stdin: child.stdin.take(),
            child,
            messages,
            stderr,
            last_id: 0,
            unanswered: HashSet::new(),
            inbox: Vec::new(),
            capabilities: Value::Null,
            buffers: HashMap::new(),
        }
    }

    pub fn initialize(mut self, capabilities: Value, settings: Value) -> Self {
        let params = json!({
            "processId": self.child.id(),
            "capabilities": capabilities,
            "initializationOptions": settings,
        });
        self.capabilities = self.call("initialize", params).unwrap()["capabilities"].take();
        self.notify("initialized", json!({}));
        self
    }

    pub fn write(&mut self, body: &[u8]) {
        let header = format!("Content-Length: {}\r\n\r\n", body.len());
        let stdin = self.stdin.as_mut().unwrap();
        stdin
            .write_all(&[header.as_bytes(), body].concat())
            .unwrap();
    }

    fn post(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.write(message.to_string().as_bytes());
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.post(json!({ "method": method, "params": params }));
    }

    pub fn send(&mut self, method: &str, params: Value) -> i64 {
        self.last_id += 1;
        self.unanswered.insert(self.last_id);
        self.post(json!({ "id": self.last_id, "method": method, "params": params }));
        self.last_id
    }

    pub fn cancel(&mut self, id: i64) {
        self.notify("$/cancelRequest", json!({ "id": id }));
    }

    /// The result, or the error's message.
    pub fn answer(&mut self, id: i64) -> Result<Value, String> {
        let mut answer = self.take(|it| it["id"] == id && it["method"].is_null());
        match answer["error"]["message"].as_str() {
            Some(message) => Err(message.to_owned()),
            None => Ok(answer["result"].take()),
        }
    }

    pub fn call(&mut self, method: &str, params: Value) -> Result<Value, String> {
        let id = self.send(method, params);
        self.answer(id)
    }

    /// Handles one message, if one comes in time.
    pub fn pump(&mut self, patience: Duration) -> bool {
        let Ok(mut message) = self.messages.recv_timeout(patience) else {
            return false;
        };
        match (message["id"].clone(), message["method"].as_str()) {
            (Value::Null, _) => {}
            (id, None) => assert!(
                self.unanswered.remove(&id.as_i64().unwrap()),
                "{message} is a second answer"
            ),
            (id, Some("workspace/applyEdit")) => {
                let applied = self.apply(&message["params"]["edit"]["documentChanges"][0]);
                message["params"]["applied"] = applied.into();
                self.post(json!({ "id": id, "result": { "applied": applied } }));
            }
            (id, Some(_)) => self.post(json!({ "id": id, "result": null })),
        }
        self.inbox.push(message);
        true
    }

    fn apply(&mut self, change: &Value) -> bool {
        let uri = change["textDocument"]["uri"].as_str().unwrap();
        let is_current = |it: &Buffer| change["textDocument"]["version"] == it.version;
        if !self.buffers.get(uri).is_some_and(is_current) {
            return false;
        }
        let buffer = self.buffers.get_mut(uri).unwrap();
        let edits = change["edits"].as_array().unwrap().iter().rev();
        let replace = |edit: &Value| {
            buffer.replace(
                buffer.offsets(&edit["range"]),
                edit["newText"].as_str().unwrap(),
            )
        };
        let changes = edits.map(replace).collect();
        self.changed_all(uri, changes);
        true
    }

    pub fn take(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            if let Some(index) = self.inbox.iter().position(&wanted) {
                return self.inbox.remove(index);
            }
            assert!(
                self.pump(PATIENCE),
                "nothing came but {}\n{}",
                json!(self.inbox),
                self.log()
            );
        }
    }

    /// Waits for the parameters of such a message.
    pub fn expect(&mut self, method: &str, wanted: impl Fn(&Value) -> bool) -> Value {
        self.take(|it| it["method"] == method && wanted(&it["params"]))["params"].take()
    }

    /// Takes the parameters of those that have come.
    pub fn drain(&mut self, method: &str) -> Vec<Value> {
        let taken = self.inbox.extract_if(.., |it| it["method"] == method);
        taken.map(|mut it| it["params"].take()).collect()
    }

    pub fn shown(&mut self, part: &str) -> String {
        let has_part = |it: &Value| it["message"].as_str().unwrap().contains(part);
        self.expect("window/showMessage", has_part)["message"]
            .as_str()
            .unwrap()
            .into()
    }

    pub fn status(&mut self, state: &str) -> Value {
        self.expect("anchorLs/status", |it| it["state"] == state)
    }

    pub fn log(&self) -> String {
        fs::read_to_string(&self.stderr).unwrap()
    }

    pub fn exit_status(&mut self, patience: Duration) -> Option<ExitStatus> {
        self.child.wait_timeout(patience).unwrap()
    }

    pub fn configure(&mut self, settings: Value) {
        let params = json!({ "settings": { "anchorLs": settings } });
        self.notify("workspace/didChangeConfiguration", params);
    }

    pub fn open(&mut self, uri: &str, text: &str) {
        let encoding = self.capabilities["positionEncoding"]
            .as_str()
            .unwrap()
            .into();
        let item = json!({ "uri": uri, "languageId": "python", "version": 1, "text": text });
        self.notify("textDocument/didOpen", json!({ "textDocument": item }));
        let (text, version) = (text.into(), 1);
        self.buffers.insert(
            uri.into(),
            Buffer {
                text,
                version,
                encoding,
            },
        );
    }

    pub fn close(&mut self, uri: &str) -> String {
        self.notify(
            "textDocument/didClose",
            json!({ "textDocument": { "uri": uri } }),
        );
        self.buffers.remove(uri).unwrap().text
    }

    pub fn text(&self, uri: &str) -> &str {
        &self.buffers[uri].text
    }

    pub fn edit(&mut self, uri: &str, range: Range<usize>, text: &str) {
        let change = self.buffers.get_mut(uri).unwrap().replace(range, text);
        self.changed(uri, change);
    }

    pub fn replace(&mut self, uri: &str, old: &str, new: &str) {
        self.edit(uri, self.buffers[uri].find(old), new);
    }

    /// Sends the whole text.
    pub fn rewrite(&mut self, uri: &str, text: &str) {
        let buffer = self.buffers.get_mut(uri).unwrap();
        buffer.replace(0..buffer.text.len(), text);
        self.changed(uri, json!({ "text": text }));
    }

    pub fn changed(&mut self, uri: &str, change: Value) {
        self.changed_all(uri, vec![change]);
    }

    fn changed_all(&mut self, uri: &str, changes: Vec<Value>) {
        let document = json!({ "uri": uri, "version": self.buffers[uri].version });
        let params = json!({ "textDocument": document, "contentChanges": changes });
        self.notify("textDocument/didChange", params);
    }

    pub fn place(&self, uri: &str, offset: usize) -> Value {
        json!({ "textDocument": { "uri": uri }, "position": self.buffers[uri].position(offset) })
    }

    pub fn ask(&mut self, uri: &str, offset: usize, trigger: u8) -> i64 {
        let mut params = self.place(uri, offset);
        params["context"] = json!({ "triggerKind": trigger });
        self.send("textDocument/inlineCompletion", params)
    }

    pub fn ask_at_end(&mut self, uri: &str, trigger: u8) -> i64 {
        self.ask(uri, self.text(uri).len(), trigger)
    }

    pub fn suggestion(&mut self, id: i64) -> Option<String> {
        let answer = self.answer(id).unwrap();
        answer["items"][0]["insertText"].as_str().map(Into::into)
    }

    /// At the end of the document.
    pub fn suggest(&mut self, uri: &str) -> Option<String> {
        let id = self.ask_at_end(uri, INVOKED);
        self.suggestion(id)
    }

    /// Starts `anchorLs.NAME` with `needle` selected.
    pub fn begin(&mut self, name: &str, uri: &str, needle: &str, mut argument: Value) -> i64 {
        let buffer = &self.buffers[uri];
        argument["range"] = buffer.range(buffer.find(needle));
        argument["uri"] = uri.into();
        let params = json!({ "command": format!("anchorLs.{name}"), "arguments": [argument] });
        self.send("workspace/executeCommand", params)
    }

    pub fn run(&mut self, name: &str, needle: &str, argument: Value) -> Result<Value, String> {
        let id = self.begin(name, URI, needle, argument);
        self.answer(id)
    }

    /// The menu with the cursor at the start of `needle`.
    pub fn actions(&mut self, uri: &str, needle: &str) -> Vec<Value> {
        let start = self.buffers[uri].find(needle).start;
        let range = self.buffers[uri].range(start..start);
        let params = json!({ "textDocument": { "uri": uri }, "range": range, "context": { "diagnostics": [] } });
        serde_json::from_value(self.call("textDocument/codeAction", params).unwrap()).unwrap()
    }

    /// Picks the first action whose title has `title` in it.
    pub fn pick(&mut self, needle: &str, title: &str) -> Result<Value, String> {
        let actions = self.actions(URI, needle);
        let action = actions
            .iter()
            .find(|it| it["title"].as_str().unwrap().contains(title));
        let action = action.unwrap_or_else(|| panic!("no {title:?} in {actions:#?}"));
        self.call("workspace/executeCommand", action["command"].clone())
    }

    /// The anchors last sent for the current version, as `word×strength`, with `!` for a tag.
    pub fn anchors(&mut self, uri: &str) -> Vec<String> {
        let version = self.buffers[uri].version;
        let is_current = |it: &Value| it["uri"] == uri && it["version"] == version;
        let first = self.expect("anchorLs/anchors", is_current);
        let last = self
            .drain("anchorLs/anchors")
            .into_iter()
            .rfind(is_current)
            .unwrap_or(first);
        let buffer = &self.buffers[uri];
        let describe = |anchor: &Value| {
            let word = &buffer.text[buffer.offsets(&anchor["range"])];
            let pin = if anchor["pinned"] == true { "!" } else { "" };
            format!("{word}×{}{pin}", anchor["strength"].as_f64().unwrap())
        };
        last["anchors"]
            .as_array()
            .unwrap()
            .iter()
            .map(describe)
            .collect()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
