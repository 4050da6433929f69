//! The whole path from a request to an edit, with a scripted model.

use std::{cell::RefCell, rc::Rc, sync::Arc};

use super::{Completion, Engine, Finish, Request, Variant, rank};
use crate::{
    anchor::{Anchor, Strength},
    cancel::Cancel,
    decode::{NoRoom, scripted::Scripted},
    llama::{Token, Vocab, tests::tiny},
    models::synthetic::Family,
    settings::Settings,
    syntax::Language,
};

const DOCUMENTED: &str = "def f(xs):\n    \"\"\"Sum the odd numbers.\"\"\"\n$0";

struct Fixture {
    vocab: Arc<Vocab>,
    engine: Engine,
    request: Request,
    settings: Settings,
    calls: Rc<RefCell<Vec<Vec<Vec<Token>>>>>,
    shown: Vec<String>,
}

impl Fixture {
    fn new(python: &str, model: impl FnOnce(&Arc<Vocab>) -> Scripted) -> Self {
        let (vocab, settings) = (tiny(Family::Plain).vocab().clone(), Settings::default());
        let (model, language) = (model(&vocab), Language::named("python"));
        Self {
            calls: model.calls.clone(),
            engine: Engine::with_lanes(vocab.clone(), Box::new(model), &settings),
            request: Request::new(
                python.replace("$0", ""),
                python.find("$0").unwrap(),
                language,
            ),
            shown: Vec::new(),
            vocab,
            settings,
        }
    }

    /// The model says `words` after the last four bytes before the cursor.
    fn saying(python: &str, words: &str) -> Self {
        let cursor = python.find("$0").unwrap();
        Self::new(python, |vocab| {
            Scripted::saying(vocab, &python[cursor - 4..cursor], words)
        })
    }

    fn mark(&mut self, word: &str, strength: f64) {
        let start = self.request.text.find(word).unwrap();
        let (range, strength) = (start..start + word.len(), strength.try_into().ok());
        self.request.anchors.push(Anchor { range, strength });
    }

    fn try_complete(&mut self) -> anyhow::Result<Completion> {
        self.calls.take();
        let on_text = &mut |text: &str| self.shown.push(text.to_owned());
        self.engine
            .complete(&self.request, &self.settings, &Cancel::default(), on_text)
    }

    fn complete(&mut self) -> Completion {
        self.try_complete().unwrap()
    }

    /// The docstring that each lane of the first step saw.
    fn docstrings(&self) -> Vec<String> {
        let text = |tokens: &Vec<Token>| String::from_utf8(self.vocab.bytes(tokens)).unwrap();
        let docstring = |tokens| {
            text(tokens)
                .split("\"\"\"")
                .nth(1)
                .unwrap()
                .trim_end_matches('"')
                .to_owned()
        };
        self.calls.borrow()[0].iter().map(docstring).collect()
    }

    fn type_text(&mut self, typed: &str) {
        let (before, after) = self.request.text.split_at(self.request.cursor);
        self.request.text = format!("{before}{typed}{after}").into();
        self.request.cursor += typed.len();
    }
}

#[test]
fn each_strength_gets_a_lane_without_its_words() {
    let mut fixture = Fixture::saying(DOCUMENTED, "    return 1\n");
    fixture.complete();
    assert_eq!(fixture.docstrings(), ["Sum the odd numbers.", ""]);

    fixture.mark("odd", 2.0);
    fixture.mark("Sum", 2.0);
    fixture.mark("the", 1.0);
    fixture.mark("numbers", 0.0);
    fixture.complete();
    assert_eq!(
        fixture.docstrings(),
        ["Sum the odd numbers.", "the numbers.", "Sum the odd."]
    );
}

#[test]
fn strength_one_runs_no_masked_lane_and_a_fourth_strength_is_refused() {
    let mut fixture = Fixture::saying(DOCUMENTED, "    return 1\n");
    fixture.settings.strength = Strength::PLAIN;
    assert_eq!(fixture.complete().text, "    return 1");
    assert!(fixture.calls.borrow().iter().all(|lanes| lanes.len() == 1));

    for (word, strength) in [("Sum", 0.0), ("the", 0.5), ("odd", 2.0), ("numbers", 3.0)] {
        fixture.mark(word, strength);
    }
    assert!(
        fixture
            .try_complete()
            .unwrap_err()
            .to_string()
            .contains("at most 3 different strengths")
    );
}

#[test]
fn a_tag_is_an_anchor_that_the_model_never_sees() {
    let tagged = DOCUMENTED.replace("odd", "<anchor strength=\"0\">odd</anchor>");
    let mut fixture = Fixture::saying(&tagged, "    return 1\n");
    fixture.complete();
    assert_eq!(
        fixture.docstrings(),
        ["Sum the odd numbers.", "Sum the numbers."]
    );
}

