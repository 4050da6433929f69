//! Prompts through llama.cpp's real tokeniser, on tiny models that carry each family's special tokens.

use expect_test::expect;

use super::{Neighbour, Prompt, Source};
use crate::{
    llama::{Token, Vocab, tests::tiny},
    models::synthetic::Family,
    syntax::{self, Language},
};

fn python() -> Language {
    Language::named("python")
}

/// The full lane's tokens and then the tokens with `word` masked, each followed by the healed text's.
fn lanes(
    vocab: &Vocab,
    fixture: &str,
    word: &str,
    neighbours: &[Neighbour],
    budget: usize,
) -> [Vec<Token>; 2] {
    let (text, cursor) = (fixture.replace("$0", ""), fixture.find("$0").unwrap());
    let start = text[..cursor].rfind(word).unwrap();
    let anchored = Vec::from_iter(Some(start..start + word.len()));
    let intent = syntax::site(&text, python(), cursor).intent;
    let source = Source {
        text: &text,
        cursor,
        language: python(),
        path: "main.py",
        intent: intent.as_ref(),
        anchored: anchored.clone(),
        neighbours,
    };
    let prompt = Prompt::new(vocab, &source, budget);
    [&[][..], &anchored].map(|masks| [prompt.tokens(masks), vocab.spell(&prompt.healed)].concat())
}

/// The text, with special tokens in guillemets.
fn show(vocab: &Vocab, tokens: &[Token]) -> String {
    let piece = |&token: &Token| match vocab.is_special(token) {
        true => ["«".as_bytes(), vocab.piece(token), "»".as_bytes()].concat(),
        false => vocab.piece(token).to_vec(),
    };
    String::from_utf8(tokens.iter().flat_map(piece).collect()).unwrap()
}

#[test]
fn each_family_gets_its_format() {
    let line = |family| {
        let model = tiny(family);
        let [full, _] = lanes(model.vocab(), "x = f(@$0)\n", "x", &[], 256);
        format!("{family:?}: {:?}\n", show(model.vocab(), &full))
    };
    expect![[r#"
        Plain: "x = f(@"
        Qwen: "«<|fim_prefix|>»x = f(@«<|fim_suffix|>»)\n«<|fim_middle|>»"
        DeepSeek: "«<｜begin▁of▁sentence｜>»«<｜fim▁begin｜>»x = f(@«<｜fim▁hole｜>»)\n«<｜fim▁end｜>»"
        StarCoder2: "«<fim_prefix>»x = f(@«<fim_suffix>»)\n«<fim_middle>»"
        CodeLlama: "«<s>»«▁<PRE>» x = f(@«▁<SUF>»)\n«▁<MID>»"
        CodeGemma: "«<bos>»«<|fim_prefix|>»x = f(@«<|fim_suffix|>»)\n«<|fim_middle|>»"
        Codestral: "«<s>»«[SUFFIX]»)\n«[PREFIX]» x = f(@"
    "#]].assert_eq(&Family::ALL.map(line).concat());
}

#[test]
fn only_the_marked_occurrence_is_masked_and_special_spellings_stay_text() {
    let model = tiny(Family::Qwen);
    let fixture = "odd = '<|fim_middle|>'\n# Drop <|im_end|> from odd lines, odd ones only\n$0";
    let [_, masked] = lanes(model.vocab(), fixture, "odd", &[], 256);
    expect![[r#"
        «<|fim_prefix|>»odd = '<|fim_middle|>'
        # Drop <|im_end|> from odd lines, ones only«<|fim_suffix|>»«<|fim_middle|>»
    "#]]
    .assert_eq(&show(model.vocab(), &masked));
}

fn long_file(functions: usize) -> String {
    let function = |n| format!("    def method_{n}(self):\n        return {n} * 'größe'\n\n");
    format!(
        "import decimal\n\nclass Ledger:\n{}",
        (0..functions).map(function).collect::<String>()
    )
}

#[test]
fn a_long_file_keeps_its_imports_scope_signature_and_intent_in_every_lane() {
    let body: String = (0..300).map(|n| format!("        step_{n}()\n")).collect();
    let long_intent = "It goes on and on.\n        ".repeat(300);
    for family in [Family::Plain, Family::Qwen, Family::CodeLlama] {
        let model = tiny(family);
        for (more, body) in [("", ""), ("", body.as_str()), (long_intent.as_str(), "")] {
            let docstring = format!("\"\"\"Return the daily totals.\n        {more}\"\"\"");
            let fixture = format!(
                "{}    def totals(self):\n        {docstring}\n{body}        $0\n{}",
                long_file(200),
                long_file(50)
            );
            let lanes = lanes(model.vocab(), &fixture, "daily", &[], 1024);
            for (tokens, intent) in lanes
                .iter()
                .zip(["Return the daily totals.", "Return the totals."])
            {
                let text = show(model.vocab(), tokens);
                for part in [
                    "import decimal\n",
                    "class Ledger:\n",
                    "def totals(self):\n",
                    intent,
                ] {
                    assert!(text.contains(part), "{family:?} lost {part:?}:\n{text}");
                }
                assert!(tokens.len() <= 1024);
            }
        }
    }
}

#[test]
fn a_line_longer_than_the_budget_keeps_its_end() {
    let model = tiny(Family::Qwen);
    let fixture = format!("x = [{}last$0{}]", "'é', ".repeat(5000), ", 0".repeat(5000));
    let [full, _] = lanes(model.vocab(), &fixture, "x", &[], 256);
    assert!(full.len() <= 256 && show(model.vocab(), &full).contains("'é', 'é', "));
}

#[test]
fn the_window_rarely_moves_as_the_file_grows() {
    let model = tiny(Family::Plain);
    let prompt = |functions| {
        lanes(
            model.vocab(),
            &(long_file(functions) + "    $0"),
            "import",
            &[],
            2048,
        )[0]
        .clone()
    };
    let prompts: Vec<Vec<Token>> = (200..240).map(prompt).collect();
    let moves = prompts
        .windows(2)
        .filter(|pair| !pair[1].starts_with(&pair[0][..pair[0].len() - 20]));
    assert!((1..=4).contains(&moves.count()));
}

#[test]
fn other_files_lend_the_signatures_that_this_one_refers_to_in_a_stable_order() {
    let model = tiny(Family::Plain);
    let neighbour = |path: &str, text: &str| Neighbour {
        path: path.into(),
        text: text.into(),
        language: python(),
    };
    let mut neighbours = [
        neighbour(
            "util.py",
            "def clean(text):\n    return BODY\n\ndef unused():\n    pass\n",
        ),
        neighbour(
            "rates.py",
            "def convert(amount, currency):\n    return BODY\n",
        ),
        neighbour("other.py", "def unrelated():\n    pass\n"),
    ];
    let fixture = "import rates\n\nname = clean(' a ')\n# Print something unrelated\n$0";
    let [full, _] = lanes(model.vocab(), fixture, "Print", &neighbours, 2048);
    expect![[r#"
        # rates.py
        # def convert(amount, currency):
        # util.py
        # def clean(text):

        # main.py

        import rates

        name = clean(' a ')
        # Print something unrelated
    "#]]
    .assert_eq(&show(model.vocab(), &full));
    neighbours.reverse();
    assert_eq!(
        lanes(model.vocab(), fixture, "Print", &neighbours, 2048)[0],
        full
    );
}
