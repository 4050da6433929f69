//! Made-up vocabularies that carry a real family's special tokens.

use std::collections::HashSet;

use crate::models::layout::{
    TokenKind::{self, Byte, Control, Normal, Unknown, UserDefined},
    Tokenizer, Vocabulary,
};

/// A group of models that share a tokenizer and a prompt format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// SmolLM2, which has no fill-in-the-middle tokens.
    Plain,
    Qwen,
    DeepSeek,
    StarCoder2,
    CodeLlama,
    CodeGemma,
    Codestral,
}

struct Traits {
    /// llama.cpp's name for the BPE pre-tokenizer; `None` for SentencePiece.
    pre: Option<&'static str>,
    /// Spellings, separated by spaces, and their type.
    specials: &'static [(&'static str, TokenKind)],
    bos: &'static str,
    eos: &'static str,
    add_bos: bool,
}

impl Family {
    pub const ALL: [Self; 7] = [
        Self::Plain,
        Self::Qwen,
        Self::DeepSeek,
        Self::StarCoder2,
        Self::CodeLlama,
        Self::CodeGemma,
        Self::Codestral,
    ];

    fn traits(self) -> Traits {
        match self {
            Self::Plain => Traits {
                pre: Some("smollm"),
                specials: &[
                    ("<|endoftext|> <|im_start|> <|im_end|>", Control),
                    ("<repo_name> <reponame> <file_sep> <filename>", Control),
                ],
                bos: "<|im_start|>",
                eos: "<|im_end|>",
                add_bos: false,
            },
            Self::Qwen => Traits {
                pre: Some("qwen2"),
                specials: &[
                    ("<|endoftext|> <|im_start|> <|im_end|>", Control),
                    ("<tool_call> </tool_call>", UserDefined),
                    ("<|fim_prefix|> <|fim_middle|> <|fim_suffix|>", Control),
                    ("<|fim_pad|> <|repo_name|> <|file_sep|>", Control),
                ],
                bos: "<|endoftext|>",
                eos: "<|endoftext|>",
                add_bos: false,
            },
            Self::DeepSeek => Traits {
                pre: Some("deepseek-coder"),
                specials: &[
                    ("<｜begin▁of▁sentence｜> <｜end▁of▁sentence｜>", Control),
                    ("<｜fim▁hole｜> <｜fim▁begin｜> <｜fim▁end｜>", UserDefined),
                    ("<pad> <|User|> <|Assistant|> <|EOT|>", UserDefined),
                ],
                bos: "<｜begin▁of▁sentence｜>",
                eos: "<｜end▁of▁sentence｜>",
                add_bos: true,
            },
            Self::StarCoder2 => Traits {
                pre: Some("starcoder"),
                specials: &[
                    (
                        "<|endoftext|> <fim_prefix> <fim_middle> <fim_suffix>",
                        Control,
                    ),
                    ("<fim_pad> <repo_name> <file_sep>", Control),
                ],
                bos: "<|endoftext|>",
                eos: "<|endoftext|>",
                add_bos: false,
            },
            Self::CodeLlama => Traits {
                pre: None,
                specials: &[
                    ("<unk>", Unknown),
                    ("<s> </s>", Control),
                    ("▁<PRE> ▁<SUF> ▁<MID> ▁<EOT>", Normal),
                ],
                bos: "<s>",
                eos: "</s>",
                add_bos: true,
            },
            Self::CodeGemma => Traits {
                pre: None,
                specials: &[
                    ("<pad> <eos> <bos>", Control),
                    ("<unk>", Unknown),
                    (
                        "<|fim_prefix|> <|fim_middle|> <|fim_suffix|> <|file_separator|>",
                        UserDefined,
                    ),
                    ("<start_of_turn> <end_of_turn>", UserDefined),
                ],
                bos: "<bos>",
                eos: "<eos>",
                add_bos: true,
            },
            Self::Codestral => Traits {
                pre: None,
                specials: &[
                    ("<unk>", Unknown),
                    (
                        "<s> </s> [INST] [/INST] [PREFIX] [MIDDLE] [SUFFIX]",
                        Control,
                    ),
                ],
                bos: "<s>",
                eos: "</s>",
                add_bos: true,
            },
        }
    }

