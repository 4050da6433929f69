//! A checkpoint's `tokenizer.json` as a vocabulary that llama.cpp is seen to tokenise alike.

use std::{
    collections::{HashMap, HashSet},
    path::Path,
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Deserialize;
use serde_json::Value as Json;
use tokenizers::EncodeOptions;

use super::{
    CONFIG, CONVERTER, TOKENIZER, TOKENIZER_CONFIG, cannot_import, config::Config, read_json,
    read_text,
};
use crate::{
    llama,
    models::{
        gguf::{self, Precision},
        layout::{TokenKind, Tokenizer, Vocabulary},
    },
};

/// llama.cpp has a fixed set of ways to split text before BPE, and cannot be given a model's own.
/// These are the ones that Llama and Qwen2 models use.
const PRE_TOKENIZERS: [&str; 8] = [
    "smollm",
    "qwen2",
    "llama-bpe",
    "deepseek-coder",
    "deepseek-llm",
    "gpt-2",
    "tekken",
    "falcon",
];

/// Text on which those ways differ: digits, contractions, case, punctuation, blanks and scripts.
const PROBES: [&str; 6] = [
    "def total(rows: list[int]) -> int:\n    \"\"\"Sum the daily totals.\"\"\"\n\n    return sum(r.price for r in rows)\n",
    "fn main() {\n\tlet x_y = parseHTTPResponse(&self.items[0])?;\n\t\t// TODO: it's done\n}\n\n\n#include <stdio.h>\n",
    "1 22 333 4444 1234567890 3.14159 0x1F 2024-01-31 a1b22  7\n    42",
    "I'll say we've WON'T they'Re 'quoted' don't?! a/b\n/c ... ==> != **kwargs $HOME @name `tick`",
    "trailing  \n  \n        deep\r\nline \t mixed   ",
    "größe naïve Ελληνικά привет 排序列表，你好 こんにちは 한국어 🧭✅",
];

#[derive(Deserialize)]
struct Description {
    model: Model,
    #[serde(default)]
    added_tokens: Vec<Added>,
}

#[derive(Deserialize)]
struct Model {
    vocab: HashMap<String, usize>,
    merges: Vec<Merge>,
    unk_token: Option<String>,
    byte_fallback: Option<bool>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Merge {
    Joined(String),
    Pair(String, String),
}

impl Merge {
    fn halves(&self) -> (&str, &str) {
        match self {
            Self::Joined(text) => text.split_once(' ').unwrap_or((text, "")),
            Self::Pair(left, right) => (left, right),
        }
    }
}

#[derive(Deserialize)]
struct Added {
    id: usize,
    content: String,
    special: bool,
}

pub fn read(folder: &Path, config: &Config) -> Result<Vocabulary> {
    let path = folder.join(TOKENIZER_CONFIG);
    let options = if path.exists() {
        read_json(&path)?
    } else {
        Json::Null
    };
    let path = folder.join(TOKENIZER);
    build(&read_text(&path)?, &options, config).with_context(|| cannot_import(&path))
}

fn build(json: &str, options: &Json, config: &Config) -> Result<Vocabulary> {
    let description: Description = serde_json::from_str(json)
        .with_context(|| format!("it is damaged, or not a BPE tokenizer; {CONVERTER}"))?;
    // This bounds the ids, by which `tokenizers` sizes its tables.
    let tokens = description.tokens(config.shape.vocabulary)?;
    let reference = tokenizers::from_str(json).map_err(|error| anyhow!("{error}; {CONVERTER}"))?;
    for (id, (text, kind)) in tokens.iter().enumerate() {
        let agrees = *kind == TokenKind::Unused || reference.token_to_id(text) == Some(id as u32);
        ensure!(
            agrees,
            "the token {text:?} does not get its stated id, {id}"
        );
    }
    let encode = |text: &str, add_special_tokens: bool| -> Result<Vec<llama::Token>> {
        let options = EncodeOptions::default().with_add_special_tokens(add_special_tokens);
        let mut ids = Vec::new();
        reference
            .encode_into(
                text,
                &options.without_padding().without_truncation(),
                &mut ids,
            )
            .map_err(|error| anyhow!("{error}"))?;
        Ok(ids
            .into_iter()
            .map(|id| u32::from(id) as llama::Token)
            .collect())
    };

    let special = |role: &str, configured: Option<u64>| {
        let spelling = options[role].as_str().or(options[role]["content"].as_str());
        let named = tokens
            .iter()
            .position(|(text, _)| Some(text.as_str()) == spelling);
        named.or(configured
            .map(|id| id as usize)
            .filter(|id| *id < tokens.len()))
    };
    let eos = special("eos_token", config.eos)
        .with_context(|| format!("{CONFIG} has no valid `eos_token_id`"))?;
    let bos = special("bos_token", config.bos).unwrap_or(eos);
    let add_bos = match options["add_bos_token"].as_bool() {
        Some(stated) => stated,
        None => encode("a", true)?.first() == Some(&(bos as llama::Token)),
    };

    let expected = PROBES
        .iter()
        .map(|probe| encode(probe, false))
        .collect::<Result<Vec<_>>>()?;
    let mut vocabulary = Vocabulary {
        tokenizer: description.tokenizer(&tokens)?,
        tokens,
        bos,
        eos,
        add_bos,
    };
    for attempt in 0.. {
        match (&mut vocabulary.tokenizer, PRE_TOKENIZERS.get(attempt)) {
            (Tokenizer::Bpe { pre, .. }, Some(name)) => *pre = name,
            (Tokenizer::Spm { space_prefix, .. }, _) if attempt < 2 => *space_prefix = attempt == 0,
            _ => break,
        }
        if tokenize_probes(&vocabulary, config)? == expected {
            return Ok(vocabulary);
        }
    }
    bail!("llama.cpp would split text differently from this tokenizer; {CONVERTER}")
}

/// What llama.cpp makes of the probes, given this vocabulary.
fn tokenize_probes(vocabulary: &Vocabulary, config: &Config) -> Result<Vec<Vec<llama::Token>>> {
    let mut metadata = config.shape.metadata(config.architecture, Precision::F32);
    metadata.extend(vocabulary.metadata());
    let mut file = tempfile::NamedTempFile::new()?;
    gguf::write(&mut file, &metadata, &[], |_, _| Ok(()))?;
    let vocab = llama::Vocab::load(file.path())?;
    Ok(PROBES.iter().map(|probe| vocab.tokenize(probe)).collect())
}

impl Description {
    fn is_sentencepiece(&self) -> bool {
        self.model.byte_fallback == Some(true)
    }

    /// A distinct token for each of the model's `count` embeddings.
    fn tokens(&self, count: usize) -> Result<Vec<(String, TokenKind)>> {
        let bytes: HashSet<_> = (0..=u8::MAX).map(Vocabulary::byte).collect();
        let ordinary = self
            .model
            .vocab
            .iter()
            .map(|(text, id)| (*id, text, TokenKind::Normal));
        let added = self.added_tokens.iter().map(
            |Added {
                 id,
                 content,
                 special,
             }| {
                // Code models leave their markers unflagged, and llama.cpp would then find them in users' text.
                let is_marker = ["<|", "<｜"].iter().any(|start| content.starts_with(start))
                    && content.ends_with('>');
                (
                    *id,
                    content,
                    if *special || is_marker {
                        TokenKind::Control
                    } else {
                        TokenKind::UserDefined
                    },
                )
            },
        );

        let mut tokens: Vec<_> = (0..count).map(Vocabulary::unused).collect();
        for (id, text, kind) in ordinary.chain(added) {
            ensure!(
                id < count,
                "it has the token id {id}, but `vocab_size` in {CONFIG} is {count}"
            );
            // llama.cpp reads a token up to its first NUL, and renames an empty one.
            if text.is_empty() || text.contains('\0') {
                continue;
            }
            let (earlier, earlier_kind) = &tokens[id];
            ensure!(
                *earlier_kind == TokenKind::Unused || earlier == text,
                "two tokens have the id {id}"
            );
            let kind = match self.is_sentencepiece() {
                true if bytes.contains(text) => TokenKind::Byte,
                true if self.model.unk_token.as_ref() == Some(text) => TokenKind::Unknown,
                _ => kind,
            };
            tokens[id] = (text.clone(), kind);
        }
        let mut seen = HashSet::new();
        for (text, _) in &tokens {
            ensure!(seen.insert(text), "the token {text:?} has two ids");
        }
        let has_bytes = bytes.iter().all(|byte| seen.contains(byte));
        ensure!(
            has_bytes || !self.is_sentencepiece(),
            "it lacks a token for some byte"
        );
        Ok(tokens)
    }

    fn tokenizer(&self, tokens: &[(String, TokenKind)]) -> Result<Tokenizer> {
        let merges = self.model.merges.iter().map(Merge::halves);
        if !self.is_sentencepiece() {
            let merges: Vec<_> = merges
                .map(|(left, right)| format!("{left} {right}"))
                .collect();
            ensure!(!merges.is_empty(), "it has no merges");
            return Ok(Tokenizer::Bpe {
                pre: PRE_TOKENIZERS[0],
                merges,
            });
        }
        // SentencePiece joins the pair that makes the best-scoring token, so earlier merges score higher.
        let mut scores = vec![-(self.model.merges.len() as f32); tokens.len()];
        for (rank, (left, right)) in merges.enumerate().rev() {
            if let Some(id) = self.model.vocab.get(&format!("{left}{right}")) {
                scores[*id] = -(rank as f32);
            }
        }
        Ok(Tokenizer::Spm {
            scores,
            space_prefix: true,
        })
    }
}
