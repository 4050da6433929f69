//! The command that writes an intent's code, in one edit or as it arrives.

use std::time::Duration;

use anyhow::{Result, ensure};
use futures_util::FutureExt;

use super::{command::Target, subject::Subject};
use crate::{
    cancel::Cancelled,
    lsp::{
        Server,
        progress::Progress,
        tasks::{Kind, Task},
    },
    text::{Change, Snapshot},
};

const MAX_TAIL_CHARS: usize = 60;
/// How long the editor may take to report an edit that it says it applied.
const ECHO_LIMIT: Duration = Duration::from_secs(5);

pub async fn generate(server: &Server, target: &Target) -> Result<()> {
    let subject = Subject::find(server, target)?;
    // Old code is never traded for a part of the new.
    if subject.question.settings.stream_edits && subject.old_code().trim().is_empty() {
        return stream(&subject).await;
    }
    let task = subject.begin();
    let progress = Progress::begin(&server.editor, "Generating".into());
    let (completion, mut texts) = server.worker.complete(&task, &subject.question);
    let show_tail = async {
        while let Some(text) = texts.next().await {
            progress.say(tail(&text));
        }
        Ok(())
    };
    let (completion, ()) = tokio::try_join!(biased; completion, show_tail)?;
    subject.ensure_usable(&completion)?;
    subject
        .write(&task, &completion.range, &completion.text)
        .await?;
    if completion.text == subject.old_code() {
        subject.tell("The same code again. Anchor a word, or try the next alternative.".into());
    }
    Ok(())
}

fn tail(text: &str) -> &str {
    let line = text
        .trim_end()
        .lines()
        .next_back()
        .unwrap_or_default()
        .trim_start();
    let start = line.char_indices().nth_back(MAX_TAIL_CHARS - 1);
    &line[start.map_or(0, |(at, _)| at)..]
}

/// Writes the code as it arrives, until an edit turns up that is not ours.
async fn stream(subject: &Subject<'_>) -> Result<()> {
    let server = subject.server;
    let task = server.tasks.begin(Kind::Stream, Some(subject.uri));
    let mut typist = Typist {
        subject,
        task: &task,
        snapshot: subject.question.snapshot.clone(),
        written: subject.old_code(),
    };
    let (completion, mut texts) = server.worker.complete(&task, &subject.question);
    let type_along = async {
        while let Some(text) = texts.next().await {
            typist.write(text).await?;
        }
        Ok(())
    };
    let (completion, ()) = tokio::try_join!(biased; completion, type_along)?;
    let usable = subject.ensure_usable(&completion);
    let text = if usable.is_ok() {
        completion.text
    } else {
        subject.old_code()
    };
    typist.write(text).await.and(usable)
}

struct Typist<'a> {
    subject: &'a Subject<'a>,
    task: &'a Task<'a>,
    /// The document after our last edit, and what the hole holds in it.
    snapshot: Snapshot,
    written: String,
}

impl Typist<'_> {
    async fn write(&mut self, text: String) -> Result<()> {
        let Subject {
            server, uri, hole, ..
        } = self.subject;
        let change = Change::between(&self.written, &text, 0);
        if change.is_empty() {
            return Ok(());
        }
        ensure!(
            self.subject.current()?.version == self.snapshot.version,
            Cancelled
        );
        let view = self.snapshot.whole();
        let range = hole.replace.start + change.old.start..hole.replace.start + change.old.end;
        let mut expected = view.text.to_string();
        expected.replace_range(range.clone(), &text[change.new.clone()]);
        let edit = [(view.stored_range(&range), &text[change.new])];
        server.editor.apply(uri, &self.snapshot, &edit).await?;

        // Versions cannot be predicted, so the next edit waits for the report of this one.
        let echo = async {
            loop {
                let edited = server.edited.notified();
                let now = self.subject.current()?;
                if now.version != self.snapshot.version {
                    return anyhow::Ok(now);
                }
                edited.await;
            }
        };
        let echo =
            tokio::time::timeout(ECHO_LIMIT, echo).map(|it| it.unwrap_or(Err(Cancelled.into())));
        self.snapshot = self.task.wait(echo).await?;
        ensure!(*self.snapshot.whole().text == *expected, Cancelled);
        self.written = text;
        Ok(())
    }
}