    /// `size` tokens: the special ones, the bytes, runs of text, and one unused at the end.
    pub(super) fn vocabulary(self, size: usize) -> Vocabulary {
        let traits = self.traits();
        let specials = traits.specials.iter();
        let mut tokens: Vec<_> = specials
            .flat_map(|(texts, kind)| texts.split(' ').map(|text| (text.to_owned(), *kind)))
            .collect();
        let id = |spelling| {
            tokens
                .iter()
                .position(|(text, _)| text == spelling)
                .expect("a special token")
        };
        let (bos, eos) = (id(traits.bos), id(traits.eos));

        let alphabet = byte_alphabet();
        let spell = |piece: &str| match traits.pre {
            Some(_) => piece
                .bytes()
                .map(|byte| alphabet[usize::from(byte)])
                .collect(),
            None => piece.replace(' ', "▁"),
        };
        if traits.pre.is_some() {
            tokens.extend(alphabet.iter().map(|letter| (letter.to_string(), Normal)));
        } else {
            tokens.extend((0..=u8::MAX).map(|byte| (Vocabulary::byte(byte), Byte)));
            tokens.extend((' '..='~').map(|letter| (spell(&letter.to_string()), Normal)));
        }
        let first_run = tokens.len();
        // SentencePiece models write a line break as a byte, never within a longer token.
        let runs = runs().filter(|run| traits.pre.is_some() || !run.contains(['\n', '\t']));
        tokens.extend(
            runs.take(size.saturating_sub(first_run + 1))
                .map(|run| (spell(&run), Normal)),
        );

        let tokenizer = match traits.pre {
            Some(pre) => Tokenizer::Bpe {
                pre,
                merges: merges(&tokens, first_run),
            },
            None => Tokenizer::Spm {
                scores: (0..size).map(|id| -(id as f32)).collect(),
                space_prefix: self != Self::CodeGemma,
            },
        };
        tokens.push(Vocabulary::unused(tokens.len()));
        Vocabulary {
            tokens,
            tokenizer,
            bos,
            eos,
            add_bos: traits.add_bos,
        }
    }
}

/// Byte-level BPE's letter for each byte: itself if it is visible, else the next from U+0100.
fn byte_alphabet() -> Vec<char> {
    let mut spare = '\u{100}'..;
    (0..=u8::MAX)
        .map(|byte| match byte {
            b'!'..=b'~' | 0xA1..=0xAC | 0xAE.. => char::from(byte),
            _ => spare.next().expect("an endless range"),
        })
        .collect()
}

/// Distinct texts of two characters or more, without end, those commonest in code first.
fn runs() -> impl Iterator<Item = String> {
    let indents =
        (1..=16).flat_map(|width| [" ".repeat(width + 1), format!("\n{}", " ".repeat(width))]);
    let mut words = strings(
        &[(" ", 1), ("_.(", 4), ("ABCDEFILMNOPRSTV", 6)],
        &[("etnrs", 3), ("aiolcd", 4), ("upmfhg", 5), ("bvywkxqjz", 6)],
    );
    let mut signs = strings(
        &[(" ", 1)],
        &[
            ("()\n", 3),
            (":;,=\"/", 4),
            (".{}[]>-&", 5),
            ("<?!*+#'|\t", 6),
        ],
    );
    indents.chain((0..).map_while(move |index| {
        if index % 5 == 0 {
            signs.next()
        } else {
            words.next()
        }
    }))
}

/// Strings of `letters`, perhaps after one of `starts`, in order of their characters' total cost.
/// So every part of a string comes before it.
fn strings(
    starts: &'static [(&str, usize)],
    letters: &'static [(&str, usize)],
) -> impl Iterator<Item = String> {
    let mut by_cost = vec![vec![String::new()]];
    (1_usize..)
        .flat_map(move |cost| {
            let starts = starts.iter().filter(|(_, price)| *price == cost);
            let mut level: Vec<_> = starts
                .flat_map(|(starts, _)| starts.chars().map(String::from))
                .collect();
            for (letters, price) in letters {
                for stem in cost
                    .checked_sub(*price)
                    .map_or(&[][..], |rest| &by_cost[rest])
                {
                    level.extend(letters.chars().map(|letter| format!("{stem}{letter}")));
                }
            }
            by_cost.push(level.clone());
            level
        })
        .filter(|text| text.len() > 1)
}

/// Every way to join two tokens into one of `tokens[first..]`.
fn merges(tokens: &[(String, TokenKind)], first: usize) -> Vec<String> {
    let known: HashSet<_> = tokens.iter().map(|(text, _)| text.as_str()).collect();
    tokens[first..]
        .iter()
        .flat_map(|(text, _)| text.char_indices().skip(1).map(|(at, _)| text.split_at(at)))
        .filter(|(left, right)| known.contains(left) && known.contains(right))
        .map(|(left, right)| format!("{left} {right}"))
        .collect()
}
