//! Sums a run up.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::{
    Header, Record,
    generate::{OFFERED, ONE_BY_ONE, TOGETHER, sweep_row},
    results::{PLAIN, Timing},
    stats::{Comparison, median},
    task::hash,
};
use crate::{anchor::Strength, settings::Blend};

/// The upper ends of the bands of output length, in tokens.
const LENGTHS: [usize; 4] = [16, 32, 64, 128];

#[derive(Debug, Serialize)]
pub struct Report {
    pub header: Header,
    /// Plain decoding first.
    pub rows: Vec<Comparison>,
    /// Tasks are grouped by the length of their plain output, so that a band's rows stay paired.
    pub by_length: Vec<Band>,
    pub by_language: Vec<Band>,
    /// The median task's, by what was decoded.
    pub latency: BTreeMap<String, Timing>,
    /// The candidates' total decoding time together, over that one by one.
    pub together_ratio: Option<f64>,
    pub recommendation: Option<Recommendation>,
    pub explain: Option<ExplainHits>,
}

#[derive(Debug, Serialize)]
pub struct Band {
    pub name: String,
    pub rows: Vec<Comparison>,
}

#[derive(Debug, Serialize)]
pub struct Recommendation {
    pub blend: Blend,
    pub strength: Strength,
    /// On the half of the tasks that chose it, and on the other half.
    pub tuned: Comparison,
    pub validated: Comparison,
}

#[derive(Debug, Serialize)]
pub struct ExplainHits {
    pub tasks: usize,
    /// Tasks with a deciding word among those offered.
    pub hits: usize,
    /// The hits that as many random words would get.
    pub chance: f64,
    /// Tasks that explain gave an error for.
    pub refused: usize,
}

impl Report {
    pub fn new(header: &Header, records: &[Record]) -> Self {
        let picks = records.first().map_or(&[][..], |record| &record.picks);
        let compare = |belongs: &dyn Fn(&Record) -> bool| -> Vec<_> {
            let members = || records.iter().filter(|record| belongs(record));
            picks
                .iter()
                .map(|pick| Comparison::of(&pick.row, members()))
                .collect()
        };
        let band_of = |record: &Record| {
            let tokens = record.picked(PLAIN).map_or(0, |plain| plain.tokens);
            LENGTHS.partition_point(|&end| end < tokens)
        };
        let bands: BTreeSet<_> = records.iter().map(band_of).collect();
        let by_length = bands.into_iter().map(|band| Band {
            name: match LENGTHS.get(band) {
                Some(end) => format!("to {end}"),
                None => format!("over {}", LENGTHS[band - 1]),
            },
            rows: compare(&|record| band_of(record) == band),
        });
        let languages: BTreeSet<_> = records.iter().map(|record| &record.language).collect();
        let by_language = languages.into_iter().map(|name| Band {
            name: name.clone(),
            rows: compare(&|record| record.language == *name),
        });

        let times = |name: &str, part: fn(&Timing) -> f64| -> Vec<f64> {
            records
                .iter()
                .filter_map(|record| record.timings.get(name))
                .map(part)
                .collect()
        };
        let names: BTreeSet<_> = records.iter().flat_map(|it| it.timings.keys()).collect();
        let latency = names.into_iter().map(|name| {
            let prefill_ms = median(times(name, |timing| timing.prefill_ms));
            let decode_ms = median(times(name, |timing| timing.decode_ms));
            (
                name.clone(),
                Timing {
                    prefill_ms,
                    decode_ms,
                },
            )
        });
        let [together, apart] = [TOGETHER, ONE_BY_ONE]
            .map(|name| times(name, |timing| timing.decode_ms).iter().sum::<f64>());
        Self {
            header: header.clone(),
            rows: compare(&|_| true),
            by_length: by_length.collect(),
            by_language: by_language.collect(),
            latency: latency.collect(),
            together_ratio: (apart > 0.0).then(|| together / apart),
            recommendation: recommend(header, records),
            explain: explain_hits(records),
        }
    }
}

/// Picks the best setting on one half of the tasks and measures it on the other.
fn recommend(header: &Header, records: &[Record]) -> Option<Recommendation> {
    let mut shuffled: Vec<_> = records.iter().collect();
    shuffled.sort_by_cached_key(|record| hash(&format!("halves {}", record.task_id)));
    let (tuning, validation) = shuffled.split_at(shuffled.len() / 2);
    let plan = &header.plan;
    if plan.strengths.len() < 2 || tuning.is_empty() {
        return None;
    }
    let settings = plan
        .blends
        .iter()
        .flat_map(|&b| plan.strengths.iter().map(move |&s| (b, s)));
    let measure = |(blend, strength)| {
        let on =
            |half: &[&Record]| Comparison::of(&sweep_row(blend, strength), half.iter().copied());
        Recommendation {
            blend,
            strength,
            tuned: on(tuning),
            validated: on(validation),
        }
    };
    // Of equals, the gentlest.
    let force = |setting: &Recommendation| (setting.strength.get() - 1.0).abs();
    settings.map(measure).min_by(|a, b| {
        b.tuned
            .passed
            .cmp(&a.tuned.passed)
            .then(force(a).total_cmp(&force(b)))
    })
}

