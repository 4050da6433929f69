//! A request as the model meets it: the old body gone, the intent found, the anchors resolved.

use std::{borrow::Cow, ops::Range};

use anyhow::{Context, Result, ensure};

use super::{Completion, Focus, Request, Stats, Variant};
use crate::{
    anchor::{Anchor, MAX_STRENGTHS, Strength},
    decode::Output,
    llama::Vocab,
    prompt::{Prompt, Source},
    syntax::{self, Ending, Hole, Intent, Site},
};

pub struct Scene<'a> {
    request: &'a Request,
    pub text: Cow<'a, str>,
    pub cursor: usize,
    site: Site,
    pub hole: Option<Hole>,
    /// The intent's marks and tags.
    pub anchors: Vec<Anchor>,
}

impl<'a> Scene<'a> {
    pub fn new(request: &'a Request) -> Result<Self> {
        let (mut text, mut cursor) = (Cow::from(&*request.text), request.cursor);
        ensure!(
            text.is_char_boundary(cursor),
            "the cursor is outside the text"
        );
        let mut hole = None;
        if request.regenerate {
            let found = syntax::hole(&text, request.language, cursor)
                .context("put the cursor in a comment or docstring that describes code to write")?;
            let Hole {
                replace,
                before,
                after,
                ..
            } = &found;
            cursor = replace.start + before.len();
            text.to_mut()
                .replace_range(replace.clone(), &format!("{before}{after}"));
            hole = Some(found);
        }
        let mut scene = Self {
            request,
            site: syntax::site(&text, request.language, cursor),
            text,
            cursor,
            hole,
            anchors: Vec::new(),
        };
        scene.anchors = scene
            .intent()
            .map_or(Vec::new(), |intent| scene.anchors_in(intent));
        Ok(scene)
    }

    pub fn intent(&self) -> Option<&Intent> {
        self.hole
            .as_ref()
            .map(|hole| &hole.intent)
            .or(self.site.intent.as_ref())
    }

    /// Each anchor's share of each line's words, so that masking leaves the comment's markers whole.
    fn anchors_in(&self, intent: &Intent) -> Vec<Anchor> {
        let tags = syntax::tags(&self.text, intent.range.clone())
            .into_iter()
            .map(|tag| Anchor {
                range: tag.inner,
                strength: tag.strength,
            });
        let mut anchors = Vec::new();
        for Anchor { range, strength } in self.request.anchors.iter().cloned().chain(tags) {
            for line in intent.prose.iter().chain(&intent.examples) {
                let range = range.start.max(line.start)..range.end.min(line.end);
                if self
                    .text
                    .get(range.clone())
                    .is_some_and(|words| !words.is_empty())
                {
                    anchors.push(Anchor { range, strength });
                }
            }
        }
        anchors
    }

    pub fn prompt<'b>(&'b self, vocab: &'b Vocab, budget: usize) -> Prompt<'b> {
        let anchored: Vec<_> = self
            .anchors
            .iter()
            .map(|anchor| anchor.range.clone())
            .collect();
        let source = Source {
            text: &self.text,
            cursor: self.cursor,
            language: self.request.language,
            path: &self.request.path,
            intent: self.intent(),
            anchored,
            neighbours: &self.request.neighbours,
        };
        Prompt::new(vocab, &source, budget)
    }

    pub fn ending(&self, vocab: &Vocab) -> Ending {
        Ending::new(
            &self.text,
            self.request.language,
            self.cursor,
            &self.site,
            vocab.stops(),
        )
    }

    /// What each masked lane of a variant leaves out. A strength of 1 needs no lane.
    pub fn masks(&self, variant: &Variant) -> Result<Vec<(Strength, Vec<Range<usize>>)>> {
        let spans = match &variant.focus {
            Focus::Marked if !self.anchors.is_empty() => None,
            Focus::Spans(spans) => Some(spans.as_slice()),
            _ => Some(self.intent().map_or(&[][..], |intent| &intent.prose)),
        };
        let anchors = spans.map_or(self.anchors.clone(), |spans| {
            let unweighted = |range: &Range<usize>| Anchor {
                range: range.clone(),
                strength: None,
            };
            spans.iter().map(unweighted).collect()
        });
        let mut masks: Vec<(Strength, Vec<Range<usize>>)> = Vec::new();
        for Anchor { range, strength } in anchors {
            let strength = strength.unwrap_or(variant.strength);
            match masks.iter_mut().find(|(other, _)| *other == strength) {
                Some((_, ranges)) => ranges.push(range),
                None if strength != Strength::PLAIN => masks.push((strength, vec![range])),
                None => {}
            }
        }
        ensure!(
            masks.len() <= MAX_STRENGTHS,
            "one comment can use at most {MAX_STRENGTHS} different strengths; this one has {}",
            masks.len()
        );
        Ok(masks)
    }

    /// The edit's text so far, for the model's text so far.
    pub fn shown<'b>(&self, text: &'b str) -> Cow<'b, str> {
        self.hole
            .as_ref()
            .map_or(text.into(), |hole| format!("{}{text}", hole.before).into())
    }

    pub fn completion(&self, output: Output, stats: Stats) -> Completion {
        let cursor = self.request.cursor;
        let (range, text) = match &self.hole {
            None => (cursor..cursor, output.text),
            Some(_) if output.text.trim().is_empty() => (cursor..cursor, String::new()),
            Some(hole) => (
                hole.replace.clone(),
                format!("{}{}", self.shown(&output.text), hole.after),
            ),
        };
        Completion {
            range,
            text,
            finish: output.finish,
            score: output.score,
            stats,
        }
    }
}
