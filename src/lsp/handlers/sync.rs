//! `textDocument/didOpen`, `didChange` and `didClose`. None awaits, so each applies in its turn.

use std::{mem, time::Instant};

use anyhow::Result;
use serde::Deserialize;
use tower_lsp_server::gen_lsp_types::{
    DidCloseTextDocumentParams, DidOpenTextDocumentParams, Range, Uri,
    VersionedTextDocumentIdentifier,
};

use super::highlights;
use crate::{
    lsp::{
        Server,
        protocol::from_range,
        workspace::{Identity, Open, Workspace},
    },
    text::Document,
};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DidChangeParams {
    text_document: VersionedTextDocumentIdentifier,
    content_changes: Vec<ContentChange>,
}

/// The library's type would take an edit with a malformed range for the whole text.
#[derive(Deserialize)]
struct ContentChange {
    range: Option<Range>,
    text: String,
}

pub async fn did_open(server: &Server, params: DidOpenTextDocumentParams) -> Result<()> {
    let item = params.text_document;
    let workspace = &mut *server.workspace();
    close(server, workspace, &item.uri);
    let document = match workspace.closed.remove(&item.uri) {
        Some(mut marked) => {
            marked.edit(None, &item.text);
            marked.set_version(item.version);
            marked
        }
        None => Document::new(&item.text, item.version, server.editor.abilities().encoding),
    };
    let mut open = Open::new(document, Identity::new(&item.uri, item.language_id.into()));
    highlights::find_tags(&mut open, 0..item.text.len());
    highlights::publish(
        &server.editor,
        &item.uri,
        &mut open,
        workspace.settings.strength,
    );
    workspace.open.insert(item.uri.clone(), open);
    // The cursor is unknown, but the prompt for the end begins like most others in a short file.
    warm(server, workspace, &item.uri, item.text.len(), false);
    Ok(())
}

pub async fn did_change(server: &Server, params: DidChangeParams) -> Result<()> {
    let VersionedTextDocumentIdentifier {
        version,
        text_document_identifier: document,
    } = params.text_document;
    let (uri, workspace) = (&document.uri, &mut *server.workspace());
    let Some(open) = workspace.open.get_mut(uri) else {
        return Ok(());
    };
    // It stays set if a panic cuts the changes short.
    let mut out_of_step = mem::replace(&mut open.out_of_step, true);
    let mut cursor = None;
    for ContentChange { range, text } in params.content_changes {
        out_of_step &= range.is_some();
        let change = open.document.edit(range.map(from_range), &text);
        server.tasks.edited(uri, &change);
        open.ignored = open
            .ignored
            .iter()
            .filter_map(|it| change.carry(it))
            .collect();
        highlights::follow(open, &change);
        cursor = Some(change.new.end);
    }
    open.out_of_step = out_of_step;
    open.document.set_version(version);
    highlights::publish(&server.editor, uri, open, workspace.settings.strength);
    workspace.pace.edited(Instant::now());
    server.edited.notify_waiters();
    if let Some(cursor) = cursor {
        warm(server, workspace, uri, cursor, false);
    }
    Ok(())
}

pub async fn did_close(server: &Server, params: DidCloseTextDocumentParams) -> Result<()> {
    close(server, &mut server.workspace(), &params.text_document.uri);
    Ok(())
}

fn close(server: &Server, workspace: &mut Workspace, uri: &Uri) {
    server.tasks.closed(uri);
    if let Some(open) = workspace.open.remove(uri) {
        highlights::withdraw(&server.editor, uri, &open);
        if !open.document.marks().is_empty() {
            workspace.closed.insert(uri.clone(), open.document);
        }
    }
}

/// Prefills the prompt for a place where a request is likely to come.
pub fn warm(
    server: &Server,
    workspace: &mut Workspace,
    uri: &Uri,
    cursor: usize,
    regenerate: bool,
) {
    if workspace.admit(uri, cursor).is_ok() {
        server
            .worker
            .warm(workspace.question(uri, cursor, regenerate));
    }
}
