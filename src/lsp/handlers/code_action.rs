//! `textDocument/codeAction`: a short menu at an intent, made without the model.

use std::ops::Range;

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};
use tower_lsp_server::gen_lsp_types::{self as lsp, TextDocumentIdentifier, Uri};

use super::{command::Command, marking::Adjustment};
use crate::{
    anchor::{MAX_STRENGTHS, Strength},
    check,
    lsp::{
        Server,
        protocol::{State, to_range},
        selection::Selection,
        workspace::Open,
    },
    settings::Settings,
    syntax::{self, Hole},
    text::{View, overlaps},
};

const MAX_QUOTED_CHARS: usize = 30;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Params {
    text_document: TextDocumentIdentifier,
    range: lsp::Range,
    #[serde(default)]
    context: Context,
}

#[derive(Default, Deserialize)]
struct Context {
    only: Option<Vec<String>>,
}

struct Menu<'a> {
    uri: &'a Uri,
    range: lsp::Range,
    only: Option<&'a [String]>,
    actions: Vec<Value>,
}

impl Menu<'_> {
    /// `extra` adds to the command's argument.
    fn add(&mut self, title: impl Into<String>, command: Command, extra: Value) {
        let (title, kind) = (title.into(), command.kind().unwrap_or_default());
        let covers = |base: &String| {
            let rest = kind.strip_prefix(base.as_str());
            base.is_empty() || rest.is_some_and(|it| it.is_empty() || it.starts_with('.'))
        };
        if self.only.is_some_and(|only| !only.iter().any(covers)) {
            return;
        }
        let mut argument = json!({ "uri": self.uri, "range": self.range });
        for (key, value) in extra.as_object().into_iter().flatten() {
            argument[key] = value.clone();
        }
        let command = json!({ "title": title, "command": command.id(), "arguments": [argument] });
        (self.actions).push(json!({ "title": title, "kind": kind, "command": command }));
    }
}

pub async fn list(server: &Server, params: Params) -> Result<Value> {
    let (uri, workspace) = (&params.text_document.uri, &mut server.workspace());
    let Ok(range) = workspace.locate(uri, params.range) else {
        return Ok(json!([]));
    };
    let (open, settings) = (&workspace.open[uri], &*workspace.settings);
    let mut menu = Menu {
        uri,
        range: params.range,
        only: params.context.only.as_deref(),
        actions: Vec::new(),
    };
    let mut is_on_anchor = false;
    let (view, hole) = match Selection::new(open, &range, settings.strength) {
        Some(selection) => {
            is_on_anchor = anchor_actions(&mut menu, open, &selection);
            let (text, start) = (&selection.view.text, selection.intent.range.start);
            let hole = syntax::hole(text, open.identity.language, start);
            (selection.view, hole)
        }
        None => {
            let view = open.nearby(range.start);
            let hole = hole_beside(open, &view, view.local(range.start));
            (view, hole)
        }
    };
    if let Some(hole) = hole {
        let status = server.editor.status();
        if let (State::NoModel, Some(model)) = (status.state, status.model) {
            let title = format!("Download the model {model}");
            menu.add(title, Command::DownloadModel, json!({ "model": model }));
        }
        // An anchor has a long enough menu of its own.
        let in_full = !is_on_anchor || menu.only.is_some();
        code_actions(&mut menu, open, &view, &hole, settings, in_full);
    }
    Ok(menu.actions.into())
}

/// Outside the comment, its indentation, its signature and the blank line where its code would go
/// still count.
fn hole_beside(open: &Open, view: &View, cursor: usize) -> Option<Hole> {
    let text = &*view.text;
    let hole = syntax::hole(text, open.identity.language, cursor)?;
    let signature = hole.intent.signature.as_ref();
    let is_on_signature = signature.is_some_and(|it| it.contains(&cursor));
    let gap = text.get(cursor..hole.intent.range.start);
    let is_in_indent = gap.is_some_and(|gap| gap.trim_matches([' ', '\t']).is_empty());
    (is_on_signature || is_in_indent || text[hole.replace.clone()].trim().is_empty())
        .then_some(hole)
}

