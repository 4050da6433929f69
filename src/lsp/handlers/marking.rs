//! The commands that mark, unmark, adjust and pin anchors.

use std::ops::Range;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use tower_lsp_server::gen_lsp_types::Uri;

use super::{command::Target, highlights, sync};
use crate::{
    anchor::{Anchor, MAX_STRENGTHS, Strength},
    lsp::{
        Server,
        selection::{Placed, Selection},
    },
    text::Document,
};

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Adjustment {
    Stronger,
    Weaker,
    Ignore,
    Reverse,
}

impl Adjustment {
    /// `None` at the end of the ladder.
    pub fn apply(self, strength: Strength) -> Option<Strength> {
        match self {
            Self::Stronger => strength.stronger(),
            Self::Weaker => strength.weaker(),
            Self::Ignore => Some(Strength::IGNORED),
            Self::Reverse => Some(Strength::REVERSED),
        }
    }
}

fn select(server: &Server, target: &Target) -> Result<Selection> {
    let workspace = &mut server.workspace();
    let range = workspace.locate(&target.uri, target.range)?;
    let default = workspace.settings.strength;
    Selection::new(workspace.get(&target.uri)?, &range, default)
        .context("Only the words of a comment or docstring that describes code can be anchored.")
}

pub async fn mark(server: &Server, target: &Target) -> Result<()> {
    let selection = select(server, target)?;
    let tags: Vec<_> = selection
        .touched()
        .filter(|it| it.tag.is_some())
        .cloned()
        .collect();
    let anchors = if tags.is_empty() {
        selection.words()
    } else {
        tags
    };
    set(server, &target.uri, &selection, &anchors, target.strength).await
}

pub async fn adjust(server: &Server, target: &Target) -> Result<()> {
    let change = target.change.context("The command needs a `change`.")?;
    let selection = select(server, target)?;
    let touched: Vec<_> = selection.touched().cloned().collect();
    let anchors = if touched.is_empty() {
        selection.words()
    } else {
        touched
    };
    let now = anchors
        .first()
        .map_or(selection.default, |it| selection.strength(it));
    let strength = change
        .apply(now)
        .with_context(|| format!("There is no step past {now}."))?;
    set(server, &target.uri, &selection, &anchors, Some(strength)).await
}

pub async fn toggle(server: &Server, target: &Target) -> Result<()> {
    match select(server, target) {
        Ok(selection) if selection.touched().next().is_none() => mark(server, target).await,
        _ => unmark(server, target).await,
    }
}

pub async fn unmark(server: &Server, target: &Target) -> Result<()> {
    let selection = match select(server, target) {
        Ok(selection) => selection,
        Err(error) => return unmark_stray(server, target)?.then_some(()).ok_or(error),
    };
    let doomed: Vec<_> = match target.all {
        true => selection.anchors.iter().collect(),
        false => selection.touched().collect(),
    };
    ensure!(!doomed.is_empty(), "There is no anchor here.");
    change_marks(server, &target.uri, selection.cursor(), |document| {
        for anchor in &doomed {
            document.unmark(&selection.view.stored_range(&anchor.range));
        }
        Ok(())
    })?;
    let tags = doomed.iter().filter_map(|it| it.tag.clone());
    let edits = tags.flat_map(|(open, close)| [(open, ""), (close, "")]);
    edit(server, &target.uri, &selection, edits.collect()).await
}

/// Removes marks whose text is no longer an intent. Returns whether there were any.
fn unmark_stray(server: &Server, target: &Target) -> Result<bool> {
    let range = server.workspace().locate(&target.uri, target.range)?;
    change_marks(server, &target.uri, range.start, |document| {
        let before = document.marks().len();
        document.unmark(&(range.start..range.end.max(range.start + 1)));
        Ok(document.marks().len() < before)
    })
}

pub async fn pin(server: &Server, target: &Target) -> Result<()> {
    let selection = select(server, target)?;
    let marks = selection.touched().filter(|it| it.tag.is_none());
    let tags: Vec<_> = marks
        .map(|it| (&it.range, open_tag(&selection, it.strength)))
        .collect();
    ensure!(
        !tags.is_empty(),
        "There is no mark here to pin. Anchor a word first."
    );
    // The mark stays until its tag arrives, so a refused edit loses nothing.
    let edits = tags.iter().flat_map(|(Range { start, end }, open)| {
        [(*start..*start, open.as_str()), (*end..*end, "</anchor>")]
    });
    edit(server, &target.uri, &selection, edits.collect()).await
}

fn open_tag(selection: &Selection, strength: Option<Strength>) -> String {
    // The other quote would end a docstring like "this".
    let comment = selection.view.text[selection.intent.range.clone()].trim();
    let is_short_string = comment.ends_with('"') && !comment.ends_with(r#"""""#);
    let quote = if is_short_string { '\'' } else { '"' };
    match strength {
        Some(strength) => format!("<anchor strength={quote}{strength}{quote}>"),
        None => "<anchor>".to_owned(),
    }
}

/// Gives `anchors`, new or old, a strength: a mark in memory, a tag by rewriting it.
async fn set(
    server: &Server,
    uri: &Uri,
    selection: &Selection,
    anchors: &[Placed],
    strength: Option<Strength>,
) -> Result<()> {
    ensure!(!anchors.is_empty(), "There is no word here to anchor.");
    let lanes = selection.strengths_after(anchors, strength.unwrap_or(selection.default));
    ensure!(
        lanes <= MAX_STRENGTHS,
        "One comment can use at most {MAX_STRENGTHS} different strengths. Reuse one, or remove an anchor."
    );
    change_marks(server, uri, selection.cursor(), |document| {
        let mut marks = anchors.iter().filter(|it| it.tag.is_none());
        marks.try_for_each(|it| {
            let range = selection.view.stored_range(&it.range);
            document.mark(Anchor { range, strength })
        })
    })?;
    let open = open_tag(selection, strength);
    let changed = anchors.iter().filter(|it| it.strength != strength);
    let edits = changed.filter_map(|it| Some((it.tag.clone()?.0, open.as_str())));
    edit(server, uri, selection, edits.collect()).await
}

fn change_marks<T>(
    server: &Server,
    uri: &Uri,
    cursor: usize,
    change: impl FnOnce(&mut Document) -> Result<T>,
) -> Result<T> {
    let workspace = &mut server.workspace();
    let default = workspace.settings.strength;
    let open = workspace.get(uri)?;
    let outcome = change(&mut open.document);
    open.cycle = None;
    highlights::publish(&server.editor, uri, open, default);
    server.tasks.anchors_changed(uri);
    sync::warm(server, workspace, uri, cursor, true);
    outcome
}

/// Applies edits whose ranges are in the selection's view.
async fn edit(
    server: &Server,
    uri: &Uri,
    selection: &Selection,
    edits: Vec<(Range<usize>, &str)>,
) -> Result<()> {
    if edits.is_empty() {
        return Ok(());
    }
    let store = |(range, text)| (selection.view.stored_range(&range), text);
    let edits: Vec<_> = edits.into_iter().map(store).collect();
    server.editor.apply(uri, &selection.snapshot, &edits).await
}
