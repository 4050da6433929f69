//! Turns errors and panics into answers and messages.

use std::panic::{self, AssertUnwindSafe};

use anyhow::{Error, Result};
use futures_util::FutureExt;
use tower_lsp_server::jsonrpc::{self, ErrorCode};

use super::editor::Editor;

/// LSP's code for a valid request that could not be carried out.
const REQUEST_FAILED: ErrorCode = ErrorCode::ServerError(-32803);

#[derive(Debug, thiserror::Error)]
#[error("anchor-ls hit a bug and has recovered. Please report it, with the server's log.")]
pub struct Panicked;

/// Logs only where a panic happened: its message often quotes the text being worked on.
pub fn keep_source_out_of_panics() {
    panic::set_hook(Box::new(|info| {
        let place = info.location().map(ToString::to_string);
        tracing::error!("panicked at {}", place.unwrap_or_default());
    }));
}

pub fn catch(work: impl FnOnce()) -> Result<(), Panicked> {
    panic::catch_unwind(AssertUnwindSafe(work)).map_err(|_| Panicked)
}

async fn catch_async<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let outcome = AssertUnwindSafe(work).catch_unwind().await;
    outcome.unwrap_or_else(|_| Err(Panicked.into()))
}

/// Runs work that would hold up the handlers' thread.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let outcome = tokio::task::spawn_blocking(work).await;
    outcome.unwrap_or_else(|_| Err(Panicked.into()))
}

/// Runs a request's handler.
pub async fn answer<T>(
    editor: &Editor,
    handler: impl Future<Output = Result<T>>,
) -> jsonrpc::Result<T> {
    catch_async(handler).await.map_err(|error| {
        if error.is::<Panicked>() {
            editor.show_error_once(&error);
        }
        to_jsonrpc(error)
    })
}

/// Runs a notification's handler.
pub async fn survive(editor: &Editor, handler: impl Future<Output = Result<()>>) {
    if let Err(error) = catch_async(handler).await {
        editor.show_error_once(&error);
    }
}

fn to_jsonrpc(error: Error) -> jsonrpc::Error {
    error.downcast().unwrap_or_else(|error| jsonrpc::Error {
        code: REQUEST_FAILED,
        message: format!("{error:#}").into(),
        data: None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_panicking_handler_is_answered_and_reported() {
        let (editor, mut messages) = Editor::for_test();
        let answer = answer::<()>(&editor, async { panic!("secret text") }).await;
        assert_eq!(answer.unwrap_err().message, Panicked.to_string());
        assert_eq!(messages.next_shown().await, Panicked.to_string());
    }
}
