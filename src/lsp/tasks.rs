//! The requests that are waiting for the model, and what ends them early.

use std::{
    ops::Range,
    sync::{
        Mutex,
        atomic::{AtomicU64, Ordering},
    },
};

use anyhow::Result;
use tokio::sync::watch;
use tower_lsp_server::gen_lsp_types::Uri;

use super::lock;
use crate::{
    cancel::{Cancel, Cancelled},
    text::{Change, overlaps},
};

pub enum Kind {
    Suggestion,
    Alternatives,
    /// It depends on this stored range, and follows edits elsewhere.
    Command(Range<usize>),
    /// It makes edits as it goes, and tells them from the user's itself.
    Stream,
    Download,
}

impl Kind {
    fn supersedes(&self, older: &Self, same_document: bool) -> bool {
        match (self, older) {
            (Self::Download, older) => matches!(older, Self::Download),
            (_, Self::Download) => false,
            // The user asks for alternatives to the suggestion that is still arriving.
            (Self::Alternatives, Self::Suggestion) => false,
            (_, Self::Suggestion | Self::Alternatives) => true,
            (Self::Suggestion | Self::Alternatives, _) => false,
            (Self::Command(new), Self::Command(old)) => same_document && overlaps(new, old),
            _ => same_document,
        }
    }
}

/// Dropping it ends its task.
struct Entry {
    id: u64,
    kind: Kind,
    uri: Option<Uri>,
    cancel: Cancel,
    _alive: watch::Sender<()>,
}

impl Drop for Entry {
    fn drop(&mut self) {
        self.cancel.cancel();
    }
}

#[derive(Default)]
pub struct Tasks {
    entries: Mutex<Vec<Entry>>,
    last_id: AtomicU64,
}

impl Tasks {
    pub fn begin(&self, kind: Kind, uri: Option<&Uri>) -> Task<'_> {
        let id = self.last_id.fetch_add(1, Ordering::Relaxed) + 1;
        let (cancel, (sender, alive)) = (Cancel::default(), watch::channel(()));
        let mut entries = lock(&self.entries);
        entries.retain(|older| !kind.supersedes(&older.kind, older.uri.as_ref() == uri));
        entries.push(Entry {
            id,
            kind,
            uri: uri.cloned(),
            cancel: cancel.clone(),
            _alive: sender,
        });
        Task {
            id,
            cancel,
            alive,
            tasks: self,
        }
    }

    /// Keeps the tasks of other documents, and those of this one that `keep` likes.
    fn retain(&self, uri: &Uri, mut keep: impl FnMut(&mut Kind) -> bool) {
        lock(&self.entries).retain_mut(|it| it.uri.as_ref() != Some(uri) || keep(&mut it.kind));
    }

    pub fn edited(&self, uri: &Uri, change: &Change) {
        self.retain(uri, |kind| match kind {
            // Typing at the region's end is typing where the code would go.
            Kind::Command(region) if change.old.start == region.end => change.is_empty(),
            Kind::Command(region) => change.carry(region).map(|now| *region = now).is_some(),
            Kind::Stream => true,
            _ => false,
        });
    }

    pub fn anchors_changed(&self, uri: &Uri) {
        self.retain(uri, |it| {
            !matches!(it, Kind::Suggestion | Kind::Alternatives)
        });
    }

    pub fn closed(&self, uri: &Uri) {
        self.retain(uri, |_| false);
    }

    pub fn end_all(&self) {
        lock(&self.entries).clear();
    }
}

/// Dropping it, as the LSP library does on `$/cancelRequest`, stops the model.
pub struct Task<'a> {
    pub id: u64,
    pub cancel: Cancel,
    alive: watch::Receiver<()>,
    tasks: &'a Tasks,
}

impl Task<'_> {
    /// Fails with `Cancelled` the moment the task is ended, whatever the model thread is doing.
    pub async fn wait<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let mut alive = self.alive.clone();
        tokio::select! {
            biased;
            _ = alive.changed() => Err(Cancelled.into()),
            outcome = work => outcome,
        }
    }

    /// Where a command's region is now.
    pub fn region(&self) -> Result<Range<usize>> {
        let entries = lock(&self.tasks.entries);
        match entries
            .iter()
            .find(|it| it.id == self.id)
            .map(|it| &it.kind)
        {
            Some(Kind::Command(region)) => Ok(region.clone()),
            _ => Err(Cancelled.into()),
        }
    }
}

impl Drop for Task<'_> {
    fn drop(&mut self) {
        lock(&self.tasks.entries).retain(|it| it.id != self.id);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_follows_edits_around_its_region_and_ends_with_one_inside() {
        let (tasks, uri) = (Tasks::default(), Uri::from("a"));
        let after_inserting_at = |at: usize| {
            let task = tasks.begin(Kind::Command(10..20), Some(&uri));
            let suggestion = tasks.begin(Kind::Suggestion, Some(&uri));
            tasks.edited(&uri, &Change::between("", "new", at));
            assert!(suggestion.cancel.is_cancelled());
            assert_eq!(task.cancel.is_cancelled(), task.region().is_err());
            task.region().ok()
        };
        let regions = [10, 11, 20, 21].map(after_inserting_at);
        assert_eq!(regions, [Some(13..23), None, None, Some(10..20)]);
    }
}
