//! A checkpoint's `config.json`, checked against what llama.cpp can run.

use std::{f32::consts::TAU, path::Path};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::Value as Json;

use super::{CONFIG, CONVERTER, cannot_import, read_json};
use crate::models::{
    gguf::{Metadata, Value},
    layout::{Architecture, Shape},
};

pub struct Config {
    pub architecture: Architecture,
    pub shape: Shape,
    pub bos: Option<u64>,
    pub eos: Option<u64>,
    scaling: Scaling,
}

enum Scaling {
    None,
    Linear(f32),
    /// Llama 3.1's: long wavelengths are stretched, short ones kept, and those between blended.
    Llama3 {
        factor: f32,
        low: f32,
        high: f32,
        context: f32,
    },
}

/// The fields as `transformers` names them.
#[derive(Deserialize)]
struct Fields {
    num_hidden_layers: usize,
    hidden_size: usize,
    intermediate_size: usize,
    num_attention_heads: usize,
    num_key_value_heads: Option<usize>,
    head_dim: Option<usize>,
    vocab_size: usize,
    max_position_embeddings: Option<usize>,
    rms_norm_eps: Option<f32>,
    tie_word_embeddings: Option<bool>,
    rope_theta: Option<f32>,
    rope_scaling: Option<Rope>,
    /// Where `transformers` 5 puts the two fields above.
    rope_parameters: Option<Rope>,
}

#[derive(Default, Deserialize)]
struct Rope {
    rope_type: Option<String>,
    r#type: Option<String>,
    rope_theta: Option<f32>,
    factor: Option<f32>,
    low_freq_factor: Option<f32>,
    high_freq_factor: Option<f32>,
    original_max_position_embeddings: Option<f32>,
}

impl Config {
    pub fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(CONFIG);
        Self::parse(&read_json(&path)?).with_context(|| cannot_import(&path))
    }

    fn parse(json: &Json) -> Result<Self> {
        let architecture = match json.get("model_type").and_then(Json::as_str) {
            Some("llama") => Architecture::Llama,
            Some("qwen2") => Architecture::Qwen2,
            other => bail!(
                "only Llama and Qwen2 models are imported, and this one is {:?}; {CONVERTER}",
                other.unwrap_or("unnamed")
            ),
        };
        for (key, usual) in [
            ("hidden_act", Json::from("silu")),
            ("partial_rotary_factor", Json::from(1.0)),
            ("quantization_config", Json::Null),
            ("rope_interleaved", Json::from(false)),
            ("use_sliding_window", Json::from(false)),
        ] {
            ensure!(
                json[key].is_null() || json[key] == usual,
                "its `{key}` is not supported; {CONVERTER}"
            );
        }

        let fields = Fields::deserialize(json)?;
        let size = |name: &str, value: usize, most: usize| {
            ensure!(
                (1..=most).contains(&value),
                "`{name}` must be from 1 to {most}"
            );
            Ok(value)
        };
        let width = size("hidden_size", fields.hidden_size, 1 << 16)?;
        let heads = size("num_attention_heads", fields.num_attention_heads, 1024)?;
        let rope = fields
            .rope_scaling
            .or(fields.rope_parameters)
            .unwrap_or_default();
        let shape = Shape {
            layers: size("num_hidden_layers", fields.num_hidden_layers, 512)?,
            width,
            feed_forward: size("intermediate_size", fields.intermediate_size, 1 << 18)?,
            heads,
            kv_heads: size(
                "num_key_value_heads",
                fields.num_key_value_heads.unwrap_or(heads),
                heads,
            )?,
            head_size: size("head_dim", fields.head_dim.unwrap_or(width / heads), 512)?,
            vocabulary: size("vocab_size", fields.vocab_size, 1 << 20)?,
            context: size(
                "max_position_embeddings",
                fields.max_position_embeddings.unwrap_or(2048),
                1 << 30,
            )?,
            rope_base: positive(
                "rope_theta",
                rope.rope_theta.or(fields.rope_theta).or(Some(10_000.0)),
            )?,
            norm_epsilon: positive("rms_norm_eps", fields.rms_norm_eps.or(Some(1e-6)))?,
            tied: fields.tie_word_embeddings.unwrap_or(false),
        };
        ensure!(
            heads.is_multiple_of(shape.kv_heads),
            "`num_key_value_heads` must divide `num_attention_heads`"
        );
        ensure!(shape.head_size.is_multiple_of(2), "`head_dim` must be even");
        ensure!(
            architecture == Architecture::Llama || heads * shape.head_size == width,
            "a Qwen2 model's heads must add up to `hidden_size`"
        );

        // Several ids may end the text. llama.cpp takes one, and knows the others by their spelling.
        let id = |key: &str| json[key].as_u64().or(json[key][0].as_u64());
        let scaling = rope.scaling(architecture)?;
        Ok(Self {
            architecture,
            shape,
            bos: id("bos_token_id"),
            eos: id("eos_token_id"),
            scaling,
        })
    }

    pub fn rope_metadata(&self) -> Metadata {
        let Scaling::Linear(factor) = self.scaling else {
            return Vec::new();
        };
        vec![
            self.architecture
                .entry("rope.scaling.type", Value::Text("linear".to_owned())),
            self.architecture
                .entry("rope.scaling.factor", Value::F32(factor)),
        ]
    }

    /// What each rotation's frequency is divided by; empty if they are all alike.
    pub fn rope_factors(&self) -> Vec<f32> {
        let Scaling::Llama3 {
            factor,
            low,
            high,
            context,
        } = self.scaling
        else {
            return Vec::new();
        };
        let pairs = self.shape.head_size / 2;
        (0..pairs)
            .map(|pair| {
                let wavelength = TAU * self.shape.rope_base.powf(pair as f32 / pairs as f32);
                let kept = ((context / wavelength - low) / (high - low)).clamp(0.0, 1.0);
                1.0 / (kept + (1.0 - kept) / factor)
            })
            .collect()
    }
}

impl Rope {
    fn scaling(&self, architecture: Architecture) -> Result<Scaling> {
        Ok(match self.rope_type.as_deref().or(self.r#type.as_deref()) {
            // Dynamic scaling starts only beyond the trained context.
            None | Some("default" | "dynamic") => Scaling::None,
            Some("linear") => Scaling::Linear(positive("factor", self.factor)?),
            Some("llama3") if architecture == Architecture::Llama => {
                let low = positive("low_freq_factor", self.low_freq_factor)?;
                let high = positive("high_freq_factor", self.high_freq_factor)?;
                ensure!(
                    low < high,
                    "`low_freq_factor` must be below `high_freq_factor`"
                );
                let context = positive(
                    "original_max_position_embeddings",
                    self.original_max_position_embeddings,
                )?;
                Scaling::Llama3 {
                    factor: positive("factor", self.factor)?,
                    low,
                    high,
                    context,
                }
            }
            Some(other) => bail!("its RoPE scaling, {other:?}, is not supported; {CONVERTER}"),
        })
    }
}

fn positive(name: &str, value: Option<f32>) -> Result<f32> {
    value
        .filter(|value| value.is_normal() && *value > 0.0)
        .with_context(|| format!("`{name}` must be a positive number"))
}
