//! Everything inside works on LF-only text without a BOM. This converts at the edges.

pub(super) const BOM: char = '\u{feff}';

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum LineEnding {
    #[default]
    Lf,
    CrLf,
    Cr,
}

impl LineEnding {
    /// The ending of the first line.
    pub(super) fn of(text: impl Iterator<Item = u8>) -> Self {
        let mut rest = text.skip_while(|byte| !matches!(byte, b'\r' | b'\n'));
        match (rest.next(), rest.next()) {
            (Some(b'\r'), Some(b'\n')) => Self::CrLf,
            (Some(b'\r'), _) => Self::Cr,
            _ => Self::Lf,
        }
    }

    /// Gives normalised text this ending.
    pub fn restore(self, text: &str) -> String {
        match self {
            Self::Lf => text.to_owned(),
            Self::CrLf => text.replace('\n', "\r\n"),
            Self::Cr => text.replace('\n', "\r"),
        }
    }
}

/// Drops a BOM and turns CRLF and CR into LF. Also returns the ending that the text had.
pub fn normalize(text: &str) -> (String, LineEnding) {
    let text = text.strip_prefix(BOM).unwrap_or(text);
    (to_lf(text, |_| ()), LineEnding::of(text.bytes()))
}

/// `on_crlf` gets the offset, in the result, of each LF that was a CRLF.
pub(super) fn to_lf(text: &str, mut on_crlf: impl FnMut(usize)) -> String {
    let mut out = String::with_capacity(text.len());
    let mut pieces = text.split('\r');
    out.extend(pieces.next());
    for piece in pieces {
        if piece.starts_with('\n') {
            on_crlf(out.len());
        } else {
            out.push('\n');
        }
        out.push_str(piece);
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_ending_normalises_and_comes_back() {
        for saved in ["a\n\nb\n", "a\r\n\r\nb\r\n", "a\r\rb\r"] {
            let (text, ending) = normalize(&format!("{BOM}{saved}"));
            assert_eq!(text, "a\n\nb\n");
            assert_eq!(ending.restore(&text), saved);
        }
        assert_eq!(normalize("a\r\r\nb\u{2028}\n").0, "a\n\nb\u{2028}\n");
    }
}
