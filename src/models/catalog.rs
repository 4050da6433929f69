//! The models that have a short name.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::llama::{self, Hardware};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    pub name: String,
    pub description: String,
    pub license: String,
    pub repository: String,
    pub file: Option<String>,
    /// Roughly what a pull downloads.
    pub size_bytes: u64,
    #[serde(default)]
    recommend_for: Vec<Machine>,
}

/// The least that a machine must have.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Machine {
    cores: usize,
    memory_gb: u64,
    gpu_memory_gb: u64,
}

/// Every entry, best first.
pub fn catalog() -> &'static [Entry] {
    #[derive(Deserialize)]
    struct Catalog {
        model: Vec<Entry>,
    }
    static CATALOG: LazyLock<Catalog> = LazyLock::new(|| {
        toml::from_str(include_str!("../../models/catalog.toml")).expect("a valid catalog")
    });
    &CATALOG.model
}

/// The best model that this machine runs at an interactive speed.
pub fn recommended() -> &'static Entry {
    recommended_for(&llama::hardware())
}

fn recommended_for(hardware: &Hardware) -> &'static Entry {
    const GB: u64 = 1_000_000_000;
    let suits = |least: &Machine| {
        hardware.cores >= least.cores
            && hardware.memory_bytes >= least.memory_gb * GB
            && hardware.gpu_memory_bytes >= least.gpu_memory_gb * GB
    };
    catalog()
        .iter()
        .find(|entry| entry.recommend_for.iter().any(suits))
        .expect("the catalog has a model for any machine")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_recommendation_grows_with_the_hardware() {
        for (cores, memory_gib, gpu_gib, name) in [
            (0, 0, 0, "qwen2.5-coder-0.5b"),
            (2, 64, 0, "qwen2.5-coder-0.5b"),
            (8, 4, 0, "qwen2.5-coder-0.5b"),
            (8, 8, 0, "qwen2.5-coder-1.5b"),
            (2, 8, 4, "qwen2.5-coder-1.5b"),
            (64, 256, 0, "qwen2.5-coder-1.5b"),
            (8, 32, 12, "qwen2.5-coder-7b"),
        ] {
            let hardware = Hardware {
                cores,
                memory_bytes: memory_gib << 30,
                gpu_memory_bytes: gpu_gib << 30,
            };
            assert_eq!(recommended_for(&hardware).name, name);
        }
    }
}
