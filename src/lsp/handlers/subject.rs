//! What the commands that write or explain code work on.

use std::ops::Range;

use anyhow::{Context, Result, ensure};
use tower_lsp_server::gen_lsp_types::{MessageType, Uri};

use super::command::Target;
use crate::{
    complete::{Completion, Finish},
    lsp::{
        Server,
        tasks::{Kind, Task},
        workspace::Question,
    },
    syntax::{self, Hole},
    text::Snapshot,
};

/// An intent whose code is to be written.
pub struct Subject<'a> {
    pub server: &'a Server,
    pub uri: &'a Uri,
    pub question: Question,
    /// In the whole view.
    pub hole: Hole,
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

    pub fn old_code(&self) -> String {
        self.question.snapshot.whole().text[self.hole.replace.clone()].to_owned()
    }

    pub fn ensure_usable(&self, completion: &Completion) -> Result<()> {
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

    pub async fn write(&self, task: &Task<'_>, range: &Range<usize>, text: &str) -> Result<()> {
        let (range, snapshot) = (self.rebase(task, range)?, self.current()?);
        self.server
            .editor
            .apply(self.uri, &snapshot, &[(range, text)])
            .await
    }

    pub fn tell(&self, message: String) {
        self.server.editor.show(MessageType::Info, message);
    }
}
