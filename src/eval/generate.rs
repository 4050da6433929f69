//! Asks the engine for everything that a run compares, and records what a user would be given.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::results::{Explained, Generation, Group, PLAIN, Pick, Record, Timing, Word};
use crate::{
    anchor::Strength,
    cancel::Cancel,
    check,
    complete::{self, Completion, Engine, Finish, Focus, Request, Variant},
    settings::{Blend, Settings},
    text::overlaps,
};

/// How many of the words that explain offers are anchored.
pub const OFFERED: usize = 2;
pub const TOGETHER: &str = "candidates together";
pub const ONE_BY_ONE: &str = "candidates one by one";

/// What to decode for each task, beside plain decoding.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    /// Empty takes the task's own strength, or else the setting.
    pub strengths: Vec<Strength>,
    pub blends: Vec<Blend>,
    pub candidates: bool,
    pub control: bool,
    pub one_by_one: bool,
    pub explain: bool,
}

pub struct Generator {
    pub engine: Engine,
    pub settings: Settings,
    pub plan: Plan,
}

/// A blend's name, as the settings spell it.
pub fn blend_name(blend: Blend) -> String {
    serde_json::json!(blend)
        .as_str()
        .unwrap_or_default()
        .to_owned()
}

pub fn sweep_row(blend: Blend, strength: Strength) -> String {
    format!("{} {strength}", blend_name(blend))
}

impl Generator {
    /// `strength` is the task's own. The record is not scored yet.
    pub fn generate(&mut self, request: &Request, strength: Option<Strength>) -> Result<Record> {
        let mut record = Record {
            language: request.language.id().into(),
            ..Record::default()
        };
        let strength = strength.unwrap_or(self.settings.strength);
        let settings = Settings {
            strength,
            ..self.settings.clone()
        };
        let rows = self.rows(&settings);
        let candidates = complete::candidates(request, &settings);

        // One call, so that the candidates share lanes with the settings.
        let mut variants: Vec<_> = rows.iter().map(|(_, variant)| variant.clone()).collect();
        if self.plan.candidates {
            variants.extend_from_slice(&candidates);
        }
        let all = self.decode(request, &variants, "all rows together", &mut record)?;
        for ((row, variant), completion) in rows.iter().zip(&all) {
            let index = self.store(request, Group::Settings, variant, completion, &mut record);
            pick(&mut record, row, index);
        }
        if self.plan.candidates {
            self.choose(
                request,
                Group::Candidates,
                &candidates,
                &all[rows.len()..],
                &mut record,
            )?;
        }
        if self.plan.control {
            let plain = &rows[0].1;
            let samples = plain.samples().take(candidates.len() - 1);
            let variants: Vec<_> = [plain.clone()].into_iter().chain(samples).collect();
            let drawn = self.decode(request, &variants[1..], "control", &mut record)?;
            let completions = [&all[..1], &drawn].concat();
            self.choose(
                request,
                Group::Control,
                &variants,
                &completions,
                &mut record,
            )?;
        }
        if self.plan.one_by_one && self.plan.candidates {
            self.time(request, &candidates, TOGETHER, &mut record)?;
            for candidate in candidates {
                self.time(request, &[candidate], ONE_BY_ONE, &mut record)?;
            }
        } else if self.plan.one_by_one {
            for (row, variant) in rows {
                self.time(request, &[variant], &format!("{row} alone"), &mut record)?;
            }
        }
        if self.plan.explain {
            self.explain(request, &mut record)?;
        }
        Ok(record)
    }

    /// Plain decoding first, then each blend at each strength.
    fn rows(&self, settings: &Settings) -> Vec<(String, Variant)> {
        let usual = Variant::of(settings);
        let plain = Variant {
            strength: Strength::PLAIN,
            ..usual.clone()
        };
        let mut rows = vec![(PLAIN.to_owned(), plain)];
        for &blend in &self.plan.blends {
            let usual = Variant {
                blend,
                ..usual.clone()
            };
            for &strength in &self.plan.strengths {
                rows.push((
                    sweep_row(blend, strength),
                    Variant {
                        strength,
                        ..usual.clone()
                    },
                ));
            }
            if self.plan.strengths.is_empty() {
                rows.push((format!("anchored, {}", blend_name(blend)), usual));
            }
        }
        rows
    }