#[test]
fn decoding_stops_at_the_end_of_the_scope() {
    let mut fixture = Fixture::saying(
        DOCUMENTED,
        &format!("    return 1\n\n{}", "print(f([]))\n".repeat(500)),
    );
    let completion = fixture.complete();
    assert_eq!(
        (completion.text.as_str(), completion.finish),
        ("    return 1", Finish::Scope)
    );
    assert!(completion.stats.generated_tokens < 25);
}

#[test]
fn an_emoji_split_over_tokens_streams_whole_and_the_text_only_grows() {
    let mut fixture = Fixture::saying(DOCUMENTED, "    return '🧭é'");
    assert_eq!(fixture.complete().text, "    return '🧭é'");
    assert!(fixture.vocab.tokenize("🧭").len() > 1 && fixture.shown.len() > 3);
    assert!(
        fixture
            .shown
            .is_sorted_by(|earlier, later| later.starts_with(earlier.as_str()))
    );
}

#[test]
fn a_special_token_ends_the_text_even_when_spelt_in_pieces() {
    let mut fixture = Fixture::saying(DOCUMENTED, "    return 1<file_sep>other.py");
    assert_eq!(fixture.complete().text, "    return 1");
    assert!(!fixture.shown.concat().contains('<'));
}

#[test]
fn logits_that_are_not_numbers_stop_at_once() {
    let mut fixture = Fixture::new(DOCUMENTED, |vocab| {
        let size = vocab.len();
        Scripted::new(move |_| Ok(vec![f32::NAN; size]))
    });
    assert_eq!(fixture.complete().text, "");
    assert_eq!(fixture.calls.borrow().len(), 1);
}

#[test]
fn half_an_identifier_is_healed_and_not_repeated() {
    let mut fixture = Fixture::saying("def f(xs):\n    retu$0", "rn xs\n");
    assert_eq!(fixture.complete().text, "rn xs");
}

#[test]
fn the_limit_finishes_its_line_and_asking_again_continues() {
    let body = "    first = xs[0] + xs[1] + xs[2]\n    return first";
    let mut fixture = Fixture::saying(DOCUMENTED, body);
    fixture.settings.max_tokens = 6;
    let cut = fixture.complete();
    assert_eq!(
        (cut.text.as_str(), cut.finish),
        (body.lines().next().unwrap(), Finish::Limit)
    );
    fixture.type_text(&cut.text);
    assert_eq!(cut.text + &fixture.complete().text, body);
}

#[test]
fn asking_again_or_typing_the_suggestion_calls_no_model() {
    let mut fixture = Fixture::saying(DOCUMENTED, "    return sum(xs)\n");
    fixture.complete();
    for (typed, rest) in [
        ("", "    return sum(xs)"),
        ("    ret", "urn sum(xs)"),
        ("urn sum(xs)", ""),
    ] {
        fixture.type_text(typed);
        assert_eq!(fixture.complete().text, rest);
        assert!(fixture.calls.borrow().is_empty());
    }
    fixture.type_text(" + ");
    fixture.complete();
    assert!(!fixture.calls.borrow().is_empty());
}

#[test]
fn regenerating_keeps_the_old_body_out_of_the_prompt() {
    let python = "def f(xs):\n    \"\"\"Sum the $0odd numbers.\"\"\"\n    return OLD\n\n\nx = 1\n";
    let mut fixture = Fixture::new(python, |vocab| {
        Scripted::saying(vocab, "\"\"\"\n    ", "return NEW\n")
    });
    fixture.request.regenerate = true;
    let Completion { range, text, .. } = fixture.complete();
    let mut edited = fixture.request.text.to_string();
    edited.replace_range(range, &text);
    assert_eq!(edited, python.replace("$0", "").replace("OLD", "NEW"));
    let seen = fixture
        .vocab
        .bytes(&fixture.calls.borrow().concat().concat());
    assert!(!String::from_utf8_lossy(&seen).contains("OLD"));
}

/// A model whose logits are a hash of the last tokens, so that its text has loops for drafts to find.
fn babbling(vocab: &Arc<Vocab>) -> Scripted {
    let letters = vocab.tokenize_within("a,b,c+(");
    let size = vocab.len();
    Scripted::new(move |tokens| {
        let recent = tokens
            .iter()
            .rev()
            .take(2)
            .fold(0, |hash, &token| hash * 31 + token as u64);
        let (mut habit, mut noise) = (
            fastrand::Rng::with_seed(recent),
            fastrand::Rng::with_seed(tokens.len() as u64),
        );
        let mut logits = vec![-30.0; size];
        letters
            .iter()
            .for_each(|&token| logits[token as usize] = 4.0 * habit.f32() + noise.f32());
        Ok(logits)
    })
}

