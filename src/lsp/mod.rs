//! The language server. Only this module knows LSP.
//!
//! Handlers run on one thread, in the order their messages arrive, and never hold a lock across an
//! `await`. The model has a thread of its own (`worker`), which works from snapshots.

mod editor;
mod fault;
mod handlers;
mod loader;
mod pace;
mod privacy;
mod progress;
mod protocol;
mod selection;
mod tasks;
mod transport;
mod worker;
mod workspace;

use std::{
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use anyhow::Result;
use tokio::sync::Notify;
use tower_lsp_server::{
    Client, LanguageServer, LspService,
    gen_lsp_types::{InitializeParams, InitializeResult, InitializedParams},
    jsonrpc,
};

use self::{
    editor::Editor,
    handlers::{
        code_action, command, configuration, initialize, models, refusal, suggestion, sync,
    },
    tasks::Tasks,
    worker::Worker,
    workspace::Workspace,
};

/// Edits and cancellations need a slot too, so requests that wait must never fill them all.
const CONCURRENT_HANDLERS: usize = 4096;
/// How long the last answers, and then the model thread, get to finish on the way out.
const GRACE: Duration = Duration::from_millis(300);

struct Server {
    editor: Editor,
    worker: Worker,
    tasks: Tasks,
    workspace: Mutex<Workspace>,
    /// Wakes whoever waits for the editor to report an edit.
    edited: Notify,
}

/// A panic is survived, so it must not leave a lock unusable.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Server {
    fn new(client: Client) -> Self {
        let editor = Editor::new(client);
        Self {
            worker: Worker::spawn(editor.clone()),
            editor,
            tasks: Tasks::default(),
            workspace: Mutex::default(),
            edited: Notify::new(),
        }
    }

    fn workspace(&self) -> MutexGuard<'_, Workspace> {
        lock(&self.workspace)
    }
}

impl LanguageServer for Server {
    async fn initialize(&self, params: InitializeParams) -> jsonrpc::Result<InitializeResult> {
        fault::answer(&self.editor, async { initialize::initialize(self, params) }).await
    }

    async fn initialized(&self, _: InitializedParams) {
        fault::survive(&self.editor, configuration::initialized(self)).await;
    }

    async fn shutdown(&self) -> jsonrpc::Result<()> {
        self.tasks.end_all();
        Ok(())
    }
}

/// Serves one editor on stdin and stdout, until it says `exit` or goes away.
pub fn serve() -> Result<()> {
    // There is no way to raise this: at its most verbose the LSP library logs the user's code.
    tracing_subscriber::fmt()
        .with_max_level(tracing::Level::WARN)
        .with_writer(std::io::stderr)
        .init();
    fault::keep_source_out_of_panics();
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build()?;
    runtime.block_on(run());
    runtime.shutdown_timeout(GRACE);
    Ok(())
}

async fn run() {
    macro_rules! request {
        ($handler:path) => {{
            async fn route(server: &Server, params: Params) -> jsonrpc::Result<serde_json::Value> {
                let handler = async { $handler(server, protocol::parse(params)?).await };
                fault::answer(&server.editor, handler).await
            }
            route
        }};
    }
    macro_rules! notification {
        ($handler:path) => {{
            async fn route(server: &Server, params: Params) {
                let handler = async { $handler(server, protocol::parse(params)?).await };
                fault::survive(&server.editor, handler).await;
            }
            route
        }};
    }
    type Params = serde_json::Value;

    #[rustfmt::skip]
    let (service, socket) = LspService::build_with_lifecycle_methods(Server::new)
        .custom_method("textDocument/didOpen", notification!(sync::did_open))
        .custom_method("textDocument/didChange", notification!(sync::did_change))
        .custom_method("textDocument/didClose", notification!(sync::did_close))
        .custom_method("workspace/didChangeConfiguration", notification!(configuration::did_change))
        .custom_method("textDocument/inlineCompletion", request!(suggestion::inline))
        .custom_method("textDocument/completion", request!(suggestion::menu))
        .custom_method("anchorLs/alternatives", request!(suggestion::alternatives))
        .custom_method("textDocument/codeAction", request!(code_action::list))
        .custom_method("workspace/executeCommand", request!(command::execute))
        .custom_method("anchorLs/models", request!(models::list))
        .custom_method(transport::REFUSED_REQUEST, request!(refusal::request))
        .custom_method(transport::REFUSED_NOTIFICATION, notification!(refusal::notification))
        .finish();

    let (editor, worker) = (
        service.inner().editor.clone(),
        service.inner().worker.clone(),
    );
    let (input, closed) = transport::read_stdin();
    let serve = tower_lsp_server::Server::new(input, tokio::io::stdout(), socket)
        .concurrency_level(CONCURRENT_HANDLERS)
        .serve(service);
    let abandoned = async {
        tokio::select! {
            _ = closed => {}
            () = editor.died() => {}
        }
        tokio::time::sleep(GRACE).await;
    };
    tokio::select! {
        () = serve => {}
        () = abandoned => {}
    }
    // llama.cpp's globals are destroyed at exit, and must not be in use then.
    let _ = tokio::time::timeout(GRACE, worker.stop()).await;
}
