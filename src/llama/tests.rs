//! Lanes and vocabularies, on tiny generated models.

use std::sync::Arc;

use super::{Model, Token, open_lanes};
use crate::{
    cancel::{Cancel, Cancelled},
    decode::{Lane, Lanes, NoRoom},
    models::synthetic::{self, Family, Shape},
    settings::{Kernel, LaneMode, Settings},
};

pub fn tiny_with(family: Family, settings: &Settings) -> Arc<Model> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("tiny.gguf");
    synthetic::write(&path, &Shape::TINY, family).unwrap();
    Model::load(&path, settings, &mut |_| {}).unwrap()
}

pub fn tiny(family: Family) -> Arc<Model> {
    tiny_with(family, &Settings::default())
}

fn open(model: &Arc<Model>, lanes: LaneMode, kernel: Kernel) -> Box<dyn Lanes> {
    let settings = Settings {
        lanes,
        kernel,
        threads: 1,
        context_tokens: 256,
        ..Settings::default()
    };
    open_lanes(model, &settings).unwrap()
}

fn last_logits(lanes: &mut dyn Lanes, sequences: &[Vec<Token>]) -> Vec<Vec<f32>> {
    let wanted: Vec<Lane> = sequences
        .iter()
        .map(|tokens| Lane { tokens, outputs: 1 })
        .collect();
    let rows = lanes.eval(&wanted, &Cancel::default()).unwrap();
    rows.iter().map(|rows| rows[0].to_vec()).collect()
}

fn text(random: &mut fastrand::Rng, length: usize) -> Vec<Token> {
    (0..length).map(|_| random.i32(40..200)).collect()
}

#[test]
fn any_history_of_forks_and_rewinds_gives_the_logits_of_a_fresh_context() {
    let model = tiny(Family::Plain);
    let mut shared = open(&model, LaneMode::Shared, Kernel::Auto);
    let mut oracle = open(&model, LaneMode::Separate, Kernel::Off);
    let mut random = fastrand::Rng::with_seed(3);
    let mut history = vec![text(&mut random, 40)];
    for _ in 0..30 {
        let mut variation = |_| {
            let old = &history[random.usize(..history.len())];
            let (kept, added) = (random.usize(..=old.len().min(60)), random.usize(1..12));
            history.push([&old[..kept], &text(&mut random, added)].concat());
            history[history.len() - 1].clone()
        };
        let sequences: Vec<_> = (0..3).map(&mut variation).collect();
        oracle.clear();
        let expected = last_logits(&mut *oracle, &sequences).concat();
        let spread = expected
            .iter()
            .fold(0.0f32, |largest, x| largest.max(x.abs()));
        for (actual, expected) in last_logits(&mut *shared, &sequences)
            .concat()
            .iter()
            .zip(&expected)
        {
            assert!(
                (actual - expected).abs() < 0.05 * spread,
                "{actual} for {expected}"
            );
        }
    }
}

#[test]
fn shared_lanes_compute_a_common_prefix_once_and_keep_other_files() {
    let mut lanes = open(&tiny(Family::Plain), LaneMode::Shared, Kernel::Auto);
    let mut random = fastrand::Rng::with_seed(4);
    let (file, other) = (text(&mut random, 60), text(&mut random, 60));
    let masked = [&file[..40], &file[45..]].concat();
    let mut cost = |sequences: &[Vec<Token>]| {
        let before = lanes.computed();
        last_logits(&mut *lanes, sequences);
        lanes.computed() - before
    };
    assert_eq!(cost(&[file.clone(), masked]), 60 + 15);
    assert_eq!(cost(std::slice::from_ref(&other)), 60);
    for edit in 0..50 {
        cost(&[[&other[..40], &[200 + edit; 20]].concat()]);
    }
    assert_eq!(cost(&[file]), 1);
}

#[test]
fn a_full_cache_evicts_idle_sequences_and_then_says_so() {
    let mut lanes = open(&tiny(Family::Plain), LaneMode::Shared, Kernel::Off);
    let mut random = fastrand::Rng::with_seed(5);
    let sequences: Vec<_> = (0..12).map(|_| text(&mut random, 220)).collect();
    for sequence in &sequences {
        last_logits(&mut *lanes, std::slice::from_ref(sequence));
    }
    let all: Vec<Lane> = sequences
        .iter()
        .map(|tokens| Lane { tokens, outputs: 1 })
        .collect();
    assert!(
        lanes
            .eval(&all, &Cancel::default())
            .unwrap_err()
            .is::<NoRoom>()
    );

    let cancel = Cancel::default();
    cancel.cancel();
    assert!(
        lanes
            .eval(&all[..1], &cancel)
            .unwrap_err()
            .is::<Cancelled>()
    );
    assert!(
        last_logits(&mut *lanes, &sequences[..1])[0]
            .iter()
            .all(|logit| logit.is_finite())
    );
}

#[test]
fn any_text_round_trips_without_a_special_token() {
    for family in Family::ALL {
        let model = tiny(family);
        let vocab = model.vocab();
        let specials = (0..vocab.len() as Token).filter(|&token| vocab.is_special(token));
        let spellings =
            String::from_utf8_lossy(&vocab.bytes(&specials.collect::<Vec<_>>())).replace('▁', "_");
        let long_runs = format!(
            "{}{}{}",
            "x".repeat(30_000),
            " ".repeat(30_000),
            "é".repeat(600)
        );
        for text in [&spellings, &long_runs, "\0\t🧭 größe\n\n  x", " a"] {
            let tokens = vocab.tokenize_within(text);
            assert!(
                vocab.bytes(&tokens) == text.as_bytes(),
                "{family:?}: {:.80}",
                text
            );
            assert!(
                !tokens.iter().any(|&token| vocab.is_special(token)),
                "{family:?}"
            );
        }
    }
}
