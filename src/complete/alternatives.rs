//! Several programs for one intent, from different anchors and strengths.

use std::collections::HashSet;

use anyhow::Result;

use super::{Completion, Engine, Finish, Focus, Request, Variant, scene::Scene};
use crate::{
    anchor::Strength,
    cancel::Cancel,
    settings::{Blend, Settings},
    syntax,
};

const CANDIDATES: usize = 9;
const PROSE_PARTS: usize = 3;
const FURTHER_CANDIDATES: usize = 16;
const FURTHER_TEMPERATURE: f64 = 0.8;

/// The candidates that checking tries. A round is decoded only if the one before has failed.
#[derive(Clone, Copy)]
pub enum Round {
    Alternatives,
    Further,
}

impl Round {
    pub const ALL: [Self; 2] = [Self::Alternatives, Self::Further];
}

/// The ways to decode a request, starting with the first suggestion's.
pub fn candidates(request: &Request, settings: &Settings) -> Vec<Variant> {
    let first = Variant::of(settings);
    let with = |blend, strength, focus| Variant {
        strength,
        blend,
        focus,
        ..first.clone()
    };
    let (mild, [.., firm, strongest]) = (Strength::MILD, Strength::LADDER);
    let mut variants = vec![first.clone()];
    if let Ok(scene) = Scene::new(request)
        && let Some(intent) = scene.intent()
    {
        // The unguarded blend strays further, which is what alternatives are for.
        let mut more = vec![
            with(first.blend, Strength::PLAIN, Focus::Marked),
            with(Blend::Guarded, strongest, Focus::Marked),
            with(Blend::Linear, mild, Focus::Marked),
            with(Blend::Linear, firm, Focus::Marked),
        ];
        // Any other focus would undo the words that the user has ignored or reversed.
        let weakens = |strength: Strength| strength < Strength::PLAIN;
        if !scene
            .anchors
            .iter()
            .any(|anchor| anchor.strength.is_some_and(weakens))
        {
            if !intent.examples.is_empty() {
                more.push(with(
                    Blend::Linear,
                    mild,
                    Focus::Spans(intent.examples.clone()),
                ));
            }
            let words = intent.words(&scene.text);
            let parts = words.chunks(words.len().div_ceil(PROSE_PARTS).max(1));
            more.extend(parts.map(|part| with(Blend::Linear, firm, Focus::Spans(part.to_vec()))));
        }
        variants.extend(more.into_iter().filter(|variant| *variant != first));
    }
    variants
        .into_iter()
        .chain(first.samples())
        .take(CANDIDATES)
        .collect()
}

/// Samples that stray further than any of `candidates`, so they are worth having only if checked.
pub fn further_candidates(request: &Request, settings: &Settings) -> Vec<Variant> {
    let mut base = Variant::of(settings);
    // Anchoring the prose would double their cost, and plain samples pass as often.
    if Scene::new(request).is_ok_and(|scene| scene.anchors.is_empty()) {
        base.strength = Strength::PLAIN;
    }
    let hotter = |sample| Variant {
        temperature: FURTHER_TEMPERATURE,
        ..sample
    };
    let samples = base.samples().skip(CANDIDATES);
    samples.take(FURTHER_CANDIDATES).map(hotter).collect()
}

/// The distinct completions that parse, best first by the model's own scores.
pub fn rank(request: &Request, mut completions: Vec<Completion>) -> Vec<Completion> {
    let is_cut = |completion: &Completion| completion.finish == Finish::Limit;
    completions.sort_by(|a, b| is_cut(a).cmp(&is_cut(b)).then(b.score.total_cmp(&a.score)));
    let mut seen = HashSet::new();
    completions.retain(|Completion { range, text, .. }| {
        !text.trim().is_empty()
            && seen.insert(text.trim_end().to_owned())
            && syntax::fits(&request.text, request.language, range.clone(), text)
    });
    completions
}

impl Engine {
    /// A round's candidates, in the order to try them.
    pub fn round(
        &mut self,
        round: Round,
        request: &Request,
        settings: &Settings,
        cancel: &Cancel,
    ) -> Result<Vec<Completion>> {
        match round {
            Round::Alternatives => self.alternatives(request, settings, cancel),
            Round::Further => {
                let variants = further_candidates(request, settings);
                Ok(rank(
                    request,
                    self.variants(request, settings, &variants, cancel)?,
                ))
            }
        }
    }

    /// The first suggestion, then the others, best first.
    pub fn alternatives(
        &mut self,
        request: &Request,
        settings: &Settings,
        cancel: &Cancel,
    ) -> Result<Vec<Completion>> {
        let first = self.complete(request, settings, cancel, &mut |_| {})?;
        let others = self.variants(
            request,
            settings,
            &candidates(request, settings)[1..],
            cancel,
        )?;
        let mut all = rank(request, others);
        all.retain(|other| other.text.trim_end() != first.text.trim_end());
        if !first.text.is_empty() {
            all.insert(0, first);
        }
        Ok(all)
    }
}