    /// Decodes the variants together, and adds the time taken to the timing `name`.
    fn decode(
        &mut self,
        request: &Request,
        variants: &[Variant],
        name: &str,
        record: &mut Record,
    ) -> Result<Vec<Completion>> {
        let all = self
            .engine
            .variants(request, &self.settings, variants, &Cancel::default())?;
        if let Some(Completion { stats, .. }) = all.first() {
            let timing: &mut Timing = record.timings.entry(name.to_owned()).or_default();
            timing.prefill_ms += stats.prefill_ms;
            timing.decode_ms += stats.decode_ms;
        }
        Ok(all)
    }

    /// Starts cold, since an earlier answer would serve as a perfect draft.
    fn time(
        &mut self,
        request: &Request,
        variants: &[Variant],
        name: &str,
        record: &mut Record,
    ) -> Result<()> {
        self.engine.clear();
        self.decode(request, variants, name, record).map(drop)
    }

    fn store(
        &self,
        request: &Request,
        group: Group,
        variant: &Variant,
        completion: &Completion,
        record: &mut Record,
    ) -> usize {
        let focus = match &variant.focus {
            Focus::Marked => "marked".to_owned(),
            Focus::Prose => "prose".to_owned(),
            Focus::Spans(spans) => {
                let spans: Vec<_> = spans
                    .iter()
                    .map(|span| &request.text[span.clone()])
                    .collect();
                format!("[{}]", spans.join(" "))
            }
        };
        record.generations.push(Generation {
            group,
            strength: variant.strength,
            blend: variant.blend,
            focus,
            temperature: variant.temperature,
            seed: variant.seed,
            text: completion.text.clone(),
            tokens: self.engine.vocab().tokenize(&completion.text).len(),
            cut: completion.finish == Finish::Limit,
            score: Some(completion.score).filter(|score| score.is_finite()),
            rank: None,
            passes_examples: None,
            passed: false,
        });
        record.generations.len() - 1
    }

    /// Stores a group of candidates, and picks from it as the editor's three actions would.
    fn choose(
        &mut self,
        request: &Request,
        group: Group,
        variants: &[Variant],
        completions: &[Completion],
        record: &mut Record,
    ) -> Result<()> {
        let first = self.store_checked(request, group, variants, completions, record)?;
        let stored = &record.generations[first..];
        let (top, mut checked) = choices(stored);
        let (top, has_examples) = (first + top, stored[0].passes_examples.is_some());
        checked = checked.map(|index| first + index);
        if group == Group::Control {
            pick(record, "control, top-ranked", top);
            pick(record, "control, checked", checked.unwrap_or(top));
            return Ok(());
        }
        pick(record, "first suggestion", first);
        pick(record, "top-ranked", top);
        pick(record, "checked, first round", checked.unwrap_or(top));
        if checked.is_none() && has_examples {
            let variants = complete::further_candidates(request, &self.settings);
            let drawn = self.decode(request, &variants, "further candidates", record)?;
            let first = self.store_checked(request, Group::Further, &variants, &drawn, record)?;
            let stored = &record.generations[first..];
            checked = ranked(stored)
                .find(|&index| stored[index].passes_examples == Some(true))
                .map(|index| first + index);
        }
        pick(record, "checked", checked.unwrap_or(top));
        Ok(())
    }

