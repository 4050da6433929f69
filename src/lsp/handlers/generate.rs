//! The commands that write an intent's code: generate, next alternative, and check.

use std::{ops::Range, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use futures_util::FutureExt;
use tower_lsp_server::gen_lsp_types::{MessageType, Uri};

use super::command::Target;
use crate::{
    cancel::Cancelled,
    check::{self, Verdict},
    complete::{Completion, Finish},
    lsp::{
        Server,
        fault::blocking,
        progress::Progress,
        tasks::{Kind, Task},
        worker::Job,
        workspace::Question,
    },
    syntax::{self, Hole},
    text::{Change, Snapshot},
};

const MAX_TAIL_CHARS: usize = 60;
/// How long the editor may take to report an edit that it says it applied.
const ECHO_LIMIT: Duration = Duration::from_secs(5);

/// An intent whose code is to be written.
pub struct Subject<'a> {
    server: &'a Server,
    uri: &'a Uri,
    pub question: Question,
    /// In the whole view.
    hole: Hole,
    /// The signature, the intent and the code, as a stored range.
    region: Range<usize>,
}

impl<'a> Subject<'a> {
    pub fn find(server: &'a Server, target: &'a Target) -> Result<Self> {
        let (uri, workspace) = (&target.uri, &mut server.workspace());
        let selected = workspace.locate(uri, target.range)?;
        let mut question = workspace.question(uri, selected.start, true);
        let view = question.snapshot.whole();
        let selected = view.local_range(&selected);
        let indent = view.text[selected.clone()].find(|it: char| !it.is_whitespace());
        let cursor = selected.start + indent.unwrap_or_default();
        question.cursor = view.stored(cursor);
        let hole = syntax::hole(&view.text, question.identity.language, cursor).context(
            "Put the cursor in a comment or docstring that says what the code should do.",
        )?;
        let intent = &hole.intent;
        let start =
            (intent.signature.iter()).fold(intent.range.start, |start, it| start.min(it.start));
        Ok(Self {
            server,
            uri,
            region: view.stored_range(&(start..hole.replace.end)),
            question,
            hole,
        })
    }

    pub fn begin(&self) -> Task<'a> {
        let kind = Kind::Command(self.region.clone());
        self.server.tasks.begin(kind, Some(self.uri))
    }

    /// Where part of the region, given in the question's whole view, is stored now.
    pub fn rebase(&self, task: &Task, range: &Range<usize>) -> Result<Range<usize>> {
        let Range { start, end } = self.question.snapshot.whole().stored_range(range);
        let (was, now) = (self.region.start, task.region()?.start);
        Ok(start + now - was..end + now - was)
    }

    pub fn current(&self) -> Result<Snapshot> {
        Ok(self
            .server
            .workspace()
            .get(self.uri)?
            .document
            .snapshot()
            .clone())
    }

    fn old_code(&self) -> String {
        self.question.snapshot.whole().text[self.hole.replace.clone()].to_owned()
    }

    fn ensure_usable(&self, completion: &Completion) -> Result<()> {
        ensure!(
            !completion.text.is_empty(),
            "The model wrote no code. Say more in the comment."
        );
        ensure!(
            completion.finish != Finish::Limit || self.old_code().trim().is_empty(),
            "The new code reached `maxTokens` unfinished, so the old code stays. Raise that setting."
        );
        Ok(())
    }

    async fn write(&self, task: &Task<'_>, range: &Range<usize>, text: &str) -> Result<()> {
        let (range, snapshot) = (self.rebase(task, range)?, self.current()?);
        self.server
            .editor
            .apply(self.uri, &snapshot, &[(range, text)])
            .await
    }

    fn tell(&self, message: String) {
        self.server.editor.show(MessageType::Info, message);
    }
}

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

pub async fn next_alternative(server: &Server, target: &Target) -> Result<()> {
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

pub async fn check(server: &Server, target: &Target) -> Result<()> {
    let subject = Subject::find(server, target)?;
    let Question {
        identity,
        snapshot,
        settings,
        ..
    } = &subject.question;
    let (language, intent) = (identity.language, Some(&subject.hole.intent));
    ensure!(
        check::is_available(&snapshot.whole().text, language, intent, settings),
        check::unavailable(language)
    );
    let task = subject.begin();
    let progress = Progress::begin(&server.editor, "Generating and checking".into());
    let job = |job: Job| {
        let candidates = job
            .engine
            .alternatives(job.request, job.settings, job.cancel)?;
        Ok((job.request.clone(), candidates))
    };
    let (request, mut candidates) = server.worker.run(&task, &subject.question, job).await?;
    candidates.retain(|it| !it.text.is_empty());

    progress.say("running the candidates");
    let (settings, cancel) = (settings.clone(), task.cancel.clone());
    let run = move || match check::first_passing(&request, &candidates, &settings, &cancel)? {
        Verdict::Passed(index) => Ok((index, candidates)),
        Verdict::Failed(why) => bail!(why),
    };
    let (index, candidates) = task.wait(blocking(run)).await?;
    subject
        .write(&task, &candidates[index].range, &candidates[index].text)
        .await?;
    subject.tell(format!(
        "Candidate {} of {} passed.",
        index + 1,
        candidates.len()
    ));
    Ok(())
}
