//! A model's tokens: turning text into them, and telling which are special.

use std::{path::Path, sync::Arc};

use anyhow::{Result, ensure};
use llama_cpp_sys_2 as sys;

use super::{Token, model::Weights};

/// llama.cpp's pre-tokenisers recurse over a run of like characters, so longer runs are split.
const MAX_RUN: usize = 512;

/// The special tokens that prompts are built from.
#[derive(Clone, Copy, Debug, Default)]
pub struct Markers {
    /// Present if every prompt must start with it.
    pub start: Option<Token>,
    pub prefix: Option<Token>,
    pub suffix: Option<Token>,
    pub middle: Option<Token>,
}

pub struct Vocab {
    weights: Arc<Weights>,
    pieces: Vec<Box<[u8]>>,
    special: Vec<bool>,
    /// The tokens that are not special, ordered by their bytes.
    sorted: Vec<Token>,
    /// SentencePiece models put a space before any text.
    adds_space: bool,
    markers: Markers,
    stops: Vec<String>,
}

impl Vocab {
    /// Reads only the vocabulary of a GGUF file.
    pub fn load(path: &Path) -> Result<Self> {
        let weights = Weights::load(path, |params| params.vocab_only = true, &mut |_| {})?;
        Self::of(weights, path)
    }

    pub(super) fn of(weights: Arc<Weights>, path: &Path) -> Result<Self> {
        let present = |token: Token| (token >= 0).then_some(token);
        // SAFETY: the model is live, and owns its vocabulary.
        let (raw, kind) = unsafe {
            let raw = sys::llama_model_get_vocab(weights.as_ptr());
            (raw, sys::llama_vocab_type(raw))
        };
        ensure!(
            kind != sys::LLAMA_VOCAB_TYPE_NONE && kind != sys::LLAMA_VOCAB_TYPE_WPM,
            "{} has no vocabulary that can spell code",
            path.display()
        );
        // SAFETY: as above.
        let (count, mut markers) = unsafe {
            let markers = Markers {
                start: present(sys::llama_vocab_bos(raw))
                    .filter(|_| sys::llama_vocab_get_add_bos(raw)),
                prefix: present(sys::llama_vocab_fim_pre(raw)),
                suffix: present(sys::llama_vocab_fim_suf(raw)),
                middle: present(sys::llama_vocab_fim_mid(raw)),
            };
            (sys::llama_vocab_n_tokens(raw), markers)
        };

        let (mut pieces, mut special, mut stops) = (Vec::new(), Vec::new(), Vec::new());
        let mut buffer = [0u8; 1024];
        for token in 0..count {
            // SAFETY: the token is in range, and the buffer's length is passed with it.
            let (written, attributes, ends) = unsafe {
                let (start, room) = (buffer.as_mut_ptr().cast(), buffer.len() as i32);
                (
                    sys::llama_token_to_piece(raw, token, start, room, 0, true),
                    sys::llama_vocab_get_attr(raw, token),
                    sys::llama_vocab_is_eog(raw, token),
                )
            };
            let piece = &buffer[..written.max(0) as usize];
            let reserved = attributes
                & (sys::LLAMA_TOKEN_ATTR_CONTROL
                    | sys::LLAMA_TOKEN_ATTR_UNKNOWN
                    | sys::LLAMA_TOKEN_ATTR_UNUSED)
                != 0;
            let added = reserved || attributes & sys::LLAMA_TOKEN_ATTR_USER_DEFINED != 0;
            // llama.cpp does not know Codestral's markers.
            match piece {
                b"[PREFIX]" if added => markers.prefix = Some(token),
                b"[SUFFIX]" if added => markers.suffix = Some(token),
                _ => {}
            }
            let is_marker = [markers.prefix, markers.suffix, markers.middle].contains(&Some(token));
            // Older CodeLlama files carry their end of infilling as ordinary text.
            let ends = ends || piece == b" <EOT>";
            let is_stop = (added && is_unmistakable(piece)) || (ends && piece.len() > 4);
            if is_stop {
                let spelling = String::from_utf8_lossy(piece);
                stops.push(spelling.trim_start_matches([' ', '▁']).to_owned());
            }
            special.push(reserved || ends || is_marker || is_stop || piece.is_empty());
            pieces.push(Box::<[u8]>::from(piece));
        }
        let mut sorted: Vec<Token> = (0..count).filter(|&t| !special[t as usize]).collect();
        sorted.sort_by_key(|&token| &pieces[token as usize]);

        let mut vocab = Self {
            weights,
            pieces,
            special,
            sorted,
            adds_space: false,
            markers,
            stops,
        };
        vocab.adds_space = vocab.bytes(&vocab.encode("a")).starts_with(b" ");
        Ok(vocab)
    }

