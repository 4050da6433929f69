use std::ops::Range;

use proptest::prelude::*;

use super::*;
use crate::anchor::Anchor;

const ENCODINGS: [Encoding; 3] = [Encoding::Utf8, Encoding::Utf16, Encoding::Utf32];

/// A document whose marks are written `«so»`.
fn open(fixture: &str, encoding: Encoding) -> Document {
    let mut document = Document::new(&fixture.replace(['«', '»'], ""), 0, encoding);
    let mut start = 0;
    for (index, piece) in fixture.split(['«', '»']).enumerate() {
        let range = start..start + piece.len();
        start = range.end;
        if index % 2 == 1 {
            let strength = None;
            document.mark(Anchor { range, strength }).unwrap();
        }
    }
    document
}

fn show(document: &Document) -> String {
    let mut text = document.snapshot().rope.to_string();
    for mark in document.marks().iter().rev() {
        text.insert(mark.range.end, '»');
        text.insert(mark.range.start, '«');
    }
    text
}

/// A client's own arithmetic, written without the rope.
fn position(text: &str, offset: usize, encoding: Encoding) -> Position {
    let before = text[..offset].replace("\r\n", "\n");
    let line = before.rsplit(['\r', '\n']).next().unwrap();
    Position {
        line: before.matches(['\r', '\n']).count(),
        column: match encoding {
            Encoding::Utf8 => line.len(),
            Encoding::Utf16 => line.encode_utf16().count(),
            Encoding::Utf32 => line.chars().count(),
        },
    }
}

fn edit(document: &mut Document, range: Range<usize>, new: &str) {
    let (text, encoding) = (
        document.snapshot().rope.to_string(),
        document.snapshot().encoding,
    );
    let range = position(&text, range.start, encoding)..position(&text, range.end, encoding);
    document.edit(Some(range), new);
}

/// Sends `after` as the whole text, and as the least edit, which is what Neovim sends.
#[track_caller]
fn check(before: &str, after: &str) {
    let [old, new] = [before, after].map(|text| text.replace(['«', '»'], ""));
    let mut document = open(before, Encoding::Utf16);
    document.edit(None, &new);
    assert_eq!(show(&document), after, "whole text");

    let least = Change::between(&old, &new, 0);
    let mut document = open(before, Encoding::Utf16);
    edit(&mut document, least.old, &new[least.new]);
    assert_eq!(show(&document), after, "least edit");
}

#[test]
fn a_mark_stays_on_its_word() {
    check("# the «daily» sum", "x = 1\n# the «daily» sum");
    check("# the «daily» sum", "# the data «daily» sum");
    check("# the data «daily» sum", "# the «daily» sum");
    check("# the «daily» sum", "# the «daily»ish sum");
    check("# the «daily» sum", "# a «daily» total");
    check("# daily or «daily» sum", "# one daily, or «daily» sums");
    check("# 按«降序»排列", "# 请按«降序»来排列");
    check("# a «->» b", "// a «->» b;");
}

#[test]
fn a_mark_takes_small_corrections() {
    check("# the «daly» sum", "# the «daily» sum");
    check("# the «daily» sum", "# the «dail» sum");
    check("# «ascending» order", "# «descending» order");
    check("# the «daily total» sum", "# the «total» sum");
}

#[test]
fn a_mark_vanishes_with_its_text() {
    check("# the «daily» sum", "# the sum");
    check("# the «daily» sum", "# the weekly sum");
    check("# «daily» sum or daily mean", "# sum or daily mean");
    check("a\n# the «daily» sum\nb", "c\nd\n# run daily, ok");
    check("# the «daily» sum", "");
}

#[test]
fn marks_survive_a_formatter() {
    check(
        "def f( x ):\n\t'''Sum the «daily» sales,  not daily costs.'''\n",
        "import os\r\n\r\ndef f(x):\r\n    \"\"\"Sum the «daily» sales, not daily costs.\"\"\"\r\n",
    );
    check(
        "// Sum the «daily sales» of a shop\nfn f(){}",
        "// Sum the «daily\n// sales» of a shop\nfn f() {}\n",
    );
    check(
        "# «odd» ones\ndef b(): ...\n# odd ones\ndef a(): ...\n# «even» ones\ndef c(): ...",
        "# «even» ones\ndef c(): ...\n# odd ones\ndef a(): ...\n# «odd» ones\ndef b(): ...",
    );
}

