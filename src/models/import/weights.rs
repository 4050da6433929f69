//! Reads a checkpoint's safetensors a few rows at a time.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{Read, Seek, SeekFrom},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use half::{bf16, f16};
use safetensors::{Dtype, tensor::Metadata};

use super::{CONFIG, CONVERTER, MAX_JSON, cannot_import, open, weight_files};
use crate::models::layout::Slot;

/// Far above any trained weight, and below where a Q8_0 block's scale overflows.
const MAX_WEIGHT: f32 = 1e6;

pub struct Weights {
    folder: PathBuf,
    tensors: BTreeMap<String, Stored>,
}

struct Stored {
    file: PathBuf,
    start: u64,
    bytes: u64,
    dtype: Dtype,
    shape: Vec<usize>,
}

impl Weights {
    pub fn open(folder: &Path) -> Result<Self> {
        let mut tensors = BTreeMap::new();
        for name in weight_files(folder)? {
            let path = folder.join(name);
            let (data_start, header) = read_header(open(&path)?)
                .with_context(|| format!("{} is damaged; download it again", path.display()))?;
            for (name, info) in header.tensors() {
                let (start, end) = info.data_offsets;
                let stored = Stored {
                    file: path.clone(),
                    start: data_start + start as u64,
                    bytes: (end - start) as u64,
                    dtype: info.dtype,
                    shape: info.shape.clone(),
                };
                tensors.insert(name, stored);
            }
        }
        Ok(Self {
            folder: folder.to_owned(),
            tensors,
        })
    }

    /// The slots that the checkpoint fills. Fails unless its tensors and the slots correspond.
    pub fn fill(&self, mut slots: Vec<Slot>) -> Result<Vec<Slot>> {
        slots.retain(|slot| !slot.optional || self.tensors.contains_key(&slot.source));
        self.check(&slots)
            .with_context(|| cannot_import(&self.folder))?;
        Ok(slots)
    }

    fn check(&self, slots: &[Slot]) -> Result<()> {
        let mut unclaimed: BTreeMap<_, _> = self.tensors.iter().collect();
        for Slot { source, shape, .. } in slots {
            let stored = unclaimed
                .remove(source)
                .with_context(|| format!("the tensor {source} is missing"))?;
            ensure!(
                matches!(stored.dtype, Dtype::BF16 | Dtype::F16 | Dtype::F32),
                "{source} is {}, and only BF16, F16 and F32 are imported; {CONVERTER}",
                stored.dtype
            );
            ensure!(
                stored.shape == *shape,
                "{source} has the shape {:?}, but {CONFIG} implies {shape:?}",
                stored.shape
            );
        }
        // Some checkpoints also save a tied output layer, or RoPE's frequencies.
        let is_copy =
            |name: &str| name == "lm_head.weight" || name.ends_with("rotary_emb.inv_freq");
        match unclaimed.keys().find(|name| !is_copy(name)) {
            Some(name) => bail!("{CONFIG} has no place for the tensor {name:?}; {CONVERTER}"),
            None => Ok(()),
        }
    }

    pub fn bytes(&self, slot: &Slot) -> u64 {
        self.tensors[&slot.source].bytes
    }

    /// Hands `take` the rows in llama.cpp's order, a head's worth at a time, with their size on disk.
    pub fn read(
        &self,
        slot: &Slot,
        head_size: usize,
        mut take: impl FnMut(&[f32], u64) -> Result<()>,
    ) -> Result<()> {
        let stored = &self.tensors[&slot.source];
        let unreadable = || format!("cannot read {}", stored.file.display());
        let mut file = open(&stored.file)?;
        file.seek(SeekFrom::Start(stored.start))
            .with_context(unreadable)?;

        let rows = stored.shape[0];
        let row_bytes = stored.bytes as usize / rows;
        let (mut bytes, mut values) = (Vec::new(), Vec::new());
        for first in (0..rows).step_by(head_size) {
            let count = head_size.min(rows - first);
            bytes.resize(count * row_bytes, 0);
            file.read_exact(&mut bytes).with_context(unreadable)?;
            values.clear();
            for row in 0..count {
                // `transformers` rotates a head's first half against its second; llama.cpp, neighbours.
                let row = if slot.interleaved {
                    row / 2 + row % 2 * (head_size / 2)
                } else {
                    row
                };
                decode(
                    stored.dtype,
                    &bytes[row * row_bytes..][..row_bytes],
                    &mut values,
                );
            }
            ensure!(
                values
                    .iter()
                    .fold(true, |sound, value| sound & (value.abs() < MAX_WEIGHT)),
                "{} is damaged: {} holds a NaN or a number far too large",
                stored.file.display(),
                slot.source
            );
            take(&values, bytes.len() as u64)?;
        }
        Ok(())
    }
}

/// Where the data starts, and the header, whose offsets `safetensors` has checked.
fn read_header(mut file: File) -> Result<(u64, Metadata)> {
    let mut length = [0; 8];
    file.read_exact(&mut length)?;
    let length = u64::from_le_bytes(length);
    ensure!(length <= MAX_JSON, "it has no safetensors header");
    let mut json = Vec::new();
    (&file).take(length).read_to_end(&mut json)?;
    let header: Metadata = serde_json::from_slice(&json)?;
    let data_start = 8 + length;
    ensure!(
        file.metadata()?.len().checked_sub(data_start) == Some(header.data_len() as u64),
        "its size differs from what its header says"
    );
    Ok((data_start, header))
}

fn decode(dtype: Dtype, bytes: &[u8], out: &mut Vec<f32>) {
    match dtype {
        Dtype::BF16 => out.extend(
            bytes
                .as_chunks()
                .0
                .iter()
                .map(|value| bf16::from_le_bytes(*value).to_f32()),
        ),
        Dtype::F16 => out.extend(
            bytes
                .as_chunks()
                .0
                .iter()
                .map(|value| f16::from_le_bytes(*value).to_f32()),
        ),
        _ => out.extend(
            bytes
                .as_chunks()
                .0
                .iter()
                .map(|value| f32::from_le_bytes(*value)),
        ),
    }
}
