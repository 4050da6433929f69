//! Answers for the messages that `transport` would not let through.

use anyhow::{Result, bail};
use serde_json::Value;
use tower_lsp_server::jsonrpc;

use crate::lsp::{Server, transport::Refusal};

pub async fn request(_: &Server, refusal: Refusal) -> Result<Value> {
    bail!(jsonrpc::Error {
        message: refusal.reason.into(),
        ..jsonrpc::Error::parse_error()
    })
}

pub async fn notification(server: &Server, refusal: Refusal) -> Result<()> {
    if let Some(uri) = &refusal.uri
        && let Some(open) = server.workspace().open.get_mut(uri)
    {
        open.out_of_step = true;
        server.tasks.closed(uri);
    }
    bail!(refusal.reason)
}
