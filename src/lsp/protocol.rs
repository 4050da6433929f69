//! The extensions of `docs/protocol.md`, and conversions between LSP's places and offsets.

use std::ops::Range;

use anyhow::Result;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;
use tower_lsp_server::{
    gen_lsp_types::{self as lsp, LspNotificationMethod, MessageDirection},
    jsonrpc,
};

use crate::text::{Position, Snapshot};

macro_rules! notifications {
    ($($name:ident = $method:literal,)*) => {$(
        pub enum $name {}

        impl lsp::Notification for $name {
            type Params = Value;
            const METHOD: LspNotificationMethod<'static> = LspNotificationMethod::Custom($method);
            const MESSAGE_DIRECTION: MessageDirection = MessageDirection::ServerToClient;
        }
    )*};
}

notifications! {
    AnchorsNotification = "anchorLs/anchors",
    CompletionNotification = "anchorLs/completion",
    ExplanationNotification = "anchorLs/explanation",
    StatusNotification = "anchorLs/status",
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum State {
    NoModel,
    Downloading,
    #[default]
    Loading,
    Ready,
    Generating,
    Error,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    pub state: State,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub percentage: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens_per_second: Option<f64>,
}

impl Status {
    pub fn new(state: State, model: &str) -> Self {
        Self {
            state,
            model: Some(model.to_owned()),
            ..Self::default()
        }
    }

    pub fn failed(state: State, model: &str, error: &anyhow::Error) -> Self {
        Self {
            message: Some(format!("{error:#}")),
            ..Self::new(state, model)
        }
    }
}

pub fn parse<T: DeserializeOwned>(params: Value) -> Result<T> {
    let invalid = |error| jsonrpc::Error::invalid_params(format!("Invalid parameters: {error}"));
    Ok(serde_json::from_value(params).map_err(invalid)?)
}

pub fn from_range(range: lsp::Range) -> Range<Position> {
    let convert = |position: lsp::Position| Position {
        line: position.line as usize,
        column: position.character as usize,
    };
    convert(range.start)..convert(range.end)
}

pub fn to_range(snapshot: &Snapshot, stored: &Range<usize>) -> lsp::Range {
    let convert = |offset| {
        let Position { line, column } = snapshot.position(offset);
        lsp::Position::new(line as u32, column as u32)
    };
    lsp::Range::new(convert(stored.start), convert(stored.end))
}
