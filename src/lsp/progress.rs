//! `$/progress` that any thread can report, as often as it likes.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::watch;
use tower_lsp_server::gen_lsp_types::{ProgressNotification, ProgressParams, ProgressToken};

use super::editor::Editor;

const INTERVAL: Duration = Duration::from_millis(50);

/// Ends when dropped.
pub struct Progress(watch::Sender<Value>);

impl Progress {
    pub fn begin(editor: &Editor, title: String) -> Self {
        let (sender, mut reports) = watch::channel(Value::Null);
        let (client, teller) = (editor.client.clone(), editor.clone());
        *editor.latest() = None;
        let relay = async move {
            let token = ProgressToken::String(format!("anchorLs/{}", client.next_request_id()));
            if client
                .create_work_done_progress(token.clone())
                .await
                .is_err()
            {
                return;
            }
            let send = |value| {
                let token = token.clone();
                client.send_notification::<ProgressNotification>(ProgressParams { token, value })
            };
            send(json!({ "kind": "begin", "title": title })).await;
            while reports.changed().await.is_ok() {
                let report = reports.borrow_and_update().clone();
                send(report).await;
                tokio::time::sleep(INTERVAL).await;
            }
            // Helix has one line for progress and messages, and an end with no message blanks it.
            let mut end = json!({ "kind": "end" });
            if let Some(outcome) = teller.latest().clone() {
                end["message"] = outcome.into();
            }
            send(end).await;
        };
        if editor.abilities().progress {
            editor.runtime.spawn(relay);
        }
        Self(sender)
    }

    pub fn say(&self, message: &str) {
        let report = json!({ "kind": "report", "message": message });
        self.0.send_replace(report);
    }

    /// Returns the percentage that it reported.
    pub fn advance(&self, fraction: f64) -> u32 {
        let percentage = (fraction.clamp(0.0, 1.0) * 100.0) as u32;
        let report = json!({ "kind": "report", "percentage": percentage });
        self.0.send_replace(report);
        percentage
    }
}
