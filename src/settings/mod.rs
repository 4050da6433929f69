//! Every setting, declared once. The doc comments are the user's manual.

mod layers;
#[cfg(test)]
mod manual;
mod validate;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::layers::{Resolved, SECTION, Source, config_path, user, with_editor};
use crate::anchor::Strength;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Settings {
    /// A catalog name, a GGUF path, a Hugging Face repository or a safetensors folder. Empty takes the best model installed.
    pub model: String,
    /// The strength of an anchor that has none of its own. 1 is plain decoding.
    pub strength: Strength,
    /// How the lanes' logits are combined.
    pub blend: Blend,
    /// After this many tokens a suggestion finishes its line and stops.
    #[schemars(range(min = 1, max = 4096))]
    pub max_tokens: usize,
    /// The most tokens in a prompt.
    #[schemars(range(min = 256, max = 32768))]
    pub context_tokens: usize,
    /// Sampling temperature, applied after the blend. 0 always takes the best token.
    #[schemars(range(min = 0, max = 5))]
    pub temperature: f64,
    /// When sampling, keep the likeliest tokens up to this total probability.
    #[schemars(range(min = 0, max = 1))]
    pub top_p: f64,
    /// The seed for sampling.
    pub seed: u64,
    /// Where the full and masked prompts are evaluated.
    pub lanes: LaneMode,
    /// The CPU kernel to use.
    pub kernel: Kernel,
    /// Guess several tokens ahead and verify them in one step. It changes speed, not text.
    pub speculate: bool,
    /// CPU threads for the model. 0 takes one per physical core, up to 8.
    #[schemars(range(max = 256))]
    pub threads: usize,
    /// Offload as much of the model as fits, in a build with GPU support.
    pub gpu: bool,
    /// Free the model after this many idle seconds. 0 keeps it loaded.
    pub idle_unload_seconds: u64,
    /// Language ids that get no completions and never enter a prompt.
    pub disabled_languages: Vec<String>,
    /// Globs of paths that get no completions and never enter a prompt.
    pub disabled_paths: Vec<String>,
    /// Write generated code into the buffer as it arrives, at the price of several undo steps.
    pub stream_edits: bool,
    /// By language id, the command that checks a candidate. Read from the user's config file only.
    pub check_commands: BTreeMap<String, Vec<String>>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            model: String::new(),
            strength: Strength::DEFAULT,
            blend: Blend::Guarded,
            max_tokens: 256,
            context_tokens: 2048,
            temperature: 0.0,
            top_p: 1.0,
            seed: 0,
            lanes: LaneMode::Shared,
            kernel: Kernel::Auto,
            speculate: true,
            threads: 0,
            gpu: true,
            idle_unload_seconds: 900,
            disabled_languages: Vec::new(),
            disabled_paths: Vec::new(),
            stream_edits: false,
            check_commands: BTreeMap::new(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum Blend {
    /// The paper's formula with its shift bounded, so that no strength picks an implausible token.
    Guarded,
    /// The paper's formula as it stands: ω · full + (1 − ω) · masked.
    Linear,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum LaneMode {
    /// Sequences of one llama.cpp context, stepped in one batch.
    Shared,
    /// One llama.cpp context each. Slower; recurrent and hybrid models always use it.
    Separate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
pub enum Kernel {
    /// The best that this CPU has.
    Auto,
    /// llama.cpp's own kernels only.
    Off,
    /// AVX2.
    Avx2,
    /// AVX-VNNI.
    AvxVnni,
    /// AVX-512 VNNI.
    Avx512Vnni,
}
