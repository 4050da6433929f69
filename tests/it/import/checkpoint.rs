//! Tiny `transformers` checkpoints, with weights that are the same on every machine.

use std::{collections::BTreeMap, fs, path::Path};

use half::{bf16, f16};
use safetensors::{Dtype, tensor::TensorView};
use serde_json::{Value, json};

pub const VOCABULARY: usize = 384;

/// Merges that span the places where pre-tokenizers disagree.
const MERGES: &str =
    "Ġ Ġ,ĠĠ ĠĠ,Ġ t,o t,Ġt ot,i n,r e,Ġ re,2 2,3 3,33 3,1 2,12 3,Ċ Ċ,Ċ Ġ,: Ċ,( r,. p,Ġ 1,' s";

pub struct Checkpoint {
    pub config: Value,
    pub tokenizer: Value,
    pub tokenizer_config: Value,
    pub dtype: Dtype,
    pub shards: usize,
}

pub type Files = BTreeMap<String, Vec<u8>>;

impl Checkpoint {
    /// A Llama model in BF16, with `changes` to its config.
    pub fn new(changes: Value) -> Self {
        let mut config = json!({
            "model_type": "llama", "hidden_act": "silu", "num_hidden_layers": 2, "hidden_size": 64,
            "intermediate_size": 96, "num_attention_heads": 4, "num_key_value_heads": 2,
            "vocab_size": VOCABULARY, "max_position_embeddings": 4096, "rms_norm_eps": 1e-5,
            "rope_theta": 500.0, "tie_word_embeddings": true, "bos_token_id": 0, "eos_token_id": 1,
        });
        config
            .as_object_mut()
            .unwrap()
            .extend(changes.as_object().unwrap().clone());
        let tokenizer_config = json!({ "eos_token": { "content": "</s>" } });
        Self {
            config,
            tokenizer: smollm_tokenizer(),
            tokenizer_config,
            dtype: Dtype::BF16,
            shards: 1,
        }
    }

    fn shapes(&self) -> Vec<(String, Vec<usize>)> {
        let size = |key: &str| self.config[key].as_u64().map(|size| size as usize);
        let (width, inner) = (
            size("hidden_size").unwrap(),
            size("intermediate_size").unwrap(),
        );
        let heads = size("num_attention_heads").unwrap();
        let head = size("head_dim").unwrap_or(width / heads);
        let keys = size("num_key_value_heads").unwrap() * head;
        let attention_bias = self.config["attention_bias"] == true;
        let qkv_bias = attention_bias || self.config["model_type"] == "qwen2";
        let mlp_bias = self.config["mlp_bias"] == true;

        let mut shapes = vec![
            (
                "model.embed_tokens.weight".to_owned(),
                vec![VOCABULARY, width],
            ),
            ("model.norm.weight".to_owned(), vec![width]),
        ];
        if self.config["tie_word_embeddings"] == false {
            shapes.push(("lm_head.weight".to_owned(), vec![VOCABULARY, width]));
        }
        for layer in 0..size("num_hidden_layers").unwrap() {
            for (name, shape, bias) in [
                ("input_layernorm", vec![width], false),
                ("post_attention_layernorm", vec![width], false),
                ("self_attn.q_proj", vec![heads * head, width], qkv_bias),
                ("self_attn.k_proj", vec![keys, width], qkv_bias),
                ("self_attn.v_proj", vec![keys, width], qkv_bias),
                (
                    "self_attn.o_proj",
                    vec![width, heads * head],
                    attention_bias,
                ),
                ("mlp.gate_proj", vec![inner, width], mlp_bias),
                ("mlp.up_proj", vec![inner, width], mlp_bias),
                ("mlp.down_proj", vec![width, inner], mlp_bias),
            ] {
                shapes.extend(
                    bias.then(|| (format!("model.layers.{layer}.{name}.bias"), vec![shape[0]])),
                );
                shapes.push((format!("model.layers.{layer}.{name}.weight"), shape));
            }
        }
        shapes
    }

