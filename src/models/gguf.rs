//! Writes GGUF files as a stream, so that memory does not grow with the model.

use std::io::Write;

use anyhow::Result;
use llama_cpp_sys_2 as sys;

const MAGIC: &[u8; 4] = b"GGUF";
const VERSION: u32 = 3;
const ALIGNMENT: usize = 32;

/// A Q8_0 block is a half-precision scale and this many signed bytes.
pub const BLOCK_VALUES: usize = 32;
pub const BLOCK_BYTES: usize = 2 + BLOCK_VALUES;

pub type Metadata = Vec<(String, Value)>;

#[derive(Clone)]
pub enum Value {
    Bool(bool),
    U32(u32),
    I32(i32),
    F32(f32),
    Text(String),
    /// Values of one kind, and at least one.
    List(Vec<Value>),
}

impl Value {
    fn kind(&self) -> u32 {
        match self {
            Self::U32(_) => 4,
            Self::I32(_) => 5,
            Self::F32(_) => 6,
            Self::Bool(_) => 7,
            Self::Text(_) => 8,
            Self::List(_) => 9,
        }
    }

    fn put(&self, out: &mut Vec<u8>) {
        match self {
            Self::Bool(value) => out.push(u8::from(*value)),
            Self::U32(value) => out.extend_from_slice(&value.to_le_bytes()),
            Self::I32(value) => out.extend_from_slice(&value.to_le_bytes()),
            Self::F32(value) => out.extend_from_slice(&value.to_le_bytes()),
            Self::Text(text) => put_text(text, out),
            Self::List(items) => {
                out.extend_from_slice(&items[0].kind().to_le_bytes());
                put_size(items.len(), out);
                items.iter().for_each(|item| item.put(out));
            }
        }
    }
}

fn put_size(size: usize, out: &mut Vec<u8>) {
    out.extend_from_slice(&(size as u64).to_le_bytes());
}

fn put_text(text: &str, out: &mut Vec<u8>) {
    put_size(text.len(), out);
    out.extend_from_slice(text.as_bytes());
}

/// How matrices are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    Q8_0,
    F32,
}

pub struct Tensor {
    pub name: String,
    /// Outermost first, as PyTorch gives them.
    pub shape: Vec<usize>,
    pub precision: Precision,
}

impl Tensor {
    /// Vectors, and rows that are not whole blocks, stay F32.
    pub fn new(name: &str, shape: &[usize], wanted: Precision) -> Self {
        let fits = matches!(shape, [_, columns] if columns.is_multiple_of(BLOCK_VALUES));
        let precision = if fits { wanted } else { Precision::F32 };
        Self {
            name: name.to_owned(),
            shape: shape.to_vec(),
            precision,
        }
    }

    fn bytes(&self) -> usize {
        let values: usize = self.shape.iter().product();
        match self.precision {
            Precision::Q8_0 => values / BLOCK_VALUES * BLOCK_BYTES,
            Precision::F32 => values * 4,
        }
    }

    /// Writes some of this tensor's rows.
    pub fn encode(&self, values: &[f32], out: &mut dyn Write) -> Result<()> {
        let bytes = match self.precision {
            Precision::Q8_0 => quantize(values),
            Precision::F32 => values
                .iter()
                .flat_map(|value| value.to_le_bytes())
                .collect(),
        };
        Ok(out.write_all(&bytes)?)
    }
}

#[allow(unsafe_code)]
fn quantize(values: &[f32]) -> Vec<u8> {
    assert!(values.len().is_multiple_of(BLOCK_VALUES));
    let blocks = values.len() / BLOCK_VALUES;
    // Of `u16`, for the alignment of each block's scale.
    let mut out = vec![0_u16; blocks * BLOCK_BYTES / 2];
    // SAFETY: ggml reads `blocks` rows of one block from `values` and writes as many blocks to
    // `out`, which has room for them. Q8_0 takes no importance matrix. The bytes of a `u16` slice
    // are valid `u8`s.
    unsafe {
        let written = sys::ggml_quantize_chunk(
            sys::GGML_TYPE_Q8_0,
            values.as_ptr(),
            out.as_mut_ptr().cast(),
            0,
            blocks as i64,
            BLOCK_VALUES as i64,
            std::ptr::null(),
        );
        std::slice::from_raw_parts(out.as_ptr().cast::<u8>(), written).to_vec()
    }
}

/// Writes a whole file. `data` is called with each tensor's index in turn, and writes its content.
pub fn write(
    out: &mut dyn Write,
    metadata: &Metadata,
    tensors: &[Tensor],
    mut data: impl FnMut(usize, &mut dyn Write) -> Result<()>,
) -> Result<()> {
    let mut header = MAGIC.to_vec();
    header.extend_from_slice(&VERSION.to_le_bytes());
    put_size(tensors.len(), &mut header);
    put_size(metadata.len(), &mut header);
    for (key, value) in metadata {
        put_text(key, &mut header);
        header.extend_from_slice(&value.kind().to_le_bytes());
        value.put(&mut header);
    }
    let mut offset = 0;
    for tensor in tensors {
        put_text(&tensor.name, &mut header);
        header.extend_from_slice(&(tensor.shape.len() as u32).to_le_bytes());
        tensor
            .shape
            .iter()
            .rev()
            .for_each(|&size| put_size(size, &mut header));
        let kind = match tensor.precision {
            Precision::Q8_0 => sys::GGML_TYPE_Q8_0,
            Precision::F32 => sys::GGML_TYPE_F32,
        };
        header.extend_from_slice(&kind.to_le_bytes());
        put_size(offset, &mut header);
        offset += tensor.bytes().next_multiple_of(ALIGNMENT);
    }
    header.resize(header.len().next_multiple_of(ALIGNMENT), 0);
    out.write_all(&header)?;
    for (index, tensor) in tensors.iter().enumerate() {
        data(index, out)?;
        let padding = tensor.bytes().next_multiple_of(ALIGNMENT) - tensor.bytes();
        out.write_all(&[0; ALIGNMENT][..padding])?;
    }
    Ok(())
}
