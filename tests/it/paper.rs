//! Our blend against that of the paper's own Python package, on the same weights and token ids.

use std::path::Path;

use anchor_ls::{
    anchor::Strength,
    cancel::Cancel,
    decode::{Lane, blend::blend},
    llama::{self, Model, Token},
    settings::{Blend, Settings},
};
use serde::Deserialize;

use crate::support;

/// On logits of about 25. llama.cpp's cache has half precision, and a strength multiplies the error.
const TOLERANCE: f32 = 0.1;

#[derive(Deserialize)]
struct Fixture {
    prompts: Vec<Prompt>,
}

#[derive(Deserialize)]
struct Prompt {
    text: String,
    full: Vec<Token>,
    masked: Vec<Token>,
    runs: Vec<Run>,
}

#[derive(Deserialize)]
struct Run {
    strength: Strength,
    /// At each step of greedy decoding, the best tokens and their blended logits, best first.
    steps: Vec<Vec<(Token, f32)>>,
}

#[test]
fn blended_logits_agree_with_the_papers_package() {
    let fixture: Fixture =
        serde_json::from_str(include_str!("../fixtures/paper/logits.json")).unwrap();
    let path = support::stdout(support::command().args([
        "model",
        "pull",
        "smollm2-135m",
        "--unquantized",
    ]));
    let settings = Settings {
        threads: 1,
        gpu: false,
        ..Settings::default()
    };
    let model = Model::load(Path::new(path.trim_end()), &settings, &mut |_| {}).unwrap();
    let mut lanes = llama::open_lanes(&model, &settings).unwrap();

    let (mut blended, mut worst, mut count) = (Vec::new(), 0.0_f32, 0);
    for Prompt {
        text,
        full,
        masked,
        runs,
    } in fixture.prompts
    {
        assert_eq!(model.vocab().tokenize(&text), full);
        for Run { strength, steps } in runs {
            let mut sequences = [full.clone(), masked.clone()];
            for best in steps {
                let request = sequences
                    .each_ref()
                    .map(|tokens| Lane { tokens, outputs: 1 });
                let logits = lanes.eval(&request, &Cancel::default()).unwrap();
                blend(
                    Blend::Linear,
                    logits[0][0],
                    &[(strength, logits[1][0])],
                    &mut blended,
                );
                for &(token, theirs) in &best {
                    let ours = blended[token as usize];
                    assert!(
                        (ours - theirs).abs() < TOLERANCE,
                        "{text:?} at {strength}: {ours}, not {theirs}"
                    );
                    (worst, count) = (worst.max((ours - theirs).abs()), count + 1);
                }
                let (chosen, top) = best[0];
                assert!(blended.iter().all(|&logit| logit < top + TOLERANCE));
                sequences.iter_mut().for_each(|tokens| tokens.push(chosen));
            }
        }
    }
    println!("{count} logits differ by at most {worst}");
    assert!(count > 0);
}
