//! The other end: what it can do, and everything that we send it.

use std::{
    collections::HashSet,
    future,
    ops::Range,
    sync::{Arc, Mutex, OnceLock},
};

use anyhow::{Error, Result, ensure};
use futures_util::future::BoxFuture;
use serde_json::{Value, json};
use tokio::{
    runtime::Handle,
    sync::{mpsc, oneshot},
};
use tower_lsp_server::{
    Client,
    gen_lsp_types::{MessageType, Notification, Uri},
};

use super::{
    lock,
    protocol::{State, Status, StatusNotification, to_range},
};
use crate::text::{Encoding, Snapshot};

#[derive(Clone, Copy, Default)]
pub struct Abilities {
    pub encoding: Encoding,
    /// It speaks the extensions, and draws anchors and status itself.
    pub streaming: bool,
    pub progress: bool,
    pub configuration: bool,
    pub versioned_edits: bool,
    #[cfg_attr(not(unix), expect(dead_code))]
    pub process_id: Option<u32>,
}

/// Clones share one connection, and work from any thread.
#[derive(Clone)]
pub struct Editor {
    pub client: Client,
    pub runtime: Handle,
    outbox: mpsc::UnboundedSender<BoxFuture<'static, ()>>,
    known: Arc<Known>,
}

#[derive(Default)]
struct Known {
    abilities: OnceLock<Abilities>,
    introduced: tokio::sync::Notify,
    status: Mutex<Status>,
    shown: Mutex<HashSet<String>>,
    latest: Mutex<Option<String>>,
}

impl Editor {
    pub fn new(client: Client) -> Self {
        let (outbox, mut queued) = mpsc::unbounded_channel::<BoxFuture<'static, ()>>();
        tokio::spawn(async move {
            while let Some(send) = queued.recv().await {
                send.await;
            }
        });
        Self {
            client,
            runtime: Handle::current(),
            outbox,
            known: Arc::default(),
        }
    }

    pub fn introduce(&self, abilities: Abilities) {
        self.known.abilities.get_or_init(|| abilities);
        self.known.introduced.notify_one();
    }

    pub fn abilities(&self) -> Abilities {
        self.known.abilities.get().copied().unwrap_or_default()
    }

    /// Ends when the editor's process does, which leaves stdin open if a child inherited the pipe.
    /// Only our own parent is watched: over ssh, the id is that of another machine's process.
    pub async fn died(&self) {
        self.known.introduced.notified().await;
        #[cfg(unix)]
        {
            let is_parent =
                || Some(std::os::unix::process::parent_id()) == self.abilities().process_id;
            while is_parent() {
                tokio::time::sleep(std::time::Duration::from_millis(500)).await;
                if !is_parent() {
                    return;
                }
            }
        }
        future::pending().await
    }

    /// Sends in order, without making the caller wait.
    fn queue(&self, send: impl Future<Output = ()> + Send + 'static) {
        // It fails only on the way out.
        let _ = self.outbox.send(Box::pin(send));
    }

    pub fn notify<N: Notification + 'static>(&self, params: N::Params) {
        let client = self.client.clone();
        self.queue(async move { client.send_notification::<N>(params).await });
    }

    /// Lets the notifications so far go out ahead of a response.
    pub async fn flush(&self) {
        let (reached, waiting) = oneshot::channel::<()>();
        self.queue(async { drop(reached) });
        let _ = waiting.await;
        tokio::task::yield_now().await;
    }

    /// The message last shown, until a caller clears it.
    pub fn latest(&self) -> std::sync::MutexGuard<'_, Option<String>> {
        lock(&self.known.latest)
    }

    pub fn show(&self, kind: MessageType, message: String) {
        *self.latest() = Some(message.clone());
        let client = self.client.clone();
        self.queue(async move { client.show_message(kind, message).await });
    }

    /// For what would otherwise come back with every keystroke.
    pub fn show_once(&self, kind: MessageType, message: String) {
        if lock(&self.known.shown).insert(message.clone()) {
            self.show(kind, message);
        }
    }

    pub fn show_error_once(&self, error: &Error) {
        self.show_once(MessageType::Error, format!("{error:#}"));
    }

    /// After the user has changed something, a fault that remains is news again.
    pub fn forget_shown(&self) {
        lock(&self.known.shown).clear();
    }

    pub fn status(&self) -> Status {
        lock(&self.known.status).clone()
    }

    pub fn set_status(&self, status: Status) {
        let mut last = lock(&self.known.status);
        let being_fixed = last.state == State::Downloading && status.state == State::NoModel;
        if *last != status && !being_fixed {
            if self.abilities().streaming {
                self.notify::<StatusNotification>(json!(status));
            }
            *last = status;
        }
    }

    /// Replaces stored ranges of `snapshot` with normalised text, in one undo step.
    pub async fn apply(
        &self,
        uri: &Uri,
        snapshot: &Snapshot,
        edits: &[(Range<usize>, &str)],
    ) -> Result<()> {
        let convert = |(range, text): &(Range<usize>, &str)| {
            let text = snapshot.line_ending().restore(text);
            json!({ "range": to_range(snapshot, range), "newText": text })
        };
        let edits: Vec<Value> = edits.iter().map(convert).collect();
        let edit = if self.abilities().versioned_edits {
            let document = json!({ "uri": uri, "version": snapshot.version });
            json!({ "documentChanges": [{ "textDocument": document, "edits": edits }] })
        } else {
            json!({ "changes": { &uri.0: edits } })
        };
        let answer = self.client.apply_edit(serde_json::from_value(edit)?).await;
        ensure!(
            answer.is_ok_and(|it| it.applied),
            "The editor refused the edit, as it does if the text has just changed. Try again."
        );
        Ok(())
    }
}

#[cfg(test)]
pub struct Messages(tower_lsp_server::ClientSocket);

#[cfg(test)]
impl Editor {
    pub fn for_test() -> (Self, Messages) {
        let (service, socket) =
            tower_lsp_server::LspService::build_with_lifecycle_methods(super::Server::new).finish();
        (service.inner().editor.clone(), Messages(socket))
    }
}

#[cfg(test)]
impl Messages {
    /// Before `initialize`, only `window/showMessage` is sent.
    pub async fn next_shown(&mut self) -> String {
        let request = futures_util::StreamExt::next(&mut self.0).await.unwrap();
        request.params().unwrap()["message"]
            .as_str()
            .unwrap()
            .into()
    }
}
