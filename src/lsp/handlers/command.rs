//! `workspace/executeCommand`.

use anyhow::{Result, anyhow};
use serde::Deserialize;
use serde_json::{Value, json};
use tower_lsp_server::{
    gen_lsp_types::{ExecuteCommandParams, MessageType, Range, Uri},
    jsonrpc,
};

use super::{alternative, check, configuration, explain, generate, marking, models};
use crate::{
    anchor::Strength,
    cancel::Cancelled,
    lsp::{Server, protocol::parse},
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Command {
    Mark,
    Unmark,
    Toggle,
    Strength,
    Pin,
    Generate,
    NextAlternative,
    Check,
    Explain,
    DownloadModel,
}

impl Command {
    pub const ALL: [Self; 10] = [
        Self::Mark,
        Self::Unmark,
        Self::Toggle,
        Self::Strength,
        Self::Pin,
        Self::Generate,
        Self::NextAlternative,
        Self::Check,
        Self::Explain,
        Self::DownloadModel,
    ];

    fn name(self) -> &'static str {
        match self {
            Self::Mark => "mark",
            Self::Unmark => "unmark",
            Self::Toggle => "toggle",
            Self::Strength => "strength",
            Self::Pin => "pin",
            Self::Generate => "generate",
            Self::NextAlternative => "nextAlternative",
            Self::Check => "check",
            Self::Explain => "explain",
            Self::DownloadModel => "downloadModel",
        }
    }

    pub fn id(self) -> String {
        format!("anchorLs.{}", self.name())
    }

    /// The kind of the code action that carries it.
    pub fn kind(self) -> Option<String> {
        let name = match self {
            Self::Toggle => return None,
            Self::NextAlternative => Self::Generate.name(),
            Self::DownloadModel => "download",
            _ => self.name(),
        };
        Some(format!("refactor.anchor.{name}"))
    }
}

/// The argument of every command that works on a document.
#[derive(Deserialize)]
pub struct Target {
    pub uri: Uri,
    pub range: Range,
    pub strength: Option<Strength>,
    #[serde(default)]
    pub all: bool,
    pub change: Option<marking::Adjustment>,
}

pub async fn execute(server: &Server, params: ExecuteCommandParams) -> Result<Value> {
    let outcome = dispatch(server, params).await.map_err(|error| match error {
        _ if error.is::<Cancelled>() => {
            anyhow!("Stopped: the text changed, or a newer command took over.")
        }
        error => error,
    });
    // Stock clients only log a command's failure.
    if let Err(error) = &outcome
        && !server.editor.abilities().streaming
    {
        server.editor.show(MessageType::Error, format!("{error:#}"));
    }
    server.editor.flush().await;
    outcome.map(|()| Value::Null)
}

async fn dispatch(server: &Server, params: ExecuteCommandParams) -> Result<()> {
    let unknown = || jsonrpc::Error::invalid_params(format!("No command {}.", params.command));
    let command = Command::ALL
        .into_iter()
        .find(|it| it.id() == params.command);
    let argument = params.arguments.iter().flatten().next().cloned();
    let argument = argument.filter(Value::is_object).unwrap_or(json!({}));
    configuration::refresh(server)?;
    match command.ok_or_else(unknown)? {
        Command::Mark => marking::mark(server, &parse(argument)?).await,
        Command::Unmark => marking::unmark(server, &parse(argument)?).await,
        Command::Toggle => marking::toggle(server, &parse(argument)?).await,
        Command::Strength => marking::adjust(server, &parse(argument)?).await,
        Command::Pin => marking::pin(server, &parse(argument)?).await,
        Command::Generate => generate::generate(server, &parse(argument)?).await,
        Command::NextAlternative => alternative::next(server, &parse(argument)?).await,
        Command::Check => check::check(server, &parse(argument)?).await,
        Command::Explain => explain::explain(server, &parse(argument)?).await,
        Command::DownloadModel => models::download(server, parse(argument)?).await,
    }
}
