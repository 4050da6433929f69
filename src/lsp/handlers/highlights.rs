//! Shows a document's anchors: by `anchorLs/anchors`, or else as hint diagnostics.

use std::ops::Range;

use serde_json::{Value, json};
use tower_lsp_server::gen_lsp_types::{
    Diagnostic, DiagnosticSeverity, PublishDiagnosticsNotification, PublishDiagnosticsParams, Uri,
};

use crate::{
    anchor::Strength,
    lsp::{
        editor::Editor,
        protocol::{AnchorsNotification, to_range},
        workspace::{MAX_LINE_BYTES, Open},
    },
    syntax,
    text::{Change, MAX_MARKS, overlaps},
};

/// A tag, in stored offsets.
pub struct Pin {
    pub whole: Range<usize>,
    pub inner: Range<usize>,
    pub strength: Option<Strength>,
}

#[derive(Default)]
pub struct Highlights {
    pub pins: Vec<Pin>,
    showing: bool,
}

/// Keeps the tags up to date, reading only around the change.
pub fn follow(open: &mut Open, change: &Change) {
    open.highlights.pins.retain_mut(|pin| {
        let carried = change.carry(&pin.whole).zip(change.carry(&pin.inner));
        carried.map(|it| (pin.whole, pin.inner) = it).is_some()
    });
    let snapshot = open.document.snapshot();
    let near = snapshot.widen(change.new.clone(), MAX_LINE_BYTES);
    let start = snapshot.line(change.new.start).start.max(near.start);
    let end = snapshot.line(change.new.end).end.min(near.end);
    find_tags(open, start..end.max(change.new.end));
}

/// Reads afresh the tags that touch a stored range.
pub fn find_tags(open: &mut Open, range: Range<usize>) {
    /// The longest tag that is shown.
    const REACH: usize = 1024;
    let snapshot = open.document.snapshot();
    let around = snapshot.view(snapshot.widen(range.clone(), REACH));
    (open.highlights.pins).retain(|pin| !overlaps(&pin.whole, &range));

    let found = syntax::tags(&around.text, 0..around.text.len()).into_iter();
    let pins = found.map(|tag| Pin {
        whole: around.stored_range(&(tag.open.start..tag.close.end)),
        inner: around.stored_range(&tag.inner),
        strength: tag.strength,
    });
    let room = MAX_MARKS - open.highlights.pins.len();
    for pin in pins.filter(|pin| overlaps(&pin.whole, &range)).take(room) {
        let view = open.nearby(pin.whole.start);
        let offset = view.local(pin.inner.start);
        if syntax::intent_at(&view.text, open.identity.language, offset).is_some() {
            // A mark that has been pinned lives on as its tag.
            open.document.unmark(&pin.inner);
            open.highlights.pins.push(pin);
        }
    }
}

/// `default` is the `strength` setting.
pub fn publish(editor: &Editor, uri: &Uri, open: &mut Open, default: Strength) {
    let marks = (open.document.marks().iter()).map(|it| (&it.range, it.strength, false));
    let pins = (open.highlights.pins.iter()).map(|it| (&it.inner, it.strength, true));
    let mut anchors: Vec<_> = marks.chain(pins).collect();
    if anchors.is_empty() && !open.highlights.showing {
        return;
    }
    open.highlights.showing = !anchors.is_empty();
    anchors.sort_by_key(|(range, ..)| range.start);

    let snapshot = open.document.snapshot();
    let anchors = anchors.into_iter().map(|(range, strength, pinned)| {
        (
            to_range(snapshot, range),
            strength.unwrap_or(default),
            pinned,
        )
    });
    if editor.abilities().streaming {
        let convert = |(range, strength, pinned)| json!({ "range": range, "strength": strength, "pinned": pinned });
        let anchors: Vec<Value> = anchors.map(convert).collect();
        let params = json!({ "uri": uri, "version": snapshot.version, "anchors": anchors });
        editor.notify::<AnchorsNotification>(params);
    } else {
        let hints = anchors.map(|(range, strength, _)| Diagnostic {
            range,
            severity: Some(DiagnosticSeverity::Hint),
            source: Some("anchor-ls".into()),
            message: describe(strength).into(),
            ..Diagnostic::default()
        });
        send_hints(editor, uri, hints.collect(), Some(snapshot.version));
    }
}

/// Diagnostics would outlast the document.
pub fn withdraw(editor: &Editor, uri: &Uri, open: &Open) {
    if open.highlights.showing && !editor.abilities().streaming {
        send_hints(editor, uri, Vec::new(), None);
    }
}

fn send_hints(editor: &Editor, uri: &Uri, hints: Vec<Diagnostic>, version: Option<i32>) {
    let params = PublishDiagnosticsParams::new(uri.clone(), version, hints);
    editor.notify::<PublishDiagnosticsNotification>(params);
}

fn describe(strength: Strength) -> String {
    if strength == Strength::IGNORED {
        "anchor: ignored".into()
    } else if strength < Strength::IGNORED {
        "anchor: reversed".into()
    } else {
        format!("anchor ×{strength}")
    }
}
