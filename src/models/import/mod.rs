//! Turns a `transformers` checkpoint of a Llama or Qwen2 model into a GGUF.
//!
//! llama.cpp aborts the process on some malformed models, so nothing is written unchecked.

mod config;
mod vocabulary;
mod weights;

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::File,
    io::{Read, Write},
    path::Path,
};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, de::DeserializeOwned};

use super::{
    Watcher, disk,
    gguf::{self, Precision, Tensor},
};
use config::Config;
use weights::Weights;

const CONFIG: &str = "config.json";
const TOKENIZER: &str = "tokenizer.json";
const TOKENIZER_CONFIG: &str = "tokenizer_config.json";
pub const INDEX: &str = "model.safetensors.index.json";
pub const WEIGHTS: &str = "model.safetensors";
/// All that an import reads besides the weights and their index.
pub const DESCRIPTIONS: [&str; 3] = [CONFIG, TOKENIZER, TOKENIZER_CONFIG];

pub const CONVERTER: &str =
    "convert it with llama.cpp's convert_hf_to_gguf.py, or choose a GGUF of it";

/// The most bytes of JSON in one file; the largest tokenizers have about half as many.
const MAX_JSON: u64 = 64 << 20;

/// The names of the safetensors files that make up the model.
pub fn weight_files(folder: &Path) -> Result<Vec<String>> {
    #[derive(Deserialize)]
    struct Index {
        weight_map: BTreeMap<String, String>,
    }
    let path = folder.join(INDEX);
    // Some checkpoints keep a stale index beside a single file.
    if folder.join(WEIGHTS).exists() || !path.exists() {
        return Ok(vec![WEIGHTS.to_owned()]);
    }
    let names: BTreeSet<_> = read_json::<Index>(&path)?
        .weight_map
        .into_values()
        .collect();
    ensure!(
        names.iter().all(|name| disk::stays_inside(name)),
        "{} names a file outside its folder",
        path.display()
    );
    Ok(names.into_iter().collect())
}

/// Whether the folder has every file that an import needs.
pub fn is_complete(folder: &Path) -> bool {
    weight_files(folder).is_ok_and(|weights| {
        let mut names = weights
            .iter()
            .map(String::as_str)
            .chain([CONFIG, TOKENIZER]);
        names.all(|name| folder.join(name).is_file())
    })
}

/// Fails if the import is bound to, judging without the weights.
pub fn check_supported(folder: &Path) -> Result<()> {
    Config::read(folder)?;
    ensure!(
        folder.join(TOKENIZER).is_file(),
        "{} has no {TOKENIZER}; {CONVERTER}",
        folder.display()
    );
    Ok(())
}

pub fn convert(
    folder: &Path,
    precision: Precision,
    out: &mut dyn Write,
    watcher: &mut Watcher,
) -> Result<()> {
    const LABEL: &str = "Importing to GGUF";
    check_supported(folder)?;
    let config = Config::read(folder)?;
    let weights = Weights::open(folder)?;
    let slots = weights.fill(config.shape.slots(config.architecture))?;
    let total = slots.iter().map(|slot| weights.bytes(slot)).sum();
    watcher.report(LABEL, 0, total)?;

    let mut metadata = config.shape.metadata(config.architecture, precision);
    metadata.extend(config.rope_metadata());
    metadata.extend(vocabulary::read(folder, &config)?.metadata());

    let mut tensors: Vec<_> = slots
        .iter()
        .map(|slot| Tensor::new(&slot.name, &slot.shape, precision))
        .collect();
    let rope_factors = config.rope_factors();
    if !rope_factors.is_empty() {
        tensors.push(Tensor::new(
            "rope_freqs.weight",
            &[rope_factors.len()],
            precision,
        ));
    }
    let mut done = 0;
    gguf::write(out, &metadata, &tensors, |index, out| {
        match slots.get(index) {
            Some(slot) => weights.read(slot, config.shape.head_size, |values, bytes| {
                tensors[index].encode(values, out)?;
                done += bytes;
                watcher.report(LABEL, done, total)
            }),
            None => tensors[index].encode(&rope_factors, out),
        }
    })
}

/// Opens a regular file. A pipe in its place would block forever.
fn open(path: &Path) -> Result<File> {
    ensure!(
        path.is_file(),
        "{} is missing; a model's folder needs {CONFIG}, {TOKENIZER} and its safetensors",
        path.display()
    );
    File::open(path).with_context(|| format!("cannot read {}", path.display()))
}

fn read_text(path: &Path) -> Result<String> {
    let file = open(path)?;
    let read = || {
        ensure!(
            file.metadata()?.len() <= MAX_JSON,
            "it is larger than {} MiB",
            MAX_JSON >> 20
        );
        let mut text = String::new();
        (&file).read_to_string(&mut text)?;
        Ok(text.trim_start_matches('\u{feff}').to_owned())
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_str(&read_text(path)?).with_context(|| cannot_import(path))
}

fn cannot_import(path: &Path) -> String {
    format!("cannot import {}", path.display())
}
