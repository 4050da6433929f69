//! The same checks on the sample of each language.

use std::path::Path;

use super::{ending, stream};
use crate::syntax::{
    Language, definitions, fits, hole, intent_at, outline, site, table::LANGUAGES,
};

/// Every language with a grammar, and two without.
pub fn fixtures() -> impl Iterator<Item = (Language, String)> {
    let ids = LANGUAGES
        .iter()
        .filter(|spec| spec.grammar.is_some())
        .map(|spec| spec.ids[0]);
    ids.chain(["kotlin", "elixir"]).map(|id| {
        let path = Path::new(env!("CARGO_MANIFEST_DIR"))
            .join(format!("tests/fixtures/languages/{id}.txt"));
        (
            Language::named(id),
            std::fs::read_to_string(path).expect("a fixture for each language"),
        )
    })
}

fn at(text: &str, needle: &str) -> usize {
    text.find(needle).unwrap()
}

#[test]
fn finds_the_intents_and_no_others() {
    for (language, text) in fixtures() {
        let intent = intent_at(&text, language, at(&text, "even numbers")).unwrap();
        assert_eq!(
            &text[intent.prose[0].clone()],
            "Sum the even numbers.",
            "{language:?}"
        );
        let signature = text[intent.signature.clone().unwrap()].to_lowercase();
        assert!(
            signature.replace('_', "").contains("sumeven"),
            "{language:?}: {signature}"
        );
        assert_eq!(
            intent_at(&text, language, at(&text, "not an intent")),
            None,
            "{language:?}"
        );

        let described = |needle| site(&text, language, at(&text, needle)).intent;
        let step = intent_at(&text, language, at(&text, "odd ones"));
        assert_eq!(
            step.as_ref().unwrap().signature,
            intent.signature,
            "{language:?}"
        );
        assert_eq!(
            site(&text, language, text.rfind("total").unwrap()).intent,
            Some(intent),
            "{language:?}"
        );
        assert_eq!(described("not an intent"), step, "{language:?}");
        assert_eq!(
            site(&text, language, text.rfind('1').unwrap()).intent,
            None,
            "{language:?}"
        );
    }
}

/// A model that cannot see past the cursor writes the rest of the file.
#[test]
fn regenerating_with_the_rest_of_the_file_changes_nothing() {
    for (language, text) in fixtures() {
        for (needle, within, outside) in [
            ("even numbers", "odd ones", "even numbers"),
            ("odd ones", "not an intent", "= 0\n\n"),
        ] {
            let hole = hole(&text, language, at(&text, needle)).unwrap();
            let old = &text[hole.replace.clone()];
            assert!(
                old.contains(within)
                    && !old.contains(outside)
                    && !old.to_lowercase().contains("other"),
                "{language:?}: {old}"
            );
            let (before, after) = (
                text[..hole.replace.start].to_owned() + &hole.before,
                hole.after + &text[hole.replace.end..],
            );
            let ending = ending(&format!("{before}{after}"), language, before.len());
            let (fit, _) = stream(&ending, &text[before.len()..]);
            assert!(fit.done, "{language:?}");
            assert_eq!(format!("{before}{}{after}", fit.text), text, "{language:?}");
        }
    }
}

#[test]
fn a_file_that_ends_after_the_header_is_closed_once() {
    for (language, text) in fixtures() {
        let start = hole(&text, language, at(&text, "even numbers"))
            .unwrap()
            .replace
            .start
            + 1;
        let (fit, _) = stream(&ending(&text[..start], language, start), &text[start..]);
        let lines = |text: &str| -> Vec<String> {
            text.lines()
                .filter(|line| !line.is_empty())
                .map(String::from)
                .collect()
        };
        let (other, rest) = text.split_at(text.to_lowercase().rfind("other").unwrap());
        let mut expected = lines(&other[..other.rfind('\n').unwrap()]);
        if other.rsplit('\n').next().unwrap().starts_with(' ') {
            expected.extend(lines(rest).pop());
        }
        assert_eq!(
            lines(&format!("{}{}", &text[..start], fit.text)),
            expected,
            "{language:?}"
        );
    }
}

#[test]
fn outlines_and_lists_definitions() {
    for (language, text) in fixtures() {
        let outline = outline(&text, language, at(&text, "not an intent"));
        let lower =
            |range: &std::ops::Range<usize>| text[range.clone()].to_lowercase().replace('_', "");
        assert!(!outline.imports.is_empty(), "{language:?}");
        assert!(
            outline
                .enclosing
                .iter()
                .any(|header| lower(header).contains("sumeven")),
            "{language:?}"
        );
        let names: Vec<_> = definitions(&text, language)
            .iter()
            .map(|found| lower(&found.name))
            .filter(|name| name != "sums")
            .collect();
        assert_eq!(names, ["sumeven", "other"], "{language:?}");
    }
}

#[test]
fn an_extra_bracket_does_not_fit() {
    for (language, text) in fixtures().filter(|(language, _)| language.0.grammar.is_some()) {
        let hole = hole(&text, language, at(&text, "odd ones")).unwrap();
        let old = &text[hole.replace.clone()];
        assert!(
            fits(&text, language, hole.replace.clone(), old),
            "{language:?}"
        );
        assert!(
            !fits(&text, language, hole.replace, &format!("{old})")),
            "{language:?}"
        );
    }
}