    /// Stores candidates with their ranks and how they fare on the examples. Returns the first's index.
    fn store_checked(
        &self,
        request: &Request,
        group: Group,
        variants: &[Variant],
        completions: &[Completion],
        record: &mut Record,
    ) -> Result<usize> {
        let same = |a: &Completion, b: &Completion| a.text.trim_end() == b.text.trim_end();
        let ranked = complete::rank(request, completions.to_vec());
        // What does not parse is not ranked, and could not pass the examples either.
        let passes = check::each(request, &ranked, &self.settings, &Cancel::default())?;
        let first = record.generations.len();
        for (variant, completion) in variants.iter().zip(completions) {
            let index = self.store(request, group, variant, completion, record);
            let rank = ranked.iter().position(|other| same(other, completion));
            let generation = &mut record.generations[index];
            generation.rank = rank;
            generation.passes_examples = passes.as_ref().map(|p| rank.is_some_and(|rank| p[rank]));
        }
        Ok(first)
    }

    /// Takes the marks away, and sees whether explain would have led the user to them.
    fn explain(&mut self, marked: &Request, record: &mut Record) -> Result<()> {
        let request = Request {
            anchors: Vec::new(),
            ..marked.clone()
        };
        let explanation = self
            .engine
            .explain(&request, &self.settings, &Cancel::default());
        // Explain refuses when the model writes nothing. That is a miss, not the end of the run.
        let error = explanation.as_ref().err().map(|error| format!("{error:#}"));
        let mut scores = explanation.map_or(Vec::new(), |explanation| explanation.words);
        scores.sort_by(|a, b| {
            b.ignored
                .cmp(&a.ignored)
                .then(b.influence.total_cmp(&a.influence))
        });
        let words = scores.iter().map(|score| Word {
            text: request.text[score.range.clone()].to_owned(),
            influence: score.influence,
            ignored: score.ignored,
            deciding: marked
                .anchors
                .iter()
                .any(|anchor| overlaps(&anchor.range, &score.range)),
        });
        record.explanation = Some(Explained {
            words: words.collect(),
            error,
        });

        let mut offered: Vec<_> = scores.into_iter().take(OFFERED).map(|s| s.range).collect();
        offered.sort_by_key(|range| range.start);
        let variants = [Focus::Prose, Focus::Spans(offered)].map(|focus| Variant {
            focus,
            ..Variant::of(&self.settings)
        });
        let completions = self.decode(&request, &variants, "unmarked rows together", record)?;
        let rows = ["unmarked, whole prose", "unmarked, explain's two words"];
        for ((row, variant), completion) in rows.iter().zip(&variants).zip(&completions) {
            let index = self.store(&request, Group::Explain, variant, completion, record);
            pick(record, row, index);
        }
        Ok(())
    }
}

fn pick(record: &mut Record, row: &str, generation: usize) {
    record.picks.push(Pick {
        row: row.to_owned(),
        generation,
    });
}

/// The indices of the candidates that have a rank, best first.
fn ranked(group: &[Generation]) -> impl Iterator<Item = usize> {
    let mut ranked: Vec<_> = (0..group.len())
        .filter(|&i| group[i].rank.is_some())
        .collect();
    ranked.sort_by_key(|&i| group[i].rank);
    ranked.into_iter()
}

/// The top-ranked candidate, and the one that checking inserts. Like the check action, that tries
/// the first suggestion and then the rest by rank.
fn choices(group: &[Generation]) -> (usize, Option<usize>) {
    let mut tried = [0].into_iter().chain(ranked(group));
    let checked = tried.find(|&i| group[i].passes_examples == Some(true));
    (ranked(group).next().unwrap_or(0), checked)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn checking_picks_by_the_examples_and_never_by_the_tests() {
        let choose = |candidates: &[(Option<usize>, bool)]| {
            let generation = |&(rank, passes): &(_, bool)| Generation {
                rank,
                passes_examples: Some(passes),
                ..Generation::stub(!passes)
            };
            choices(&candidates.iter().map(generation).collect::<Vec<_>>())
        };
        assert_eq!(choose(&[(Some(1), true), (Some(0), true)]), (1, Some(0)));
        assert_eq!(
            choose(&[(Some(0), false), (Some(2), true), (Some(1), true)]),
            (0, Some(2))
        );
        assert_eq!(choose(&[(Some(1), false), (Some(0), false)]), (1, None));
        assert_eq!(choose(&[(None, false), (None, false)]), (0, None));
    }
}
