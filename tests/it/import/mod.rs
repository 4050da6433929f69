//! `model pull` on a folder of safetensors.

pub mod checkpoint;
mod fuzz;

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use anchor_ls::{
    cancel::Cancel,
    decode::Lane,
    llama::{self, Model, Token, Vocab},
    settings::Settings,
};
use safetensors::Dtype;
use serde_json::{Value, json};
use tokenizers::EncodeOptions;

use crate::hub::Home;
use checkpoint::{Checkpoint, Files};

/// Imports the files from a folder of the home's, and gives the GGUF or the error.
fn import(home: &Home, files: &Files) -> Result<PathBuf, String> {
    let folder = home.path().join("my model");
    checkpoint::write(files, &folder);
    home.pull(folder.to_str().unwrap())
}

fn last_logits(gguf: &Path, tokens: &[Token]) -> anyhow::Result<Vec<f32>> {
    let settings = Settings {
        threads: 1,
        gpu: false,
        context_tokens: 256,
        ..Settings::default()
    };
    let mut lanes = llama::open_lanes(&Model::load(gguf, &settings, &mut |_| {})?, &settings)?;
    Ok(lanes.eval(&[Lane { tokens, outputs: 1 }], &Cancel::default())?[0][0].to_vec())
}

fn variants() -> [(&'static str, Checkpoint); 6] {
    let llama3 = json!({
        "rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0,
        "original_max_position_embeddings": 48,
    });
    let biased = json!({ "attention_bias": true, "mlp_bias": true, "head_dim": 32, "tie_word_embeddings": false });
    let qwen2 = json!({ "model_type": "qwen2", "tie_word_embeddings": false });
    [
        ("llama", Checkpoint::new(json!({}))),
        (
            "biased",
            Checkpoint {
                dtype: Dtype::F16,
                ..Checkpoint::new(biased)
            },
        ),
        (
            "linear-rope",
            Checkpoint::new(json!({ "rope_scaling": { "type": "linear", "factor": 4.0 } })),
        ),
        (
            "llama3-rope",
            Checkpoint::new(json!({ "rope_scaling": llama3 })),
        ),
        (
            "odd-widths",
            Checkpoint::new(json!({ "hidden_size": 48, "intermediate_size": 100 })),
        ),
        (
            "qwen2",
            Checkpoint {
                dtype: Dtype::F32,
                shards: 3,
                ..Checkpoint::new(qwen2)
            },
        ),
    ]
}

/// `tests/fixtures/import/record.py` reads the checkpoints that this leaves behind.
#[test]
fn imports_compute_what_transformers_does() {
    #[derive(serde::Deserialize)]
    struct Recorded {
        tokens: Vec<Token>,
        logits: BTreeMap<String, Vec<f32>>,
    }
    let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join("checkpoints");
    for (name, checkpoint) in variants() {
        checkpoint::write(&checkpoint.files(), &root.join(name));
    }
    let recorded: Recorded =
        serde_json::from_str(include_str!("../../fixtures/import/logits.json")).unwrap();
    let home = Home::new();
    for (name, _) in variants() {
        let folder = root.join(name);
        for (flags, tolerance) in [(&["--unquantized"][..], 0.02), (&[], 0.2)] {
            let gguf = home
                .run(&[&["pull", folder.to_str().unwrap()], flags].concat())
                .unwrap();
            let logits = last_logits(Path::new(&gguf), &recorded.tokens).unwrap();
            let errors = recorded.logits[name]
                .iter()
                .zip(logits)
                .map(|(theirs, ours)| (theirs - ours).abs());
            let worst = errors.max_by(f32::total_cmp).unwrap();
            assert!(worst < tolerance, "{name} {flags:?} is off by {worst}");
        }
    }
}

#[test]
fn each_kind_of_tokenizer_splits_text_as_tokenizers_does() {
    let text = "if x.pos:\n\n    total = f(re, 123333) # it's 12 größe\n  in <|fim_pad|>";
    let mut splits = Vec::new();
    for (tokenizer, starts) in [
        (checkpoint::smollm_tokenizer(), false),
        (checkpoint::regex_tokenizer(r"\p{N}"), false),
        (checkpoint::regex_tokenizer(r"\p{N}{1,3}"), false),
        (checkpoint::sentencepiece_tokenizer(), true),
    ] {
        // The marker in the text must stay text.
        let mut plain = tokenizer.clone();
        plain["added_tokens"].as_array_mut().unwrap().pop();
        let reference = tokenizers::from_str(&plain.to_string()).unwrap();
        let expected = reference
            .encode(text, &EncodeOptions::no_specials())
            .wait()
            .unwrap();
        let expected: Vec<_> = expected[0].ids().iter().map(|&id| id as Token).collect();

        let home = Home::new();
        let files = Checkpoint {
            tokenizer,
            ..Checkpoint::new(json!({}))
        }
        .files();
        let vocab = Vocab::load(&import(&home, &files).unwrap()).unwrap();
        assert_eq!(vocab.tokenize(text), expected);
        assert_eq!(vocab.markers().start, starts.then_some(0));
        assert!(
            !splits.contains(&expected),
            "the text does not tell the tokenizers apart"
        );
        splits.push(expected);
    }
}

#[test]
fn a_folder_is_imported_again_only_when_it_changes() {
    let home = Home::new();
    let first = import(&home, &Checkpoint::new(json!({})).files()).unwrap();
    let written = first.metadata().unwrap().modified().unwrap();
    let folder = home.path().join("my model");
    assert_eq!(home.pull(folder.to_str().unwrap()).unwrap(), first);
    assert_eq!(first.metadata().unwrap().modified().unwrap(), written);

    let second = import(
        &home,
        &Checkpoint::new(json!({ "num_hidden_layers": 1 })).files(),
    )
    .unwrap();
    assert_eq!(home.ggufs(), [second.as_path()]);
    assert_ne!(first, second);

    let error = home.run(&["remove", second.to_str().unwrap()]).unwrap_err();
    assert!(error.contains("your own file"), "{error}");
    home.run(&["remove", folder.to_str().unwrap()]).unwrap();
    assert!(!second.exists() && folder.join("model.safetensors").exists());
}

#[test]
fn json_saved_on_windows_imports_the_same() {
    let home = Home::new();
    let mut files = Checkpoint::new(json!({})).files();
    let clean = fs::read(import(&home, &files).unwrap()).unwrap();
    for (_, bytes) in files.iter_mut().filter(|(name, _)| name.ends_with(".json")) {
        let json: Value = serde_json::from_slice(bytes).unwrap();
        *bytes = format!("\u{feff}{json:#}")
            .replace('\n', "\r\n")
            .into_bytes();
    }
    assert!(fs::read(import(&home, &files).unwrap()).unwrap() == clean);
}

#[track_caller]
fn check_refused(files: &Files, expected: &str) {
    let home = Home::new();
    let error = import(&home, files).unwrap_err();
    assert!(
        error.contains(expected) && error.contains("my model"),
        "{error}"
    );
    assert!(home.ggufs().is_empty());
}

#[test]
fn bad_descriptions_are_refused_with_the_reason() {
    let converter = "convert_hf_to_gguf.py";
    let sharded = Checkpoint {
        shards: 2,
        ..Checkpoint::new(json!({ "rope_scaling": null, "quantization_config": null }))
    };
    for (file, pointer, value, expected) in [
        ("config", "/model_type", json!("gpt2"), converter),
        ("config", "/hidden_act", json!("gelu"), converter),
        (
            "config",
            "/quantization_config",
            json!({ "bits": 4 }),
            converter,
        ),
        (
            "config",
            "/rope_scaling",
            json!({ "type": "yarn", "factor": 4.0 }),
            converter,
        ),
        (
            "config",
            "/rope_scaling",
            json!({ "type": "linear", "factor": 0 }),
            "`factor` must be",
        ),
        (
            "config",
            "/num_attention_heads",
            json!(0),
            "`num_attention_heads` must be",
        ),
        ("config", "/num_key_value_heads", json!(3), "must divide"),
        ("config", "/num_hidden_layers", json!(513), "from 1 to 512"),
        (
            "config",
            "/num_hidden_layers",
            json!(3),
            "model.layers.2.input_layernorm.weight is missing",
        ),
        (
            "config",
            "/num_hidden_layers",
            json!(1),
            "no place for the tensor",
        ),
        (
            "config",
            "/intermediate_size",
            json!(128),
            "has the shape [96, 64]",
        ),
        (
            "config",
            "/tie_word_embeddings",
            json!(false),
            "lm_head.weight is missing",
        ),
        (
            "tokenizer",
            "/model/vocab/a",
            json!(4_000_000_000_u32),
            "token id 4000000000",
        ),
        (
            "tokenizer",
            "/model/vocab/a",
            json!(2),
            "two tokens have the id 2",
        ),
        (
            "tokenizer",
            "/added_tokens/2/content",
            json!("a"),
            "has two ids",
        ),
        (
            "tokenizer",
            "/added_tokens/2/content",
            json!("[PAD383]"),
            "has two ids",
        ),
        (
            "tokenizer",
            "/normalizer",
            json!({ "type": "Lowercase" }),
            "would split text differently",
        ),
        (
            "model.safetensors.index",
            "/weight_map/model.norm.weight",
            json!("../x"),
            "outside its folder",
        ),
        (
            "model.safetensors.index",
            "/weight_map/model.norm.weight",
            json!("x"),
            "x is missing",
        ),
    ] {
        let mut files = sharded.files();
        let bytes = files.get_mut(&format!("{file}.json")).unwrap();
        let mut json: Value = serde_json::from_slice(bytes).unwrap();
        *json.pointer_mut(pointer).unwrap() = value;
        *bytes = json.to_string().into_bytes();
        check_refused(&files, expected);
    }
}

#[test]
fn a_sentencepiece_vocabulary_needs_every_byte() {
    let mut tokenizer = checkpoint::sentencepiece_tokenizer();
    tokenizer["model"]["vocab"]
        .as_object_mut()
        .unwrap()
        .remove("<0xF0>");
    check_refused(
        &Checkpoint {
            tokenizer,
            ..Checkpoint::new(json!({}))
        }
        .files(),
        "lacks a token",
    );
}

#[test]
fn damaged_weights_are_refused() {
    let damage = |change: fn(&mut Vec<u8>), expected| {
        let mut files = Checkpoint::new(json!({})).files();
        change(files.get_mut("model.safetensors").unwrap());
        check_refused(&files, expected);
    };
    damage(
        |bytes| bytes.truncate(bytes.len() / 2),
        "model.safetensors is damaged",
    );
    damage(
        |bytes| *bytes = b"version https://git-lfs.github.com/spec/v1".to_vec(),
        "no safetensors header",
    );
    damage(
        |bytes| bytes.iter_mut().rev().take(2).for_each(|byte| *byte = 0xFF),
        "holds a NaN",
    );
}

#[test]
fn a_broken_gguf_is_named() {
    let home = Home::new();
    let whole = fs::read(import(&home, &Checkpoint::new(json!({})).files()).unwrap()).unwrap();
    let path = home.path().join("broken.gguf");
    for bytes in [&whole[..whole.len() - 100], &whole[..100], b"<html>", b""] {
        fs::write(&path, bytes).unwrap();
        let error = home.pull(path.to_str().unwrap()).unwrap_err();
        assert!(error.contains("broken.gguf"), "{error}");
    }
}
