//! Seeded damage to checkpoints. Each must be refused with a message, or import to a model that
//! llama.cpp runs without aborting.

use std::{fs, ops::Range};

use anchor_ls::llama::Vocab;
use fastrand::Rng;
use serde_json::{Value, json};

use super::{
    checkpoint::{self, Checkpoint, Files},
    import, last_logits,
};
use crate::hub::Home;

fn odd_value(rng: &mut Rng) -> Value {
    let values = json!([
        null,
        true,
        false,
        0,
        1,
        2,
        3,
        31,
        64,
        383,
        384,
        513,
        -1,
        0.5,
        1e-40,
        1e38,
        1e300,
        2_147_483_648_u32,
        u32::MAX,
        u64::MAX,
        "",
        " ",
        "a",
        "a\0b",
        "a b c",
        "<s>",
        "<0x0A>",
        "[PAD383]",
        "▁",
        "🧭",
        "(",
        "qwen2",
        "linear",
        "llama3",
        "F32",
        "I8",
        "Unigram",
        "../x",
        [],
        [0],
        [0, 0],
        ["a", "b"],
        {},
    ]);
    rng.choice(values.as_array().unwrap()).unwrap().clone()
}

/// Replaces, removes, renames or copies one thing somewhere in `json`.
fn mutate_json(json: &mut Value, rng: &mut Rng) {
    match json {
        Value::Object(map) if !map.is_empty() => {
            let key = map.keys().nth(rng.usize(..map.len())).unwrap().clone();
            match rng.u8(..12) {
                0 => drop(map.remove(&key)),
                1 => map[&key] = odd_value(rng),
                2 => {
                    let value = map.remove(&key).unwrap();
                    map.insert(odd_value(rng).as_str().unwrap_or("x").to_owned(), value);
                }
                _ => mutate_json(&mut map[&key], rng),
            }
        }
        Value::Array(items) if !items.is_empty() => {
            let index = rng.usize(..items.len());
            match rng.u8(..8) {
                0 => drop(items.remove(index)),
                1 => items.push(items[index].clone()),
                _ => mutate_json(&mut items[index], rng),
            }
        }
        _ => *json = odd_value(rng),
    }
}

fn mutate(files: &mut Files, rng: &mut Rng) {
    // The tokenizer has by far the most parts.
    let name = if rng.bool() {
        "tokenizer.json".to_owned()
    } else {
        rng.choice(files.keys()).unwrap().clone()
    };
    let bytes = files.get_mut(&name).unwrap();
    let is_weights = name.ends_with(".safetensors");
    let json_range = match bytes.first_chunk() {
        Some(length) if is_weights => 8..(u64::from_le_bytes(*length) as usize).saturating_add(8),
        _ => 0..bytes.len(),
    };
    let json = bytes
        .get(json_range.clone())
        .and_then(|text| serde_json::from_slice(text).ok());
    match (json, rng.u8(..12)) {
        (None, _) | (_, 0) => bytes.truncate(rng.usize(..=bytes.len())),
        (_, 1) => {
            let end = if rng.bool() {
                json_range.end
            } else {
                bytes.len()
            };
            bytes[rng.usize(..end)] = rng.u8(..);
        }
        (Some(mut json), _) => {
            mutate_json(&mut json, rng);
            let text = json.to_string();
            if is_weights {
                bytes[..8].copy_from_slice(&(text.len() as u64).to_le_bytes());
            }
            bytes.splice(json_range, text.bytes());
        }
    }
}

fn fuzz(seeds: Range<u64>) {
    let llama3 = json!({ "rope_scaling": {
        "rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0,
        "original_max_position_embeddings": 48,
    } });
    let qwen2 = Checkpoint::new(json!({ "model_type": "qwen2" }));
    let originals = [
        Checkpoint::new(llama3),
        Checkpoint {
            tokenizer: checkpoint::regex_tokenizer(r"\p{N}"),
            shards: 2,
            ..qwen2
        },
        Checkpoint {
            tokenizer: checkpoint::sentencepiece_tokenizer(),
            ..Checkpoint::new(json!({ "head_dim": 8 }))
        },
    ]
    .map(|checkpoint| checkpoint.files());

    let (mut imported, mut refused) = (0, 0);
    for seed in seeds {
        println!("seed {seed}");
        let mut rng = Rng::with_seed(seed);
        let mut files = rng.choice(&originals).unwrap().clone();
        for _ in 0..rng.u8(1..=2) {
            mutate(&mut files, &mut rng);
        }
        // `Home` fails the test on any exit but success or an error message.
        let home = Home::new();
        match import(&home, &files) {
            Ok(gguf) => {
                let tokens = Vocab::load(&gguf).unwrap().tokenize("a\0b <s> 🧭\n\t12");
                assert_eq!(
                    last_logits(&gguf, &tokens).unwrap().len(),
                    checkpoint::VOCABULARY
                );
                fs::remove_file(gguf).unwrap();
                imported += 1;
            }
            Err(_) => refused += 1,
        }
        assert!(home.ggufs().is_empty());
    }
    println!("{imported} imported, {refused} refused");
    assert!(imported > 0 && refused > 0);
}

#[test]
fn damaged_checkpoints_never_crash() {
    fuzz(0..150);
}

#[test]
#[ignore = "takes a minute"]
fn many_damaged_checkpoints_never_crash() {
    fuzz(150..5000);
}
