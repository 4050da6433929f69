//! Models with seeded random weights: they write nonsense, but cost what real ones do.

mod vocabulary;

use std::{
    fs::File,
    io::{BufWriter, Write},
    path::Path,
};

use anyhow::{Context, Result};
use fastrand::Rng;
use half::f16;

pub use super::layout::Shape;
pub use vocabulary::Family;

use super::{
    gguf::{self, BLOCK_BYTES, BLOCK_VALUES, Precision, Tensor},
    layout::Architecture,
};

impl Shape {
    /// For tests. Untied, because a tied random model only repeats its last token.
    pub const TINY: Self = Self {
        layers: 2,
        width: 128,
        feed_forward: 256,
        heads: 2,
        kv_heads: 1,
        head_size: 64,
        vocabulary: 1024,
        context: 32_768,
        rope_base: 10_000.0,
        norm_epsilon: 1e-5,
        tied: false,
    };

    /// Qwen2.5-Coder-1.5B's. A made-up token holds about 2.6 bytes of code, where a real one holds 4.
    pub const QWEN_1_5B: Self = Self {
        layers: 28,
        width: 1536,
        feed_forward: 8960,
        heads: 12,
        kv_heads: 2,
        head_size: 128,
        vocabulary: 151_936,
        context: 32_768,
        rope_base: 1_000_000.0,
        norm_epsilon: 1e-6,
        tied: true,
    };
}

/// Writes a Q8_0 GGUF of this shape with the family's kind of vocabulary; the same one every time.
pub fn write(path: &Path, shape: &Shape, family: Family) -> Result<()> {
    let architecture = if family == Family::Qwen {
        Architecture::Qwen2
    } else {
        Architecture::Llama
    };
    let mut metadata = shape.metadata(architecture, Precision::Q8_0);
    metadata.extend(family.vocabulary(shape.vocabulary).metadata());
    let slots = shape
        .slots(architecture)
        .into_iter()
        .filter(|slot| !slot.optional);
    let tensors: Vec<_> = slots
        .map(|slot| Tensor::new(&slot.name, &slot.shape, Precision::Q8_0))
        .collect();

    let mut rng = Rng::with_seed(0);
    let blocks = random_blocks(shape, &mut rng);
    let mut write = || -> Result<()> {
        let mut out = BufWriter::with_capacity(1 << 20, File::create(path)?);
        gguf::write(&mut out, &metadata, &tensors, |index, out| {
            let tensor = &tensors[index];
            if tensor.precision == Precision::F32 {
                let value = if tensor.name.ends_with("bias") {
                    0.0
                } else {
                    1.0
                };
                return tensor.encode(&vec![value; tensor.shape.iter().product()], out);
            }
            // Copying is far quicker than drawing 1.5 billion numbers. Two runs make each row unique.
            let row = tensor.shape[1] / BLOCK_VALUES;
            for _ in 0..tensor.shape[0] {
                for run in [row / 2, row - row / 2] {
                    let start = rng.usize(..=blocks.len() - run);
                    out.write_all(blocks[start..start + run].as_flattened())?;
                }
            }
            Ok(())
        })?;
        Ok(out.flush()?)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// A pool of Q8_0 blocks, scaled so that a product keeps its input's size and logits stay finite.
fn random_blocks(shape: &Shape, rng: &mut Rng) -> Vec<[u8; BLOCK_BYTES]> {
    /// The standard deviation of a uniform draw from -127 to 127.
    const DEVIATION: f32 = 73.6;
    let scale = 1.0 / (DEVIATION * (shape.width as f32).sqrt());
    (0..8 * shape.feed_forward.max(shape.width))
        .map(|_| {
            let mut block = [0; BLOCK_BYTES];
            block[..2].copy_from_slice(&f16::from_f32(scale * (0.5 + rng.f32())).to_le_bytes());
            block[2..].fill_with(|| rng.i8(-127..=127) as u8);
            block
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        cancel::Cancel,
        decode::Lane,
        llama::{self, Model},
        settings::Settings,
    };

    /// Runs the model on some code, and returns the bytes that a token of it holds on average.
    fn check(shape: &Shape, family: Family) -> f64 {
        let file = tempfile::NamedTempFile::new().unwrap();
        write(file.path(), shape, family).unwrap();
        let settings = Settings {
            threads: 1,
            ..Settings::default()
        };
        let model = Model::load(file.path(), &settings, &mut |_| {}).unwrap();
        let vocab = model.vocab();
        assert_eq!(vocab.len(), shape.vocabulary);
        assert_eq!(
            vocab.markers().prefix.is_some(),
            family != Family::Plain,
            "{family:?}"
        );

        let text = concat!(include_str!("../store.rs"), "// größe 🧭\t\n");
        let tokens = vocab.tokenize_within(text);
        assert_eq!(vocab.bytes(&tokens), text.as_bytes(), "{family:?}");

        let mut lanes = llama::open_lanes(&model, &settings).unwrap();
        let lane = Lane {
            tokens: &tokens[..8],
            outputs: 2,
        };
        let logits = &lanes.eval(&[lane], &Cancel::default()).unwrap()[0];
        assert!(logits[1].iter().all(|logit| logit.is_finite()));
        assert_ne!(logits[0], logits[1]);
        text.len() as f64 / tokens.len() as f64
    }

    #[test]
    fn every_family_loads_tokenises_and_runs() {
        for family in Family::ALL {
            assert!(check(&Shape::TINY, family) > 1.5);
        }
    }

    #[test]
    #[ignore = "writes 1.6 GB"]
    fn the_large_shape_runs() {
        assert!(check(&Shape::QWEN_1_5B, Family::Qwen) > 2.3);
    }
}
