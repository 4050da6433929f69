//! A Llama or Qwen2 model as llama.cpp expects to find it in a GGUF: keys, tensors and vocabulary.

use llama_cpp_sys_2 as sys;

use super::gguf::{Metadata, Precision, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Architecture {
    Llama,
    Qwen2,
}

impl Architecture {
    fn name(self) -> &'static str {
        match self {
            Self::Llama => "llama",
            Self::Qwen2 => "qwen2",
        }
    }

    /// One of this architecture's own keys.
    pub fn entry(self, key: &str, value: Value) -> (String, Value) {
        (format!("{}.{key}", self.name()), value)
    }
}

#[derive(Clone, Debug)]
pub struct Shape {
    pub layers: usize,
    pub width: usize,
    pub feed_forward: usize,
    pub heads: usize,
    pub kv_heads: usize,
    pub head_size: usize,
    pub vocabulary: usize,
    pub context: usize,
    pub rope_base: f32,
    pub norm_epsilon: f32,
    /// Whether the output layer is the embedding.
    pub tied: bool,
}

/// A tensor that a model has, or may have.
pub struct Slot {
    pub name: String,
    /// Its name in a `transformers` checkpoint.
    pub source: String,
    pub shape: Vec<usize>,
    pub optional: bool,
    /// Whether each head's rows must be reordered for llama.cpp's RoPE.
    pub interleaved: bool,
}

impl Shape {
    pub(super) fn metadata(&self, architecture: Architecture, precision: Precision) -> Metadata {
        let file_type = match precision {
            Precision::Q8_0 => sys::LLAMA_FTYPE_MOSTLY_Q8_0,
            Precision::F32 => sys::LLAMA_FTYPE_ALL_F32,
        };
        // C enums are signed on Windows, and unsigned elsewhere.
        let file_type = u32::from_le_bytes(file_type.to_le_bytes());
        let mut metadata = vec![
            (
                "general.architecture".to_owned(),
                Value::Text(architecture.name().to_owned()),
            ),
            ("general.file_type".to_owned(), Value::U32(file_type)),
            architecture.entry("rope.freq_base", Value::F32(self.rope_base)),
            architecture.entry(
                "attention.layer_norm_rms_epsilon",
                Value::F32(self.norm_epsilon),
            ),
        ];
        let sizes = [
            ("block_count", self.layers),
            ("context_length", self.context),
            ("embedding_length", self.width),
            ("feed_forward_length", self.feed_forward),
            ("attention.head_count", self.heads),
            ("attention.head_count_kv", self.kv_heads),
            ("attention.key_length", self.head_size),
            ("attention.value_length", self.head_size),
            ("rope.dimension_count", self.head_size),
        ];
        metadata.extend(sizes.map(|(key, size)| architecture.entry(key, Value::U32(size as u32))));
        metadata
    }

    pub(super) fn slots(&self, architecture: Architecture) -> Vec<Slot> {
        let is_llama = architecture == Architecture::Llama;
        let slot = |name: &str, source: &str, kind: &str, shape: &[usize]| Slot {
            name: format!("{name}.{kind}"),
            source: format!("{source}.{kind}"),
            shape: shape.to_vec(),
            optional: is_llama && kind == "bias",
            interleaved: is_llama && (name.ends_with("attn_q") || name.ends_with("attn_k")),
        };
        let Self {
            width,
            feed_forward,
            ..
        } = *self;
        let (queries, keys) = (self.heads * self.head_size, self.kv_heads * self.head_size);

        let mut slots = vec![slot(
            "token_embd",
            "model.embed_tokens",
            "weight",
            &[self.vocabulary, width],
        )];
        for layer in 0..self.layers {
            for (name, source, shape) in [
                ("attn_norm", "input_layernorm", &[width][..]),
                ("attn_q", "self_attn.q_proj", &[queries, width]),
                ("attn_k", "self_attn.k_proj", &[keys, width]),
                ("attn_v", "self_attn.v_proj", &[keys, width]),
                ("attn_output", "self_attn.o_proj", &[width, queries]),
                ("ffn_norm", "post_attention_layernorm", &[width]),
                ("ffn_gate", "mlp.gate_proj", &[feed_forward, width]),
                ("ffn_up", "mlp.up_proj", &[feed_forward, width]),
                ("ffn_down", "mlp.down_proj", &[width, feed_forward]),
            ] {
                let has_bias =
                    matches!(name, "attn_q" | "attn_k" | "attn_v") || is_llama && shape.len() == 2;
                let (name, source) = (
                    format!("blk.{layer}.{name}"),
                    format!("model.layers.{layer}.{source}"),
                );
                slots.push(slot(&name, &source, "weight", shape));
                slots.extend(has_bias.then(|| slot(&name, &source, "bias", &shape[..1])));
            }
        }
        slots.push(slot("output_norm", "model.norm", "weight", &[width]));
        slots.extend(
            (!self.tied).then(|| slot("output", "lm_head", "weight", &[self.vocabulary, width])),
        );
        slots
    }
}

/// llama.cpp's token types, with their numbers in a GGUF.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    Normal = 1,
    Unknown = 2,
    Control = 3,
    UserDefined = 4,
    Unused = 5,
    Byte = 6,
}

pub enum Tokenizer {
    /// Byte-level BPE: llama.cpp's name for the pre-tokenizer, and merges as `left right`.
    Bpe {
        pre: &'static str,
        merges: Vec<String>,
    },
    /// SentencePiece: a score for each token, and whether text gains a leading space.
    Spm {
        scores: Vec<f32>,
        space_prefix: bool,
    },
}

pub struct Vocabulary {
    pub tokens: Vec<(String, TokenKind)>,
    pub tokenizer: Tokenizer,
    pub bos: usize,
    pub eos: usize,
    pub add_bos: bool,
}

impl Vocabulary {
    /// What stands for an id that has an embedding and no text.
    pub fn unused(id: usize) -> (String, TokenKind) {
        (format!("[PAD{id}]"), TokenKind::Unused)
    }

    /// SentencePiece's spelling of a raw byte.
    pub fn byte(byte: u8) -> String {
        format!("<0x{byte:02X}>")
    }

    pub fn metadata(&self) -> Metadata {
        let text = |text: &str| Value::Text(text.to_owned());
        let mut entries = vec![
            (
                "tokens",
                Value::List(self.tokens.iter().map(|(token, _)| text(token)).collect()),
            ),
            (
                "token_type",
                Value::List(
                    self.tokens
                        .iter()
                        .map(|(_, kind)| Value::I32(*kind as i32))
                        .collect(),
                ),
            ),
            ("bos_token_id", Value::U32(self.bos as u32)),
            ("eos_token_id", Value::U32(self.eos as u32)),
            ("add_bos_token", Value::Bool(self.add_bos)),
        ];
        entries.extend(match &self.tokenizer {
            Tokenizer::Bpe { pre, merges } => [
                ("model", text("gpt2")),
                ("pre", text(pre)),
                (
                    "merges",
                    Value::List(merges.iter().map(|merge| text(merge)).collect()),
                ),
            ],
            Tokenizer::Spm {
                scores,
                space_prefix,
            } => [
                ("model", text("llama")),
                ("add_space_prefix", Value::Bool(*space_prefix)),
                (
                    "scores",
                    Value::List(scores.iter().copied().map(Value::F32).collect()),
                ),
            ],
        });
        entries
            .into_iter()
            .map(|(key, value)| (format!("tokenizer.ggml.{key}"), value))
            .collect()
    }
}