    pub fn files(&self) -> Files {
        let mut state = 1_u32;
        let mut tensors = Vec::new();
        for (name, shape) in self.shapes() {
            let centre = if name.contains("norm") { 1.0 } else { 0.0 };
            let mut data = Vec::new();
            for _ in 0..shape.iter().product() {
                state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
                let value = centre + ((state >> 16) as f32 / 65_536.0 - 0.5) / 2.0;
                match self.dtype {
                    Dtype::BF16 => data.extend(bf16::from_f32(value).to_le_bytes()),
                    Dtype::F16 => data.extend(f16::from_f32(value).to_le_bytes()),
                    _ => data.extend(value.to_le_bytes()),
                }
            }
            tensors.push((name, shape, data));
        }

        let mut files = Files::new();
        let mut index = json!({ "metadata": {}, "weight_map": {} });
        for shard in 0..self.shards {
            let file = match self.shards {
                1 => "model.safetensors".to_owned(),
                count => format!("model-{:05}-of-{count:05}.safetensors", shard + 1),
            };
            let views =
                tensors
                    .iter()
                    .skip(shard)
                    .step_by(self.shards)
                    .map(|(name, shape, data)| {
                        index["weight_map"][name] = json!(file);
                        (
                            name,
                            TensorView::new(self.dtype, shape.clone(), data).unwrap(),
                        )
                    });
            let notes = [("format".to_owned(), "pt".to_owned())].into();
            let bytes = safetensors::serialize(views, Some(notes)).unwrap();
            files.insert(file, bytes);
        }
        let descriptions = [
            ("config.json", &self.config),
            ("tokenizer.json", &self.tokenizer),
            ("tokenizer_config.json", &self.tokenizer_config),
        ];
        let index = (self.shards > 1).then_some(("model.safetensors.index.json", &index));
        for (name, json) in descriptions.into_iter().chain(index) {
            files.insert(name.to_owned(), json.to_string().into_bytes());
        }
        files
    }
}

pub fn write(files: &Files, folder: &Path) {
    fs::create_dir_all(folder).unwrap();
    for (name, bytes) in files {
        fs::write(folder.join(name), bytes).unwrap();
    }
}

/// A tokenizer with `<s>`, `</s>`, the letters, what the merges make, and an unflagged marker.
fn tokenizer(letters: impl Iterator<Item = String>, merges: &str, pre_tokenizer: Value) -> Value {
    let merges: Vec<_> = merges.split(',').collect();
    let tokens = ["<s>", "</s>"]
        .map(str::to_owned)
        .into_iter()
        .chain(letters);
    let tokens = tokens.chain(merges.iter().map(|merge| merge.replace(' ', "")));
    let vocab: serde_json::Map<_, _> = tokens
        .zip(0..)
        .map(|(text, id)| (text, json!(id)))
        .collect();
    let added = [
        (0, "<s>", true),
        (1, "</s>", true),
        (vocab.len(), "<|fim_pad|>", false),
    ]
    .map(|(id, text, special)| {
        json!({
            "id": id, "content": text, "special": special,
            "single_word": false, "lstrip": false, "rstrip": false, "normalized": false,
        })
    });
    json!({
        "version": "1.0", "added_tokens": added, "normalizer": null, "pre_tokenizer": pre_tokenizer,
        "post_processor": null, "decoder": null, "model": { "type": "BPE", "vocab": vocab, "merges": merges },
    })
}

fn byte_level(split: Value, use_regex: bool) -> Value {
    let letters = ('!'..='~')
        .chain('¡'..='¬')
        .chain('®'..='Ń')
        .map(String::from);
    let bytes = json!({ "type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true, "use_regex": use_regex });
    tokenizer(
        letters,
        MERGES,
        json!({ "type": "Sequence", "pretokenizers": [split, bytes] }),
    )
}

pub fn smollm_tokenizer() -> Value {
    byte_level(json!({ "type": "Digits", "individual_digits": true }), true)
}

/// Qwen2's split with `digits` as `\p{N}`, and Llama 3's with `\p{N}{1,3}`.
pub fn regex_tokenizer(digits: &str) -> Value {
    let pattern = format!(
        r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{{L}}\p{{N}}]?\p{{L}}+|{digits}| ?[^\s\p{{L}}\p{{N}}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
    );
    let split = json!({ "type": "Split", "pattern": { "Regex": pattern }, "behavior": "Isolated", "invert": false });
    byte_level(split, false)
}

/// Llama 2's kind, which starts every text with `<s>`.
pub fn sentencepiece_tokenizer() -> Value {
    let bytes = (0..=u8::MAX).map(|byte| format!("<0x{byte:02X}>"));
    let letters = bytes.chain(('!'..='~').chain(['▁']).map(String::from));
    let mut tokenizer = tokenizer(
        letters,
        "o t,▁ t,▁t ot,t o,i n,r e,▁ re,▁ ▁,▁▁ ▁▁",
        Value::Null,
    );
    tokenizer["model"]["byte_fallback"] = json!(true);
    tokenizer["normalizer"] = json!({ "type": "Sequence", "normalizers": [
        { "type": "Prepend", "prepend": "▁" },
        { "type": "Replace", "pattern": { "String": " " }, "content": "▁" },
    ] });
    let start = json!({ "SpecialToken": { "id": "<s>", "type_id": 0 } });
    let text = |id| json!({ "Sequence": { "id": id, "type_id": 0 } });
    tokenizer["post_processor"] = json!({
        "type": "TemplateProcessing", "single": [start, text("A")], "pair": [start, text("A"), text("B")],
        "special_tokens": { "<s>": { "id": "<s>", "ids": [0], "tokens": ["<s>"] } },
    });
    tokenizer
}
