//! How the text around the cursor is arranged for a model, as its vocabulary tells.

use std::fmt;

use crate::llama::{Token, Vocab};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// The model only continues text.
    Plain,
    /// Qwen, DeepSeek-Coder, StarCoder2, CodeLlama and CodeGemma.
    PrefixFirst {
        prefix: Token,
        suffix: Token,
        middle: Token,
    },
    /// Codestral.
    SuffixFirst { suffix: Token, prefix: Token },
}

impl Format {
    pub fn of(vocab: &Vocab) -> Self {
        let markers = vocab.markers();
        match (markers.prefix, markers.suffix, markers.middle) {
            (Some(prefix), Some(suffix), Some(middle)) => Self::PrefixFirst {
                prefix,
                suffix,
                middle,
            },
            (Some(prefix), Some(suffix), None) => Self::SuffixFirst { suffix, prefix },
            _ => Self::Plain,
        }
    }

    /// The tokens that go before and after those of the text before the cursor.
    pub fn frame(self, vocab: &Vocab, after_cursor: &[Token]) -> (Vec<Token>, Vec<Token>) {
        let mut opening = Vec::from_iter(vocab.markers().start);
        let closing = match self {
            Self::Plain => Vec::new(),
            Self::PrefixFirst {
                prefix,
                suffix,
                middle,
            } => {
                opening.push(prefix);
                [&[suffix], after_cursor, &[middle]].concat()
            }
            Self::SuffixFirst { suffix, prefix } => {
                opening.extend([&[suffix], after_cursor, &[prefix]].concat());
                Vec::new()
            }
        };
        (opening, closing)
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Plain => "plain continuation",
            Self::PrefixFirst { .. } => "fill-in-the-middle (prefix, suffix)",
            Self::SuffixFirst { .. } => "fill-in-the-middle (suffix, prefix)",
        })
    }
}
