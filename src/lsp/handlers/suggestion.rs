//! Completion at the cursor: as ghost text, as a list of alternatives, or in the completion menu.

use std::time::{Duration, Instant};

use anyhow::Result;
use futures_util::FutureExt;
use serde_json::{Value, json};
use tower_lsp_server::{
    gen_lsp_types::{
        InlineCompletionContext, InlineCompletionTriggerKind, Range, TextDocumentPositionParams,
    },
    jsonrpc,
};

use super::configuration;
use crate::{
    cancel::Cancelled,
    complete::Completion,
    lsp::{
        Server,
        fault::Panicked,
        loader::Unavailable,
        protocol::{CompletionNotification, to_range},
        tasks::{Kind, Task},
        worker::Job,
        workspace::{Disabled, Question},
    },
    syntax,
};

const SNIPPET_KIND: u8 = 15;
/// The mode in which the client leaves our indentation alone.
const INSERT_AS_IS: u8 = 1;

#[derive(serde::Deserialize)]
pub struct InlineParams {
    #[serde(flatten)]
    place: TextDocumentPositionParams,
    context: Option<InlineCompletionContext>,
}

pub async fn inline(server: &Server, params: InlineParams) -> Result<Value> {
    let trigger = params.context.map(|it| it.trigger_kind);
    let automatic = trigger == Some(InlineCompletionTriggerKind::Automatic);
    let items = async {
        let (question, completion) = suggest(server, &params.place, automatic).await?;
        Ok(inline_items(&question, &[completion]))
    };
    Ok(json!({ "items": or_nothing(server, items.await)? }))
}

pub async fn alternatives(server: &Server, place: TextDocumentPositionParams) -> Result<Value> {
    let items = async {
        let task = server
            .tasks
            .begin(Kind::Alternatives, Some(&place.text_document.uri));
        let question = ask(server, &place)?;
        let job = |job: Job| {
            job.engine
                .alternatives(job.request, job.settings, job.cancel)
        };
        let completions = server.worker.run(&task, &question, job).await?;
        Ok(inline_items(&question, &completions))
    };
    Ok(json!({ "items": or_nothing(server, items.await)? }))
}

pub async fn menu(server: &Server, place: TextDocumentPositionParams) -> Result<Value> {
    let items = async {
        // Clients say "invoked" for a menu that opened by itself too.
        let (question, completion) = suggest(server, &place, true).await?;
        Ok(menu_item(&question, &completion).into_iter().collect())
    };
    Ok(json!({ "isIncomplete": true, "items": or_nothing(server, items.await)? }))
}

/// These requests come with every keystroke, so a fault is shown once rather than returned.
fn or_nothing(server: &Server, items: Result<Vec<Value>>) -> Result<Vec<Value>> {
    items.or_else(|error| {
        if error.is::<jsonrpc::Error>() || error.is::<Panicked>() {
            return Err(error);
        }
        if !(error.is::<Cancelled>() || error.is::<Disabled>() || error.is::<Unavailable>()) {
            server.editor.show_error_once(&error);
        }
        Ok(Vec::new())
    })
}

fn ask(server: &Server, place: &TextDocumentPositionParams) -> Result<Question> {
    configuration::refresh(server)?;
    let (uri, workspace) = (&place.text_document.uri, &mut server.workspace());
    let cursor = workspace.locate(uri, Range::new(place.position, place.position))?;
    Ok(workspace.question(uri, cursor.start, false))
}

async fn suggest(
    server: &Server,
    place: &TextDocumentPositionParams,
    automatic: bool,
) -> Result<(Question, Completion)> {
    let uri = &place.text_document.uri;
    let task = server.tasks.begin(Kind::Suggestion, Some(uri));
    let question = ask(server, place)?;
    if automatic {
        let view = server.workspace().get(uri)?.nearby(question.cursor);
        let cursor = view.local(question.cursor);
        if syntax::site(&view.text, question.identity.language, cursor).typing_comment {
            server.worker.warm(question);
            return Err(Cancelled.into());
        }
        // On a fresh line the user has stopped to see what comes.
        let line = view.text[..cursor].rsplit('\n').next().unwrap_or_default();
        if !line.trim().is_empty() {
            debounce(server, &task).await?;
        }
    }

    let notify = |text: &str, done: bool| {
        let snapshot = &question.snapshot;
        if server.editor.abilities().streaming {
            server.editor.notify::<CompletionNotification>(json!({
                "id": task.id,
                "uri": uri,
                "version": snapshot.version,
                "position": to_range(snapshot, &(question.cursor..question.cursor)).start,
                "text": snapshot.line_ending().restore(text),
                "done": done,
            }));
        }
    };
    let mut asked = Some(Instant::now());
    let (completion, mut texts) = server.worker.complete(&task, &question);
    let stream = async {
        while let Some(text) = texts.next().await {
            if let Some(asked) = asked.take() {
                server.workspace().pace.answered(asked.elapsed());
            }
            notify(&text, false);
        }
        Ok(())
    };
    let (completion, ()) = tokio::try_join!(biased; completion, stream)?;
    notify(&completion.text, true);
    server.editor.flush().await;
    Ok((question, completion))
}

async fn debounce(server: &Server, task: &Task<'_>) -> Result<()> {
    server.worker.stop_warming();
    let wait = server.workspace().pace.wait(Instant::now());
    if wait > Duration::ZERO {
        task.wait(tokio::time::sleep(wait).map(Ok)).await?;
    }
    Ok(())
}

fn inline_items(question: &Question, completions: &[Completion]) -> Vec<Value> {
    let snapshot = &question.snapshot;
    let item = |completion: &Completion| {
        json!({
            "insertText": snapshot.line_ending().restore(&completion.text),
            "range": to_range(snapshot, &snapshot.whole().stored_range(&completion.range)),
        })
    };
    let shown = completions.iter().filter(|it| !it.text.is_empty());
    shown.map(item).collect()
}

/// A menu filters its items by the word before the cursor, so the item includes that word.
fn menu_item(question: &Question, completion: &Completion) -> Option<Value> {
    let (snapshot, view) = (&question.snapshot, question.snapshot.whole());
    let before = &view.text[..completion.range.start];
    let start = before.trim_end_matches(syntax::is_word).len();
    let text = format!("{}{}", &before[start..], completion.text);
    let mut lines = text.trim().lines();
    let first = lines.next().filter(|_| !completion.text.is_empty())?;
    let preview = format!("````{}\n{text}\n````", question.identity.language.id());
    Some(json!({
        "label": format!("{first}{}", lines.next().map_or("", |_| " …")),
        "kind": SNIPPET_KIND,
        "detail": "anchor-ls",
        "documentation": { "kind": "markdown", "value": preview },
        "filterText": first,
        "insertTextMode": INSERT_AS_IS,
        "textEdit": {
            "range": to_range(snapshot, &view.stored_range(&(start..completion.range.end))),
            "newText": snapshot.line_ending().restore(&text),
        },
    }))
}