fn explain_hits(records: &[Record]) -> Option<ExplainHits> {
    let mut total = ExplainHits {
        tasks: 0,
        hits: 0,
        chance: 0.0,
        refused: 0,
    };
    for explanation in records
        .iter()
        .filter_map(|record| record.explanation.as_ref())
    {
        let words = &explanation.words;
        let others = words.iter().filter(|word| !word.deciding).count();
        let miss = |drawn| others.saturating_sub(drawn) as f64 / (words.len() - drawn) as f64;
        total.tasks += 1;
        total.refused += usize::from(explanation.error.is_some());
        total.hits += usize::from(words.iter().take(OFFERED).any(|word| word.deciding));
        total.chance += 1.0 - (0..OFFERED.min(words.len())).map(miss).product::<f64>();
    }
    (total.chance > 0.0 || total.refused > 0).then_some(total)
}

#[cfg(test)]
mod tests {
    use expect_test::expect;

    use super::*;
    use crate::eval::{
        Plan,
        results::{Generation, Pick},
    };

    /// `passes` gives a task's results for plain, linear 1.5 and linear 2.
    fn report(tasks: usize, passes: impl Fn(usize) -> [bool; 3]) -> Report {
        let strengths = [1.5, 2.0].map(|value| value.try_into().unwrap()).into();
        let plan = Plan {
            strengths,
            blends: vec![Blend::Linear],
            ..Plan::default()
        };
        let (model, settings) = ("model".into(), serde_json::Value::Null);
        let header = Header {
            model,
            settings,
            plan,
            cpu_seconds: 1,
            plus: false,
        };
        let record = |id: usize| {
            let rows = [PLAIN, "linear 1.5", "linear 2"].into_iter().enumerate();
            let generation = |passed| Generation {
                tokens: 16 + id % 2,
                ..Generation::stub(passed)
            };
            Record {
                task_id: id.to_string(),
                generations: passes(id).map(generation).into(),
                picks: rows
                    .map(|(generation, row)| Pick {
                        row: row.into(),
                        generation,
                    })
                    .collect(),
                timings: [(
                    "all".into(),
                    Timing {
                        prefill_ms: 5.0,
                        decode_ms: id as f64,
                    },
                )]
                .into(),
                ..Record::default()
            }
        };
        Report::new(&header, &(0..tasks).map(record).collect::<Vec<_>>())
    }

    #[test]
    fn counts_wins_and_losses_against_plain() {
        let report = report(21, |id| [id < 10, id > 0, id % 2 == 0]);
        expect![[r#"
            21 tasks, model

            |            | passed | pass@1 | won | lost |  points (95% interval) |
            | ---------- | ------ | ------ | --- | ---- | ---------------------- |
            | plain      |     10 |  47.6% |     |      |                        |
            | linear 1.5 |     20 |  95.2% |  11 |    1 | +47.6 (+18.4 to +68.5) |
            | linear 2   |     11 |  52.4% |   6 |    5 |  +4.8 (-25.1 to +33.8) |

            | passed, by plain's tokens | to 16 (of 11) | to 32 (of 10) |
            | ------------------------- | ------------- | ------------- |
            | plain                     |             5 |             5 |
            | linear 1.5                |            10 |            10 |
            | linear 2                  |            11 |             0 |

            | median ms | prefill | decode |
            | --------- | ------- | ------ |
            | all       |       5 |     10 |

            Recommended: linear 1.5, the best on 10 tasks (+70.0 points).
            On the other 11: +27.3 (-11.7 to +57.8), not distinguishable from plain.
        "#]]
        .assert_eq(&report.to_string());
    }

    #[test]
    fn the_validation_half_has_no_say_in_the_recommendation() {
        let mut ids: Vec<usize> = (0..20).collect();
        ids.sort_by_key(|id| hash(&format!("halves {id}")));
        // Strength 2 passes one tuning task; 1.5 passes all of the other half.
        let report = report(20, |id| [false, ids[10..].contains(&id), id == ids[0]]);
        let best = report.recommendation.unwrap();
        assert_eq!(
            (
                best.strength.get(),
                best.tuned.passed,
                best.validated.passed
            ),
            (2.0, 1, 0)
        );
    }
}
