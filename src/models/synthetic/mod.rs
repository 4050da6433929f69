//! Models with seeded random weights: they write nonsense, but cost and tokenise like real ones.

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

    /// Qwen2.5-Coder-1.5B's.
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
