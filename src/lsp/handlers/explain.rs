//! The explain command.

use anyhow::Result;
use serde_json::json;
use tower_lsp_server::gen_lsp_types::MessageType;

use super::{command::Target, subject::Subject};
use crate::{
    complete::WordScore,
    lsp::{
        Server,
        progress::Progress,
        protocol::{ExplanationNotification, to_range},
        worker::Job,
    },
};

/// How many of the most influential words a message names.
const NAMED_WORDS: usize = 3;

pub async fn explain(server: &Server, target: &Target) -> Result<()> {
    let subject = Subject::find(server, target)?;
    let task = subject.begin();
    let _progress = Progress::begin(&server.editor, "Explaining".into());
    let job = |job: Job| job.engine.explain(job.request, job.settings, job.cancel);
    let mut words = server
        .worker
        .run(&task, &subject.question, job)
        .await?
        .words;
    for word in &mut words {
        word.range = subject.rebase(&task, &word.range)?;
    }
    let snapshot = subject.current()?;
    let ignored = words
        .iter()
        .filter(|it| it.ignored)
        .map(|it| it.range.clone());
    server.workspace().get(&target.uri)?.ignored = ignored.collect();

    let text = |word: &WordScore| snapshot.slice(word.range.clone());
    if server.editor.abilities().streaming {
        let describe = |word: &WordScore| {
            json!({
                "range": to_range(&snapshot, &word.range),
                "text": text(word),
                "influence": word.influence,
                "ignored": word.ignored,
            })
        };
        let words: Vec<_> = words.iter().map(describe).collect();
        let params = json!({ "uri": target.uri, "version": snapshot.version, "words": words });
        server.editor.notify::<ExplanationNotification>(params);
        return Ok(());
    }

    words.sort_by(|a, b| b.influence.total_cmp(&a.influence));
    let heeded: Vec<_> = words.iter().take(NAMED_WORDS).map(text).collect();
    let ignored: Vec<_> = words.iter().filter(|it| it.ignored).map(text).collect();
    let verdict = match ignored.is_empty() {
        true => "No word seems ignored".to_owned(),
        false => format!("Seems ignored: {} (see code actions)", ignored.join(", ")),
    };
    let message = format!("{verdict}. Most influence: {}.", heeded.join(", "));
    server.editor.show(MessageType::Info, message);
    Ok(())
}