/// Returns whether the selection is on an anchor.
fn anchor_actions(menu: &mut Menu, open: &Open, selection: &Selection) -> bool {
    let view = &selection.view;
    let touched: Vec<_> = selection.touched().cloned().collect();
    let words = selection.words();
    let span = words
        .first()
        .zip(words.last())
        .map(|(a, b)| a.range.start..b.range.end);
    let is_wider = |span: &Range<usize>| {
        let holds = |it: &Range<usize>| it.start <= span.start && span.end <= it.end;
        !touched
            .iter()
            .any(|it| it.tag.is_some() || holds(&it.range))
    };
    if let Some(span) = span.clone().filter(is_wider) {
        menu.add(
            format!("Anchor {}", quote(view, &span)),
            Command::Mark,
            json!({}),
        );
    }

    if let Some(first) = touched.first() {
        let (name, now) = (quote(view, &first.range), selection.strength(first));
        menu.add(format!("Unanchor {name}"), Command::Unmark, json!({}));
        for (change, verb) in [
            (Adjustment::Stronger, "Strengthen"),
            (Adjustment::Weaker, "Weaken"),
            (Adjustment::Ignore, "Ignore"),
            (Adjustment::Reverse, "Reverse"),
        ] {
            let is_possible = |new: &Strength| {
                *new != now && selection.strengths_after(&touched, *new) <= MAX_STRENGTHS
            };
            if let Some(new) = change.apply(now).filter(is_possible) {
                let title = format!("{verb} {name} (×{new})");
                menu.add(title, Command::Strength, json!({ "change": change }));
            }
        }
        if touched.iter().any(|it| it.tag.is_none()) {
            menu.add(format!("Pin {name} as a tag"), Command::Pin, json!({}));
        }
    } else {
        for stored in &open.ignored {
            let word = view.local_range(stored);
            let anchors = selection.anchors.iter().map(|it| &it.range);
            let is_taken = anchors.chain(&span).any(|it| overlaps(it, &word));
            if overlaps(&word, &selection.intent.range) && !is_taken {
                let title = format!(
                    "Anchor {}, which the code seems to ignore",
                    quote(view, &word)
                );
                let range = to_range(&selection.snapshot, stored);
                menu.add(title, Command::Mark, json!({ "range": range }));
            }
        }
    }
    if selection.anchors.len() > touched.len() {
        menu.add(
            "Unanchor all in this comment",
            Command::Unmark,
            json!({ "all": true }),
        );
    }
    !touched.is_empty()
}

fn code_actions(
    menu: &mut Menu,
    open: &Open,
    view: &View,
    hole: &Hole,
    settings: &Settings,
    in_full: bool,
) {
    let has_code = !view.text[hole.replace.clone()].trim().is_empty();
    let title = if has_code {
        "Regenerate code"
    } else {
        "Generate code"
    };
    menu.add(title, Command::Generate, json!({}));
    if has_code && in_full {
        menu.add("Next alternative", Command::NextAlternative, json!({}));
    }
    let (language, intent) = (open.identity.language, Some(&hole.intent));
    if check::ensure_available(&view.text, language, intent, settings).is_ok() {
        menu.add("Generate and check", Command::Check, json!({}));
    }
    if in_full {
        menu.add(
            "Explain which words the code heeds",
            Command::Explain,
            json!({}),
        );
    }
}

fn quote(view: &View, range: &Range<usize>) -> String {
    let text = &view.text[range.clone()];
    let line = text.lines().next().unwrap_or_default();
    let start: String = line.chars().take(MAX_QUOTED_CHARS).collect();
    let ellipsis = if start.len() < text.len() { "…" } else { "" };
    format!("\"{start}{ellipsis}\"")
}