#[test]
fn positions_are_clamped_and_rounded_down() {
    let document = open("a🧭\r\nb\u{2028}c\x0cd\n", Encoding::Utf16);
    let offset = |line, column| document.snapshot().offset(Position { line, column });
    assert_eq!([offset(0, 2), offset(0, 3), offset(0, 99)], [1, 5, 5]);
    assert_eq!([offset(1, 99), offset(2, 0), offset(99, 0)], [14, 15, 15]);
}

#[test]
fn marks_are_limited() {
    let mut document = open(&"«a» ".repeat(MAX_MARKS), Encoding::Utf8);
    let strength = None;
    let range = 1..2;
    assert!(document.mark(Anchor { range, strength }).is_err());
    let range = 0..2;
    document.mark(Anchor { range, strength }).unwrap();
    assert_eq!(document.marks().len(), MAX_MARKS);
}

const SOUP: &str = "[ab é🧭\r\n\t\u{2028}\u{feff}\x0c]{0,12}";

/// Every offset that a position can name.
fn places(text: &str) -> Vec<usize> {
    let splits_crlf = |at: usize| text[..at].ends_with('\r') && text[at..].starts_with('\n');
    let places = (0..=text.len()).filter(|at| text.is_char_boundary(*at) && !splits_crlf(*at));
    places.collect()
}

fn pick(text: &str, a: prop::sample::Index, b: prop::sample::Index) -> Range<usize> {
    let places = places(text);
    let (a, b) = (*a.get(&places), *b.get(&places));
    a.min(b)..a.max(b)
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn the_text_equals_the_clients_and_marks_stay_valid(
        encoding in prop::sample::select(&ENCODINGS[..]),
        steps in prop::collection::vec((any::<[prop::sample::Index; 4]>(), SOUP, any::<bool>()), 1..20),
    ) {
        let mut client = String::new();
        let mut document = Document::new("", 0, encoding);
        for ([a, b, c, d], new, whole) in steps {
            let range = pick(&client, a, b);
            client.replace_range(range.clone(), &new);
            if whole {
                document.edit(None, &client);
            } else {
                edit(&mut document, range, &new);
            }
            let snapshot = document.snapshot().clone();
            prop_assert_eq!(&snapshot.rope.to_string(), &client);

            let (view, (normalised, ending)) = (snapshot.whole(), normalize(&client));
            prop_assert_eq!(&*view.text, normalised);
            prop_assert_eq!(snapshot.line_ending(), ending);
            let range = pick(&client, c, d);
            let local = view.local(range.end);
            prop_assert_eq!(&view.text[..local], normalize(&client[..range.end]).0);
            prop_assert_eq!(view.local(view.stored(local)), local);
            prop_assert_eq!(snapshot.position(range.end), position(&client, range.end, encoding));

            let mut end = 0;
            for mark in document.marks() {
                prop_assert!(end <= mark.range.start);
                prop_assert!(client.get(mark.range.clone()).is_some_and(|it| !it.is_empty()));
                end = mark.range.end;
            }
            if !range.is_empty() {
                document.mark(Anchor { range, strength: None }).unwrap();
            }
        }
    }

    #[test]
    fn every_mark_stays_on_its_word_until_it_is_deleted(
        encoding in prop::sample::select(&ENCODINGS[..]),
        steps in prop::collection::vec((any::<prop::sample::Index>(), 0..3usize, 0..3usize, any::<bool>()), 1..20),
    ) {
        let start = ["# ", "🧭 ", "«größe» ", "of ", "«daily» ", "sales\r\n", "# ", "«降序» ", "end "];
        let mut words: Vec<String> = start.map(Into::into).into();
        let mut document = open(&words.concat(), encoding);
        let plain = |words: &[String]| words.concat().replace(['«', '»'], "");
        for (step, (at, removed, added, whole)) in steps.into_iter().enumerate() {
            let at = at.index(words.len() + 1);
            let removed = at..words.len().min(at + removed);
            let range = plain(&words[..at]).len()..plain(&words[..removed.end]).len();
            let new: Vec<_> = (0..added).map(|it| format!("w{step}{}", [" ", "\n"][it])).collect();
            words.splice(removed, new.clone());
            if whole {
                document.edit(None, &plain(&words));
            } else {
                edit(&mut document, range, &new.concat());
            }
            prop_assert_eq!(show(&document), words.concat());
        }
    }
}
