//! Models with random weights, for tests in which the text does not matter.

use std::{
    path::{Path, PathBuf},
    sync::LazyLock,
};

use anchor_ls::models::synthetic::{self, Family, Shape};
use serde_json::{Value, json};

fn write(name: &str, shape: &Shape) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    // Test processes may run side by side, and one may have the file mapped.
    let draft = tempfile::NamedTempFile::new_in(folder)
        .unwrap()
        .into_temp_path();
    synthetic::write(&draft, shape, Family::Plain).unwrap();
    let path = folder.join(name);
    draft.persist(&path).unwrap();
    path
}

/// Settings for a model that answers at once.
pub fn tiny() -> Value {
    static PATH: LazyLock<PathBuf> = LazyLock::new(|| write("lsp-tiny.gguf", &Shape::TINY));
    json!({ "model": *PATH, "maxTokens": 8, "threads": 1 })
}

/// Settings under which the prompt for `filler(3000)` takes many seconds.
pub fn slow() -> Value {
    let mut settings = tiny();
    settings["contextTokens"] = 24_000.into();
    settings
}

/// Settings for the model that `ANCHOR_LS_MODEL` names, else the real one.
#[cfg(target_os = "linux")]
pub fn chosen() -> Value {
    let named = std::env::var_os("ANCHOR_LS_MODEL").map(PathBuf::from);
    json!({ "model": named.unwrap_or_else(crate::support::model) })
}

/// Python of about this many lines.
pub fn filler(lines: usize) -> String {
    let function = |n| {
        format!("def scale_{n}(value):\n    \"\"\"Scale by {n}.\"\"\"\n    return value * {n}\n\n")
    };
    (0..lines / 4).map(function).collect()
}
