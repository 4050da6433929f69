//! `initialize`. We run beside the language's own server, so we offer as little as possible.

use anyhow::Result;
use serde_json::json;
use tower_lsp_server::gen_lsp_types::{InitializeParams, InitializeResult};

use super::command::Command;
use crate::{
    lsp::{Server, editor::Abilities},
    text::Encoding,
};

const ENCODINGS: [(&str, Encoding); 3] = [
    ("utf-8", Encoding::Utf8),
    ("utf-16", Encoding::Utf16),
    ("utf-32", Encoding::Utf32),
];
const INCREMENTAL_SYNC: u8 = 2;

pub fn initialize(server: &Server, params: InitializeParams) -> Result<InitializeResult> {
    let client = json!(params.capabilities);
    let preferred = client["general"]["positionEncodings"].as_array();
    let (name, encoding) = (preferred.into_iter().flatten())
        .find_map(|offer| ENCODINGS.into_iter().find(|(name, _)| offer == name))
        .unwrap_or(("utf-16", Encoding::Utf16));
    let abilities = Abilities {
        encoding,
        streaming: client["experimental"]["anchorLs"]["streaming"] == true,
        progress: client["window"]["workDoneProgress"] == true,
        configuration: client["workspace"]["configuration"] == true,
        versioned_edits: client["workspace"]["workspaceEdit"]["documentChanges"] == true,
        process_id: params.process_id.and_then(|id| id.try_into().ok()),
    };
    server.editor.introduce(abilities);
    let options = params.initialization_options.unwrap_or_default();
    server.workspace().layers.set_options(options);

    let mut kinds: Vec<_> = Command::ALL.into_iter().filter_map(Command::kind).collect();
    kinds.dedup();
    let mut capabilities = json!({
        "positionEncoding": name,
        "textDocumentSync": { "openClose": true, "change": INCREMENTAL_SYNC },
        "inlineCompletionProvider": true,
        "codeActionProvider": { "codeActionKinds": kinds },
        "executeCommandProvider": { "commands": Command::ALL.map(Command::id) },
    });
    // An open completion menu would hide the ghost text of a client that has it.
    if !abilities.streaming && client["textDocument"]["inlineCompletion"].is_null() {
        capabilities["completionProvider"] = json!({});
    }
    Ok(serde_json::from_value(json!({
        "capabilities": capabilities,
        "serverInfo": { "name": "anchor-ls", "version": env!("CARGO_PKG_VERSION") },
    }))?)
}
