//! `<anchor>` tags: anchors that are written in the file.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;

use crate::anchor::Strength;

/// `<anchor strength="2">inner</anchor>`.
#[derive(Clone, Debug, PartialEq)]
pub struct Tag {
    pub open: Range<usize>,
    pub inner: Range<usize>,
    pub close: Range<usize>,
    /// `None` if the attribute is absent, or is not a strength.
    pub strength: Option<Strength>,
}

static MARKUP: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"</anchor>|<anchor(?: +strength *= *\\?["']?([^"'\\<> \n]*)\\?["']?)? *>"#)
        .expect("a valid pattern")
});

/// The complete tags in `within`, in order. Tags do not nest: a closer pairs with the last opener.
pub fn tags(text: &str, within: Range<usize>) -> Vec<Tag> {
    let Some(part) = text
        .get(within.clone())
        .filter(|part| part.contains("</anchor>"))
    else {
        return Vec::new();
    };
    let mut opened = None;
    let tags = MARKUP.captures_iter(part).filter_map(|found| {
        let whole = found.get(0)?;
        let range = within.start + whole.start()..within.start + whole.end();
        if !whole.as_str().starts_with("</") {
            opened = Some((
                range,
                found.get(1).and_then(|value| value.as_str().parse().ok()),
            ));
            return None;
        }
        let (open, strength) = opened.take()?;
        Some(Tag {
            inner: open.end..range.start,
            open,
            close: range,
            strength,
        })
    });
    tags.collect()
}
