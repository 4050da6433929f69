//! The command that writes the first candidate to pass its check.

use anyhow::Result;

use super::{command::Target, subject::Subject};
use crate::{
    check::{self, Trial},
    complete::Round,
    lsp::{Server, fault::blocking, progress::Progress, worker::Job},
};

pub async fn check(server: &Server, target: &Target) -> Result<()> {
    let subject = Subject::find(server, target)?;
    let question = &subject.question;
    let (language, intent) = (question.identity.language, Some(&subject.hole.intent));
    let text = &question.snapshot.whole().text;
    check::ensure_available(text, language, intent, &question.settings)?;
    let task = subject.begin();
    let progress = Progress::begin(&server.editor, "Generating and checking".into());
    let mut trial = Trial::default();
    for round in Round::ALL {
        let job = move |job: Job| {
            let candidates = (job.engine).round(round, job.request, job.settings, job.cancel)?;
            Ok((job.request.clone(), candidates))
        };
        let (request, candidates) = server.worker.run(&task, question, job).await?;

        progress.say("running the candidates");
        let (settings, cancel) = (question.settings.clone(), task.cancel.clone());
        let run = move || {
            let passed = trial.first_passing(&request, candidates, &settings, &cancel)?;
            Ok((trial, passed))
        };
        let passed;
        (trial, passed) = task.wait(blocking(run)).await?;
        if let Some(passed) = passed {
            subject.write(&task, &passed.range, &passed.text).await?;
            subject.tell(format!("Candidate {} passed.", trial.failures() + 1));
            return Ok(());
        }
        progress.say(&format!("{} failed; writing more", trial.failures()));
    }
    Err(trial.give_up())
}