    pub fn len(&self) -> usize {
        self.pieces.len()
    }

    pub fn is_empty(&self) -> bool {
        self.pieces.is_empty()
    }

    pub fn piece(&self, token: Token) -> &[u8] {
        &self.pieces[token as usize]
    }

    pub fn bytes(&self, tokens: &[Token]) -> Vec<u8> {
        let pieces = tokens.iter().flat_map(|&token| self.piece(token));
        pieces.copied().collect()
    }

    /// Whether the token is a signal rather than text. Generating one ends a completion.
    pub fn is_special(&self, token: Token) -> bool {
        self.special[token as usize]
    }

    pub fn markers(&self) -> Markers {
        self.markers
    }

    /// Spellings of special tokens that no program would contain.
    pub fn stops(&self) -> &[String] {
        &self.stops
    }

    /// The text tokens that start with these bytes, shortest match first.
    pub fn starting_with(&self, bytes: &[u8]) -> &[Token] {
        let rest = &self.sorted[self.sorted.partition_point(|&t| self.piece(t) < bytes)..];
        &rest[..rest.partition_point(|&t| self.piece(t).starts_with(bytes))]
    }

    /// The tokens of a text from its start. A special token's spelling stays plain text.
    pub fn tokenize(&self, text: &str) -> Vec<Token> {
        self.tokenize_runs(text, true)
    }

    /// The tokens of text that continues other text, so with no space put before it.
    pub fn tokenize_within(&self, text: &str) -> Vec<Token> {
        self.tokenize_runs(text, false)
    }

    fn tokenize_runs(&self, mut text: &str, mut first: bool) -> Vec<Token> {
        let mut tokens = Vec::new();
        while !text.is_empty() {
            let (part, rest) = text.split_at(safe_length(text));
            let encoded = if first || !self.adds_space {
                self.encode(part)
            } else {
                self.encode_without_space(part)
            };
            for token in encoded {
                if self.is_special(token) {
                    tokens.extend(self.spell(self.piece(token)));
                } else {
                    tokens.push(token);
                }
            }
            (text, first) = (rest, false);
        }
        tokens
    }

    /// Hangs the unwanted space on a character that merges with nothing, and drops both.
    fn encode_without_space(&self, text: &str) -> Vec<Token> {
        const HOOK: &str = "\u{1}";
        let mut tokens = self.encode(&format!("{HOOK}{text}"));
        tokens.drain(..self.encode(HOOK).len().min(tokens.len()));
        tokens
    }

    /// Spells bytes with the longest text tokens that match.
    pub fn spell(&self, mut bytes: &[u8]) -> Vec<Token> {
        let mut tokens = Vec::new();
        while !bytes.is_empty() {
            let token = self.longest_prefix(bytes);
            bytes = &bytes[token.map_or(1, |token| self.piece(token).len())..];
            tokens.extend(token);
        }
        tokens
    }

    /// The longest text token that these bytes start with.
    pub fn longest_prefix(&self, bytes: &[u8]) -> Option<Token> {
        (1..=bytes.len()).rev().find_map(|length| {
            let matching = self.starting_with(&bytes[..length]).iter().copied();
            // SentencePiece has a byte token beside each character's own, and lists it first.
            matching
                .take_while(|&t| self.piece(t).len() == length)
                .last()
        })
    }

    fn encode(&self, text: &str) -> Vec<Token> {
        let mut tokens = vec![0; text.len() + 4];
        // SAFETY: the model is live, and both lengths are passed with their buffers.
        let count = unsafe {
            sys::llama_tokenize(
                sys::llama_model_get_vocab(self.weights.as_ptr()),
                text.as_ptr().cast(),
                text.len() as i32,
                tokens.as_mut_ptr(),
                tokens.len() as i32,
                false,
                false,
            )
        };
        tokens.truncate(count.max(0) as usize);
        tokens
    }
}

/// `<|im_end|>` and `<file_sep>` are, unlike `<s>` or `<filename>`, which programs do contain.
fn is_unmistakable(piece: &[u8]) -> bool {
    let text = String::from_utf8_lossy(piece);
    text.starts_with('<')
        && text.ends_with('>')
        && (text.contains(['|', '｜']) || text.starts_with("<fi") && text.contains(['_', '-']))
}

/// How much of the text can go to llama.cpp in one call.
fn safe_length(text: &str) -> usize {
    let (mut run_start, mut blank) = (0, false);
    for (at, c) in text.char_indices() {
        if c.is_whitespace() != blank {
            (run_start, blank) = (at, !blank);
        } else if at - run_start >= MAX_RUN {
            return at;
        }
    }
    text.len()
}