#[test]
fn drafts_and_shared_lanes_change_no_text() {
    let mut fixture = Fixture::new(&DOCUMENTED.replace("$0", "    x = [$0"), babbling);
    fixture.settings.max_tokens = 20;
    let Fixture {
        engine,
        request,
        settings,
        ..
    } = &mut fixture;
    let variants = super::candidates(request, settings);
    let mut texts = |variants: &[Variant], speculate| -> Vec<String> {
        let settings = Settings {
            speculate,
            ..settings.clone()
        };
        let completions = engine
            .variants(request, &settings, variants, &Cancel::default())
            .unwrap();
        completions.into_iter().map(|c| c.text).collect()
    };
    let alone: Vec<_> = variants
        .chunks(1)
        .map(|variant| texts(variant, false))
        .collect();
    let expected: Vec<String> = alone.into_iter().flatten().collect();
    assert!(expected.iter().any(|text| *text != expected[0]));
    assert_eq!(texts(&variants, true), expected);
    assert_eq!(texts(&variants[..1], true)[0], expected[0]);
}

#[test]
fn text_that_the_file_already_has_is_verified_several_tokens_a_step() {
    let body = "    return sum(number for number in xs if number % 2)";
    let mut fixture = Fixture::saying(&format!("def g(xs):\n{body}\n\n{DOCUMENTED}"), body);
    let completion = fixture.complete();
    assert_eq!(completion.text, body);
    assert!(fixture.calls.borrow().len() < completion.stats.generated_tokens);
}

#[test]
fn a_full_cache_ends_the_text_as_the_limit_does() {
    let mut fixture = Fixture::new(DOCUMENTED, |vocab| {
        let (vocab, inner) = (
            vocab.clone(),
            RefCell::new(Scripted::saying(
                vocab,
                "\"\"\"\n",
                "    a = 1\n    b = 2\n    c = 3\n",
            )),
        );
        Scripted::new(move |tokens| {
            use crate::decode::{Lane, Lanes};
            anyhow::ensure!(!vocab.bytes(tokens).contains(&b'2'), NoRoom);
            Ok(inner
                .borrow_mut()
                .eval(&[Lane { tokens, outputs: 1 }], &Cancel::default())?[0][0]
                .to_vec())
        })
    });
    fixture.settings.speculate = false;
    let completion = fixture.complete();
    assert_eq!(
        (completion.text.as_str(), completion.finish),
        ("    a = 1\n    b = 2", Finish::Limit)
    );
}

#[test]
fn ranking_drops_duplicates_and_broken_code_and_puts_cut_code_last() {
    let mut fixture = Fixture::saying(DOCUMENTED, "    return 1\n");
    let model = fixture.complete();
    let candidates = [
        ("    return 1", -0.5, Finish::Scope),
        ("    x = 1", -0.1, Finish::Limit),
        ("    return (", -0.1, Finish::Scope),
        ("    return 2", -0.2, Finish::Model),
        ("    return 1", -0.4, Finish::Scope),
        ("", 0.0, Finish::Model),
    ];
    let candidates = candidates.map(|(text, score, finish)| Completion {
        text: text.into(),
        score,
        finish,
        ..model.clone()
    });
    let ranked: Vec<String> = rank(&fixture.request, candidates.to_vec())
        .into_iter()
        .map(|c| c.text)
        .collect();
    assert_eq!(ranked, ["    return 2", "    return 1", "    x = 1"]);
}

#[test]
fn any_text_cursor_and_marks_give_prompts_within_the_budget() {
    let parts = [
        "def f(x):\n",
        "    ",
        "\"\"\"",
        "# ",
        "sort größe ",
        "<anchor>",
        "</anchor>",
        "\n",
        "\t",
        "🧭",
        "import os\n",
        "class A:\n",
        ">>> f(1)\n",
        "(",
        "<|im_end|>",
        "\0",
    ];
    let mut fixture = Fixture::new("$0", babbling);
    (
        fixture.engine.budget,
        fixture.settings.max_tokens,
        fixture.settings.speculate,
    ) = (256, 1, false);
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..200 {
        let mut text = String::new();
        for _ in 0..random.usize(0..30) {
            let times = if random.u8(..8) == 0 { 150 } else { 1 };
            text += &random.choice(parts).unwrap().repeat(times);
        }
        let mut offset = || text.floor_char_boundary(random.usize(..=text.len()));
        let [start, end, cursor] = [offset(), offset(), offset()];
        let range = start.min(end)..start.max(end);
        fixture.request = Request {
            anchors: vec![Anchor {
                range,
                strength: None,
            }],
            regenerate: random.bool(),
            ..Request::new(text.as_str(), cursor, fixture.request.language)
        };
        match fixture.try_complete() {
            Ok(completion) => assert!(text.get(completion.range).is_some(), "{text:?}"),
            Err(error) => assert!(fixture.request.regenerate, "{error}"),
        }
        let calls = fixture.calls.borrow();
        let lengths: Vec<usize> = calls.first().into_iter().flatten().map(Vec::len).collect();
        assert!(
            lengths.iter().all(|length| (1..=256).contains(length)),
            "{lengths:?} at {cursor} in {text:?}"
        );
    }
}
