//! The things that a benchmark races: lanes in this process, and a `llama-server`.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::{
    anchor::Strength,
    cancel::Cancel,
    decode::{Lane, Lanes, blend::blend, logits},
    llama::{self, Model, Token},
    settings::Settings,
};

#[derive(Clone, Copy)]
pub struct Timing {
    /// Until the first token.
    pub first: Duration,
    /// Each later one, on average.
    pub step: Duration,
}

pub trait Runner {
    /// Evaluates a prompt, from the cache if `warm`, then decodes `steps` more tokens greedily, whatever they are.
    fn run(&mut self, prompt: &[Token], steps: usize, warm: bool) -> Result<Timing>;
}

/// Bare steps with no drafts. With the kernel off and no anchor, this is stock llama.cpp.
pub struct Stepper {
    lanes: Box<dyn Lanes>,
    settings: Settings,
}

impl Stepper {
    /// Where a masked lane leaves out one token, counted from the prompt's end.
    const ANCHOR: usize = 8;

    pub fn open(model: &Arc<Model>, settings: Settings) -> Result<Self> {
        Ok(Self {
            lanes: llama::open_lanes(model, &settings)?,
            settings,
        })
    }
}

impl Runner for Stepper {
    fn run(&mut self, prompt: &[Token], steps: usize, warm: bool) -> Result<Timing> {
        if !warm {
            self.lanes.clear();
        }
        let Settings {
            strength,
            blend: kind,
            ..
        } = self.settings;
        let mut sequences = vec![prompt.to_vec()];
        if strength != Strength::PLAIN {
            sequences.push(prompt.to_vec());
            sequences[1].remove(prompt.len() - Self::ANCHOR);
        }
        let (start, mut first, mut blended) = (Instant::now(), None, Vec::new());
        for _ in 0..=steps {
            let lanes: Vec<Lane> = sequences
                .iter()
                .map(|tokens| Lane { tokens, outputs: 1 })
                .collect();
            let rows = self.lanes.eval(&lanes, &Cancel::default())?;
            let masked: Vec<_> = rows[1..].iter().map(|rows| (strength, rows[0])).collect();
            blend(kind, rows[0][0], &masked, &mut blended);
            let best = logits::at_least(&blended, logits::max(&blended)).next();
            let token = best.context("the model's logits are not numbers")? as Token;
            sequences
                .iter_mut()
                .for_each(|sequence| sequence.push(token));
            first.get_or_insert_with(|| start.elapsed());
        }
        let first = first.unwrap_or_default();
        Ok(Timing {
            first,
            step: (start.elapsed() - first) / steps.max(1) as u32,
        })
    }
}

/// A running `llama-server` with the same model, timed by its own clock.
pub struct Server(pub url::Url);

impl Runner for Server {
    fn run(&mut self, prompt: &[Token], steps: usize, warm: bool) -> Result<Timing> {
        let url = self.0.join("completion")?;
        let request = json!({
            "prompt": prompt, "n_predict": steps + 1, "cache_prompt": warm,
            "temperature": 0, "samplers": ["top_k"], "top_k": 1, "ignore_eos": true,
        });
        let mut response = ureq::post(url.as_str())
            .send_json(request)
            .with_context(|| format!("no answer from {url}"))?;
        let timings = response.body_mut().read_json::<Value>()?["timings"].take();
        let time = |key: &str| {
            let seconds = timings[key]
                .as_f64()
                .map(|ms| Duration::try_from_secs_f64(ms / 1000.0));
            seconds
                .and_then(Result::ok)
                .with_context(|| format!("{url} did not report {key}"))
        };
        Ok(Timing {
            first: time("prompt_ms")?,
            step: time("predicted_ms")? / steps.max(1) as u32,
        })
    }
}
