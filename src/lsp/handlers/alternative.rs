//! The command that replaces an intent's code with its next alternative.

use anyhow::{Result, ensure};

use super::{command::Target, subject::Subject};
use crate::{
    complete::Completion,
    lsp::{Server, progress::Progress, worker::Job, workspace::Question},
};

/// The alternatives last decoded for a document.
#[derive(Clone)]
pub struct Cycle {
    question: Question,
    intent_start: usize,
    completions: Vec<Completion>,
}

impl Cycle {
    /// Which alternative the subject shows, if it differs from the question in nothing else.
    fn showing(&self, subject: &Subject) -> Option<usize> {
        let (then, now) = (
            self.question.snapshot.whole(),
            subject.question.snapshot.whole(),
        );
        let is_same = self.intent_start == subject.hole.intent.range.start
            && self.question.settings == subject.question.settings;
        let is_shown = |it: &Completion| {
            let rest = now.text.strip_prefix(&then.text[..it.range.start]);
            rest.and_then(|rest| rest.strip_suffix(&then.text[it.range.end..])) == Some(&it.text)
        };
        self.completions
            .iter()
            .position(is_shown)
            .filter(|_| is_same)
    }
}

pub async fn next(server: &Server, target: &Target) -> Result<()> {
    let subject = Subject::find(server, target)?;
    let task = subject.begin();
    let last = server.workspace().get(&target.uri)?.cycle.clone();
    let cycle = match last.filter(|it| it.showing(&subject).is_some()) {
        Some(cycle) => cycle,
        None => {
            let _progress = Progress::begin(&server.editor, "Finding alternatives".into());
            let job = |job: Job| {
                job.engine
                    .alternatives(job.request, job.settings, job.cancel)
            };
            let mut completions = server.worker.run(&task, &subject.question, job).await?;
            completions.retain(|it| subject.ensure_usable(it).is_ok());
            Cycle {
                question: subject.question.clone(),
                intent_start: subject.hole.intent.range.start,
                completions,
            }
        }
    };
    let (showing, count) = (cycle.showing(&subject), cycle.completions.len());
    ensure!(
        count > usize::from(showing.is_some()),
        "The model has no other complete code for this. Anchor a word, or say more in the comment."
    );
    let index = showing.map_or(0, |it| (it + 1) % count);
    let Completion { range, text, .. } = &cycle.completions[index];
    let end = showing.map_or(range.end, |it| {
        range.start + cycle.completions[it].text.len()
    });
    server.workspace().get(&target.uri)?.cycle = Some(cycle.clone());
    subject.write(&task, &(range.start..end), text).await?;
    subject.tell(format!("Alternative {} of {count}.", index + 1));
    Ok(())
}
