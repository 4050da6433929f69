//! What is left out of a model's output, and what is held back.

use super::{
    Language, cursor, ending,
    endings::{PYTHON, RUST, inserts},
    stream,
};

#[test]
fn only_code_lands() {
    let documented = "/// ```\n/// d(1);\n/// ```\nfn d() {}";
    inserts(&[
        (
            "python",
            PYTHON,
            "```python\n    return x\n```\nThis doubles x.",
            "return x",
        ),
        (
            "python",
            PYTHON,
            "Here is the code:\n\n```python\nif x:\n    return x\n```\n",
            "if x:\n        return x",
        ),
        (
            "python",
            PYTHON,
            "return x\n    This function doubles x.",
            "return x",
        ),
        (
            "js",
            "// Double n.\n▮",
            "```js\nconst d = 2;\n```\n",
            "const d = 2;",
        ),
        ("python", "x = ▮\n", "```python\n1\n```", "1"),
        ("rust", "▮", documented, documented),
        (
            "python",
            "▮",
            "def d():\n    '''\n    ```\n    d()\n    ```\n    '''",
            "def d():\n    '''\n    ```\n    d()\n    ```\n    '''",
        ),
        (
            "java",
            "void f() {\n    ▮\n}",
            "String name = a;\n}",
            "String name = a;",
        ),
    ]);
}

#[test]
fn special_tokens_end_the_text_and_never_show() {
    inserts(&[
        ("rust", RUST, "n * 2<|file_sep|>more", "n * 2"),
        ("rust", RUST, "a[P] < b\n<|fim_pad|>", "a[P] < b"),
        ("rust", RUST, "n[PREFIX]", "n"),
        ("rust", RUST, "n<|fim_", "n"),
        ("rust", RUST, "n <", "n <"),
    ]);
}

#[test]
fn runaway_repetition_is_cut_early() {
    let cases = [
        ("xs = [", "0, ", "xs = [0,]"),
        ("y = x\n", "\n", "y = x"),
        ("y = f(x)\n", "    print(x)\n", "y = f(x)\n    print(x)"),
        (
            "a = 1\n",
            "    if x:\n        x -= 1\n",
            "a = 1\n    if x:\n        x -= 1",
        ),
        ("s = 'é", "é", "s = 'é"),
    ];
    let (text, at) = cursor(PYTHON);
    for (start, piece, expected) in cases {
        let (fit, read) = stream(
            &ending(&text, Language::named("python"), at),
            &format!("{start}{}", piece.repeat(500)),
        );
        assert_eq!((&*fit.text, fit.done), (expected, true));
        assert!(read < 220, "{read} bytes of {piece:?}");
    }
    let honest = format!(
        "# {}\n    a = [0, 0, 0, 0, 0, 0, 0, 0]\n    go()\n    go()\n    go()",
        "-".repeat(76)
    );
    inserts(&[("python", PYTHON, &honest, &honest)]);
}

#[test]
fn an_interrupted_body_stays_open() {
    let (text, at) = cursor("// Sum.\nfn f() {\n    ▮");
    let ending = ending(&text, Language::named("rust"), at);
    assert_eq!(ending.interrupted("for x in xs {").text, "for x in xs {");
}

#[test]
fn only_what_may_be_an_ending_is_held_back() {
    let (text, at) = cursor(PYTHON);
    let ending = ending(&text, Language::named("python"), at);
    for (raw, shown) in [
        ("ret", "ret"),
        ("a = 1\n    e", "a = 1\n    e"),
        ("a <", "a"),
        ("a < ", "a <"),
        ("a\n    `", "a"),
    ] {
        assert_eq!(ending.fit(raw, false).text, shown);
    }
}
